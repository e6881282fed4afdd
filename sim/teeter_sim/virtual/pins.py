"""`machine.Pin`, `PWM` and `ADC`."""

import re
from types import SimpleNamespace
from typing import Any

from teeter_sim.rig import LOGIC_V
from teeter_sim.virtual.microcontroller import IN, OPEN_DRAIN, OUT, PULL_DOWN, PULL_UP, Peripheral

PICO_LED = 25
FULL_DUTY = 65535
HELD_LOW = SimpleNamespace(level=0.0, deinit=lambda: None)  # in place of a PWM, on a pin that sends pulses


def hand_over(pad: Any) -> None:
    """To the PIO or the RMT, whose edges go straight to the rig."""
    pad.pwm = HELD_LOW
    pad.update()


def pin_number(pin: Any) -> int:
    return pin.pad.number if isinstance(pin, Pin) else pin


class Pin(Peripheral):
    IN, OUT, OPEN_DRAIN, PULL_UP, PULL_DOWN = IN, OUT, OPEN_DRAIN, PULL_UP, PULL_DOWN
    IRQ_FALLING, IRQ_RISING = 4, 8

    def __init__(self, pin: Any, *arguments: Any, **options: Any):
        number = PICO_LED if pin == "LED" and self.board.is_rp2 else pin_number(pin)
        if isinstance(number, str) and (named := re.fullmatch(r"GP(?:IO)?(\d+)", number)):
            number = int(named[1])
        if number not in range(self.board.chip.pins):
            raise ValueError("invalid pin")
        self.pad = self.board.pads[number]
        if arguments or options:
            self.init(*arguments, **options)

    def __eq__(self, other: object) -> bool:
        """MicroPython has one object for each pin."""
        return isinstance(other, Pin) and other.pad is self.pad

    def __hash__(self) -> int:
        return self.pad.number

    def __repr__(self) -> str:
        return f"Pin(GPIO{self.pad.number}{', mode=ALT, alt=PWM' if isinstance(self.pad.pwm, PWM) else ''})"

    def irq(self, handler: Any = None, trigger: int = 0, hard: bool = False) -> None:
        """Nothing in the simulator presses a button, so the handler is never called."""

    def init(self, mode: int | None = None, pull: int | None = None, *, value: Any = None) -> None:
        self.pad.pull = pull
        if value is not None:
            self.pad.value = int(bool(value))
        if mode is not None:
            self.pad.mode, self.pad.pwm = mode, None
        self.pad.update()

    def value(self, value: Any = None) -> int | None:
        if value is None:
            return self.pad.read()
        if self.pad.value != bool(value):
            self.toggle()
        return None

    __call__ = value

    def toggle(self) -> None:
        self.pad.value ^= 1
        self.pad.update()

    def on(self) -> None:
        self.value(1)

    def off(self) -> None:
        self.value(0)

    high, low = on, off


class PWM(Peripheral):
    def __init__(self, pin: Any, *, freq: int = 5000, duty_u16: int | None = None):
        self.pad = self.board.pads[pin_number(pin)]
        self.level = 0.0
        self._duty, self._frequency_hz = 0, freq
        self._high_until_us = self._updating_until_us = 0.0
        self._running = True
        self.pad.pwm = self
        default = 0 if self.board.is_rp2 else FULL_DUTY // 2  # an ESP32 starts at half duty unless told otherwise
        self.duty_u16(default if duty_u16 is None else duty_u16)

    def freq(self, hertz: int | None = None) -> int | None:
        if hertz is None:
            return self._frequency_hz
        self._frequency_hz = hertz
        return None

    def duty_u16(self, duty: int | None = None) -> int | None:
        if duty is None:
            return self._duty
        if not self.board.is_rp2 and not 0 <= duty <= FULL_DUTY + 1:
            raise ValueError("duty_u16 must be from 0 to 65536")
        if not self.board.is_rp2 and not self._running:
            raise RuntimeError("PWM is inactive")
        if self.board.config["chip"] == "esp32":
            self._await_last_update()
        if self._duty:  # a new duty waits for the end of the period
            self._high_until_us = self.board.processor.now_us + 1e6 / self._frequency_hz
        self._duty = min(duty & 0xFFFFFFFF, FULL_DUTY)  # on rp2, a negative duty is a full one
        self._running = True
        self._show(self._duty / FULL_DUTY)
        return None

    def duty_ns(self, ns: int | None = None) -> int | None:
        return self._scaled_duty(ns, 1e9 / self._frequency_hz)

    def duty(self, steps: int | None = None) -> int | None:
        if self.board.is_rp2:
            raise AttributeError("'PWM' object has no attribute 'duty'")
        return self._scaled_duty(steps, 1023)

    def _scaled_duty(self, value: int | None, full: float) -> int | None:
        return round(self._duty / FULL_DUTY * full) if value is None else self.duty_u16(round(value / full * FULL_DUTY))

    def deinit(self) -> None:
        """An ESP32's pin goes low. On rp2 it stays where the counter stopped: here high, whenever it could be."""
        could_be_high = self._duty or self.board.processor.now_us < self._high_until_us
        if self._running:
            self._running = False
            self._show(1.0 if self.board.is_rp2 and could_be_high else 0.0)

    def _await_last_update(self) -> None:
        """The original ESP32 spins, with interrupts masked, until the duty before has taken effect."""
        processor = self.board.processor
        if processor.now_us < self._updating_until_us:
            processor.stall(self._updating_until_us - processor.now_us)
        self._updating_until_us = processor.now_us + 1e6 / self._frequency_hz

    def _show(self, level: float) -> None:
        self.level = level
        self.pad.update()


class ADC(Peripheral):
    ATTN_0DB, ATTN_2_5DB, ATTN_6DB, ATTN_11DB = range(4)
    ESP32_FULL_SCALE_V = (0.95, 1.25, 1.75, 3.1)

    def __init__(self, pin: Any, *, atten: int = ATTN_11DB):
        self._pin, self._attenuation = pin_number(pin), atten
        if self.board.is_rp2 and self._pin not in range(26, 30):
            raise ValueError("Pin doesn't have ADC capabilities")

    def atten(self, attenuation: int) -> None:
        self._attenuation = attenuation

    def read_u16(self) -> int:
        steps = round(self._volts() / self._full_scale_v() * 4095)
        return steps << 4 | steps >> 8

    def read(self) -> int:
        if self.board.is_rp2:
            raise AttributeError("'ADC' object has no attribute 'read'")
        return self.read_u16() >> 4

    def read_uv(self) -> int:
        if self.board.is_rp2:
            raise AttributeError("'ADC' object has no attribute 'read_uv'")
        return round(self._volts() * 1000) * 1000

    def _full_scale_v(self) -> float:
        return LOGIC_V if self.board.is_rp2 else self.ESP32_FULL_SCALE_V[self._attenuation]

    def _volts(self) -> float:
        return min(self.board.current_rig().read_analog(self._pin), self._full_scale_v())
