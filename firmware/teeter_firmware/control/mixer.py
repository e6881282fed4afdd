"""Turns the drive and the turn that were chosen into what each motor's pins get."""

from typing import Annotated

from ..arithmetic import clamp, larger, magnitude, rounded, smaller
from ..dialect import const
from ..records import Q, declared, fixed
from ..units import ONE, Duty
from .memory import FineMillivolts, Memory
from .robot_plan import RobotPlan

Boost = Annotated[int, Q(12)]
_FINER = const(declared(FineMillivolts).bits)


def mix(mem: Memory, plan: RobotPlan, drive: int, steering: int) -> None:
    """Left is drive - turn and right is drive + turn. If there is not enough duty for both, the turn gives way.

    A DC motor's duty is then moved past its calibrated deadband, and scaled to the battery.
    """
    turn = clamp(steering, ONE - magnitude(drive))
    mem.state.last_drive = drive
    mem.state.last_turn = turn
    boost = battery_boost(mem, plan)
    for side in range(2):
        duty = drive + turn if side else drive - turn
        if plan.stepper:
            duty = clamp(duty, mem.settings.duty_limit)
        elif duty:
            deadband = mem.settings.deadband[side]
            size = deadband + rounded(magnitude(duty) * (ONE - deadband), declared(Duty).bits)
            size = smaller(rounded(size * boost, declared(Boost).bits), mem.settings.duty_limit)
            duty = 0 - size if duty < 0 else size
        mem.run.duty[side] = duty
        mem.run.output[side ^ mem.settings.motors_swapped] = duty * mem.settings.motor_sign[side]


def battery_boost(mem: Memory, plan: RobotPlan) -> int:
    """The nominal voltage over the battery's average, from 1/2 to 2. It is 1 if the battery is not sensed."""
    boost = fixed(Boost, 1)
    if mem.sample.battery:
        now = mem.sample.battery << _FINER
        average = mem.run.battery if mem.run.battery else now
        mem.run.battery = average + rounded(now - average, 5)
        boost = (plan.nominal_battery << declared(Boost).bits) // ((mem.run.battery >> _FINER) + 1)
        boost = larger(smaller(boost, fixed(Boost, 2)), fixed(Boost, 0.5))
    return boost
