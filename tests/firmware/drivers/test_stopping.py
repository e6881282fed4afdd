"""Every way of stopping, restarting and crashing, on motors that low pins do not stop: a base's, and steppers."""

import pytest
from support.workbench import workbench

from teeter.robot_file import load_robot

STEPPER_ON_ESP32 = {"board": "esp32-tb6612", "wiring": {"driver": "tmc2209"}}
ROBOTS = {"bala2": ("bala2", {}), "stepper": ("stepper", {}), "esp32 stepper": ("stepper", STEPPER_ON_ESP32)}

# What happens, and the seconds within which the motors must be off.
ENDINGS = {
    "stop": (lambda bench: bench.robot.stop(), 0.03),
    "imu silent": (lambda bench: setattr(bench.rig.imu, "silent", True), 0.06),
    "exception": (lambda bench: bench.board.fail_tick(ZeroDivisionError()), 0.03),
    "timer dead": (lambda bench: bench.board.drop_ticks(40), 0.08),
    "ctrl-c": (lambda bench: bench.board.interrupt(), 0.05),
    "soft reset": (lambda bench: bench.board.soft_reset(), 0.1),
    "reset button": (lambda bench: bench.board.reset(), 0.1),
    "hang": (lambda bench: bench.board.hang(native=True), 1.0),
    "panic": (lambda bench: bench.board.panic(), 0.55),
}


@pytest.fixture
def balancing(trained):
    def start(which):
        name, changes = ROBOTS[which]
        return workbench(trained(name), None, robot=load_robot(name).model_copy(update=changes))

    return start


@pytest.mark.parametrize(
    ("which", "ending"),
    [(which, ending) for which in ROBOTS for ending in ENDINGS if (which, ending) != ("stepper", "panic")],
)
def test_the_motors_go_off_even_if_the_firmware_does_not_start_again(balancing, which, ending):
    happen, limit_s = ENDINGS[ending]
    with balancing(which) as bench:
        bench.balance()
        bench.world.push(0.1 * bench.world.physical.body_mass)
        bench.board.run(0.05)
        bench.board.files["/main.py"] = b""
        assert bench.rig.powered
        since = bench.board.time
        happen(bench)
        print(f"{which}, {ending}: off in {bench.seconds_to_off(since, limit_s) * 1000:.0f} ms")


@pytest.mark.parametrize(("trouble", "name"), [("base", "base_silent"), ("bus", "imu_silent")])
def test_a_base_that_could_not_be_reached_is_stopped_as_soon_as_it_can_be(balancing, trouble, name):
    with balancing("bala2") as bench:
        bench.balance()
        bench.board.run_until(lambda: bench.rig.powered, 1)
        bench.rig.base.silent = trouble == "base"
        bench.rig.imu.hold_sda(1000 * (trouble == "bus"))
        bench.robot.wait(0.3)
        assert bench.robot.status().last_stop == name and bench.rig.powered
        bench.rig.base.silent = False
        bench.rig.imu.hold_sda(0)
        print(f"{trouble}: off in {bench.seconds_to_off(bench.board.time, 0.05) * 1000:.0f} ms")


def test_a_bala2_ticks_no_faster_than_its_base_takes_commands(balancing):
    with balancing("bala2") as bench:
        dropped = bench.rig.base.dropped
        bench.balance()
        bench.robot.wait(1)
        status = bench.robot.status()
        print(f"the longest tick took {status.tick_us_max} us")
        assert bench.rig.base.dropped == dropped and status.late_ticks == 0
