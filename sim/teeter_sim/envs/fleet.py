"""The robots behind `Balancer-v0`: one for the plain environment, and many for its vector form."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box, Discrete

from teeter_firmware.control.memory import Memory
from teeter_firmware.control.robot_plan import RobotPlan
from teeter_firmware.units import LIMIT
from teeter_sim.loops import fleet as loop
from teeter_sim.loops.robot import begin
from teeter_sim.physics.robot import GRAVITY
from teeter_sim.physics.variation import randomised
from teeter_sim.world import Physical, World

START_TILT = math.radians(3)
FALL_TILT = 0.8
STATE_NAMES = "tilt", "rate", "speed", "position", "heading", "yaw_rate", "last_drive", "last_turn"
# Each discrete action's drive and turn.
ACTIONS = np.array(
    [(drive, turn) for drive in (-1, -0.5, -0.2, -0.07, 0, 0.07, 0.2, 0.5, 1) for turn in (-0.1, 0, 0.1)]
)
_SENSOR_RANGES = np.array([math.radians(1000)] * 3 + [4 * GRAVITY] * 3 + [2.0**31] * 2 + [100])  # as the IMU is set


class Described(NamedTuple):
    """A robot as its file describes it, and what its firmware would start with."""

    physical: Physical
    plan: RobotPlan
    memory: Memory
    scales: Mapping[str, float]  # the estimator's steps in one unit of each state


class Fleet:
    """`worlds` has each robot's record of the physics."""

    def __init__(self, described: Described, count: int, spread: float, observation: str, discrete: bool) -> None:
        if not 0 <= spread <= 0.6:
            raise ValueError(f"spread is from 0 to 0.6, not {spread}")
        if observation not in ("sensors", "states"):
            raise ValueError(f'observation is "sensors" or "states", not {observation!r}')
        self.described, self.spread, self.discrete = described, spread, discrete
        self.estimated = observation == "states"
        self.period = described.plan.period_us / 1e6 * (described.plan.decide_every if self.estimated else 1)
        self._units = np.array([1 / described.scales[name] for name in STATE_NAMES]) if self.estimated else np.ones(9)
        self._high = LIMIT * self._units if self.estimated else _SENSOR_RANGES
        self.observation_space = Box(-self._high, self._high, dtype=np.float64)
        self.action_space: Any = Discrete(len(ACTIONS)) if discrete else Box(-1, 1, (2,), np.float32)
        self.worlds = np.repeat(World(described.physical).states, count)
        self._memories = np.tile(described.memory.words, (count, 1))
        self._buffers = self.worlds, self._memories, described.plan.words, self.estimated
        self._seen = np.zeros((count, len(self._high)))
        self.truths = {name: self.worlds[name] for name in ("tilt", "position", "heading")}  # views, so always current

    def restart(self, number: int, random: np.random.Generator) -> None:
        """Put a new random robot in this place, at rest and nearly upright."""
        physical = randomised(self.described.physical, random, self.spread)
        self.worlds[number] = World(
            physical, int(random.integers(2**63)), random.uniform(-START_TILT, START_TILT)
        ).state
        self._memories[number] = self.described.memory.words
        begin(self._memories[number])
        loop.observe(*self._buffers, number, self._seen)

    def step(self, actions: Any) -> None:
        """`actions` has one for each robot."""
        loop.step(*self._buffers, self._checked(np.array(actions, float)), self._seen)

    def _checked(self, actions: np.ndarray) -> np.ndarray:
        if not self.discrete:
            if actions.shape != (len(self.worlds), 2) or math.isnan(actions.max()):
                raise ValueError(f"each robot's action is two duties from -1 to 1, not {actions}")
            return actions
        if actions.shape != self.worlds.shape or not np.isin(actions, np.arange(len(ACTIONS))).all():
            raise ValueError(f"each robot's action is 0 to {len(ACTIONS) - 1}, not {actions}")
        chosen = ACTIONS[actions.astype(int)]
        return chosen if self.estimated else chosen @ np.array([[1, 1], [-1, 1]])  # to left and right

    def observations(self) -> np.ndarray:
        return np.minimum(np.maximum(self._seen * self._units, -self._high), self._high)
