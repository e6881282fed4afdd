"""Decides which program runs, and answers the clients' requests about it."""

from typing import Any

from ..dialect import const
from ..link.exchange import Exchange
from ..link.frames import HEADER_BYTES
from ..link.protocol import (
    DONE,
    END_PROGRAM,
    FOLLOW_PROGRAM,
    MALFORMED,
    MISSING,
    PAUSE_PROGRAM,
    PROGRAM_FAILED,
    PROGRAM_PART,
    PROGRAM_PAUSED,
    PROGRAM_RUNNING,
    READ_OUTPUT,
    READ_TRACEBACK,
    START_PROGRAM,
    TOO_LARGE,
    WHILE_ARMED,
)
from .runner import Runner

MOST_BYTES = const(16384)  # of a program that comes over the link
PART_HEADER_BYTES = const(HEADER_BYTES + 12)
AFTER_CRASH = b"It was not started, because the board restarted after a hang or a crash. Switch it off and on."


class Launcher(Runner):
    _draft: Any = None  # as much as has come of a program
    _sender: Any = None
    _received = 0

    def start_at_boot(self) -> None:
        """Not after a crash: the program may have caused it, and restarting it could shut mpremote out."""
        if self.arming.last_stop:
            self.traceback = AFTER_CRASH
            self.status.program_state = PROGRAM_FAILED
        else:
            self.queue(None, False)

    def answer(self, exchange: Exchange) -> int:
        status, asked, word = self.status, exchange.flag, exchange.word(0)
        if asked == READ_OUTPUT or asked == FOLLOW_PROGRAM:
            if asked == FOLLOW_PROGRAM and exchange.words > 1 and exchange.word(1) == status.program_runs:
                self.unheard_ms, self.output.followed = 0, word
            exchange.put(status.program_state)
            exchange.put(status.program_runs)
            self.output.read(word, exchange)
        elif asked == READ_TRACEBACK:
            exchange.put_text(self.traceback, word)
        elif asked == END_PROGRAM:
            if word == 0 or word == status.program_runs:
                self.end()
        elif asked == PAUSE_PROGRAM:
            if status.program_state == PROGRAM_RUNNING:
                status.program_state = PROGRAM_PAUSED
        elif asked == START_PROGRAM:
            return self._start()
        elif asked == PROGRAM_PART and exchange.words > 3:
            return self._take_part(exchange, word, exchange.word(1))
        else:
            return MALFORMED
        return DONE

    def _start(self) -> int:
        if self.status.program_state == PROGRAM_PAUSED:
            self.status.program_state = PROGRAM_RUNNING
        elif self.status.program_state != PROGRAM_RUNNING:
            if not self.status.program_stored:
                return MISSING
            if not (self.installed_code or self.may_compile()):
                return WHILE_ARMED
            self.queue(None, False)
        return DONE

    def _take_part(self, exchange: Exchange, offset: int, size: int) -> int:
        if not self.may_compile():
            return WHILE_ARMED
        if not 0 < size <= MOST_BYTES:
            exchange.put(MOST_BYTES)
            return TOO_LARGE
        if offset == 0:
            self._draft, self._sender, self._received = bytearray(size), exchange, 0
        if exchange is not self._sender or offset != self._received or size != len(self._draft):
            return MALFORMED
        count = min(4 * exchange.words - 12, size - offset)
        self._draft[offset : offset + count] = exchange.request[PART_HEADER_BYTES : PART_HEADER_BYTES + count]
        self._received += count
        if self._received == size:
            self.queue(bytes(self._draft), exchange.word(2) != 0)
            self._draft = self._sender = None
            exchange.put(self.status.program_runs)
        return DONE
