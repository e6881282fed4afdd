"""The bicycle against the original simulator and the paper's equations, and `train` and `evaluate` on it."""

import csv
import json
import math
from itertools import groupby, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.agents import views

from teeter.errors import TeeterError
from teeter.papers.randlov1998 import TASKS, tasks
from teeter.papers.randlov1998.recipes import FAST, PAPER, empty_table
from teeter.papers.randlov1998.rider import Rider
from teeter_firmware.agent import learner as agent
from teeter_firmware.agent.memory import ARRIVED, FELL, RUNNING
from teeter_firmware.control import memory
from teeter_firmware.control.memory import DRIVE
from teeter_sim.loops.bicycle import sample
from teeter_sim.physics.bicycle import GOAL, OBSERVED, STEP_M, Bicycle, Shaping

ANGULAR = OBSERVED[:5]


@pytest.fixture(scope="module")
def sequences(reference):
    with (reference / "bicycle_reference.csv").open(newline="") as file:
        groups = groupby(csv.DictReader(file), lambda row: row.pop("sequence"))
        return {name: [{key: float(text) for key, text in row.items()} for row in rows] for name, rows in groups}


def tyres(row):
    return {tyre: complex(row[f"x_{tyre}"], row[f"y_{tyre}"]) for tyre in ("front", "back")}


def assert_matches(bicycle, row, psi_tolerance):
    assert bicycle.observation()[:5] == pytest.approx([row[name] for name in ANGULAR], abs=1e-12, rel=0)
    for tyre, place in tyres(row).items():
        assert abs(bicycle.state[tyre] - place) < 1e-9
    assert np.angle(bicycle.state["along"] / 1j) == pytest.approx(row["psi"], abs=psi_tolerance, rel=0)


@pytest.mark.parametrize("name", ["idle", "torque_pos", "torque_neg", "lean_pos", "all_nine"])
def test_short_sequences_match_the_original_whole(sequences, name):
    bicycle = Bicycle(goal=GOAL, noise_m=0)
    for row in sequences[name]:
        outcome, _ = bicycle.step(int(row["action"]))
        assert_matches(bicycle, row, 1e-12)
        assert (outcome == FELL) == (row["reward"] == -1)
        assert np.sign(bicycle.observation()[5]) == -np.sign(row["goal_measure"])


def test_the_circle_matches_the_original_step_by_step(sequences):
    bicycle = Bicycle(noise_m=0)
    assert len(sequences["circle"]) == 1500
    for before, row in pairwise(sequences["circle"]):
        bicycle.place(**{name: before[name] for name in ANGULAR}, **tyres(before))
        bicycle.step(int(row["action"]))
        assert_matches(bicycle, row, 1e-7)


