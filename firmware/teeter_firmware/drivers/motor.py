"""Two DC motors, on any H-bridge in `bridges`."""

from collections.abc import Callable

from machine import PWM, Pin

from ..arithmetic import magnitude
from ..dialect import const, micropython
from ..units import ONE
from .bridges import DUTY, INVERSE

FULL = const(65535)


class Motors:
    """Made with every pin low. `enable`, `drive` and `off` allocate nothing."""

    def __init__(self, config: dict) -> None:
        from .bridges import bridge_of, needs_pwm

        bridge, pins = bridge_of(config), config["pins"]
        self._set_enable = Pin(pins["enable"], Pin.OUT, value=0) if "enable" in pins else abs
        self._pins: list[Pin] = []
        self._pwms: list[PWM] = []
        self._writers: list[Callable[[int], None]] = []
        # Left forward, left backward, right forward, right backward. Each is two steady pins' writers with their
        # levels, and then the pulsed pin's writer with a mask that inverts its duty.
        self._directions: list[tuple] = []
        self._live: list[tuple] | None = None  # the same while enabled
        for side in ("left", "right"):
            rows = []
            for role, levels in bridge.pins.items():
                write, high = Pin(pins[side + "_" + role], Pin.OUT, value=0), 1
                self._pins.append(write)
                if needs_pwm(levels):
                    self._pwms.append(PWM(write, freq=bridge.pwm_hz, duty_u16=0))
                    write, high = self._pwms[-1].duty_u16, FULL
                self._writers.append(write)
                rows.append((write, high, levels))
            for way in (0, 1):
                steady = [(write, high * levels[way]) for write, high, levels in rows if levels[way] < DUTY]
                pulsed = [(write, FULL * (levels[way] == INVERSE)) for write, _, levels in rows if levels[way] >= DUTY]
                # `abs` stands in for a missing pin: to write one twice would make an ESP32 wait for the PWM's period.
                self._directions.append(steady[0] + (steady[1] if len(steady) > 1 else (abs, 0)) + pulsed[0])

    def tick_every(self, period_us: int) -> int:
        return period_us

    def enable(self) -> None:
        self._set_enable(1)
        self._live = self._directions

    @micropython.viper
    def drive(self, left: int, right: int) -> None:
        directions = self._live
        if directions:
            duty = left
            for forward in range(0, 4, 2):
                first, first_level, second, second_level, pulse, inversion = directions[forward + int(duty < 0)]
                first(first_level)
                second(second_level)
                duty = magnitude(duty)  # rp2 would take a negative level for full power
                pulse((duty << 2 if duty < ONE else FULL) ^ int(inversion))
                duty = right

    def off(self) -> None:
        self._live = None  # first, so that a tick in between cannot drive
        self._set_enable(0)
        for write in self._writers:
            write(0)

    def close(self) -> None:
        """Leave plain low outputs: on rp2 a stopped PWM can freeze high, and a soft reset leaves some running."""
        self.off()
        self._writers = []
        while self._pwms:
            self._pwms.pop().deinit()
        for pin in self._pins:
            pin.init(Pin.OUT, value=0)
