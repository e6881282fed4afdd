"""Notices, inside the tick, that the run must end. Faults that only a real board can have are found in `runtime`.

Each sign of trouble has a clock that runs while the sign shows, and a fault is a clock that has reached its limit.
"""

from ..arithmetic import clamp, magnitude, rounded
from ..dialect import const, micropython
from ..records import declared, extra_bits, fixed
from ..units import LIMIT, Angle, Duty, FineAngle, FineHeading, Force, Length, Rate, Seconds, Speed
from .faults import FALLEN, LEFT_ENCODER, PICKED_UP, RUNAWAY, STALLED
from .memory import FeltSpeed, Memory
from .robot_plan import RobotPlan

_SIDEWAYS_TIME = const(fixed(Seconds, 0.03))
_SIDEWAYS_FORCE = const(fixed(Force, 0.8))
_SWINGING_RATE = const(fixed(Rate, 1.5))

_STALL_TIME = const(fixed(Seconds, 0.6))
_STALL_EFFORT = const(fixed(Duty, 0.3))
_HELD_TILT = const(fixed(Angle, 0.11))  # a robot that is free cannot keep this lean with its wheels still
_CERTAIN_EFFORT = const(fixed(Duty, 0.75))  # more than any deadband

_SILENT_TIME = const(fixed(Seconds, 0.3))
_SILENT_EFFORT = const(fixed(Duty, 0.03))
_SILENT_YAW = const(fixed(FineHeading, 0.042))
_THRASHING_TIME = const(fixed(Seconds, 3))
_MISSED_YAW = const(fixed(FineHeading, 0.25))

_RUNAWAY_TIME = const(fixed(Seconds, 0.3))
_RACING_EFFORT = const(fixed(Duty, 0.5))
_CHASING_TILT = const(fixed(Angle, 0.04))
_BRAKING_TILT = const(fixed(Angle, 0.03))
_RECOVERING_RATE = const(fixed(Rate, 0.03))
_TOPPLING_RATE = const(fixed(Rate, 0.5))
_UNFELT_SPEED = const(fixed(Speed, 0.2))
_TOPPLED_TILT = const(fixed(Angle, 0.35))

_FINE_ANGLE = const(extra_bits(FineAngle, to=Angle))
_FELT = const(extra_bits(FeltSpeed, to=Speed))


def smoothed(average: int, value: int, step: int) -> int:
    """An average over 1/32 s."""
    return average + rounded((value - average) * step, declared(Seconds).bits - 5)


def wound_down(clock: int, step: int) -> int:
    return clock - step if clock > step else 0


def motionless(mem: Memory) -> bool:
    """Neither wheel has turned for a while, as when a steady hand holds the robot."""
    return mem.signs.wheels[0].silent_clock > _SILENT_TIME and mem.signs.wheels[1].silent_clock > _SILENT_TIME


@micropython.viper
def check(mem: Memory, plan: RobotPlan) -> None:
    """Set the fault if the motors must go off."""
    signs = mem.signs
    check_wheels(mem, plan)
    unfelt = unfelt_speed(mem, plan)
    check_racing(mem, plan, unfelt)

    # The tilt does not show a robot that lies on its side. Vibration can look the same, so each g of it adds 0.5 s.
    sideways = magnitude(mem.estimate.accel[1]) > _SIDEWAYS_FORCE and 2 * mem.estimate.accel[2] < _SIDEWAYS_FORCE
    if sideways and magnitude(mem.state.rate) < _SWINGING_RATE:
        signs.sideways_clock += plan.step
    else:
        signs.sideways_clock = 0
    on_its_side = signs.sideways_clock > _SIDEWAYS_TIME + (mem.slope.vibration >> 4)
    if on_its_side or magnitude(mem.state.tilt) > mem.settings.fall_tilt:
        mem.run.fault = STALLED if motionless(mem) and magnitude(signs.wheels[0].effort) > _STALL_EFFORT else FALLEN

    # A stepper that misses steps is still counted. One turns the robot, and both let it topple with no speed felt.
    if signs.age < _THRASHING_TIME:  # an empty table makes steppers miss steps too, and that must end as a fall
        signs.age += plan.step
    elif plan.stepper:
        toppling = magnitude(signs.rate) > 2 * _TOPPLING_RATE and magnitude(mem.state.tilt) > _TOPPLED_TILT
        if magnitude(mem.estimate.yaw_slip) > _MISSED_YAW or (toppling and magnitude(unfelt) > 3 * _UNFELT_SPEED):
            mem.run.fault = STALLED


