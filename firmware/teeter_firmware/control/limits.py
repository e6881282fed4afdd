"""Limits the driving commands to what the motors can do while they keep enough duty in hand to balance.

The limit is on the speed of the faster wheel's rim: the robot's speed plus its turn times half its track. That may
reach the table's `cruise` share of the free speed, and less when a slope, a load or a weak battery takes more duty.
"""

from ..arithmetic import clamp, larger, magnitude, rounded, smaller
from ..dialect import const, micropython
from ..records import declared, extra_bits, fixed
from ..units import Duty, Interval, Length, Rate, Seconds, Speed
from .memory import Memory, Shortfall
from .robot_plan import RobotPlan

TOP_SPEED = const(fixed(Speed, 3))  # the largest commands that a board accepts
TOP_TURN = const(fixed(Rate, 4))

_SAFE_CRUISE = const(fixed(Duty, 0.4))  # of the free speed, for a table that does not give its own share
_RESERVE = const(fixed(Duty, 0.13))  # of the duty, which is kept for balancing
_LEAST_RESERVE = const(fixed(Speed, 0.075))
_ACCELERATION = const(fixed(Speed, 0.5))  # in each second, at most
_BRAKING = const(fixed(Speed, 2))
_MOST_SWERVE = const(2 * fixed(Speed, 1) * fixed(Rate, 1))  # speed times turn: more than 2 m/s^2 may tip it sideways
_RIM_BITS = const(extra_bits(Rate, Length, to=Speed))
_SECOND = const(declared(Interval).bits)
_FINER = const(extra_bits(Shortfall, to=Speed))


def part(speed: int, duty: int) -> int:
    return speed * duty >> declared(Duty).bits


def rim_speed(mem: Memory, speed: int, turn: int) -> int:
    return magnitude(speed) + (magnitude(turn) * mem.limits.half_track >> _RIM_BITS)


def turn_for(mem: Memory, rim: int) -> int:
    return (rim << _RIM_BITS) // mem.limits.half_track


def half_track(plan: RobotPlan) -> int:
    """The axle's travel for one count, divided by its turn for one count."""
    travel = plan.count_travel
    yaw = plan.count_yaw
    while travel >> 16:
        travel >>= 1
        yaw = yaw + 1 >> 1
    return smaller((travel << declared(Length).bits) // yaw, fixed(Length, 1)) + 1


@micropython.viper
def limit(mem: Memory, plan: RobotPlan) -> None:
    """Once for each decision, set the speed and the turn that the reference heads for, and how fast it gets there."""
    limits = mem.limits
    if not limits.half_track:
        limits.half_track = half_track(plan)
        interval = plan.step * plan.decide_every >> extra_bits(Seconds, to=Interval)
        limits.interval = smaller(interval, fixed(Interval, 1 / 32))
    interval = limits.interval
    duty = mem.run.duty
    limits.drive += rounded(((duty[0] + duty[1] >> 1) - limits.drive) * interval, _SECOND - 3)  # averaged over 1/8 s
    limits.steering += rounded(((duty[1] - duty[0] >> 1) - limits.steering) * interval, _SECOND - 3)
    free = plan.free_speed
    if mem.sample.battery:
        free = smaller((free >> 2) * mem.sample.battery // plan.nominal_battery << 2, 2 * free)
    spare = part(free, mem.settings.duty_limit - magnitude(limits.drive) - magnitude(limits.steering))

    # Turning on a slope makes the speed surge uphill and down. The largest recent surge is kept in reserve too.
    limits.surge -= limits.surge * interval + (1 << _SECOND + 2) - 1 >> _SECOND + 2  # it is forgotten over 4 s
    if mem.state.turn_goal and mem.state.speed_goal == limits.speed and magnitude(mem.state.speed) > limits.surge:
        limits.surge = magnitude(mem.state.speed)
    goal = rim_speed(mem, mem.state.speed_goal, mem.state.turn_goal)
    reached = rim_speed(mem, mem.estimate.ground_speed, mem.estimate.turn_rate)
    if plan.stepper:  # its speed takes no duty
        spare = plan.free_speed - reached
    possible = smaller(reached, goal) + spare - larger(part(free, _RESERVE), _LEAST_RESERVE) - limits.surge
    set_maximum(mem, plan, possible, interval)
    share_out(mem)
    slowing = (mem.command.speed - mem.state.speed_goal >> 4) * mem.state.speed_goal < 0
    most = _BRAKING if slowing else smaller(larger(spare, 0) + (free >> 4), _ACCELERATION)
    limits.speed_step = 1 + (most * plan.step >> declared(Seconds).bits)

    if goal and possible < goal + (free >> 4):
        # Near the limit there is no duty to make up lost distance, so the position error decays over half a second.
        mem.estimate.position -= (mem.estimate.position >> 8) * interval >> _SECOND - 9


def set_maximum(mem: Memory, plan: RobotPlan, possible: int, interval: int) -> None:
    """The maximum follows the possible speed: down with a time constant of 1/16 s, and up with one of a second."""
    limits = mem.limits
    cruise = part(plan.free_speed, mem.settings.duty_limit)
    cruise = smaller(part(cruise, plan.cruise if plan.cruise else _SAFE_CRUISE), TOP_SPEED)
    change = (smaller(cruise - possible, cruise) << _FINER if possible < cruise else 0) - limits.shortfall
    limits.shortfall += change * interval >> (_SECOND - 4 if change > 0 else _SECOND)
    limits.max_speed = larger(cruise - (limits.shortfall >> _FINER), 0)
    limits.max_turn = smaller(turn_for(mem, limits.max_speed if plan.cruise else limits.max_speed >> 1), TOP_TURN)


def share_out(mem: Memory) -> None:
    """If the speed and the turn together ask for more than the maximum, both give way in proportion."""
    limits = mem.limits
    speed = clamp(mem.command.speed, limits.max_speed)
    turn = clamp(mem.command.turn, limits.max_turn)
    if turn:
        asked = rim_speed(mem, speed, turn)
        if asked > limits.max_speed:
            speed = speed * limits.max_speed // asked
        moving = larger(magnitude(speed), magnitude(mem.state.speed_goal))  # it may not have slowed down yet
        most = turn_for(mem, larger(limits.max_speed - moving, 0))
        turn = clamp(turn, smaller(most, _MOST_SWERVE // (moving + 1)))
    limits.speed = speed
    limits.turn = turn
