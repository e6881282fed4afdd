"""Hardware in the loop: on `sim` and `emu`, or with `--port` on a physical board, which needs nothing wired to it."""

import json
from functools import partial

import pytest
from typer.testing import CliRunner

from teeter import TeeterError, connect
from teeter.agent.builder import assemble
from teeter.agent.design import Design, Grid, Subgoal
from teeter.agent.table import Table
from teeter.cli import app
from teeter.hil import prepare, run_hil
from teeter.link.client import Client
from teeter.link.lockstep import Lockstep
from teeter.robot.task import robot_task
from teeter.robot_file import load_robot
from teeter.simulated import simulated_board
from teeter_firmware.control.memory import Memory
from teeter_sim.rig import Rig


def pytest_generate_tests(metafunc):
    if "port" in metafunc.fixturenames:
        given = metafunc.config.getoption("--port")
        metafunc.parametrize("port", [given] if given else ["sim", "emu"], indirect=True, scope="module")


@pytest.fixture(scope="module")
def port(request):
    if request.param == "emu":
        request.getfixturevalue("pico_image")
    return request.param


@pytest.fixture(scope="module")
def board(port, small):
    with connect(port, trained=False) as robot:
        if robot.board:
            robot.upload(small)
        yield robot


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """An empty table that is quick to send."""
    grid = Grid(thresholds={"tilt": [-0.1, 0, 0.1], "rate": [-1, 0, 1]})
    stand = Subgoal(name="stand", actions=[-0.5, 0, 0.5], grids=[grid], weights={"tilt": 1}, fail_reward=-1)
    path = tmp_path_factory.mktemp("small") / "small.table"
    assemble(Design(subgoals=[stand]), robot_task(load_robot("kit"))).save(path)
    return path


def plant_in_the_table(monkeypatch, cell):
    """The board gets a table that is one bit off the host's."""
    honest = Client.hil

    def hil(robot, table, progress):
        wrong = table.copy()
        wrong.cells[cell] ^= 1
        return honest(robot, wrong, progress)

    monkeypatch.setattr(Client, "hil", hil)


def belongings(robot):
    status = robot.status()
    values = {name: value for name, value in robot.get().items() if not name.endswith("_bias")}  # those it tracks
    return status.state, status.table_bytes and robot.download(), values


def test_a_robot_agrees_to_the_bit(port, board, trained, count):
    found = run_hil(board, *prepare("kit", trained("kit"), seed=1), seconds := count(3, 60))
    assert (found.ticks, found.mismatches, found.first_mismatch) == (200 * seconds, 0, None)
    assert found.cells_changed > 5 and found.tick_us_median <= found.tick_us_max < found.period_us
    assert found.tick_us_median > 20 or port == "sim"  # whose compiled code takes no time


@pytest.mark.accept_only("emu")
def test_so_does_one_that_keeps_falling(board, small):
    found = run_hil(board, *prepare("kit", small), 1.5)
    assert found.mismatches == 0 and found.falls > 0 and found.cells_changed > 0


@pytest.mark.parametrize("task", ["bicycle", "bicycle-goal"])
@pytest.mark.accept_only("emu")
def test_a_bicycle_agrees_to_the_bit_if_its_table_fits(board, task, count):
    table, plant = prepare(task, seed=2)
    if len(table) > board.status().table_capacity:
        with pytest.raises(TeeterError, match="has room for"):
            run_hil(board, table, plant, 1)
    else:
        found = run_hil(board, table, plant, count(2, 60))
        assert found.mismatches == 0 and found.cells_changed > 10


def test_the_lowest_bit_of_one_cell_is_caught(board, small, monkeypatch):
    table, plant = prepare("kit", small)
    cell = int(table.plan.first_cell)
    plant_in_the_table(monkeypatch, cell)
    found = run_hil(board, table, plant, 0.05)
    assert found.mismatches == found.cells_differing == 1 and f"cell {cell} is" in found.first_mismatch


def test_the_lowest_bit_of_one_duty_is_caught_at_its_tick(board, small, monkeypatch):
    table, plant = prepare("kit", small)
    plant_in_the_table(monkeypatch, 2 * table.plan.subgoals[0].actions.start)
    found = run_hil(board, table, plant, 0.05)
    assert found.ticks_differing and found.first_mismatch.startswith("at tick 0, output_left is")


def test_the_lowest_bit_of_one_sample_is_caught(board, small, monkeypatch):
    honest, ticks = Lockstep.step, iter(range(1000))

    def step(lockstep, changes):
        bit = next(ticks) == 5
        return honest(lockstep, [(at, word ^ bit * (at == Memory.sample.gyro[1])) for at, word in changes])

    monkeypatch.setattr(Lockstep, "step", step)
    assert run_hil(board, *prepare("kit", small), 0.05).words_differing


@pytest.mark.accept_only("emu")
def test_the_board_is_left_as_it_was_found_even_after_ctrl_c(board, small):
    before, files = belongings(board), board.board and dict(board.board.files)

    def interrupt(after, share):
        if share > after:
            raise KeyboardInterrupt

    run_hil(board, *prepare("kit", small), 0.2)
    assert belongings(board) == before
    for after in (0.01, 0.5):  # while the table is sent, and while it runs
        with pytest.raises(KeyboardInterrupt):
            run_hil(board, *prepare("kit", small), 0.2, partial(interrupt, after))
        assert belongings(board) == before
    if board.board:
        assert dict(board.board.files) == files and board.board.rig.last_powered is None


def test_a_bare_board_on_a_desk_will_do(small):
    with simulated_board("sim", rig=Rig()) as desk, connect(desk) as robot:
        assert "no_imu" in robot.status().blockers
        assert run_hil(robot, *prepare("kit", small), 0.5).mismatches == 0
        assert robot.status().table_bytes == 0


def test_an_armed_robot_is_refused_and_keeps_balancing(small):
    with connect("sim") as robot:
        robot.arm()
        with pytest.raises(TeeterError, match="is armed"):
            run_hil(robot, *prepare("kit", small), 1)
        assert robot.status().armed


def test_a_table_for_another_task_is_refused(small):
    with pytest.raises(TeeterError, match="bicycle"):
        prepare("bicycle", small)


def test_the_command_reports_and_fails_on_a_mismatch(teeter, small, monkeypatch):
    arguments = ["hil", "kit", "--table", str(small), "--port", "sim", "--seconds", "0.05", "--json"]
    done = teeter(*arguments)
    result = json.loads(done.stdout)
    assert (done.returncode, result["ticks"], result["mismatches"]) == (0, 10, 0) and result["cells_changed"]

    plant_in_the_table(monkeypatch, Table.load(small).plan.first_cell)
    planted = CliRunner().invoke(app, arguments)
    assert planted.exit_code == 1 and json.loads(planted.stdout)["mismatches"] == 1
    assert "disagree" in str(planted.exception)
