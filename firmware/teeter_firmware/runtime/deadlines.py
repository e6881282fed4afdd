"""The tick times itself, and notices when it is late, when the IMU is silent and when the main loop has hung."""

from ..arithmetic import clamp, magnitude
from ..control.faults import HUNG, IMU_SILENT, LATE_TICKS
from ..control.memory import Memory, Sample
from ..dialect import const
from ..records import declared
from ..units import LIMIT
from .timer_state import WRAP, TimerState

IMU_SILENT_US = const(20_000)  # the longest time without a good read, if two or more have failed
GAP_US = const(30_000)  # the longest time between two ticks
LATENESS_LIMIT_US = const(45_000)  # the limit on the sum, over recent ticks, of lateness - period / 8
HUNG_US = const(500_000)
_PERIOD_BITS = const(declared(Sample.lateness).bits)


def time_start(shared: TimerState, now_us: int) -> int:
    """Returns the fault that must now turn the motors off, or 0."""
    counts = shared.counts
    interval = now_us - shared.started_us & WRAP if shared.started_us >= 0 else shared.period_us
    shared.started_us = now_us
    late = interval - shared.period_us
    if magnitude(late) > counts.jitter_us_max:
        counts.jitter_us_max = magnitude(late)
    if 2 * late > shared.period_us:
        counts.late_ticks += 1
    lateness = counts.lateness + late - (shared.period_us >> 3)
    counts.lateness = clamp(lateness, 2 * LATENESS_LIMIT_US) if lateness > 0 else 0
    shared.untold_us = clamp(shared.untold_us + late, GAP_US)
    if shared.command_us > 0 or shared.jogging:
        shared.command_us = shared.command_us - interval if shared.command_us > interval else -1
    if shared.quiet_us <= HUNG_US:
        shared.quiet_us += interval

    fault = 0
    if shared.powered:
        if shared.quiet_us > HUNG_US:
            fault = HUNG
        elif interval > GAP_US or counts.lateness > LATENESS_LIMIT_US:
            fault = LATE_TICKS
        elif shared.imu_misses > 1 and now_us - shared.imu_good_us & WRAP > IMU_SILENT_US:
            fault = IMU_SILENT
    return fault


def tell_lateness(shared: TimerState, mem: Memory) -> None:
    """Tell the estimator how late this tick is. Lateness beyond the range of its word is carried to the next."""
    periods = 0
    if magnitude(shared.untold_us) > shared.period_us >> _PERIOD_BITS:
        periods = (shared.untold_us << _PERIOD_BITS) // shared.period_us
        if periods < declared(Sample.lateness).low:
            periods = declared(Sample.lateness).low
        periods = clamp(periods, declared(Sample.lateness).high)
        shared.untold_us -= periods * shared.period_us >> _PERIOD_BITS
    mem.sample.lateness = periods


def count_read(shared: TimerState, imu_ok: int) -> None:
    if imu_ok:
        shared.imu_misses = 0
        shared.imu_good_us = shared.started_us
    else:
        shared.imu_misses += 1 if shared.imu_misses < LIMIT else 0
        shared.counts.imu_errors = shared.counts.imu_errors + 1 & WRAP


def time_end(shared: TimerState, now_us: int) -> None:
    shared.tick_us = now_us - shared.started_us & WRAP
    if shared.tick_us > shared.counts.tick_us_max:
        shared.counts.tick_us_max = shared.tick_us
