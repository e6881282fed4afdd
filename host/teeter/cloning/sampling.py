"""Asks a policy what it would do, in the states that it leads a robot into and in many around them."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from teeter.envs import STATE_NAMES, DescribedBalancers
from teeter.errors import TeeterError
from teeter.robot.task import STATES
from teeter.robot_file import Robot

Policy = Callable[[Mapping[str, float]], Any]
ROBOTS, STEPS = 20, 400
# How far from zero each state may be after a hard push. Speeds are in units of the wheels' top speed.
FAR = {"tilt": 0.15, "rate": 1.5, "position": 0.15, "heading": 0.4, "yaw_rate": 2, "turn_goal": 1.5}
FAR |= {"speed": 0.4, "speed_goal": 0.3, "last_drive": 0.3, "last_turn": 0.15}


def sample(robot: Robot, policy: Policy, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows of the STATES in real units, and the policy's drive and turn for each."""
    random = np.random.default_rng([seed, 5])
    top_speed = min(robot.top_speed, 2)
    far = np.array([FAR[name] * (top_speed if name.startswith("speed") else 1) for name in STATES])
    envs = DescribedBalancers(ROBOTS, robot=robot, observation="states")
    seen, _ = envs.reset(seed=int(random.integers(2**32)))
    noise = np.linspace(0, 0.2, ROBOTS)[:, None] * (1, 0.3)  # on the duties: the first robot has none
    columns = [list(STATES).index(name) for name in STATE_NAMES]
    visited, answers = np.zeros((STEPS, ROBOTS, len(STATES))), np.zeros((STEPS, ROBOTS, 2))
    for step in range(STEPS):
        visited[step][:, columns] = seen
        answers[step] = _ask(policy, visited[step])
        seen = envs.step(answers[step] + noise * random.normal(size=noise.shape))[0]
    rows = visited.reshape(-1, len(STATES))
    # A policy ties the states to one another. Moving each by itself shows which of them it really looks at.
    around = rows + far * random.normal(size=rows.shape) * random.uniform(size=(len(rows), 1)) ** 2
    return np.vstack([rows, around]), np.vstack([answers.reshape(-1, 2), _ask(policy, around)])


def _ask(policy: Policy, rows: np.ndarray) -> np.ndarray:
    answers = []
    for row in rows.tolist():
        state = dict(zip(STATES, row, strict=True))
        try:
            answer = policy(state)
        except KeyError as error:
            raise TeeterError(f"the policy asked for {error}, and the states are {', '.join(STATES)}") from error
        try:
            drive, turn = map(float, answer)
            if math.isnan(drive) or math.isnan(turn):
                raise ValueError
        except (TypeError, ValueError):
            raise TeeterError(
                f"a policy returns two numbers, drive and turn, and this returned {answer!r:.80}"
            ) from None
        answers.append((drive, turn))
    return np.clip(answers, -1, 1)
