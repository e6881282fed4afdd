"""`teeter flash` with [radio]: secrets, where they go, and what it says."""

import re
import socket
import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.radio import KEY, on_the_air
from support.running import grown, small_table

from teeter import TeeterError, connect
from teeter.install import flashing
from teeter.install.first_start import watch_start
from teeter.install.radio import SECRETS, Secrets, secrets_for
from teeter.link import keys
from teeter.robot.board_file import board_for
from teeter.robot.editing import create_robot_file
from teeter.simulated import ready_files, simulated_board
from teeter_sim.board.relay import Relay
from teeter_sim.board.serve import Server

HOME = "correct horse – staple"


@pytest.fixture
def robot_file(tmp_path):
    def write(board="picow-tb6612", more="[radio]\n"):
        path = tmp_path / "robot.toml"
        create_robot_file(path, board, force=True)
        path.write_text(path.read_text() + more)
        return path

    return write


def bare(path, **options):
    board = simulated_board("sim", path, installed=False, scripts=True, **options)
    board.run(0.5)
    return board


@pytest.mark.accept_only
def test_the_flashed_robot_answers_by_wi_fi_to_the_stored_key_alone_and_keeps_its_large_table(robot_file):
    path, table = robot_file("esp32-tb6612"), grown(small_table(), 30_000)
    with bare(path, files=ready_files(table)) as board, Server(board) as cable, Relay(board) as relay:
        access = flashing.flash(board_for(path), cable.url).radio
        assert board.air.access_point == (access.network, access.password)
        key, port = access.page.partition("#")[2], f"ws://{relay.address}"
        stored = keys.key_folder() / access.name
        assert stat.S_IMODE(stored.stat().st_mode) == 0o600
        with connect(port) as robot:
            assert robot.status().table_bytes == len(table)
        stored.unlink()
        with pytest.raises(TeeterError, match=f"no key for {access.name}"):
            connect(port)
        with pytest.raises(TeeterError, match="refused the key") as refusal:
            connect(f"{port}/#{key[::-1]}")
        assert key[::-1] not in str(refusal.value)
        connect(f" http://{relay.address}/#{key} ").close()
        assert keys.stored_key(access.name) == key
        with pytest.raises(TeeterError, match="needs the cable"):
            flashing.flash(board_for(path), port)


@pytest.mark.parametrize("address", ["127.0.0.1:{port}/#{key}", "https://127.0.0.1:{port}/#{key}", "ws://[/#{key}"])
def test_no_error_shows_the_key(address):
    key = "k2" * 10
    with socket.socket() as closed, pytest.raises(TeeterError) as refusal:
        closed.bind(("127.0.0.1", 0))
        connect(address.format(port=closed.getsockname()[1], key=key))
    assert key not in str(refusal.value)


def test_a_key_can_come_from_the_environment_and_is_then_remembered(monkeypatch):
    with on_the_air() as board, Relay(board) as relay:
        monkeypatch.setenv("TEETER_KEY", "hunter2")
        with pytest.raises(TeeterError, match=r"^TEETER_KEY is not a robot's key(?!.*hunter2)"):
            connect(f"ws://{relay.address}")
        monkeypatch.setenv("TEETER_KEY", f" {KEY.upper()}\r\n")
        connect(f"ws://{relay.address}").close()
        assert keys.stored_key("teeter-test") == KEY


@pytest.mark.accept_only
def test_a_home_password_is_asked_for_and_reaches_nothing_but_the_board(robot_file, teeter, tmp_path):
    path = robot_file(more='[radio]\nnetwork = "Café"\n[wiring]\nlink = { uart = 0, tx = 0, rx = 1 }\n')
    done = teeter("flash", path, "--port", "sim", input=HOME + "\r\n")
    assert re.search(r"(?s)has joined Café.*http://10.0.0.2/#\w{20}\n█.*--port ws://10.0.0.2", done.stdout)
    kept = [each.read_text() for each in (*tmp_path.iterdir(), *keys.key_folder().iterdir())]
    assert not any("horse" in text for text in (done.stdout, done.stderr, *kept))


def test_secrets_are_random_and_are_kept_until_renewed():
    first, second = (secrets_for(None, None, "", False) for _ in range(2))
    assert first.key != second.key and first.password != second.password
    assert secrets_for(None, first, "", False) == first
    renewed = secrets_for(None, first, "", True)
    assert (renewed.name, renewed.key != first.key, renewed.password != first.password) == (first.name, True, True)
    home = secrets_for("home", first, HOME, False)
    assert (home.key, secrets_for("home", home, "", False)) == (first.key, home)
    assert secrets_for(None, home, "", False).password != HOME
    assert HOME not in repr(home) and home.key not in repr(home)
    for password, advice in (("", "does not know the password"), ("short", "open network")):
        with pytest.raises(TeeterError, match=advice):
            secrets_for("other", home, password, False)


@given(st.text(min_size=8, max_size=15), st.text(min_size=1, max_size=8), st.binary(max_size=40))
def test_secrets_come_back_from_their_file_and_junk_gives_none(password, network, junk):
    secrets = secrets_for(network, None, password, False)
    assert Secrets.parse(secrets.files()[SECRETS]) == secrets
    assert Secrets.parse(junk) is None


@pytest.mark.parametrize(
    ("board", "more", "advice"),
    [
        ("pico-tb6612", "[radio]", 'no Wi-Fi. Set board = "picow-tb6612"'),
        ("picow-tb6612", '[radio]\npassword = "hunter22"', "(?!.*hunter22)radio: a password does not belong"),
        ("picow-tb6612", '[radio]\nnetwork = ""', "1 to 32 bytes"),
        ("picow-tb6612", "[wiring]\npins = { led = 25 }", "belongs to the radio"),
        ("esp32-tb6612", "[radio]\n[wiring]\npins = { battery = 13 }", "GPIO 32 to 39"),
    ],
)
def test_what_cannot_work_is_refused(robot_file, board, more, advice):
    with pytest.raises(TeeterError, match=advice):
        board_for(robot_file(board, more))


def test_the_advice_for_a_pico_ws_led_works_as_written(robot_file):
    pico_w = flashing.Interpreter("micropython", (1, 28, 0), 0x1306, "Raspberry Pi Pico W with RP2040")
    with pytest.raises(TeeterError) as refusal:
        pico_w.check(board_for(robot_file("pico-tb6612", "")))
    pico_w.check(board_for(robot_file("pico-tb6612", "[wiring]\n" + str(refusal.value).partition("as in: ")[2])))


@pytest.mark.accept_only
def test_a_firmware_that_does_not_fit_gets_advice(robot_file):
    path = robot_file()
    no_room = b"import gc\ndef fail(size): raise MemoryError('memory allocation failed')\ngc.threshold = fail\n"
    with (
        simulated_board("sim", path, files={"/boot.py": no_room}, scripts=True) as board,
        Server(board) as cable,
        pytest.raises(TeeterError, match=r"does not fit.*Remove \[radio\]"),
    ):
        watch_start(cable.url, board_for(path), None)


def test_a_port_that_is_in_use_is_named_as_such():
    with simulated_board("sim") as board, Server(board) as server, connect(server.url):
        for second in (connect, lambda url: flashing.flash(board_for("kit"), url)):
            with pytest.raises(TeeterError, match="another program is using it"):
                second(server.url)
