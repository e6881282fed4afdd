"""The agent's working memory. A task extends it with records of its own, as `control.memory` does for the robot."""

from typing import Annotated

from ..arithmetic import MULTIPLIER
from ..dialect import const
from ..records import Array, Q, Record, Span, field
from ..units import LIMIT, Flag, Reward, Value
from .plan import ACTUATORS, MAX_FEATURES, MAX_GRIDS, STATES, TraceSize

MAX_TRACES = const(160)  # in all of one actuator's lists
ACTION_BITS = const(5)  # they hold a number up to MAX_ACTIONS

RUNNING = const(0)  # the outcomes
FELL = const(1)
ARRIVED = const(2)


class Trace(Record):
    """An eligibility trace: how much a cell that was used lately is to blame for what happens now."""

    key: int  # the cell's index, then ACTION_BITS for how far before it the row starts
    size: TraceSize


class RowTrace(Record):
    """The traces of the two cells in a row of a smooth grid."""

    value: TraceSize
    action: Annotated[int, Q(14, high=(1 << 21) - 4096)]


class Box(Record):
    """What an actuator knows of one grid of its subgoal."""

    row: int  # the index of the first cell of the box that the state is in
    last_row: int  # the same at the last decision
    traces: Span[Trace]  # the oldest first

    # In a smooth grid, `row` counts from the grid's first, and is the one below the state.
    share: TraceSize = field(at=1)  # of the way to the next row
    rows: Span[RowTrace]
    state: int


class Actuator(Record):
    subgoal: int  # the address in the plan of the one in charge; 0 for none
    column: int  # the action's place in a row, from 0
    action: int  # the same, but reversed if it looked in the mirror
    output: Value  # what that action does: on a robot, a duty
    value: Value  # Q of the action taken
    best_value: Value  # Q of the best action
    last_subgoal: int  # the one whose decision waits to be learned from; 0 for none
    last_column: int
    last_value: Value
    deviation: Value  # of a smooth action from the best
    scale: Value  # by which a smooth action and its error are measured
    reward: Reward
    td_error: Reward
    boxes: Array[Box] = field(length=MAX_GRIDS)
    traces: Array[Trace] = field(length=MAX_TRACES)  # room for the boxes' lists


class Agent(Record):
    for_task: Array[int] = field(length=40)  # its inputs and settings
    learning: Flag
    random: int  # the generator's state

    # Whatever lies from here on is cleared when a table is loaded.
    outcome: int = field(RUNNING, ARRIVED)
    task_reward: Reward = field(-2, 2)  # the r of r + W.N, for a task that has its own
    paused: Flag  # this decision must not be learned from
    values: Array[int] = field(-LIMIT, LIMIT, length=STATES + MAX_FEATURES)  # the task's states, then the features
    levels: Array[Value] = field(length=MAX_FEATURES)  # at the last decision, for features that measure a change
    actuators: Array[Actuator] = field(length=ACTUATORS)


def seed(agent: Agent, number: int) -> None:
    """Start the generator. It is linear, so the seed is cubed to keep the runs of nearby seeds unrelated."""
    agent.random = 1 + ((number + 12345) ** 3 * 2654435761 >> 7) % (MULTIPLIER * 32768 - 2)
