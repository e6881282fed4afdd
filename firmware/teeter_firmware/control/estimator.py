"""Turns each raw sample into the robot's states.

Speed and position are those of a point above the axle, at a height that is much the same for every robot. Tilt
accelerates that point, and the motors hardly can. So its speed is smooth, and can be filtered hard even on coarse
encoders and loose gears. The slip is the travel that the encoders see and the tilt does not explain. It corrects the
speed and the position and, slowly, the balance point.
"""

from typing import Annotated

from ..arithmetic import clamp, magnitude, rounded
from ..dialect import const, micropython
from ..records import Q, declared, extra_bits, fixed
from ..units import (
    LIMIT,
    ONE,
    Angle,
    Duty,
    FineAngle,
    FineHeading,
    FineLength,
    FineRate,
    FineSpeed,
    Force,
    GyroBias,
    GyroStep,
    Heading,
    Length,
    Rate,
    Seconds,
    Speed,
)
from .history import WRAP
from .memory import Memory, Periods
from .robot_plan import Lever, PositionGain, Pull, RobotPlan, SpeedGain, TrimGain

# With fewer bits than the fine types, these can be multiplied by a gain.
Slip = Annotated[int, Q(18, "m")]
YawSlip = Annotated[int, Q(18, "rad")]

_MAX_TILT = const(30000 << extra_bits(FineAngle, to=Angle))  # 105 degrees, up to which `gravity_error` is accurate
_MAX_RATE = const(LIMIT << extra_bits(FineRate, to=Rate))
_MAX_SPEED = const(LIMIT << extra_bits(FineSpeed, to=Speed))
_MAX_SLIP = const(LIMIT << extra_bits(FineLength, to=Slip))  # 12 cm
MAX_TRIM = const(fixed(FineAngle, 0.55))
_LIKELY_LEAN = const(fixed(Angle, 0.1))  # the furthest from its balance point that a person lets a robot go
_LONG_LEASH = const(fixed(FineLength, 1.9))  # a standing robot returns to its place from at most this far
_STEADY = const(fixed(Speed, 0.025))  # the reference's speed is steady once it is this near the command
_MAX_BIAS = const(declared(GyroBias).high)
_HEADING_LEASH = const(fixed(FineHeading, 1))
_QUIET_ERROR = const(1600)  # 0.1 g, as `gravity_error` gives it


@micropython.viper
def sense(mem: Memory, plan: RobotPlan) -> None:
    """Update every state from the sample."""
    orient(mem, plan)
    if not mem.estimate.started:
        start(mem)
    speed_change = track_travel(mem, plan)
    track_tilt(mem, plan, speed_change)
    track_heading(mem, plan)
    if mem.run.armed and not mem.estimate.placed:
        place(mem, plan)


def stretched(mem: Memory, change: int) -> int:
    """Scale a change for one tick by the time that has really passed."""
    return change + rounded(change * mem.sample.lateness, declared(Periods).bits) if mem.sample.lateness else change


