"""Follows the slope of the floor while the robot turns on it.

Turning from across a slope to uphill tilts the body back, with no pitch for the gyro to feel. It also moves the balance
point, since a robot must lean into a hill. The accelerometer shows the slope to the left, and turning trades that for
slope ahead. The part of that reading that does not change as the robot turns is the accelerometer's own error.
"""

from typing import Annotated

from ..arithmetic import clamp, magnitude, rounded
from ..dialect import const
from ..records import Q, declared, extra_bits, fixed
from ..units import LIMIT, Angle, FineAngle, Force, Interval, Length, Rate, Speed
from .estimator import MAX_TRIM
from .memory import Memory, Vibration
from .robot_plan import RobotPlan

Turned = Annotated[int, Q(12, "rad")]  # since the last decision

_FINE = const(extra_bits(FineAngle, to=Angle))
_FINER_FORCE = const(extra_bits(Vibration, to=Force))
_STEEPEST = const(fixed(FineAngle, 0.125))
_BLURRING = const(fixed(Vibration, 0.1875))


def follow_slope(mem: Memory, plan: RobotPlan) -> None:
    """Call once for each decision."""
    slope = mem.slope
    interval = mem.limits.interval
    change = magnitude(mem.estimate.accel[1] - slope.last_force) - (slope.vibration >> _FINER_FORCE)
    slope.vibration += change * interval >> declared(Interval).bits - _FINER_FORCE  # averaged over a second
    slope.last_force = mem.estimate.accel[1]
    error = 0 - (slope.left >> _FINE)  # under strong vibration, assume a level floor
    if slope.vibration < _BLURRING:
        error = clamp(error + felt_slope(mem, plan) - (slope.false_left >> _FINE), LIMIT)
    if not mem.state.turn_goal:
        slope.left += error * interval >> extra_bits(Angle, Interval, to=FineAngle)
        return

    turned = rounded(mem.estimate.turn_rate * interval, extra_bits(Rate, Interval, to=Turned))
    rise = (slope.left >> _FINE) * turned
    error *= magnitude(turned)
    slope.left = clamp(slope.left - (slope.ahead >> _FINE) * turned + 3 * error, _STEEPEST)
    slope.ahead = clamp(slope.ahead + rise, _STEEPEST)
    slope.false_left = clamp(slope.false_left + (error >> 2), _STEEPEST)

    mem.estimate.tilt -= rise
    mem.estimate.trim = clamp(mem.estimate.trim + (rise >> 1), MAX_TRIM)  # a typical robot leans by half the slope


def felt_slope(mem: Memory, plan: RobotPlan) -> int:
    """The sideways force that the turn does not explain, as an Angle.

    The speed comes straight from the wheels. The estimated speed depends on the tilt, and so would feed an error back.
    """
    estimate = mem.estimate
    rolled = clamp((estimate.wheel_steps[0] + estimate.wheel_steps[1]) * plan.count_travel, 1 << 21)
    rocking = mem.state.rate * (plan.imu_lever if plan.imu_lever else estimate.height) >> extra_bits(
        Rate, Length, to=Speed
    )
    speed = clamp((rolled << 7) // plan.step + rocking, LIMIT)
    swerve = (speed * estimate.turn_rate >> 14) * 209 >> 8  # as a Force: 209 / 256 is 8 over g
    return estimate.accel[1] - swerve << extra_bits(Angle, to=Force)
