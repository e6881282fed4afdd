"""The robot's working memory: the agent's, and all else that the tick reads and writes. A pair is left, then right."""

from typing import Annotated

from ..agent.memory import Agent, seed
from ..dialect import const
from ..records import Array, Q, Record, field, fixed, size
from ..units import (
    LIMIT,
    Angle,
    Duty,
    FineAngle,
    FineHeading,
    FineLength,
    FineSpeed,
    Flag,
    Force,
    GyroBias,
    GyroStep,
    Heading,
    Interval,
    Length,
    Millivolts,
    Rate,
    Seconds,
    Speed,
    Volts,
)
from .history import Evidence
from .robot_plan import Frequency

DRIVE = const(0)  # the actuators
TURN = const(1)

FineMillivolts = Annotated[int, Q(4, "V", times=1000)]
Periods = Annotated[int, Q(5)]  # of the tick
Shortfall = Annotated[int, Q(17, "m/s")]
Vibration = Annotated[int, Q(21, "g")]
FeltSpeed = Annotated[int, Q(17, "m/s", -LIMIT << 4, LIMIT << 4)]


class Sample(Record):
    """The drivers write it each tick, as the parts give it. Recordings rely on its order and on its being first."""

    gyro: Array[int] = field(-LIMIT - 1, LIMIT, length=3)  # the chip's x, y and z, at a range of 1000 degrees/s
    accel: Array[Force] = field(length=3)
    counts: Array[int] = field(0, 65535, length=2)  # of the encoders as they are wired; they wrap
    battery: Millivolts  # 0 when it is not sensed
    lateness: Periods = field(-1, 5)  # the time since the last sample, less one period
    imu: Array[int] = field(length=6, at=0)  # the gyro and the accelerometer as one


class Command(Record):
    speed: Speed
    turn: Rate  # to the left


class Settings(Record):
    """Calibration and limits. The link writes them, within these ranges."""

    gyro_step: GyroStep  # the IMU's driver writes this one
    # The chip's axes, 1 to 3, that lie along the body's x, y and z. One that points the other way is negative.
    mount: Array[int] = field(-3, 3, length=3)
    encoders_swapped: Flag  # the encoder that is wired as left is on the right wheel
    count_sign: Array[int] = field(-1, 1, length=2)  # to make forward positive
    motors_swapped: Flag
    motor_sign: Array[int] = field(-1, 1, length=2)
    deadband: Array[Duty] = field(0, 0.5, length=2)  # the duty at which a wheel starts to turn
    balance_point: Angle = field(-0.5, 0.5)  # what the IMU reads when the robot is balanced
    duty_limit: Duty = field(0, 1)
    fall_tilt: Angle = field(0.125, 1.25)
    pitch_bias: GyroBias  # calibration starts these two, and the estimator tracks them
    yaw_bias: GyroBias
    low_battery: Volts = field(0, 60)  # 0 for 85% of the robot's nominal voltage
    auto_arm: Flag
    calibrated: Flag
    accel_offset: Array[Force] = field(-0.5, 0.5, length=3)  # along the chip's axes; the IMU's driver takes it off


class State(Record):
    """What the agent sees. The reference is where the robot should be, and it moves as the commands say."""

    tilt: Angle  # forward from the balance point
    rate: Rate
    speed: Speed  # less the reference's
    position: Length  # ahead of the reference
    heading: Heading  # left of the reference
    yaw_rate: Rate  # less the reference's
    last_drive: Duty  # of the last decision
    last_turn: Duty
    speed_goal: Speed  # the reference's, which follows the command at a limited acceleration
    turn_goal: Rate


class Run(Record):
    armed: Flag  # the agent drives
    fault: int  # why the run ended, from `faults`; 0 while all is well
    countdown: int  # ticks until the next decision
    decided: Flag  # from a decision until it has been learned from
    duty: Array[Duty] = field(length=2)  # of each wheel, forward positive
    output: Array[Duty] = field(length=2)  # of the motors as they are wired: what the pins get
    battery: FineMillivolts  # averaged over the last 32 decisions


