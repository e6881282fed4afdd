"""The example programs, and `teeter run` and `flash --program`, which put a program on a board."""

import json
import math
import struct

import pytest
from support import ROOT
from support.programs import program

import teeter as host
from teeter.errors import TeeterError
from teeter.install.flashing import flash
from teeter.install.program_files import program_files
from teeter.rehearsal import board_in_room
from teeter.robot.board_file import load_board
from teeter.simulated import simulated_board
from teeter_sim.board.serve import Server

EXAMPLES = ROOT / "examples"


@pytest.fixture
def example(trained, request):
    """example(name, kind): a balancing robot in a room, with that program installed."""

    def start(name, kind="sim"):
        if kind == "emu":
            request.getfixturevalue("pico_image")
        assert len((EXAMPLES / name).read_bytes().splitlines()) < 30
        board = board_in_room(kind, "kit", trained(), 0, program_files(EXAMPLES / name))
        request.addfinalizer(board.close)
        robot = host.connect(board)
        robot.wait(0.1)
        robot.arm()
        return robot

    return start


def test_the_square_ends_where_it_began(teeter, trained):
    ran = teeter("run", EXAMPLES / "square.py", "--port", "sim", "--table", trained(), "--json")
    result = json.loads(ran.stdout)
    assert (ran.returncode, result["program"], result["armed"]) == (0, "finished", True)
    assert result["output"].count("corner") == 4 and len((EXAMPLES / "square.py").read_bytes().splitlines()) < 30
    room = result["room"]
    assert math.hypot(room["x"], room["y"]) < 0.06 and room["heading"] == pytest.approx(math.tau, abs=0.1)


def test_it_avoids_walls_with_an_unchanged_driver_and_hits_one_without_looking(example, count):
    robot = example("avoid_walls.py")
    robot.wait(count(15, 300))
    room, status = robot.board.rig.room, robot.status()
    assert (status.armed, status.program, room.bumps) == (True, "running", 0)
    assert room.heading > 0.5 and robot.board.rig.world.position > 1.5
    robot.board.rig.sensors[0]._measure = lambda: 3.0
    assert robot.board.run_until(lambda: room.bumps, 20)


def test_that_driver_runs_on_real_micropython(example):
    robot = example("avoid_walls.py", "emu")
    robot.wait(1.5)
    assert robot.status().traceback is None
    with robot.stream(["ahead", "speed_goal"]) as stream:
        batch = stream.read(0.2)
    assert batch["ahead"][-1] == pytest.approx(robot.board.rig.room.distance_ahead(), abs=0.05)
    assert batch["speed_goal"][-1] > 0.02 and robot.status().imu_errors == 0


def ibus(*channels):
    frame = struct.pack("<2B14H", 0x20, 0x40, *channels, *[1500] * (14 - len(channels)))
    return frame + struct.pack("<H", 0xFFFF - sum(frame))


@pytest.mark.parametrize("kind", ["sim", "emu"])
@pytest.mark.accept_only("emu")
def test_it_follows_a_receiver_and_stands_still_when_the_signal_is_lost(example, kind):
    robot = example("rc_receiver.py", kind)
    with robot.stream(["speed_goal", "turn_goal"]) as stream:
        for _ in range(60):
            robot.board.accessory.write(b"\x20noise" * (_ == 5) + ibus(1250, 1650))
            robot.wait(0.014)
        batch = stream.read(0.05)
        assert (batch["speed_goal"][-1], batch["turn_goal"][-1]) == pytest.approx((0.12, 1.0), abs=0.01)
        robot.wait(0.9)
        batch = stream.read(0.05)
        assert (batch["speed_goal"][-1], batch["turn_goal"][-1]) == (0, 0)


def test_run_shows_prints_and_the_traceback_of_a_file_as_windows_saves_it(teeter, trained, tmp_path):
    (tmp_path / "helper.py").write_text("GREETING = 'héllo'", "utf-16")
    source = program("from helper import GREETING\nprint(GREETING, robot.armed)\n1 / 0").decode()
    (tmp_path / "mine.py").write_text(source, "utf-8-sig", newline="\r\n")
    ran = teeter("run", "mine.py", "--port", "sim", "--table", trained())
    assert (ran.returncode, ran.stdout) == (1, "héllo True\n")
    assert 'File "mine.py", line 5, in main\nZeroDivisionError' in ran.stderr


def test_modules_beside_it_come_along_up_to_a_limit(tmp_path):
    (tmp_path / "sensors").mkdir()
    for name, text in {
        "a.py": "import sensors.tof, math",
        "sensors/__init__.py": "",
        "sensors/tof.py": "import b",
    }.items():
        (tmp_path / name).write_text(text)
    for name in ("b.py", "unused.py"):
        (tmp_path / name).write_text("import sensors")
    assert set(program_files(tmp_path / "a.py")) == {
        "/program.py",
        "/lib/sensors/__init__.py",
        "/lib/sensors/tof.py",
        "/lib/b.py",
    }
    (tmp_path / "b.py").write_text("#" * (256 * 1024 - 9))
    with pytest.raises(TeeterError, match="more than 256 KB"):
        program_files(tmp_path / "a.py")


def test_flash_installs_a_program_with_its_modules():
    files = {
        "/program.py": program("from parts import wheel"),
        "/lib/parts/__init__.py": b"",
        "/lib/parts/wheel.py": b"",
    }
    with simulated_board("sim", installed=False, scripts=True) as board:
        board.run(0.5)
        with Server(board) as server:
            flash(load_board(), server.url, program=files)
        assert host.connect(board).status().program == "finished"
