"""One agent's life: trials from an empty table until one lasts, and then a closer look at how it stands."""

import math
from typing import NamedTuple

import numpy as np

from teeter.agent.builder import assemble
from teeter.agent.table import Table
from teeter.papers.yan2016.recipes import Recipe
from teeter.robot.task import DECISION_SECONDS, robot_task
from teeter.robot_file import Robot
from teeter.training.lqr import with_model
from teeter.training.rollout import Rollout, calibrated_memory
from teeter_firmware.agent.plan import Term
from teeter_firmware.control.memory import DRIVE
from teeter_firmware.records import address, real
from teeter_firmware.units import Reward, Value
from teeter_sim.physics.variation import randomised

STEPS = 20_000  # decisions upright that end the experiment
MAX_TRIALS = 1000
START_TILT = 0.1  # rad: each trial starts at rest within this, and the closer look starts at it
WATCHED_STEPS = 2000
SETTLED_TILT, SETTLED_STEPS = math.radians(3), 300  # it has settled once it stays within this for this long
TRACE = ("tilt", "position", "left_wheel", "right_wheel", "value", "td_error")


class Life(NamedTuple):
    """All but `trial_steps` are None for an agent that never lasted."""

    trial_steps: list[int]
    falls: int | None = None
    tilt_rms: float | None = None  # rad, in the trial that lasted
    position_rms: float | None = None
    settle_steps: int | None = None  # also None if it never settled
    trace: np.ndarray | None = None  # a row of TRACE for each watched step


def live(robot: Robot, recipe: Recipe, seed: int) -> Life:
    """The seed picks the true robot, which is up to 25% off its description, the noise and the starts.

    The paper's agents see the true state, so the estimator is given the model, for every recipe alike.
    """
    table = with_model(assemble(recipe.design, robot_task(robot)), robot.physical())
    table.tune(alpha=recipe.alpha, gamma=recipe.gamma)
    random = np.random.default_rng(seed)
    rollout = Rollout(table, calibrated_memory(robot, seed), randomised(robot.physical(), random), seed)
    weights = _weight_words(table)
    sizes = np.abs(table.plan.words[weights])
    trial_steps = []
    for falls, tilt in enumerate(random.uniform(-START_TILT, START_TILT, MAX_TRIALS)):
        if recipe.random_weights:
            table.plan.words[weights] = random.integers(-sizes, sizes, endpoint=True)
        rollout.start(tilt)
        trial_steps.append(_run(rollout, STEPS))
        if rollout.standing:
            tilt_rms, position_rms = np.sqrt(rollout.totals[1:3] / rollout.totals[0]).tolist()
            trace = _watch(rollout)
            return Life(trial_steps, falls, tilt_rms, position_rms, settle_steps(trace[:, 0]), trace)
    return Life(trial_steps)


def _run(rollout: Rollout, steps: int) -> int:
    """Returns how many it lasted. The firmware would stop a robot that shakes for seconds, but the paper does not."""
    done = 0
    while rollout.standing and done < steps:
        rollout.mem.shaking.clock = rollout.mem.shaking.swings = 0
        done += round(rollout.run(min(steps - done, 200) * DECISION_SECONDS) / DECISION_SECONDS)
    return done


def settle_steps(tilts: np.ndarray) -> int | None:
    """The first step that begins SETTLED_STEPS within SETTLED_TILT."""
    outside = np.concatenate([[-1], np.flatnonzero(np.abs(tilts) > SETTLED_TILT), [len(tilts)]])
    calm = np.flatnonzero(np.diff(outside) > SETTLED_STEPS)
    return int(outside[calm[0]] + 1) if len(calm) else None


def _weight_words(table: Table) -> list[int]:
    return [address(term) + Term.weight for subgoal in table.plan.subgoals for term in subgoal.weights]


def _watch(rollout: Rollout) -> np.ndarray:
    state, drive = rollout.world.state, rollout.mem.actuators[DRIVE]
    rollout.start(START_TILT)
    rows: list[tuple[float, ...]] = []
    while rollout.standing and len(rows) < WATCHED_STEPS:
        learned = real(Value, drive.value), real(Reward, drive.td_error)
        rows.append((state["tilt"], state["position"], *state["wheel_rate"], *learned))
        _run(rollout, 1)
    return np.array(rows, np.float32)
