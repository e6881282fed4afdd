"""A table, or the robot's figures, on the way to the board."""

import os
from typing import Any

from ..runtime.states import UPLOADING
from ..storage import files
from ..storage.keeper import Keeper
from ..storage.saving import NotARobot, inspect, load
from .exchange import Exchange
from .frames import HEADER_BYTES
from .protocol import BAD_TABLE, DONE, MALFORMED, NEW_IDENTITY, NOT_A_ROBOT


class Upload:
    """Takes the chunks in order, and writes them to `file`."""

    def __init__(self, keeper: Keeper, size: int, file: Any) -> None:
        self.keeper, self.size, self.file = keeper, size, file
        self._received = 0
        keeper.arming.begin_job(UPLOADING)
        keeper.timer.pause()

    def add(self, exchange: Exchange) -> int:
        count = 4 * exchange.words - 4
        if exchange.word(0) != self._received or self._received + count > self.size:
            return MALFORMED
        self.file.write(memoryview(exchange.request)[HEADER_BYTES + 4 : HEADER_BYTES + 4 + count])
        self._received += count
        return DONE

    def commit(self, exchange: Exchange) -> int:
        if self._received != self.size:
            return MALFORMED
        try:
            self.take()
            return DONE
        except NotARobot:
            return NOT_A_ROBOT
        except ValueError as error:
            exchange.put_text(str(error).encode())
            return BAD_TABLE

    def take(self) -> None:
        """All of it has come. Raises ValueError if it must not run."""
        raise NotImplementedError


class FlashUpload(Upload):
    """It goes to a draft, so that the old table stays until the new one has passed its checks."""

    def __init__(self, keeper: Keeper, size: int, kind: int) -> None:
        super().__init__(keeper, size, open(files.DRAFT, "wb"))  # noqa: SIM115
        self.kind = kind

    def take(self) -> None:
        self._close()
        if self.kind == NEW_IDENTITY:
            os.rename(files.DRAFT, files.IDENTITY)
        else:
            inspect(self.keeper, files.DRAFT)
            path = files.begin_generation(files.DRAFT)
            files.forget_history()
            load(self.keeper, path)

    def end(self) -> None:
        try:
            self._close()
            os.remove(files.DRAFT)
        except OSError:
            pass

    def _close(self) -> None:
        file, self.file = self.file, None
        if file:
            file.close()
