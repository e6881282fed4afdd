// The policy's picture: the best duty at each tilt and rate, with the other states at zero. It follows the table's own
// plan, as the firmware's `agent` does, so it holds for any grids.
const TILT_SPAN = .2, RATE_SPAN = 2, COOL = [57, 135, 229], WARM = [240, 140, 60];
const READ_MS = 200;  // in one go, so that the other chores get their turn
const policy = { bytes: [], size: 0, edition: null };

async function readTable() {
  if (!policy.size || policy.edition != robot.edition) {
    policy.edition = robot.edition;
    policy.bytes = [];
    policy.size = (await need(P.OPEN, [P.LIVE_TABLE])).word(0);
  }
  const size = policy.size, bytes = policy.bytes, began = now();
  policy.size = 0;  // if a read fails, the table is opened again
  while (bytes.length < size && now() - began < READ_MS) bytes.push(...(await need(P.READ, [bytes.length])).bytes);
  if (bytes.length < size) return policy.size = size;
  const { edition, job } = decode(facts.status, await need(P.STATUS));  // the table may have been replaced meanwhile
  if (edition == policy.edition && !job) drawPolicy(new Uint8Array(bytes).buffer);
}

// From -1 to 1.
function bestDuty(words, cells, values) {
  const { Plan, Feature, Term, Subgoal, Grid, SmoothGrid, Axis, Condition, STATES, ZERO_CELL, ABSOLUTE, SQUARE, NORM } = facts.plan;
  const counted = (at, size = 1) => Array.from({ length: words[at + 1] }, (_, index) => words[at] + index * size);
  const span = (at, size) => Array.from({ length: (words[at + 1] - words[at]) / size }, (_, index) => words[at] + index * size);
  const sum = numbers => numbers.reduce((total, number) => total + number, 0), value = at => values[words[at]] ?? 0;
  counted(Plan.features, Feature.words).forEach((at, index) => {
    const parts = span(at + Feature.terms, Term.words).map(term => value(term + Term.value) * words[term + Term.weight] / 2 ** words[at + Feature.shift]);
    const total = sum(parts), level = { [ABSOLUTE]: Math.abs(total), [SQUARE]: total ** 2 / facts.one, [NORM]: Math.hypot(...parts) }[words[at + Feature.kind]] ?? total;
    values[STATES + index] = words[at + Feature.change] ? 0 : Math.max(-32767, Math.min(32767, Math.round(level)));
  });
  const holds = at => value(at + Condition.value) >= words[at + Condition.low] && value(at + Condition.value) < words[at + Condition.high];
  const drives = span(Plan.subgoals, Subgoal.words).filter(at => !words[at + Subgoal.actuator]);
  const subgoal = drives.find(at => holds(at + Subgoal.applies)) ?? drives.at(-1);
  const mirrored = value(subgoal + Subgoal.mirror) < 0, actions = counted(subgoal + Subgoal.actions);
  if (!actions.length) {
    const parts = counted(subgoal + Subgoal.grids, SmoothGrid.words).map(grid => {
      const state = value(grid + SmoothGrid.value), edges = [0, ...counted(grid + SmoothGrid.edges).map(at => words[at])];
      const distance = Math.min(Math.abs(state), edges.at(-1)), row = edges.slice(1).filter(edge => edge < distance).length;
      const cell = words[grid + SmoothGrid.cells] + 2 * row + 1, share = (distance - edges[row]) / (edges[row + 1] - edges[row]);
      return Math.sign(state) * (cells[cell] - ZERO_CELL + share * (cells[cell + 2] - cells[cell]));
    });
    return Math.max(-1, Math.min(1, 2 * sum(parts) / facts.one));  // a cell holds half its duty
  }
  const rows = counted(subgoal + Subgoal.grids, Grid.words).map(grid => {
    const box = span(grid + Grid.axes, Axis.words).reduce((box, axis) => {
      const edges = counted(axis + Axis.edges), level = value(axis + Axis.value) * (mirrored ? words[axis + Axis.parity] : 1);
      return box * (edges.length + 1) + edges.filter(edge => words[edge] <= level).length;
    }, 0);
    const first = words[grid + Grid.cells] + box * (actions.length + 1) + 1;
    return cells.subarray(first, first + actions.length);
  });
  const totals = actions.map((_, column) => sum(rows.map(row => row[column]))), best = totals.indexOf(Math.max(...totals));
  return totals.every(total => total == totals[0]) ? 0 : words[actions.at(mirrored ? -1 - best : best)] / facts.one;
}

function drawPolicy(table) {
  const { width, height } = $("policy"), image = new ImageData(width, height), words = new Int32Array(table), cells = new Uint16Array(table);
  for (let at = 0; at < width * height; at++) {
    const tilt = TILT_SPAN * (2 * (at % width) / (width - 1) - 1), rate = RATE_SPAN * (1 - 2 * Math.floor(at / width) / (height - 1));
    const duty = bestDuty(words, cells, [Math.round(tilt * facts.tilt_scale), Math.round(rate * facts.rate_scale)]);
    image.data.set([...duty > 0 ? WARM : COOL, 255 * Math.sqrt(Math.abs(duty))], 4 * at);
  }
  $("policy").getContext("2d").putImageData(image, 0, 0);
}
