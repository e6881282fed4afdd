"""The encoders on an RP2040 or RP2350, counted by the state machines of PIO 0."""

# Viper calls every Python value an `object`.
# mypy: disable-error-code="has-type, misc"

from array import array

from machine import Pin
from rp2 import PIO, StateMachine

from ..control.memory import Memory
from ..dialect import micropython, ptr16
from .quadrature import REPORT, count_both_ways, count_down


class Encoders:
    """`wheels` has the pins of each: A and B, or A alone."""

    def __init__(self, wheels: list[list[Pin]]) -> None:
        self._machines: list[StateMachine] = []
        self._program = count_both_ways if len(wheels[0]) == 2 else count_down
        words = array("H", [0, 0, 0, 0])
        calls: list = []
        for pins in wheels:
            if len(pins) == 1:
                calls += [id, id, None]  # no machine: its word stays 0, and the one that counts down is taken from it
            for own, other in zip(pins, reversed(pins)):
                machine = StateMachine(len(self._machines), self._program, in_base=own, jmp_pin=other)
                machine.active(1)
                self._machines.append(machine)
                word = len(calls) // 3
                calls += [machine.exec, machine.get, memoryview(words)[word : word + 1]]
        self.travel = count, tuple(calls), words

    def close(self) -> None:
        for machine in self._machines:
            machine.active(0)
        if self._machines:
            PIO(0).remove_program(self._program)
        self._machines = []


@micropython.viper
def count(mem: Memory, counters: object, words: ptr16) -> None:
    """Even a halted machine obeys `exec`, so `get` never waits for its word, which it would do for ever."""
    run0, get0, word0, run1, get1, word1, run2, get2, word2, run3, get3, word3 = counters
    run0(REPORT)
    run1(REPORT)
    run2(REPORT)
    run3(REPORT)
    get0(word0)
    get1(word1)
    get2(word2)
    get3(word3)
    mem.sample.counts[0] = (words[0] - words[1]) & 65535
    mem.sample.counts[1] = (words[2] - words[3]) & 65535
