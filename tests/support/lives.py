"""Robots that learn as they would for a person: from an empty table, stood up after each fall, driven and pushed."""

import math
from functools import cache, reduce

import numpy as np

from support.robots import wide_robot
from teeter import empty_table
from teeter.robot_file import Robot
from teeter.training.mujoco_rollout import MujocoRollout
from teeter.training.practice import train
from teeter.training.rollout import Rollout, calibrated_memory, command
from teeter.training.trials import largest_push
from teeter_sim.physics.conditions import CONDITIONS
from teeter_sim.physics.variation import randomised

UNSEEN = 20_000  # no constant was searched on a `wide_robot` from this seed up
FOUR_FLAWS = ("load", "wear", "late", "flex")


def short(robot):
    """Only what a short robot file says."""
    figures = robot.model_dump(exclude={"body": True, "wheel": {"mass_kg"}, "motor": True})
    return Robot.model_validate(figures | {"motor": robot.motor.model_dump(include={"rated_v", "no_load_rpm"})})


def flawed(robot, seed, *named):
    physical = randomised(robot.physical(), np.random.default_rng([seed, 9]))
    return reduce(lambda each, name: CONDITIONS[name](each), named, physical)


@cache
def pretrained(number):
    robot = wide_robot(UNSEEN + number)
    return robot, train(robot)


def rollout_of(robot, table, physical, seed=0, learn=True, mujoco=False):
    if mujoco:
        return MujocoRollout(robot, table, learn, physical, seed)
    return Rollout(table.copy(), calibrated_memory(robot, seed, learn), physical, seed)


def learned(robot, physical, seed, mujoco=False, subgoals=None, most_falls=60):
    """Let go from 1 to 4 degrees until it stands a minute. Returns it, its falls, and its RMS in the last 15 s."""
    random = np.random.default_rng([seed, 10])
    rollout = rollout_of(short(robot), empty_table(short(robot), subgoals), physical, seed, mujoco=mujoco)
    for falls in range(most_falls):
        rollout.start(math.radians(random.uniform(1, 4)) * random.choice((-1, 1)))
        rollout.run(45)
        figures = rollout.measure(15)
        if rollout.standing:
            return rollout, falls, figures
    return rollout, most_falls, np.full(5, math.inf)


def play(rollout, robot, seconds, seed=0):
    """Commands of every size, and light pushes. Returns the falls, after each of which it is stood up."""
    random, falls = np.random.default_rng([seed, 11]), 0
    for _ in range(round(seconds / 10)):
        command(rollout.mem, *random.uniform((-robot.top_speed, -4), (robot.top_speed, 4)) * (random.random(2) < 0.6))
        rollout.run(6)
        command(rollout.mem, 0, 0)
        rollout.run(3)
        rollout.push(random.uniform(-0.25, 0.25) * min(robot.top_speed, 1))
        rollout.run(1)
        if not rollout.standing:
            falls += 1
            rollout.start()
    return falls


def skills(robot, table, physical, mujoco=False):
    """With learning on: the shares that it reaches of a speed and of a turn, and the largest push in m/s."""
    rollout, shares = rollout_of(robot, table, physical, mujoco=mujoco), []
    rollout.start()
    for asked, reading in (
        ((0.5 * min(robot.top_speed, 2), 0), "position"),
        ((0, min(2, 2 * robot.top_speed)), "heading"),
    ):
        command(rollout.mem, *asked)
        rollout.run(5)
        before = getattr(rollout.world, reading)
        rollout.run(4)
        shares.append((getattr(rollout.world, reading) - before) / 4 / sum(asked))
    return *shares, largest_push(lambda: rollout_of(robot, table, physical, mujoco=mujoco), 1, robot.top_speed)
