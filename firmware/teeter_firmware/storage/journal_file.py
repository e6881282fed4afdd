"""The file that holds the journal's pages: makes it blank, finds its blocks in the flash, and reads it back.

littlefs never moves the blocks of a file that is not written to, and keeps no checksum of their data. So the blank
pages of a file can be written directly. To find them, the first page of each block carries a random tag.

The journal uses the file's last block first. Making it blank again then takes only the blocks that were used, since
littlefs rewrites a file from the place that changes to its end.
"""

import os
import struct
import sys
from collections.abc import Iterator
from typing import Any

from ..control.history import History
from ..dialect import const
from ..records import size
from .journal import BLOCK_RECORDS, END, PAGE_BYTES, PIECE_WORDS, Journal, fill

PATH = "/teeter/journal"
BLOCK_BYTES = const(4096)
BLOCKS = const(32)
TAG_AT = const(32)  # in a block, past littlefs's pointers
TAG_BYTES = const(8)
SPARE_BLOCKS = const(32)  # that are left free for tables
BLANK = b"\xff" * PAGE_BYTES


def _pointer_bytes(block: int) -> int:
    """littlefs begins a file's nth block with pointers to earlier ones: one, and one more for each factor 2 in n."""
    count = 0
    while block and not block & (1 << count) - 1:
        count += 1
    return 4 * count


def _ends(blocks: int) -> list[int]:
    """Where in the file the first block starts, and where each block ends."""
    ends = [0]
    for block in range(blocks):
        ends.append(ends[-1] + BLOCK_BYTES - _pointer_bytes(block))
    return ends


def blank_pages(first: int = 0) -> Iterator[bytes]:
    """The file's contents, from the block `first` on."""
    for block in range(first, BLOCKS):
        yield BLANK[_pointer_bytes(block) : TAG_AT] + os.urandom(TAG_BYTES) + BLANK[TAG_AT + TAG_BYTES :]
        for _ in range(BLOCK_RECORDS):
            yield BLANK


def _records() -> Iterator[bytes]:
    """Those that have been written, in order."""
    ends = _ends(BLOCKS)
    with open(PATH, "rb") as file:
        for block in range(BLOCKS, 0, -1):
            file.seek(ends[block] - BLOCK_RECORDS * PAGE_BYTES)
            for _ in range(BLOCK_RECORDS):
                record = file.read(PAGE_BYTES)
                if record == BLANK:
                    return
                yield record


def _is_there() -> bool:
    try:
        return os.stat(PATH)[6] == _ends(BLOCKS)[-1]
    except OSError:
        return False


def recover(table: bytearray, table_bytes: int, history: History, seed: int) -> bool:
    """Bring a table that has just been loaded up to its last whole checkpoint. False if there is none."""
    sound = whole = 0
    copy = bytearray(PAGE_BYTES)
    for record in _records() if _is_there() else ():
        piece, count = _contents(record, table_bytes)
        fill(copy, bytearray(record), 0, count, piece, seed)
        if not count or copy[2 * PIECE_WORDS :] != record[2 * PIECE_WORDS :]:
            break
        sound += 1
        whole = sound if piece >= END - size(History) else whole
    if not whole:
        return False
    for _, record in zip(range(whole), _records()):
        piece, count = _contents(record, table_bytes)
        if piece >= END - size(History):
            for word in range(count // 2):
                history[word] = struct.unpack_from("<i", record, 4 * word)[0]
        else:
            start = 2 * PIECE_WORDS * piece
            memoryview(table)[start : start + 2 * count] = record[: 2 * count]
    return True


def _contents(record: bytes, table_bytes: int) -> tuple[int, int]:
    """The number of a record's piece, and how many words it holds."""
    piece = struct.unpack_from("<H", record, 2 * PIECE_WORDS)[0]
    if piece >= END - size(History):
        return piece, 2 * (END - piece)
    return piece, max(0, min(PIECE_WORDS, table_bytes // 2 - piece * PIECE_WORDS))


def create() -> None:
    """Done at the first start, so that an upload need not wait for it."""
    if not _is_there() and _is_littlefs(_device()):
        _write_blank(0)


def prepare(table: bytearray, table_bytes: int, seed: int) -> Journal | None:
    """An empty journal for a table that is just as it is stored. None if the flash is too full, or is not littlefs."""
    device, found = _device(), []
    if not _is_littlefs(device):
        return None
    if _is_there():
        used = (sum(1 for _ in _records()) + BLOCK_RECORDS - 1) // BLOCK_RECORDS
        found = _locate(device) if not used or _write_blank(BLOCKS - used) else []
        if not found:
            os.remove(PATH)
    if not found and _write_blank(0):
        found = _locate(device)
    return Journal(device, found, table, table_bytes, seed) if found else None


def _write_blank(first: int) -> bool:
    if os.statvfs("/")[3] < BLOCKS - first + SPARE_BLOCKS:
        return False
    with open(PATH, "r+b" if first else "wb") as file:
        file.seek(_ends(first)[-1])
        for page in blank_pages(first):
            file.write(page)
    return True


def _locate(device: Any) -> list[int]:
    """The flash's number for each block of the file, the last first. Empty unless each tag is found exactly once.

    A tag is there twice if the file has been copied. The stale block may then be given to another file at any time.
    """
    places = {}
    with open(PATH, "rb") as file:
        for block, end in enumerate(_ends(BLOCKS)[1:]):
            file.seek(end - BLOCK_BYTES + TAG_AT)
            places[file.read(TAG_BYTES)] = BLOCKS - 1 - block
    found, tag = [-1] * BLOCKS, bytearray(TAG_BYTES)
    for number in range(os.statvfs("/")[2]):
        device.readblocks(number, tag, TAG_AT)
        place = places.get(bytes(tag))
        if place is not None:
            if found[place] >= 0:
                return []
            found[place] = number
    return [] if -1 in found else found


def _is_littlefs(device: Any) -> bool:
    """Its name is in both of its first two blocks, unless one is just being rewritten."""
    name = bytearray(8)
    for block in range(2):
        device.readblocks(block, name, 8)
        if name == b"littlefs":
            return os.statvfs("/")[0] == BLOCK_BYTES
    return False


def _device() -> Any:
    """The flash that MicroPython has mounted."""
    if sys.platform == "rp2":
        from rp2 import Flash

        return Flash()
    from flashbdev import bdev

    return bdev
