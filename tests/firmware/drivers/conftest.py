"""`desk`: the drivers alone, at a board's prompt."""

import ast
from contextlib import ExitStack

import pytest

from teeter.robot.board_file import board_for
from teeter.robot_file import load_robot
from teeter.simulated import simulated_board
from teeter_firmware.control.memory import Memory
from teeter_sim.rig import Rig
from teeter_sim.world import World

LOW_BATTERY = {"battery": load_robot("bala2").battery}  # for the board's checks, which every driver then passes
START = """
from teeter_firmware.control.memory import new_memory
from teeter_firmware.drivers.hardware import Hardware
mem = new_memory()
config = {config!r}
hardware = Hardware(config)
def start_imu():
    mem[{gyro_step:d}] = hardware.start_imu()
"""
# A hard interrupt that by default reverses the motors each time, which is the most that `drive` can have to do.
TICKS = """
import gc, machine, time
ticks = failures = longest = 0
duty, turn, period_ms = 3000, -1, 5
def tick(timer):
    global ticks, failures, longest, duty
    if ticks == 0:
        return
    ticks -= 1
    duty = duty * turn
    start = time.ticks_us()
    answered = hardware.read(mem)
    hardware.drive(duty, duty)
    took = time.ticks_diff(time.ticks_us(), start)
    longest = max(longest, took)
    failures += not answered
def run_ticks(count):
    global ticks, failures, longest
    ticks, failures, longest = count, 0, 0
    timer = machine.Timer(-1, period=period_ms, callback=tick, hard=True)
    before = gc.mem_alloc()
    time.sleep_ms(period_ms * count + 3)
    allocated = gc.mem_alloc() - before
    timer.deinit()
    return failures, longest, allocated
hardware.enable()
"""


class Desk:
    """A robot with its wheels in the air, and a `Hardware` at its board's raw prompt."""

    def __init__(self, board):
        self.board, self.rig, self.world = board, board.rig, board.rig.world
        self.world.lift()
        board.console.timeout = 5
        board.console.read_until(b">>> ")
        board.console.write(b"\x01")
        board.console.read_until(b"exit\r\n>")
        self.run(START.format(config=board.config, gyro_step=Memory.settings.gyro_step))

    def run(self, source):
        self.board.console.write(source.encode() + b"\x04")
        output, error, _ = self.board.console.read_until(b"\x04>").removeprefix(b"OK").split(b"\x04")
        if error:
            raise RuntimeError(error.decode())
        return output.decode()

    def start_ticks(self):
        self.run("start_imu()" + TICKS)

    def value(self, expression):
        return ast.literal_eval(self.run(f"print(repr(({expression})))"))

    def sample(self):
        answered, mem = self.value("(hardware.read(mem), list(mem[:40]))")
        assert answered
        return Memory(mem)

    def counts_of_turning(self, left, right):
        before = self.sample()
        for _ in range(10):
            self.world.turn_wheel(0, left / 10)
            self.world.turn_wheel(1, right / 10)
            self.board.run(0.005)
        after = self.sample()
        return [
            (after[slot] - before[slot] + 32768) % 65536 - 32768
            for slot in (Memory.sample.counts[0], Memory.sample.counts[1])
        ]


@pytest.fixture
def desk(request):
    """desk(kind, board, wiring, robot, **rig's options)"""
    with ExitStack() as stack:

        def make(kind="sim", name="pico-tb6612", wiring=None, robot="kit", **parts):
            if kind == "emu":
                request.getfixturevalue("pico_image")
            described = load_robot(robot).model_copy(update={"board": name, "wiring": wiring or {}})
            quiet = described.physical()._replace(gyro_noise=0.0008, accel_noise=0.003)
            config, rig = board_for(described.model_copy(update=LOW_BATTERY)).config(), Rig(World(quiet), **parts)
            options = {"scripts": True} if kind == "sim" else {"readable": True}
            board = simulated_board(kind, config=config, rig=rig, files={"/main.py": b""}, **options)
            return Desk(stack.enter_context(board))

        yield make
