"""The compiled agent gives the same bits on every instruction set as its source does under CPython.

CPython's integers do not overflow, so agreement at the extremes also shows that nothing overflows on a chip.
"""

import math
import random
from array import array
from pathlib import Path

import pytest
from instruction_sets import TARGETS, run, script
from instruction_sets.image import Image
from instruction_sets.script import ARM, DECIDE, END, NOTE, SET, SET_PLAN, TICK, play

from teeter import Pilot
from teeter.agent.builder import assemble
from teeter.agent.design import Design
from teeter.agent.table import Table
from teeter.robot.task import robot_task
from teeter.robot_file import load_robot
from teeter_firmware.agent.memory import ARRIVED, FELL, RUNNING, Actuator
from teeter_firmware.agent.plan import MAX_GRIDS, STATES, Plan
from teeter_firmware.control.memory import DRIVE, TURN, Memory, new_memory
from teeter_firmware.control.robot_plan import RobotPlan
from teeter_firmware.records import fixed
from teeter_firmware.units import LIMIT, ONE, Force
from teeter_lowering.scopes import module_paths, read_scope, scope_of
from teeter_sim.parts.wiring import MOUNTS
from teeter_sim.world import World

WATCHED = [
    channel + slot
    for channel in (Memory.actuators[DRIVE], Memory.actuators[TURN])
    for slot in (Actuator.action, Actuator.td_error)
]
NOTES = [
    (NOTE, slot, 0)
    for slot in (
        *WATCHED,
        Memory.run.output[0],
        Memory.run.output[1],
        Memory.state.tilt,
        Memory.state.speed,
        Memory.run.fault,
    )
]

