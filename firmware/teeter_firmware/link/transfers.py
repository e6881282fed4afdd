"""The requests by which a client reads a block of bytes, a chunk at a time."""

import os
import struct
from typing import Any

from ..control.memory import Memory
from ..records import size
from ..runtime.states import HIL
from ..storage.keeper import Keeper
from ..storage.on_demand import release
from .exchange import Exchange
from .protocol import (
    ALWAYS,
    CHUNK_BYTES,
    DONE,
    GOOD_TABLE,
    IDENTITY,
    LIVE_TABLE,
    MALFORMED,
    MISSING,
    OPEN,
    READ,
    SNAPSHOT,
    WHILE_ARMED,
)


class Transfers:
    def __init__(self, keeper: Keeper) -> None:
        self.keeper = keeper
        self.arming = keeper.arming
        self._snapshot: Any = b""

    def handlers(self) -> dict[int, tuple]:
        return {OPEN: (self._open, ALWAYS, 1, 1), READ: (self._read, ALWAYS, 1, 2)}

    def take_snapshot(self) -> None:
        """Copy `mem` while the tick is paused. Spare room after the table is used first, as the heap may be full."""
        mem, length = self.keeper.timer.mem, 4 * size(Memory) + 4
        start, self._snapshot = len(self.keeper.table) - length, b""
        self._snapshot = memoryview(self.keeper.table)[start:] if start >= self.keeper.size else bytearray(length)
        for word in range(size(Memory)):
            struct.pack_into("<i", self._snapshot, 4 * word, mem[word])
        self._snapshot[length - 4 :] = self.keeper.seal() if self.keeper.size else bytes(4)

    def _open(self, exchange: Exchange) -> int:
        which = exchange.word(0)
        if self.arming.powered and (exchange.flag or not LIVE_TABLE <= which <= SNAPSHOT):
            return WHILE_ARMED
        if exchange.flag:
            self.arming.note_job()
        self._choose(exchange, which)
        exchange.put(exchange.size)
        return DONE if exchange.size else MISSING

    def _choose(self, exchange: Exchange, which: int) -> None:
        if which == LIVE_TABLE:
            exchange.source, exchange.size = self.keeper.table, self.keeper.size
            if exchange.flag and exchange.size:
                self.keeper.seal()
        elif which == SNAPSHOT:
            if self.arming.job == HIL:
                self.take_snapshot()
            exchange.source, exchange.size = self._snapshot, len(self._snapshot)
        else:
            from ..storage import files

            if which == GOOD_TABLE:
                exchange.source = next(iter(files.fallbacks()), None)
            else:
                exchange.source = files.identity() if which == IDENTITY else files.previous()
            release()
            exchange.size = os.stat(exchange.source)[6] if exchange.source else 0

    def _read(self, exchange: Exchange) -> int:
        offset = exchange.word(0)
        count = min(exchange.word(1) if exchange.words > 1 else CHUNK_BYTES, CHUNK_BYTES, exchange.size - offset)
        if offset < 0 or count <= 0:
            return MALFORMED
        if exchange.flag:
            if self.arming.powered:
                return WHILE_ARMED
            self.arming.note_job()
        if not isinstance(exchange.source, str):
            exchange.put_bytes(exchange.source, offset, count)
        elif self.arming.powered:
            return WHILE_ARMED
        else:
            with open(exchange.source, "rb") as file:
                file.seek(offset)
                exchange.put_text(file.read(count))
        return DONE
