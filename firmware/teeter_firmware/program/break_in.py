"""Raises KeyboardInterrupt in the main program from a callback, whose own exceptions would only be printed.

MicroPython does that when a second console gives it Ctrl-C, which is how WebREPL works too.
"""

import io
import os
from time import ticks_diff, ticks_ms  # type: ignore[attr-defined]
from typing import Any

from micropython import schedule

from ..dialect import const

REPEAT_MS = const(200)


class BreakIn(io.IOBase):
    def __init__(self) -> None:
        self.sent = False
        self.queued = False  # the console has yet to be read, so it must stay attached
        self._attached = False
        self._sent_ms = 0
        self._before: Any = None

    def readinto(self, buffer: bytearray) -> int:
        self.queued = False
        buffer[0] = 3
        return 1

    def write(self, data: bytes) -> int:
        return len(data)

    def send(self) -> None:
        """It is raised at the first branch after this callback. Repeats are spaced, so that a handler can finish."""
        if self.sent and ticks_diff(ticks_ms(), self._sent_ms) < REPEAT_MS:
            return
        self.detach()
        self._before = os.dupterm(self)  # type: ignore[attr-defined]
        self.sent = self._attached = True
        self._sent_ms = ticks_ms()
        schedule(os.dupterm_notify, None)  # type: ignore[attr-defined]
        self.queued = True

    def detach(self) -> None:
        self.queued = False
        if self._attached:
            self._attached = False
            os.dupterm(self._before)  # type: ignore[attr-defined]
