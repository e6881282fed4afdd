"""Runs a program under asyncio, and contains whatever it does wrong.

The main loop's rounds are a task beside the program's. Only that task renews the program's driving command, so the
robot stands still if the program stops awaiting. A timer then makes the rounds, so that a stop is still heard, and in
the end breaks the program off.
"""

import asyncio
import builtins
import gc
import io
import sys
from collections.abc import Callable
from time import sleep_ms, ticks_add, ticks_diff, ticks_ms  # type: ignore[attr-defined]
from typing import Any

from machine import Timer
from micropython import stack_use

from ..dialect import const
from ..link.commands import Commands
from ..link.protocol import PROGRAM_ENDED, PROGRAM_FAILED, PROGRAM_FINISHED, PROGRAM_PAUSED, PROGRAM_RUNNING
from ..link.status import StatusWords
from ..runtime.deadlines import HUNG_US
from ..runtime.heap import room
from ..runtime.states import IDLE
from .break_in import break_in
from .files import Files
from .named import withdraw_all
from .output import Output
from .robot import Robot
from .stand_ins import StandIns

ROUND_MS = const(3)
RESCUE_MS = const(10)
CHORES_MS = const(200)  # between two looks at the heap
WRITE_OUT_MS = const(2000)

KEPT_BYTES = const(10_240)  # must stay free, for a new connection or for saving the table
RESERVE_WORDS = const(512)  # held back, to clear up after a program that takes all the rest at once

# How long a leased program's client may be silent before the robot stands still, and before the program is ended.
LEASE_MS = const(300)
CLIENT_GONE_MS = const(1500)

BREAK_OFF_MS = const(5000)  # with no await
REPEAT_MS = const(200)  # between two break-ins, so that a handler can finish
DEAF_MS = const(1000)  # with no round while the motors run, since a stop would go unheard
GIVE_UP_MS = const(7000)  # with no await and the motors off: the watchdog then ends a program that catches everything
BUSY_US = const(5_000_000)  # for which the compiler or other machine code may keep the main loop away
IDLE_WATCHDOG_MS = const(6000)  # machine code that never ends would shut mpremote out, even with the motors off

# The program, a round and the tick share one stack, each on top of the last. These were measured on an RP2040.
TICK_STACK_BYTES = const(2000)
ROUND_STACK_BYTES = const(4200)  # at its deepest, when it may crowd a tick out

TRACEBACK_BYTES = const(896)
NO_AWAIT = const("TimeoutError: it went too long without an await. Wait with `await asyncio.sleep(...)`")
TOO_DEEP = const("RuntimeError: its calls nest too deep to leave the tick any stack")


