"""What `teeter compare` does with one agent, on a robot or on the bicycle, and what it measures."""

from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from teeter.agent.builder import empty_table
from teeter.agent.default_design import default_design
from teeter.agent.design import Design
from teeter.agent.table import Table
from teeter.errors import TeeterError
from teeter.experiments.robot_life import RobotLife
from teeter.experiments.variants import Variant
from teeter.papers.randlov1998 import recipes, tasks
from teeter.papers.randlov1998.rider import BALANCED_STEPS, Rider
from teeter.robot_file import Robot
from teeter.toml_file import read_toml
from teeter.training.practice import train
from teeter_sim.physics.bicycle import GOAL, STEP_S

POINTS = 30  # on a learning curve


class Measure(NamedTuple):
    key: str  # in the CSV and the JSON
    label: str
    log: bool = False


class Life(NamedTuple):
    curves: dict[str, list[float]]  # a value at each point
    figures: dict[str, float | None]  # None for what never happened


class Trial(Protocol):
    title: str
    default: str  # the design when none is named
    settings: tuple[str, ...]  # those that --set may name besides a design's
    across: Measure
    points: list[float]
    curves: tuple[Measure, ...]
    figures: tuple[Measure, ...]

    def design(self, name: str) -> Design:
        """One that is built in, or a subgoal file."""

    def table(self, variant: Variant) -> Table:
        """The table that each of its agents starts from."""

    def live(self, start: tuple[Variant, Table], seed: int) -> Life: ...


class RobotTrial:
    """From an empty table; or, if `changed`, from a pretrained one on a robot that is loaded and worn."""

    settings: tuple[str, ...] = ()
    curves: tuple[Measure, ...] = (
        Measure("tilt_rms_deg", "RMS tilt, degrees", log=True),
        Measure("duty_rms", "RMS duty", log=True),
    )
    figures: tuple[Measure, ...] = (
        Measure("falls", "falls"),
        Measure("tilt_rms_deg", "last tilt, degrees"),
        Measure("duty_rms", "last duty"),
    )

    def __init__(self, robot: Robot, seconds: float, changed: bool, seed: int) -> None:
        self.robot, self.changed, self.seed = robot, changed, seed
        self.default = "default"
        start = "loaded and worn, from a pretrained table" if changed else "from an empty table"
        self.title = f"{robot.name}, {start}, for {seconds:g} s"
        self.across = Measure("seconds", "simulated seconds", log=not changed)
        ends = np.linspace(0, seconds, POINTS + 1)[1:] if changed else np.geomspace(0.3, seconds, POINTS)
        self.points: list[float] = ends.round(3).tolist()
        self._designs: dict[str, Design] = {}
        self._trained: dict[str, np.ndarray] = {}

    def design(self, name: str) -> Design:
        self._designs[name] = default_design() if name == self.default else read_toml(Path(name), Design)
        return self._designs[name]

    def table(self, variant: Variant) -> Table:
        """Each design is pretrained once, without the settings: they are for the learning that follows."""
        table, name = empty_table(self.robot, variant.design), variant.source
        if self.changed:
            if name not in self._trained:
                self._trained[name] = train(self.robot, self._designs[name], self.seed).values
            table.values = self._trained[name]
        return table

    def live(self, start: tuple[Variant, Table], seed: int) -> Life:
        life, rows = RobotLife(self.robot, start[1].copy(), seed), []
        if self.changed:
            life.load_and_wear()
        for time in self.points:
            life.run_until(max(time, life.time + start[1].period))
            rows.append(life.sway())
        tilts, duties = np.transpose(rows).tolist()
        last = np.array(self.points) > 0.75 * self.points[-1]
        tilt, duty = np.sqrt(np.mean(np.square(rows)[last], axis=0)).tolist()
        figures = {"falls": len(life.falls), "tilt_rms_deg": tilt, "duty_rms": duty}
        return Life({"tilt_rms_deg": tilts, "duty_rms": duties}, figures)


def _shaping(variant: Variant) -> float:
    return variant.settings.get("shaping", recipes.RECIPES.get(variant.source, recipes.PAPER).shaping)


class BicycleTrial:
    """From an empty table, until it succeeds. As in the paper, an agent then counts as succeeding in every trial."""

    across = Measure("trial", "trial", log=True)

    def __init__(self, task: str, trials: int, seconds: float) -> None:
        self.task, self.goal, self.steps = task, task == "bicycle-goal", seconds / STEP_S
        self.default = "mended" if self.goal else "paper"
        self.settings: tuple[str, ...] = ("shaping",) * self.goal
        self.title = f"{task}, for at most {trials} trials and {seconds:g} s"
        self.points = np.unique(np.geomspace(1, trials, POINTS).round().astype(int)).tolist()
        self.curves: tuple[Measure, ...] = (
            Measure("metres_gained", "metres nearer the goal")
            if self.goal
            else Measure("upright_s", "seconds upright", True),
        )
        what = "trials to the goal" if self.goal else "trials to balance"
        self.figures: tuple[Measure, ...] = (Measure("trials", what), Measure("ridden_s", "seconds ridden"))

    def design(self, name: str) -> Design:
        if name in recipes.RECIPES:
            return recipes.design(recipes.RECIPES[name], self.goal)
        return read_toml(Path(name), Design)

    def table(self, variant: Variant) -> Table:
        if not (isinstance(shaping := _shaping(variant), int | float) and 0 <= shaping <= 1000):
            raise TeeterError(f"shaping is 0 to 1000 times the paper's reward, and not {shaping}")
        return recipes.bicycle_table(variant.design, self.goal)

    def live(self, start: tuple[Variant, Table], seed: int) -> Life:
        variant, table = start
        bicycle = tasks.new_bicycle(self.task, seed, _shaping(variant))
        rider, scores, steps, done = Rider(table.copy(), bicycle, seed), list[float](), 0, False
        while not done and len(scores) < self.points[-1] and steps < self.steps:
            rider.ride(1 if self.goal else min(10, self.points[-1] - len(scores)), BALANCED_STEPS)
            lengths = rider.lengths[len(scores) :]
            steps, done = steps + sum(lengths), tasks.succeeded(rider)
            gained = abs(GOAL) - abs(GOAL - bicycle.state["front"])
            scores += [gained] if self.goal else [length * STEP_S for length in lengths]
        ridden = len(scores)
        scores += [scores[-1] if done else float(np.mean(scores[-20:]))] * (self.points[-1] - ridden)
        means = [float(np.mean(part)) for part in np.split(np.array(scores), self.points[:-1])]
        return Life({self.curves[0].key: means}, {"trials": ridden if done else None, "ridden_s": steps * STEP_S})