def check_wheels(mem: Memory, plan: RobotPlan) -> None:
    """A stalled wheel is driven hard and barely turns. An unplugged encoder is silent while the gyro feels a turn."""
    for side, wheel in enumerate(mem.signs.wheels):
        steps = mem.estimate.wheel_steps[side]
        speed = (clamp(steps * plan.count_travel, 1 << 21) << 8) // plan.step  # the rim goes twice as far as the axle
        wheel.rim_speed = smoothed(wheel.rim_speed, clamp(speed, LIMIT), plan.step)
        wheel.effort = smoothed(wheel.effort, mem.state.last_drive + (2 * side - 1) * mem.state.last_turn, plan.step)
        effort = magnitude(wheel.effort)

        straining = effort > _STALL_EFFORT or (magnitude(mem.state.tilt) > _HELD_TILT and effort > _SILENT_EFFORT)
        sure = effort > _CERTAIN_EFFORT or 2 * wheel.silent_clock > _SILENT_TIME  # or it may only have a wide deadband
        if straining and sure and magnitude(wheel.rim_speed) < plan.free_speed >> 4:
            wheel.stall_clock += plan.step
        else:
            wheel.stall_clock = wound_down(wheel.stall_clock, 2 * plan.step)
        if wheel.stall_clock > _STALL_TIME:
            mem.run.fault = STALLED

        wheel.silent_counts += steps
        if magnitude(wheel.silent_counts) > 1:  # with one wire off, it still goes up and down by one
            wheel.silent_clock = wheel.silent_counts = 0
            wheel.slip_before = magnitude(mem.estimate.yaw_slip)
        elif wheel.silent_clock <= _SILENT_TIME:
            wheel.silent_clock += plan.step
        elif effort > _SILENT_EFFORT:
            # An error in the track makes some slip too, so 1/32 s of the turn is allowed for.
            allowed = _SILENT_YAW + 2 * plan.count_yaw + (magnitude(mem.estimate.turn_rate) << 8)
            if magnitude(mem.estimate.yaw_slip) - wheel.slip_before > allowed:
                mem.run.fault = LEFT_ENCODER + side


def unfelt_speed(mem: Memory, plan: RobotPlan) -> int:
    """The IMU's speed by the wheels and the gyro, less its speed by the accelerometer. It fades over 0.5 s."""
    signs = mem.signs
    signs.rate = smoothed(signs.rate, mem.state.rate, plan.step)
    gravity = rounded(mem.estimate.accel[2] * (mem.estimate.tilt >> _FINE_ANGLE), declared(Angle).bits)
    signs.force = smoothed(signs.force, mem.estimate.accel[0] + gravity, plan.step)
    swinging = signs.rate * plan.imu_lever >> extra_bits(Rate, Length, to=Speed)
    unfelt = (signs.wheels[0].rim_speed + signs.wheels[1].rim_speed + swinging >> 1) - (signs.felt_speed >> _FELT)
    gained = rounded((signs.force * 157 + (unfelt << 5) >> 6) * plan.step, 12)  # 157 is 16 g
    signs.felt_speed = clamp(signs.felt_speed + gained, declared(FeltSpeed).high)
    return clamp(unfelt, LIMIT)


def check_racing(mem: Memory, plan: RobotPlan, unfelt: int) -> None:
    """Wheels race when they are a third of their free speed beyond the command, and are still being driven on.

    After a push they do so too, but then the body soon leans back or topples, so that time counts for little.
    """
    signs = mem.signs
    excess = (signs.wheels[0].rim_speed + signs.wheels[1].rim_speed >> 1) - mem.state.speed_goal
    way = 1 if excess > 0 else -1
    tilt = way * mem.state.tilt
    rate = way * signs.rate
    chasing = tilt > _CHASING_TILT and mem.state.turn_goal == 0
    effort = way * (signs.wheels[0].effort + signs.wheels[1].effort) >> 1
    driven = chasing or effort > _RACING_EFFORT
    slipping = way * unfelt > _UNFELT_SPEED and mem.state.turn_goal == 0  # turning on a slope blurs what is felt
    carried = rate < _RECOVERING_RATE and effort > _CERTAIN_EFFORT  # leaning back, but with more effort than braking
    steady = rate + _RECOVERING_RATE > 0 and (tilt + _BRAKING_TILT > 0 or carried)
    held = rate < 2 * _TOPPLING_RATE and magnitude(mem.state.rate - signs.rate) < _TOPPLING_RATE  # and not rocking
    if not (driven and 3 * way * excess > plan.free_speed):
        signs.runaway_clock = wound_down(signs.runaway_clock, plan.step >> 1)
    elif steady and slipping and held and plan.missing_phases < 2:  # with no encoders, speed is only a guess
        signs.runaway_clock += 3 * plan.step
    elif rate < _TOPPLING_RATE:
        signs.runaway_clock += plan.step if steady else plan.step >> 3
    if signs.runaway_clock > _RUNAWAY_TIME:
        mem.run.fault = PICKED_UP if slipping else RUNAWAY
