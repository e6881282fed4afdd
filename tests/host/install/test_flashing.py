"""`teeter flash`, through real mpremote."""

import json
import socket

import pytest
from support.running import grown

from teeter import connect, empty_table
from teeter.errors import TeeterError
from teeter.install import flashing
from teeter.install.interpreter import Interpreter, installation_steps
from teeter.install.start_files import start_files
from teeter.robot.board_file import load_board
from teeter.robot_file import load_robot
from teeter.simulated import simulated_board
from teeter_sim.board.serve import Server

PICO, ESP32 = load_board("pico-tb6612"), load_board("esp32-tb6612")
MAIN = start_files(PICO.config())["/main.py"]
OLD_FIRMWARE = {"/lib/teeter_firmware/__init__.mpy": b"", "/lib/teeter_firmware/drivers/retired.mpy": b"old"}


def flash_onto(board, wiring=PICO, **options):
    board.run(0.5)
    with Server(board) as server:
        return flashing.flash(wiring, server.url, **options)


def bare(config=PICO, **options):
    return simulated_board("sim", config=config.config(), installed=False, scripts=True, **options)


def test_flash_keeps_everything_of_the_users_and_leaves_no_old_firmware(trained):
    kept = {
        "/teeter/1-start.table": trained("kit").read_bytes(),
        "/teeter/settings.json": b'{"version": 1, "values": {"calibrated": 1}}',
        "/main_before_teeter.py": b"print('older')",
        "/lib/mine.py": b"mine = 1",
        "/program.py": b"async def main(robot):\n    pass\n",
    }
    own_main = b"import time\nwhile True:\n    time.sleep(1)\n"
    before = start_files(load_board("pico-tb6612", {"driver": "l298n"}).config()) | {"/main.py": own_main}
    before["/boot.py"] = b"import gc\r\n" + before["/boot.py"] + b"gc.collect()"
    with bare(files=kept | OLD_FIRMWARE | before) as board:
        flashed = flash_onto(board)
        assert (flashed.imu, flashed.calibrated, flashed.rewired) == ("MPU-6050", True, True)
        assert board.files[flashed.own_main] == own_main
        assert {path: board.files[path] for path in kept} == kept
        assert not board.run_until(lambda: board.rig.live, 2), "held upright, it armed itself after flashing"
        assert board.files["/main.py"] == MAIN
        assert board.files["/boot.py"] == start_files(PICO.config())["/boot.py"] + b"import gc\r\ngc.collect()"
        assert json.loads(board.files["/teeter/board.json"]) == PICO.config()
        assert not [path for path in board.files if "retired" in path or ".new" in path]


@pytest.mark.accept_only
def test_a_board_with_no_table_of_its_own_gets_the_empty_one():
    first, second = (bytes(empty_table(load_robot(name))) for name in ("kit", "edumip"))
    with bare() as board:
        for table in (first, second):
            flash_onto(board, empty_table=table)
            assert board.files["/teeter/1-start.table"] == board.files["/teeter/empty"] == table


@pytest.mark.accept_only
def test_a_stored_table_keeps_its_room_and_is_not_replaced(trained):
    table, empty = grown(trained().read_bytes(), 60 * 1024), bytes(empty_table(load_robot("kit")))
    with bare(files={"/teeter/1-start.table": table, "/teeter/empty": empty}) as board:
        flash_onto(board, empty_table=empty)
        assert connect(board).status().table_bytes == len(table) > PICO.table_capacity


def test_a_pulled_cable_leaves_the_old_firmware():
    files = OLD_FIRMWARE | start_files(PICO.config())
    with bare(files=files) as board:
        with pytest.raises(TeeterError, match="Check the cable"):
            flash_onto(board, progress=lambda share: board.port.unplug())
        assert {path: board.files[path] for path in files} == files


def test_too_old_a_micropython_gets_the_steps_and_nothing_is_written():
    with bare(ESP32, version=(1, 28, 0)) as board:
        with pytest.raises(TeeterError, match=r"(?s)1\.28\.0 is too old.*safe.*ESP32_GENERIC.*write-flash 0x1000"):
            flash_onto(board, ESP32)
        assert not list(board.files)


