// The thumb, the keys and a gamepad all come down to one stick: [right, forward], each from -1 to 1.
const DEAD = .08, KEY_PUSH = .7;
const KEYS = {
  ArrowUp: [0, 1], ArrowDown: [0, -1], ArrowLeft: [-1, 0], ArrowRight: [1, 0],
  KeyW: [0, 1], KeyS: [0, -1], KeyA: [-1, 0], KeyD: [1, 0],
};
const pressed = new Set();
let thumb = null, padCentred = false, padButtons = [], tappedAt = -1000;

// Whatever was held must be let go, and taken again, before it drives.
function letGo() {
  thumb = null;
  padCentred = false;
  pressed.clear();
  $("pad").className = "";
}

function gamepadStick() {
  const pad = [...navigator.getGamepads?.() ?? []].find(Boolean);
  if (!pad || !document.hasFocus()) return [0, 0];
  const down = pad.buttons.map(button => button.pressed), fresh = at => down[at] && padButtons[at] === false;
  if (fresh(9)) arm();
  if ([0, 1, 2, 3].some(fresh)) stop();
  padButtons = down;
  const [x, y] = pad.axes, moved = Math.hypot(x, y) > 2 * DEAD;
  padCentred ||= !moved;
  return moved && padCentred ? [x, -y] : [0, 0];
}

function readStick() {
  const keys = [0, 1].map(axis => KEY_PUSH * Math.sign([...pressed].reduce((sum, code) => sum + KEYS[code][axis], 0)));
  const pad = gamepadStick(), [x, y] = thumb?.stick ?? (pressed.size ? keys : pad);
  const length = Math.max(1, Math.hypot(x, y));
  return [x / length, y / length];
}

// Gentle near the middle, and full at the rim.
function eased(push) {
  const share = Math.max(0, Math.abs(push) - DEAD) / (1 - DEAD);
  return Math.sign(push) * share * (1 + share) / 2;
}

// A browser makes no click of a tap while another finger is down, so a button also listens for the lift.
function onTap(id, action) {
  const button = $(id), act = () => button.getAttribute("aria-disabled") == "true" || action();
  let pointer;
  button.onpointerdown = event => pointer = event.button ? null : event.pointerId;
  button.onpointerup = event => {
    if (event.pointerId !== pointer || document.elementFromPoint(event.clientX, event.clientY) != button) return;
    pointer = null;
    tappedAt = now();
    act();
  };
  button.onclick = event => (!event.detail || now() - tappedAt > 700) && act();
}

// A press on an arrow counts from the ring's centre. Anywhere else, the stick starts centred under the thumb.
$("pad").onpointerdown = event => {
  if (link.displaced) connect();
  if (thumb || !mayDrive()) return;
  const box = $("ring").getBoundingClientRect(), radius = box.width / 2;
  const centre = [box.left + radius, box.top + radius], at = [event.clientX, event.clientY];
  const away = Math.hypot(at[0] - centre[0], at[1] - centre[1]) / radius;
  thumb = { id: event.pointerId, origin: away > .55 && away < 1 ? centre : at, reach: Math.min(62, .75 * radius) };
  $("pad").setPointerCapture(event.pointerId);
  $("pad").className = "held";
  $("pad").onpointermove(event);
};
$("pad").onpointermove = event => {
  if (event.pointerId !== thumb?.id) return;
  thumb.stick = [(event.clientX - thumb.origin[0]) / thumb.reach, (thumb.origin[1] - event.clientY) / thumb.reach];
};
$("pad").onpointerup = $("pad").onpointercancel = $("pad").onlostpointercapture = event => {
  if (event.pointerId === thumb?.id) letGo();
};
$("stop").onpointerdown = $("stop").onclick = () => stop();
onTap("arm", () => arm());

const TABS = { drive: "pad", program: "program", learn: "learn" };
for (const chosen in TABS) onTap("to-" + chosen, () => {
  document.body.dataset.tab = chosen;
  for (const tab in TABS) {
    $(TABS[tab]).hidden = tab != chosen;
    $("to-" + tab).setAttribute("aria-pressed", tab == chosen);
  }
  letGo();
  show();
});

onkeydown = event => {
  if (event.code == "Space" || event.code == "Escape") stop();
  else if (!KEYS[event.code] || $("pad").hidden || event.ctrlKey || event.metaKey || event.altKey) return;
  else if (!event.repeat && mayDrive()) pressed.add(event.code);
  event.preventDefault();
};
onkeyup = event => {
  pressed.delete(event.code);
  if (event.code == "Space") event.preventDefault();  // or it would press Arm, if that has the focus
};
onblur = onresize = letGo;
oncontextmenu = event => event.target.tagName == "PRE";
new ResizeObserver(fitWhy).observe($("pad"));
write("hint", matchMedia("(hover: hover)").matches ? "Drag, or use the arrow keys. Space stops." : "Drag, or press an arrow");
