"""Ends a run that shakes hard for longer than learning needs to cure it."""

from ..arithmetic import smaller
from ..dialect import const
from ..records import declared, fixed
from ..units import Rate, Seconds
from .faults import SHAKING
from .memory import Memory
from .robot_plan import Frequency, RobotPlan

_SWING = const(fixed(Rate, 1.5))  # a swing is the tilt's rate passing this, the other way from last time
_REST = const(fixed(Seconds, 0.3))  # with no swing
_PATIENCE = const(fixed(Seconds, 8))
_CYCLE_BITS = const(declared(Frequency).bits + declared(Seconds).bits - 1)


def check_shaking(mem: Memory, plan: RobotPlan) -> None:
    shaking = mem.shaking
    shaking.clock += plan.step
    shaking.quiet += plan.step
    if (mem.state.rate if shaking.backwards else 0 - mem.state.rate) > _SWING:
        shaking.backwards ^= 1
        shaking.swings += 1
        shaking.quiet = 0
    elif shaking.quiet > _REST:
        shaking.swings = shaking.clock = shaking.quiet = 0
    if shaking.clock > _PATIENCE:
        shaking.frequency = smaller(
            (shaking.swings << _CYCLE_BITS - 4) // (shaking.clock >> 4), declared(Frequency).high
        )
        mem.run.fault = SHAKING
