"""The IMU's I2C bus, for a program's own sensors. It has the methods of `machine.I2C`.

Each transfer waits for a gap between two ticks, and no tick can begin in the middle of it. The methods do not call each
other, since a Pico's stack has room for few calls.
"""

import gc
from typing import Any

from machine import disable_irq, enable_irq

from ..dialect import const
from ..runtime.timer import TickTimer

MOST_BYTES = const(128)  # of one transfer, which then takes about as long as the gap
BYTE_US = const(40)  # at 400 kHz, on the slowest chip
QUICK_BYTES = const(32)  # more would outlast the timeout that the tick uses
LONG_TIMEOUT_US = const(5000)
DISPLAYS = const((0x3C, 0x3D))  # the addresses of an SSD1306 or SH1106, whose picture may be sent in pieces
BASE_REGISTERS = const(0x20)  # from here on, a base has its servos
PICTURE = const(b"\x40")  # comes before each piece
READ = const(0)
READ_MEMORY = const(1)
WRITE = const(2)


class SharedBus:
    def __init__(self, timer: TickTimer, own: Any = None) -> None:
        """With soft ticks, even a bus of the program's `own` is used only between them."""
        self._timer, self._own = timer, own
        self.sda, self.scl = timer.hardware.sda, timer.hardware.scl

    def scan(self) -> list[int]:
        found = []
        for address in range(0x08, 0x78):
            try:
                self.readfrom(address, 1)
                found.append(address)
            except OSError:
                pass
        return found

    def readfrom(self, address: int, size: int, stop: bool = True) -> bytes:
        data = bytearray(size)
        self._transfer(READ, size, address, data, stop)
        return bytes(data)

    def readfrom_into(self, address: int, data: Any, stop: bool = True) -> None:
        self._transfer(READ, len(bytes(data)), address, data, stop)

    def readfrom_mem(self, address: int, register: int, size: int, *, addrsize: int = 8) -> bytes:
        data = bytearray(size)
        self._transfer(READ_MEMORY, size + 3, address, register, data, addrsize)
        return bytes(data)

    def readfrom_mem_into(self, address: int, register: int, data: Any, *, addrsize: int = 8) -> None:
        self._transfer(READ_MEMORY, len(bytes(data)) + 3, address, register, data, addrsize)

    def writeto(self, address: int, data: Any, stop: bool = True) -> int:
        data = self._joined(address, (data,))
        return self._transfer(WRITE, len(data), address, data, stop)

    def writevto(self, address: int, parts: Any, stop: bool = True) -> int:
        if address in DISPLAYS and len(parts) == 2 and bytes(parts[0]) == PICTURE:
            self.writeto_mem(address, PICTURE[0], parts[1])
            return 1 + len(parts[1])
        data = self._joined(address, parts)
        return self._transfer(WRITE, len(data), address, data, stop)

    def writeto_mem(self, address: int, register: int, data: Any, *, addrsize: int = 8) -> None:
        step = MOST_BYTES // 2 if address in DISPLAYS and register == PICTURE[0] else len(data) + 1
        for at in range(0, len(data) or 1, step):
            piece = self._joined(address, (register.to_bytes(addrsize // 8, "big"), data[at : at + step]))
            self._transfer(WRITE, len(piece), address, piece, True)

    def _joined(self, address: int, parts: Any) -> bytes:
        data = b"".join([part.encode() if isinstance(part, str) else bytes(part) for part in parts])
        hardware = self._timer.hardware
        if data and not self._own:
            if address == hardware.imu_address:
                raise ValueError("address 0x%02x is the IMU's, and only Teeter may write to it" % address)
            if address == hardware.base_address and data[0] < BASE_REGISTERS:
                raise ValueError("address 0x%02x is the motors', and only Teeter may drive them" % address)
        return data

    def _transfer(self, kind: int, size: int, address: int, second: Any, third: Any, addrsize: int = 8) -> Any:
        """A soft tick cannot break into a transfer. A hard one is masked, and no collection may prolong that."""
        timer = self._timer
        slowness = 1 if self._own else 400_000 // timer.hardware.bus_hz
        most = MOST_BYTES if slowness == 1 else MOST_BYTES // 2
        if size > most + 1:
            raise ValueError("one I2C transfer may be %d bytes, not %d: the tick must wait for it" % (most, size))
        if timer.shared.powered and timer.shared.counts.lateness:  # let the ticks catch up
            timer.await_tick()
        timer.await_gap(BYTE_US * slowness * (size + 8))
        collecting, reopening = gc.isenabled(), slowness * size > QUICK_BYTES and not self._own
        if timer.hard:
            gc.disable()
            masked = disable_irq()
        try:
            bus = timer.hardware.open_bus(LONG_TIMEOUT_US * slowness) if reopening else self._own or timer.hardware.i2c
            if kind == READ_MEMORY:
                return bus.readfrom_mem_into(address, second, third, addrsize=addrsize)
            return bus.readfrom_into(address, second, third) if kind == READ else bus.writeto(address, second, third)
        finally:
            if reopening:
                timer.hardware.open_bus()
            if timer.hard:
                enable_irq(masked)
            if collecting:
                gc.enable()
