"""The in-tick checks on many robots: they catch each fault in time, and stop no run that would have gone on."""

import math
import struct
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.agents import design, subgoal

from teeter import Pilot, empty_table
from teeter.agent.builder import assemble
from teeter.agent.table import Table
from teeter.link.reasons import stop_name
from teeter.robot.linear_model import linearise
from teeter.robot.task import robot_task
from teeter.robot_file import Robot, load_robot
from teeter.training.mujoco_rollout import MujocoRollout
from teeter.training.practice import train
from teeter.training.rollout import Rollout, calibrated_memory, command
from teeter_firmware.control import faults
from teeter_firmware.control.memory import new_memory
from teeter_firmware.drivers.imu_check import History, take_sample
from teeter_sim.physics.variation import changed, randomised
from teeter_sim.world import World


def made_up(seed):
    """A robot of 0.2 to 1.5 kg, fast or slow, strong or weak, on coarse encoders or fine."""
    uniform = np.random.default_rng(seed).uniform
    mass, radius = 0.2 * 7.5 ** uniform(), uniform(0.025, 0.05)
    body = {"mass_kg": mass, "com_height_m": uniform(0.02, 0.11), "imu_height_m": uniform(0, 0.13)}
    wheel = {"radius_m": radius, "mass_kg": mass * uniform(0.03, 0.1), "track_m": uniform(0.08, 0.2)}
    motor = {"rated_v": 9, "stall_torque_nm": mass * 9.81 * radius * uniform(0.4, 2)}
    wheel["counts_per_turn"] = 240 * 12 ** uniform()
    motor["no_load_rpm"] = uniform(0.6, 2) / radius * 60 / math.tau
    return Robot.model_validate({"body": body, "wheel": wheel, "motor": motor, "battery": {"nominal_v": 9}})


@pytest.fixture(scope="module")
def fleet(trained, count):
    """Robot, table and true figures: each robot off its description, loaded and worn, and free of all noise."""
    robots = [(load_robot(name), Table.load(trained(name))) for name in ("kit", "edumip", "nxtway")]
    robots += [(robot, train(robot)) for robot in map(made_up, range(count(0, 10)))]
    random, members = np.random.default_rng(0), []
    for robot, table in robots:
        exact = robot.physical()
        ideal = exact._replace(gyro_noise=0.0, accel_noise=0.0)
        bodies = randomised(exact, random), changed(randomised(exact, random)), ideal
        members += [(robot, table, physical) for physical in bodies]
    return members


def started(robot, table, physical, seed=0, lean=0.02, mujoco=False):
    if mujoco:
        rollout = MujocoRollout(robot, table, True, physical, seed)
        rollout.world.model.pair_friction[:, :2] = 0.7
    else:
        rollout = Rollout(table.copy(), calibrated_memory(robot, seed), physical, seed, battery_sensed=seed % 2 == 1)
    rollout.start(lean)
    return rollout


def fault(rollout):
    return stop_name(rollout.mem.run.fault)


def outcome(rollout, script, checked):
    """Run a script, which yields seconds to pass. Unchecked, the clocks never get far, so only a fall stops it."""
    for seconds in script(rollout):
        for _ in range(round(seconds / 0.05)):
            rollout.run(0.05)
            if not checked:
                signs = rollout.mem.signs
                signs.runaway_clock = 0
                for wheel in signs.wheels:
                    wheel.stall_clock = wheel.silent_clock = 0
    return fault(rollout)


def test_no_false_alarm_in_long_standing(fleet, count):
    ends, hours = Counter(), 0.0
    for seed, member in enumerate(fleet):
        rollout = started(*member, seed)
        hours += rollout.run(count(120, 3600)) / 3600
        ends[fault(rollout)] += 1
    print(f"{hours:.1f} hours: {dict(ends)}")
    assert set(ends) <= {None, "fallen"} and ends[None] > 0.9 * len(fleet)


@pytest.mark.parametrize("mujoco", [False, True])
def test_no_false_alarm_while_driving(mujoco, fleet, count):
    def tour(rollout):
        for speed, turn in ((0, 0), (0.3, 0), (0.3, 1), (-0.3, -1), (0, 1), (0, 0)):
            command(rollout.mem, speed, turn)
            yield count(1.5, 4)

    members = fleet[:: count(4, 1)] if mujoco else fleet
    possible = [one for one in members if not outcome(started(*one, mujoco=mujoco), tour, False)]
    print(f"{len(possible)} tours")
    assert len(possible) > 0.6 * len(members)
    assert [name for one in possible if (name := outcome(started(*one, mujoco=mujoco), tour, True))] == []


@pytest.mark.parametrize("offset", [0.05, -0.09, 0.13])
def test_no_false_alarm_from_a_wrong_balance_point(offset, fleet):
    for robot, table, physical in fleet:
        rollout = started(robot, table, physical._replace(balance_offset=offset), lean=0.0)
        rollout.run(8)
        assert fault(rollout) in (None, "fallen")


