"""A user's own subgoal file trains, uploads and runs, and a bad one is refused with its cause."""

import json

import numpy as np
import pytest
from support import ROOT
from support.running import running

from teeter.agent.builder import assemble
from teeter.agent.design import Design
from teeter.agent.table import Table
from teeter.errors import TeeterError
from teeter.robot.task import robot_task
from teeter.robot_file import load_robot
from teeter.toml_file import read_toml
from teeter.training.practice import CHECK_RUNS, check_stands, train
from teeter.training.rollout import Rollout, calibrated_memory
from teeter_firmware.agent.plan import STATES, Subgoal
from teeter_firmware.control.memory import DRIVE, Memory
from teeter_firmware.records import size
from teeter_firmware.units import ONE

EXAMPLE = ROOT / "examples" / "subgoals.toml"
TEXT = EXAMPLE.read_text()
ROBOT = load_robot("kit")


def assembled(folder, text):
    (folder / "mine.toml").write_bytes(text.encode())
    return assemble(read_toml(folder / "mine.toml", Design), robot_task(ROBOT))


def test_the_example_trains_uploads_and_drives_on_the_unchanged_firmware(teeter, tmp_path):
    done = teeter("train", "kit", "--subgoals", EXAMPLE, "-o", "mine.table", "--json")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["stood"] == CHECK_RUNS
    with running() as robot:
        robot.upload(tmp_path / "mine.table")
        assert robot.get("stand.lean_growth") == -2
        robot.set("steer.turn_effort", -0.25)
        robot.arm()
        robot.wait(1)
        world = robot.board.rig.world
        world.push(0.2)
        robot.wait(6)
        assert abs(world.tilt) < 0.05 and abs(world.position) < 0.05
        for _ in range(10):
            robot.drive(0, 1)
            robot.wait(0.2)
        assert robot.status().armed and world.heading == pytest.approx(1.9, abs=0.25)
        robot.stop()
        assert (Table(robot.download()).values != Table.load(tmp_path / "mine.table").values).any()


@pytest.mark.parametrize("name", ["nxtway"])
def test_the_example_balances_the_other_robots(name):
    robot = load_robot(name)
    assert check_stands(robot, train(robot, read_toml(EXAMPLE, Design))) == CHECK_RUNS


def test_the_users_weights_are_what_it_learns_from(tmp_path):
    (tmp_path / "wrong.toml").write_text(TEXT.replace("lean_growth = -2", "lean_growth = 2"))
    assert check_stands(ROBOT, train(ROBOT, read_toml(tmp_path / "wrong.toml", Design), seconds=200)) == 0


def test_catch_takes_over_for_a_push_and_hands_back():
    table = train(ROBOT, read_toml(EXAMPLE, Design), seconds=2000)
    rollout = Rollout(table, calibrated_memory(ROBOT), ROBOT.physical())
    rollout.start()
    rollout.run(1)
    in_charge = []
    for step in range(300):
        rollout.push(0.5) if step == 10 else rollout.run(0.01)
        place = (rollout.mem.actuators[DRIVE].subgoal - table.plan.subgoals.start) // size(Subgoal)
        in_charge.append(table.about["subgoals"][place])
    assert set(in_charge[:10]) == set(in_charge[-100:]) == {"stand"} and "catch" in in_charge


def test_features_are_what_the_file_says(tmp_path):
    extra = '[features.size]\nkind = "norm"\nof = { tilt = 3, lean_size = 1, rate = 0.1 }\n'
    table = assembled(tmp_path, TEXT.replace("[features.drift]", extra + "[features.drift]"))
    rollout = Rollout(table, calibrated_memory(ROBOT), ROBOT.physical())
    rollout.start(0.1)
    rollout.run(0.055)  # its last tick decides
    tilt, rate, speed, position = rollout.mem.words[Memory.values[0] :][:4] / np.array([16384, 2048, 8192, 16384])
    found = dict(zip(table.about["features"], rollout.mem.words[Memory.values[0] + STATES :] / ONE, strict=False))
    lean = tilt + 0.025 * rate + 0.55 * speed + 0.3 * position
    assert abs(lean) > 0.05 and found["lean"] == pytest.approx(lean, abs=5e-4)
    assert found["size"] == pytest.approx(np.linalg.norm([3 * tilt, lean, 0.1 * rate]), abs=5e-4)


