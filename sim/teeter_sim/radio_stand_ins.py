"""Wi-Fi for `emu` with no Pico W image. The firmware's radio code runs on the plain Pico's real MicroPython.

Three small modules on the board's flash stand in for `network`, `socket` and `hashlib.sha1`. They pass each call out,
through the registers of a peripheral that no real chip has, to the models that the `sim` board uses.
"""

import hashlib
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from rp2040py.peripherals.peripheral import BasePeripheral

from teeter_sim.board.air import Air
from teeter_sim.emulated.board import EmulatedBoard
from teeter_sim.rig import Rig
from teeter_sim.virtual.network import Interface, WirelessChip
from teeter_sim.virtual.sockets import Socket, Stack

BLOCK = 0x40070  # a key of rp2040py's table of peripherals that is free
NOTHING = -1  # a call's result for None. One below this is minus an errno
CALLS = ("wlan", "isconnected", "status", "sha1", "socket", "listen", "accept", "readinto", "write", "events", "close")
_NUMBERS = {name: number for number, name in enumerate(CALLS)} | {"base": BLOCK << 12}

# As the real modules do, these allocate nothing for a connection that is open.
MODULES = {
    "_air": """
from machine import mem32
from uctypes import addressof
def call(number, handle=0, buffer=b"", size=0):
    mem32[{base}] = handle
    mem32[{base} + 4] = addressof(buffer)
    mem32[{base} + 8] = size
    mem32[{base} + 12] = number
    result = mem32[{base}]
    if result < -1:
        raise OSError(-result)
    return None if result < 0 else result
""",
    "network": """
import json
from _air import call
def hostname(name):
    pass
class WLAN:
    IF_STA, IF_AP, PM_NONE = 0, 1, 0
    def __init__(self, kind):
        self.kind = kind
    def isconnected(self):
        return call({isconnected}, self.kind)
    def status(self):
        return call({status}, self.kind) - 3
    def __getattr__(self, name):
        def method(*given, **named):
            text = bytearray(json.dumps((name, given, named)).encode() + b" " * 64)
            return json.loads(text[: call({wlan}, self.kind, text, len(text))])
        return method
""",
    "socket": """
from io import IOBase
from _air import call
SOL_SOCKET, SO_REUSEADDR, IPPROTO_TCP, TCP_NODELAY = 1, 4, 6, 64
class socket(IOBase):
    def __init__(self, handle=0):
        self.handle = handle or call({socket})
    def bind(self, *_):
        pass
    setsockopt = setblocking = bind
    def listen(self, backlog):
        call({listen}, self.handle, b"", backlog)
    def accept(self):
        return socket(call({accept}, self.handle)), None
    def readinto(self, buffer, size):
        return call({readinto}, self.handle, buffer, size)
    def read(self, size):
        data = bytearray(size)
        count = self.readinto(data, size)
        return None if count is None else bytes(data[:count])
    def write(self, data, size=None):
        return call({write}, self.handle, data, len(data) if size is None else size)
    def ioctl(self, request, wanted):
        return call({events}, self.handle) & wanted if request == 3 else -22
    def close(self):
        call({close}, self.handle)
""",
    "hashlib": """
from _air import call
from uhashlib import *
class sha1:
    def __init__(self, data):
        self.data = bytearray(data + bytes(20))
    def digest(self):
        return bytes(self.data[: call({sha1}, 0, self.data, len(self.data))])
""",
}
SOURCES = {name: text.format(**_NUMBERS) for name, text in MODULES.items()}


class Clock:
    """What the models need of a processor. A call that would wait fails at once instead."""

    def __init__(self, chip: Any) -> None:
        self._clock = chip.clock

    @property
    def now_us(self) -> float:
        return self._clock.nanos / 1000

    def spend(self, duration_us: float) -> None:
        """The stand-ins' own bytecode takes about as long as a real call."""

    def wait(self, condition: Callable[[], Any], timeout_us: float = 0) -> bool:
        return bool(condition())


class Calls(BasePeripheral):
    """Its registers are a handle, a buffer's address, a size and the call's number. Writing the last makes the call."""

    def __init__(self, chip: Any, air: Air) -> None:
        super().__init__(chip, "AIR")
        clock: Any = Clock(chip)
        self.stack = Stack(WirelessChip(clock, air, is_rp2=True))
        self._sram = memoryview(chip.sram)
        self._words = [0, 0, 0, 0]
        self._sockets: list[Any] = [None]

    def pump(self, now_s: float) -> None:
        self.stack.pump()

    def read_uint32(self, offset: int) -> int:
        return self._words[0] & 0xFFFFFFFF

    def write_uint32(self, offset: int, value: int) -> None:
        self._words[offset // 4] = value
        if offset == 12:
            handle, address, size, number = self._words
            try:
                result = self._call(CALLS[number], handle, self._sram[address & 0xFFFFFF :][:size], size)
            except OSError as error:
                result = -error.args[0]
            self._words[0] = NOTHING if result is None else int(result)

    def _call(self, name: str, handle: int, buffer: memoryview, size: int) -> int | None:
        interface = Interface(self.stack.chip, handle)
        match name:
            case "wlan":
                method, given, named = json.loads(bytes(buffer))
                return _answer(buffer, json.dumps(getattr(interface, method)(*given, **named)).encode())
            case "isconnected":
                return interface.isconnected()
            case "status":
                return interface.status() + 3
            case "sha1":
                return _answer(buffer, hashlib.sha1(buffer[:-20]).digest())
            case "socket" | "accept":
                self._sockets.append(self._sockets[handle].accept()[0] if handle else Socket(self.stack))
                self._sockets[-1].setblocking(False)
                return len(self._sockets) - 1
            case "listen":
                return self._sockets[handle].listen(size)
            case "readinto" | "write":
                return getattr(self._sockets[handle], name)(buffer)
        return getattr(self._sockets[handle], name)()


def _answer(buffer: memoryview, data: bytes) -> int:
    buffer[: len(data)] = data
    return len(data)


class StandInBoard(EmulatedBoard):
    """`files` must hold the modules of `SOURCES`, in /lib."""

    def __init__(self, config: Mapping[str, Any], rig: Rig, files: Mapping[str, bytes], paced: bool, image: Path):
        super().__init__({**config, "wireless": False}, rig, files, image=image)
        self.config = config
        calls: Any = Calls(self.chip, self.air)
        self._radio = self.chip.peripherals[BLOCK] = calls
        self.stack = calls.stack
        if paced:
            self.pace()
