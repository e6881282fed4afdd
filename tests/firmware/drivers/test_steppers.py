"""Pulses to steppers, from the PIO and from the RMT, against the drivers' timing and the motors' physics."""

import math

import pytest

from teeter.robot_file import load_robot
from teeter_firmware.control.memory import Memory
from teeter_firmware.units import ONE

# Ticks that come on time, with no timer.
RUN = """
import time
def run(ticks, left, right):
    due = time.ticks_us()
    for _ in range(ticks):
        hardware.drive(left, right)
        due = time.ticks_add(due, 5000)
        time.sleep_us(max(time.ticks_diff(due, time.ticks_us()), 0))
"""
BRISK = ONE // 4  # 7 m/s^2
FAST = {"no_load_rpm": 1000.0, "stall_torque_nm": 0.5}  # so that the limit of 25,000 pulses a second is what binds


def steppers(desk, kind, name, driver="drv8825"):
    robot = load_robot("stepper")
    robot = robot.model_copy(update={"motor": robot.motor.model_copy(update=FAST)})
    made = desk(kind, name, {"driver": driver}, robot)
    made.run("start_imu()" + RUN)
    return made


def positions(robot):
    return [driver.position for driver in robot.rig.steppers]


@pytest.mark.parametrize(("kind", "name"), [("sim", "stepper"), ("sim", "esp32-tb6612"), ("emu", "stepper")])
def test_output_is_acceleration_up_to_25000_pulses_a_second_and_every_pulse_is_counted(desk, kind, name):
    robot = steppers(desk, kind, name)
    robot.run(f"run(5, {BRISK}, {BRISK})")
    assert not robot.rig.powered and positions(robot) == [0, 0]

    robot.run(f"hardware.enable(); run(20, 0, 0); run(20, {BRISK // 2}, {-BRISK // 4})")
    pulses = 7 / (math.tau * 0.049) * 3200 * 0.005**2 * sum(range(21))
    assert positions(robot) == pytest.approx([pulses / 2, -pulses / 4], abs=1)
    robot.board.run(0.1)
    assert positions(robot) == pytest.approx([pulses / 2, -pulses / 4], abs=1)  # they ended when the ticks did

    robot.run(
        f"hardware.off(); hardware.enable(); run(20, 0, 0); run(20, -{BRISK}, {BRISK}); run(90, {BRISK}, {-BRISK})"
    )
    before = positions(robot)
    robot.run("run(20, 0, 0)")
    assert [now - was for now, was in zip(positions(robot), before, strict=True)] == pytest.approx([2500, -2500], abs=2)
    assert list(robot.sample().sample.counts) == [position % 65536 for position in positions(robot)]
    assert [driver.bad_pulses for driver in robot.rig.steppers] == [0, 0]

    robot.run("hardware.close(); hardware.close()")
    assert not robot.rig.powered and robot.rig.pins[robot.board.config["pins"]["enable"]] == 1


@pytest.mark.parametrize("name", ["stepper", "esp32-tb6612"])
def test_the_wheels_follow_the_pulses_to_full_speed_and_back(desk, name):
    robot = steppers(desk, "sim", name, "tmc2209")
    robot.run(f"hardware.enable(); run(20, 0, 0); run(75, {BRISK}, {-BRISK}); run(69, {-BRISK}, {BRISK})")
    turned = robot.world.wheel_angles / math.tau * 3200
    assert abs(turned[0]) > 8000 and list(turned) == pytest.approx(positions(robot), abs=8)


def test_a_burst_of_ticks_does_not_wait_for_the_pio(desk):
    robot = steppers(desk, "sim", "stepper")
    robot.run(f"hardware.enable(); run(20, 0, 0); run(10, {BRISK}, {BRISK})")
    start, _, end = robot.value("time.ticks_us(), [hardware.drive(0, 0) for _ in range(10)], time.ticks_us()")
    robot.board.run(0.05)
    assert end - start < 5000 and robot.sample()[Memory.sample.counts[0]] == positions(robot)[0]


def test_at_full_speed_a_hard_tick_allocates_nothing(desk):
    robot = steppers(desk, "emu", "stepper")
    robot.start_ticks()
    robot.run(f"duty, turn = {BRISK}, 1")
    failures, longest_us, allocated = robot.value("run_ticks(100)")
    print(f"read and drive: {longest_us} us")
    assert (failures, allocated) == (0, 0) and positions(robot)[0] > 5000


def test_the_esp32s_trains_change_length_on_real_micropython_with_the_heap_locked(desk):
    """The RMT here is a stand-in that notes the length of each list."""
    robot = desk("emu")
    robot.run("""
import sys, micropython
from array import array
seen = array("i", [0])
class RMT:
    def __init__(self, pin, resolution_hz): pass
    def wait_done(self): return True
    def write_pulses(self, duration, levels): seen[0] = len(levels) * 1000 + sum(levels)
sys.modules["esp32"] = __import__("__main__")
from teeter_firmware.drivers.pulses_esp32 import Sender
sender, lengths = Sender(0, 2, 3), array("i", [0] * 4)
sender.prepare(5000, 126)
def send_all():
    micropython.heap_lock()
    for number in range(4):
        sender.send((1, -125, 3, 126)[number])
        lengths[number] = seen[0]
    micropython.heap_unlock()
send_all()
""")
    assert robot.value("list(lengths)") == [2001, 250125, 6003, 252126]
