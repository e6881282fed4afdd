"""The whole firmware under real MicroPython, on the emulated Pico."""

import math

import numpy as np
import pytest
from support.running import board_with, cells, edited, grown, learn, running, small_table

import teeter
from teeter import TeeterError
from teeter.install.flashing import flash
from teeter.install.start_files import start_files
from teeter.link.requests import Frame, wire
from teeter.robot.board_file import load_board
from teeter.simulated import firmware_files
from teeter_firmware.agent.plan import BICYCLE, Plan
from teeter_firmware.control import writes
from teeter_firmware.control.memory import Memory
from teeter_firmware.link import protocol
from teeter_firmware.records import fixed
from teeter_firmware.units import Force
from teeter_sim.board.serve import Server

pytestmark = pytest.mark.usefixtures("pico_image")


@pytest.fixture
def table(trained):
    return trained().read_bytes()


def use_the_link(robot):
    """All that a host may do while the robot is armed, and some things that it may not. Returns the bytes in use
    once it has read the description, which alone makes garbage."""
    robot.link.port.write(b"noise" + wire(Frame(protocol.STOP, 0, 0))[:-3])
    again = teeter.connect(robot.board)
    again.status()
    heap = again.heap_bytes()
    with again.stream() as stream:
        again.update({"alpha": 0.01, "balance_point": 0.001})
        again.drive(0.02, 0.1)
        again.get()
        again.revert()
        again.arm()
        for refused in (again.save, again.download, lambda: again.set("alpha", 2)):
            with pytest.raises(TeeterError):
                refused()
        assert len(stream.read(0.6)) > 100
    return heap


def test_flashed_by_mpremote_it_recovers_from_5_degrees_and_learns_without_allocating(table):
    with board_with(kind="emu", installed=False) as board:
        with Server(board) as server:
            flash(load_board("pico-tb6612"), server.url)
        files = dict(board.files)
    with board_with(kind="emu", installed=False, files=files) as board, teeter.connect(board) as robot:
        world = board.rig.world  # the same flash on a board that is not paced, so that the run repeats exactly
        board.rig.stand_up(math.radians(5))
        robot.upload(table)
        robot.wait(0.5)
        assert world.tilt == pytest.approx(math.radians(5), abs=0.002)
        with robot.stream() as stream:
            robot.arm()
            heap, batch = robot.heap_bytes(), stream.read(5)
            assert robot.heap_bytes() == heap
        status = robot.status()
        print(f"{heap} bytes of heap in use; worst tick {status.tick_us_max} us, jitter {status.jitter_us_max} us")
        assert (status.armed, status.late_ticks, status.imu_errors, batch.lost) == (True, 0, 0, 0)
        assert status.jitter_us_max <= 10
        assert len(batch) >= 990
        assert np.abs(batch["tilt"][-200:]).max() < math.radians(4) > abs(world.tilt)
        assert robot.heap_bytes() == heap
        assert use_the_link(robot) == robot.heap_bytes()
        robot.stop()
        learned = robot.download()
        assert cells(learned) != cells(table)
        board.reset()
        assert robot.download() == learned


def test_the_soft_timer_holds_it_up_and_allocates_nothing_even_for_a_failed_read(table):
    with running(table, "emu", config={"soft_timer": True}) as robot:
        robot.arm()
        heap = use_the_link(robot)
        robot.board.rig.imu.bad_reads = 1
        robot.wait(1)
        assert robot.heap_bytes() == heap
        status = robot.status()
        assert status.armed and status.imu_errors >= 1 and status.late_ticks <= 2  # one for each count of the heap
        assert status.jitter_us_max > 10  # or it was the hard timer
        assert abs(robot.board.rig.world.tilt) < 0.1


def test_uploads_copies_hil_and_a_restart_from_the_prompt():
    table = small_table()
    with running(table, "emu") as robot:
        robot.set("duty_limit", 0.75)
        robot.save()
        learned = learn(robot)
        with robot.hil(table) as hil:
            hil.write([(writes.ARM, 0), (Memory.sample.accel[0], -1000), (Memory.sample.accel[2], fixed(Force, 1))])
            assert any(step.outputs != (0, 0) and step.tick_us > 100 for step in (hil.step() for _ in range(4)))
        with pytest.raises(TeeterError, match="bicycle"):
            robot.upload(edited(table, {Plan.task: BICYCLE}))
        robot.upload(table)
        assert robot.download("previous") == learned
        with robot.stream(snapshot=True) as stream:
            assert Memory(stream.snapshot.mem).settings.duty_limit == 12288
        robot.link.port.write(b"\3")
        robot.wait(0.2)
        robot.link.port.write(b"half a line")
        assert teeter.connect(robot.board).get("duty_limit") == 0.75


def as_flashed(free_bytes, **config):
    """The image under test has more heap than an official one, so boot.py takes the difference."""
    ballast = f"import gc\ngc.collect()\nballast = bytearray(gc.mem_free() - {free_bytes})\n".encode()
    config = load_board().config() | config
    return firmware_files(config) | start_files(config) | {"/boot.py": ballast}


@pytest.mark.accept_only
def test_it_works_in_the_heap_of_a_pico_w(count):
    """Every job that needs memory, again and again."""
    table = small_table()
    with running(table, "emu", installed=False, files=as_flashed(200_000)) as robot:
        robot.upload(grown(table, 44 * 1024))
        sessions = robot.link.sessions
        for _ in range(count(2, 4)):
            learn(robot)
            with robot.hil(table) as hil:
                hil.step()
                hil.memory()
            robot.stream(snapshot=True).close()
            robot.upload(table)
            robot.save()
        assert robot.link.sessions == sessions and not robot.status().flash_failed


def test_the_largest_table_of_an_earlier_release_still_balances_and_is_saved():
    table = grown(small_table(), 80 * 1024)
    with running(table, "emu", installed=False, files=as_flashed(225_000, table_capacity=len(table))) as robot:
        robot.arm()
        robot.wait(0.3)
        assert robot.status().armed
        robot.stop()
        robot.wait(0.1)
        status = robot.status()
        assert (status.table_bytes, status.unsaved, status.flash_failed) == (len(table), False, False)
