"""An IMU and a motor driver from the user's own files. The files are those that docs/parts.md shows."""

import re

import pytest
from support import ROOT
from support.running import small_table

import teeter
from teeter.errors import TeeterError
from teeter.robot.board_file import board_for
from teeter.robot_file import robot_path
from teeter.simulated import ready_files, simulated_board
from teeter_sim.parts.known_imus import Mpu

EXAMPLES = dict(re.findall(r"```toml\n# (\S+\.toml)\n(.*?)```", (ROOT / "docs" / "parts.md").read_text("utf-8"), re.S))


@pytest.fixture
def robot_file(tmp_path):
    def write(old="", new=""):
        for name, text in (EXAMPLES | {"robot.toml": robot_path("kit").read_text() + EXAMPLES["robot.toml"]}).items():
            (tmp_path / name).write_text(text.replace(old, new) if old else text, "utf-8-sig", newline="\r\n")
        return tmp_path / "robot.toml"

    return write


@pytest.mark.parametrize(("kind", "real_registers"), [("sim", False), ("sim", True), ("emu", True)])
@pytest.mark.accept_only("emu")
def test_it_balances_on_parts_from_files(kind, real_registers, robot_file, request):
    """With `real_registers` the IMU is the model of that family, which knows nothing of the file."""
    if kind == "emu":
        request.getfixturevalue("pico_image")
    with simulated_board(kind, robot_file(), files=ready_files(small_table())) as board:
        if real_registers:
            board.rig.imu = Mpu(0x12, False, board.rig.imu._sense, lambda: board.rig.time)
        robot = teeter.connect(board)
        robot.wait(0.1)
        robot.arm()
        board.rig.world.push(0.1)
        robot.wait(0.7)
        status = robot.status()
        assert (status.imu, status.armed) == ("ICM-20602", True) and abs(board.rig.world.tilt) < 0.1


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ('imu = "icm20602.toml"', 'imu = "bmi160"', "found by id"),
        ('imu = "icm20602.toml"', 'imu = "lost.toml"', "lost.toml"),
        ("gyro_register = 0x43", "gyro_register = 0x3C", "6 to 14 apart"),
        ("[0x6B, 0x80, 100]", "[0x6B, 0x180]", "setup.0.1"),
        ("[0x6B, 0x80, 100]", "[0x6B, 0x80, 250]," * 4 + "[0, 0]", "more than 1000 ms"),
        ("gyro_steps_per_dps = 32.8", "gyro_steps_per_dps = 131", "gyro_steps_per_dps"),
        ("high_byte_first", "high_bite_first", "did you mean high_byte_first"),
        ('dir = "high"', 'dir = "duty"', "exactly one pin"),
        ('dir = "high"', 'dir = "low"', "are the same"),
        ('dir = "high"', 'in1 = "high"', "the same two or three pins"),
        ('pwm = "duty"', 'pwm = "inverse"', "would power the motor with its pins low"),
        ('pwm = "duty", dir = "low"', 'pwm = "inverse", dir = "low"', "would power the motor with its pins low"),
        ("supply_limit_v = 30", "supply_limit_v = 6", "MD10C takes at most 6 V"),
    ],
)
def test_a_wrong_part_file_is_refused_with_the_reason(old, new, reason, robot_file):
    with pytest.raises((TeeterError, OSError), match=reason):
        board_for(robot_file(old, new))
