"""The main loop. However it ends, the timer stops and the motors' pins are left low."""

import gc
import os
from time import ticks_ms  # type: ignore[attr-defined]
from typing import Any

from micropython import alloc_emergency_exception_buf

from .dialect import const
from .drivers.hardware import Hardware
from .link.peer import Peer
from .link.protocol import (
    ALWAYS,
    CHUNK_BYTES,
    DONE,
    MISSING,
    NOT_BY_RADIO,
    PROGRAM,
    PROGRAM_FAILED,
    PROGRAM_PART,
    START_PROGRAM,
    TOO_LATE,
    WHILE_ARMED,
)
from .link.session import Session
from .link.status import StatusWords
from .runtime.arming import Arming
from .runtime.heap import COLLECT_BYTES
from .runtime.timer import TickTimer
from .storage.keeper import Keeper
from .storage.parameters import Parameters

PROGRAM_BYTES = const(44_000)  # free, to load the support for programs: that takes 32,000, and leaves 10,000
LOADING_US = const(2_000_000)  # loading it may keep the main loop away for this long


class Runtime:
    def __init__(self, config: dict, table: bytearray, wifi: object = None) -> None:
        alloc_emergency_exception_buf(256)
        self.hardware = Hardware(config)
        self.timer = TickTimer(config, table, self.hardware)
        self.arming = Arming(self.timer)
        self.keeper = Keeper(table, self.arming, Parameters(self.timer))
        self.session = Session(config, self.arming, self.keeper, wifi)
        self.session.handlers[PROGRAM] = self._program_request, ALWAYS, 1, 3 + CHUNK_BYTES // 4
        self._status: StatusWords = self.session.commands.status
        self._code_by_radio = config.get("radio", {}).get("programs")
        self._programs: Any = None

    def run(self) -> None:
        try:
            self._start()
            while True:  # it is not in a function of its own, as each call takes stack from a program
                try:
                    self._round()
                    if self._programs and self._programs.poll():
                        self._programs.run()
                    self.session.wait()
                except MemoryError:  # the tick needs no memory, so the robot goes on balancing
                    pass
        finally:
            try:
                self.hardware.off()
            finally:  # even if a second Ctrl-C cut that short
                self.timer.pause()
                self.hardware.close()
            self.keeper.close()
            self.session.close()
            if self._programs:  # so that mpremote finds its files whole
                self._programs.files.close_all()
                self._programs.files.write_out()

    def _start(self) -> None:
        self.keeper.load()
        gc.collect()
        self._round()  # first, so that the firmware has taken its memory before a program does
        self._status.program_stored = "program.py" in os.listdir("/")
        if self._status.program_stored:
            try:
                self._launcher().start_at_boot()
            except MemoryError:  # the robot must work without it
                self._status.program_state = PROGRAM_FAILED

    def _round(self) -> None:
        self.timer.shared.quiet_us = 0
        now_ms = ticks_ms()
        self.arming.poll(now_ms)
        self.keeper.poll(now_ms, not self.session.replying(now_ms))
        self.session.serve(now_ms)

    def _launcher(self) -> Any:
        """The support for programs is loaded only once there is one."""
        if not self._programs:
            self.timer.shared.quiet_us = -LOADING_US
            gc.collect()
            if gc.mem_free() < PROGRAM_BYTES:  # type: ignore[attr-defined]
                raise MemoryError
            gc.threshold(COLLECT_BYTES)  # type: ignore[attr-defined]
            from .program.launcher import Launcher

            self._programs = Launcher(self.session.commands, self._round)
        return self._programs

    def _program_request(self, peer: Peer) -> int:
        if peer.flag == PROGRAM_PART:
            if peer is not self.session.peers[0] and not self._code_by_radio:
                return NOT_BY_RADIO
        elif peer.flag != START_PROGRAM:
            return self._programs.answer(peer) if self._programs else DONE
        elif self.session.commands.is_stale(peer, 0):
            return TOO_LATE
        elif not (self._programs or self._status.program_stored):
            return MISSING
        if not self._programs and self.arming.powered and not self.timer.hard:  # loading would hold up soft ticks
            return WHILE_ARMED
        return self._launcher().answer(peer)
