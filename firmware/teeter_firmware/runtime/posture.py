"""Watches how a person handles the robot while its motors are off."""

from time import ticks_diff  # type: ignore[attr-defined]

from ..control.faults import NOT_STILL, ROLLING, TILTED
from ..control.memory import Memory
from ..dialect import const
from ..records import fixed
from ..units import Angle, FineLength, Force, Rate
from .states import CARRIED_OFF, HELD_UPRIGHT, LAID_DOWN, NOT_HELD, WARNING_OVER

ARM_TILT = const(fixed(Angle, 0.3))
STILL_TILT = const(fixed(Angle, 0.15))
STILL_SWAY = const(fixed(Angle, 0.05))  # the most that the tilt may change while it is held still
LYING_TILT = const(fixed(Angle, 0.6))
STILL_RATE = const(fixed(Rate, 0.5))  # more than a hand trembles
ARM_TRAVEL = const(fixed(FineLength, 0.3) // 1_000_000)  # in a microsecond: 0.3 m/s
RESTING_FORCE = const(fixed(Force, 1) // 16)  # a change of this much along any axis is a turn of about 4 degrees

WHEELS_US = const(40_000)  # over which the wheels' speed is measured
LYING_MS = const(500)
STILL_MS = const(1000)
WARNING_MS = const(640)
GESTURE_MS = const(15_000)  # the longest time from lying down to arming


class Posture:
    def __init__(self, mem: Memory) -> None:
        self.mem = mem
        self._force = [0, 0, 0]  # the accelerometer, smoothed
        self._resting_force = [0, 0, 0]  # the same when it came to rest
        self._still_tilt = self._still_ms = self._resting_ms = self._lifted_ms = 0
        self._rolled = self._rolled_tick = 0
        self._fast = 0  # measurements in a row

    def forget(self) -> None:
        """Start counting the time in each posture again."""
        self._still_ms = self._resting_ms = 0

    def blockers(self) -> int:
        mem = self.mem
        if self._leans_past(ARM_TILT):
            return TILTED
        if self._fast > 1:
            return ROLLING
        moving = max(abs(mem.state.rate), abs(mem.estimate.turn_rate)) > STILL_RATE
        return NOT_STILL if moving or abs(mem.state.tilt) > STILL_TILT else 0

    def follow_wheels(self, tick: int, period_us: int) -> None:
        """By the encoders alone, since the estimator's speed lags, and starts from 0 after each save."""
        elapsed_us = ticks_diff(tick, self._rolled_tick) * period_us
        if elapsed_us >= WHEELS_US:
            fast = abs(ticks_diff(self.mem.estimate.rolled, self._rolled)) > ARM_TRAVEL * elapsed_us
            self._fast = min(self._fast + 1, 2) if fast else 0
            self._rolled, self._rolled_tick = self.mem.estimate.rolled, tick

    def watch(self, elapsed_ms: int) -> int:
        """Count the time spent in each posture, and return the conditions that `states` names."""
        mem = self.mem
        # Upside down is not lying: that is how it hangs in a person's hands during calibration.
        lying = self._leans_past(LYING_TILT) and mem.estimate.accel[2] > -fixed(Force, 1) // 2
        self._resting_ms = min(self._resting_ms + elapsed_ms, LYING_MS) if self._at_rest() and lying else 0
        if self._resting_ms == LYING_MS:
            self._still_ms = self._lifted_ms = 0
            return LAID_DOWN | NOT_HELD

        self._lifted_ms = min(self._lifted_ms + elapsed_ms, GESTURE_MS)
        if self.blockers() or abs(mem.state.tilt - self._still_tilt) > STILL_SWAY:
            self._still_tilt, self._still_ms = mem.state.tilt, 0
        else:
            self._still_ms = min(self._still_ms + elapsed_ms, STILL_MS + WARNING_MS)
        found = HELD_UPRIGHT if self._still_ms >= STILL_MS else NOT_HELD
        if self._still_ms == STILL_MS + WARNING_MS:
            found |= WARNING_OVER
        return found | CARRIED_OFF if self._lifted_ms == GESTURE_MS else found

    def _leans_past(self, tilt: int) -> bool:
        """Also true past 60 degrees in any direction, since the tilt does not show a robot on its side or head."""
        mem = self.mem
        return abs(mem.state.tilt) > min(tilt, mem.settings.fall_tilt) or mem.estimate.accel[2] < fixed(Force, 1) // 2

    def _at_rest(self) -> bool:
        """Whether gravity keeps its direction. It does not while a hand turns the robot, about whichever axis."""
        force, resting_force = self._force, self._resting_force
        moved = False
        for axis in range(3):
            force[axis] += self.mem.estimate.accel[axis] - force[axis] >> 3
            moved = moved or abs(force[axis] - resting_force[axis]) > RESTING_FORCE
        if moved:
            for axis in range(3):
                resting_force[axis] = force[axis]
        return not moved
