"""A subgoal whose action is any number from -1 to 1. A row holds two cells: a value V and a best action m.

    Q(state, action) = V(state) - (action - m(state))^2 / 8

V and m are sums over the grids. Each grid has one axis, and is read between the two rows on either side of the state.
It serves both signs: V stays the same, and m is reversed. Q's gradient, which is what a trace adds up, is 1 for V and
proportional to (action - m) for m. So m learns only by trying something else, and seeing whether that did better.
"""

from ..arithmetic import clamp, magnitude, rounded, smaller, times_share
from ..dialect import const, ptr16
from ..records import address, declared, extra_bits, fixed, size
from ..units import LIMIT, ONE, Reward, Share, Value
from .cells import dithered, edges_below
from .draws import draw
from .memory import Actuator, Agent, Box, RowTrace
from .plan import MAX_ACTIONS, ZERO_CELL, Plan, SmoothGrid, Subgoal, TraceSize

LARGEST_ERROR = const(fixed(Reward, 0.2))  # so that a push does not spoil the values
_LEAST_SCALE = const(fixed(Value, 0.005))
_WHOLE = const(fixed(TraceSize, 1))
_TRACE_BITS = const(declared(TraceSize).bits)
_RATIO_BITS = const(10)  # the fraction bits of a state or a threshold over its grid's typical size
_LARGEST_RATIO = const((32 << _RATIO_BITS) - 1)


def choose(agent: Agent, actuator: Actuator, subgoal: Subgoal, plan: Plan, cells: ptr16) -> None:
    """The best action. While it learns, epsilon times the subgoal's scale is added or taken off, at random."""
    value = best = 0
    for grid, box in zip(subgoal.smooth_grids, actuator.boxes):
        locate(box, grid, agent.values[grid.value])
        cell = grid.cells + 2 * box.row
        value += between(cells, cell, box)
        action = between(cells, cell + 1, box)
        best += action if box.state > 0 else 0 - action
    best = clamp(2 * best, ONE)  # a cell holds half of its part, so that far rows have room to grow
    actuator.scale = magnitude(agent.values[subgoal.scale]) + _LEAST_SCALE
    actuator.output = best
    if agent.learning and not agent.paused:
        random = draw(agent)
        room = ONE - magnitude(best) + (ONE >> 4)  # a hard catch needs all of the duty
        tried = smaller(times_share(actuator.scale, plan.epsilon), room)
        actuator.output = clamp(best + tried if random & 1024 else best - tried, ONE)
    actuator.deviation = clamp(actuator.output - best, ONE)
    actuator.best_value = value
    actuator.value = value - (actuator.deviation * actuator.deviation >> declared(Value).bits + 3)
    actuator.action = (actuator.output + ONE) * (MAX_ACTIONS // 2) >> declared(Value).bits


def locate(box: Box, grid: SmoothGrid, state: int) -> None:
    """Row 0 is at zero, and each further row at a threshold. Past the last threshold, the last row holds."""
    box.state = state
    distance = smaller(magnitude(state), grid.edges[len(grid.edges) - 1])
    box.row = edges_below(grid.edges, distance - 1)
    low = grid.edges[box.row - 1] if box.row else 0
    box.share = (distance - low << _TRACE_BITS) // (grid.edges[box.row] - low)


def between(cells: ptr16, cell: int, box: Box) -> int:
    return cells[cell] - ZERO_CELL + rounded((cells[cell + 2] - cells[cell]) * box.share, _TRACE_BITS)


def action_step(actuator: Actuator, plan: Plan) -> int:
    """Alpha times the error, with the error taken as a share of scale / 16, and as 1 at most.

    That makes the step the same for a strong robot and a weak one, and for a large lean and a small one.
    """
    error = clamp(actuator.td_error, actuator.scale << extra_bits(Reward, to=Value) - 4)
    return rounded((error << 8) // actuator.scale * plan.alpha, declared(Share).bits)


def relative(length: int, grid: SmoothGrid) -> int:
    return smaller((length << _RATIO_BITS) // grid.typical, _LARGEST_RATIO)


def mark(agent: Agent, actuator: Actuator, subgoal: Subgoal, plan: Plan, afresh: int) -> None:
    """Every trace fades by gamma lambda, and gains this decision's part in its cell.

    The two rows beside the state have a part in proportion to how near they are. For m, all of a grid's rows have a
    further part in proportion to their thresholds: what is right for a small lean is likely to be right, scaled up,
    for a large one. That part is divided by 1 + the sum of (state / typical)^2, as in normalised least mean squares.
    """
    actuator.last_value = actuator.value
    fading = 0 if afresh else times_share(plan.gamma, plan.lambda_) >> 5
    random = draw(agent)
    squares = 1 << _RATIO_BITS
    end = address(actuator.traces)
    for grid, box in zip(subgoal.smooth_grids, actuator.boxes):
        box.rows.start = end
        end += (len(grid.edges) + 1) * size(RowTrace)
        box.rows.end = end
        if grid.sharing:
            ratio = relative(magnitude(box.state), grid)
            squares += ratio * ratio >> _RATIO_BITS
    for grid, box in zip(subgoal.smooth_grids, actuator.boxes):
        ratio = relative(magnitude(box.state), grid)
        sharing = times_share((ratio << _RATIO_BITS + 4) // squares, grid.sharing)
        deviation = actuator.deviation if box.state > 0 else 0 - actuator.deviation
        for number, row in enumerate(box.rows):
            near = _WHOLE - box.share if number == box.row else (box.share if number == box.row + 1 else 0)
            row.value = smaller((row.value * fading >> 10) + near, declared(TraceSize).high)
            part = 0  # at zero, the best action is zero
            if number:
                ratio = relative(grid.edges[number - 1], grid)
                part = smaller((times_share(near, grid.rate) >> 2) + (sharing * ratio >> _RATIO_BITS), 2 * LIMIT)
            gained = dithered(row.action * fading, 10, random) + dithered(deviation * part, _RATIO_BITS, random >> 5)
            row.action = clamp(gained, declared(RowTrace.action).high)
