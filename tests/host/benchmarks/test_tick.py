"""`teeter bench tick`, and the tick's budget on the emulated Pico."""

import json

import pytest

from teeter import TeeterError
from teeter.agent.table import Table
from teeter.benchmarks.tick import bench_tick
from teeter.robot_file import load_robot
from teeter.simulated import ready_files, simulated_board
from teeter_sim.board.serve import Server


def test_the_tick_keeps_its_budget(teeter, trained, pico_image, count):
    done = teeter("bench", "tick", "--port", "emu", "--table", trained(), "--seconds", count(0.8, 4), "--json")
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert 380 < result["tick_us_mean"] < result["tick_us_max"] <= 1000
    assert 0 < result["agent_us_max"] <= 400
    assert result["jitter_us_max"] <= 10
    assert result["allocated_bytes"] == result["missed_ticks"] == 0
    assert result["lost_samples"] == 0
    assert result["table_bytes"] == trained().stat().st_size
    assert sum(result["profile"].values()) == pytest.approx(result["tick_us_max"], abs=3)


def test_sim_says_that_its_times_are_nominal(trained):
    result = bench_tick("sim", load_robot("kit"), Table.load(trained()), 0.5, 0)
    assert (result["clock"], result["armed"], result["allocated_bytes"]) == ("nominal", True, None)
    assert result["ticks"] >= 90 and result["tick_us_max"] > 380


def test_any_other_board_is_measured_as_it_is_and_never_armed(trained):
    robot, table = load_robot("kit"), Table.load(trained())
    with simulated_board("sim", files=ready_files(table)) as board, Server(board) as server:
        result = bench_tick(server.url, robot, None, 1.0, 0)
        with pytest.raises(TeeterError, match="--table is for"):
            bench_tick(server.url, robot, table, 1.0, 0)
    assert (result["clock"], result["armed"], board.rig.last_powered) == ("board", False, None)
    assert result["tick_us_max"] > 380
