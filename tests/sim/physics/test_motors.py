"""Steppers, and encoders with one phase or none, in our physics and in MuJoCo."""

import math

import pytest

from teeter.robot_file import load_robot
from teeter_sim.mujoco_world import MujocoWorld
from teeter_sim.world import World

STEPPER, KIT = load_robot("stepper").physical(), load_robot("kit").physical()
worlds = pytest.mark.parametrize("kind", [World, MujocoWorld])


def balance(world, seconds, speed=0.0):
    """On the true state, with a hand-tuned acceleration."""
    tilt = world.tilt
    for _ in range(round(seconds / 0.005)):
        rate, tilt = (world.tilt - tilt) / 0.005, world.tilt
        lean = tilt + 0.1 * rate + max(-0.15, min(0.15 * (world.speed - speed), 0.15))
        world.drive(*[max(-0.25, min(lean, 0.25))] * 2)
        world.advance(0.005)


def counted_m(world):
    return sum(world.sense()[2]) / 2 / STEPPER.counts_per_turn * math.tau * STEPPER.wheel_radius


@worlds
def test_a_steppers_duty_is_an_acceleration_and_its_pulses_are_its_travel(kind):
    world = kind(STEPPER)
    balance(world, 6, speed=0.8)
    assert world.speed == pytest.approx(0.8, abs=0.05) and abs(world.tilt) < 0.02
    assert counted_m(world) == pytest.approx(world.position, rel=0.01)

    world = kind(STEPPER)
    world.drive(0.125, 0.125)
    world.advance(0.102)  # the first 2 ms are the motors' delay
    assert counted_m(world) == pytest.approx(3.5 * 0.1**2 / 2, rel=0.03)


@worlds
def test_a_stepper_misses_steps_at_a_speed_where_its_torque_has_fallen_and_still_counts_them(kind):
    lost = []
    for corner in (2.0, 0.05):
        world = kind(STEPPER._replace(corner_speed_per_volt=corner))
        balance(world, 1.5, speed=1.5)
        lost.append(abs(counted_m(world) - world.position))
    assert lost[0] < 0.03 and lost[1] > 0.2


@worlds
def test_one_phase_counts_half_of_the_edges_and_only_upwards_and_none_counts_nothing(kind):
    seen = {}
    for phases in (2, 1, 0):
        world, seen[phases] = kind(KIT._replace(phases=phases)), [0]
        for tick in range(200):
            world.drive(*[0.3 * math.cos(tick / 15) * sign for sign in (1, -1)])
            world.advance(0.001)
            seen[phases].append(world.sense()[2][0])
    travel = sum(abs(after - before) for before, after in zip(seen[2], seen[2][1:], strict=False))
    assert travel > 20 and seen[1][-1] == pytest.approx(travel / 2, abs=2)
    assert seen[1] == sorted(seen[1]) and seen[2] != sorted(seen[2]) and not any(seen[0])