RATES = (Plan.alpha, Plan.shared_alpha, Plan.gamma, Plan.lambda_, Plan.epsilon, Plan.shrink)
PLAN_RANGES = dict.fromkeys(RATES, (0, 2 * ONE)) | {
    Plan.algorithm: (0, 1),
    Plan.accumulating: (0, 1),
    Plan.reach: (0, 31),
}
SAMPLE_RANGES = dict.fromkeys(range(Memory.sample.counts[0]), (-32768, 32767)) | dict.fromkeys((6, 7, 8), (0, 65535))
SETTING_RANGES = {
    Memory.settings.gyro_step: (1, 8191),
    Memory.command.speed: (-8192, 8192),
    Memory.command.turn: (-8192, 8192),
    Memory.settings.balance_point: (-ONE // 2, ONE // 2),
    Memory.settings.duty_limit: (0, ONE),
    **dict.fromkeys((Memory.settings.deadband[0], Memory.settings.deadband[1]), (0, ONE // 2)),
    **dict.fromkeys((Memory.settings.pitch_bias, Memory.settings.yaw_bias), (-12 << 20, 12 << 20)),
    **dict.fromkeys((Memory.settings.encoders_swapped, Memory.settings.motors_swapped), (0, 1)),
}
STATE_RANGES = dict.fromkeys(range(Memory.values[0], Memory.values[STATES]), (-LIMIT, LIMIT))
STATE_RANGES |= {Memory.task_reward: (-2 << 18, 2 << 18)}


def extremes(pick, operation, ranges):
    return [(operation, at, pick.choice([*ends, *ends, pick.randint(*ends)])) for at, ends in ranges.items()]


def demanding_table(pick):
    """Every kind of feature, subgoals that take turns, the most grids and actions, and cells at their limits."""
    terms = {"tilt": 3.9, "rate": -0.4, "speed": 1.9, "position": 3.9}
    kinds = ("sum", "abs", "square", "norm")
    features = {
        f"{kind}{change:d}": {"kind": kind, "of": terms, "change": change} for kind in kinds for change in (False, True)
    }
    common = {
        "actions": [index / 15 for index in range(-15, 16)],
        "grids": [{"thresholds": {"tilt": [0.1 * index], "norm0": [0.5, 1.5]}} for index in range(MAX_GRIDS)],
        "weights": {name: pick.choice([-7.99, 7.99, 0.01]) for name in features},
        "done_reward": 2,
        "fail_reward": -2,
    }
    catch = {"applies": {"value": "tilt", "low": 0.5}, "ends": {"value": "rate", "high": -1}}
    subgoals = [{"name": "catch", **catch}, {"name": "stand", "mirror": "tilt"}, {"name": "steer", "channel": "turn"}]
    design = {"features": features, "subgoals": [common | subgoal for subgoal in subgoals]}
    table = assemble(Design.model_validate(design), robot_task(load_robot("kit")))
    return at_its_limits(table, pick)


def at_its_limits(table, pick):
    table = table.copy()
    for index in range(table.plan.first_cell, table.plan.end_cell):
        table.cells[index] = pick.choice([0, 65535, pick.randrange(65536)])
    return table


def balancing(table, ticks, _pick):
    """The samples of a robot that recovers from a lean."""
    robot = load_robot("kit")
    world, pilot = World(robot.physical(), tilt=0.09), Pilot(robot, table)
    yield from [(SET_PLAN, Plan.epsilon, ONE // 2), (ARM, 0, 0)]
    for _ in range(ticks):
        gyro, accel, counts, volts = sample = world.sense()
        words = [math.degrees(rate) * 32.8 for rate in gyro] + [force / 9.81 * fixed(Force, 1) for force in accel]
        words += [count & 65535 for count in counts] + [volts * 1000]
        yield from [*((SET, at, round(word)) for at, word in enumerate(words)), (TICK, 0, 0), *NOTES]
        world.drive(*pilot.step(*sample))
        world.advance(pilot.period)


def shaken(_table, ticks, pick):
    """Sensors at the ends of their ranges, some for a while, with every setting at its own."""
    for tick in range(ticks):
        if tick % 10 == 0:
            yield from extremes(pick, SET, SETTING_RANGES) + extremes(pick, SET_PLAN, PLAN_RANGES)
            yield from [(SET, Memory.settings.mount[axis], value) for axis, value in enumerate(pick.choice(MOUNTS))]
            yield from [
                (SET, Memory.settings.fall_tilt, 5 * ONE // 4),
                (SET, Memory.estimate.started, pick.getrandbits(1)),
                (ARM, 0, 0),
            ]
        if tick == 0 or pick.random() < 0.3:
            yield from extremes(pick, SET, SAMPLE_RANGES)
        yield from [(TICK, 0, 0), *NOTES]


def any_task(_table, ticks, pick):
    """States and rewards at the ends of their ranges, straight into the agent."""
    for tick in range(ticks // 2):
        if tick % 15 == 0:
            yield from [*extremes(pick, SET_PLAN, PLAN_RANGES), (ARM, 0, 0)]
        if pick.random() < 0.5:
            yield from extremes(pick, SET, STATE_RANGES)
        outcome = pick.choice([FELL, ARRIVED]) if tick % 15 == 14 else RUNNING
        yield from [(SET, Memory.outcome, outcome), (DECIDE, 0, 0), *NOTES]


@pytest.fixture(scope="module")
def cases(trained, count):
    """For each run, the memory, table and script that go in, and what CPython makes of them."""
    pick, made = random.Random(0), []
    shipped = Table.load(trained("kit"))
    runs = [(shipped, balancing), (shipped, shaken), (demanding_table(pick), shaken), (demanding_table(pick), any_task)]
    runs += [(at_its_limits(shipped, pick), shaken), (at_its_limits(shipped, pick), any_task)]
    for table, operations in runs * count(1, 4):
        words = [word for operation in operations(table, count(120, 600), pick) for word in operation]
        mem, buffer, steps = new_memory(), bytearray(bytes(table)), array("i", [*words, END])
        before = bytes(mem), b"", bytes(buffer), bytes(steps)
        play(mem, RobotPlan(buffer), memoryview(buffer).cast("H"), steps)
        cells = slice(2 * table.plan.first_cell, None)
        assert operations is shaken or buffer[cells] != before[2][cells], "nothing was learned"
        made.append((operations.__name__, before, bytes(mem) + buffer + bytes(steps)))
    return made


@pytest.mark.parametrize(("arch", "own"), TARGETS)
def test_machine_code_matches_cpython(arch, own, cases, tmp_path):
    scopes = [scope_of(name) for name in module_paths() if ".agent." in name or ".control." in name]
    image = Image(arch, [*scopes, read_scope("script", Path(script.__file__))], own)
    for name, before, expected in cases:
        words = zip(array("i", run(image, tmp_path, *before)), array("i", expected), strict=True)
        differences = [(index, *pair) for index, pair in enumerate(words) if pair[0] != pair[1]]
        assert not differences[:5], f"{name}: (word, {arch}, CPython), counting through mem, table and script"
