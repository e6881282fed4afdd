"""The host's copy of a board's agent. Given the board's samples and writes, it must do exactly what the board did."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from teeter.agent.table import Table
from teeter_firmware.agent.learner import decide, learn
from teeter_firmware.control.memory import DRIVE, TURN, Memory, Sample
from teeter_firmware.control.tick import finish, step
from teeter_firmware.control.writes import apply
from teeter_firmware.records import size
from teeter_sim.jit import kernel, pointer

Write = tuple[int, int]  # an address and a value, as `teeter_firmware.control.writes` defines them

# What a tick decided, by the name of its telemetry channel.
DECISION = {
    "action_drive": Memory.actuators[DRIVE].action,
    "action_turn": Memory.actuators[TURN].action,
    "output_left": Memory.run.output[0],
    "output_right": Memory.run.output[1],
    "armed": Memory.run.armed,
}


@kernel
def _write(memory: Any, words: Any, address: int, value: int) -> None:
    apply(pointer(memory), pointer(words), address, value)


@kernel
def _run_robot(memory: Any, words: Any, halves: Any, samples: Any, watched: Any, seen: Any) -> None:
    mem, plan, cells = pointer(memory), pointer(words), pointer(halves)
    for row in range(len(samples)):
        for slot in range(samples.shape[1]):
            mem[slot] = samples[row, slot]
        step(mem, plan, cells)
        finish(mem, plan, cells)
        for column in range(len(watched)):
            seen[row, column] = mem[watched[column]]


@kernel
def _tick_other(memory: Any, words: Any, halves: Any) -> None:
    mem, plan, cells = pointer(memory), pointer(words), pointer(halves)
    decide(mem, plan, cells)
    learn(mem, plan, cells)


class Twin:
    """It works on its own copies of the memory and the table."""

    def __init__(self, mem: Memory, table: Table, watched: Iterable[int] = DECISION.values()) -> None:
        self.mem = Memory(np.array(mem.words, np.int32))
        self.table = table.copy()
        self._watched = np.array(list(watched))

    def write(self, changes: Iterable[Write]) -> None:
        for address, value in changes:
            _write(self.mem.words, self.table.plan.words, address, value)

    def run(self, samples: np.ndarray) -> np.ndarray:
        """A robot's tick for each row, which holds a raw sample. Returns the watched slots after each tick."""
        samples = np.ascontiguousarray(samples[:, : size(Sample)], np.int32)
        seen = np.empty((len(samples), len(self._watched)), np.int32)
        _run_robot(self.mem.words, self.table.plan.words, self.table.cells, samples, self._watched, seen)
        return seen

    def step(self, changes: Iterable[Write]) -> tuple[int, ...]:
        """The writes, then one tick."""
        self.write(changes)
        if self.table.is_robot:
            self.run(np.empty((1, 0)))
        else:
            _tick_other(self.mem.words, self.table.plan.words, self.table.cells)
        return tuple(self.mem.words[self._watched].tolist())
