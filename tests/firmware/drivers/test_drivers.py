"""The drivers against the models of the parts: on every chip under `sim`, and as machine code on the emulated Pico."""

import math

import pytest

from teeter.robot.board_file import board_names, load_board
from teeter_firmware.control.memory import Memory
from teeter_firmware.drivers.bridges import BRIDGES
from teeter_firmware.records import fixed
from teeter_firmware.units import ONE, Force
from teeter_sim.parts.known_imus import IMUS


@pytest.mark.parametrize(
    ("kind", "imu", "alternate"),
    [("sim", imu, alternate) for imu in IMUS for alternate in (False, True)]
    + [("emu", "mpu6050", False), ("emu", "lsm6dso32", True), ("emu", "icm20948", True)],
)
def test_each_imu_is_found_and_reads_true(desk, kind, imu, alternate):
    robot = desk(kind, imu=imu, alternate_address=alternate)
    robot.run("start_imu()")
    robot.world.lift(-0.5)
    robot.board.run(0.8)
    accel = robot.sample().sample.accel[:]
    assert accel == pytest.approx([fixed(Force, 1) * math.sin(0.5), 0, fixed(Force, 1) * math.cos(0.5)], abs=15)
    robot.world.lift(1.4)  # the hand turns it at 2 rad/s
    robot.board.run(0.1)
    mem = robot.sample()
    assert [step * mem.settings.gyro_step / 2**23 for step in mem.sample.gyro] == pytest.approx([0, 2, 0], abs=0.005)


def test_the_icm42688s_gyro_does_not_stick_near_100_degrees_a_second(desk):
    robot = desk(imu="icm42688")
    robot.run("start_imu()")
    robot.sample()
    robot.world.lift(0.2)  # the hand slows from 115 degrees a second
    robot.board.run(0.015)
    assert math.degrees(robot.sample().sample.gyro[1] * 4468 / 2**23) == pytest.approx(100, abs=10)


@pytest.mark.parametrize(("imu", "register", "bank"), [("icm42688", 0x76, 1), ("icm20948", 0x7F, 0x20)])
def test_an_imu_that_was_left_in_another_bank_is_found(desk, imu, register, bank):
    robot = desk(imu=imu)
    robot.rig.imu.start(0x68, False)
    for byte in (register, bank):
        robot.rig.imu.write(byte)
    assert robot.value("hardware.start_imu() and hardware.imu_name").startswith("ICM")


@pytest.mark.parametrize(
    ("kind", "name", "driver"),
    [("sim", name, driver) for name in ("pico-tb6612", "esp32-tb6612") for driver in BRIDGES]
    + [("sim", name, "tb6612") for name in board_names() if name.endswith("tb6612")]
    + [("emu", "pico-tb6612", driver) for driver in ("tb6612", "drv8833", "bts7960")],
)
def test_each_driver_drives_and_brakes_only_while_enabled(desk, kind, name, driver):
    robot = desk(kind, name, {"driver": driver})
    robot.run(f"hardware.drive({ONE}, {ONE})")
    assert robot.rig.last_powered is None

    robot.run("hardware.enable()")
    for left, right in [(0.25, -0.5), (-1, 1), (0.01, 0), (0, -0.9), (3, -3)]:
        robot.run(f"hardware.drive({round(left * ONE)}, {round(right * ONE)})")
        robot.board.run(0.002)
        assert robot.rig.duties == pytest.approx([max(-1, min(duty, 1)) for duty in (left, right)], abs=0.002)
        assert not robot.world.state["coasting"]

    robot.run(f"hardware.off(); hardware.drive({ONE}, {ONE})")
    assert not robot.rig.powered
    robot.run(f"hardware.enable(); hardware.drive({ONE}, 100); hardware.close(); hardware.close(); hardware.off()")
    robot.board.run(0.002)
    outputs = [
        pin
        for role, pin in robot.board.config["pins"].items()
        if role in load_board(name, {"driver": driver}).motor_pins()
    ]
    assert {robot.rig.pins[pin] for pin in outputs} == {0}


@pytest.mark.parametrize(("kind", "name"), [("sim", "pico-tb6612"), ("sim", "esp32-tb6612"), ("emu", "pico-tb6612")])
def test_encoders_count_every_edge_on_any_pins(desk, kind, name):
    robot = desk(kind, name, {"pins": {"left_a": 14, "right_b": 13}})
    robot.run("start_imu()")
    assert robot.counts_of_turning(-0.5, 0.25) == pytest.approx([-660, 330], abs=1)  # the left one wraps
    assert robot.counts_of_turning(0.5, -0.25) == pytest.approx([660, -330], abs=1)


@pytest.mark.parametrize(("kind", "name"), [("sim", "pico-tb6612"), ("sim", "esp32-tb6612"), ("emu", "pico-tb6612")])
def test_a_flat_battery_is_not_taken_for_an_unsensed_one(desk, kind, name):
    robot = desk(kind, name)
    robot.run("start_imu()")
    assert robot.sample()[Memory.sample.battery] == pytest.approx(11100, abs=30)
    robot.rig.battery_v = 0.0
    robot.board.run(0.002)
    assert robot.sample()[Memory.sample.battery] == 1