class Estimate(Record):
    started: Flag  # while this is 0, the next sample sets the tilt and the counts
    placed: Flag  # while this is 0, the next armed tick takes a first guess at the trim
    gyro: Array[int] = field(length=3)  # about the body's x (forward), y (left) and z (up)
    accel: Array[Force] = field(length=3)
    last_counts: Array[int] = field(length=2)
    wheel_steps: Array[int] = field(length=2)  # counts in this tick, forward positive
    tilt: FineAngle  # as the IMU sees it
    trim: FineAngle  # the estimated balance point, less the calibrated one
    speed: FineSpeed  # over the ground
    slip: FineLength  # travel that the encoders saw and the tilt does not explain
    position: FineLength  # of the axle, ahead of the reference
    heading: FineHeading  # left of the reference
    yaw_slip: FineHeading  # turning that the encoders saw and the gyro did not
    height: Length  # of the point whose speed is estimated
    ground_speed: Speed
    turn_rate: Rate
    disturbed: Seconds  # counts down for a second after a push, a hand or a lift
    recent_duty: Array[Duty] = field(length=2)  # averaged, for wheels whose encoders lack a phase
    leftover: Array[FineLength] = field(length=2)  # of a wheel with no encoder: travel short of a whole count
    rolled: FineLength  # by the axle since power-on. This and the next wrap at 2**30
    turned: FineHeading


class Slope(Record):
    """What `slope` has found of the floor."""

    ahead: FineAngle  # the angle at which it rises
    left: FineAngle
    false_left: FineAngle  # the accelerometer's own error
    last_force: Force  # sideways
    vibration: Vibration  # the mean change in that force from one decision to the next


class WheelSigns(Record):
    rim_speed: Speed  # against the body, averaged over 30 ms
    effort: Duty  # asked for, before the deadband and the battery are allowed for; averaged likewise
    stall_clock: Seconds
    silent_clock: Seconds  # since the encoder last moved by more than one count
    silent_counts: int  # its counts in that time
    slip_before: FineHeading  # the size of the yaw slip before that time


class Signs(Record):
    """The signs of trouble that `safety` follows."""

    sideways_clock: Seconds
    runaway_clock: Seconds
    age: Seconds  # of this run, up to a few seconds
    rate: Rate  # averaged over 30 ms
    force: Force  # level and forward, averaged likewise
    felt_speed: FeltSpeed  # by the accelerometer, drawn to the wheels' speed over 0.5 s
    wheels: Array[WheelSigns] = field(length=2)


class Limits(Record):
    """What `limits` makes of the commands."""

    max_speed: Speed  # what the robot can do now, if it does not turn
    max_turn: Rate  # and on the spot
    speed: Speed  # the commands, after those limits
    turn: Rate
    speed_step: Speed  # the most that the reference's speed may change in a tick
    drive: Duty  # the wheels' mean duty, averaged
    steering: Duty  # half their difference, likewise
    surge: Speed  # the largest recent error in speed, while it turns
    shortfall: Shortfall  # how far max_speed is below the cruising speed
    half_track: Length  # 0 until it has been worked out
    interval: Interval


class Shaking(Record):
    """What `shaking` and `notch` remember."""

    backwards: Flag  # the way that the last swing went
    quiet: Seconds  # since the last swing
    swings: int  # since the last rest
    clock: Seconds  # since the last rest
    frequency: Frequency  # of the shaking that ended the last run
    notch: Array[int] = field(length=2)  # what that filter remembers


class Memory(Agent):
    sample: Sample = field(at=Agent.for_task)
    command: Command
    settings: Settings
    state: State = field(at=Agent.values)
    run: Run = field(at=size(Agent))
    estimate: Estimate
    signs: Signs
    limits: Limits
    shaking: Shaking
    evidence: Evidence
    slope: Slope


def new_memory() -> Memory:
    mem = Memory()
    reset(mem)
    return mem


def reset(mem: Memory) -> None:
    """Disarmed, learning, and wired as the board's table says."""
    clear(mem, 0, size(Memory))
    for axis in range(3):
        mem.settings.mount[axis] = axis + 1
    for side in range(2):
        mem.settings.count_sign[side] = mem.settings.motor_sign[side] = 1
    mem.settings.gyro_step = 4464  # 32.8 steps to a degree a second
    mem.settings.duty_limit = fixed(Duty, 1)
    mem.settings.fall_tilt = fixed(Angle, 0.8)
    mem.learning = 1
    seed(mem, 0)


def clear(mem: Memory, start: int, words: int) -> None:
    for address in range(start, start + words):
        mem[address] = 0
