// Draws what the robot last said about itself.
const $ = id => document.getElementById(id);
const WHEEL_UNITS = 24, UNITS_PER_M = 400, NEWS_MS = 4000;
const WARN_CHARGE = .3;
const robot = {}, shown = { tilt: 0, rolled: 0, at: 0, volts: 0, news: "", newsAt: -NEWS_MS };

const degrees = radians => radians * 180 / Math.PI;
const signed = (value, digits) => value.toFixed(digits).replace(/^-(0\.?0*)$/, "$1").replace("-", "−");
const plain = text => String(text).replace(/[&<]/g, mark => `&#${mark.charCodeAt()};`);
const counted = (count, noun) => `${count || "no"} ${noun}${count == 1 ? "" : "s"}`;
const enable = (id, on) => $(id).setAttribute("aria-disabled", !on);

// Returns whether that changed anything.
function write(id, html) {
  if ($(id).written === html) return false;
  $(id).innerHTML = $(id).written = html;
  return true;
}

function announce(news) {
  shown.news = news;
  shown.newsAt = now();
}

// A titled plot, 100 wide and 30 high.
const figure = (title, aside, shapes, caption) => `<figure><p>${title}<span>${aside}</span></p>
  <svg viewBox="0 0 100 30" preserveAspectRatio="none">${shapes}</svg><small>${caption}</small></figure>`;

function line(values, low, high, places, tone) {
  const points = values.map((value, at) => [100 * at / (places - 1), 28 - 26 * (value - low) / (high - low || 1)]);
  return `<polyline class="${tone}" points="${points[0] ?? ""} ${points.join(" ")}"/>`;
}

// From 0, at which it stops, to 1. A full battery is about 30% above that voltage.
const charge = () => robot.battery ? (shown.volts / robot.battery_floor - 1) / .3 : 1;

// The state's name for the style sheet and for people; and, unless it is balancing: the cause, any advice, the next step.
function describe() {
  if (link.wrongKey) return ["offline", "Wrong key", "The robot refused this page's key.", "", "Open the address from its last <code>teeter flash</code>."];
  if (link.displaced) return ["offline", "Displaced", "Another device took this place.", "", "Tap here to come back."];
  if (!link.up) {
    if (stopping) return ["offline", "No link", "The stop has not reached the robot.", "The page tries for 10 seconds.", "Use the motor switch."];
    const cause = robot.period_us ? "The link is lost." : "Looking for the robot…";
    return ["offline", "No link", cause, "The stick does nothing now.", "Move closer, and check that it is on."];
  }
  if (robot.armed) return ["armed", stopping ? "Stopping" : PROGRAM_NAMES[robot.program_state] ?? "Balancing"];
  if (robot.warning) return ["warning", "Arming", "It is about to arm itself.", "", "Let go when the motors start."];
  const blockers = facts.blockers.filter(([bit]) => robot.blockers & bit).map(([, name]) => name);
  const fault = blockers.find(name => !facts.postures.includes(name));
  if (fault) return ["blocked", "Not ready", facts.reasons[fault][0], "", facts.reasons[fault][1]];
  let last = facts.stops[robot.last_stop];
  if (last == "low_battery" && charge() > WARN_CHARGE) last = null;
  const [cause, cure] = facts.reasons[last ?? blockers[0]] ?? ["Ready to balance."];
  const advice = last && last != "fallen" && last != "stopped" ? cure : "";
  if (!blockers.length) return ["ready", "Ready", cause, advice, "Tap Arm, and let go."];
  return ["blocked", "Not ready", cause, advice, last && blockers[0] == "tilted" ? "Stand it up." : facts.reasons[blockers[0]][1]];
}

// The one most pressing thing to say above the picture.
function note(cause, step) {
  if (now() - shown.newsAt < NEWS_MS) return shown.news;
  if (cause && document.body.dataset.tab != "drive") return cause + " " + step;
  if (!link.up) return "";
  const trip = `${Math.round(roundTrip() / 50) * 50} ms`;
  if (roundTrip() > TOO_SLOW_MS) return `The link is too slow to drive (${trip}). Move closer.`;
  if (charge() < WARN_CHARGE && robot.armed) return "The battery is nearly flat. Charge it before the robot falls.";
  if (robot.program_state == P.PROGRAM_FAILED && document.body.dataset.tab != "program") {
    return "The program crashed. " + plain(program.traceback?.trim().split("\n").pop().slice(0, 60) ?? "");
  }
  if (robot.worse && $("learn").hidden) return "Learning made it worse. See Learn.";
  return roundTrip() > SLOW_MS ? `Slow link (${trip}): it answers late.` : "";
}

// Makes the words smaller until they fit.
function fitWhy() {
  for (let size = 100; size >= 70; size -= 5) {
    $("why").style.fontSize = size + "%";
    if ($("why").scrollHeight <= $("why").clientHeight) break;
  }
}

function show() {
  const [state, name, cause, advice, step] = describe(), words = note(cause, step);
  document.body.dataset.state = state;
  write("state", name);
  $("state").className = name == PROGRAM_NAMES[P.PROGRAM_FAILED] ? "bad" : "";
  write("note", words);
  $("note").hidden = !words;
  if (write("why", cause ? `<b>${cause}</b>${advice && `<p>${advice}</p>`}<strong>${step}</strong>` : "")) fitWhy();
  enable("arm", state == "ready");
  write("arm", state == "armed" ? "Armed" : "Arm");
  $("battery").hidden = !robot.battery;
  $("battery").className = charge() < WARN_CHARGE ? "warn" : "";
  $("charge").style.width = Math.max(8, Math.min(100, 100 * charge())) + "%";
  write("volts", shown.volts.toFixed(1) + " V");
  const turn = link.up ? Math.round(degrees(robot.turn_rate) / 5) * 5 : 0;
  write("tilt", link.up ? signed(degrees(robot.tilt), 1) + "°" : "–");
  write("speed", link.up ? signed(robot.speed, 2) : "–");
  write("turn", link.up ? Math.abs(turn) + "°/s" : "–");
  write("turning", turn > 5 ? "↺ left" : turn < -5 ? "↻ right" : "turn");
  showProgram();
  showLearning();
}

function showRoom({ length, width, x, y, heading, path }) {
  $("room").removeAttribute("hidden");
  $("room").setAttribute("viewBox", [-length * .51, -width * .51, length * 1.02, width * 1.02].join(" "));
  write("room", `<g transform="scale(1 -1)"><rect x="${-length / 2}" y="${-width / 2}" width="${length}" height="${width}"/>
    <polyline points="${path.join(" ")}"/>
    <path transform="translate(${x} ${y}) rotate(${degrees(heading)})" d="M.16 0-.12.11-.05 0-.12-.11z"/></g>`);
}

function animate(time) {
  const seconds = Math.min(.1, (time - shown.at) / 1000), follow = 1 - Math.exp(-seconds / .04);
  shown.at = time;
  if (link.up) {
    shown.tilt += follow * (Math.max(-98, Math.min(98, degrees(robot.tilt))) - shown.tilt);
    shown.rolled += robot.speed * seconds * UNITS_PER_M;
  }
  $("robot").setAttribute("transform", `rotate(${shown.tilt})`);
  $("wheel").setAttribute("transform", `rotate(${degrees(shown.rolled / WHEEL_UNITS) % 360})`);
  $("floor").style.strokeDashoffset = shown.rolled % 30;
  const [right, forward] = readStick();
  $("knob").setAttribute("transform", `translate(${60 * right} ${-60 * forward})`);
  requestAnimationFrame(animate);
}
