"""The requests that bring something to the board. Their code is in memory only while one is under way."""

import gc
from typing import Any

from ..dialect import const
from ..runtime.heap import room
from ..runtime.states import HIL
from ..storage.keeper import Keeper
from ..storage.on_demand import release
from .exchange import Exchange
from .protocol import (
    CHUNK,
    CHUNK_BYTES,
    COMMIT,
    DONE,
    HIL_TABLE,
    IF_HIL,
    IF_IDLE,
    IF_UPLOADING,
    STEP,
    TOO_LARGE,
    UPLOAD,
)

WORKING_BYTES = const(16_384)  # a larger table must leave this much of the heap free
_MOST_WORDS = const(1 + CHUNK_BYTES // 4)


class Receiver:
    def __init__(self, keeper: Keeper, capacity: int) -> None:
        self.keeper = keeper
        self._capacity = capacity
        self._upload: Any = None

    def handlers(self) -> dict[int, tuple]:
        return {
            UPLOAD: (self._begin, IF_IDLE, 1, 1),
            CHUNK: (lambda exchange: self._upload.add(exchange), IF_UPLOADING, 2, _MOST_WORDS),
            COMMIT: (self._commit, IF_UPLOADING, 0, 0),
            STEP: (lambda exchange: self._upload.step(exchange), IF_HIL, 0, _MOST_WORDS + 1),
        }

    def _begin(self, exchange: Exchange) -> int:
        keeper, size = self.keeper, exchange.word(0)
        if not 0 < size <= self._capacity:
            exchange.put(self._capacity)
            return TOO_LARGE
        if keeper.unsaved:
            keeper.save()
        if size > len(keeper.table):  # the buffer is only as large as the tables so far have needed
            gc.collect()
            if size - len(keeper.table) > room() - WORKING_BYTES:
                raise MemoryError
            from ..storage.saving import unload

            larger = bytearray(size)
            unload(keeper)
            keeper.table = keeper.timer.plan = keeper.timer.cells = larger
            keeper.load()
        if exchange.flag == HIL_TABLE:
            from .lockstep import Lockstep

            self._upload = Lockstep(keeper, size)
        else:
            from .upload import FlashUpload

            self._upload = FlashUpload(keeper, size, exchange.flag)
        return DONE

    def _commit(self, exchange: Exchange) -> int:
        try:
            return self._upload.commit(exchange)
        finally:
            if self.keeper.arming.job != HIL:
                self.end()

    def end(self) -> None:
        """End an upload or hil, whether it was finished or not."""
        upload, self._upload = self._upload, None
        if upload:
            upload.end()
            self.keeper.arming.end_job()
            self.keeper.resume()
            release()
