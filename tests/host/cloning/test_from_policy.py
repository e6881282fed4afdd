"""`teeter.table_from_policy`: the table does what the policy does, stands and can be uploaded."""

import math
import runpy

import numpy as np
import pytest
from support import ROOT

import teeter
from teeter.agent.decisions import decisions
from teeter.agent.table import Table
from teeter.cloning.sampling import sample
from teeter.robot.task import STATES
from teeter.robot_file import load_robot
from teeter.training.evaluation import Conditions, evaluate
from teeter.training.suitability import check_suits

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
KIT = load_robot("kit")
rule = runpy.run_path(str(ROOT / "examples/hand_written.py"))["rule"]


def crooked(state):
    """Not linear, not symmetric, and with a turn that looks at the tilt."""
    drive = (4 + 40 * abs(state["tilt"])) * state["tilt"] + 0.2 * state["rate"] + 3 * state["speed"]
    return drive + 0.15 * math.tanh(20 * state["position"] - 0.2), 0.03 - 0.5 * state["heading"] + 0.1 * state["tilt"]


@pytest.fixture(scope="module")
def table():
    return teeter.table_from_policy("kit", rule)


@pytest.mark.parametrize(("policy", "near", "far"), [(rule, 0.005, 0.02), (crooked, 0.05, 0.1)])
def test_the_table_does_what_the_policy_does_in_new_states(policy, near, far):
    states, wanted = sample(KIT, policy, seed=1)
    outputs = decisions(teeter.table_from_policy(KIT, policy), STATES, dict(zip(STATES, states.T, strict=True))).outputs
    visited, around = (np.sqrt(np.mean(half**2, axis=0)) for half in np.split(outputs - wanted, 2))
    assert visited.max() < near and around.max() < far


def test_it_is_the_same_for_a_seed_and_stands_on_a_board(table, tmp_path):
    assert bytes(teeter.table_from_policy("kit", rule)) == bytes(table)
    table.save(tmp_path / "rule.table")
    check_suits(Table.load(tmp_path / "rule.table"), KIT)
    with teeter.connect("sim", trained=False) as robot:
        robot.upload(tmp_path / "rule.table")
        robot.wait(1)
        robot.arm()
        robot.wait(3)
        assert robot.status().armed


def test_the_table_stays_the_policys(table):
    learning, frozen = evaluate(KIT, table, Conditions(3, 10, named=("wear",)), names=("table", "frozen")).values()
    assert learning == frozen


def test_a_rule_that_slams_the_motors_is_softened_until_it_stands():
    table = teeter.table_from_policy("kit", lambda state: (math.copysign(1, rule(state)[0]), 0))
    assert evaluate(KIT, table, Conditions(5, 30), names=("frozen",))["frozen"]["stood"] == 5


def test_a_policy_that_cannot_balance_gives_a_table_that_upload_refuses():
    with pytest.warns(UserWarning, match="only 0 of 20"):
        table = teeter.table_from_policy("kit", lambda state: (0, 0))
    with pytest.raises(teeter.TeeterError, match="stood in only 0"):
        check_suits(table, KIT)


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        (lambda state: state["tilt"], "two numbers"),
        (lambda state: (math.nan, 0), "two numbers"),
        (lambda state: (state["angle"], 0), "asked for 'angle', and the states are tilt"),
        ("rule.py", "a function"),
    ],
)
def test_a_bad_policy_is_named(policy, cause):
    with pytest.raises(teeter.TeeterError, match=cause):
        teeter.table_from_policy("kit", policy)
