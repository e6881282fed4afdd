"""A stepper's pulses on an ESP32, from a channel of its RMT block. PWM would count nothing, and outlive a crash."""

# Viper calls every Python value an `object`.
# ruff: noqa: RUF046
# mypy: disable-error-code="has-type, misc"

from esp32 import RMT
from machine import Pin

from ..arithmetic import magnitude
from ..dialect import const, micropython

STEPS_PER_US = const(4)  # of the RMT's clock. Half of a period of 10 ms then fits its 15 bits


class _Slices:
    def __getitem__(self, made: slice) -> slice:
        """MicroPython has no other way to make one."""
        return made


class Sender:
    def __init__(self, number: int, step: int, direction: int) -> None:
        self._step, self._direction = Pin(step, Pin.OUT, value=0), Pin(direction, Pin.OUT, value=0)
        self._channel = RMT(pin=self._step, resolution_hz=STEPS_PER_US * 1_000_000)

    def prepare(self, period_us: int, most_pulses: int) -> None:
        """The channel has no queue, so a train ends early enough that the next tick seldom waits for it."""
        channel = self._channel
        channel.write_pulses(1, [0] * 2 * most_pulses)  # it allocates only for a longer list than it has had
        half_train = STEPS_PER_US * period_us * 31 // 64
        levels = [0, 1] * most_pulses
        self._parts = channel.wait_done, channel.write_pulses, self._direction, levels, _Slices()[-2:], half_train

    @micropython.viper
    def send(self, pulses: int) -> bool:
        """False if the direction must change while the last train is still going, when the speed is about zero.

        The list of levels changes its length by assignments to a slice, which keep its memory; `pop` would not.
        """
        done, write, direction, levels, last_pulse, half_train = self._parts
        if int(direction()) != int(pulses > 0):
            if not done():
                return False
            direction(pulses > 0)
        number = magnitude(pulses)
        while int(len(levels)) > 2 * number:
            levels[last_pulse] = ()
        while int(len(levels)) < 2 * number:
            levels.append(0)
            levels.append(1)
        write(int(half_train) // number, levels)
        return True

    def close(self) -> None:
        self._channel.deinit()
        self._step.init(Pin.OUT, value=0)
        self._direction(0)
