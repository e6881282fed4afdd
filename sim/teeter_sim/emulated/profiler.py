"""Times the tick on the emulated chip, by its cycles and from outside: the firmware runs no differently."""

import re
import struct
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from teeter_lowering.cache import lowered
from teeter_lowering.thumb.linking import SHARED
from teeter_sim.emulated.board import EmulatedBoard
from teeter_sim.emulated.thumb import LR, PC, RAM, SP


class Call(NamedTuple):
    name: str
    start_us: float
    stack: int
    returns_to: int


@dataclass
class Interrupt:
    start_us: float
    duration_us: float = 0.0
    total_us: dict[str, float] = field(default_factory=Counter)  # type: ignore[arg-type]
    own_us: dict[str, float] = field(default_factory=Counter)  # type: ignore[arg-type]


def _functions(ram: bytes) -> dict[int, str]:
    """The name of each function of the firmware's shared machine code, by its address."""
    listed = re.findall(r"label\((\w+)\)\s+data\(2, (.*)\)", lowered("thumb")[SHARED])
    code = [b"".join(struct.pack("<H", int(each)) for each in halfwords.split(",")) for _, halfwords in listed]
    starts = RAM + ram.index(b"".join(code)) + np.cumsum([0, *map(len, code)])
    return {int(start): name.rpartition("__")[2] for start, (name, _) in zip(starts[1:], listed[1:], strict=False)}


class Profiler:
    """From now on, follows each interrupt that runs that code. The firmware must have started."""

    def __init__(self, board: EmulatedBoard):
        self.interrupts: list[Interrupt] = []
        self._core, self._chip = board.core, board.chip
        self._names = _functions(self._core.memory[2].tobytes())
        self._idle_stops, self._stops = self._core.stops, np.array([-1, *self._names])
        self._number = 0
        self._current = Interrupt(0.0)
        self._calls: list[Call] = []
        self._core.observer = self._observe

    def _observe(self) -> None:
        number, now_us = self._chip.core.ipsr, self._chip.clock.micros
        if number != self._number and not (number and self._calls):
            self._switch(number, now_us)
        if not number:
            return
        registers = self._core.registers.tolist()
        if self._calls and (registers[PC], registers[SP]) == (self._calls[-1].returns_to, self._calls[-1].stack):
            self._leave(now_us)
        name = self._names.get(registers[PC])
        if name and not (self._calls and self._calls[-1].name == name):
            self._calls.append(Call(name, now_us, registers[SP], registers[LR] & ~1))
        self._stops[0] = self._calls[-1].returns_to if self._calls else -1

    def _leave(self, now_us: float) -> None:
        call = self._calls.pop()
        self._current.total_us[call.name] += now_us - call.start_us
        self._current.own_us[call.name] += now_us - call.start_us
        if self._calls:
            self._current.own_us[self._calls[-1].name] -= now_us - call.start_us

    def _switch(self, number: int, now_us: float) -> None:
        if self._current.total_us:
            self._current.duration_us = now_us - self._current.start_us
            self.interrupts.append(self._current)
        self._number, self._current, self._calls = number, Interrupt(now_us), []
        self._core.stops = self._stops if number else self._idle_stops
