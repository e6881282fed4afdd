"""How well the default agent balances: against LQR, on changed robots, over long runs and in other physics."""

import json
from functools import cache

import numpy as np
import pytest
from support.lives import pretrained
from support.robots import random_robot

from teeter import Pilot, TeeterError
from teeter.agent.builder import assemble
from teeter.agent.default_design import default_design
from teeter.agent.table import Table
from teeter.robot.task import robot_task
from teeter.robot_file import load_robot
from teeter.training.evaluation import CHANGED, CONTROLLERS, Conditions, evaluate
from teeter.training.practice import train
from teeter.training.rollout import Rollout, calibrated_memory, command
from teeter.training.trials import stand
from teeter_sim.physics.conditions import CONDITIONS
from teeter_sim.physics.variation import randomised
from teeter_sim.world import World

BUNDLED = ("kit", "edumip", "nxtway")
KIT = load_robot("kit")


@cache
def unseen(seed):
    return random_robot(seed), train(random_robot(seed))


def holds_its_own(robot, table, conditions):
    learned, lqr = evaluate(robot, table, conditions, names=("table", "lqr")).values()
    times = {key: round(learned[key] / lqr[key], 2) for key in lqr if key.endswith(("rms", "_deg", "_ns"))}
    print(robot.name, times)
    assert learned["stood"] == learned["runs"]
    assert times["largest_push_ns"] >= 0.75
    assert times["tilt_rms_deg"] < 1 and times["duty_rms"] <= 1.25 and times["duty_change_rms"] <= 3
    assert learned["position_rms_m"] <= 0.03
    assert learned["heading_rms_deg"] <= 0.2


@pytest.mark.parametrize("name", BUNDLED)
@pytest.mark.accept_only("nxtway")
def test_a_bundled_robot_stands_like_lqr(name, trained, count):
    holds_its_own(load_robot(name), Table.load(trained(name)), Conditions(count(20, 100), count(20, 60)))


def test_other_robots_stand_like_lqr_in_mujoco(count):
    for seed in range(100, 100 + count(1, 8)):
        holds_its_own(*unseen(seed), Conditions(runs=count(3, 10), seconds=count(15, 60), mujoco=True))


def test_learning_beats_the_hint_alone_by_a_tenth_or_more(count):
    ratios = []
    for number in range(count(5, 20)):
        conditions = Conditions(runs=4, seconds=30, practice=60)
        learned, hint = evaluate(*pretrained(number), conditions, names=("table", "fixed_gain")).values()
        ratios.append([learned[key] / hint[key] for key in ("tilt_rms_deg", "position_rms_m", "duty_rms")])
        assert learned["stood"] == 4 and hint["stood"]
    print("tilt, position and duty, over those of the hint alone:", np.median(ratios, axis=0))
    assert np.median(ratios, axis=0)[0] <= 0.85


def test_a_minute_of_learning_wins_back_most_of_what_load_and_wear_cost(trained, count):
    conditions = Conditions(runs=count(8, 100), seconds=30, named=CHANGED, practice=60)
    learned, frozen, lqr = evaluate(KIT, Table.load(trained()), conditions, names=("table", "frozen", "lqr")).values()
    assert learned["stood"] == learned["runs"]
    assert learned["tilt_rms_deg"] <= min(0.6 * lqr["tilt_rms_deg"], 0.8 * frozen["tilt_rms_deg"])
    assert learned["position_rms_m"] <= 0.5 * frozen["position_rms_m"]
    assert learned["position_rms_m"] <= 0.03
    assert learned["duty_rms"] <= lqr["duty_rms"]


@pytest.mark.parametrize("name", BUNDLED)
def test_a_long_run_neither_falls_nor_saturates(name, trained, count):
    robot, table = load_robot(name), Table.load(trained(name))
    rollout = Rollout(table, calibrated_memory(robot), randomised(robot.physical(), np.random.default_rng(9)))
    first = stand(rollout, 0.05, 300)
    rollout.run(3600 * count(0.5, 24))
    assert rollout.measure(300)[0] < 1.25 * first.tilt
    assert rollout.standing
    assert np.abs(table.values[:10]).max() < 24_000  # the lean's rows; those of speeds that it cannot reach may fill


