"""The estimator and the mixer against the truth."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from teeter.agent.builder import assemble
from teeter.agent.default_design import default_design
from teeter.agent.table import Table
from teeter.robot.task import robot_task
from teeter.robot_file import load_robot
from teeter.training.rollout import Rollout, calibrated_memory, command
from teeter_firmware import arithmetic
from teeter_firmware.agent.plan import STATES
from teeter_firmware.control import estimator, memory, mixer
from teeter_firmware.control.memory import Memory
from teeter_firmware.control.robot_plan import RobotPlan
from teeter_firmware.records import fixed, real
from teeter_firmware.units import ONE, Force, GyroBias

KIT = load_robot("kit")
PLAN = RobotPlan(assemble(default_design(), robot_task(KIT)).buffer)


def at_rest(tilt):
    mem = memory.new_memory()
    mem.sample.accel[0] = round(-fixed(Force, 1) * math.sin(tilt))
    mem.sample.accel[2] = round(fixed(Force, 1) * math.cos(tilt))
    return mem


@given(value=st.integers(-(2**30), 2**30), limit=st.integers(0, 2**30), bits=st.integers(1, 24))
def test_the_small_steps_are_what_they_say(value, limit, bits):
    assert arithmetic.clamp(value, limit) == max(-limit, min(limit, value))
    assert arithmetic.magnitude(value) == abs(value)
    assert arithmetic.rounded(value, bits) == math.floor(value / 2**bits + 0.5)


@given(tilt=st.floats(-1.7, 1.7))
def test_the_first_sample_gives_the_tilt(tilt):
    mem = at_rest(tilt)
    estimator.sense(mem, PLAN)
    assert mem.state.tilt / ONE == pytest.approx(tilt, abs=0.001 if abs(tilt) < 1 else 0.01)


def test_the_pitch_bias_is_found_at_rest():
    mem = at_rest(0.2)
    mem.sample.gyro[1] = 164  # 5 degrees a second
    for _ in range(8000):
        estimator.sense(mem, PLAN)
    assert math.degrees(mem.settings.pitch_bias / 2**25) == pytest.approx(5, abs=0.1)
    assert mem.state.tilt / ONE == pytest.approx(0.2, abs=0.002)


@given(start=st.integers(-(2**31), 2**31 - 1000), step=st.integers(-20, 20))
def test_where_the_counts_wrap_changes_nothing(start, step):
    def states(first):
        mem = at_rest(0)
        for count in range(12):
            mem.sample.counts[0] = mem.sample.counts[1] = (first + count * step + 2**31) % 2**32 - 2**31
            estimator.sense(mem, PLAN)
        return mem.values[:STATES]

    assert states(start) == states(65530) == states(0)


def test_the_states_follow_a_robot_that_is_pushed_and_driven(trained):
    physical = KIT.physical()._replace(balance_offset=math.radians(2), gyro_bias=0.01)
    rollout = Rollout(Table.load(trained()), calibrated_memory(KIT), physical)
    height = real(RobotPlan.lever, PLAN.lever) / real(RobotPlan.step, PLAN.step)
    mem, world, errors = rollout.mem, rollout.world, []
    rollout.start()
    rollout.run(20)
    rollout.push(0.2)
    rollout.run(2)
    command(mem, 0.2, 1.0)
    for _ in range(600):
        speed = world.speed + (height - physical.wheel_radius) * world.state["tilt_rate"]
        truth = world.tilt, speed, np.diff(world.state["wheel_rate"])[0] * physical.wheel_radius / physical.track
        rollout.run(0.005)
        errors.append(
            mem.words[[Memory.state.tilt, Memory.estimate.ground_speed, Memory.estimate.turn_rate]] / [ONE, 8192, 2048]
            - truth
        )
    assert np.all(np.sqrt(np.mean(np.square(errors), axis=0)) < [math.radians(0.4), 0.02, 0.1])


duties = st.integers(-ONE, ONE)


@given(
    drive=duties, turn=duties, deadband=st.integers(0, ONE // 2), limit=st.integers(0, ONE), mv=st.integers(0, 65535)
)
def test_the_mixer_is_within_a_few_steps_of_its_formula(drive, turn, deadband, limit, mv):
    mem = memory.new_memory()
    mem.settings.deadband[0] = mem.settings.deadband[1] = deadband
    mem.settings.duty_limit, mem.sample.battery, mem.settings.motors_swapped, mem.settings.motor_sign[0] = (
        limit,
        mv,
        1,
        -1,
    )
    mixer.mix(mem, PLAN, drive, turn)
    turn = np.clip(turn, abs(drive) - ONE, ONE - abs(drive))
    scale = np.clip(11100 / mv, 0.5, 2) if mv else 1
    left, right = (
        np.sign(duty) * min(limit, scale * (deadband + abs(duty) * (1 - deadband / ONE)))
        for duty in (drive - turn, drive + turn)
    )
    assert list(mem.run.output) == pytest.approx([right, -left], abs=10)
    assert max(map(abs, mem.run.output)) <= limit


def test_turning_it_by_hand_leaves_the_yaw_bias_alone():
    mem = at_rest(0.2)
    mem.settings.yaw_bias = 1234
    for tick in range(400):
        mem.sample.gyro[2], mem.sample.counts[0] = 3000 * (tick < 200), max(tick - 200, 0)  # in the air; then one wheel
        estimator.sense(mem, PLAN)
    assert mem.settings.yaw_bias == 1234


def test_the_yaw_bias_is_found_while_it_stands(trained):
    rollout = Rollout(Table.load(trained()), calibrated_memory(KIT), KIT.physical()._replace(gyro_bias=0.03))
    rollout.start()
    rollout.run(20)
    assert real(GyroBias, rollout.mem.settings.yaw_bias) == pytest.approx(0.03, abs=0.002)


@given(lateness=st.lists(st.integers(-32, 160), min_size=1, max_size=10))
def test_the_tilt_follows_the_time_that_has_really_passed(lateness):
    mem = at_rest(0)
    estimator.sense(mem, PLAN)
    mem.sample.accel[2], mem.sample.gyro[1] = 0, 1879  # falling freely, so that only the gyro counts: 1 rad/s
    for mem.sample.lateness in lateness:
        estimator.sense(mem, PLAN)
    assert mem.state.tilt / ONE == pytest.approx(0.005 * sum(1 + late / 32 for late in lateness), abs=0.0005)
