"""The firmware's budgets of memory, on real MicroPython. The emulator repeats exactly, so these are not timings."""

import pytest
from support import ROOT
from support.radio import join, on_the_air
from support.running import running

from teeter.install.program_files import program_files
from teeter_sim.rig import Room

PICO_W_HEAP = 200_992  # free in the official MicroPython 1.28.0
DISPLAY = """\
from PiicoDev_SSD1306 import create_PiicoDev_SSD1306
from avoid_walls import main as roam
import asyncio

async def main(robot):
    display = create_PiicoDev_SSD1306(bus=0, sda=robot.i2c.sda, scl=robot.i2c.scl)
    asyncio.create_task(roam(robot))
    while True:
        display.fill(0)
        display.fill_rect(0, 0, int(100 * abs(robot.speed)) + 1, 8, 1)
        display.show()
        await asyncio.sleep(0.5)
"""

pytestmark = pytest.mark.usefixtures("pico_image")


class Display:
    """Takes whatever is sent to an SSD1306's address."""

    received = 0

    def start(self, address, reading):
        return address == 0x3C

    def write(self, byte):
        self.received += 1


def test_a_plain_pico_takes_at_most_104_kb(trained):
    with running(trained().read_bytes(), "emu") as robot, robot.stream():
        assert robot.memory()[0] <= 104_000


@pytest.mark.accept_only
def test_with_the_radio_it_takes_at_most_120_kb(trained, pico_w_image):
    with on_the_air(kind="emu", table=trained().read_bytes()) as board:
        board.run(3)
        with join(board) as robot, robot.stream():
            assert robot.memory()[0] <= 120_000


@pytest.mark.accept_only
def test_a_pico_w_runs_a_distance_sensor_and_a_display_with_20_kb_to_spare(trained, pico_w_image, tmp_path):
    (tmp_path / "avoid_walls.py").write_bytes((ROOT / "examples" / "avoid_walls.py").read_bytes())
    (tmp_path / "mine.py").write_text(DISPLAY)
    ballast = f"import gc\ngc.collect()\nballast = bytearray(max(0, gc.mem_free() - {PICO_W_HEAP}))\n".encode()
    files, display = program_files(tmp_path / "mine.py") | {"/boot.py": ballast}, Display()
    with on_the_air(kind="emu", table=trained().read_bytes(), files=files, room=Room()) as board:
        board.rig.sensors.append(display)
        board.run(6)
        with join(board) as robot, robot.stream():
            robot.arm()
            robot.wait(2.5)
            status, (_, free) = robot.status(), robot.memory()
            print(f"{free} bytes are free")
            assert status.armed and status.traceback is None and display.received > 2048 and board.rig.world.speed > 0.1
            assert free >= 20_000
