"""MicroPython's `asyncio`: CPython's own, in the board's virtual time, and with only the names that a board has."""

import asyncio
import math
from collections.abc import Callable, Coroutine
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

from teeter_sim.virtual.processor import SHUTDOWN, Processor, Reset

SAME_NAMES = "CancelledError Event Lock TimeoutError create_task current_task gather get_event_loop sleep wait_for"
POLL_S = 0.001  # of a stream that a task waits for


class Loop(asyncio.BaseEventLoop):
    def __init__(self, processor: Processor):
        super().__init__()
        self._processor = processor
        self._selector = self
        self.tasks: set[asyncio.Task] = set()
        self.set_task_factory(self._make_task)

    def time(self) -> float:
        return self._processor.now_us / 1e6

    def select(self, timeout_s: float | None) -> list:
        """The loop calls this when no task is ready. A callback may wake one, by setting a flag."""
        self._processor.wait(lambda: self._ready, math.inf if timeout_s is None else math.ceil(timeout_s * 1e6))  # type: ignore[attr-defined]
        return []

    def _process_events(self, events: list) -> None:
        """No file is watched."""

    def _make_task(self, loop: Any, coroutine: Any, **options: Any) -> asyncio.Task:
        task = asyncio.Task(coroutine, loop=self, **options)
        task._log_destroy_pending = False  # type: ignore[attr-defined]
        self.tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    def _finished(self, task: asyncio.Task) -> None:
        """MicroPython reports an exception at once if no other task waits for this one."""
        self.tasks.discard(task)
        self.call_soon(self._report_unseen, task)

    def _report_unseen(self, task: Any) -> None:
        if task._log_traceback and isinstance(error := task.exception(), Exception):
            self.call_exception_handler({"message": "Task exception wasn't retrieved", "exception": error})

    def abandon_tasks(self) -> None:
        """On a board they are only forgotten. Here each is unwound as by a reset, so that none of its code runs."""
        processor, resetting = self._processor, self._processor.resetting
        processor.reset(SHUTDOWN)
        for task in self.tasks:
            task._log_traceback = False  # type: ignore[attr-defined]
            with suppress(Reset, RuntimeError):
                task.get_coro().close()  # type: ignore[union-attr]
        processor.resetting = resetting
        processor.plan()


class ThreadSafeFlag(asyncio.Event):
    async def wait(self) -> Any:
        await super().wait()
        self.clear()


class Stream:
    """`StreamReader` and `StreamWriter`, over a UART."""

    def __init__(self, uart: Any, extra: Any = None):
        self._uart = uart
        self.write = uart.write

    async def read(self, size: int = -1) -> bytes:
        await asyncio.sleep(0)
        while not self._uart.any():
            await asyncio.sleep(POLL_S)
        return self._uart.read(None if size < 0 else size)

    async def readexactly(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            data += await self.read(size - len(data))
        return data

    async def readline(self) -> bytes:
        data = b""
        while not data.endswith(b"\n"):
            data += await self.read(1)
        return data

    async def drain(self) -> None:
        await asyncio.sleep(0)


def asyncio_module(processor: Processor, forget_tasks: Callable[[], None]) -> SimpleNamespace:
    def run(coroutine: Coroutine) -> Any:
        loop = Loop(processor)
        try:
            return loop.run_until_complete(coroutine)
        finally:
            loop.abandon_tasks()
            loop.close()

    def in_ms(function: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *arguments: function(*arguments[:-1], arguments[-1] / 1000)

    return SimpleNamespace(
        **{name: getattr(asyncio, name) for name in SAME_NAMES.split()},
        run=run,
        sleep_ms=in_ms(asyncio.sleep),
        wait_for_ms=in_ms(asyncio.wait_for),
        new_event_loop=forget_tasks,  # each `run` has a loop of its own
        core=SimpleNamespace(),
        ThreadSafeFlag=ThreadSafeFlag,
        StreamReader=Stream,
        StreamWriter=Stream,
    )
