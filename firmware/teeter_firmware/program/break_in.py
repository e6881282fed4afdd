"""Raises KeyboardInterrupt in the main program from a callback, whose own exceptions would only be printed.

MicroPython does that when a second console gives it Ctrl-C, which is how WebREPL works too.
"""

import io
import os


class _CtrlC(io.IOBase):
    def readinto(self, buffer: bytearray) -> int:
        buffer[0] = 3
        return 1


_CONSOLE = _CtrlC()


def break_in() -> None:
    """The exception is raised at the next branch, so the callback must return without one."""
    before = os.dupterm(_CONSOLE)  # type: ignore[attr-defined]
    os.dupterm_notify(None)  # type: ignore[attr-defined]
    os.dupterm(before)  # type: ignore[attr-defined]
