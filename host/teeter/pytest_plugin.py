"""The `teeter_robot` fixture, for testing your own robot and program. pytest finds it once Teeter is installed."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from teeter.errors import TeeterError

if TYPE_CHECKING:
    from teeter.link.client import Client

Opener = Callable[[], AbstractContextManager["Client"]]
SETTINGS = {
    "port": "sim (the default), emu, or the port of a board",
    "robot": "a robot file, or kit (the default), edumip or nxtway",
    "table": "a table; on sim and emu one is trained if there is none",
    "program": "a program, which is started afresh for each test",
    "seed": "the seed of a simulated robot",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    for name, meaning in SETTINGS.items():
        parser.getgroup("teeter").addoption(f"--teeter-{name}", help=meaning)
        parser.addini(f"teeter_{name}", meaning)


@pytest.fixture
def teeter_robot(_teeter_opener: Opener) -> Iterator["Client"]:
    """A connected robot with its motors off. They go off again when the test ends, however it ends."""
    with _teeter_opener() as robot:
        yield robot


@pytest.fixture(scope="session")
def _teeter_opener(pytestconfig: pytest.Config, tmp_path_factory: pytest.TempPathFactory) -> Opener:
    """Does once what all the tests share: training a table, or flashing a board."""
    from teeter.install.program_files import program_files

    port, seed = _setting(pytestconfig, "port") or "sim", _setting(pytestconfig, "seed") or "0"
    robot, table, program = (_setting(pytestconfig, name) for name in ("robot", "table", "program"))
    try:
        if not seed.isdecimal():
            raise TeeterError(f"the seed must be a whole number, not {seed}")
        files = program_files(Path(program)) if program else {}
        if port not in ("sim", "emu"):
            _install(port, robot, table, files)
            return partial(_connected, port, files)
        robot = robot or "kit"
        path = Path(table) if table else _trained(robot, int(seed), tmp_path_factory.mktemp("teeter"))
        return partial(_simulated, port, robot, path, int(seed), files)
    except (TeeterError, OSError) as error:
        raise pytest.fail.Exception(f"teeter: {error}", pytrace=False) from None


def _setting(config: pytest.Config, name: str) -> str:
    """From the command line, or else from pytest's own file, beside which a file's name then starts."""
    if given := config.getoption(f"--teeter-{name}"):
        return str(given)
    written = str(config.getini(f"teeter_{name}"))
    beside = (config.inipath.parent if config.inipath else config.rootpath) / written
    return str(beside) if name in ("robot", "table", "program") and beside.is_file() else written


def _trained(robot: str, seed: int, folder: Path) -> Path:
    from teeter.robot_file import load_robot
    from teeter.training.practice import train

    train(load_robot(robot), seed=seed).save(folder / "trained.table")
    return folder / "trained.table"


@contextmanager
def _simulated(kind: str, robot: str, table: Path, seed: int, files: dict[str, bytes]) -> Iterator["Client"]:
    """A new robot for each test, held upright in a room with walls."""
    from teeter.connection import connect
    from teeter.rehearsal import board_in_room

    with board_in_room(kind, robot, table, seed, files) as board, connect(board) as client:
        client.await_program()
        yield client


def _install(port: str, robot: str, table: str, files: dict[str, bytes]) -> None:
    """A board is flashed only if a robot is named, and gets a table only if one is named."""
    from teeter.agent.table import Table
    from teeter.connection import connect
    from teeter.install.flashing import flash
    from teeter.install.radio import ask_password
    from teeter.robot.board_file import board_for
    from teeter.robot.identity import identified, identity_file
    from teeter.robot_file import load_robot
    from teeter.training.suitability import check_suits

    if robot:
        board = board_for(robot)
        password = ask_password(board.radio.network) if board.radio and board.radio.network else ""
        flash(board, port, identity=identity_file(load_robot(robot)), password=password, program=files or None)
    if table:
        with connect(port) as client:
            check_suits(loaded := Table.load(table), identified(client.identity()))
            client.stop()
            client.upload(loaded)


@contextmanager
def _connected(port: str, files: dict[str, bytes]) -> Iterator["Client"]:
    from teeter.install.program_files import PROGRAM
    from teeter.link.opening import open_client
    from teeter.link.program import start_program

    def tidy(step: Callable[[], None]) -> None:
        with suppress(TeeterError):  # the test may have pulled the cable
            step()

    with ExitStack() as stack:
        client = stack.enter_context(open_client(port))
        client.stop()
        stack.callback(tidy, client.revert)
        if files:
            run = start_program(client.link, files[PROGRAM], leased=True)
            stack.callback(tidy, run.end)
            client.link.heartbeat = run.read  # so the robot stands still if pytest is killed
            client.await_program()
        stack.callback(tidy, client.stop)
        yield client
