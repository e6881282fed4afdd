"""The line of a board's boot.py that stops its motors after any restart. It needs no other file on the board."""

from collections.abc import Mapping
from typing import Any

MOTOR_ROLES = ("_pwm", "_in1", "_in2", "_dir", "_step")


def motors_off_line(config: Mapping[str, Any]) -> str:
    """A Pico's soft reset and an ESP32's crash leave the pins driven, and no reset at all reaches a base."""
    if "base" in config:
        return _stop_base(config["base"], config["pins"])
    pins = config["pins"]
    levels = [(pins[role], 0) for role in sorted(pins) if role.endswith(MOTOR_ROLES)]
    if "enable" in pins:
        levels.insert(0, (pins["enable"], int("stepping" in config)))  # a stepper's driver is enabled when it is low
    return f"import machine; [machine.Pin(pin, machine.Pin.OUT, value=level) for pin, level in {levels}]"


def _stop_base(base: Mapping[str, Any], pins: Mapping[str, int]) -> str:
    """Twice, as the base may drop one. A scan first clocks out any transfer that was cut short, and spaces the two."""
    sda, scl = (pins.get(f"base_{line}", pins[line]) for line in ("sda", "scl"))
    zeros = bytes(2 * base["duty_bytes"] // len(base["duty_registers"]))
    writes = [bytes([register]) + zeros for register in base["duty_registers"]]
    bus = f"machine.SoftI2C(machine.Pin({scl}), machine.Pin({sda}), freq=100000)"
    stops = f"[bus.writeto({base['address']}, stop) for stop in {writes} * 2 if {base['address']} in bus.scan()]"
    return f"import machine; [{stops} for bus in [{bus}]]"
