"""A table beside the hint alone and the LQR, on the same robots, leans and noise."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from teeter.agent.table import Table
from teeter.errors import TeeterError
from teeter.robot.linear_model import linearise
from teeter.robot_file import Robot
from teeter.training import fixed_gain, lqr
from teeter.training.rollout import Rollout, calibrated_memory, check_fit, recalibrate
from teeter.training.trials import MAX_LEAN, Standing, largest_push, pooled, stand
from teeter_sim.loops.robot import NO_GAINS
from teeter_sim.physics.conditions import CONDITIONS
from teeter_sim.physics.figures import Physical
from teeter_sim.physics.variation import randomised

# The table as a board runs it, and with learning off. The hint alone. Then the LQR: tuned for the robot as it was
# described, told what `teeter calibrate` would measure, and also given the true robot's model and tuned again.
CONTROLLERS = ("table", "frozen", "fixed_gain", "lqr", "lqr_recalibrated", "lqr_retuned")
PUSHED_SHARE = 0.2  # of the robots are also pushed until they fall
CHANGED = ("load", "wear")
RETUNING_ROBOTS = 10


class Conditions(NamedTuple):
    runs: int = 100
    seconds: float = 60.0
    spread: float = 0.25
    named: tuple[str, ...] = ()  # keys of CONDITIONS, all of which happen to every robot
    practice: float = 0.0  # seconds for which the table learns on each robot before it is measured
    mujoco: bool = False
    seed: int = 0

    def draw(self, robot: Robot, random: np.random.Generator) -> Physical:
        unknown = [name for name in self.named if name not in CONDITIONS]
        if unknown:
            raise TeeterError(f"there is no condition {unknown[0]}; there are {', '.join(CONDITIONS)}")
        drawn = randomised(robot.physical(), random, self.spread)
        return reduce(lambda physical, name: CONDITIONS[name](physical), self.named, drawn)


class Controller(NamedTuple):
    learn: bool = False
    gains: Callable[[Physical], np.ndarray] = lambda physical: NO_GAINS
    recalibrated: bool = False
    modelled: Callable[[Physical], Physical] | None = None  # the robot that its estimator is told of


class Trial(NamedTuple):
    standing: Standing
    push: float | None  # N s


def controllers(robot: Robot, table: Table, conditions: Conditions, names: Sequence[str]) -> dict[str, Controller]:
    """Only those that are named, since tuning an LQR takes seconds."""
    found = {"table": Controller(learn=True), "frozen": Controller()}
    found["fixed_gain"] = Controller(gains=lambda physical: fixed_gain.gains())
    if "lqr" in names or "lqr_recalibrated" in names:
        described = lqr.tuned_gains(robot, table)
        found["lqr"] = Controller(gains=lambda physical: described, modelled=lambda physical: robot.physical())
        found["lqr_recalibrated"] = found["lqr"]._replace(recalibrated=True)
    if "lqr_retuned" in names:
        random = np.random.default_rng([conditions.seed, 5])
        robots = [conditions.draw(robot, random) for _ in range(RETUNING_ROBOTS)]
        found["lqr_retuned"] = Controller(
            False, lqr.retuned_gains(robot, table, robots), True, lambda physical: physical
        )
    return {name: found[name] for name in names}


def trial(robot: Robot, table: Table, conditions: Conditions, number: int, controller: Controller, push: bool) -> Trial:
    """One controller on the robot that `number` picks. Training and the yardstick's tuning draw other robots."""
    random = np.random.default_rng([conditions.seed, 2, number])
    physical = conditions.draw(robot, random)
    lean, seed = random.uniform(-MAX_LEAN, MAX_LEAN), int(random.integers(2**32))
    gains = controller.gains(physical)
    if controller.modelled:
        table = lqr.with_model(table, controller.modelled(physical))

    def fresh(table: Table, seed: int) -> Rollout:
        rollout: Rollout
        if conditions.mujoco:
            from teeter.training.mujoco_rollout import MujocoRollout

            rollout = MujocoRollout(robot, table, controller.learn, physical, seed, gains)
        else:
            rollout = Rollout(table.copy(), calibrated_memory(robot, seed, controller.learn), physical, seed, gains)
        if controller.recalibrated:
            recalibrate(rollout.mem, physical)
        return rollout

    stood_practice = True
    if conditions.practice and controller.learn:
        practice = fresh(table, seed + 1)
        stood_practice, table = stand(practice, lean, conditions.practice).stood, practice.table
    rollout = fresh(table, seed)
    standing, impulse = stand(rollout, lean, conditions.seconds), None
    if push:
        speed = largest_push(partial(fresh, table, seed), (-1) ** number, linearise(physical).free_speed)
        impulse = speed * (physical.body_mass + 2 * physical.wheel_mass)
    return Trial(standing._replace(stood=standing.stood and stood_practice), impulse)


def evaluate(
    robot: Robot,
    table: Table,
    conditions: Conditions,
    progress: Callable[[float], None] = lambda share: None,
    names: Sequence[str] = CONTROLLERS,
) -> dict[str, dict[str, Any]]:
    """The figures of each of the named controllers. The table is left as it was."""
    check_fit(table, robot)
    chosen = controllers(robot, table, conditions, names)
    trials: dict[str, list[Trial]] = {name: [] for name in names}
    for number in range(conditions.runs):
        progress(number / conditions.runs)
        for name, controller in chosen.items():
            push = number < PUSHED_SHARE * conditions.runs
            trials[name].append(trial(robot, table, conditions, number, controller, push))
    return {name: summary(each) for name, each in trials.items()}


def survey(robot: Robot, table: Table, conditions: Conditions) -> dict[str, dict[str, dict[str, Any]]]:
    """The table and the LQR under each named condition alone, in a tenth as many runs, of at most 25 s."""
    chosen = controllers(robot, table, conditions, ("table", "lqr"))
    brief = conditions._replace(runs=math.ceil(conditions.runs / 10), seconds=min(conditions.seconds, 25))

    def figures(condition: str, controller: Controller) -> dict[str, Any]:
        alone = brief._replace(named=(condition,))
        return summary([trial(robot, table, alone, number, controller, False) for number in range(brief.runs)])

    return {condition: {name: figures(condition, one) for name, one in chosen.items()} for condition in CONDITIONS}


def summary(trials: Sequence[Trial]) -> dict[str, Any]:
    """RMS figures are over the runs that stood, and None if none did."""
    rms, pushes = pooled([each.standing for each in trials]), [each.push for each in trials if each.push is not None]
    return {
        "runs": len(trials),
        "stood": sum(each.standing.stood for each in trials),
        "tilt_rms_deg": rms and math.degrees(rms.tilt),
        "position_rms_m": rms and rms.position,
        "heading_rms_deg": rms and math.degrees(rms.heading),
        "duty_rms": rms and rms.duty,
        "duty_change_rms": rms and rms.duty_change,
        "largest_push_ns": float(np.mean(pushes)) if pushes else None,
    }
