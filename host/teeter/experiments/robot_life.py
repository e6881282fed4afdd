"""A robot that learns as it would on its own board, and that is stood up again whenever it falls."""

import math

import numpy as np

from teeter.agent.table import Table
from teeter.robot_file import Robot
from teeter.training.rollout import Rollout, calibrated_memory
from teeter_sim.physics import variation

START_TILT = math.radians(3)


class RobotLife:
    """The seed picks the true robot, up to 25% off its description, and its noise and leans. The table learns in place.

    `time` is the simulated seconds for which it has been armed, and `falls` has the time of each fall or other fault.
    """

    def __init__(self, robot: Robot, table: Table, seed: int, learn: bool = True) -> None:
        self._random = np.random.default_rng([seed, 4])
        physical = variation.randomised(robot.with_typical_body().physical(), self._random)
        self.rollout = Rollout(table, calibrated_memory(robot, seed, learn), physical, seed)
        self.world = self.rollout.world
        self.ticks = 0
        self.falls: list[float] = []
        self._totals = np.zeros_like(self.rollout.totals)
        self.stand_up()

    @property
    def time(self) -> float:
        return self.ticks * self.rollout.table.period

    def stand_up(self) -> None:
        self.rollout.start(self._random.uniform(-START_TILT, START_TILT))

    def run(self, seconds: float) -> None:
        """Go on for this long, or until it falls."""
        period = self.rollout.table.period
        self.rollout.totals[:] = 0
        self.ticks += round(self.rollout.run(max(seconds, period)) / period)
        self._totals += self.rollout.totals
        if not self.rollout.standing:
            self.ticks += 1
            self.falls.append(self.time)

    def run_until(self, time: float) -> None:
        """Go on until this time, through any falls."""
        while time - self.time > self.rollout.table.period / 2:
            if not self.rollout.standing:
                self.stand_up()
            self.run(time - self.time)

    def sway(self) -> tuple[float, float]:
        """The RMS of the tilt, in degrees, and of the duty since this was last called."""
        ticks, tilt, _, _, duty = self._totals[:5].tolist()
        self._totals[:] = 0
        return math.degrees(math.sqrt(tilt / max(ticks, 1))), math.sqrt(duty / max(ticks, 1))

    def load_and_wear(self) -> None:
        """Change the robot under the agent, as `teeter evaluate --changed` does."""
        self.world.physical = variation.changed(self.world.physical)
        for name, value in self.world.physical._asdict().items():
            self.world.state[name] = value
