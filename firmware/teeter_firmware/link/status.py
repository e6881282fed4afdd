"""The reply to STATUS. The board fills it, and the host and the phone page read it, all by these names."""

from ..control.robot_plan import Frequency
from ..records import Record
from ..units import Angle, Flag, GyroStep, Millivolts, Rate, Speed


class StatusWords(Record):
    edition: int  # of the description
    job: int  # from `runtime.states`
    armed: Flag
    warning: Flag  # it is about to arm itself
    blockers: int  # one bit for each, from `control.faults`
    last_stop: int  # the fault that ended the last run
    calibrated: Flag
    table_bytes: int
    period_us: int
    gyro_step: GyroStep
    tilt: Angle
    speed: Speed
    turn_rate: Rate
    max_speed: Speed  # what it can do now
    max_turn: Rate
    shaking: Frequency  # of the last shaking in this run
    battery: Millivolts
    battery_floor: Millivolts  # it stops below this
    worse: Flag
    unsaved: Flag
    flash_failed: Flag
    rollbacks: int
    lost_samples: int
    bad_frames: int
    program_state: int  # as in `protocol`
    program_stored: Flag  # one is installed
    program_loading: Flag  # it has not yet reached its first await
    program_runs: int  # starts since power-on
    program_printed: int  # bytes, in this run
    ticks: int
    tick_us_max: int
    jitter_us_max: int
    late_ticks: int
    imu_errors: int
