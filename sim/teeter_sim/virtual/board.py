"""The virtual board: its power, its resets, and the faults that can be done to it."""

import math
import threading
from collections.abc import Callable, Mapping
from typing import Any

from teeter_sim.board.flash import Files, Flash
from teeter_sim.rig import Rig
from teeter_sim.virtual.esp32 import counter_interrupts
from teeter_sim.virtual.filesystem import Filesystem
from teeter_sim.virtual.hobby import furnish
from teeter_sim.virtual.lines import Line, UsbLine
from teeter_sim.virtual.loader import PACKAGE, PACKAGE_FOLDER, Loader
from teeter_sim.virtual.microcontroller import Microcontroller, Pad
from teeter_sim.virtual.modules import install
from teeter_sim.virtual.network import WirelessChip
from teeter_sim.virtual.processor import (
    BROWNOUT,
    HARD_RESET,
    PANIC,
    PANIC_OF_WATCHDOG,
    POWER_ON,
    SHUTDOWN,
    SOFT_RESET,
    WATCHDOG,
    Processor,
    Reset,
    Trap,
)
from teeter_sim.virtual.repl import Repl
from teeter_sim.virtual.sockets import Stack

BOOT_US = 20_000
PANIC_US = 500_000  # to print the crash and start again: an estimate
CPU_RESETS = (HARD_RESET, PANIC, PANIC_OF_WATCHDOG)  # on an ESP32 these leave the GPIOs and the PWM as they are
MARKER = f"{PACKAGE_FOLDER}/__init__.mpy"  # while this file is on the board, the firmware's source can be imported


