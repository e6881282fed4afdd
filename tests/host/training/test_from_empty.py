"""It learns to stand and to drive from an empty table, on unseen robots of which it knows only the wheels."""

import numpy as np
import pytest
from support import ROOT
from support.lives import UNSEEN, flawed, learned, play, pretrained, short, skills
from support.robots import named_robot, wide_robot

from teeter import empty_table
from teeter_sim.physics.conditions import CONDITIONS


def campaign(robots, *named, mujoco=False):
    """Each one's falls, tilt in degrees, position in m and duty."""
    lives = [learned(robot, flawed(robot, seed, *named), seed, mujoco) for seed, robot in enumerate(robots)]
    tilt, position, _, duty, _ = np.transpose([figures for _, _, figures in lives])
    falls, tilt = np.array([falls for _, falls, _ in lives]), np.degrees(tilt)
    print(
        f"{named}: falls {np.median(falls)}, within 5 {np.mean(falls <= 5):.0%}; tilt {np.median(tilt):.2f}, "
        f"within 1 degree {np.mean(tilt < 1):.0%}; position {np.median(position):.3f}; duty {np.median(duty):.1%}"
    )
    return falls, tilt, position, duty


def unseen(count, **wiring):
    return [wide_robot(UNSEEN + number).model_copy(update={"wiring": wiring}) for number in range(count)]


def test_nothing_of_a_body_reaches_the_table():
    kit = named_robot("kit")
    heavy = kit.model_dump()
    heavy["body"] |= {"mass_kg": 2, "com_height_m": 0.12, "pitch_inertia_kgm2": 0.02}
    heavy["motor"] |= {"stall_torque_nm": 2, "rotor_inertia_kgm2": 0.001}
    one, other = empty_table(kit), empty_table(kit.model_validate(heavy))
    assert one.buffer[12 : one.about_start] == other.buffer[12 : other.about_start]
    assert not empty_table(short(kit)).values.any() and len(one) <= 8192


@pytest.mark.parametrize("mujoco", [False, True])
def test_it_stands_after_a_fall_or_two(mujoco, count):
    falls, tilt, _, duty = campaign(unseen(count(7, 60) if mujoco else count(60, 300)), mujoco=mujoco)
    assert np.median(falls) == 0 and np.mean(falls <= 5) >= 0.95
    assert np.median(tilt) <= 0.21 and np.median(duty) <= 0.055


@pytest.mark.parametrize("name", CONDITIONS)
def test_it_stands_in_any_one_condition(name, count):
    _, tilt, _, _ = campaign(unseen(count(20, 100)), name)
    assert np.mean(tilt < 1) >= (0.6 if name in ("carpet", "vibration") else 0.8)


def test_five_minutes_of_commands_make_it_as_able_as_a_pretrained_table(count):
    ratios, falls = [], 0
    for number in range(count(5, 20)):
        robot, table = pretrained(number)
        physical = flawed(robot, number)
        rollout, _, _ = learned(robot, physical, number)
        falls += play(rollout, robot, 300, number)
        ratios.append(np.divide(skills(robot, rollout.table, physical), skills(robot, table, physical)))
    print("speed, turn and push:", np.median(ratios, axis=0), "worst", np.min(ratios, axis=0), "falls", falls)
    assert np.all(abs(np.median(ratios, axis=0)[:2] - 1) < 0.1) and np.median(ratios, axis=0)[2] > 0.9


def test_one_phase_is_enough(count):
    _, tilt, position, _ = campaign(unseen(count(20, 100), encoders="one-phase"))
    assert np.mean((tilt < 0.5) & (position < 0.05)) >= 0.9


def test_it_stands_with_no_encoders(count):
    _, tilt, position, _ = campaign(unseen(count(20, 100), encoders="none"))
    print(f"{np.mean((tilt < 1.5) & (position < 0.3)):.0%} within 1.5 degrees and 30 cm")
    assert np.mean((tilt < 1.5) & (position < 0.3)) >= 0.8


def test_steppers_stand_within_ten_falls(count):
    falls, tilt, position, _ = campaign([named_robot("stepper")] * count(20, 100))
    print(f"{np.mean(falls <= 10):.0%} within 10 falls")
    assert np.mean((falls <= 10) & (tilt < 0.3) & (position < 0.02)) >= 0.9


def test_the_agent_with_no_hint_falls_many_times_and_then_stands():
    kit = named_robot("kit")
    lives = [learned(kit, flawed(kit, seed), seed, False, ROOT / "examples/no_hint.toml", 1000) for seed in range(9)]
    assert 10 < np.median([falls for _, falls, _ in lives]) < 1000