def push(rollout, speed):
    rollout.push(speed)


def knock(rollout, speed):
    """A blow too short for the accelerometer, as when another simulator just sets a velocity."""
    rollout.world.state["tilt_rate"] += 3 * speed
    for part in ("wheel_rate", "rotor_rate"):
        rollout.world.state[part] += speed / 2 / rollout.world.physical.wheel_radius


@pytest.mark.parametrize(("blow", "mujoco"), [(push, False), (knock, False), (push, True)])
def test_no_false_alarm_under_the_hardest_blows_that_it_can_catch(blow, mujoco, fleet, count):
    caught, alarms = 0, []
    for index, member in enumerate(fleet[:: count(5, 1)] if mujoco else fleet):
        low, high = 0.0, (-1) ** index * 2 * linearise(member[2]).free_speed
        for _ in range(count(5, 7)):
            speed = (low + high) / 2

            def script(rollout, speed=speed):
                yield 0.5
                blow(rollout, speed)
                yield 2.5

            if outcome(started(*member, mujoco=mujoco), script, False):
                high = speed
            else:
                low, caught = speed, caught + 1
                # The clocks also pause learning, so the two runs differ a little, and one at the limit may just fall.
                if (name := outcome(started(*member, mujoco=mujoco), script, True)) not in (None, "fallen"):
                    alarms.append((index, speed, name))
    print(f"{caught} blows caught")
    assert caught and alarms == []


def lifted(rollout, random):
    rollout.world.lift(random.choice([-1, 1]) * random.uniform(0.05, 0.4))


def dragging_a_hand(rollout, random):
    rollout.world.hold(random.choice([-1, 1]) * random.uniform(0.1, 0.3))
    while rollout.standing and abs(rollout.world.speed) < linearise(rollout.world.physical).free_speed / 2:
        assert rollout.run(0.01) or not rollout.standing


def jammed(rollout, random):
    rollout.world.block_wheels()
    rollout.world.hold(random.choice([-1, 1]) * random.uniform(0.15, 0.4))


@pytest.mark.parametrize(
    ("inject", "names", "limit_s"),
    [
        (lifted, {"picked_up", "runaway"}, 0.5),
        (dragging_a_hand, {"runaway", "picked_up"}, 0.5),
        (jammed, {"stalled"}, 1.0),
    ],
)
def test_robots_of_all_kinds_are_stopped_in_time(inject, names, limit_s, fleet, count):
    random, times, ends, gave_way = np.random.default_rng(1), [], Counter(), 0
    for seed, member in enumerate(fleet * count(2, 5)):
        rollout = started(*member, seed)
        rollout.run(random.uniform(2, 3))
        if rollout.standing:
            inject(rollout, random)
            seconds = rollout.run(3)
            if inject is dragging_a_hand and rollout.standing and abs(rollout.world.speed) < member[0].top_speed / 3:
                gave_way += 1  # it slowed down again under the hand, so there was no runaway to find
                continue
            times.append(seconds)
            ends[fault(rollout)] += 1
    assert gave_way <= len(times) / 10
    late = sum(time > limit_s for time in times)
    print(f"median {np.median(times):.2f} s, worst {max(times):.2f} s, {late} late: {dict(ends)}")
    assert late <= max(3, 0.06 * len(times)) and max(times) < 2.5 and set(ends) <= names


def of_kind(kind):
    return (
        load_robot("stepper")
        if kind == "stepper"
        else load_robot("kit").model_copy(update={"wiring": {"encoders": kind}})
    )