class VirtualBoard(Microcontroller):
    """The firmware runs in a thread of its own, but never at the same time as whoever advances the board."""

    name = "sim"

    def __init__(
        self,
        config: Mapping[str, Any],
        rig: Rig | None = None,
        files: Mapping[str, bytes] | None = None,
        paced: bool = False,
        installed: bool = True,
        start_ticks_us: int = 0,
        version: tuple[int, int, int] = (1, 29, 0),
        scripts: bool = False,
    ):
        """`scripts` lets the port run code, as mpremote does. That code runs on this computer, with your rights."""
        super().__init__(config, rig, version)
        furnish(self.rig)
        self.boots = 0
        self.processor = Processor(self._frame, self.report)
        self.stack = Stack(WirelessChip(self.processor, self.air, self.is_rp2))
        self.flash = Flash(bytearray(b"\xff") * self.chip.filesystem_bytes, self.chip.program_bytes)
        self.filesystem = Filesystem(self.processor, self.flash, self.chip.erase_us, not self.is_rp2)
        self.files = Files(lambda: self.filesystem.mounted)
        if installed:
            self.files[MARKER] = b""
        self.files.update(files or {})
        self._start_ticks_us = start_ticks_us
        self.scripts = scripts
        self._repl = Repl(self)
        self._done: Callable[[], bool] = lambda: True
        self._failure: BaseException | None = None
        self._board_turn, self._host_turn = threading.Semaphore(0), threading.Event()
        self._boot(POWER_ON)
        threading.Thread(target=self._live, name="sim board", daemon=True).start()
        if paced:
            self.pace()

    @property
    def time(self) -> float:
        return self.processor.now_us / 1e6

    @property
    def at_repl(self) -> bool:
        """Whether the main program has ended and the prompt is waiting."""
        return self._repl.waiting

    def module(self, name: str) -> Any:
        """A module of the running firmware, such as "app"."""
        return self.loader.modules[f"{PACKAGE}.{name}"]

    def execute(self, source: str, seconds: float = 60.0) -> dict[str, Any]:
        """Run code at the main program's next branch, or at the prompt. Returns its globals, or raises what it did."""
        outcome: list[BaseException | None] = []

        def run() -> None:
            character = self.line.interrupt_character
            outcome.append(self._repl.run(source))
            self.line.interrupt_character = character

        self.processor.detours.append(run)
        if not self.run_until(lambda: outcome, seconds):
            raise TimeoutError(f"the code did not finish in {seconds} s")
        if outcome[0]:
            raise outcome[0]
        return self.loader.globals

    def reset(self) -> None:
        self._force_reset(POWER_ON)

    def soft_reset(self) -> None:
        """A soft reset out of the blue: no `finally` runs first."""
        self._force_reset(SOFT_RESET)

    def panic(self) -> None:
        """Crash an ESP32."""
        self._force_reset(PANIC)

    def brown_out(self) -> None:
        """Let an ESP32's supply dip."""
        self._force_reset(BROWNOUT)

    def interrupt(self, after_branches: int = 0, in_tick: bool = False) -> None:
        """Ctrl-C, landing after so many branches of the bytecode: of any code, or only of timer callbacks."""
        self.processor.trap = Trap(KeyboardInterrupt(), after_branches, in_tick)

    def fail_tick(self, exception: BaseException, after_branches: int = 0) -> None:
        self.processor.trap = Trap(exception, after_branches, in_tick=True)

    def hang(self, seconds: float = math.inf, native: bool = False) -> None:
        """Make the main program spin: in bytecode, or in machine code, which shuts out callbacks and Ctrl-C."""
        processor, duration_us = self.processor, seconds * 1e6

        def spin() -> None:
            if native:
                processor.spend(duration_us)
            else:
                processor.wait(lambda: False, duration_us)

        processor.detours.append(spin)

    def stall(self, seconds: float) -> None:
        """Mask interrupts for a while, so that ticks come late."""
        self.processor.detours.append(lambda: self.processor.stall(seconds * 1e6))

    def drop_ticks(self, count: int) -> None:
        self.processor.ticks_to_drop = count

    def close(self) -> None:
        with self.lock:
            if not self.closed:
                super().close()
                self.processor.reset(SHUTDOWN)
                self._take_turn(lambda: False)

    def _force_reset(self, cause: int) -> None:
        with self.lock:
            boots = self.boots
            self.processor.reset(cause)
            self._advance(lambda: self.boots > boots)

    def _advance(self, done: Callable[[], bool]) -> None:
        if not self.closed:
            self._take_turn(done)
        failure, self._failure = self._failure, None
        if failure:
            raise failure

    def _take_turn(self, done: Callable[[], bool]) -> None:
        self._done = done
        self._host_turn.clear()
        self._board_turn.release()
        try:
            self._host_turn.wait()
        finally:  # after the host's own Ctrl-C, the board must have stopped before the host goes on
            self._done = lambda: True
            self._host_turn.wait()

    # The rest runs in the board's thread.

    def _live(self) -> None:
        self._board_turn.acquire()
        while not self.closed:
            try:
                self.processor.spend(PANIC_US if self.last_reset in (PANIC, PANIC_OF_WATCHDOG) else BOOT_US)
                self._repl.serve()
            except Reset:
                if not self.closed:
                    self._boot(self.processor.resetting or POWER_ON)
            except KeyboardInterrupt:  # it landed in the prompt's own output
                continue
            except BaseException as error:
                self._failure = error
                super().close()
        self._host_turn.set()

    def _frame(self) -> None:
        self.line.pump()
        self.stack.pump()
        for line in self.uarts.values():
            line.pump()
        if counter_interrupts(self) and self.processor.masked:  # its handler is in the flash that is being written
            self.processor.reset(PANIC)
        try:
            self.current_rig()
            done = self._done()
        except Exception as error:  # the host's own, so the firmware must not see it
            self._failure, done = error, True
        if done:
            self._host_turn.set()
            self._board_turn.acquire()

    def _boot(self, cause: int) -> None:
        self.boots += 1
        self.processor.restart()
        if cause == SOFT_RESET:
            self._stop_pwm()
        else:
            self._reset_chip(cause)
        self.last_reset = cause
        self.uarts, self.counters = {}, {}
        self.stack.reset(radio_too=cause != SOFT_RESET)
        self.filesystem.mount()
        self.loader = Loader(self.processor, self.files, lambda: MARKER in self.files)
        install(self, self.loader)

    def _stop_pwm(self) -> None:
        """A soft reset leaves GPIOs as they are, and on rp2 reaches only the first four PWM slices."""
        for pad in self.pads:
            if pad.pwm and not (self.is_rp2 and pad.number // 2 % 8 >= 4):
                pad.pwm.deinit()

    def _reset_chip(self, cause: int) -> None:
        if cause not in CPU_RESETS:
            self.pads = [Pad(self, number) for number in range(self.chip.pins)]
            for pad in self.pads:
                pad.update()
        if cause == POWER_ON or not self.is_rp2:
            self.registers = {}
        if cause in (POWER_ON, WATCHDOG):
            self.rtc_memory = b""
        self.last_hard_reset, self.logs_errors = cause, not self.is_rp2
        self.task_watchdog_us, self.processor.watchdogs = math.inf, {}
        self.ticks_offset_us = self._start_ticks_us - self.processor.now_us
        self._repl.raw = False
        processor = self.processor
        self.line = UsbLine(processor, self.console) if self.is_rp2 else Line(processor, self.console, 128, 260, 115200)
        self.line.on_interrupt = self.interrupt
        self.line.fifo += self.chip.chatter
        processor.plan()
