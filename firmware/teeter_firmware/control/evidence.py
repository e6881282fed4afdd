"""Adds up, in the tick, how well the robot stands and follows commands. `judge` reads the totals."""

from ..arithmetic import clamp, magnitude, rounded
from ..dialect import const
from ..records import fixed
from ..units import Angle, FineLength, Speed
from .history import SQUARE_BITS, WRAP
from .memory import Memory
from .safety import motionless

_WIDEST = const(fixed(Angle, 0.125))  # a larger error counts as this much
_UPRIGHT = const(fixed(Angle, 0.25))  # a push is felt before this tilt, and a fall with no push only after it
_JOLT = const(fixed(FineLength, 0.0008))  # of slip: wheel travel that the tilt does not explain
_LEAST_COMMAND = const(fixed(Speed, 0.1))  # added to every command, so that a very slow one is not missed by noise


def watch(mem: Memory) -> None:
    """Call on every armed tick."""
    totals = mem.evidence
    state = mem.state
    tilt = clamp(state.tilt, _WIDEST)
    stray = clamp(magnitude(state.position >> 2) + magnitude(state.heading >> 3), _WIDEST)
    totals.ticks = totals.ticks + 1 & WRAP
    totals.tilt = totals.tilt + rounded(tilt * tilt, SQUARE_BITS) & WRAP
    totals.stray = totals.stray + (stray * stray >> SQUARE_BITS) & WRAP
    if motionless(mem):
        totals.held = totals.held + 1 & WRAP
    if mem.estimate.disturbed and magnitude(state.tilt) < _UPRIGHT:
        totals.pushed = totals.pushed + 1 & WRAP
    change = clamp(mem.estimate.slip - totals.slow_slip, 64 * _JOLT)
    totals.slow_slip += change >> 4
    totals.usual_change += magnitude(change) - (totals.usual_change >> 8)
    if magnitude(change) > 4 * (totals.usual_change >> 8) + _JOLT:
        totals.jolted = totals.jolted + 1 & WRAP
    if state.speed_goal | state.turn_goal:
        totals.asked = totals.asked + magnitude(state.speed_goal) + magnitude(state.turn_goal) + _LEAST_COMMAND & WRAP
        totals.missed = totals.missed + magnitude(state.speed) + magnitude(state.yaw_rate) & WRAP
