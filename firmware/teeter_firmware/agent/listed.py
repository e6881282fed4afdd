"""A subgoal that lists its actions, as in both papers. Q is the sum of what each grid holds for the action.

A grid cuts the states into boxes, and has a row of cells for each: a value that all actions share, then one for each
action. The shared value, `shrink` and `blended` are not in the papers, and a parameter of 0 turns each off.
"""

from ..arithmetic import clamp, magnitude, times_share
from ..dialect import const, ptr16
from ..records import address, after, declared, fixed, size
from ..units import Share
from .cells import add, dithered, edges_below
from .draws import draw
from .memory import ACTION_BITS, Actuator, Agent, Box, Trace
from .plan import Q_LEARNING, ZERO_CELL, Plan, Subgoal, TraceSize

_ACTION_MASK = const((1 << ACTION_BITS) - 1)
_SHARE_BITS = const(declared(Share).bits)
_SPARE_BITS = const(8)
_BLEND_BITS = const(8)


def own_cell(row: int, column: int) -> int:
    return row + 1 + column


def cell_in(key: int) -> int:
    return key >> ACTION_BITS


def row_in(key: int) -> int:
    return (key >> ACTION_BITS) - (key & _ACTION_MASK)


def held(cells: ptr16, row: int, column: int) -> int:
    return cells[own_cell(row, column)] + cells[row] - 2 * ZERO_CELL


def choose(agent: Agent, actuator: Actuator, subgoal: Subgoal, plan: Plan, cells: ptr16) -> None:
    """The best action or, with chance epsilon, a random one. In the mirror, states and actions are reversed."""
    mirrored = 1 if subgoal.mirror >= 0 and agent.values[subgoal.mirror] < 0 else 0
    locate(agent, actuator, subgoal, mirrored)
    best = best_column(actuator, subgoal, cells)
    actuator.value = actuator.best_value = value_of(actuator, subgoal, cells, best)
    actuator.column = explored(agent, subgoal, plan, best)
    if actuator.column != best:
        actuator.value = value_of(actuator, subgoal, cells, actuator.column)
    actuator.action = len(subgoal.actions) - 1 - actuator.column if mirrored else actuator.column
    actuator.output = subgoal.actions[actuator.action]
    if plan.blend and actuator.value == actuator.best_value and len(subgoal.actions) > 2:
        output = blended(actuator, subgoal, cells)
        actuator.output = 0 - output if mirrored else output


def locate(agent: Agent, actuator: Actuator, subgoal: Subgoal, mirrored: int) -> None:
    """Set each box's row. Boxes are numbered so that the last axis runs fastest."""
    for grid, box in zip(subgoal.grids, actuator.boxes):
        number = 0
        for axis in grid.axes:
            value = agent.values[axis.value]
            if mirrored:
                value *= axis.parity
            below = edges_below(axis.edges, value)
            number = number * (len(axis.edges) + 1) + below
        box.row = grid.cells + number * (len(subgoal.actions) + 1)


def best_column(actuator: Actuator, subgoal: Subgoal, cells: ptr16) -> int:
    """The first of the best actions. The shared cells are the same for all, so they can be left out."""
    best = 0  # an action's sum, and then its column counted backwards, so that one comparison settles ties too
    for column in range(len(subgoal.actions)):
        total = 0
        for box in actuator.boxes[: len(subgoal.grids)]:
            total += cells[own_cell(box.row, column)]
        rank = (total << ACTION_BITS) + _ACTION_MASK - column
        if rank > best:
            best = rank
    return _ACTION_MASK - (best & _ACTION_MASK)


def value_of(actuator: Actuator, subgoal: Subgoal, cells: ptr16, column: int) -> int:
    total = 0
    for box in actuator.boxes[: len(subgoal.grids)]:
        total += held(cells, box.row, column)
    return total