def test_psram_on_an_original_esp32_needs_revision_3(monkeypatch):
    assert interpreter("Generic ESP32 module with SPIRAM with ESP32").needs_revision_3
    assert not interpreter("Generic ESP32S3 module with Octal-SPIRAM with ESP32-S3").needs_revision_3
    monkeypatch.setattr(Interpreter, "needs_revision_3", True)
    monkeypatch.setattr(flashing, "IS_REVISION_3", "0")
    with bare(ESP32) as board:
        with pytest.raises(TeeterError, match="older than revision 3"):
            flash_onto(board, ESP32)
        assert not list(board.files)


def test_the_steps_for_an_s3_name_the_image_for_octal_psram():
    assert "spiram-oct" in installation_steps(load_board("esp32s3-tb6612"))


def test_a_board_without_micropython_gets_the_steps(monkeypatch, capsys):
    monkeypatch.setattr(flashing, "PATIENCE_S", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(TeeterError, match=r"(?s)not answer.*BOOTSEL"):
        flashing.flash(PICO, f"socket://127.0.0.1:{silent.getsockname()[1]}")
    assert capsys.readouterr().out == ""

    monkeypatch.setattr("serial.tools.list_ports.comports", list)
    with pytest.raises(TeeterError, match=r"(?s)no board found.*RPI_PICO/.*BOOTSEL"):
        flashing.flash(PICO, None)


def test_a_missing_port_is_named(tmp_path):
    with pytest.raises(TeeterError, match="no such port"):
        flashing.flash(PICO, str(tmp_path / "ttyACM0"))


def interpreter(machine, version=(1, 29, 0, ""), architecture=4, name="micropython", mpy=0x306):
    return Interpreter(name, version, mpy | architecture << 10, machine)


@pytest.mark.parametrize(
    ("found", "board", "architecture"),
    [
        (interpreter("Raspberry Pi Pico with RP2040", (1, 26, 0, "")), "pico-tb6612", "armv6m"),
        (interpreter("Raspberry Pi Pico2 with RP2350", architecture=7), "pico2-tb6612", "armv7emsp"),
        (interpreter("Raspberry Pi Pico2 with RP2350-RISCV", architecture=11 | 1 << 6), "pico2-tb6612", "rv32imc"),
        (interpreter("Generic ESP32 module with ESP32-D2WD", architecture=10), "esp32-tb6612", "xtensawin"),
        (interpreter("Generic ESP32S3 module with ESP32-S3", (1, 30, 0, "preview"), 10), "esp32s3-tb6612", "xtensawin"),
    ],
)
def test_chip_and_architecture_are_detected(found, board, architecture):
    found.check(load_board(board))
    assert found.architecture == architecture


@pytest.mark.parametrize(
    ("found", "board", "reason"),
    [
        (interpreter("ESP32C3 module with ESP32-C3"), ESP32, "no pulse counter"),
        (interpreter("Generic ESP32S2 module with ESP32-S2"), ESP32, "no drivers"),
        (interpreter("Generic ESP32 module with ESP32"), PICO, 'Set board = "esp32-tb6612"'),
        (interpreter("Raspberry Pi Pico with RP2040", (1, 25, 0, "")), PICO, "hard interrupt"),
        (interpreter("Generic ESP32 module with ESP32", (1, 29, 0, "preview")), ESP32, "preview is too old"),
        (interpreter("Raspberry Pi Pico with rp2040", (9, 2, 0), name="circuitpython"), PICO, "runs circuitpython"),
        (interpreter("Raspberry Pi Pico with RP2040", (2, 0, 0, ""), mpy=7), PICO, "cannot load the machine code"),
        (interpreter("Raspberry Pi Pico W with RP2040"), PICO, "led cannot be GPIO 25.*radio"),
        (interpreter("Generic ESP32 module with SPIRAM with ESP32"), ESP32, "left_a cannot be GPIO 16"),
    ],
)
def test_what_cannot_run_the_firmware_is_refused(found, board, reason):
    with pytest.raises(TeeterError, match=reason):
        found.check(board)


def test_the_command_refuses_bad_wiring_before_it_looks_for_a_board(teeter, tmp_path):
    teeter("init", "robot.toml")
    with (tmp_path / "robot.toml").open("a") as file:
        file.write('[wiring]\ndriver = "drv8833"\n')
    result = teeter("flash", "robot.toml")
    assert (result.returncode, result.stdout) == (1, "")
    assert "DRV8833 takes at most 10.8 V" in result.stderr
