"""Checks a table before it runs: every index stays in its buffer, and every word is in the range that it declares.

The tick's arithmetic is written to fit 32 bits over those ranges. A word that declares none stops the build, unless it
is listed below as one that `_Checker` checks against other words.
"""

import struct
from binascii import crc32
from typing import Any

from ..agent.memory import MAX_TRACES
from ..agent.plan import (
    FILE_MAGIC,
    FILE_VERSION,
    MAX_ACTIONS,
    MAX_FEATURES,
    MAX_GRIDS,
    ROBOT,
    STATES,
    Axis,
    Feature,
    Grid,
    Plan,
    SmoothGrid,
    Subgoal,
    Term,
)
from ..control.robot_plan import RobotPlan
from ..dialect import const
from ..records import Array, Q, declared, shape_of, size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

MAX_PLAN_BYTES = const(16384)
MAX_SUBGOALS = const(16)
MAX_TERMS = const(16)  # in one feature or reward, and axes in one grid: it bounds the time of a tick


def ranges(record: Any, others: str, base: Any = None) -> tuple:
    """The name, address, lowest and highest value of each word, but for those in `others` and those of `base`."""
    found = []
    for name, at in record.fields.items():
        if name not in others.split() and not (base and name in base.fields):
            number = declared(at)
            if shape_of(at).kind not in (int, Array) or number.low == Q().low or number.high == Q().high:
                raise ValueError("%s.%s needs a lowest and a highest value" % (record.__name__, name))
            found += [(name, at + word, number.low, number.high) for word in range(size(at))]
    return tuple(found)


_PLAN = const(ranges(Plan, "magic version size first_cell end_cell features subgoals trace_limit for_task"))
_ROBOT = const(ranges(RobotPlan, "count_travel count_yaw", Plan))
_FEATURE = const(ranges(Feature, "terms"))
_TERM = const(ranges(Term, "value"))
_SUBGOAL = const(ranges(Subgoal, "applies ends mirror actions grids weights scale smooth_grids"))
_GRID = const(ranges(Grid, "cells axes"))
_SMOOTH_GRID = const(ranges(SmoothGrid, "cells value edges"))
_AXIS = const(ranges(Axis, "value edges"))


def check(file: "BinaryIO") -> None:
    """Read a table to its end, a little at a time. Raises ValueError with the cause if it must not run."""
    header = file.read(4 * size(Plan))
    if len(header) < 12 or struct.unpack_from("<i", header)[0] != FILE_MAGIC:
        raise ValueError("it is not a Teeter table")
    version, file_bytes = struct.unpack_from("<ii", header, 4 * Plan.version)
    if version != FILE_VERSION:
        raise ValueError("its format is version %d, and this Teeter reads version %d" % (version, FILE_VERSION))
    length, checksum, block = 0, 0, header
    while block:
        length, checksum = length + len(block), crc32(block, checksum)
        block = file.read(512)
    if length != file_bytes or file_bytes < 4 * size(Plan):
        raise ValueError("it is cut short or damaged: %d bytes where it should have %d" % (length, file_bytes))
    if checksum != 0x2144DF1C:  # the CRC-32 of any bytes followed by their own CRC-32
        raise ValueError("it is damaged: its checksum does not match")
    _Checker(file, file_bytes).check()


