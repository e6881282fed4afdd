"""What goes wrong only on an ESP32: panics, brownouts, its I2C driver, its PWM and its pulse counters."""

import pytest
from support.running import board_with, grown, keeper_of, running, small_table
from support.workbench import workbench

import teeter

both_chips = pytest.mark.parametrize("port", ["esp32", "esp32s3"])


@both_chips
@pytest.mark.parametrize(("event", "name"), [("panic", "chip_crashed"), ("brown_out", "brownout")])
def test_a_crash_cuts_the_motors_is_named_and_only_a_command_arms(event, name, port, trained):
    with workbench(trained(), port) as bench:
        bench.balance()
        since = bench.board.time
        getattr(bench.board, event)()
        bench.seconds_to_off(since, 0.51)
        bench.connect()
        bench.lay_down_and_stand_up()
        assert bench.stays_off()
        status = bench.robot.status()
        assert (status.last_stop, status.waits) == (name, ["after_watchdog"])
        bench.balance()


def test_a_panic_cuts_the_motors_even_if_the_firmware_then_fails_to_start(trained):
    with workbench(trained(), "esp32") as bench:
        bench.balance()
        bench.board.files["/teeter/board.json"] = b"spoiled"
        since = bench.board.time
        bench.board.panic()
        bench.seconds_to_off(since, 0.51)
        assert bench.board.at_repl


@both_chips
def test_the_watchdog_releases_the_pins_by_itself(port, trained):
    with workbench(trained(), port, files={"/boot.py": b""}) as bench:
        bench.balance()
        bench.board.files["/main.py"] = b""
        bench.board.hang(native=True)
        assert bench.seconds_to_off(bench.board.time, 0.45) > 0.35


def test_a_reset_from_the_prompt_is_no_crash(trained):
    with workbench(trained(), "esp32", scripts=True) as bench:
        bench.board.port.write(b"\x03")
        assert bench.board.run_until(lambda: bench.board.at_repl, 1)
        bench.board.port.write(b"\x01import machine; machine.reset()\x04")
        assert bench.board.run_until(lambda: bench.board.boots == 2, 1)
        bench.connect()
        assert bench.robot.status().last_stop is None


@both_chips
def test_a_failing_bus_neither_crashes_the_chip_nor_writes_to_the_console(port, trained):
    with workbench(trained(), port) as bench:
        bench.balance()
        bench.rig.imu.bad_reads = 1
        bench.board.run(0.1)
        bench.rig.imu.hold_sda()
        bench.seconds_to_off(bench.board.time, 0.04)
        assert bench.board.port.in_waiting == 0 and not bench.board.logs_errors
        assert bench.board.boots == 1 and bench.robot.status().last_stop == "imu_silent"


@pytest.mark.parametrize("driver", ["tb6612", "drv8833", "l298n"])
def test_no_tick_waits_for_the_pwm(driver):
    with running(small_table(), board="esp32-tb6612", config={"driver": driver}) as robot:
        stalls = []
        robot.arm()
        robot.board.processor.stall = stalls.append
        robot.wait(0.3)
        assert robot.status().armed and not stalls


def test_wheels_that_turn_during_a_flash_write_do_not_crash_it():
    with running(small_table(), board="esp32-tb6612") as robot:
        robot.board.stall(0.08)
        robot.board.run(0.02)
        robot.board.rig.world.turn_wheel(0, 25)
        robot.board.run(0.1)
        assert robot.board.boots == 1


def test_the_tables_buffer_is_as_large_as_the_table_and_grows_for_a_larger_one():
    larger = grown(small_table(), 30_000)
    with board_with(small_table(), board="esp32-tb6612") as board, teeter.connect(board) as robot:
        assert len(keeper_of(board).table) == max(8192, len(small_table()))
        robot.upload(larger)
        assert robot.download() == larger and len(keeper_of(board).table) == len(larger)
