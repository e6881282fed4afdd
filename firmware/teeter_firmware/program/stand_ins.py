"""What a program gets when it imports `machine`, `os`, `io` or `rp2`: the same, but unable to disturb the tick."""

import io
import os
import sys
from time import ticks_diff, ticks_us  # type: ignore[attr-defined]
from typing import Any

import machine

from ..dialect import const
from .shared_bus import SharedBus

_BLANK = const("teeter_firmware.program.blank")
# For each kind of bus: the names of its pins, and by its number the pins that MicroPython takes if given none.
_PIN_NAMES = {"I2C": ("scl", "sda"), "UART": ("tx", "rx"), "SPI": ("sck", "mosi", "miso")}
_DEFAULT_PINS: dict = {
    "rp2": {"I2C": (b"\5\4", b"\7\6"), "UART": (b"\0\1", b"\4\5"), "SPI": (b"\x12\x13\x10", b"\x0a\x0b\x08")},
    "esp32": {
        "I2C": (b"\x12\x13", b"\x19\x1a"),
        "UART": (b"\1\3", b"\x0a\x09", b"\x11\x10"),
        "SPI": (b"", b"\x0e\x0d\x0c", b"\x12\x17\x13"),
    },
    "esp32s3": {
        "I2C": (b"\x09\x08", b"\x09\x08"),
        "UART": (b"\x2b\x2c", b"\x0a\x09", b"\x11\x10"),
        "SPI": (b"", b"\x0c\x0b\x0d", b"\x24\x23\x25"),
    },
}


def _copy(called: str, module: Any, changes: dict) -> Any:
    """It must be a real module, or `from machine import *` would fail."""
    __import__(_BLANK)
    copy = sys.modules.pop(_BLANK)
    copy.__name__ = called
    for name in dir(module):
        if name[0] != "_":
            setattr(copy, name, changes.get(name) or getattr(module, name))
    return copy


def time_pulse_us(pin: Any, level: int, timeout_us: int = 1_000_000) -> int:
    """As MicroPython's, but in bytecode, so that soft ticks and the main loop go on while it waits."""
    read, high = machine.Pin(pin).value, 1 if level else 0
    began = before = ticks_us()
    for failure in (-2, -1):
        while read() != high:
            before = ticks_us()
            if ticks_diff(before, began) >= timeout_us:
                return failure
        unseen_us = ticks_diff(ticks_us(), before)  # the edge came within this time, which may have held a tick
        length = ticks_diff(before, began) + unseen_us // 2
        began, high = began + length & 0x3FFFFFFF, 1 - high
    return length


