"""Chooses the driving commands that take the robot a given distance, or through a given angle.

It cruises, brakes at a steady rate, and then creeps the last of the way. The table still gives every duty.
"""

from ..dialect import const

# For a distance and for an angle: the deceleration, the final gain in 1/s, the seconds to look ahead, the largest error
# that counts as arrived, and the largest rate that counts as still.
STRAIGHT = (0.25, 1.7, 0.3, 0.008, 0.03)
TURN = (2.0, 3.0, 0.1, 0.02, 0.15)
SETTLED_STEPS = const(20)
PATIENT_STEPS = const(150)  # near the goal, after which the tolerances grow: with backlash it never stands still


class Approach:
    """The approach to one goal, which is a distance or a heading."""

    def __init__(self, figures: tuple, goal: float, fastest: float) -> None:
        self._figures, self._goal, self._fastest = figures, goal, fastest
        self._settled = self._close_by = 0

    def arrived(self) -> bool:
        return self._settled >= SETTLED_STEPS

    def command(self, place: float, rate: float) -> float:
        braking, gain, lookahead_s, near, still = self._figures
        error = self._goal - place
        self._close_by = self._close_by + 1 if abs(error) < 8 * near else 0
        slack = max(1, self._close_by / PATIENT_STEPS)
        self._settled = self._settled + 1 if abs(error) < slack * near and abs(rate) < slack * still else 0
        error -= rate * lookahead_s
        if abs(error) < near / 2:
            return 0.0
        size = min(self._fastest, (2 * braking * abs(error)) ** 0.5, gain * abs(error))
        return size if error > 0 else -size
