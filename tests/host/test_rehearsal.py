"""The whole first run on one served robot, and the attendant who handles it."""

import json
import math
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.request import urlopen

import pytest
from mpremote.transport import TransportExecError
from mpremote.transport_serial import SerialTransport
from support.programs import program
from support.running import grown, small_table
from typer.testing import CliRunner

from teeter import TeeterError, connect
from teeter.agent.table import Table
from teeter.cli import app
from teeter.link.served import key_path
from teeter.rehearsal import attend, attendant_at, draw_room, room_of, taking_orders, trained_board
from teeter.robot.board_file import board_for
from teeter.robot.editing import create_robot_file
from teeter.robot_file import load_robot, robot_path
from teeter.simulated import simulated_board, wireless_config
from teeter_sim.board.serve import Server
from teeter_sim.rig import Rig, Room
from teeter_sim.world import World


@contextmanager
def served(*arguments):
    command = [sys.executable, "-m", "teeter", "serve", *arguments, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield json.loads(server.stdout.readline())
        finally:
            server.terminate()


def run(line, **options):
    return json.loads(CliRunner().invoke(app, [*line.split(), "--json"], catch_exceptions=False, **options).stdout)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.mark.accept_only
def test_one_served_robot_takes_the_whole_first_evening(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kit = robot_path("kit").read_text().replace("pico-tb6612", "picow-tb6612")
    Path("robot.toml").write_text(kit + '[radio]\nnetwork = "Home"\nprograms = true\n')
    Path("ahead.py").write_bytes(program("await robot.standing()\nrobot.drive(0.2)\nawait asyncio.sleep(2)"))
    options = "--bare", "--page", "--room", "--seed", "2", "--robot", "robot.toml"
    with served("sim", *options) as addresses:
        url = addresses["url"]
        assert key_path(url).stat().st_mode & 0o077 == 0
        flashed = run(f"flash robot.toml --port {url}", input="any password\n")
        assert (flashed["radio"]["page"], flashed["radio"]["port"]) == (addresses["page"], addresses["ws"])
        assert b"<script>" in urlopen(addresses["page"], timeout=60).read()
        run(f"calibrate robot.toml -o mine.toml --no-swing --port {url}")
        run("train mine.toml -o a.table")
        run(f"upload a.table --port {addresses['ws']}")
        with connect(url) as robot:
            while robot.status().blockers or abs(robot.status().tilt_rad) > 0.03:
                robot.wait(0.1)
            robot.arm()
            assert run(f"run ahead.py --port {addresses['ws']}")["armed"]
            room = room_of(robot, url)
        assert math.dist(room["path"][0], room["path"][-1]) > 0.15
        draw_room(room, Path("path.png"))
        assert Path("path.png").read_bytes().startswith(b"\x89PNG")
    assert not key_path(url).exists()


@pytest.mark.accept_only
def test_the_pages_address_and_key_survive_a_restart():
    port, pages = str(free_port()), []
    for _ in range(2):
        with served("sim", "--bare", "--page-port", port) as addresses:
            pages.append(addresses["page"])
    assert pages[0] == pages[1] and pages[0].startswith(f"http://127.0.0.1:{port}/#")


def test_a_table_that_the_board_has_no_room_for_is_refused(tmp_path):
    (tmp_path / "large.table").write_bytes(grown(small_table(), 120_000))
    with pytest.raises(TeeterError, match=r"large.table takes 120\d{3} bytes.*no room"):
        trained_board("sim", "kit", tmp_path / "large.table", config=wireless_config("kit"))


def test_a_robot_that_rolls_into_a_wall_does_not_bounce_back():
    rig = Rig(World(load_robot("kit").physical()), room=Room())
    rig.attach(board_for("kit").config())
    rig.world.hold()
    rig.room.x = 1.4
    rig.world.state["wheel_rate"] = rig.world.state["rotor_rate"] = 1.4 / rig.world.physical.wheel_radius
    for step in range(1000):
        rig.advance_to(step / 1000)
    assert rig.room.bumps == 1 and abs(rig.world.speed) < 0.1 and 1.3 < rig.room.x < 1.5


def test_a_served_sim_that_takes_code_by_wi_fi_hangs_up_on_a_cable_without_the_key():
    with simulated_board("sim") as board, Server(board, private=True) as server:
        with socket.create_connection(("127.0.0.1", server.port), timeout=60) as stranger:
            stranger.send(b"\3\1")
            assert stranger.recv(1) == b""
        assert board.scripts and not board.at_repl


def test_a_served_sim_runs_code_only_for_the_client_that_has_its_key():
    with simulated_board("sim", installed=False) as board, Server(board) as server:
        for key in (server.key, b"", b"0" * len(server.key)):
            remote = SerialTransport(server.url, timeout=10)
            remote.serial.write(key)
            remote.enter_raw_repl(soft_reset=False)
            if key == server.key:
                assert remote.eval("6 * 7") == 42
            else:
                with pytest.raises(TransportExecError):
                    remote.eval("6 * 7")
            remote.close()


def test_the_attendant_answers_only_while_a_robot_is_served():
    with simulated_board("sim") as board, Server(board) as server:
        assert attendant_at(server.url) is attendant_at("/dev/ttyACM0") is attendant_at(None) is None
        with taking_orders(board, server.port), socket.socket(type=socket.SOCK_DGRAM) as stranger:
            for nonsense in (b"\xff", b"[]", b"7", b'["push"]', b'["hold", NaN]', b'["hold", "a"]'):
                stranger.sendto(nonsense, ("127.0.0.1", server.port))
            attendant = attendant_at(server.url)
            assert abs(attendant("tilt")) < 0.01 and attendant("load") is True
        with pytest.raises(TeeterError, match="no longer answers"):
            attendant("load")


def test_a_load_and_wear_come_and_go():
    with simulated_board("sim") as board:
        state, mass = board.rig.world.state, board.rig.world.physical.body_mass
        assert attend(board, "load") and attend(board, "wear")
        assert (state["body_mass"], state["deadband"]) == (pytest.approx(1.4 * mass), 0.2)
        assert not attend(board, "load")
        assert (state["body_mass"], state["deadband"]) == (mass, 0.2)


def test_a_short_robot_file_is_rehearsed_with_an_empty_table(tmp_path):
    create_robot_file(tmp_path / "short.toml", "pico-tb6612", force=True)
    assert load_robot(tmp_path / "short.toml").lacks
    with trained_board("sim", tmp_path / "short.toml") as board, connect(board) as robot:
        assert not Table(robot.download()).values.any()
