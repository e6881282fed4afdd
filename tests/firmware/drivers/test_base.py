"""Motors behind I2C: the BALA2's base against a model from the maker's other driver, and a user's own."""

import pytest

from teeter.robot_file import BOARDS
from teeter_firmware.units import ONE

BALA2_BASE = {"driver": str(BOARDS / "parts" / "bala2-base.toml")}
BALA_C = """
name = "Bala-C"
address = 0x38
bus_hz = 400_000
max_rate = 200
high_byte_first = true
duty_registers = [0, 1]
duty_bytes = 1
full_duty = 127
"""


def check_duties(robot):
    robot.run(f"start_imu(); hardware.drive({ONE}, {ONE})")
    assert robot.rig.last_powered is None
    robot.run("hardware.enable()")
    for left, right in [(0.25, -0.5), (-1, 1), (3, -3)]:
        robot.board.run(0.01)
        robot.run(f"hardware.drive({round(left * ONE)}, {round(right * ONE)})")
        assert robot.rig.duties == pytest.approx([max(-1, min(duty, 1)) for duty in (left, right)], abs=0.005)
    robot.board.run(0.01)
    robot.run(
        f"hardware.drive(5000, 5000); hardware.off(); hardware.drive({ONE}, {ONE})"
    )  # the stop must not be dropped
    assert not robot.rig.powered


@pytest.mark.parametrize(("kind", "name"), [("sim", "bala2"), ("sim", "pico-tb6612"), ("emu", "pico-tb6612")])
def test_the_bala2s_base_drives_only_while_enabled_and_counts(desk, kind, name):
    robot = desk(kind, name, BALA2_BASE, "bala2")
    check_duties(robot)
    robot.world.block_wheels()
    robot.board.run(0.2)
    assert robot.counts_of_turning(-2, 0.25) == pytest.approx([-840, 105], abs=1)


def test_another_base_on_a_bus_of_its_own_takes_only_a_file(desk, tmp_path):
    (tmp_path / "bala-c.toml").write_text(BALA_C)
    wiring = {"driver": str(tmp_path / "bala-c.toml"), "encoders": "none", "pins": {"base_sda": 0, "base_scl": 26}}
    robot = desk("sim", "bala2", wiring, "bala2")
    check_duties(robot)
    assert robot.counts_of_turning(1, 1) == [0, 0]


def test_a_stop_that_the_base_missed_is_sent_again_by_the_next_tick(desk):
    robot = desk("sim", "bala2", robot="bala2")
    robot.run("import time; start_imu(); time.sleep_ms(10); hardware.enable(); hardware.drive(9000, 9000)")
    robot.rig.base.silent = True
    robot.run("hardware.off()")
    assert robot.rig.powered and robot.value("hardware.read(mem), hardware.imu_fault()") == (False, 48)
    with pytest.raises(RuntimeError, match="no answer from the BALA2 base at address 0x3a"):
        robot.run("hardware._base.start()")
    robot.rig.base.silent = False
    robot.sample()
    assert not robot.rig.powered


def test_a_hard_tick_allocates_nothing_even_when_the_base_is_silent(desk):
    robot = desk("emu", "pico-tb6612", BALA2_BASE, "bala2")
    robot.start_ticks()
    robot.run("period_ms = 10")
    failures, longest_us, allocated = robot.value("run_ticks(10)")
    print(f"read and drive: {longest_us} us")
    assert (failures, allocated) == (0, 0) and robot.rig.powered
    robot.rig.base.silent = True
    assert robot.value("run_ticks(5)")[::2] == (5, 0)
