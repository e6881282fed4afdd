"""Pretrains a table on many robots like the described one. It is the agent that a board runs, given more practice."""

from collections.abc import Callable
from typing import Any

import numpy as np

from teeter.agent.builder import empty_table
from teeter.agent.design import Design
from teeter.agent.table import Table
from teeter.robot_file import Robot
from teeter.training.evaluation import Conditions, evaluate
from teeter.training.rollout import Rollout, calibrated_memory, command
from teeter_firmware.records import fixed, real
from teeter_firmware.units import FineAngle, FineHeading, Share
from teeter_sim.physics.conditions import flex, late
from teeter_sim.physics.figures import Physical
from teeter_sim.physics.variation import randomised

SECONDS = 2000.0  # of simulated practice; listed actions get four times as many
CHECK_RUNS = 20
REPEATS = 5  # the most episodes in a row on one robot that keeps falling
UPSETS = 4  # in one episode


def train(
    robot: Robot,
    design: Design | None = None,
    seed: int = 0,
    rate_hz: int | None = None,
    seconds: float | None = None,
    progress: Callable[[float], None] = lambda share: None,
    watch: Callable[[float, Table], None] | None = None,
) -> Table:
    """The result is the mean of the table over the second half of its practice.

    After each episode, `watch` gets the seconds practised and the table as it stands, which it must not change.
    """
    described, trained = robot.physical(), empty_table(robot, design, rate_hz)
    table, mem, random = trained.copy(), calibrated_memory(robot, seed), np.random.default_rng(seed)
    table.plan.frozen = table.plan.blend = 0
    listed = any(len(subgoal.actions) for subgoal in table.plan.subgoals)
    seconds = seconds or SECONDS * (4 if listed else 1)
    alpha, physical, repeats = real(Share, table.plan.alpha), described, 0
    total, counted, practised = np.zeros(len(table.values)), 0, 0.0
    while practised < seconds:
        progress(practised / seconds)
        if listed:
            _explore_widely(table, practised / seconds, random)
            physical = randomised(described, random)
        elif repeats:  # the robot that has just fallen has the most to teach
            table.tune(alpha=alpha / 3)
        else:  # slowly, so that it suits all the robots and not only the last
            table.tune(alpha=alpha * max(0.07, 1 - 50 * practised / seconds))
            physical = _harder(randomised(described, random), random)
        rollout = Rollout(table, mem, physical, int(random.integers(2**32)))
        rollout.start(random.normal(0, 0.04))
        practised += 0.1 + (_drive if random.random() < 0.3 else _stand)(rollout, random, min(robot.top_speed, 4))
        repeats = 0 if rollout.standing else (repeats + 1) % REPEATS
        if practised > seconds / 2:
            total += table.values
            counted += 1
        if watch:
            watch(practised, table)
    trained.values = np.round(total / counted)
    return trained


def _harder(physical: Physical, random: np.random.Generator) -> Physical:
    """Most robots in practice are late or flex, which keeps the table gentle. It firms up on one that can bear it."""
    chance = random.random()
    if chance < 0.4 and not physical.flex_hz:
        return flex(physical, random.uniform(15, 30))
    return late(physical, max(physical.delay, random.uniform(0.015, 0.03))) if chance < 0.8 else physical


def _explore_widely(table: Table, share: float, random: np.random.Generator) -> None:
    """Listed actions are learned one by one, so each must be tried far more often than a board could bear."""
    alpha = 0.1 * 0.2 ** min(1, 2 * share)
    table.tune(alpha=alpha, shared_alpha=max(alpha, 0.05), epsilon=0.5)
    table.plan.reach = 0 if share < 0.05 else (2 if random.random() < 0.7 else 1)


def _drive(rollout: Rollout, random: np.random.Generator, top_speed: float) -> float:
    """Speed up, perhaps on a curve, and stop. Returns the seconds for which it stood."""
    command(rollout.mem, random.uniform(-1, 1) * min(top_speed, 3), random.uniform(-4, 4) * (random.random() < 0.4))
    practised = rollout.run(3 + 1.5 * top_speed)
    command(rollout.mem, 0, 0)
    return practised + rollout.run(2)


def _stand(rollout: Rollout, random: np.random.Generator, top_speed: float) -> float:
    """Stand or spin, and be upset a few times. Returns the seconds for which it stood."""
    mem = rollout.mem
    command(mem, 0, random.uniform(-4, 4) if random.random() < 0.25 else 0)
    practised = rollout.run(4)
    for _ in range(UPSETS):
        mem.learning = 0  # no action is to blame for the upset itself
        if random.random() < 0.3:
            rollout.push(random.uniform(-0.5, 0.5) * top_speed)
        else:  # a false balance point and heading take it to states that a calm robot never sees
            mem.estimate.trim += fixed(FineAngle, random.uniform(-0.05, 0.05) * min(top_speed, 1.5))
            mem.estimate.heading = fixed(FineHeading, random.uniform(-0.3, 0.3))
        rollout.run(0.02)
        mem.learning = 1
        practised += rollout.run(0.6)
    return practised


def check(robot: Robot, table: Table, seed: int = 0) -> dict[str, Any]:
    """The figures of the frozen table in CHECK_RUNS short runs, on robots that it was not trained on."""
    return evaluate(robot, table, Conditions(CHECK_RUNS, seconds=10, seed=seed), names=("frozen",))["frozen"]


def check_stands(robot: Robot, table: Table, seed: int = 0) -> int:
    return int(check(robot, table, seed)["stood"])
