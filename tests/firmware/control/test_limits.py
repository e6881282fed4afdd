"""No command that a board accepts topples the robot, and within its limits it does as it is told."""

import numpy as np
import pytest
from support import ROOT
from support.robots import NAMED, named_robot, table_for
from support.running import running

from teeter import TeeterError
from teeter.agent.table import Table
from teeter.robot.linear_model import linearise
from teeter.training.mujoco_rollout import MujocoRollout
from teeter.training.rollout import Rollout, calibrated_memory, command
from teeter_firmware.records import fixed, real
from teeter_firmware.units import Duty, Rate, Speed
from teeter_sim.physics.conditions import askew, low_battery, slope, vibration
from teeter_sim.physics.variation import randomised

FULL_COMMANDS = ((3, 0), (-3, 0), (0, 0), (0, 4), (3, 4), (3, 0), (-3, -4), (0, 0))
FLOORS = {
    "flat": lambda robot: robot,
    "uphill": lambda robot: low_battery(slope(robot, 5)),
    "downhill": lambda robot: low_battery(slope(robot, -5)),
}


def started(name, floor="flat", table=None, sensed=False):
    robot = named_robot(name)
    rollout = Rollout(table or table_for(name), calibrated_memory(robot), FLOORS[floor](robot.physical()), 0)
    rollout.battery_sensed = sensed
    rollout.start()
    rollout.run(4)
    return rollout, linearise(robot.physical()).free_speed


def follow(rollout, speed, turn, seconds):
    """The speed and the turn that it settles at."""
    command(rollout.mem, speed, turn)
    rollout.run(seconds)
    position, heading = rollout.world.position, rollout.world.heading
    rollout.run(2)
    assert rollout.standing, (speed, turn)
    return (rollout.world.position - position) / 2, (rollout.world.heading - heading) / 2


@pytest.mark.parametrize("sensed", [False, True])
@pytest.mark.parametrize("floor", FLOORS)
def test_full_commands_are_followed_up_to_the_limits(floor, sensed, count):
    for name in ("kit", "slow", "edumip", "nxtway", "regbot")[: count(3, 5)]:
        rollout, free_speed = started(name, floor, sensed=sensed)
        for speed, turn in FULL_COMMANDS:
            reached, turning = follow(rollout, speed, turn, 8 + 2 * free_speed)
            if speed and not turn:
                assert abs(reached) == pytest.approx(real(Speed, rollout.mem.limits.max_speed), rel=0.1), name
                assert abs(reached) > 0.65 * (1 if floor == "flat" else 0.8) * free_speed, name
            if turn and not speed and floor == "flat":
                assert turning == pytest.approx(real(Rate, rollout.mem.limits.max_turn), rel=0.1), name
                assert turning > (2.9 if name == "slow" else 3.9)


def test_a_released_table_is_limited_too():
    table = Table.load(ROOT / "tests/data/released/6c6f062/robot.table")
    for floor in FLOORS:
        rollout, _ = started("kit", floor, table.copy())
        for speed, turn in FULL_COMMANDS:
            follow(rollout, speed, turn, 6)


def drive_about(rollout, commands):
    random = np.random.default_rng(0)
    for _ in range(commands):
        command(rollout.mem, random.choice([-3, 0, 0.2, 3]), random.choice([-4, 0, 0, 1, 4]))
        rollout.run(random.uniform(0.1, 4))
    return rollout.standing


@pytest.mark.parametrize("floor", FLOORS)
def test_commands_that_change_at_random_never_topple_it(floor, count):
    for name in ("kit", "slow", "balboa") if count(True, False) else NAMED:
        if floor == "flat" or name not in ("balboa", "upkie"):  # on a slope they lean far from a typical robot's way
            assert drive_about(started(name, floor)[0], count(150, 900)), name


@pytest.mark.parametrize(("name", "flaw"), [("kit", askew), ("regbot", askew), ("kit", vibration)])
def test_what_the_accelerometer_gets_wrong_is_taken_for_no_slope_and_no_fall(name, flaw, count):
    robot = named_robot(name)
    physical = flaw(randomised(robot.physical(), np.random.default_rng(1)))
    rollout = Rollout(table_for(name), calibrated_memory(robot), physical)
    rollout.start()
    assert drive_about(rollout, count(60, 600))


def test_commands_that_change_at_random_in_mujoco(count):
    for name, floor in [("kit", "uphill"), ("balboa", "flat"), ("slow", "uphill")][: count(2, 3)]:
        robot = named_robot(name)
        rollout = MujocoRollout(robot, table_for(name), True, FLOORS[floor](robot.physical()), 0)
        rollout.start()
        assert drive_about(rollout, count(8, 100)), name


@pytest.mark.parametrize("name", ["kit", "slow", "nxtway"])
def test_it_stops_from_its_top_speed_in_three_quarters_of_a_second(name):
    rollout, _ = started(name)
    follow(rollout, 3, 0, 6)
    command(rollout.mem, 0, 0)
    rollout.run(0.75)
    for _ in range(40):
        assert abs(rollout.world.speed) < 0.05
        rollout.run(0.05)


def test_full_commands_in_mujoco(count):
    for name in ("kit", "slow", "edumip", "nxtway", "balboa")[: count(1, 5)]:
        robot = named_robot(name)
        rollout = MujocoRollout(robot, table_for(name), True, robot.physical(), 0)
        rollout.start()
        for speed, turn in FULL_COMMANDS[: count(2, 8)]:
            follow(rollout, speed, turn, count(2, 8))


def test_a_duty_limit_lowers_the_top_speed():
    rollout, free_speed = started("kit")
    rollout.mem.settings.duty_limit = fixed(Duty, 0.5)
    assert follow(rollout, 3, 0, 6)[0] == pytest.approx(0.36 * free_speed, rel=0.1)


def test_a_board_says_its_limits_and_refuses_only_absurd_commands():
    with running(bytes(table_for("kit"))) as robot:
        assert (robot.status().max_speed, robot.status().max_turn) == pytest.approx((0.748, 4), abs=0.02)
        robot.drive(3, -4)
        with pytest.raises(TeeterError, match="limits are 3 and 4"):
            robot.drive(3.1, 0)
