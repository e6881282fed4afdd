// The user's program: its state and buttons, its parameters and values, and what it prints.
const PROGRAM_NAMES = {
  [P.PROGRAM_RUNNING]: "Program running", [P.PROGRAM_PAUSED]: "Program paused", [P.PROGRAM_FAILED]: "Program crashed",
};
const CHART_POINTS = 150, KEPT_CHARACTERS = 8000;
const program = { edition: null, run: null, parameters: [], values: [], offset: 0, traceback: null, decoder: null };

function showProgram() {
  const state = robot.program_state, running = state == P.PROGRAM_RUNNING, paused = state == P.PROGRAM_PAUSED;
  const over = { [P.PROGRAM_FINISHED]: "Program finished", [P.PROGRAM_ENDED]: "Program ended" };
  const none = robot.program_stored ? "Program not started" : "No program. Install one with <code>teeter flash --program</code>.";
  write("program-state", PROGRAM_NAMES[state] ?? over[state] ?? none);
  write("start", paused ? "Resume" : "Start");
  enable("start", link.up && (paused || (robot.program_stored && !running)));
  enable("pause", link.up && running);
  enable("end", link.up && (running || paused));
  $("traceback").hidden = state != P.PROGRAM_FAILED || !program.traceback;
  write("traceback", plain(program.traceback));
}

onTap("start", () => command(P.PROGRAM, [robot.ticks], P.START_PROGRAM));
onTap("pause", () => command(P.PROGRAM, [0], P.PAUSE_PROGRAM));
onTap("end", () => command(P.PROGRAM, [0], P.END_PROGRAM));

// A slider, or a switch if the parameter has labels in place of a unit.
function control([name, , address, low, high, unit, bits = 0]) {
  const isSwitch = Array.isArray(unit), scale = 2 ** bits, label = document.createElement("label");
  const digits = bits && Math.max(0, 2 - Math.floor(Math.log10((high - low) / scale || 1)));
  const text = word => (word / scale).toFixed(digits);
  const kind = isSwitch ? 'type="checkbox" role="switch"' : `type="range" min="${text(low)}" max="${text(high)}" step="${10 ** -digits}"`;
  label.className = isSwitch ? "switch" : "";
  label.innerHTML = `<p>${plain(name)}<span></span></p><input ${kind} name="${plain(name)}">`;
  const input = label.lastChild, parameter = { address, label, wanted: null };
  parameter.show = word => {
    if (isSwitch) return input.checked = word;
    input.value = text(word);
    label.querySelector("span").textContent = `${text(word)} ${unit}`;
  };
  input.oninput = () => {
    parameter.wanted = isSwitch ? +input.checked : Math.max(low, Math.min(high, Math.round(input.value * scale)));
    parameter.show(parameter.wanted);
  };
  return parameter;
}

async function describeProgram() {
  const edition = robot.edition, rows = [];
  for (let more; more?.length !== 0; rows.push(...more)) {
    more = JSON.parse(new TextDecoder().decode((await need(P.DESCRIBE, [rows.length], 1)).bytes));
  }
  program.edition = edition;
  program.parameters = rows.filter(row => row[1] == "program").map(control);
  program.values = rows.filter(row => row[1] == "value").map(([name, , address, unit, limit]) => ({ name, address, unit, limit, points: [] }));
  $("parameters").replaceChildren(...program.parameters.map(each => each.label));
  write("values", "");
}

async function exchangeNumbers() {
  const changed = program.parameters.filter(each => each.wanted !== null), all = [...program.parameters, ...program.values];
  const pairs = changed.flatMap(each => [each.address, each.wanted]);
  changed.forEach(each => each.wanted = null);
  if (pairs.length) await command(P.SET, [program.edition, ...pairs]);
  const reply = await need(P.GET, all.map(each => each.address));
  all.forEach((each, at) => {
    if (each.wanted === null) each.show(reply.word(at));
    if (each.points && (robot.program_state == P.PROGRAM_RUNNING || !each.points.length)) {
      each.points = [...each.points.slice(1 - CHART_POINTS), reply.word(at) * each.limit / 32767];
    }
  });
  write("values", program.values.map(({ name, unit, limit, points }) => {
    const text = value => signed(value, Math.max(0, 3 - Math.ceil(Math.log10(limit))));
    const low = Math.min(...points), high = Math.max(...points);
    const shapes = line(points, low, high, CHART_POINTS, "good");
    return figure(plain(name), `${text(points.at(-1))} ${plain(unit)}`, shapes, `${text(low)} to ${text(high)}`);
  }).join(""));
}

async function readPrints() {
  const reply = await need(P.PROGRAM, [program.offset], P.READ_OUTPUT), bytes = reply.bytes.slice(12), prints = $("prints");
  if (reply.bytes.length < 12 || reply.word(1) != program.run) return;
  const following = prints.scrollTop + prints.clientHeight > prints.scrollHeight - 8;
  const text = (reply.word(2) > program.offset ? "…\n" : "") + program.decoder.decode(bytes, { stream: true });
  program.offset = reply.word(2) + bytes.length;
  prints.textContent = (prints.textContent + text).slice(-KEPT_CHARACTERS);
  prints.hidden = false;
  if (following) prints.scrollTop = prints.scrollHeight;
}

async function readTraceback() {
  const bytes = [];
  for (let more; more?.length !== 0; bytes.push(...more)) more = (await need(P.PROGRAM, [bytes.length], P.READ_TRACEBACK)).bytes;
  program.traceback = new TextDecoder().decode(new Uint8Array(bytes)) || "There was no memory to load it.";
}

async function followProgram() {
  if (program.run != robot.program_runs || robot.program_printed < program.printed) {
    Object.assign(program, { run: robot.program_runs, edition: null, offset: 0, traceback: null, decoder: new TextDecoder() });
    $("prints").textContent = "";
    $("prints").hidden = true;
  }
  program.printed = robot.program_printed;
  if (robot.program_state == P.PROGRAM_FAILED && !program.traceback) await readTraceback();
  if (program.edition != robot.edition) await describeProgram();
  if (program.parameters.length || program.values.length) await exchangeNumbers();
  if (robot.program_printed > program.offset) await readPrints();
}