def test_a_file_saved_on_windows_gives_the_same_table(tmp_path):
    assert bytes(assembled(tmp_path, "\ufeff" + TEXT.replace("\n", "\r\n"))) == bytes(assembled(tmp_path, TEXT))


MANY = str([place / 200 for place in range(255)])
LAST_GRID = "thresholds = { heading = [0.005, 0.015, 0.04, 0.1, 0.2], yaw_rate = [-1.5, -0.4, 0.4, 1.5] }"
CATCH_ENDS = 'ends = { value = "lean_size", high = 0.1 }'
WIDE_SUBGOAL = (
    '[[subgoals]]\nname = "wide{}"\napplies = {{ value = "tilt", low = 1 }}\nends = {{ value = "tilt", high = 1 }}\n'
    "actions = [0]\n" + f"[[subgoals.grids]]\nthresholds.tilt = {MANY}\n" * 8
)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 1", "format = 2", "format = 2"),
        ("gamma = 0.6", "gama = 0.6", "did you mean gamma"),
        ("gamma = 0.6", "gamma = 1.5", "learning.gamma = 1.5"),
        ("gamma = 0.6", "gamma = 0,6", "not valid TOML"),
        ("trace_limit = 3", "trace_limit = 100", "trace_limit times the number of grids in catch"),
        ("speed = 0.55", "sped = 0.55", "the feature lean uses sped.*did you mean speed"),
        ("speed = 0.55", "drift = 0.55", "not a state or an earlier feature"),
        ("speed = 0.55", "speed = nan", "features.lean.of.speed"),
        ("speed = 0.55", "speed = 1e9", "always be saturated"),
        ("[features.drift]", "[features.tilt]", "name of a state"),
        ('kind = "square"', 'kind = "cube"', "'sum', 'abs', 'square' or 'norm'"),
        ('name = "stand"', 'name = "catch"', "same name"),
        ('name = "stand"', 'name = "stand"\n' + CATCH_ENDS, "stand is the last of its channel"),
        (CATCH_ENDS, "", "catch needs `applies` and `ends`"),
        (", high = 0.1 }", " }", "needs `low`, `high` or both"),
        ("high = 0.1 }", "high = 0.1, low = 0.2 }", "never holds"),
        ('channel = "turn"', 'channel = "arm"', "'drive' or 'turn'"),
        ('mirror = "heading"', 'mirror = "lean_size"', "cannot mirror on lean_size"),
        ("speed = 1, position", "lean_size = 1, position", "drift mixes values"),
        ("0.3, 0.6, 1]", "0.3, 0.7, 1]", "symmetric about zero"),
        ("[-1, -0.6,", "[-100, -0.6,", "subgoals.0.actions.0 = -100"),
        ("[0.1, 0.2, 0.3]", "[0.1, 0.3, 0.2]", "thresholds of tilt must rise"),
        ("[0.1, 0.2, 0.3]", "[5, 10, 20]", "threshold of 5.0 on tilt, whose range is 2"),
        ("veer_growth = -1,", "rate = -2,", "too large for its state"),
        (LAST_GRID, f"thresholds = {{ tilt = {MANY}, rate = {MANY}, speed = {MANY} }}", "steer.*limit of 4 MB"),
        ("# Far from", "".join(map(WIDE_SUBGOAL.format, range(2))) + "# Far from", "limit of 16 KB"),
        (TEXT, "", "subgoals is missing"),
    ],
    ids=lambda text: text[:24],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, old, new, message):
    assert old in TEXT
    with pytest.raises(TeeterError, match=message):
        assembled(tmp_path, TEXT.replace(old, new, 1))


def test_the_command_gives_one_line_for_a_bad_file_and_writes_nothing(teeter, tmp_path):
    (tmp_path / "bad.toml").write_text(TEXT.replace("actions =", "action =", 1))
    done = teeter("train", "kit", "--subgoals", "bad.toml", "-o", "mine.table")
    assert done.returncode and "bad.toml" in done.stderr and "did you mean actions" in done.stderr
    assert len(done.stderr.splitlines()) == 1 and not (tmp_path / "mine.table").exists()