@pytest.mark.parametrize("name", BUNDLED)
def test_it_follows_a_command_to_drive_and_turn(name, trained):
    robot = load_robot(name)
    physical = randomised(robot.physical(), np.random.default_rng(4))
    rollout = Rollout(Table.load(trained(name)), calibrated_memory(robot), physical)
    rollout.start()
    command(rollout.mem, 0.3, 1.0)
    rollout.run(2)
    position, heading = rollout.world.position, rollout.world.heading
    rollout.run(3)
    assert (rollout.world.position - position) / 3 == pytest.approx(0.3, rel=0.15)
    assert (rollout.world.heading - heading) / 3 == pytest.approx(1.0, rel=0.15)


def test_it_is_the_cells_that_balance():
    rollout = Rollout(assemble(default_design(), robot_task(KIT)), calibrated_memory(KIT, 0, False), KIT.physical())
    rollout.start(0.02)
    assert rollout.run(5) < 2


def fly(pilot, world, seconds):
    for _ in range(round(seconds / pilot.period)):
        world.drive(*pilot.step(*world.sense()))
        world.advance(pilot.period)


def test_a_pilot_learns_only_when_told_to_and_stops_on_a_fall(trained):
    world, start = World(KIT.physical(), tilt=0.08), Table.load(trained()).values
    pilot = Pilot("kit", trained(), learn=False)
    fly(pilot, world, 3)
    assert abs(world.tilt) < 0.03
    assert np.array_equal(pilot.table.values, start)
    world.push(3)
    fly(pilot, world, 1)
    assert (pilot.fault, pilot.step(*world.sense())) == ("fallen", (0, 0))
    world.stand(-0.08)
    pilot.reset()
    fly(pilot, world, 3)
    assert pilot.armed


def test_a_pilot_refuses_a_bad_sample_and_another_robots_table(trained):
    pilot = Pilot("kit", trained())
    with pytest.raises(TeeterError, match="not finite"):
        pilot.step((0, float("nan"), 0), (0, 0, 9.81), (0, 0), 11.1)
    assert pilot.step((0, 0, 0), (-1, 0, 9.81), (0, 0), 11.1) == (0, 0)
    with pytest.raises(TeeterError, match="trained for kit"):
        Pilot("nxtway", trained())


def test_the_commands_train_the_same_table_from_the_default_agents_file_and_evaluate_it(teeter, trained, tmp_path):
    assert teeter("subgoals", "-o", "agent.toml").returncode == 0
    options = "--subgoals", "agent.toml", "--curve", "curve.png", "--json"
    result = json.loads(teeter("train", "kit", "-o", "kit.table", *options).stdout)
    assert np.array_equal(Table.load(tmp_path / "kit.table").values, Table.load(trained()).values)
    assert result["table_bytes"] <= 8192 and result["max_speed"] > 0.65 and result["max_turn"] == 4
    assert result["tilt_rms_deg"] < 0.3 and result["duty_rms"] < 0.05 and result["largest_push_ns"] > 0.45
    first, *_, last = result["curve"]
    assert first["seconds"] < 20 < 2000 <= last["seconds"] and last["stood"] == 5 and last["tilt_rms_deg"] < 0.3
    assert (tmp_path / "curve.png").exists()

    result = json.loads(teeter("evaluate", "kit", "kit.table", "--runs", 2, "--seconds", 5, "--json").stdout)
    assert [result[name]["stood"] for name in CONTROLLERS] == [2] * 6
    assert {name: both["table"]["stood"] for name, both in result["conditions"].items()} == dict.fromkeys(CONDITIONS, 1)


def test_an_unknown_condition_is_refused_by_name(trained):
    with pytest.raises(TeeterError, match="no condition ice; there are late, flex"):
        evaluate(KIT, Table.load(trained()), Conditions(named=("ice",)), names=("frozen",))