def test_a_robot_that_thrashes_on_an_empty_table_has_fallen_or_goes_on():
    ends = Counter()
    for seed in range(80):
        encoders = ("two-phase", "one-phase", "none")[seed % 3]
        robot = made_up(seed // 3).model_copy(update={"wiring": {"encoders": encoders}})
        robot = robot if seed < 60 else of_kind("stepper")
        physical = changed(randomised(robot.physical(), np.random.default_rng(seed)))
        rollout = started(robot, empty_table(robot), physical, seed)
        for _ in range(4):
            rollout.run(3)
            ends[fault(rollout)] += 1
            rollout.start(0.02)
    print(dict(ends))
    assert set(ends) <= {None, "fallen", "runaway"} and ends["runaway"] < 5 < ends["fallen"]


def blocked_and_pushed(rollout, random):
    rollout.world.block_wheels()
    rollout.push(0.2)


@pytest.mark.parametrize(
    ("kind", "inject", "name"),
    [
        ("one-phase", lifted, "picked_up"),
        ("one-phase", jammed, "stalled"),
        ("none", lifted, "picked_up"),
        ("none", jammed, "picked_up"),  # nothing shows that the wheels are still
        ("stepper", lifted, "picked_up"),
        ("stepper", blocked_and_pushed, "stalled"),
    ],
)
def test_other_motors_and_encoders_are_stopped_too(kind, inject, name):
    robot = of_kind(kind)
    rollout = started(robot, train(robot), robot.physical())
    assert rollout.run(4) == pytest.approx(4)
    inject(rollout, np.random.default_rng(0))
    assert rollout.run(2) < 1 and fault(rollout) == name


def test_a_stepper_that_misses_steps_on_one_side_is_found_from_the_gyro():
    robot = of_kind("stepper")
    world, pilot = World(robot.physical()), Pilot(robot, train(robot))
    pilot.drive(0.4, 0)
    while pilot.armed and world.time < 6:
        left, right = pilot.step(*world.sense())
        if world.time > 4:  # the left one's field runs on, and no longer pulls it
            world.state["slipped"][0] += pilot.period * world.state["field_rate"][0] * 0.6
        world.drive(left, right)
        world.advance(pilot.period)
    assert pilot.memory.run.fault == faults.STALLED and 4 < world.time < 5


@pytest.mark.parametrize("flicker", [0, 1])
def test_an_encoder_with_both_wires_or_one_wire_off_is_named(flicker, trained):
    world, pilot = World(load_robot("kit").physical()), Pilot("kit", trained())
    pilot.drive(0.1, 0)
    while pilot.armed and world.time < 3:
        gyro, accel, (left, right), volts = world.sense()
        world.drive(*pilot.step(gyro, accel, (left, right >> 1 & flicker), volts))
        world.advance(pilot.period)
    assert pilot.memory.run.fault == faults.RIGHT_ENCODER


def test_counts_that_wrap_change_no_duty(trained):
    runs = []
    for offset in (0, 32760, 65530, 2**31 - 5):
        world, pilot, duties = World(load_robot("kit").physical(), tilt=0.1), Pilot("kit", trained()), []
        for _ in range(400):
            gyro, accel, (left, right), volts = world.sense()
            duties.append(pilot.step(gyro, accel, (left + offset, right - offset), volts))
            world.drive(*duties[-1])
            world.advance(pilot.period)
        runs.append(duties)
    assert pilot.armed and all(duties == runs[0] for duties in runs)


@pytest.mark.parametrize("volts", [None, 0.0, 3.3, 11.1, 48.0])
def test_a_perfect_imu_at_rest_and_any_voltage_are_no_fault_to_a_pilot(volts, trained):
    pilot = Pilot("kit", trained())
    world = World(load_robot("kit").physical()._replace(gyro_noise=0.0, accel_noise=0.0))
    for _ in range(1000):
        world.drive(*pilot.step(*world.sense()[:3], volts))
        world.advance(pilot.period)
    assert pilot.armed


def test_lying_on_its_side_is_a_fall_and_a_new_run_starts_clean(trained):
    pilot = Pilot("kit", trained())
    for _ in range(2):
        ticks = 0
        while pilot.armed and ticks < 100:
            pilot.step((0, 0, 0), (0, 9.81, 0), (0, 0))
            ticks += 1
        assert pilot.memory.run.fault == faults.FALLEN and 0.02 < ticks * pilot.period <= 0.05
        pilot.reset()


def vetted(samples):
    """For each sample: the verdict, and the words that the estimator gets."""
    mem, history, results = new_memory(), History(), []
    for sample in samples:
        assert take_sample(mem, history, struct.pack(">6h", *sample), bytes(range(12))) == (history.verdict == 0)
        results.append((history.verdict, list(mem.words[:6])))
    return results


@given(st.lists(st.integers(-32768, 32767), min_size=6, max_size=6))
def test_one_garbled_read_moves_the_gyro_by_little_and_the_next_is_believed(noise):
    before, after = [5, 900, -3, 40, 10, 8200], [6, 950, -2, 45, 12, 8180]
    _, (verdict, words), last = vetted([before, noise, after])
    assert words == before if verdict else abs(words[1] - before[1]) <= 8192
    assert last == (0, after) or not verdict


def test_a_true_jump_of_the_gyro_is_believed_a_tick_later():
    verdicts = [verdict for verdict, _ in vetted([[0, rate, 0, 0, 0, 8192] for rate in (0, 20000, 21000, 22000)])]
    assert verdicts == [0, faults.IMU_GARBLED, 0, 0]


def test_a_slow_imu_under_a_fast_tick_is_not_frozen():
    samples = [[0, int(tick * 208 / 500), 0, 0, 0, 8192] for tick in range(500)]
    assert not any(verdict for verdict, _ in vetted(samples))


def test_a_table_that_only_steers_is_checked_like_any_other():
    kit = load_robot("kit")
    steering = design(subgoals=[subgoal(actions=[1], channel="turn")])
    rollout = Rollout(assemble(steering, robot_task(kit)), calibrated_memory(kit), kit.physical())
    rollout.start()
    rollout.world.hold(0.0)
    rollout.world.block_wheels()
    assert rollout.run(2) < 1 and fault(rollout) == "stalled"