class Runner:
    def __init__(self, commands: Commands, main_round: Callable[[], None]) -> None:
        self.arming, self._commands, self._main_round = commands.arming, commands, main_round
        self.status: StatusWords = commands.status
        self.output = Output(commands.status, self._serve_follower)
        self.traceback = b""
        self.in_round = True  # the firmware is running, and not the program
        self.files = Files(self)
        self.installed_code: Any = None  # kept with its modules, so that it can start again with no compiler
        self.unheard_ms = 0  # since a client last followed this run
        self._stand_ins = StandIns(commands.config, self)
        self._next: Any = None  # the source that is to run next, None for the installed one, and whether it is leased
        self._modules = list(sys.modules)
        self._deepest = commands.timer.hardware.stack_bytes - TICK_STACK_BYTES
        self._rescuer = Timer(-1)
        self._written_ms = ticks_ms()
        self._probe: list = []
        self._error: BaseException | None = None

    def may_compile(self) -> bool:
        """Soft ticks would have to wait for the compiler."""
        return self.arming.timer.hard or not self.arming.powered

    def queue(self, source: bytes | None, leased: bool) -> None:
        """End the running program, and start this one. A leased one runs only while its client follows it."""
        self._next, self._must_end = [source, leased], True
        self.status.program_runs += 1
        self.status.program_state = PROGRAM_RUNNING
        self.status.program_loading = 1
        self.arming.compiling = not self.arming.timer.hard
        self.traceback, self.unheard_ms = b"", 0 if source else CLIENT_GONE_MS
        self.output.clear()

    def end(self) -> None:
        self._must_end = True
        if self._next:
            self._finish(PROGRAM_ENDED)

    def poll(self) -> bool:
        """From the main loop. Returns whether a program is due to `run`."""
        self._write_out()
        return bool(self._next)

    def run(self) -> None:
        """This returns only when the program has ended."""
        self._names: dict = {"__name__": "program"}
        path, real = sys.path[:], (print, open, isinstance)
        self._source, self._leased = self._next
        self._next, self._must_end, self._returned, self._cause = None, False, False, ""
        self._awaited_ms = self._served_ms = self._chores_ms = ticks_ms()
        self._broken_ms: Any = None  # when it was last broken in on
        self._robot: Any = None
        try:
            self._reserve: Any = (None,) * RESERVE_WORDS
            self._robot = Robot(self._commands, self._stand_ins.bus, self.files)
            if self._source or not self.installed_code:
                self._forget_modules()
            sys.modules.pop("rp2", None)  # so that it is imported again, from the stand-in
            sys.modules.update(self._stand_ins.modules)
            _replace_builtins(self.output.print, self.files.open, self._stand_ins.is_instance)
            self.arming.timer.mem.stack_limit = self._deepest
            self._other_path = [".frozen"]
            self._limit_imports()
            self._rescuer.init(period=RESCUE_MS, callback=self._rescue)
            try:
                self.in_round = False
                asyncio.run(self._supervise())
            finally:
                self.in_round = True
                self.arming.timer.revive()  # a break-in that is still pending is raised in there, and so is caught
        except BaseException as error:
            self._note(error, self._broken_ms is not None)
        finally:
            self._rescuer.deinit()
            self._reserve = None
            _replace_builtins(real[0], real[1], real[2])
        sys.path[:] = path
        self._clear_up()

    async def _supervise(self) -> None:
        asyncio.get_event_loop().set_exception_handler(self._note_task)
        self._round(True)  # which starts the watchdog
        program = asyncio.create_task(self._program())
        await asyncio.sleep(0)
        if not self._next:
            self.status.program_loading = 0
        while not (self._returned or self._must_end or self._error):
            self._awaited_ms, self._broken_ms = ticks_ms(), None
            self._round(True)
            self._awaited_ms = ticks_ms()  # a round that saves the table takes seconds
            if self.status.program_state == PROGRAM_PAUSED:
                sleep_ms(ROUND_MS)  # with no await, no other task runs
            else:
                await asyncio.sleep_ms(ROUND_MS)  # type: ignore[attr-defined]
        program.cancel()
        await asyncio.sleep(0)  # for its `finally`

    async def _program(self) -> None:
        try:
            gc.threshold(-1)  # type: ignore[attr-defined]
            exec(self._compiled(), self._names)  # with frequent collections, compiling its imports takes many seconds
            self.arming.compiling = False
            if "main" not in self._names:
                raise NameError("the program has no `async def main(robot)`")
            coroutine = self._names["main"](self._robot)
            if hasattr(coroutine, "send"):
                await coroutine
            self._returned = True
        except (Exception, asyncio.CancelledError) as error:
            self._note(error)

    def _compiled(self) -> Any:
        source, self._source = self._source, None
        if source:
            return compile(source, "<run>", "exec")
        if not self.installed_code:
            with open("/program.py", "rb") as file:
                source = file.read()
            self.installed_code = compile(source[3:] if source[:3] == b"\xef\xbb\xbf" else source, "program.py", "exec")
        return self.installed_code

    def _note_task(self, _loop: object, context: dict) -> None:
        self._note(context["exception"])
        context["future"] = None  # asyncio would keep the task, and all that it holds

    def _note(self, error: BaseException, broken_off: bool = False) -> None:
        """Keep the first error, unless a later one is a person's Ctrl-C. It allocates nothing."""
        pressed = isinstance(error, KeyboardInterrupt) and not broken_off
        if pressed or self._error is None:
            self._error, self._pressed = error, pressed

    def _serve_follower(self) -> bool:
        return self.unheard_ms < CLIENT_GONE_MS and not self._must_end and self._round(False)

    def _round(self, awaited: bool) -> bool:
        """One round of the main loop. Returns False if there can be none now."""
        if self.in_round or stack_use() > self._deepest + TICK_STACK_BYTES - ROUND_STACK_BYTES:
            return False
        self.in_round = True
        arming = self.arming
        try:
            arming.timer.revive()
            # In a full heap every call starts a collection, and a round would take seconds. This leaves no garbage.
            self._probe.extend(self._reserve)
            self._probe.clear()
            if not arming.powered:
                arming.watchdog.release()
            self.unheard_ms = min(self.unheard_ms + min(_since(self._served_ms), 100), CLIENT_GONE_MS)
            self._main_round()
            self._served_ms = ticks_ms()
            if self._leased and self.unheard_ms == CLIENT_GONE_MS:
                self._must_end = True
            meant = self.status.program_state == PROGRAM_RUNNING and not (self._leased and self.unheard_ms > LEASE_MS)
            self._robot._follow(meant and not (self._error or self._must_end), awaited)
            self._do_chores()
            if not arming.powered:
                arming.watchdog.start(IDLE_WATCHDOG_MS)
            arming.timer.shared.quiet_us = -BUSY_US
        finally:
            self.in_round = False
        return True

    def _limit_imports(self) -> None:
        """While nothing may be compiled, only the modules that are built into MicroPython can be found."""
        if self.may_compile() != (self._other_path[0] == ".frozen"):
            sys.path[:], self._other_path = self._other_path, sys.path[:]

    def _do_chores(self) -> None:
        self._limit_imports()
        if _since(self._chores_ms) > CHORES_MS:
            self._chores_ms = ticks_ms()
            self.arming.timer.await_tick()  # a soft tick would have to wait for the count
            if room() < KEPT_BYTES:
                gc.collect()
                if room() < KEPT_BYTES:
                    raise MemoryError
            self._write_out()

    def _write_out(self) -> None:
        if not self.arming.powered and self.arming.job == IDLE and not 0 <= _since(self._written_ms) < WRITE_OUT_MS:
            self._written_ms = ticks_ms()
            try:
                self.files.write_out()
            except OSError as error:
                self.output.print("The program's files could not be written:", repr(error))

    def _rescue(self, _timer: object) -> None:
        """From the timer. It takes the rounds over while the program does not await."""
        timer = self.arming.timer
        try:
            blocked_ms = _since(self._awaited_ms)
            if self.in_round or blocked_ms < RESCUE_MS:
                return
            if blocked_ms > GIVE_UP_MS and not self.arming.powered:
                timer.shared.quiet_us = HUNG_US + 1
                return
            try:
                timer.in_callback = True
                self._round(False)
            except BaseException as error:
                self._note(error)
            timer.in_callback = False
            if self._must_break_in():
                self._broken_ms = ticks_ms()
                return break_in()
        except BaseException as error:
            self._note(error)

    def _must_break_in(self) -> bool:
        blocked_ms = _since(self._awaited_ms)
        if stack_use() > self._deepest:
            self._cause = TOO_DEEP
        elif blocked_ms > BREAK_OFF_MS or self._deaf():
            self._cause = NO_AWAIT
        if blocked_ms > BREAK_OFF_MS and self.arming.powered:  # so that it is never given up on while it balances
            self._awaited_ms = ticks_add(ticks_ms(), -BREAK_OFF_MS)
        if self._broken_ms is not None and _since(self._broken_ms) < REPEAT_MS:
            return False
        return bool(self._cause or self._error or self.arming.timer.error or (self._must_end and blocked_ms > LEASE_MS))

    def _deaf(self) -> bool:
        return self.arming.powered and not self.status.program_loading and _since(self._served_ms) > DEAF_MS

    def _clear_up(self) -> None:
        """Free the program's memory first, since it may have taken all."""
        self._names.clear()
        self.arming.timer.mem.stack_limit = 0
        for name in self._stand_ins.modules:
            sys.modules.pop(name, None)
        while self._stand_ins.timers:
            self._stand_ins.timers.pop().deinit()
        error, self._error = self._error, None
        if error and self._pressed:
            raise KeyboardInterrupt
        if self._robot:
            self._robot._follow(False, True)
        self._robot = asyncio.core.cur_task = None  # type: ignore[attr-defined]
        asyncio.new_event_loop()
        if not self.arming.powered:
            self.arming.watchdog.release()
        gc.collect()
        if isinstance(error, MemoryError) or room() < KEPT_BYTES:
            self._forget_modules()
        self.files.close_all()
        withdraw_all(self._commands)
        if self._next:
            self.output.clear()
        elif self._returned or isinstance(error, SystemExit):
            self._finish(PROGRAM_FINISHED)
        elif self._must_end or not error:
            self._finish(PROGRAM_ENDED)
        else:
            self._finish(PROGRAM_FAILED)
            self.traceback = _describe(error, self._cause)

    def _finish(self, state: int) -> None:
        self._next, self.arming.compiling = None, False
        self.status.program_state = state
        self.status.program_loading = 0

    def _forget_modules(self) -> None:
        self.installed_code = None
        for name in list(sys.modules):
            if name not in self._modules and name.split(".")[0] not in ("asyncio", "teeter_firmware"):
                del sys.modules[name]


def _since(then_ms: int) -> int:
    return ticks_diff(ticks_ms(), then_ms)


def _replace_builtins(printer: Any, opener: Any, tester: Any) -> None:
    builtins.print, builtins.open, builtins.isinstance = printer, opener, tester


def _describe(error: BaseException, cause: str) -> bytes:
    """The traceback, without the lines of asyncio and of the firmware."""
    text: Any = io.StringIO()
    sys.print_exception(error, text)  # type: ignore[attr-defined]
    lines = [line for line in text.getvalue().splitlines() if not _is_ours(line)]
    if isinstance(error, KeyboardInterrupt):
        lines[-1] = cause or "KeyboardInterrupt"
    if isinstance(error, MemoryError) and len(lines) <= 2:  # a round found it, so there is no line to show
        lines = ["MemoryError: the program has used all the memory that it may"]
    if isinstance(error, ImportError) and sys.platform == "esp32":
        lines.append("An ESP32 cannot load a module while it balances, so import at the top of the program.")
    return "\n".join([line[:200] for line in lines]).encode()[-TRACEBACK_BYTES:]


def _is_ours(line: str) -> bool:
    return line.startswith("  File ") and any(part in line for part in ("asyncio/", "program/", "runtime/", "packed"))
