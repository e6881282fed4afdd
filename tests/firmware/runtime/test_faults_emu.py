"""The faults whose handling rests on how real MicroPython behaves, on the emulated Pico."""

import subprocess
import sys

import pytest
from support.workbench import workbench

from teeter_firmware.control.memory import Memory
from teeter_sim.board.serve import Server

pytestmark = pytest.mark.usefixtures("pico_image")
both_timers = pytest.mark.parametrize("timer", ["pico", "soft"])

# A main.py that plants a bug in the tick and one in the main loop. The battery's voltage sets each off.
RAISES_V, INTERRUPTS_V, HANGS_V = 13.5, 15.5, 17.5
PLANTED = f"""
from machine import mem32
from teeter_firmware import app
from teeter_firmware.runtime import timer
from teeter_firmware.storage import keeper

finish, poll = timer.finish, keeper.Keeper.poll
interrupt = KeyboardInterrupt()

def faulty_finish(mem, plan, cells):
    volts = mem32[mem + {4 * Memory.sample.battery}] // 1000  # viper passes an address
    if volts == {int(RAISES_V)}:
        [volts]
    if volts == {int(INTERRUPTS_V)}:
        raise interrupt
    finish(mem, plan, cells)

def faulty_poll(self, now_ms, quiet):
    while self.timer.mem[{Memory.sample.battery}] // 1000 == {int(HANGS_V)}:
        pass
    poll(self, now_ms, quiet)

timer.finish, keeper.Keeper.poll = faulty_finish, faulty_poll
app.run()
"""


def planted(table, timer):
    return workbench(table, timer, "emu", files={"/main.py": PLANTED.encode()}, readable=True)


def timed(bench, what, limit_s):
    print(f"{what}: off in {bench.seconds_to_off(bench.board.time, limit_s) * 1000:.0f} ms")
    bench.rig.battery_v = None


def reaches_the_prompt(bench):
    """And is still there once the watchdog's time has passed."""
    board, boots = bench.board, bench.board.boots
    board.port.timeout = 5
    return board.port.read_until(b">>> ").endswith(b">>> ") and not bench.arms_itself(0.6) and board.boots == boots


@both_timers
def test_an_allocation_in_the_tick_is_survived_and_ctrl_c_there_is_obeyed(timer, trained):
    with planted(trained(), timer) as bench:
        bench.balance()
        bench.rig.battery_v = RAISES_V
        timed(bench, f"exception, {timer}", 0.05)
        bench.robot.wait(1)
        status = bench.robot.status()
        assert (status.last_stop, status.waits) == ("crashed", ["latched"])
        bench.balance()
        bench.rig.battery_v = INTERRUPTS_V
        timed(bench, f"Ctrl-C in the tick, {timer}", 0.05)
        assert reaches_the_prompt(bench)


def test_ctrl_c_and_then_a_soft_reset(trained, count):
    """On the soft timer, which lets Ctrl-C into the tick. mpremote's test does the same to the hard one."""
    with workbench(trained(), "soft", "emu") as bench:
        for phase_ms in range(count(1, 10)):
            bench.balance()
            bench.board.run(phase_ms / 1000)
            bench.board.port.write(b"\x03")
            timed(bench, "Ctrl-C", 0.05)
            assert reaches_the_prompt(bench)
            bench.board.port.write(b"\x04")
            assert not bench.arms_itself(1.5)
            bench.connect()
        assert bench.robot.status().last_stop is None


@both_timers
def test_bad_reads_allocate_nothing_and_a_dead_imu_stops_it(timer, trained):
    with workbench(trained(), timer, "emu") as bench:
        bench.balance()
        heap_bytes = bench.robot.heap_bytes()
        for kind in ("bad_reads", "garbled_reads"):
            setattr(bench.rig.imu, kind, 1)
            bench.robot.wait(0.3)
        bench.assert_standing()
        assert bench.robot.heap_bytes() == heap_bytes and bench.robot.status().imu_errors >= 2
        bench.rig.imu.silent = True
        timed(bench, f"silent IMU, {timer}", 0.05)
        assert bench.robot.status().last_stop == "imu_silent"


def test_it_arms_itself_and_notices_being_picked_up(trained):
    with workbench(trained(), "pico", "emu") as bench:
        bench.lay_down_and_stand_up()
        assert bench.arms_itself()
        bench.robot.wait(0.5)
        bench.assert_standing()
        bench.world.lift(0.1)
        timed(bench, "picked up", 0.5)
        assert bench.robot.status().last_stop == "picked_up"


def test_after_a_hung_loop_the_watchdog_resets_it_and_it_knows_why(trained):
    with planted(trained(), "pico") as bench:
        bench.balance()
        boots = bench.board.boots
        bench.rig.battery_v = HANGS_V
        print(f"hung loop: off in {bench.seconds_to_off(bench.board.time, 1) * 1000:.0f} ms")
        assert bench.board.run_until(lambda: bench.board.boots > boots, 1)
        bench.rig.battery_v = None
        bench.board.run(1.5)
        bench.connect()
        status = bench.robot.status()
        assert (status.last_stop, status.waits) == ("watchdog_reset", ["after_watchdog"])


def test_mpremote_gets_in_while_it_is_armed_and_outlasts_the_watchdog(trained):
    with workbench(trained(), "pico", "emu") as bench:
        bench.balance()
        boots = bench.board.boots
        with Server(bench.board) as server:
            script = "import time; time.sleep(1); print('in')"
            command = [sys.executable, "-m", "mpremote", "connect", server.url, "exec", script]
            result = subprocess.run(command, capture_output=True, text=True, timeout=300)
            assert result.stdout.strip() == "in", result.stderr
            assert bench.board.boots == boots and not bench.rig.powered
