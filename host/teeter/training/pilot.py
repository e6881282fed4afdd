"""The firmware's own tick, for anybody's simulator."""

import math
from collections.abc import Sequence
from pathlib import Path

from teeter.agent.table import Table, seal
from teeter.errors import TeeterError
from teeter.link.progress import Progress
from teeter.link.reasons import stop_name
from teeter.robot_file import Robot, load_robot
from teeter.training.rollout import calibrated_memory, check_fit, command
from teeter_firmware.control.judge import PROMOTE, ROLL_BACK, Judge
from teeter_firmware.control.memory import Limits
from teeter_firmware.records import real
from teeter_sim.loops.robot import begin, pilot_step

REVIEW_S = 0.1


class Pilot:
    """Starts armed and at rest, and takes its tilt from the first sample. Call `step` every `period` seconds.

    Axes are x forward, y left, z up. It learns in its own copy of the table, `table`, which `save` writes out.
    """

    def __init__(self, robot: str | Path | Robot, table: str | Path | Table, learn: bool = True, seed: int = 0) -> None:
        self.robot = load_robot(robot)
        self.table = table.copy() if isinstance(table, Table) else Table.load(table)
        check_fit(self.table, self.robot)
        self.period = self.table.period
        self.memory = calibrated_memory(self.robot, seed, learn)
        self._buffers = self.memory.words, self.table.plan.words, self.table.cells
        self.judge = Judge(self.memory)
        self.judge.known.novice = not self.table.values.any()
        self._good = self.table.cells.copy()  # the whole table, with its parameters
        self._parameters, self._until_review = self._present_parameters(), 0.0
        self.reset()

    @property
    def armed(self) -> bool:
        """False after a fall or another fault: `step` then returns zeros until `reset`."""
        return bool(self.memory.run.armed)

    @property
    def fault(self) -> str | None:
        """Why it is not armed, such as "fallen" or "picked_up"."""
        return stop_name(self.memory.run.fault)

    def reset(self) -> None:
        """It has been stood up again. It keeps what it has learned, unless that made it worse."""
        self.memory.run.armed = 0
        self.review()
        decision = self.judge.decision()
        if decision == ROLL_BACK:
            self.table.cells[:] = self._good
            self._parameters, self.memory.evidence.worse = self._present_parameters(), 0
            self.judge.rolled_back()
        elif decision == PROMOTE:
            self._good = self.table.cells.copy()
            self.judge.promoted()
        begin(self.memory.words)

    @property
    def limits(self) -> tuple[float, float]:
        """The most m/s and rad/s that `drive` will give just now."""
        limits = self.memory.limits
        return real(Limits.max_speed, limits.max_speed), real(Limits.max_turn, limits.max_turn)

    @property
    def progress(self) -> Progress:
        """How it has got on, as `teeter status` gives it for a board."""
        return Progress.from_history(self.judge.known)

    def review(self) -> None:
        """Let the judge see what has happened. `step` does this ten times a second."""
        if (parameters := self._present_parameters()) != self._parameters:
            self._parameters = parameters
            self.judge.doubt()
        self.judge.review(self.table.plan.period_us)
        self.memory.evidence.worse = self.judge.known.worse
        self._until_review = REVIEW_S

    def _present_parameters(self) -> bytes:
        return bytes(self.table.plan.words[: self.table.plan.first_cell // 2])

    def step(
        self, gyro: Sequence[float], accel: Sequence[float], counts: Sequence[float], volts: float | None = None
    ) -> tuple[float, float]:
        """The left and the right duty, -1 to 1, forward positive.

        Gyro is in rad/s, accel is specific force in m/s^2 (+9.81 on z at rest), counts are each wheel's running total
        against the body (or of edges, with one phase), and volts is the battery's, if it is measured.
        """
        try:
            (roll, pitch, yaw), (forward, left, up), (left_count, right_count) = gyro, accel, counts
            if not math.isfinite(roll + pitch + yaw + forward + left + up + left_count + right_count + (volts or 0)):
                raise ValueError("a value is not finite")
        except (TypeError, ValueError) as error:
            self.memory.run.armed = self.memory.run.duty[0] = self.memory.run.duty[1] = 0
            raise TeeterError(f"a sample is 3 gyro and 3 accel numbers, 2 counts and a voltage: {error}") from None
        self._until_review -= self.period
        if self._until_review < 0:
            self.review()
        return pilot_step(
            *self._buffers,
            (float(roll), float(pitch), float(yaw)),
            (float(forward), float(left), float(up)),
            (math.floor(left_count) & 65535, math.floor(right_count) & 65535),
            float(volts or 0),
        )

    def drive(self, speed: float, turn: float) -> None:
        """Move at `speed` m/s and turn left at `turn` rad/s, until told otherwise."""
        if not (abs(speed) <= 3 and abs(turn) <= 10):
            raise TeeterError(f"speed must be within 3 m/s and turn within 10 rad/s, not {speed} and {turn}")
        command(self.memory, speed, turn)

    def save(self, path: str | Path) -> None:
        """Write the table as a board would keep it: the last good one, if learning has done harm since."""
        self.review()
        harmed = self.judge.decision() == ROLL_BACK
        (Table(seal(self._good[:-2].tobytes())) if harmed else self.table).save(path)
