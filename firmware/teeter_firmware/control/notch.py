"""Hides from the agent the one frequency at which the frame rings."""

from typing import Annotated

from ..arithmetic import clamp, magnitude, rounded
from ..dialect import const
from ..records import Q, declared, extra_bits, fixed
from ..units import LIMIT, Seconds
from .memory import Memory
from .robot_plan import Frequency, RobotPlan

Turns = Annotated[int, Q(14)]  # of a circle
Coefficient = Annotated[int, Q(12)]

_BITS = const(declared(Coefficient).bits)
_UNIT = const(fixed(Coefficient, 1))
_NARROWNESS = const(fixed(Coefficient, 0.4))  # at 100 decisions a second, this makes the notch 13 Hz wide


def notch(mem: Memory, plan: RobotPlan, ticks: int) -> None:
    """Average the tilt's rate with a copy that is half a cycle late at the notch. Call it once in so many ticks."""
    turns = (plan.notch * plan.step >> extra_bits(Frequency, Seconds, to=Turns)) * ticks & fixed(Turns, 1) - 1
    ramp = _UNIT - magnitude(turns - fixed(Turns, 0.5))
    tuning = ramp * (fixed(Coefficient, 1.5) - (ramp * ramp >> _BITS + 1)) >> _BITS  # close to minus the cosine
    tuning = clamp(tuning, fixed(Coefficient, 0.97)) * (_UNIT + _NARROWNESS) >> _BITS
    stored = mem.shaking.notch
    rate = mem.state.rate
    copy = clamp(rounded(rate * _NARROWNESS, _BITS) + stored[0], 4 * LIMIT)
    stored[0] = rounded(tuning * (rate - copy), _BITS) + stored[1]
    stored[1] = rate - rounded(copy * _NARROWNESS, _BITS)
    mem.state.rate = clamp(rate + copy >> 1, LIMIT)
