"""Everything that a release stored must go on opening whole. data/released has a folder for each release."""

import tomllib
from pathlib import Path

import pytest

from teeter.agent.design import Design
from teeter.agent.table import Table
from teeter.robot.board_file import load_board
from teeter.robot_file import load_robot
from teeter.toml_file import read_toml
from teeter.training.practice import CHECK_RUNS, check_stands, train
from teeter.training.suitability import check_suits
from teeter_firmware.control.robot_plan import RobotPlan

pytestmark = pytest.mark.parametrize(
    "release", sorted((Path(__file__).parents[1] / "data/released").iterdir()), ids=lambda folder: folder.name
)


def as_typed(path):
    return tomllib.loads(path.read_text())


def test_tables_keep_every_byte_but_for_a_calmed_plan(release):
    paths = list(release.rglob("*.table"))
    assert len(paths) == 5
    for path in paths:
        stored, table = path.read_bytes(), Table.load(path)
        kept = slice(2 * table.plan.first_cell, -4) if RobotPlan(stored).calming else slice(None)  # see test_migration
        assert bytes(table)[kept] == stored[kept]


@pytest.mark.parametrize("name", ["robot.table", "subgoals.table", "flash/teeter/1-learned.table"])
def test_tables_stand_and_may_be_uploaded(release, name):
    robot, table = load_robot("kit"), Table.load(release / name)
    assert check_stands(robot, table) == CHECK_RUNS
    check_suits(table, robot)


def test_robot_board_and_subgoal_files_keep_every_figure(release):
    assert load_robot(release / "robot.toml").model_dump(exclude_unset=True) == {"wiring": {}} | as_typed(
        release / "robot.toml"
    )
    for path in release.glob("board.toml"):
        assert load_board(str(path)).pins.items() <= as_typed(path)["pins"].items()
    typed = as_typed(release / "subgoals.toml")
    if typed["learning"].pop("settled", None):
        typed["learning"]["frozen"] = True
    for grid in (grid for subgoal in typed["subgoals"] for grid in subgoal["grids"]):
        grid.pop("smoothing", None)
        grid |= {"rate": 0} if grid.pop("correction", False) else {}
    assert read_toml(release / "subgoals.toml", Design).model_dump(exclude_unset=True, by_alias=True) == typed


def test_a_subgoal_file_still_trains_a_table_that_stands(release):
    robot = load_robot("kit")
    assert check_stands(robot, train(robot, read_toml(release / "subgoals.toml", Design))) == CHECK_RUNS
