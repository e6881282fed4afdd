"""`teeter learn`: from an empty table to a robot that stands, with the old table kept."""

import json
import signal
import subprocess
import sys
from contextlib import ExitStack
from functools import partial

import pytest
from support.running import board_with, cells, running, small_table

import teeter as package
from teeter import TeeterError
from teeter.agent.table import Table
from teeter.learning import PATIENCE_S, check_ready, keep_old_table, run_trials
from teeter.rehearsal import attend, taking_orders
from teeter_sim.board.serve import Server

SHORT = """board = "pico-tb6612"
[wheel]
radius_m = 0.04
track_m = 0.16
counts_per_turn = 1200
[motor]
rated_v = 12
no_load_rpm = 300
[battery]
nominal_v = 11.1
"""


def helpless():
    """A table that can only fall."""
    table = Table(small_table())
    table.values = 0 * table.values
    table.tune(alpha=0, shared_alpha=0)
    return bytes(table)


@pytest.mark.parametrize("port", ["sim", pytest.param("emu", marks=pytest.mark.accept_only)])
def test_it_learns_to_stand(teeter, tmp_path, port, request):
    if port == "emu":
        request.getfixturevalue("pico_image")
    done = teeter("learn", "kit", "--port", port, "--seconds", 25, "--json", "-o", "a.table")
    result = json.loads(done.stdout)
    assert done.returncode == 0 and result["standing"] and 25 <= result["seconds"] < 26
    assert result["falls"] == sum(trial["fell"] for trial in result["trials"]) <= 5
    assert result["trials"][-1]["seconds"] > 10 and result["old_table"] is None
    assert Table.load(tmp_path / "a.table").values.any()
    assert len(result["tilt_deg"]) >= 24 and result["tilt_deg"][-1] < min(1, result["tilt_deg"][0] / 2)


def test_a_short_robot_file_is_enough_and_a_seed_repeats(teeter, tmp_path):
    (tmp_path / "robot.toml").write_text(SHORT)
    first, again = (teeter("learn", "robot.toml", "--port", "sim", "--seconds", 4, "--seed", 3) for _ in range(2))
    assert first.returncode == 0 and "Falls in 4" in first.stdout and first.stdout == again.stdout


def test_every_trial_is_reported_and_a_novice_is_never_rolled_back():
    with running(helpless()) as robot:
        for lesson in run_trials(robot, 100, partial(attend, robot.board)):
            if len(lesson.trials) > 18:
                break
        assert list(lesson.trials) == list(range(1, 20)) and lesson.status.progress.falls >= 16
        assert not (lesson.status.rollbacks or lesson.status.worse or lesson.standing)


def test_with_no_hand_it_arms_only_when_stood_up_and_never_after_a_stop(monkeypatch):
    monkeypatch.setattr("teeter.learning.PATIENCE_S", PATIENCE_S / 20)
    with running(small_table()) as robot:
        rig = robot.board.rig
        rig.world.hold(1.3)
        assert not list(run_trials(robot, 10))[-1].trials and rig.last_powered is None
        rig.stand_up()
        began = robot.time
        for lesson in run_trials(robot, 10):
            if lesson.status.armed:
                assert robot.time - began > 2
                robot.stop()
                rig.stand_up()
        assert len(lesson.trials) == 1 and not robot.status().armed


def test_a_board_that_cannot_learn_is_refused_and_copies_replace_nothing(tmp_path):
    (tmp_path / "before-learning-1.table").write_text("mine")
    with running(small_table()) as robot:
        assert (
            keep_old_table(robot, tmp_path) == keep_old_table(robot, tmp_path) == tmp_path / "before-learning-2.table"
        )
        other = Table(small_table())
        other.plan.count_travel //= 2
        with pytest.raises(TeeterError, match="flashed for kit"):
            check_ready(robot, other)
        robot.set("calibrated", False)
        with pytest.raises(TeeterError, match="calibrat"):
            check_ready(robot, Table(small_table()))
    assert (tmp_path / "before-learning-1.table").read_text() == "mine"


@pytest.mark.parametrize("ending", ["ctrl-c", "cable"])
def test_the_old_table_is_kept_and_any_ending_is_safe(tmp_path, ending):
    with board_with(small_table()) as board, ExitStack() as stack:
        server = stack.enter_context(Server(board))
        stack.enter_context(taking_orders(board, server.port))
        line = [sys.executable, "-m", "teeter", "learn", "kit", "--port", server.url, "--json"]
        with subprocess.Popen(line, cwd=tmp_path, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as command:
            try:
                assert board.run_until(lambda: board.rig.powered, 120)
                command.send_signal(signal.SIGINT) if ending == "ctrl-c" else stack.close()
                output, errors = command.communicate(timeout=120)
            finally:
                command.kill()
        stack.close()
        if ending == "ctrl-c":
            assert (command.returncode, json.loads(output)["standing"], board.rig.live) == (130, False, False)
        else:
            assert command.returncode == 1 and "goes on" in errors and "Traceback" not in errors
            board.rig.world.hold(1.3)
            board.run(4)
        assert "teeter upload before-learning-1.table" in errors
        board.reset()
        with package.connect(board) as robot:
            assert Table(learned := robot.download()).values.any() and cells(learned) != cells(small_table())
            assert robot.download("previous") == (tmp_path / "before-learning-1.table").read_bytes() == small_table()
