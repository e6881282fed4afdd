"""The packed firmware does what the plain one does."""

import os
import re
from functools import cache
from pathlib import Path

import pytest
from support import ROOT
from support.radio import join, on_the_air
from support.running import learn, small_table

from teeter.connection import connect
from teeter.install.names import IN_ROM
from teeter.install.packing import Firmware, pack
from teeter.install.program_files import program_files
from teeter.install.selection import Selection, select
from teeter.robot.board_file import board_for
from teeter.simulated import ready_files, simulated_board, wireless_config
from teeter_lowering.cache import lowered
from teeter_sim.rig import Room
from teeter_sim.virtual import loader


@pytest.fixture
def packed_sim(monkeypatch):
    """Call it with a board's configuration, and sim boards run the text that is packed for that."""

    def use(config):
        texts = pack(lowered("plain"), select(config))
        packages = {name.rpartition(".")[0] for name in texts}
        code = cache(
            lambda name: (loader.compile_timed(texts[name], name), name in packages) if name in texts else None
        )
        monkeypatch.setattr(loader, "_firmware_code", code)

    return use


def use_everything(board):
    with join(board) as robot:
        robot.set("duty_limit", 0.75)
        robot.save()
        learn(robot)
        with robot.hil(small_table()) as hil:
            hil.step()
        with robot.stream(snapshot=True) as stream:
            channels = list(stream.channels)
        robot.upload(small_table())
        assert robot.download("previous") != small_table()
        with robot.calibration():
            robot.jog(0.1, 0.1)
        board.reset()
        return {name: value for name, value in robot.get().items() if "bias" not in name}, channels, robot.status().imu


def test_on_an_esp32_it_balances_saves_and_takes_uploads_as_the_plain_one_does(packed_sim):
    with on_the_air("esp32-tb6612") as board:
        plain = use_everything(board)
    packed_sim(board.config)
    with on_the_air("esp32-tb6612", scripts=True) as board:
        assert use_everything(board) == plain
        assert "teeter_firmware.main_loop" not in board.loader.modules
        board.port.write(b"\3")
        assert board.run_until(lambda: board.at_repl, 3)
        board.exceptions.clear()
        board.port.write(b"\1run()\4")  # a second time, with no reset
        board.run(1)
        assert join(board).status().calibrated


def test_a_program_finds_every_name_that_it_is_promised(packed_sim):
    packed_sim(wireless_config("kit"))
    with (
        on_the_air(files=program_files(ROOT / "examples" / "avoid_walls.py"), room=Room()) as board,
        join(board) as robot,
    ):
        robot.arm()
        robot.wait(2)
        assert robot.status().traceback is None and robot.get("cruise") == 0.25 and board.rig.world.speed > 0.1


@pytest.mark.parametrize("robot", ["kit", "bala2", "stepper"])
def test_each_kind_of_robot_gets_its_own_drivers_and_no_others(packed_sim, robot):
    config = board_for(robot).config()
    texts = pack(lowered("plain"), select(config))
    assert not [
        name for name in texts if re.search("radio|websocket|wifi|motor|steppers|base|encoders|pulses|chip", name)
    ]
    packed_sim(config)
    with simulated_board("sim", robot, files=ready_files(None)) as board, connect(board) as client:
        assert client.status().imu and not board.exceptions


def test_no_attribute_that_is_renamed_is_one_of_micropythons(pico_image):
    image = Path(os.environ.get("TEETER_PICO_W_IMAGE", pico_image)).read_bytes()
    flash = b"".join(image[at + 32 : at + 288] for at in range(0, len(image), 512))
    names = {name.decode() for name in re.findall(rb"(?<=\0)[A-Za-z]\w+(?=\0)", flash)}
    assert "duty_u16" in names and set(IN_ROM.split()) <= names
    everything = select(wireless_config("kit"))
    assert not names & set(
        Firmware(lowered("chip"), Selection((*everything.resident, *everything.absent), ())).attributes
    )
