"""The encoders on an ESP32, counted by pulse counters 0 and 1.

`machine.Encoder` is not used, because it adds an interrupt that can crash the chip during a save.
"""

from array import array

from esp32 import PCNT
from machine import Pin

from ..control.memory import Memory
from ..dialect import const, micropython, ptr16

COUNTER_LIMIT = const(16384)  # a pulse counter starts again from zero on reaching this, either way
FILTER_CYCLES = const(80)  # of 80 MHz: an encoder's pulse of under a microsecond is noise


class Encoders:
    """`wheels` has the pins of each: A and B, or A alone."""

    def __init__(self, wheels: list[list[Pin]]) -> None:
        self._units: list[PCNT] = []
        up, down = PCNT.INCREMENT, PCNT.DECREMENT
        for unit, pins in enumerate(wheels):
            counter = PCNT(unit, min=-COUNTER_LIMIT, max=COUNTER_LIMIT, filter=FILTER_CYCLES)
            if len(pins) == 1:
                counter.init(channel=0, pin=pins[0], rising=up, falling=up)
            else:
                a, b = pins
                counter.init(channel=0, pin=a, rising=down, falling=up, mode_pin=b, mode_low=PCNT.REVERSE)
                counter.init(channel=1, pin=b, rising=up, falling=down, mode_pin=a, mode_low=PCNT.REVERSE)
            counter.start()
            self._units.append(counter)
        self.travel = count, [counter.value for counter in self._units], array("H", [0, 0])

    def close(self) -> None:
        while self._units:
            self._units.pop().deinit()


@micropython.viper
def count(mem: Memory, readers: object, words: ptr16) -> None:
    """A counter shows the total only modulo its limit, so add the smallest step that agrees with it."""
    for wheel in range(2):
        shown = int(readers[wheel]())  # type: ignore[index]
        step = (shown - words[wheel] + COUNTER_LIMIT // 2 & COUNTER_LIMIT - 1) - COUNTER_LIMIT // 2
        words[wheel] = mem.sample.counts[wheel] = words[wheel] + step & 65535
