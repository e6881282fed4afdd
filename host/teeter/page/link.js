// The link to the robot: numbered requests on a WebSocket, which is opened again whenever it goes silent.
// P.NAME is a number of the firmware's `protocol`, which `flash` puts in its place.
const KEY = location.hash.slice(1);
const TICKET = Math.random().toString(36).slice(2) + "p";  // with it, a new connection takes the old one's seat
const CONNECT_MS = 4000, RETRY_MS = 400, SEAT_TAKEN = 4000;
const LOST = { refusal: -1 };  // in place of a reply that will never come
const link = { up: false, displaced: false, wrongKey: false, heardAt: 0, waiting: [] };
const now = () => performance.now();
let socket, number = 0, retry;

function connect() {
  clearTimeout(retry);
  link.displaced = false;
  let opened = false;
  socket = new WebSocket("ws://" + location.host, ["teeter", KEY, TICKET]);
  socket.binaryType = "arraybuffer";
  socket.onopen = () => {
    clearTimeout(retry);
    opened = true;
    link.wrongKey = false;
    link.heardAt = now();
    send(P.BEGIN, [], 1);
    onLinkOpen();
  };
  socket.onmessage = event => hear(new DataView(event.data));
  socket.onclose = event => {
    if (!opened) checkKey();
    hangUp(event.code == SEAT_TAKEN);
  };
  retry = setTimeout(hangUp, CONNECT_MS);
}

// A browser does not say why a WebSocket failed, so this asks over HTTP.
function checkKey() {
  fetch("/", { headers: { key: KEY } }).then(reply => link.wrongKey = reply.status == 403, () => link.wrongKey = false);
}

function hangUp(displaced) {
  clearTimeout(retry);
  if (socket) {
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close();
  }
  socket = null;
  link.displaced = displaced;
  link.waiting.splice(0).forEach(request => request.resolve(LOST));
  if (!displaced && !document.hidden) retry = setTimeout(connect, RETRY_MS * (link.wrongKey ? 10 : 1));
  onLinkLost();
}

const isOpen = () => socket?.readyState == WebSocket.OPEN;

function send(kind, words, flag) {
  if (!isOpen()) return;
  const frame = new DataView(new ArrayBuffer(4 + 4 * words.length));
  frame.setUint8(0, kind);
  frame.setUint8(1, flag);
  frame.setUint16(2, number = number + 1 & 65535, true);
  words.forEach((word, at) => frame.setInt32(4 + 4 * at, Math.round(word), true));
  socket.send(frame);
}

// Gives a promise of the reply. The robot answers at most four requests in one round trip.
function ask(kind, words = [], flag = 0) {
  if (!isOpen()) return Promise.resolve(LOST);
  send(kind, words, flag);
  return new Promise(resolve => link.waiting.push({ kind, number, resolve }));
}

function hear(frame) {
  link.heardAt = now();
  const refusal = frame.getUint8(1);
  if (frame.getUint8(0) == P.REPLY + P.DRIVE && refusal) onDriveRefused(refusal);
  const at = link.waiting.findIndex(request => request.number == frame.getUint16(2, true));
  const reply = { refusal, bytes: new Uint8Array(frame.buffer, 4), word: at => frame.getInt32(4 + 4 * at, true) };
  link.waiting.splice(0, at + 1).forEach((request, place) => request.resolve(place == at ? reply : LOST));
}

// For a chore of several steps: the reply, or an exception that ends the chore.
async function need(kind, words, flag) {
  const reply = await ask(kind, words, flag);
  if (reply.refusal) throw LOST;
  return reply;
}

// A reply's words by their names in the firmware, in real units.
function decode(layout, reply) {
  return Object.fromEntries(Object.entries(layout).map(([name, [at, scale, length]]) => {
    const words = Array.from({ length }, (_, index) => reply.word(at + index) / scale);
    return [name, length > 1 ? words : words[0]];
  }));
}