class StandIns:
    def __init__(self, config: dict, runner: Any) -> None:
        self._runner, self._timer = runner, runner.arming.timer
        self._rp2 = config["chip"].startswith("rp2")
        self._defaults = _DEFAULT_PINS["rp2" if self._rp2 else config["chip"]]
        self._pins = dict(config["pins"])
        if "link" in config:
            self._pins.update({"tx": config["link"]["tx"], "rx": config["link"]["rx"]})
        self.bus = SharedBus(self._timer)
        self.timers: list = []  # the program's, which are stopped when it ends
        guard, check = runner.files.guard, self._check

        class Pin(machine.Pin):
            """It returns the real pin, as `PWM` and the others take no other kind."""

            def __new__(cls, pin: Any, *arguments: Any, **options: Any) -> Any:
                check(pin, bool(arguments or options))
                return machine.Pin(pin, *arguments, **options)

        self._pin_kind = Pin
        changes: dict = {name: self._opener(name) for name in ("I2C", "SoftI2C", "UART", "SPI", "PWM", "ADC", "Timer")}
        for name in ("reset", "soft_reset", "lightsleep", "deepsleep"):
            changes[name] = guard(getattr(machine, name))
        changes.update({"Pin": Pin, "time_pulse_us": time_pulse_us})
        writers = {name: guard(getattr(os, name)) for name in "mkdir remove rename rmdir unlink".split()}  # noqa: SIM905
        self.modules = {"machine": _copy("machine", machine, changes), "os": _copy("os", os, writers)}
        self.modules["io"] = _copy("io", io, {"open": runner.files.open})
        self.modules.update({"u" + name: module for name, module in self.modules.items()})
        if self._rp2:
            import _rp2

            self.modules["_rp2"] = _copy("rp2", _rp2, {"StateMachine": self._opener("StateMachine", _rp2)})

    def is_instance(self, value: Any, kinds: Any) -> bool:
        """`isinstance`, for which a real pin is also a stand-in's."""
        return issubclass(self._pin_kind if type(value) is machine.Pin else type(value), kinds)

    def _opener(self, name: str, module: Any = machine) -> type:
        """A subclass, so that the constants of the real class are there."""
        kind, make = getattr(module, name), self._make

        class Opener(kind):  # type: ignore[misc, valid-type]
            def __new__(cls, *arguments: Any, **options: Any) -> Any:
                return make(name, kind, arguments, options)

        return Opener

    def _make(self, name: str, kind: Any, arguments: tuple, options: dict) -> Any:
        if self._runner.in_round:  # it is the firmware that asks
            return kind(*arguments, **options)
        first = arguments[0] if arguments else options.pop("id", -1 if name == "Timer" else 0)
        if name.endswith("I2C"):
            options.update(dict(zip(("scl", "sda"), arguments[int(name == "I2C") :])))
        elif (name == "Timer" and first == 0 and not self._rp2) or (name == "StateMachine" and first < 4):
            raise ValueError("%s(%d) is Teeter's: use %s(%d)" % (name, first, name, 1 if name == "Timer" else 4))
        elif name == "PWM" or (name == "ADC" and not (self._rp2 and first in range(5))):
            self._check(first, True, name == "PWM")
        pins = {}
        if name in _PIN_NAMES and first in range(len(self._defaults[name])):
            pins.update(dict(zip(_PIN_NAMES[name], self._defaults[name][first])))
        pins.update({role: options[role] for role in _PIN_NAMES.get(name.replace("Soft", ""), ()) if role in options})
        if name.endswith("I2C") and machine.Pin(pins.get("sda")) == self.bus.sda:
            return self.bus
        for pin in pins.values():
            self._check(pin, True)
        if name.endswith("I2C"):
            return self._own_bus(name, first, pins, options.get("freq", 400_000))
        made = kind(first, *arguments[1:], **options)
        if name == "Timer":
            self.timers.append(made)
        return made

    def _own_bus(self, name: str, number: Any, pins: dict, freq: int) -> Any:
        """On a Pico, the IMU's I2C block cannot serve other pins too. With soft ticks, transfers go between them."""
        scl, sda = machine.Pin(pins["scl"]), machine.Pin(pins["sda"])
        if name == "I2C" and self._rp2 and number != self._pins["sda"] // 2 % 2:
            bus = machine.I2C(number, scl=scl, sda=sda, freq=freq)
        else:
            bus = machine.SoftI2C(scl, sda, freq=freq)
        return bus if self._timer.hard else SharedBus(self._timer, bus)

    def _check(self, pin: Any, changes_it: bool, for_pwm: bool = False) -> None:
        """The IMU's pins may be named, to open its bus. On a Pico, pins that share a PWM slice share its frequency."""
        if self._runner.in_round or pin is None or pin == -1:
            return
        for role, number in self._pins.items():
            if machine.Pin(pin) == machine.Pin(number) and (changes_it or role not in ("sda", "scl")):
                raise ValueError("GPIO %s is Teeter's `%s` pin" % (number, role))
            if for_pwm and self._rp2 and "PWM" in repr(machine.Pin(number)):
                for other in (number ^ 1, number ^ 16, number ^ 17):
                    if other < 30 and machine.Pin(pin) == machine.Pin(other):
                        raise ValueError("GPIO %d shares its PWM with Teeter's `%s` pin" % (other, role))
