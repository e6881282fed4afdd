"""Builds a table whose best action, in every state, is what a policy would do.

Each action gets the value -STEEPNESS (its place in the list - the place of the policy's duty)^2. That is a parabola, so
the firmware's blending finds its top exactly, between the actions. The table is frozen, so it stays the policy's.
"""

import warnings
from pathlib import Path
from typing import Literal

import numpy as np
from scipy.ndimage import gaussian_filter1d

from teeter.agent.builder import empty_table
from teeter.agent.default_design import both_ways
from teeter.agent.design import Design, Feature, Grid, Learning, Subgoal
from teeter.agent.table import Table
from teeter.cloning.fitting import Part, fit, main_direction
from teeter.cloning.sampling import Policy, sample
from teeter.errors import TeeterError
from teeter.robot.task import STATES
from teeter.robot_file import Robot, load_robot
from teeter.training.practice import CHECK_RUNS, check_stands
from teeter.training.suitability import stands_often_enough
from teeter_firmware.agent.plan import ZERO_CELL
from teeter_firmware.units import LIMIT, ONE

ACTIONS = both_ways((0.0897, 0.193, 0.312, 0.449, 0.608, 0.79, 1))
CHANNELS: tuple[Literal["drive", "turn"], ...] = "drive", "turn"
PLACES = np.arange(len(ACTIONS)) - len(ACTIONS) // 2
STEEPNESS = 0.004
# A policy that slams the motors to and fro is stopped by the firmware as shaking. So a table that does not stand is
# tried again with its jumps spread over more of the fine grid's boxes.
SOFTENINGS = 0, 4, 8, 14, 22


def table_from_policy(robot: str | Path | Robot, policy: Policy, seed: int = 0) -> Table:
    """`policy(state)` gets a mapping of the states in real units, and returns drive and turn, each from -1 to 1.

    It must depend on nothing but the state. If the table then does not stand in simulation, this warns, and `teeter
    upload` refuses it.
    """
    if not callable(policy):
        raise TeeterError(f"a policy is a function of the states, and not {policy!r:.80}")
    robot = load_robot(robot)
    states, outputs = sample(robot, policy, seed)
    features, subgoals, fitted = {}, [], []
    for channel, duties in zip(CHANNELS, outputs.T, strict=True):
        name, weights = f"policy_{channel}", main_direction(states, duties)
        features[name] = Feature(of=dict(zip(STATES, weights.tolist(), strict=True)))
        values = dict(zip(STATES, states.T, strict=True)) | {name: states @ weights}
        parts = fit(values, STATES, name, np.interp(duties, ACTIONS, PLACES))
        grids = [Grid(thresholds=part.thresholds) for part in parts]
        fitted.append(parts)
        subgoals.append(Subgoal(name=channel, channel=channel, actions=ACTIONS, grids=grids))
    empty = empty_table(robot, Design(learning=Learning(blend=True, frozen=True), features=features, subgoals=subgoals))
    tried = []
    for softening in SOFTENINGS:
        table = _filled(empty, fitted, softening)
        tried.append((check_stands(robot, table, seed), table))
        if tried[-1][0] == CHECK_RUNS:
            break
    stood, table = max(tried, key=lambda each: each[0])
    if not stands_often_enough(stood, CHECK_RUNS):
        warnings.warn(f"this policy's table stood in only {stood} of {CHECK_RUNS} simulated runs", stacklevel=2)
    return table


def _filled(empty: Table, fitted: list[list[Part]], softening: float) -> Table:
    table = empty.copy()
    for subgoal, (first, *others) in zip(table.plan.subgoals, fitted, strict=True):
        # The first grid holds the parabola. Each further one adds a slope, which moves its top by that grid's level.
        tops = gaussian_filter1d(first.levels, softening, mode="nearest") if softening else first.levels
        values = [-((PLACES - tops[:, None]) ** 2), *(2 * PLACES * part.levels[:, None] for part in others)]
        for grid, own in zip(subgoal.grids, values, strict=False):
            rows = np.pad(STEEPNESS * own, ((0, 0), (1, 0)))  # a row starts with its shared value
            table.cells[grid.cells : grid.cells + rows.size] = ZERO_CELL + (rows.ravel() * ONE).round().clip(
                -LIMIT, LIMIT
            )
    return table
