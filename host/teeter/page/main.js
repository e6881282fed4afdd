// Drives, asks for the status and does the chores, none of which waits for another. The robot stands still unless it
// keeps being told to move.
const ROUND_MS = 50, CHORE_MS = 200, ROOM_MS = 200;
const FASTEST = .75;  // m/s, from which a robot can stop within 1.5 s of losing the link
const SHARPEST = 1.6;  // rad/s, from which it stops turning within 30 degrees
const SLOW_MS = 150, TOO_SLOW_MS = 400;  // round trips
const FRESH_MS = 700;  // the stick works only while the status is newer than this
const STALE_MS = 1000;  // the robot refuses a command whose stamp is older than this
const SILENT_MS = 700, SILENT_OFF_MS = 3000;  // until the link counts as lost. With its motors off it may be saving
const STOP_MS = 10000;  // for which a stop is tried
const REFUSALS = {
  [LOST.refusal]: "That may not have reached the robot.",
  [P.WHILE_ARMED]: "The motors must be off for that. Hold the robot, and tap STOP.",
  [P.TOO_LATE]: "The link was too slow for that. Try again.",
  [P.TAKEN]: "Someone else is using the robot.",
  [P.OUT_OF_MEMORY]: "The robot has no memory for that.",
  [P.FLASH_FAILED]: "The robot could not write to its flash.",
  [P.BLOCKED]: "It is not ready to arm.",
  [P.CHANGED]: "The program has changed. Try again.",
};
let moving = false, stopping = null, askedAt = 0, statusAt = 0, busyUntil = 0, trips = [0];

const roundTrip = () => Math.min(...trips);
const mayDrive = () => link.up && robot.armed && !stopping && roundTrip() <= TOO_SLOW_MS && now() - statusAt < FRESH_MS;
const tickAfter = milliseconds => robot.ticks + Math.ceil(milliseconds * 1000 / robot.period_us) & 0x3fffffff;
const pause = milliseconds => new Promise(resolve => setTimeout(resolve, milliseconds));

async function command(kind, words, flag) {
  const reply = await ask(kind, words, flag);
  if (reply.refusal) announce(REFUSALS[reply.refusal] ?? "The robot refused that.");
  return reply;
}

// Commands carry the robot's own clock, so that it can refuse one that was held up on its way.
function arm() {
  if (link.up && !stopping) command(P.ARM, [robot.ticks]);
}

// A stop carries the moment of the press, so that it cannot end a run that began later.
function stop() {
  stopping = { at: now(), words: robot.period_us ? [tickAfter(now() - statusAt)] : [] };
  letGo();
  sendStop();
  if (link.displaced) connect();
  navigator.vibrate?.(40);
  show();
}

async function sendStop() {
  const sent = stopping, { refusal } = await ask(P.STOP, sent.words);
  if (refusal == LOST.refusal || sent != stopping) return;
  stopping = null;
  if (refusal) announce("That stop came too late to count. Tap STOP again if you mean it.");
  else robot.armed = 0;
}

// Its stamp is set back, so that once the page has let go, the robot refuses whatever was still on its way.
function drive(speed, turn) {
  moving = Boolean(speed || turn);
  const words = [speed * Math.min(robot.max_speed, FASTEST) * facts.speed_scale, turn * Math.min(robot.max_turn, SHARPEST) * facts.turn_scale];
  send(P.DRIVE, [...words, tickAfter(FRESH_MS - STALE_MS)], 1);
}

function onDriveRefused(refusal) {
  if (moving) announce(refusal == P.TAKEN ? "Someone else is driving." : "The link stalled. Take the stick again.");
  moving = false;
  letGo();
}

async function askStatus() {
  const at = askedAt = now(), reply = await ask(P.STATUS);
  if (reply.refusal) return;
  Object.assign(robot, decode(facts.status, reply));
  shown.volts += (robot.battery - shown.volts) * (link.up && robot.armed ? .05 : 1);
  trips = [now() - at, ...trips.slice(0, 3)];
  statusAt = at;
  link.up = true;
}

// Only a reply counts as a sign of life, so nothing that is sent can put off a new connection.
function watchLink() {
  const patience = (!link.up || robot.armed || stopping ? SILENT_MS : SILENT_OFF_MS) + roundTrip(), silence = now() - link.heardAt;
  if (stopping && now() - stopping.at > STOP_MS) {
    stopping = null;
    announce("The stop never reached the robot. Use the motor switch.");
  }
  if (!isOpen() || now() < busyUntil || silence < patience) return;
  link.up = false;
  if (silence > 2 * SILENT_MS + patience * !stopping + roundTrip()) hangUp();
}

function round() {
  if (document.hidden) return;
  watchLink();
  if (!mayDrive()) {
    if (moving && link.up && robot.armed && !stopping) announce("The link stalled. Take the stick again.");
    letGo();
  }
  const [right, forward] = readStick(), [speed, turn] = mayDrive() ? [eased(forward), -eased(right)] : [0, 0];
  if (speed || turn || moving) drive(speed, turn);
  const underWay = kind => link.waiting.filter(request => request.kind == kind).length;
  if (stopping && !underWay(P.STOP)) sendStop();
  if (underWay(P.STATUS) < 2 && now() - askedAt >= roundTrip() / 2) askStatus();
  show();
}

function onLinkOpen() {
  if (stopping) sendStop();
  askStatus();
}

function onLinkLost() {
  link.up = moving = false;
  program.edition = null;
  letGo();
  show();
}

async function doChores() {
  const rest = pause(CHORE_MS);
  try {
    if (link.up) await followProgram();
    if (link.up && !$("learn").hidden) await followLearning();
  } catch (error) {
    if (error != LOST) throw error;
  } finally {
    rest.then(doChores);
  }
}

// Only a robot that `teeter serve` keeps on this computer has a room.
async function followRoom() {
  const room = await fetch("/room").then(reply => reply.json()).catch(() => undefined);
  if (room) showRoom(room);
  if (room !== null) setTimeout(followRoom, room ? ROOM_MS : 10 * ROOM_MS);
}

// A hidden page gives up its seat, and a locked phone's page is hidden.
document.onvisibilitychange = () => {
  if (document.hidden && moving) drive(0, 0);
  hangUp();
};

onhashchange = () => location.reload();
connect();
setInterval(round, ROUND_MS);
requestAnimationFrame(animate);
doChores();
if (location.hostname == "127.0.0.1") followRoom();
