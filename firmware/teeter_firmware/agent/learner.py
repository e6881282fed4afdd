"""One decision, from observing to updating: Sarsa(lambda) or Q(lambda), for the subgoal that is in charge.

A task writes the states, calls `decide`, acts on each actuator's output, and calls `learn`. The numbers in the comments
are the steps of figure 1 of Randlov and Alstrom (1998). A subgoal either lists its actions, as both papers do, or has
a smooth one. The steps are the same; `listed` and `smooth` say how each kind keeps Q in its cells.
"""

from ..arithmetic import clamp, rounded, times_share
from ..dialect import const, micropython, ptr16
from ..records import declared, extra_bits, fixed
from ..units import Reward, Share, Value
from . import listed, smooth
from .cells import add, dithered, step_for
from .draws import draw
from .features import measure
from .memory import RUNNING, Actuator, Agent
from .plan import MAX_FEATURES, Q_LEARNING, Plan, Subgoal, TraceSize
from .subgoals import in_charge, reward_for

_MAX_VALUE = const(fixed(Value, 4) - 1)  # so that a value times gamma fits a word
_MAX_ERROR = const(fixed(Reward, 2) - 16)  # and an error times alpha
_TRACE_BITS = const(declared(TraceSize).bits)


@micropython.viper
def restart(agent: Agent) -> None:
    """Begin a trial: no subgoal is in charge, and nothing waits to be learned."""
    agent.outcome = RUNNING
    agent.task_reward = 0
    for index in range(MAX_FEATURES):
        agent.levels[index] = 0
    for actuator in agent.actuators:
        actuator.subgoal = actuator.last_subgoal = actuator.action = actuator.output = 0
        actuator.value = actuator.best_value = actuator.reward = actuator.td_error = 0


@micropython.viper
def decide(agent: Agent, plan: Plan, cells: ptr16) -> None:
    """Observe, reward the last action, and (3) choose the next. Once the trial is over, every output is zero."""
    measure(agent, plan)
    for number, actuator in enumerate(agent.actuators):
        if agent.outcome == RUNNING:
            actuator.subgoal = in_charge(agent, plan, number, actuator.subgoal)
        else:
            actuator.subgoal = 0
        if actuator.last_subgoal:
            actuator.reward = reward_for(agent, actuator, Subgoal(plan, actuator.last_subgoal))
        actuator.output = 0
        if actuator.subgoal:
            subgoal = Subgoal(plan, actuator.subgoal)
            if len(subgoal.actions):
                listed.choose(agent, actuator, subgoal, plan, cells)
            else:
                smooth.choose(agent, actuator, subgoal, plan, cells)


@micropython.viper
def learn(agent: Agent, plan: Plan, cells: ptr16) -> None:
    """Learn what the decision before this one led to. Call it once between decisions; it reads no state."""
    learning = 0 if agent.paused else agent.learning
    for actuator in agent.actuators:
        if actuator.last_subgoal:
            last = Subgoal(plan, actuator.last_subgoal)
            actuator.td_error = td_error(actuator, last, plan, cells)
            if learning and len(last.actions):
                update_listed(agent, actuator, last, plan, cells)
            elif learning:
                update_smooth(agent, actuator, last, plan, cells)
        if actuator.subgoal:  # 5 and 6. The traces fade, and those of this decision are renewed. 1. They start at zero.
            subgoal = Subgoal(plan, actuator.subgoal)
            afresh = 1 if actuator.subgoal != actuator.last_subgoal or not learning else 0
            if len(subgoal.actions):
                listed.mark(actuator, subgoal, plan, afresh)
            else:
                smooth.mark(agent, actuator, subgoal, plan, afresh)
        actuator.last_subgoal = actuator.subgoal


def td_error(actuator: Actuator, last: Subgoal, plan: Plan, cells: ptr16) -> int:
    """4. The error is r + gamma Q(t) - Q(t-1)."""
    before = actuator.last_value
    if len(last.actions):
        before = listed.last_value(actuator, last, cells)
    now = actuator.best_value if plan.algorithm == Q_LEARNING else actuator.value
    if actuator.subgoal != actuator.last_subgoal:  # 9. At the end, Q(t) is zero.
        now = 0
    discounted = rounded(clamp(now, _MAX_VALUE) * plan.gamma, extra_bits(Value, Share, to=Reward))
    return clamp(actuator.reward + discounted - (before << extra_bits(Reward, to=Value)), _MAX_ERROR)


def update(cells: ptr16, cell: int, step: int, trace: int, random: int) -> None:
    """4. The update rule: cell += alpha x error x trace. `step` is alpha times the error."""
    add(cells, cell, dithered(step * trace, _TRACE_BITS, random))


def update_listed(agent: Agent, actuator: Actuator, last: Subgoal, plan: Plan, cells: ptr16) -> None:
    """The cells of the actions that were taken learn at alpha, and their rows' shared values at shared_alpha."""
    for grid, box in zip(last.grids, actuator.boxes):
        if grid.rate:
            first_draw = draw(agent)
            second_draw = draw(agent)
            alpha = times_share(plan.alpha, grid.rate)
            listed.shrink(cells, listed.own_cell(box.last_row, actuator.last_column), alpha, plan.shrink, second_draw)
            step = step_for(actuator.td_error, alpha, first_draw)
            if step:
                for trace in box.traces:
                    update(cells, listed.cell_in(trace.key), step, trace.size, second_draw)
            step = step_for(actuator.td_error, times_share(plan.shared_alpha, grid.rate), first_draw)
            if step:
                for trace in box.traces:
                    update(cells, listed.row_in(trace.key), step, trace.size, second_draw)


def update_smooth(agent: Agent, actuator: Actuator, last: Subgoal, plan: Plan, cells: ptr16) -> None:
    """Each row's value learns at shared_alpha, and its best action at alpha."""
    random = draw(agent)
    value_step = step_for(clamp(actuator.td_error, smooth.LARGEST_ERROR), plan.shared_alpha, random)
    action_step = smooth.action_step(actuator, plan)
    random = draw(agent)
    for grid, box in zip(last.smooth_grids, actuator.boxes):
        cell = grid.cells
        for row in box.rows:
            update(cells, cell, value_step, row.value, random)
            update(cells, cell + 1, action_step, row.action, random)
            cell += 2
