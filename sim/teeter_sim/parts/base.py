"""Boards on I2C that drive the motors and count the encoders. They keep their duties until they are sent others."""

import math
import struct
from collections.abc import Callable, Mapping, Sequence
from typing import Any


class Base:
    """A stand-in for the base in a user's own file. It behaves as the file says, so it cannot prove the file."""

    def __init__(self, described: Mapping[str, Any], counts: Callable[[], Sequence[int]], clock: Callable[[], float]):
        self._described, self._counts, self._clock = described, counts, clock
        self.address, self.least_gap_s = described["address"], 0.6 / described["max_rate"]
        self.silent = False  # acknowledges nothing
        self.duties = [0.0, 0.0]
        self.dropped = 0  # commands that came too soon after the last
        self.changed: Callable[[], None] = lambda: None
        self._written, self._reply = bytearray(), iter(b"")
        self._obeyed_at = [-math.inf, -math.inf]

    def start(self, address: int, reading: bool) -> bool:
        if self.silent or address != self.address:
            return False
        if reading:
            self._reply = iter(self._answer(self._written[0]) if self._written else b"")
        self._written = bytearray()
        return True

    def write(self, byte: int) -> None:
        self._written.append(byte)
        for motor, duty in self._command(self._written[0], bytes(self._written[1:])).items():
            if self._clock() - self._obeyed_at[motor] < self.least_gap_s:
                self.dropped += 1
            else:
                self.duties[motor], self._obeyed_at[motor] = max(-1.0, min(duty, 1.0)), self._clock()
                self.changed()

    def read(self) -> int:
        return next(self._reply, 0xFF)

    def _command(self, register: int, data: bytes) -> dict[int, float]:
        """The duty that a write gives to each motor, once it is whole."""
        registers, size = self._described["duty_registers"], self._described["duty_bytes"]
        if register not in registers or len(data) * len(registers) != 2 * size:
            return {}
        values = struct.iter_unpack(self._order() + "bh"[size - 1], data)
        full = self._described["full_duty"]
        return {motor: value / full for motor, (value,) in enumerate(values, registers.index(register))}

    def _answer(self, register: int) -> bytes:
        if register != self._described.get("count_register"):
            return b""
        size = self._described["count_bytes"]
        return struct.pack(self._order() + "HI"[size // 4] * 2, *(count % 256**size for count in self._counts()))

    def _order(self) -> str:
        return ">" if self._described["high_byte_first"] else "<"


class Bala2Base(Base):
    """From M5Stack's Arduino example (examples/Modules/BALA2/bala.cpp), and not from the part file."""

    def __init__(self, counts: Callable[[], Sequence[int]], clock: Callable[[], float]):
        super().__init__({"address": 0x3A, "max_rate": 100}, counts, clock)

    def _command(self, register: int, data: bytes) -> dict[int, float]:
        if register != 0x00 or len(data) != 4:
            return {}
        return {motor: -speed / 1023 for motor, speed in enumerate(struct.unpack(">2h", data))}

    def _answer(self, register: int) -> bytes:
        return struct.pack(">2i", *self._counts()) if register == 0x10 else b""
