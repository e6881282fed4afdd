"""Saves learning while the robot balances, so that switching it off loses little.

Erasing flash stops the chip for 45 to 400 ms, which would topple the robot, and the filesystem erases as it writes.
But a page that is already blank takes about 0.4 ms to write, and fits between two ticks. So `journal_file` sets blank
pages aside while the motors are off, and this writes to them directly.

A checkpoint is one record for each piece of the table that has changed, and then one that holds the table's history.
Only whole checkpoints count, so the power may go at any moment. The gap between them grows with the time that it has
run, and as the pages run out. That loses little, since most is learned early.
"""

from array import array
from typing import Any

from ..control.history import WRAP, History
from ..dialect import const, micropython, ptr16
from ..records import size

TYPE_CHECKING = False
if TYPE_CHECKING:  # the host reads this module too, and has no timer
    from ..runtime.timer import TickTimer

PAGE_BYTES = const(256)
BLOCK_RECORDS = const(15)  # a block's first page is the filesystem's

# A record fills a page, in 16-bit words: the data, the number of the piece, and a checksum in two words.
PIECE_WORDS = const(125)
END = const(65569)  # the record that ends a checkpoint has this number, less the words of history in it

LEAST_GAP_MS = const(8000)  # between two checkpoints
_PAGE_GAP_US = const(20_000)  # ESP-IDF sleeps for up to 10 ms in a run of writes that are under 10 ms apart
_LONGEST_MS = const(1 << 27)  # a day and a half; a larger count would soon need memory
_PIECES_AT_ONCE = const(8)  # compared in one round of the main loop


@micropython.viper
def fill(record: ptr16, source: ptr16, start: int, count: int, piece: int, seed: int) -> int:
    """Make a record of `count` words of `source`. Returns its checksum, which has 24 bits."""
    total = seed ^ piece
    for at in range(count):
        word = source[start + at]
        record[at] = word
        total = total * 61 + word + (total >> 17) & 0xFFFFFF
    record[PIECE_WORDS] = piece
    record[PIECE_WORDS + 1] = total & 0xFFFF
    record[PIECE_WORDS + 2] = total >> 16
    return total


class Journal:
    def __init__(self, device: Any, blocks: list[int], table: bytearray, table_bytes: int, seed: int) -> None:
        """`blocks` are blank, and are used in turn. `seed` ties each record to the stored table that it changes."""
        self.used = 0  # records
        self._device, self._blocks = device, array("H", blocks)
        self._table, self._words, self._seed = table, table_bytes // 2, seed
        self._record = bytearray(PAGE_BYTES)
        self._checksums = array("i", [self._fill(piece) for piece in range((self._words - 1) // PIECE_WORDS + 1)])
        self._run_ms, self._due_ms = 0, LEAST_GAP_MS
        self._piece = 0  # the next to be compared
        self._used_before = 0  # records before this checkpoint
        self._written_at = 0  # the tick count at the last write

    def hurry(self) -> None:
        """Begin a checkpoint now."""
        self._due_ms = 0

    def poll(self, timer: "TickTimer", history: History, elapsed_ms: int) -> None:
        """Call while it balances. It writes at most one page, and allocates nothing."""
        self._run_ms = min(self._run_ms + elapsed_ms, _LONGEST_MS)
        room = BLOCK_RECORDS * len(self._blocks) - self.used
        too_soon = timer.shared.ticks - self._written_at & WRAP < _PAGE_GAP_US // timer.shared.period_us
        if self._run_ms < self._due_ms or too_soon or not room:
            return
        for _ in range(_PIECES_AT_ONCE):
            if self._piece == len(self._checksums):
                fill(self._record, history.words, 0, 2 * size(History), END - size(History), self._seed)
                if self._write(timer):
                    checkpoints_left = room // (self.used - self._used_before)
                    self._due_ms = self._run_ms + max(LEAST_GAP_MS, 3 * self._run_ms // (checkpoints_left + 1))
                    self._piece, self._used_before = 0, self.used
                return
            checksum = self._fill(self._piece)
            if checksum != self._checksums[self._piece]:
                if self._write(timer):
                    self._checksums[self._piece] = checksum
                    self._piece += 1
                return
            self._piece += 1

    def _fill(self, piece: int) -> int:
        start = piece * PIECE_WORDS
        return fill(self._record, self._table, start, min(PIECE_WORDS, self._words - start), piece, self._seed)

    def _write(self, timer: "TickTimer") -> bool:
        """Only just after a tick. At 200 Hz even the slowest page, of 3 ms, then delays the next tick only a little."""
        timer.await_tick()
        if 2 * timer.spare_us() < timer.shared.period_us:
            return False
        block, page = self._blocks[self.used // BLOCK_RECORDS], 1 + self.used % BLOCK_RECORDS
        self.used += 1
        self._written_at = timer.shared.ticks
        self._device.writeblocks(block, self._record, page * PAGE_BYTES)
        return True
