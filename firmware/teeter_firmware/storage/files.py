"""The files on flash. Each change is one rename, which littlefs makes whole or not at all.

Each new table begins a generation N, as N-start.table. What it learns is saved as N-learned.table, which is renamed
N-good.table once it has been proved. The files of earlier generations stay as copies, until they outgrow their room.
"""

import json
import os
import struct
from typing import Any

from ..agent.plan import ZERO_CELL, Plan
from ..dialect import const

FOLDER = "/teeter"
DRAFT = "/teeter/draft"
EMPTY = "/teeter/empty"  # the default agent's empty table, which `flash` writes
HISTORY = "/teeter/history"
IDENTITY = "/teeter/robot.json"
COPIES_BLOCKS = const(64)  # of 4 KB

NEWEST_FIRST = ("learned", "good", "start")


def _path(number: int, stage: str) -> str:
    return "%s/%d-%s.table" % (FOLDER, number, stage)


def _files() -> list[tuple[int, str]]:
    """The generation and stage of every table, newest first."""
    found = []
    for name in os.listdir(FOLDER):
        parts = name[:-6].split("-")
        if name.endswith(".table") and len(parts) == 2 and parts[0].isdigit() and parts[1] in NEWEST_FIRST:
            found.append((int(parts[0]), parts[1]))
    return sorted(found, key=lambda file: (-file[0], NEWEST_FIRST.index(file[1])))


def generation() -> int:
    files = _files()
    return files[0][0] if files else 0


def current() -> list[str]:
    """The present generation's tables, in the order in which to try them."""
    files = _files()
    return [_path(*file) for file in files if file[0] == files[0][0]]


def fallbacks() -> list[str]:
    """Those of them that hold no unproved learning."""
    return [path for path in current() if not path.endswith("learned.table")]


def _copies() -> list[tuple[int, str]]:
    files = _files()
    return [file for file in files if file[0] < files[0][0]]


def is_empty(path: str) -> bool:
    """Whether all of a table's cells are zero."""
    zeros = struct.pack("<H", ZERO_CELL) * 128
    with open(path, "rb") as file:
        file.seek(4 * Plan.first_cell)
        first, end = struct.unpack("<ii", (file.read(8) + bytes(8))[:8])
        file.seek(2 * max(first, 0))
        return all(file.read(2 * min(128, end - at)) == zeros[: 2 * (end - at)] for at in range(first, end, 128))


def previous() -> str | None:
    """The newest copy that holds learning. If the present table began empty, an upload that never ran counts too."""
    copies = [_path(*file) for file in _copies()]
    if copies and is_empty(current()[-1]):
        return next((path for path in copies if not is_empty(path)), None)
    return next((path for path in copies if not path.endswith("start.table")), None)


def restore(path: str) -> None:
    """Make a copy's whole generation the present one. Its newest file moves first, in case the power goes."""
    present = generation() + 1
    for number, stage in _copies():
        if path.startswith("%s/%d-" % (FOLDER, number)):
            os.rename(_path(number, stage), _path(present, stage))


def identity() -> str | None:
    return IDENTITY if "robot.json" in os.listdir(FOLDER) else None


def begin_generation(path: str) -> str:
    """With this file as its only table. A good table stays marked as good. Returns its new path."""
    start = _path(generation() + 1, "good" if path.endswith("good.table") else "start")
    os.rename(path, start)
    try:
        _prune()
    except OSError:  # the next one tries again
        pass
    return start


def draft(data: Any) -> str:
    """If the flash is full, nothing is left behind."""
    try:
        with open(DRAFT, "wb") as file:
            file.write(data)
    except OSError:
        os.remove(DRAFT)
        raise
    return DRAFT


def replace(path: str, data: Any) -> None:
    os.rename(draft(data), path)


def keep_learned(number: int, table: memoryview) -> str:
    replace(_path(number, "learned"), table)
    return _path(number, "learned")


def promote(path: str) -> str:
    """Make a learned table the good one. Returns its new path."""
    good = path.replace("-learned.", "-good.")
    if good != path:
        os.rename(path, good)
    return good


def forget_history() -> None:
    """If the tables were removed by hand the generations count from 1 again, and an old history could match."""
    if "history" in os.listdir(FOLDER):
        os.remove(HISTORY)


def read_history() -> bytes:
    """Empty unless it is the present generation's, whose number it begins with."""
    try:
        with open(HISTORY, "rb") as file:
            data = file.read(1024)
    except OSError:
        return b""
    return data if data[:4] == struct.pack("<i", generation()) else b""


def _prune() -> None:
    """The newest copy of each stage always stays. The others stay while they fit, newest first."""
    copies, used = _copies(), 0
    needed = [next((file for file in copies if file[1] == stage), None) for stage in NEWEST_FIRST]
    for file in sorted(copies, key=lambda file: (file not in needed, -file[0])):
        used += os.stat(_path(*file))[6] + 4095 >> 12
        if used > COPIES_BLOCKS and file not in needed:
            os.remove(_path(*file))


def read_json(path: str) -> Any:
    with open(path) as file:
        return json.load(file)