@pytest.mark.parametrize(("kind", "name"), [("sim", "pico-tb6612"), ("sim", "esp32-tb6612"), ("emu", "pico-tb6612")])
def test_one_phase_counts_both_of_its_edges_upwards_whichever_way_it_turns(desk, kind, name):
    robot = desk(kind, name, {"encoders": "one-phase"})
    robot.run("start_imu()")
    assert robot.counts_of_turning(-0.5, 0.25) == pytest.approx([330, 165], abs=1)
    assert robot.counts_of_turning(0.5, -0.25) == pytest.approx([330, 165], abs=1)


def test_with_no_encoders_nothing_counts_and_no_driver_of_another_board_is_loaded(desk):
    robot = desk("emu", wiring={"encoders": "none", "driver": "l298n"})
    robot.run("import sys; start_imu()")
    assert robot.counts_of_turning(-0.5, 0.25) == [0, 0]
    loaded = {name.split(".")[-1] for name in robot.value("list(sys.modules)") if ".drivers." in name}
    assert loaded == {"hardware", "chip_rp2", "motor", "bridges", "imus", "imu_setup", "imu_check"}


def test_an_led_that_is_lit_when_low_starts_dark(desk):
    robot = desk(wiring={"led_lit_when_low": True})
    assert (robot.rig.led, robot.rig.pins[25]) == (False, 1)
    robot.run("hardware.led(1)")
    assert (robot.rig.led, robot.rig.pins[25]) == (True, 0)


def test_battery_led_and_enable_are_optional(desk):
    robot = desk(wiring={"pins": {"battery": False, "led": False, "enable": False}})
    robot.run("start_imu(); hardware.led(True); hardware.enable(); hardware.drive(8192, 0)")
    assert robot.sample()[Memory.sample.battery] == 0
    assert robot.rig.duties == pytest.approx((0.5, 0), abs=0.002)


@pytest.mark.parametrize(("kind", "name"), [("sim", "pico-tb6612"), ("sim", "esp32-tb6612"), ("emu", "pico-tb6612")])
def test_a_held_bus_is_freed_and_a_missing_imu_is_named(desk, kind, name):
    robot = desk(kind, name)
    robot.rig.imu.hold_sda(clocks=9)
    assert robot.value("start_imu() or hardware.imu_name") == "MPU-6050"

    robot.rig.imu.hold_sda(clocks=1000)
    with pytest.raises(RuntimeError, match="SDA is held low"):
        robot.run("start_imu()")
    robot.rig.imu.hold_sda(clocks=0)
    robot.rig.imu.silent = True
    with pytest.raises(RuntimeError, match="no IMU answers"):
        robot.run("start_imu()")
    assert robot.value("hardware.read(mem)") is False


def test_an_imu_whose_range_must_be_measured_waits_for_stillness(desk):
    robot = desk(imu="lsm6dso32")
    robot.world.state["accel_noise"] = 3.0
    with pytest.raises(RuntimeError, match="keep the robot still"):
        robot.run("start_imu()")
    robot.world.state["accel_noise"] = 0.1
    assert robot.value("start_imu() or hardware.imu_name") == "LSM6DSO32"


def test_a_stuck_bus_does_not_hold_up_an_esp32(desk):
    robot = desk("sim", "esp32-tb6612")
    robot.run("import time; start_imu()")
    robot.rig.imu.hold_sda(clocks=9)
    start, answers, end = robot.value("(time.ticks_us(), [hardware.read(mem) for _ in range(10)], time.ticks_us())")
    assert not any(answers)
    assert end - start < 25_000


def test_the_hard_interrupt_is_quick_and_allocates_nothing_even_when_reads_fail(desk):
    robot = desk("emu")
    robot.start_ticks()
    failures, longest_us, allocated = robot.value("run_ticks(10)")
    print(f"read and drive: {longest_us} us")
    assert (failures, allocated) == (0, 0)
    assert longest_us < 580  # board time, of which the bus takes 383

    robot.rig.imu.bad_reads = 3
    failures, longest_us, allocated = robot.value("run_ticks(10)")
    assert (failures, allocated) == (3, 0)

    robot.rig.imu.hold_sda(clocks=1000)
    failures, longest_us, allocated = robot.value("run_ticks(10)")
    print(f"with SDA held: {longest_us} us")
    assert (failures, allocated) == (10, 0)
    assert longest_us < 5000


def test_the_esp32s_counting_runs_on_real_micropython(desk):
    """Viper hands the memory on as a bare address, which `sim` does not show. The counters here are stand-ins."""
    robot = desk("emu")
    robot.run("""
import sys, uctypes
from array import array
class Missing:
    PCNT = None
sys.modules["esp32"] = Missing
from teeter_firmware.drivers.encoders_esp32 import count
words, seen = array("H", [0, 0]), []
for shown in (8000, 16000, 16, -20):
    count(uctypes.addressof(mem), [lambda: shown, lambda: -shown], words)
    seen.append(list(words))
""")
    assert robot.value("seen") == [[total, 65536 - total] for total in (8000, 16000, 16400, 16364)]


def test_the_watchdog_reset_that_an_early_esp32_has_at_power_on_is_no_hang(desk):
    robot = desk("sim", "esp32-tb6612")
    robot.board.config["revision"] = 0
    robot.run("hardware.close(); import machine; hardware = Hardware(config)")
    assert robot.value("machine.reset_cause() == machine.WDT_RESET, hardware.watchdog.reset_fault") == (True, 0)
