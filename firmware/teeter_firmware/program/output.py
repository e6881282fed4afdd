"""Keeps the last of what a program has printed, for any client to read. On the console it would spoil the frames."""

import sys
from collections.abc import Callable
from time import sleep_ms  # type: ignore[attr-defined]
from typing import Any

from ..dialect import const
from ..link.exchange import Exchange
from ..link.status import StatusWords

KEPT_BYTES = const(1024)
PIECE_BYTES = const(256)


class Output:
    def __init__(self, status: StatusWords, serve: Callable[[], bool]) -> None:
        """`serve` makes a round of the main loop, and returns whether a client is following the program."""
        self._status: StatusWords = status
        self._serve = serve
        self.clear()

    def clear(self) -> None:
        self._text = b""
        self._status.program_printed = 0
        self.followed = 0  # bytes that the following client has received

    def print(self, *values: Any, sep: Any = None, end: Any = None, file: Any = None, flush: bool = False) -> None:
        text = (" " if sep is None else sep).join([str(value) for value in values]) + ("\n" if end is None else end)
        if file is not None and file is not sys.stdout and file is not sys.stderr:
            file.write(text)
            return
        data, status = text.encode(), self._status
        for at in range(0, len(data), PIECE_BYTES):
            piece = data[at : at + PIECE_BYTES]
            while status.program_printed + len(piece) - self.followed > KEPT_BYTES and self._serve():
                sleep_ms(1)
            self._text, status.program_printed = (self._text + piece)[-KEPT_BYTES:], status.program_printed + len(piece)

    def read(self, offset: int, reply: Exchange) -> None:
        """Reply with the first offset from `offset` on that is still kept, and the text from there."""
        oldest = self._status.program_printed - len(self._text)
        reply.put(max(offset, oldest))
        reply.put_text(self._text, max(offset - oldest, 0))