@given(st.floats(-1.3963, 1.3963), st.floats(-9, 9), st.floats(-0.21, 0.21), st.floats(-2, 2), st.integers(0, 8))
def test_a_step_follows_the_printed_equations_in_any_state(theta, theta_dot, omega, omega_dot, action):
    bicycle = Bicycle(noise_m=0)
    bicycle.place(theta=theta, theta_dot=theta_dot, omega=omega, omega_dot=omega_dot)
    bicycle.step(action)
    speed, tyre = 10 / 3.6, 1.7 * 0.34**2
    phi = omega + math.atan(0.02 * (action % 3 - 1) / 0.94)
    tangent = math.tan(theta)
    turning = 1.7 * 0.34 * (math.sin(theta) + tangent) / 1.11 + 75 * 0.94 * tangent / math.hypot(0.45 * tangent, 1.11)
    moment = 75 * 0.94 * 9.82 * math.sin(phi) - math.cos(phi) * (tyre * speed / 0.34 * theta_dot + speed**2 * turning)
    assert bicycle.state["omega_ddot"] == pytest.approx(moment / (65 * 0.94**2 + 60 * 1.24**2), abs=1e-12, rel=0)
    theta_ddot = (2 * (action // 3 - 1) - 1.5 * tyre * speed / 0.34 * omega_dot) / (0.5 * tyre)
    assert bicycle.state["theta_dot"] == pytest.approx(theta_dot + 0.01 * theta_ddot, abs=1e-12, rel=0)


def test_the_noise_is_uniform_within_two_centimetres():
    bicycle, quiet = Bicycle(seed=3), Bicycle(noise_m=0)
    quiet.step(5)
    shares = []
    for _ in range(4000):
        bicycle.reset()
        bicycle.step(4)
        shares.append(bicycle.observation()[4] / quiet.observation()[4])
    counts, _ = np.histogram(shares, 4, (-1, 1))
    assert counts.sum() == 4000 and counts.min() > 900


@pytest.mark.parametrize(
    ("goal", "shaping", "outcome", "reward"),
    [
        (1000j, Shaping(), RUNNING, 0.00016),
        (-1000j, Shaping(), RUNNING, 0.00004 * (4 - math.pi**2)),
        (-1000j, Shaping(floor=0), RUNNING, 0),
        (11j, Shaping(), ARRIVED, 0.01),
        (0j, Shaping(), RUNNING, 0),
    ],
)
def test_rewards_are_the_papers(goal, shaping, outcome, reward):
    assert Bicycle(goal=goal, noise_m=0, shaping=shaping).step(4) == (outcome, pytest.approx(reward))


def test_the_papers_table_has_3456_boxes_and_20_headings():
    assert len(empty_table(PAPER, goal=False).values) == 3456 * 10  # nine actions, and a shared value that stays zero
    assert len(empty_table(PAPER, goal=True).values) == (3456 + 20) * 10


@pytest.mark.parametrize("recipe", [PAPER, FAST])
def test_stepping_from_python_learns_what_the_kernel_learns(recipe):
    rider = Rider(empty_table(recipe, goal=True), Bicycle(5, GOAL))
    table, bicycle, mem = rider.table.copy(), Bicycle(5, GOAL), memory.new_memory()
    assert len(table) <= 80 * 1024  # to which a Pico's table_capacity can be raised
    for _ in range(3):
        rider.trial(200)
        bicycle.reset()
        agent.restart(mem)
        for step in range(rider.lengths[-1] + 1):
            if step:
                bicycle.step(mem.actuators[DRIVE].action)
            for slot, word in sample(bicycle).items():
                mem[slot] = word
            agent.decide(mem, *views(table))
            agent.learn(mem, *views(table))
    assert table.values.any() and bytes(table) == bytes(rider.table)


def test_a_tailored_loop_gives_the_same_rides_and_the_same_table():
    riders = [Rider(empty_table(PAPER, goal=False), Bicycle(2), tailored=tailored) for tailored in (False, True)]
    for rider in riders:
        rider.until(ARRIVED, 300, limit=150)
    plain, tailored = riders
    assert min(plain.lengths) < 150 == max(plain.lengths) and plain.lengths == tailored.lengths
    assert bytes(plain.table) == bytes(tailored.table) and plain.bicycle.state == tailored.bicycle.state


def test_a_track_is_as_long_as_the_ride():
    rider = Rider(empty_table(FAST, goal=False), Bicycle(1))
    track = rider.trial(3000, every=1)
    assert np.abs(np.diff(track["front"])).sum() == pytest.approx(rider.lengths[-1] * STEP_M)
    assert np.abs(track["front"] - track["back"]) == pytest.approx(1.11, abs=0.0101)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.accept_only("bicycle-goal")
def test_train_then_evaluate(teeter, count, task):
    assert teeter("train", task, "-o", "ride.table").returncode == 0
    runs = count(10, 100)
    result = json.loads(teeter("evaluate", task, "ride.table", "--runs", runs, "--json").stdout)
    assert result["balanced" if task == "bicycle" else "arrived"] >= 0.99 * runs


def test_an_empty_table_fails_evaluation_and_the_other_tasks_is_refused():
    assert tasks.evaluate("bicycle", tasks.new_table("bicycle"), 3)[0]["balanced"] == 0
    assert tasks.evaluate("bicycle-goal", tasks.new_table("bicycle-goal"), 3)[0]["route_m"] is None
    with pytest.raises(TeeterError, match="teeter train bicycle-goal"):
        tasks.evaluate("bicycle-goal", tasks.new_table("bicycle"))