def explored(agent: Agent, subgoal: Subgoal, plan: Plan, best: int) -> int:
    """The best column or, with chance epsilon while it learns, any within reach of that."""
    column = best
    if plan.epsilon and agent.learning and not agent.paused:
        chance = draw(agent)
        if chance < plan.epsilon:
            actions = len(subgoal.actions)
            reach = plan.reach if plan.reach else actions
            low = best - reach if best > reach else 0
            high = best + reach + 1 if best + reach < actions else actions
            chance = draw(agent)
            column = low + (chance * (high - low) >> _SHARE_BITS)
    return column


def blended(actuator: Actuator, subgoal: Subgoal, cells: ptr16) -> int:
    """The output at the top of a parabola through the best action and its neighbours. Jumps make a motor buzz."""
    middle = actuator.column
    if middle == 0:
        middle = 1
    elif middle + 1 == len(subgoal.actions):
        middle -= 1
    rise = fall = 0
    for box in actuator.boxes[: len(subgoal.grids)]:
        cell = own_cell(box.row, middle)
        rise += cells[cell] - cells[cell - 1]
        fall += cells[cell] - cells[cell + 1]
    if rise + fall <= 0:  # the parabola has no top
        return subgoal.actions[actuator.column]
    share = (magnitude(rise - fall) << _BLEND_BITS - 1) // (rise + fall)
    towards = subgoal.actions[middle + 1 if rise > fall else middle - 1] - subgoal.actions[middle]
    return subgoal.actions[middle] + (towards * clamp(share, 1 << _BLEND_BITS) >> _BLEND_BITS)


def last_value(actuator: Actuator, last: Subgoal, cells: ptr16) -> int:
    """Q of the decision before this one, from the cells as they are now."""
    total = 0
    for box in actuator.boxes[: len(last.grids)]:
        total += held(cells, box.last_row, actuator.last_column)
    return total


def shrink(cells: ptr16, cell: int, alpha: int, share: int, random: int) -> None:
    """Draw a cell towards zero. Only the grids' sum is learned, so one could rise and another fall for ever."""
    if share:
        whole = dithered((cells[cell] - ZERO_CELL) * alpha, _SHARE_BITS - _SPARE_BITS, random >> _SPARE_BITS)
        part = (whole >> _SPARE_BITS) * share + ((whole & (1 << _SPARE_BITS) - 1) * share >> _SPARE_BITS)
        add(cells, cell, 0 - dithered(part, _SHARE_BITS, random))


def mark(actuator: Actuator, subgoal: Subgoal, plan: Plan, afresh: int) -> None:
    """All traces fade by gamma lambda, and those of the chosen cells are renewed."""
    if afresh or (plan.algorithm == Q_LEARNING and actuator.value != actuator.best_value):  # Watkins's cut
        for index, box in enumerate(actuator.boxes[: len(subgoal.grids)]):
            box.traces.start = box.traces.end = address(actuator.traces) + index * plan.trace_limit * size(Trace)
    fading = times_share(plan.gamma, plan.lambda_)
    actuator.last_column = actuator.column
    for grid, box in zip(subgoal.grids, actuator.boxes):
        box.last_row = box.row
        if grid.rate:
            renew(actuator, box, plan, fading)


def renew(actuator: Actuator, box: Box, plan: Plan, fading: int) -> None:
    chosen = (own_cell(box.row, actuator.column) << ACTION_BITS) + 1 + actuator.column
    renewed = fixed(TraceSize, 1)
    kept = Trace(actuator, box.traces.start)
    for trace in box.traces[1 if len(box.traces) == plan.trace_limit else 0 :]:  # a full list loses its oldest
        faded = trace.size * fading >> _SHARE_BITS
        if faded >= plan.trace_cut:
            if trace.key == chosen:
                renewed = clamp(renewed + faded * plan.accumulating, declared(TraceSize).high)
            else:
                kept.key = trace.key
                kept.size = faded
                kept = after(kept)
    kept.key = chosen
    kept.size = renewed
    box.traces.end = address(after(kept))
