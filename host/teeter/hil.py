"""Hardware in the loop: the host simulates, the board's real tick decides, and the host's agent checks every bit."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from teeter.agent.table import Table
from teeter.agent.twin import DECISION, Twin, Write
from teeter.errors import TeeterError
from teeter.link.client import Client
from teeter.link.lockstep import Step
from teeter.papers.randlov1998 import TASKS
from teeter.papers.randlov1998 import tasks as bicycles
from teeter.robot_file import Robot, load_robot
from teeter.training.practice import train
from teeter.training.rollout import calibrated_memory, check_fit, command
from teeter_firmware.agent.memory import FELL, RUNNING
from teeter_firmware.agent.memory import seed as seed_memory
from teeter_firmware.agent.plan import Plan
from teeter_firmware.control import writes
from teeter_firmware.control.memory import Memory, Sample, new_memory
from teeter_firmware.records import size
from teeter_firmware.units import ONE
from teeter_sim.loops.bicycle import sample
from teeter_sim.loops.robot import load_sample
from teeter_sim.physics.bicycle import ACTIONS
from teeter_sim.world import World

WATCHED = DECISION | {"fault": Memory.run.fault}
TRICK_S = 0.5
EXPLORING = 3277  # Q15: a tenth


class Plant(Protocol):
    """What the host simulates. It starts again by itself after a fall."""

    falls: int

    def sense(self) -> list[Write]:
        """The writes before the next tick."""

    def act(self, step: Step) -> None: ...


class RobotPlant:
    """A robot that is pushed, driven and made to explore, at random, so that the tick takes all its branches."""

    def __init__(self, robot: Robot, table: Table, seed: int) -> None:
        self.falls = 0
        self._world = World(robot.physical(), seed, step=table.period / np.ceil(table.period * 1000))
        self._random = np.random.default_rng(seed)
        self._period, self._next_trick = table.period, TRICK_S
        self._mem = calibrated_memory(robot, seed)
        self._due = [(int(at), self._mem[int(at)]) for at in np.flatnonzero(self._mem.words != new_memory().words)]
        self._stand_up()

    def sense(self) -> list[Write]:
        if self._world.time >= self._next_trick:
            self._next_trick += TRICK_S
            self._trick()
        load_sample(self._mem.words, *self._world.sense())
        due, self._due = self._due, []
        return [*due, *enumerate(self._mem.words[: size(Sample)].tolist())]

    def act(self, step: Step) -> None:
        self._world.drive(step.outputs[0] / ONE, step.outputs[1] / ONE)
        self._world.advance(self._period)
        if not step.armed:
            self.falls += 1
            self._stand_up()

    def _stand_up(self) -> None:
        self._world.stand(self._random.normal(0, 0.05))
        self._due += [(Memory.estimate.started, 0), (writes.ARM, 0)]

    def _trick(self) -> None:
        random, choice = self._random, self._random.integers(4)
        if choice == 0:
            self._world.push(self._world.physical.body_mass * random.normal(0, 0.15))
        elif choice == 1:
            moving = not self._mem.command.speed  # every other command is to stand, since it learns only then
            command(self._mem, moving * random.uniform(-0.3, 0.3), moving * random.uniform(-1, 1))
            self._due += [(slot, int(self._mem[slot])) for slot in (Memory.command.speed, Memory.command.turn)]
        else:
            self._due.append((writes.PLAN + Plan.epsilon, EXPLORING if choice == 2 else 0))


class BicyclePlant:
    def __init__(self, task: str, seed: int) -> None:
        self.falls = 0
        self._bicycle = bicycles.new_bicycle(task, seed)
        mem = new_memory()
        seed_memory(mem, seed)
        self._due = [(Memory.random, mem.random), (writes.RESTART, 0)]
        self._outcome = RUNNING

    def sense(self) -> list[Write]:
        words, due, self._due = sample(self._bicycle), self._due, []
        self._outcome = words[Memory.outcome]
        return [*due, *words.items()]

    def act(self, step: Step) -> None:
        if self._outcome == RUNNING:
            self._bicycle.step(min(step.actions[0], len(ACTIONS) - 1))  # a board that is wrong may say anything
        else:
            self.falls += self._outcome == FELL
            self._bicycle.reset()
            self._due.append((writes.RESTART, 0))


def prepare(
    name: str, path: Path | None = None, seed: int = 0, progress: Callable[[float], None] = lambda share: None
) -> tuple[Table, Plant]:
    """With no table given, a robot's is pretrained, and a bicycle's is empty."""
    if name in TASKS:
        table = Table.load(path) if path else bicycles.new_table(name)
        bicycles.check_fit(table, name)
        return table, BicyclePlant(name, seed)
    robot = load_robot(name)
    table = Table.load(path) if path else train(robot, seed=seed, progress=progress)
    check_fit(table, robot)
    return table, RobotPlant(robot, table, seed)


@dataclass(frozen=True)
class Result:
    ticks: int
    mismatches: int  # the sum of the next three
    ticks_differing: int
    cells_differing: int  # in the final table
    words_differing: int  # in the final memory
    first_mismatch: str | None
    cells_changed: int  # by learning on the board
    falls: int
    tick_us_median: float  # on the board; there is no IMU to read
    tick_us_max: int
    period_us: int
    ticks_per_second: float  # that the link and the board allow, by the wall clock


def run_hil(
    robot: Client, table: Table, plant: Plant, seconds: float, progress: Callable[[float], None] = lambda share: None
) -> Result:
    """The plant follows the board's actions. The board's own table and settings are back in place afterwards."""
    if robot.status().armed:
        raise TeeterError("the robot is armed: stop it first (teeter stop)")
    ticks = max(1, round(seconds / table.period))
    twin = Twin(new_memory(), table, WATCHED.values())
    tick_us, differing, first, waited_s = np.zeros(ticks, np.int32), 0, None, 0.0
    with robot.hil(table, lambda share: progress(0.05 * share)) as board:
        for tick in range(ticks):
            changes = plant.sense()
            expected, began = twin.step(changes), time.perf_counter()
            step = board.step(changes)
            waited_s += time.perf_counter() - began
            found = (*step.actions, *step.outputs, int(step.armed), step.fault)
            if found != expected:
                differing += 1
                first = first or f"at tick {tick}, " + _first_difference(list(WATCHED), found, expected)
            tick_us[tick] = step.tick_us
            plant.act(step)
            progress(0.05 + 0.9 * tick / ticks)
        mem, learned = np.frombuffer(board.memory(), "<i4"), Table(board.table(), "the board's table")
    cells, words = _differing(learned.cells[:-2], twin.table.cells[:-2]), _differing(mem, twin.mem.words)
    first = (
        first
        or _describe("cell", cells, learned.cells, twin.table.cells)
        or _describe("word", words, mem, twin.mem.words)
    )
    counts = differing, len(cells), len(words)
    return Result(
        ticks,
        sum(counts),
        *counts,
        first,
        len(_differing(learned.values, table.values)),
        plant.falls,
        float(np.median(tick_us)),
        int(tick_us.max()),
        round(table.period * 1e6),
        round(ticks / waited_s, 1),
    )


def _differing(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    return np.flatnonzero(these != those)


def _first_difference(names: list[str], found: tuple[int, ...], expected: tuple[int, ...]) -> str:
    name, board, host = next(each for each in zip(names, found, expected, strict=True) if each[1] != each[2])
    return f"{name} is {board} on the board and {host} on the host"


def _describe(kind: str, places: np.ndarray, found: np.ndarray, expected: np.ndarray) -> str | None:
    if not len(places):
        return None
    at = places[0]
    return "at the end, " + _first_difference([f"{kind} {at}"], (found[at],), (expected[at],))
