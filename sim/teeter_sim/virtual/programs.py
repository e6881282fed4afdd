"""What only a user's program needs of MicroPython: `compile`, a heap and a stack that run out, and a second console."""

import sys
from collections.abc import Callable
from types import CodeType, SimpleNamespace
from typing import Any

from teeter_sim.virtual.loader import compile_timed
from teeter_sim.virtual.microcontroller import Microcontroller

FROM_THE_PORT = "<run>"  # the name that the firmware gives a program which came over the link
CALL_BYTES = 344
CPYTHON_BULK = 4  # roughly how many times the memory CPython takes for the same objects
GARBAGE_BYTES = 32  # that a statement of a program leaves: a float or two
COLLECTION_US = 4200  # of the firmware's own objects
COLLECTION_US_PER_KB = 50  # beyond those. Megabytes of PSRAM are reported to take 100 to 300 ms


def stack_use(board: Microcontroller) -> int:
    """Each call of the board's own code is taken to cost what it does on an RP2040."""
    frame: Any = sys._getframe()
    calls = 0
    while frame:
        calls += frame.f_builtins is board.loader.builtins
        frame = frame.f_back
    return CALL_BYTES * calls


def compiler(board: Microcontroller) -> Callable[..., CodeType]:
    def compile_program(source: str | bytes, filename: str, mode: str) -> CodeType:
        if filename == FROM_THE_PORT and not board.scripts:
            raise RuntimeError("the sim board runs no code from its port; use emu")
        return compile_timed(source, filename, step="__program_step__")

    return compile_program


class Heap:
    """A guess at what a program holds and discards. Only `emu` has a real heap, with the firmware in it.

    As in py/gc.c, it is collected when it is full, and grows only if that does not help or collection is off.
    """

    def __init__(self, board: Microcontroller):
        self._board = board
        self.held = self._garbage = 0
        self._size = 64_000
        self._enabled = True

    def module(self) -> SimpleNamespace:
        return SimpleNamespace(
            collect=self._collect,
            mem_free=lambda: max(self._board.chip.free_heap - self.held - self._garbage, 0),
            mem_alloc=lambda: self.held + self._garbage,
            threshold=lambda amount: None,
            isenabled=lambda: self._enabled,
            enable=lambda: setattr(self, "_enabled", True),
            disable=lambda: setattr(self, "_enabled", False),
        )

    def step(self) -> None:
        """Before each statement of a program."""
        board = self._board
        board.processor.step()
        if stack_use(board) > board.chip.stack_bytes:
            raise RuntimeError("maximum recursion depth exceeded")
        frame = sys._getframe(1)
        variables = {id(value): value for scope in (frame.f_globals, frame.f_locals) for value in scope.values()}
        self.held = sum(map(_size, variables.values())) // CPYTHON_BULK
        self._garbage += GARBAGE_BYTES
        if self.held + self._garbage > self._size and self._enabled:
            self._collect()
        if (used := self.held + self._garbage) > self._size - GARBAGE_BYTES:
            if used > board.chip.free_heap:
                raise MemoryError("memory allocation failed")
            self._size = min(2 * used, board.chip.free_heap)

    def _collect(self) -> None:
        used, self._garbage = self.held + self._garbage, 0
        self._board.processor.spend(COLLECTION_US + COLLECTION_US_PER_KB * used // 1024)


def _size(value: Any) -> int:
    """All items of a list or dictionary are taken to be like its last."""
    if isinstance(value, list | dict) and value:
        last = value[-1] if isinstance(value, list) else value[next(reversed(value))]
        return len(value) * (8 + (_size(last) or sys.getsizeof(last)))
    return CPYTHON_BULK * len(value) if isinstance(value, bytes | bytearray | str) else 0


class SecondConsole:
    """`os.dupterm` and `os.dupterm_notify`, as far as Ctrl-C goes."""

    def __init__(self, board: Microcontroller):
        self._board = board
        self._stream: Any = None

    def dupterm(self, stream: Any) -> Any:
        before, self._stream = self._stream, stream
        return before

    def dupterm_notify(self, _: Any) -> None:
        byte = bytearray(1)
        if self._stream and self._stream.readinto(byte) and byte[0] == self._board.line.interrupt_character:
            self._board.line.on_interrupt()
