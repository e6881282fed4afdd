"""A table file in memory. `teeter_firmware.agent.plan` defines its bytes."""

import io
import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from teeter.errors import TeeterError
from teeter.files import Kind, read_bytes, write_file
from teeter_firmware.agent.plan import ROBOT, ZERO_CELL
from teeter_firmware.control.robot_plan import RobotPlan
from teeter_firmware.records import fixed
from teeter_firmware.storage.migration import fold_calming
from teeter_firmware.storage.table_check import check
from teeter_firmware.units import Share

MAX_BYTES = 4 * 1024 * 1024


class Table:
    """`plan` and `cells` are views of one buffer, in which the agent learns. `about` says what it was trained for."""

    def __init__(self, data: bytes, source: str = "the table") -> None:
        try:
            check(io.BytesIO(data))
            self.buffer = bytearray(data)
            self.plan = RobotPlan(np.frombuffer(self.buffer, "<i4"))  # a bicycle's has the fields of `Plan` alone
            self.cells = np.frombuffer(self.buffer, "<u2")
            self.about_start = 2 * self.plan.end_cell
            self.about: dict[str, Any] = json.loads(data[self.about_start : -4])
        except ValueError as error:
            raise TeeterError(f"cannot use {source}: {error}") from None
        if self.is_robot and self.plan.calming:
            fold_calming(self.plan)

    @classmethod
    def load(cls, path: str | Path) -> "Table":
        return cls(read_bytes(Path(path), MAX_BYTES), str(path))

    def __bytes__(self) -> bytes:
        return seal(bytes(self.buffer[:-4]))

    def __len__(self) -> int:
        return len(self.buffer)

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return Table, (bytes(self),)

    def copy(self) -> "Table":
        return Table(bytes(self))

    def save(self, path: str | Path) -> None:
        """This replaces another table, but no other kind of file."""
        write_file(Path(path), bytes(self), Kind.TABLE, force=True)

    @property
    def period(self) -> float:
        """Seconds between ticks."""
        return self.plan.period_us / 1e6

    @property
    def is_robot(self) -> bool:
        return self.plan.task == ROBOT

    @property
    def values(self) -> np.ndarray:
        """A copy of every cell, as the Q14 number that it stands for."""
        return self.cells[self.plan.first_cell : self.plan.end_cell].astype(np.int32) - ZERO_CELL

    @values.setter
    def values(self, values: np.ndarray) -> None:
        self.cells[self.plan.first_cell : self.plan.end_cell] = values + ZERO_CELL

    def tune(self, **shares: float) -> None:
        """Set any of alpha, shared_alpha, shrink, gamma, lambda_ and epsilon, each from 0 to 1."""
        for name, share in shares.items():
            if not 0 <= share <= 1:
                raise TeeterError(f"{name} must be from 0 to 1, not {share}")
            setattr(self.plan, name, fixed(Share, share))


def seal(data: bytes) -> bytes:
    """Append the checksum."""
    return data + zlib.crc32(data).to_bytes(4, "little")
