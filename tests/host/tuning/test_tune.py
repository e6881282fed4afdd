"""The tuning terminal, driven through Textual's pilot, and the session behind it."""

import asyncio
import time
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import wraps

import numpy as np
import pytest
from support.programs import program

from teeter import connect
from teeter.agent.table import Table
from teeter.link.program import start_program
from teeter.link.progress import Progress
from teeter.simulated import simulated_board
from teeter.tuning.app import Tuner
from teeter.tuning.charts import trace
from teeter.tuning.meanings import meaning
from teeter.tuning.panels import RED, ParameterList, nudged, progress_line
from teeter.tuning.policy_map import VIEWS, PolicyMap, survey
from teeter.tuning.session import Session
from teeter_firmware.control.memory import Memory

PATIENCE_S = 60


@pytest.fixture
def robot():
    with connect("sim") as client:
        yield client


@pytest.fixture(autouse=True)
def prompt_keys(monkeypatch):
    """The pilot waits after each key for the process to be idle, which a running board never lets it be."""
    monkeypatch.setattr("textual.app.wait_for_idle", lambda *_: asyncio.sleep(0.01))


def in_a_loop(test):
    return wraps(test)(lambda *arguments, **options: asyncio.run(test(*arguments, **options)))


class User:
    def __init__(self, pilot):
        self.app, self.session, self.pilot = pilot.app, pilot.app.session, pilot

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)

    async def until(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline, self.screen
            await asyncio.sleep(0.05)

    async def sees(self, *texts):
        await self.until(lambda: all(text in " ".join(self.screen.split()) for text in texts))

    async def pick(self, name):
        moves = list(self.session.parameters).index(name) - self.app.query_one(ParameterList).cursor_row
        await self.press(*"j" * moves, *"k" * -moves)


@asynccontextmanager
async def tuning(robot, size=(80, 24)):
    robot.board.pace()
    with Session(lambda: connect(robot.board)) as session:
        async with Tuner(session).run_test(size=size) as pilot:
            user = User(pilot)
            await user.sees("IDLE", "learning on")
            yield user


@in_a_loop
async def test_a_programs_values_and_parameters_appear(robot):
    robot.board.scripts = True
    source = "robot.parameter('pace', 0.125)\nrobot.value('gap', 4, 'm').set(1.5)\nawait asyncio.sleep(999)"
    start_program(robot.link, program(source))
    robot.wait(0.1)
    async with tuning(robot, (120, 40)) as user:
        await user.sees("gap", "+1.500 m")
        await user.pick("pace")
        await user.sees("pace", "0.125")


@in_a_loop
async def test_all_of_it_fits_in_80_by_24_and_follows_a_resize(robot):
    async with tuning(robot) as user:
        await user.press("a")
        await user.sees("ARMED", "µs", "lost 0", "battery 11.", "tilt", "m/s", "duty", "reward", "TD error", "q quit")
        await user.press("o", "w")
        await user.sees("motors are now worn", "Learning rate")
        assert robot.board.rig.world.physical.body_mass > 1
        await user.sees("alpha", "0 to 1", "drive duty -", "●")
        await user.until(lambda: sum("\u2800" < each <= "\u28ff" for each in user.screen) > 20)
        await user.press("m")
        await user.sees("─ value ")
        await user.press("?")
        await user.sees("export; import a file", "back to the plots")
        await user.press("?")
        for size in ((20, 5), (160, 50)):
            await user.pilot.resize_terminal(*size)
            await user.pilot.pause(0.2)
        await user.sees("TD error", "learning on", "fall_tilt")
        assert user.app.query_one(PolicyMap).size.height > 12


@in_a_loop
async def test_parameters_are_edited_saved_and_reverted(robot):
    async with tuning(robot) as user:
        await user.press("enter", *"0.25", "enter")
        await user.sees("alpha = 0.25", "0.25*")
        await user.press("enter", *"[7]", "enter")
        await user.sees("alpha must be a number, not '[7]'")
        await user.press("enter", "7", "enter")
        await user.sees("refused alpha = 7: its range is 0 to 1")
        await user.press("enter", "0", "escape", "s")
        await user.sees("Saved")
        assert user.session.values["alpha"] == 0.25 and "0.25*" not in user.screen

        algorithm = user.session.values["algorithm"]
        await user.press("-", "l")
        await user.pick("algorithm")
        await user.press("+")
        await user.until(lambda: user.session.values["algorithm"] != algorithm)
        await user.sees("0.24*", "learning off")
        await user.press("r")
        await user.sees("Back to the saved", "learning on")
        assert (user.session.values["alpha"], user.session.values["algorithm"]) == (0.25, algorithm)


@in_a_loop
async def test_files_are_exported_and_imported_and_never_replaced_unasked(robot, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = tmp_path / "parameters.toml"
    file.write_text("precious")
    async with tuning(robot) as user:
        await user.press("i", "enter")
        await user.sees("not valid TOML")
        await user.press("e", "enter", "enter")
        assert file.read_text() == "precious"
        await user.press("e", "enter", "y", "enter")
        await user.sees("Wrote")
        await user.press("l")
        await user.sees("learning off")
        await user.press("i", "enter")
        await user.sees("learning on")
        await user.press("i", "x", "enter")
        await user.sees("x: No such file")


@in_a_loop
async def test_keys_drive_push_stop_and_stand_up(robot):
    rig = robot.board.rig
    async with tuning(robot) as user:
        await user.press("up")
        await user.sees("only while it is armed")
        await user.press("a")
        await user.sees("ARMED")
        await user.press("s")
        await user.sees("only with the motors off")
        await user.press("b")
        await user.until(lambda: np.nanmin(user.session.history["speed"]) < -0.05)

        for key, moved in (("up", lambda: rig.world.position > 0.05), ("left", lambda: rig.world.heading > 0.3)):
            deadline = robot.time + 5
            while not moved():
                assert robot.time < deadline
                await user.press(key)
                await asyncio.sleep(0.1)

        deadline = robot.time + 10
        while rig.world.speed < 0.8 * user.session.status.max_speed:  # far past any fixed speed that is safe for all
            assert robot.time < deadline and user.session.status.max_speed > 0.5
            await user.press("up")
            await asyncio.sleep(0.05)

        await user.press("enter", "space")
        await user.until(lambda: not rig.powered and not user.session.status.armed)
        await user.press("escape")
        await user.sees("IDLE", "Stopped:", "Will not arm: It is not upright.")
        await user.press("u")
        await user.sees("ARMED")
        await user.press("ctrl+c")
    assert not rig.powered and robot.board.exceptions == []


@in_a_loop
async def test_it_survives_a_pulled_cable_and_a_reset(robot):
    board = robot.board
    async with tuning(robot) as user:
        board.port.unplug()
        await user.sees("NO LINK", "cable")
        await user.press("a")
        await user.sees("There is no link")
        board.port.plug()
        await user.sees("IDLE")
        assert board.rig.last_powered is None

        await user.press("a")
        await user.sees("ARMED")
        board.port.unplug()
        await user.sees("NO LINK")
        await user.press("space")
        assert board.rig.live
        board.port.plug()
        await user.sees("IDLE", "It was told to stop")

        await user.press("l")
        await user.sees("learning off")
        board.reset()
        await user.sees("learning on", "IDLE")


@in_a_loop
async def test_a_board_with_nothing_on_it_says_why_it_will_not_arm():
    with simulated_board("sim") as board, connect(board) as robot:
        async with tuning(robot) as user:
            await user.sees("no table", "not been calibrated", "waiting for the board's table")


def test_the_progress_line_gives_the_trend_and_any_rollback(robot):
    progress = Progress(0.2, 0.6, "worse", 60, 1, [(5, 0.2), (10, 0.6)])
    line = progress_line(replace(robot.status(), progress=progress, rollbacks=2))
    assert line.plain == "worse: sway 0.20° to 0.60° in 60 s, 1 fall  ▃█  harm undone 2x" and line.spans[0].style == RED


@pytest.mark.parametrize(("speed", "turn"), [(0.3, 0), (-0.3, 0), (0, 1), (0.3, -1)])
def test_it_follows_commands_within_15_percent_and_stands_still_without_them(robot, speed, turn):
    world = robot.board.rig.world

    def pace(seconds, command=None):
        position, heading, began = world.position, world.heading, robot.time
        while robot.time < began + seconds:
            if command:
                robot.drive(*command)
            robot.wait(0.1)
        return np.array([world.position - position, world.heading - heading]) / (robot.time - began)

    robot.arm()
    pace(2.5, (speed, turn))
    followed = pace(2, (speed, turn))
    pace(2.5)
    still = pace(1)
    print(f"followed {followed}, then {still}")
    margin = 0.15 * np.array([0.3, 1])
    assert np.all(abs(followed - (speed, turn)) < margin)
    assert np.all(abs(still) < margin) and robot.status().armed


def test_a_command_runs_out_after_half_a_second(robot):
    robot.arm()
    with robot.stream() as stream:
        robot.drive(0.3, 1)
        given, ended = (event for event in stream.read(0.7).events if event.address == Memory.command.speed)
    assert given.value > 0 and ended.value == 0 and (ended.tick - given.tick) * 0.005 == pytest.approx(0.5, abs=0.011)


def test_the_map_shows_the_wheels_going_the_way_that_it_leans(trained):
    table = Table.load(trained("kit"))
    before, duty = bytes(table), survey(table, VIEWS[0], 9)
    assert duty[:4, 6:].mean() > 0.2 and duty[5:, :3].mean() < -0.2 and bytes(table) == before


def test_a_chart_keeps_a_peak_and_shows_a_gap():
    values = np.zeros(1000)
    values[123], values[490:760] = 1, np.nan
    dots = trace(values, 1, 8, 2)
    assert np.flatnonzero(dots[0]).tolist() == [0] and np.flatnonzero(dots[1] == 0).tolist() == [4, 5]


def test_a_nudge_always_moves_a_parameter_and_never_out_of_its_range(robot):
    for parameter in robot.parameters.values():
        for start in parameter.choices or np.linspace(parameter.low, parameter.high, 9).tolist():
            for direction, limit in ((-1, parameter.low), (1, parameter.high)):
                value = parameter.decode(parameter.encode(start))
                moved = parameter.encode(nudged(parameter, value, direction))
                assert moved in parameter.integers and (moved != parameter.encode(value) or value == limit)


def test_every_parameter_has_a_meaning(robot, teeter):
    assert all(map(meaning, robot.parameters))
    done = teeter("get", "auto_arm", "--port", "sim")
    assert done.stdout == "off\n" and "arms itself" in done.stderr


def test_with_no_terminal_it_points_to_the_commands_for_scripts(teeter):
    done = teeter("tune", "--port", "sim")
    assert done.returncode == 1 and "needs a terminal" in done.stderr