class _Checker:
    def __init__(self, file: "BinaryIO", file_bytes: int) -> None:
        self.file = file
        self.first_cell = self.word("cells", Plan.first_cell, 2 * size(Plan), min(file_bytes - 4, MAX_PLAN_BYTES) // 2)
        self.end_cell = self.word("cells", Plan.end_cell, self.first_cell, (file_bytes - 4) // 2)
        self.words = self.first_cell // 2

    def read(self, at: int) -> int:
        self.file.seek(4 * at)
        return int(struct.unpack("<i", self.file.read(4))[0])

    def word(self, name: str, at: int, low: int, high: int) -> int:
        value = self.read(at)
        if not low <= value <= high:
            raise ValueError("its %s: %d is outside %d to %d" % (name, value, low, high))
        return value

    def counted(self, name: str, at: int, words: int, least: int, most: int) -> range:
        """The records of a list given as a pointer and a count."""
        count = self.word("number of " + name, at + 1, least, most)
        start = self.word(name, at, size(Plan), self.words - count * words)
        return range(start, start + count * words, words)

    def bounded(self, name: str, at: int, words: int, most: int) -> range:
        """The records of a list given as a pointer and an end."""
        start = self.word(name, at, size(Plan), self.words)
        end = self.word("end of " + name, at + 1, start, min(self.words, start + most * words))
        if (end - start) % words:
            raise ValueError("its %s end in the middle of one" % name)
        return range(start, end, words)

    def record(self, at: int, words: tuple) -> None:
        for name, offset, low, high in words:
            self.word(name, at + offset, low, high)

    def check(self) -> None:
        self.record(0, _PLAN)
        if self.read(Plan.task) == ROBOT:
            self.record(0, _ROBOT)
            for at in (RobotPlan.count_travel, RobotPlan.count_yaw):
                self.word("size of a count", at, 1, (1 << 28) // self.read(RobotPlan.count_limit))
        values = STATES
        for feature in self.counted("features", Plan.features.start, size(Feature), 0, MAX_FEATURES):
            self.record(feature, _FEATURE)
            if self.terms(feature + Feature.terms.start, values) > 65000:
                raise ValueError("a feature's weights are too large")
            values += 1
        for subgoal in self.bounded("subgoals", Plan.subgoals.start, size(Subgoal), MAX_SUBGOALS):
            self.subgoal(subgoal, values)

    def terms(self, at: int, values: int) -> int:
        """Check a list of terms, and return the total size of its weights."""
        total = 0
        for term in self.bounded("terms", at, size(Term), MAX_TERMS):
            self.record(term, _TERM)
            self.word("term", term + Term.value, 0, values - 1)
            total += abs(self.read(term + Term.weight))
        return total

    def subgoal(self, at: int, values: int) -> None:
        """With listed actions, thresholds may be any number, since they are only compared."""
        self.record(at, _SUBGOAL)
        self.word("condition", at + Subgoal.applies.value, 0, values - 1)
        self.word("condition", at + Subgoal.ends.value, 0, values - 1)
        self.word("mirror", at + Subgoal.mirror, -1, values - 1)
        self.terms(at + Subgoal.weights.start, values)
        actions = self.counted("actions", at + Subgoal.actions.start, 1, 0, MAX_ACTIONS)
        if not actions:
            self.smooth_subgoal(at, values)
            return
        for action in actions:
            self.word("action", action, declared(Subgoal.actions).low, declared(Subgoal.actions).high)
        grids = self.counted("grids", at + Subgoal.grids.start, size(Grid), 1, MAX_GRIDS)
        self.word("length of a trace list", Plan.trace_limit, 1, MAX_TRACES // len(grids))
        for grid in grids:
            self.record(grid, _GRID)
            cells = len(actions) + 1
            for axis in self.bounded("axes", grid + Grid.axes.start, size(Axis), MAX_TERMS):
                self.record(axis, _AXIS)
                self.word("axis", axis + Axis.value, 0, values - 1)
                cells *= len(self.counted("thresholds", axis + Axis.edges.start, 1, 0, 255)) + 1
            self.word("grid's cells", grid + Grid.cells, self.first_cell, self.end_cell - cells)

    def smooth_subgoal(self, at: int, values: int) -> None:
        self.word("scale", at + Subgoal.scale, 0, values - 1)
        room = MAX_TRACES
        for grid in self.counted("grids", at + Subgoal.smooth_grids.start, size(SmoothGrid), 1, MAX_GRIDS):
            self.record(grid, _SMOOTH_GRID)
            self.word("axis", grid + SmoothGrid.value, 0, values - 1)
            edges, below = self.counted("thresholds", grid + SmoothGrid.edges.start, 1, 1, room - 1), 0
            for edge in edges:
                below = self.word("threshold", edge, below + 1, declared(SmoothGrid.edges).high)
            room -= len(edges) + 1
            self.word("grid's cells", grid + SmoothGrid.cells, self.first_cell, self.end_cell - 2 * len(edges) - 2)
