"""Chooses the film for a task."""

from pathlib import Path

from teeter.agent import builder
from teeter.agent.table import Table
from teeter.papers.randlov1998 import TASKS, tasks
from teeter.papers.randlov1998.recipes import MENDED, TILED, empty_table
from teeter.robot_file import load_robot
from teeter.training.practice import train
from teeter.training.rollout import check_fit
from teeter.watching.bicycle_film import BicycleFilm
from teeter.watching.frame import Film
from teeter.watching.robot_films import Adapting, FromEmpty


def film_for(task: str, path: Path | None, from_empty: bool, seed: int) -> Film:
    """With no table, the bicycle starts from an empty one. So does a robot `from_empty`; otherwise it is trained."""
    table = Table.load(path) if path else None
    if task in TASKS:
        if table:
            tasks.check_fit(table, task)
            return BicycleFilm(task, table, seed)
        recipe = TILED if task == "bicycle" else MENDED
        return BicycleFilm(task, empty_table(recipe, goal=task != "bicycle"), seed, recipe.shaping)
    robot = load_robot(task)
    if from_empty:
        return FromEmpty(robot, builder.empty_table(robot), seed)
    if table:
        check_fit(table, robot)
    return Adapting(robot, table or train(robot, seed=seed), seed)
