"""Tables of release 5ef1352 that calmed themselves on `kit`: with 40 ms of delay, and with a 20 Hz frame."""

import numpy as np
import pytest
from support import ROOT
from support.lives import rollout_of
from support.robots import named_robot

from teeter.agent.table import Table
from teeter.training.trials import stand
from teeter_firmware.control.robot_plan import RobotPlan
from teeter_sim.physics.conditions import flex, late


@pytest.mark.parametrize(("name", "flaw"), [("late", lambda robot: late(robot, 0.04)), ("flex", flex)])
def test_a_calmed_table_keeps_its_cells_and_stands_only_because_of_its_cure(name, flaw):
    robot, stored = named_robot("kit"), (ROOT / f"tests/data/calmed/{name}.table").read_bytes()
    table, uncured = Table(stored), Table.load(ROOT / "tests/data/released/5ef1352/robot.table")
    cells = slice(table.plan.first_cell, table.plan.end_cell)
    assert RobotPlan(stored).calming and np.array_equal(table.cells[cells], np.frombuffer(stored, "<u2")[cells])
    assert bytes(table.copy()) == bytes(table)
    cured, shaking = (stand(rollout_of(robot, each, flaw(robot.physical())), 0.05, 30) for each in (table, uncured))
    assert cured.stood and cured.duty < 0.05 and not shaking.stood
