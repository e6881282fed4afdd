"""A stepper's pulses on an RP2040 or RP2350, from a state machine of PIO 0 that takes one word for each train."""

# Viper calls every Python value an `object`, and the assembler supplies its names while it runs the function.
# ruff: noqa: F821
# mypy: disable-error-code="has-type, misc, name-defined"

from machine import Pin
from rp2 import PIO, StateMachine, asm_pio

from ..arithmetic import larger, magnitude
from ..dialect import const, micropython

CYCLES_PER_US = const(2)
PULSE_CYCLES = const(13)  # that the program takes for each pulse, besides the gap


@asm_pio(out_init=PIO.OUT_LOW, set_init=PIO.OUT_LOW, out_shiftdir=PIO.SHIFT_RIGHT)
def send_train() -> None:
    """From its low end, a word has 1 bit of direction, 9 of the number of pulses, and the cycles before each pulse."""
    label("idle")
    pull()
    out(pins, 1)
    out(x, 9)
    label("next")
    jmp(not_x, "idle")
    mov(y, osr)
    label("gap")
    jmp(y_dec, "gap")
    set(pins, 1)[7]  # type: ignore[call-overload]  # high for 4 us; the slowest driver needs 1.9
    set(pins, 0)  # type: ignore[call-overload]
    jmp(x_dec, "next")


class Sender:
    def __init__(self, number: int, step: int, direction: int) -> None:
        self._pins = Pin(step), Pin(direction)
        self._machine = StateMachine(
            number, send_train, freq=CYCLES_PER_US * 1_000_000, set_base=self._pins[0], out_base=self._pins[1]
        )
        self._machine.active(1)

    def prepare(self, period_us: int, most_pulses: int) -> None:
        """A train is a little shorter than the period, so that a queue of them drains."""
        self._parts = self._machine.tx_fifo, self._machine.put, CYCLES_PER_US * period_us * 127 // 128

    @micropython.viper
    def send(self, pulses: int) -> bool:
        """False if trains are already queued, as when ticks come in a burst: `put` would wait for a full queue."""
        queued, put, cycles = self._parts
        if int(queued()) > 1:
            return False
        number = magnitude(pulses)
        put(larger(int(cycles) // number - PULSE_CYCLES, 0) << 10 | number << 1 | int(pulses > 0))
        return True

    def close(self) -> None:
        self._machine.active(0)
        for pin in self._pins:
            pin.init(Pin.OUT, value=0)
