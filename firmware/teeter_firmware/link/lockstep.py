"""Hardware in the loop: a table that goes only to RAM, and whose tick runs when the host says."""

import struct
from array import array

from ..control.faults import CRASHED
from ..control.memory import DRIVE, TURN, Memory, reset
from ..control.writes import PLAN, RESTART, apply
from ..records import size
from ..runtime.states import HIL
from ..storage.keeper import Keeper
from ..storage.saving import adopt, unload
from ..storage.table_check import check
from .exchange import Exchange
from .frames import HEADER_BYTES
from .protocol import DONE, MALFORMED, PACKED_SAMPLE, PACKED_WORDS, STEP_REPLY, THEN_TICK, WITH_SAMPLE
from .upload import Upload


class _BufferFile:
    """The table's buffer as a file. BytesIO would copy it."""

    def __init__(self, view: memoryview) -> None:
        self.view = view
        self.at = 0

    def seek(self, at: int) -> None:
        self.at = at

    def read(self, count: int) -> bytes:
        self.at += count
        return bytes(self.view[self.at - count : self.at])

    def write(self, data: memoryview) -> None:
        self.view[self.at : self.at + len(data)] = data
        self.at += len(data)


class Lockstep(Upload):
    def __init__(self, keeper: Keeper, size: int) -> None:
        self._settings = keeper.timer.mem.words[: Memory.outcome]
        super().__init__(keeper, size, _BufferFile(memoryview(keeper.table)[:size]))
        unload(keeper)

    def take(self) -> None:
        self.file.seek(0)
        check(self.file)
        adopt(self.keeper, self.size, sensing=False)
        reset(self.keeper.timer.mem)
        self.keeper.arming.begin_job(HIL)

    def step(self, exchange: Exchange) -> int:
        timer = self.keeper.timer
        mem: Memory = timer.mem
        pairs_end = exchange.words - (PACKED_WORDS if exchange.flag & WITH_SAMPLE else 0)
        if pairs_end < 0 or pairs_end & 1:
            return MALFORMED
        for at in range(0, pairs_end, 2):
            address = exchange.word(at)
            if not (RESTART <= address < size(Memory) or 0 <= address - PLAN < self.size // 4):
                return MALFORMED
        for at in range(0, pairs_end, 2):
            apply(mem, timer.plan, exchange.word(at), exchange.word(at + 1))
        if exchange.flag & WITH_SAMPLE:
            sample = struct.unpack_from(PACKED_SAMPLE, exchange.request, HEADER_BYTES + 4 * pairs_end)
            mem.words[: len(sample)] = array("i", sample)
        if exchange.flag & THEN_TICK:
            timer.tick(None)
        reply = struct.pack(
            STEP_REPLY,
            mem.actuators[DRIVE].action,
            mem.actuators[TURN].action,
            mem.run.output[0],
            mem.run.output[1],
            mem.run.armed,
            CRASHED if timer.error else mem.run.fault,
            timer.shared.tick_us,
        )
        exchange.put_text(reply)
        return DONE

    def end(self) -> None:
        """Back to the stored table and the board's own settings."""
        self.keeper.timer.mem.words[: Memory.outcome] = self._settings
        self.keeper.load()