@micropython.viper
def place(mem: Memory, plan: RobotPlan) -> None:
    """At the start of a run, any tilt beyond _LIKELY_LEAN is taken to be a load that has moved the balance point."""
    excess = mem.state.tilt - clamp(mem.state.tilt, _LIKELY_LEAN)
    excess = clamp(excess, MAX_TRIM >> extra_bits(FineAngle, to=Angle))
    mem.estimate.trim = excess << extra_bits(FineAngle, to=Angle)
    mem.state.tilt -= excess
    mem.estimate.height = clamp((plan.lever << extra_bits(Length, Seconds, to=Lever)) // plan.step, LIMIT)
    mem.estimate.placed = 1


def orient(mem: Memory, plan: RobotPlan) -> None:
    """Undo how the IMU is mounted and the encoders are wired."""
    estimate = mem.estimate
    for axis in range(3):
        source = mem.settings.mount[axis]
        sign = -1 if source < 0 else 1
        source = source * sign - 1
        estimate.gyro[axis] = sign * mem.sample.gyro[source]
        estimate.accel[axis] = sign * mem.sample.accel[source]
    limit = plan.count_limit if estimate.started else 0
    if mem.sample.lateness > 0:
        limit *= 2
    for side in range(2):
        count = mem.sample.counts[side ^ mem.settings.encoders_swapped] & 65535
        steps = (count - estimate.last_counts[side] + 32768 & 65535) - 32768
        estimate.last_counts[side] = count
        if plan.missing_phases:
            steps = guessed_steps(mem, plan, side, steps)
        else:
            steps *= mem.settings.count_sign[side]
        estimate.wheel_steps[side] = clamp(steps, limit)


def guessed_steps(mem: Memory, plan: RobotPlan, side: int, edges: int) -> int:
    """A wheel turns as its duty says, about 30 ms later. One phase gives its speed, and leaves only the direction."""
    estimate = mem.estimate
    duty = mem.state.last_drive + (2 * side - 1) * mem.state.last_turn
    estimate.recent_duty[side] += rounded((duty - estimate.recent_duty[side]) * plan.step, declared(Seconds).bits - 5)
    if plan.missing_phases == 1:
        return 2 * edges if estimate.recent_duty[side] >= 0 else -2 * edges
    half_speed = estimate.recent_duty[side] * plan.free_speed >> declared(Duty).bits + 1  # as it moves the axle
    moved = estimate.leftover[side] + travel(half_speed, plan)
    steps = moved // plan.count_travel
    estimate.leftover[side] = moved - steps * plan.count_travel
    return steps


def gravity_error(mem: Memory) -> int:
    """The sine of the angle from the estimated tilt to the accelerometer's, times the force in g, as an Angle."""
    tilt = mem.estimate.tilt >> extra_bits(FineAngle, to=Angle)
    square = times(tilt, tilt)
    cosine = ONE - times(square, 8192 - times(square, 683 - times(square, 21)))  # Taylor's series, with the last
    sine = times(tilt, ONE - times(square, 2731 - times(square, 127)))  # terms adjusted for the widest range
    force = mem.estimate.accel[0] * cosine + mem.estimate.accel[2] * sine
    return clamp(0 - rounded(force, declared(Force).bits), LIMIT)


def times(angle: int, other: int) -> int:
    return angle * other >> declared(Angle).bits


@micropython.viper
def start(mem: Memory) -> None:
    """Take the robot to be at rest, at the tilt that the accelerometer shows."""
    estimate = mem.estimate
    estimate.tilt = 0
    for _ in range(6):
        error = gravity_error(mem)
        estimate.tilt = clamp(estimate.tilt + (error << extra_bits(FineAngle, to=Angle)), _MAX_TILT)
    estimate.speed = estimate.slip = estimate.yaw_slip = mem.state.rate = mem.state.tilt = 0
    estimate.started = 1


def gyro_rate(mem: Memory, axis: int, bias: int) -> int:
    """In the units of a GyroStep."""
    return mem.estimate.gyro[axis] * mem.settings.gyro_step - (bias >> extra_bits(GyroBias, to=GyroStep))


def track_tilt(mem: Memory, plan: RobotPlan, speed_change: int) -> None:
    """Add up the gyro's rate, and pull the tilt and the gyro's bias towards what the accelerometer shows.

    The time constant is 2 s while balancing, when the robot's own acceleration is taken off, and 0.5 s at rest.
    """
    estimate = mem.estimate
    error = gravity_error(mem)
    correction = rounded(error * plan.step, extra_bits(Angle, Seconds, to=FineAngle) + 1)
    if mem.run.armed:
        correction += rounded((speed_change >> 4) * 836, 8)  # divided by 2 x 9.81, as a FineAngle
    else:
        correction <<= 2
    if mem.run.armed or magnitude(error) < _QUIET_ERROR:
        mem.settings.pitch_bias = clamp(mem.settings.pitch_bias - rounded(correction, 4), _MAX_BIAS)
    rate = clamp(rounded(gyro_rate(mem, 1, mem.settings.pitch_bias), extra_bits(GyroStep, to=FineRate)), _MAX_RATE)
    mem.state.rate = rounded(rate, extra_bits(FineRate, to=Rate))
    turned = rounded(rate * plan.step, extra_bits(FineRate, Seconds, to=FineAngle))
    estimate.tilt = clamp(estimate.tilt + stretched(mem, turned) + correction, _MAX_TILT)
    tilt = rounded(estimate.tilt - estimate.trim, extra_bits(FineAngle, to=Angle))
    mem.state.tilt = clamp(tilt - mem.settings.balance_point, LIMIT)


def travel(speed: int, plan: RobotPlan) -> int:
    return rounded(speed * plan.step, extra_bits(Speed, Seconds, to=FineLength))


def coarse(slip: int) -> int:
    return rounded(slip, extra_bits(FineLength, to=Slip))


def track_travel(mem: Memory, plan: RobotPlan) -> int:
    """Update the speed and the trim. Returns the change of speed."""
    estimate = mem.estimate
    expected = travel(rounded(estimate.speed, extra_bits(FineSpeed, to=Speed)), plan)
    expected -= rounded(mem.state.rate * plan.lever, extra_bits(Rate, Lever, to=FineLength))
    rolled = (estimate.wheel_steps[0] + estimate.wheel_steps[1]) * plan.count_travel
    estimate.rolled = estimate.rolled + rolled & WRAP
    slip = clamp(estimate.slip + rolled - stretched(mem, expected), _MAX_SLIP)
    estimate.slip = slip - rounded(coarse(slip) * plan.position_gain, extra_bits(Slip, PositionGain, to=FineLength))
    change = rounded(coarse(slip) * plan.speed_gain, extra_bits(Slip, SpeedGain, to=FineSpeed))
    if mem.run.armed:
        pulled = rounded(mem.state.tilt * plan.pull, extra_bits(Angle, Pull, to=FineSpeed))
        change += stretched(mem, pulled)
        trimming = coarse(slip) * plan.trim_gain
        estimate.trim = clamp(estimate.trim - rounded(trimming, extra_bits(Slip, TrimGain, to=FineAngle)), MAX_TRIM)
        if magnitude(slip) > plan.slip_limit:
            estimate.disturbed = fixed(Seconds, 1)
        elif estimate.disturbed:
            estimate.disturbed = estimate.disturbed - plan.step if estimate.disturbed > plan.step else 0
    estimate.speed = clamp(estimate.speed + change, _MAX_SPEED)
    estimate.ground_speed = rounded(estimate.speed, extra_bits(FineSpeed, to=Speed))
    follow_reference(mem, plan, rolled)
    return change


def follow_reference(mem: Memory, plan: RobotPlan, rolled: int) -> None:
    """Move the reference as the limited command says, and find the speed and the position against it."""
    estimate = mem.estimate
    wanted = mem.limits.speed - mem.state.speed_goal
    mem.state.speed_goal += clamp(wanted, mem.limits.speed_step)
    mem.state.speed = clamp(estimate.ground_speed - mem.state.speed_goal, LIMIT)
    position = estimate.position
    if magnitude(wanted) < _STEADY:  # distance lost while accelerating is ignored, or it would overshoot
        moved = travel(mem.state.speed_goal, plan)
        position += rolled - stretched(mem, moved)
    estimate.position = clamp(position, plan.leash if mem.state.speed_goal else _LONG_LEASH)
    leaning = mem.state.tilt * estimate.height >> extra_bits(Angle, Length, to=FineLength)
    position = estimate.position + leaning - estimate.slip
    mem.state.position = rounded(clamp(position, plan.leash), extra_bits(FineLength, to=Length))


def turning(rate: int, plan: RobotPlan) -> int:
    return rounded(rate * plan.step, extra_bits(Rate, Seconds, to=FineHeading))


def track_heading(mem: Memory, plan: RobotPlan) -> None:
    """The encoders give the heading. The gyro smooths it over a quarter of a second, and its bias follows them.

    Encoders that lack a phase are not heeded.
    """
    estimate = mem.estimate
    rate = clamp(rounded(gyro_rate(mem, 2, mem.settings.yaw_bias), extra_bits(GyroStep, to=Rate)), LIMIT)
    estimate.turn_rate = rate
    expected = turning(rate, plan)
    expected = stretched(mem, expected)
    seen = expected if plan.missing_phases else (estimate.wheel_steps[1] - estimate.wheel_steps[0]) * plan.count_yaw
    estimate.turned = estimate.turned + seen & WRAP
    slip = clamp(estimate.yaw_slip + seen - expected, _HEADING_LEASH)
    correction = rounded(slip, extra_bits(FineHeading, to=YawSlip)) * plan.step
    correction = rounded(correction, extra_bits(YawSlip, Seconds, to=FineHeading) - 2)
    estimate.yaw_slip = slip - correction
    if mem.run.armed and not (estimate.disturbed or mem.state.turn_goal):  # otherwise the encoders cannot be trusted
        mem.settings.yaw_bias = clamp(mem.settings.yaw_bias - correction, _MAX_BIAS)

    wanted = mem.limits.turn - mem.state.turn_goal
    mem.state.turn_goal += clamp(wanted, plan.step >> extra_bits(Seconds, to=Rate) - 2)  # 4 rad/s^2
    mem.state.yaw_rate = clamp(rate - mem.state.turn_goal, LIMIT)
    moved = turning(mem.state.turn_goal, plan)
    heading = estimate.heading + expected + correction - stretched(mem, moved)
    estimate.heading = clamp(heading, _HEADING_LEASH)
    mem.state.heading = rounded(estimate.heading, extra_bits(FineHeading, to=Heading))
