"""A table's bytes, which are the same in a file and in a board's memory.

They are little-endian, and come in four parts: the plan (32-bit words: `Plan`, then the records that it points to), the
cells (16 bits each), a JSON description padded to whole words, and a CRC-32 of all that went before. Stored tables rely
on the order of these fields.

`listed` and `smooth` say how the cells are laid out. A "value's index" below counts through the states and then the
features.
"""

from typing import Annotated

from ..dialect import const
from ..records import Array, Counted, Q, Record, Span, field
from ..units import LIMIT, Flag, Reward, Share, Value

FILE_MAGIC = const(0x31544554)  # "TET1"
FILE_VERSION = const(1)
ZERO_CELL = const(32768)  # a cell holds its Value plus this, since viper reads 16 bits unsigned

STATES = const(12)
MAX_FEATURES = const(28)
MAX_ACTIONS = const(31)
MAX_GRIDS = const(8)
ACTUATORS = const(2)  # things to decide at each step: a robot's are drive and turn

ROBOT = const(0)  # the tasks
BICYCLE = const(1)
SARSA = const(0)  # the algorithms
Q_LEARNING = const(1)
SUM = const(0)  # the kinds of feature
ABSOLUTE = const(1)
SQUARE = const(2)
NORM = const(3)

TraceSize = Annotated[int, Q(12, low=0, high=65535)]  # it stops at 16, so that a step times a trace fits a word
RewardWeight = Annotated[int, Q(12, low=-LIMIT, high=LIMIT)]


class Term(Record):
    """One value times a weight. Features and rewards are sums of terms."""

    value: int  # the index of a state or of an earlier feature
    weight: RewardWeight  # in a feature, it has `shift` fraction bits instead


class Feature(Record):
    kind: int = field(SUM, NORM)
    change: Flag  # the feature is how much this has changed since the last decision
    shift: int = field(1, 24)
    terms: Span[Term]


class Axis(Record):
    value: int  # a value's index
    parity: int = field(-1, 1)  # what the mirror multiplies the value by
    edges: Counted[int]  # rising thresholds


class Grid(Record):
    cells: int  # the index of its first cell
    rate: Share  # it learns at alpha times this
    axes: Span[Axis]


class SmoothGrid(Record):
    cells: int  # the index of its first cell
    rate: Share  # of alpha, for the two rows beside the state
    sharing: Share  # of 16 times alpha, for all its rows in proportion to their thresholds
    typical: int = field(1, LIMIT)  # the size of the value at which sharing is strongest
    value: int  # a value's index
    edges: Counted[int] = field(1, LIMIT)  # rising thresholds


class Condition(Record):
    """It holds while low <= the value < high."""

    value: int  # a value's index
    low: int
    high: int


class Subgoal(Record):
    """Those of one actuator are in order of priority, and the last is in charge when no other is."""

    actuator: int = field(0, ACTUATORS - 1)
    applies: Condition
    ends: Condition
    mirror: int  # the index of the value whose sign says whether to look in the mirror, or -1
    done_reward: Reward = field(-2, 2)  # when it ends or arrives
    fail_reward: Reward = field(-2, 2)  # when the robot falls or another subgoal takes over
    actions: Counted[Value] = field(-1, 1)  # each action's output; none for a smooth action
    grids: Counted[Grid]
    weights: Span[Term]  # the reward W.N

    # With a smooth action, these take the place of `mirror` and `grids`.
    scale: int = field(at=7)  # the index of the value whose size sets how far from the best action it tries
    smooth_grids: Counted[SmoothGrid] = field(at=12)


class Plan(Record):
    magic: int
    version: int
    size: int  # bytes in the whole file
    task: int = field(ROBOT, BICYCLE)
    period_us: int = field(1000, 10000)  # of the tick
    decide_every: int = field(1, 20)  # ticks
    first_cell: int  # in 16-bit steps from the start of the file
    end_cell: int  # where the description starts
    features: Counted[Feature]
    subgoals: Span[Subgoal]
    trace_limit: int  # traces in one grid's list
    trace_cut: TraceSize = field(1 / 4096, 1)  # a trace below this is dropped

    # How it learns. These and the reward weights may be changed while it runs.
    alpha: Share
    shared_alpha: Share  # the rate of the value that a row's actions share
    gamma: Share
    lambda_: Share
    epsilon: Share
    algorithm: int = field(SARSA, Q_LEARNING)
    accumulating: Flag  # traces accumulate, and otherwise replace
    reach: int = field(0, MAX_ACTIONS)  # 0 explores any action; n explores those within n places of the best
    shrink: Share  # an update also takes alpha times this share off the action's own cell
    blend: Flag  # the output lies between the best action and its better neighbour

    for_task: Array[int] = field(length=24, at=24)  # see `control.robot_plan`
