"""Importing this registers Teeter's Gymnasium environments. Each time limit truncates; only a fall or a goal ends."""

from pathlib import Path
from typing import Any

import gymnasium

from teeter.agent.builder import assemble
from teeter.agent.design import Design, Grid, Subgoal
from teeter.robot.task import STATES, robot_task
from teeter.robot_file import Robot, load_robot
from teeter.training.rollout import calibrated_memory
from teeter_sim.envs.balancer import Balancer
from teeter_sim.envs.balancers import Balancers
from teeter_sim.envs.fleet import ACTIONS, STATE_NAMES, Described

__all__ = ["ACTIONS", "STATE_NAMES", "DescribedBalancer", "DescribedBalancers"]

EPISODE_STEPS = 12_000


def _described(name: str | Path | Robot) -> Described:
    """The estimator takes its constants from a table, so it is given one with an agent that is never asked."""
    robot = load_robot(name)
    idle = Design(subgoals=[Subgoal(name="idle", actions=[0], grids=[Grid(thresholds={})])])
    return Described(robot.physical(), assemble(idle, robot_task(robot)).plan, calibrated_memory(robot), STATES)


class DescribedBalancer(Balancer):
    """The balancer for a robot file or a bundled robot."""

    def __init__(self, robot: str | Path | Robot = "kit", **options: Any) -> None:
        super().__init__(_described(robot), **options)


class DescribedBalancers(Balancers):
    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: int = EPISODE_STEPS,
        robot: str | Path | Robot = "kit",
        **options: Any,
    ) -> None:
        super().__init__(_described(robot), num_envs, max_episode_steps, **options)


gymnasium.register("teeter/BicycleBalance-v0", "teeter_sim.envs.bicycle:BicycleBalance", max_episode_steps=100_000)
gymnasium.register("teeter/BicycleGoal-v0", "teeter_sim.envs.bicycle:BicycleGoal", max_episode_steps=100_000)
gymnasium.register(
    "teeter/Balancer-v0",
    "teeter.envs:DescribedBalancer",
    vector_entry_point="teeter.envs:DescribedBalancers",
    max_episode_steps=EPISODE_STEPS,
)
