"""What the tick and the main loop share. Counts and times wrap at 2**30, as ticks_us does."""

from ..control.memory import Memory
from ..dialect import const
from ..records import Array, Record, field
from ..units import Flag

WRAP = const(0x3FFFFFFF)
MAX_SOURCES = const(20)
MAX_WRITES = const(96)
LOG_EVENTS = const(128)
OWN_VALUES = const(5)  # with the default channels, they fill a sample
OWN_PARAMETERS = const(8)


class BoardMemory(Memory):
    """The robot's memory, and after it the words of the user's program, which the agent never reads."""

    stack_limit: int  # bytes: with more in use, a tick would not fit on top. 0 while no program runs
    own_values: Array[int] = field(length=OWN_VALUES)
    own_parameters: Array[int] = field(length=OWN_PARAMETERS)


class RunCounts(Record):
    """How well the tick has kept time. The main loop clears these before each run."""

    tick_us_max: int
    jitter_us_max: int
    late_ticks: int
    imu_errors: int
    lateness: int  # microseconds, summed as `deadlines.LATENESS_LIMIT_US` says


class Source(Record):
    """A word of the robot's memory that goes into every sample."""

    address: int
    dropped: int  # low bits that are shifted out


class Write(Record):
    address: int  # as in `control.writes`
    value: int


class Event(Record):
    """A write that has been made."""

    tick: int  # the first tick after the write
    address: int
    value: int


class TimerState(Record):
    # The tick writes these.
    ticks: int  # the number of the next sample
    now_us: int  # as this tick began
    started_us: int  # of the last tick; -1 before the first one after a pause
    tick_us: int
    untold_us: int  # lateness that has not yet been passed to the estimator
    counts: RunCounts
    imu_misses: int  # failed reads in a row
    imu_good_us: int  # when the last good one began
    ended_by: int  # the fault that ended the run: the first since it was armed
    driving: Flag  # the last tick gave the motors a duty

    # The main loop sets these, and the tick updates them.
    command_us: int  # until a drive or jog command expires; then -1 until the tick has zeroed it
    jogging: Flag
    quiet_us: int  # since the main loop's last round. It is set below 0 to allow a long one

    # The main loop writes these.
    period_us: int
    sensing: Flag  # the sample comes from the drivers, and not from the host
    program_drives: Flag  # the present command is the program's, and gives way to a person's
    powered: Flag  # the motor driver is enabled
    source_count: int
    posted: int  # writes in the mailbox
    event_count: int  # writes made so far, by the tick too
    sources: Array[Source] = field(length=MAX_SOURCES)
    mailbox: Array[Write] = field(length=MAX_WRITES)
    log: Array[Event] = field(length=LOG_EVENTS)  # a ring
