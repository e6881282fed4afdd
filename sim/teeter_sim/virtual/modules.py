"""MicroPython's built-in modules, for one run of the firmware."""

import math
import random
import time
from collections import namedtuple
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from teeter_sim.virtual.errors import ERRNO, NAMES
from teeter_sim.virtual.esp32 import esp32_modules
from teeter_sim.virtual.hobby import hobby_modules
from teeter_sim.virtual.lines import POLLIN, POLLOUT, TextStream
from teeter_sim.virtual.loader import Loader
from teeter_sim.virtual.machine import machine_module
from teeter_sim.virtual.microcontroller import Microcontroller
from teeter_sim.virtual.network import network_module
from teeter_sim.virtual.processor import Processor
from teeter_sim.virtual.programs import Heap, SecondConsole, compiler, stack_use
from teeter_sim.virtual.rp2 import rp2_module
from teeter_sim.virtual.sockets import socket_module
from teeter_sim.virtual.tasks import asyncio_module

TICKS_PERIOD = 1 << 30
MPY_VERSION = 6 | 3 << 8

Uname = namedtuple("Uname", "sysname nodename release version machine")


def time_module(board: Microcontroller) -> SimpleNamespace:
    processor = board.processor

    def sleep_us(duration: float) -> None:
        processor.wait(lambda: False, duration)

    def ticks(unit_us: int) -> int:
        return int(processor.now_us + board.ticks_offset_us) // unit_us % TICKS_PERIOD

    return SimpleNamespace(
        ticks_us=lambda: ticks(1),
        ticks_ms=lambda: ticks(1000),
        ticks_add=lambda start, delta: (start + delta) % TICKS_PERIOD,
        ticks_diff=lambda end, start: (end - start + TICKS_PERIOD // 2) % TICKS_PERIOD - TICKS_PERIOD // 2,
        sleep=lambda seconds: sleep_us(seconds * 1e6),
        sleep_ms=lambda duration: sleep_us(duration * 1000),
        sleep_us=processor.spend,
        time=lambda: int(board.time),
        time_ns=lambda: int(board.time * 1e9),
        localtime=lambda seconds=None: time.gmtime(board.time if seconds is None else seconds)[:8],
    )


class Poll:
    def __init__(self, processor: Processor):
        self._processor = processor
        self._masks: dict[Any, int] = {}

    def register(self, stream: Any, mask: int = POLLIN | POLLOUT) -> None:
        self._masks[stream] = mask

    modify = register

    def unregister(self, stream: Any) -> None:
        self._masks.pop(stream, None)

    def poll(self, timeout_ms: int = -1) -> list[tuple[Any, int]]:
        if not self._ready() and timeout_ms:
            self._processor.wait(self._ready, timeout_ms * 1000 if timeout_ms > 0 else math.inf)
        return self._ready()

    def ipoll(self, timeout_ms: int = -1) -> Any:
        return iter(self.poll(timeout_ms))

    def _ready(self) -> list[tuple[Any, int]]:
        return [(stream, events) for stream, mask in self._masks.items() if (events := stream.line.events() & mask)]


def micropython_module(board: Microcontroller) -> SimpleNamespace:
    def schedule(function: Callable[[Any], Any], argument: Any) -> None:
        if not board.processor.schedule(lambda: function(argument)):
            raise RuntimeError("schedule queue full")

    return SimpleNamespace(
        const=lambda value: value,
        viper=lambda function: function,
        native=lambda function: function,
        schedule=schedule,
        kbd_intr=lambda character: setattr(board.line, "interrupt_character", character),
        alloc_emergency_exception_buf=lambda size: None,
        stack_use=lambda: stack_use(board),
        heap_lock=lambda: None,
        heap_unlock=lambda: 0,
    )


def sys_module(board: Microcontroller, loader: Loader, console: TextStream) -> SimpleNamespace:
    def exit(code: Any = None) -> None:
        raise SystemExit(code)

    return SimpleNamespace(
        stdin=console,
        stdout=TextStream(board.line),
        stderr=console,
        platform=board.chip.platform,
        version=f"3.4.0; MicroPython v{board.release}",
        implementation=SimpleNamespace(
            name="micropython",
            version=(*board.version, ""),
            _machine=board.chip.machine,
            _mpy=MPY_VERSION | board.chip.architecture << 10,
        ),
        byteorder="little",
        maxsize=2**31 - 1,
        modules=loader.modules,
        path=loader.path,
        exit=exit,
        print_exception=lambda error, file=None: board.report(error, file),
    )


class Builtins:
    """The `builtins` module, through which a program may replace a built-in function."""

    def __init__(self, names: dict[str, Any]):
        self.__dict__ = names


def _with_builtins(names: dict[str, Any], loader: Loader) -> dict[str, Any]:
    names.setdefault("__builtins__", loader.builtins)
    return names


def install(board: Microcontroller, loader: Loader) -> None:
    """Give a loader the built-in modules and functions."""
    processor, chip = board.processor, board.chip
    console = TextStream(board.line)
    second, heap = SecondConsole(board), Heap(board)
    uname = Uname(chip.platform, chip.platform, board.release, f"v{board.release}", chip.machine)
    loader.built_in |= hobby_modules(board) | {
        "errno": SimpleNamespace(**ERRNO, errorcode=NAMES),
        "gc": heap.module(),
        "machine": machine_module(board),
        "micropython": micropython_module(board),
        "os": SimpleNamespace(
            **board.filesystem.functions(),
            uname=lambda: uname,
            urandom=board.noise.randbytes,
            dupterm=second.dupterm,
            dupterm_notify=second.dupterm_notify,
        ),
        "asyncio": asyncio_module(processor, lambda: setattr(heap, "held", 0)),
        "builtins": Builtins(loader.builtins),
        "random": random.Random(0),
        "select": SimpleNamespace(poll=lambda: Poll(processor), POLLIN=POLLIN, POLLOUT=POLLOUT),
        "sys": sys_module(board, loader, console),
        "time": time_module(board),
    }
    if not board.is_rp2 or board.config.get("wireless"):
        loader.built_in |= {"network": network_module(board.stack.chip), "socket": socket_module(board.stack)}
    if board.is_rp2:
        loader.built_in["_rp2"] = rp2_module(board)
        loader.built_in["_rp2"].Flash = board.filesystem.block_device
    else:
        loader.built_in |= esp32_modules(board) | {"flashbdev": SimpleNamespace(bdev=board.filesystem.block_device())}
    del loader.builtins["TimeoutError"]  # on a board, only asyncio has one
    loader.builtins |= {
        "compile": compiler(board),
        "exec": lambda code, names: exec(code, _with_builtins(names, loader)),
        "__program_step__": heap.step,
        "open": board.filesystem.open,
        "print": lambda *values, file=console, **options: print(*values, file=file, **options),
    }
