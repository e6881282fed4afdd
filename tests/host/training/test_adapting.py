"""A pretrained table that goes on learning: it cures flaws, forgets the cures, and spoils no skill."""

import math

import numpy as np
import pytest
from support.lives import FOUR_FLAWS, flawed, play, pretrained, rollout_of, skills
from support.robots import named_robot, table_for

from teeter.training.practice import train
from teeter.training.trials import stand
from teeter_sim.physics.conditions import carpet, drift, flex, late, vibration


def after(robot, table, physical, seconds, learn=True):
    """The table after so long, and how it then stands. A fall gives a tilt of 90 degrees."""
    rollout = rollout_of(robot, table, physical, learn=learn)
    stand(rollout, 0.03, seconds)
    run = stand(rollout, 0.03, 30)
    return rollout.table, run if run.stood else run._replace(tilt=math.pi / 2)


@pytest.mark.parametrize(("named", "most"), [((), 1.05), (("wear",), 0.7), (FOUR_FLAWS, 1)], ids=str)
def test_a_minute_of_learning_against_the_frozen_table(named, most):
    ratios = []
    for number in range(20):
        robot, table = pretrained(number)
        learning, frozen = (after(robot, table, flawed(robot, number, *named), 60, on)[1] for on in (True, False))
        ratios.append(learning.tilt / frozen.tilt)
    print(f"{np.median(ratios):.2f} of the frozen table's tilt, and at worst {max(ratios):.2f}")
    assert np.median(ratios) <= most


@pytest.mark.parametrize("named", [("wear",), ("backlash",), FOUR_FLAWS], ids=str)
def test_two_minutes_after_a_flaw_has_gone_it_is_like_a_fresh_table(named, count):
    ratios = []
    for number in range(count(5, 20)):
        robot, table = pretrained(number)
        adapted, _ = after(robot, table, flawed(robot, number, *named), 60)
        mended, fresh = (after(robot, each, flawed(robot, number), 120)[1] for each in (adapted, table))
        ratios.append((mended.tilt / fresh.tilt, mended.duty / fresh.duty))
    print(f"tilt and duty {np.median(ratios, axis=0).round(2)} of a fresh table's")
    assert np.all(np.median(ratios, axis=0) <= [1.1, 1.4])


def test_commands_and_pushes_spoil_no_skill(count):
    tilts, changes, ratios, falls = [], [], [], 0
    for number in range(count(5, 20)):
        robot, table = pretrained(number)
        physical = flawed(robot, number)
        rollout = rollout_of(robot, table, physical)
        rollout.start()
        falls += play(rollout, robot, count(600, 3600), number)
        used, frozen = after(robot, rollout.table, physical, 60)[1], after(robot, table, physical, 60, False)[1]
        tilts.append(used.tilt / frozen.tilt)
        changes.append(used.duty_change)
        ratios.append(np.divide(skills(robot, rollout.table, physical), skills(robot, table, physical)))
    print(
        f"{falls} falls; tilt {np.median(tilts):.2f}, duty change {np.median(changes):.1%}, {np.median(ratios, axis=0)}"
    )
    assert falls <= count(0, 25) and np.median(tilts) <= 1.1 and np.median(changes) <= 0.025
    assert np.all(abs(np.median(ratios, axis=0)[:2] - 1) < 0.1) and np.median(ratios, axis=0)[2] > 0.9


def test_waggling_the_stick_leaves_no_lasting_mark():
    robot, table = named_robot("kit"), table_for("kit")
    rollout = rollout_of(robot, table, flawed(robot, 0))
    rollout.start()
    for swing in range(40):
        rollout.mem.command.speed = 20_000 * (-1) ** swing
        rollout.run(0.1)
    waggled, fresh = (after(robot, each, flawed(robot, 0), 120)[1] for each in (rollout.table, table))
    assert rollout.standing and waggled.tilt < 1.1 * fresh.tilt


HARDSHIPS = {
    "a 10 degree slope": lambda robot: robot._replace(slope=math.radians(10)),
    "twice the mass": lambda robot: robot._replace(
        body_mass=2 * robot.body_mass, pitch_inertia=2 * robot.pitch_inertia
    ),
    "a 50% deadband": lambda robot: robot._replace(deadband=0.5),
    "20 ms of delay": lambda robot: late(robot, 0.02),
    "40 counts a turn": lambda robot: robot._replace(counts_per_turn=40),
    "carpet": carpet,
    "vibration": vibration,
    "gyro drift": drift,
    "an 18 Hz frame": lambda robot: flex(robot, 18),
    "a 25 Hz frame": lambda robot: flex(robot, 25),
}
ROUGH = ("a 50% deadband", "vibration")


@pytest.mark.parametrize("hardship", HARDSHIPS)
def test_it_stands_calmly_in_mujoco_with(hardship, count):
    for name in ("kit", "edumip", "nxtway")[: count(1, 3)]:
        robot = named_robot(name)
        physical, table = HARDSHIPS[hardship](flawed(robot, 0)), table_for(name)
        if "counts" in hardship:
            robot = robot.model_copy(update={"wheel": robot.wheel.model_copy(update={"counts_per_turn": 40})})
            table = train(robot)
        rollout = rollout_of(robot, table, physical, mujoco=True)
        stand(rollout, 0.02, 15)
        tilt, *_, change = rollout.measure(10)
        assert rollout.standing and math.degrees(tilt) < 2.5 and (change < 0.05 or hardship in ROUGH), name


@pytest.mark.parametrize("hand", ["hold", "lift"])
@pytest.mark.parametrize("tilt", [0.0, 0.05, 1.45])
def test_a_hand_does_the_table_no_lasting_harm(hand, tilt):
    robot, table = named_robot("kit"), table_for("kit")
    rollout = rollout_of(robot, table, flawed(robot, 0))
    stand(rollout, 0.0, 10)
    getattr(rollout.world, hand)(tilt)
    rollout.run(30)
    held, fresh = (after(robot, each, flawed(robot, 0), 60)[1] for each in (rollout.table, table))
    assert held.tilt < 1.25 * fresh.tilt
