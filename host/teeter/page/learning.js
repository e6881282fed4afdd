// Learning: the board's own history and verdict, and starting again from an empty table.
const TREND_TONES = ["", "good", "", "bad"], HISTORY_MS = 500, SAVING_MS = 8000;
const learning = { history: null, historyAt: 0, undoing: false };

function verdict({ novice, proof, trend, trials, rollbacks }) {
  if (robot.worse) return ["bad", "Learning made it worse.", "It has stopped learning. The last good table comes back when the motors go off."];
  const rolled = rollbacks ? `Rolled back to the last good table ${counted(rollbacks, "time")}.` : "";
  if (novice) return ["", trials ? "Learning from an empty table." : "The table is empty.", "If it falls, stand it up and arm it again."];
  if (trend == 3) return ["bad", "It sways more than it did at first.", rolled];
  if (proof >= facts.proved) return ["good", "What it has learned is proved.", rolled];
  return [rolled && "warn", "Nothing new is proved yet.", rolled];
}

function trialsFigure({ trials, fell, falls, upright }) {
  const first = Math.max(0, trials - upright.length), places = Array.from({ length: trials - first }, (_, at) => (first + at) % upright.length);
  const longest = Math.max(1, ...places.map(place => upright[place]));
  const bars = places.map((place, at) => {
    const height = 1 + 28 * Math.sqrt(upright[place] / longest), width = 100 / upright.length;
    return `<rect class="${fell >> place & 1 ? "bad" : "good"}" x="${at * width + .5}" y="${30 - height}" width="${width - 1}" height="${height}"/>`;
  });
  const caption = trials ? `Time upright. Red: it fell. Latest ${upright[places.at(-1)].toFixed(1)}&nbsp;s.` : "";
  return figure("Trials", `${counted(trials, "trial")}, ${counted(falls, "fall")}`, bars.join(""), caption);
}

function swayFigure({ spells, point_spells, curve, first_sway, recent_sway, trend, learned }) {
  if (!spells) return figure("Sway", "not yet measured", "", "Let it stand still for 10 seconds.");
  const points = curve.slice(0, Math.ceil(spells / point_spells)), text = sway => degrees(sway).toFixed(2) + "°";
  const time = learned < 120 ? `${Math.round(learned)} s` : `${Math.round(learned / 60)} min`;
  const aside = `${text(first_sway)} → ${text(recent_sway)} <u class="${TREND_TONES[trend]}">${facts.trends[trend] ?? ""}</u>`;
  const shapes = line(points, 0, Math.max(...points), Math.max(points.length, 4), TREND_TONES[trend]);
  return figure("Sway", aside, shapes, `Lower is better. ${time} of learning.`);
}

function showLearning() {
  for (const id of ["afresh", "undo", "yes"]) enable(id, link.up);
  const history = learning.history;
  if (!history || $("learn").hidden) return;
  const [tone, headline, more] = verdict(history);
  write("verdict", `<b class="${tone}">${headline}</b>${more}`);
  write("trials", trialsFigure(history));
  write("sway", swayFigure(history));
}

function confirmFirst(question, undoing) {
  if (question && robot.armed) return announce(REFUSALS[P.WHILE_ARMED]);
  learning.undoing = undoing;
  write("question", question);
  $("confirm").hidden = !question;
  $("offer").hidden = Boolean(question);
  $(question ? "no" : "afresh").focus();
}

onTap("afresh", () => confirmFirst("Start from an empty table? It may fall while it learns. The present table is kept.", false));
onTap("undo", () => confirmFirst("Go back to the old table? The present one is kept.", true));
onTap("no", () => confirmFirst(""));
onTap("yes", async () => {
  busyUntil = now() + SAVING_MS;
  const reply = command(P.START_OVER, [], +learning.undoing);
  const missing = learning.undoing ? "It has no old table." : "This table cannot learn. Flash the robot again.";
  confirmFirst("");
  if ((await reply).refusal == P.MISSING) announce(missing);
  busyUntil = 0;
});

async function followLearning() {
  if (now() - learning.historyAt > HISTORY_MS) {
    learning.historyAt = now();
    learning.history = decode(facts.history, await need(P.HISTORY));
  }
  if (robot.table_bytes) await readTable();
}
