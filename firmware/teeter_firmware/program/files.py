"""Keeps a program from writing to flash while the motors run, since an erase stops the chip for 45 ms or more.

Opening for writing, writing and the functions of `os` that change anything are refused. Closing a file and the lines
of `robot.log` are put off until the motors stop.
"""

import io
import os
from collections.abc import Callable
from typing import Any

from ..dialect import const

LOG = const("/log.csv")
LOG_BYTES = const(8192)  # held in RAM
LOG_FILE_BYTES = const(131_072)  # past this the file becomes /log.csv.old, so that the table always has room


class Files:
    def __init__(self, runner: Any) -> None:
        self._runner = runner
        self._open = open
        self._writing: list = []  # kept, because collecting a forgotten file would write it out
        self.closing: list = []
        self._lines = bytearray()
        self._lost = 0

    def guard(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """The same function, but refused while the motors run. No round, which might arm, can come in between."""
        runner = self._runner

        def guarded(*arguments: Any, **options: Any) -> Any:
            in_round, runner.in_round = runner.in_round, True
            try:
                if runner.arming.powered:
                    raise OSError("that would stop the tick: wait until `robot.armed` is false, or use `robot.log`")
                return function(*arguments, **options)
            finally:
                runner.in_round = in_round

        return guarded

    def open(self, path: str, mode: str = "r", **options: Any) -> Any:
        if not mode.strip("rbt"):
            return self._open(path, mode, **options)
        file = self.guard(self._open)(path, mode, **options)
        if self._runner.in_round:  # it is the firmware's own
            return file
        self._writing.append(file)
        return WritableFile(self, file)

    def close(self, file: Any) -> None:
        if file in self._writing:
            self._writing.remove(file)
            self.closing.append(file)
        if not self._runner.arming.powered:
            self.guard(self.write_out)()

    def close_all(self) -> None:
        self.closing += self._writing
        self._writing.clear()

    def log(self, line: bytes) -> bool:
        if len(self._lines) + len(line) > LOG_BYTES:
            self._lost += 1
            return False
        self._lines += line
        return True

    def write_out(self) -> None:
        """Do what was put off. Only while the motors are off."""
        while self.closing:
            self.closing.pop().close()
        if self._lines:
            lines, lost, self._lines, self._lost = self._lines, self._lost, bytearray(), 0
            with self._open(LOG, "ab") as file:
                file.write(lines)
                if lost:
                    file.write(("# %d lines did not fit in memory\n" % lost).encode())
                full = file.tell() > LOG_FILE_BYTES
            if full:
                os.rename(LOG, LOG + ".old")


class WritableFile(io.IOBase):
    def __init__(self, files: Files, file: Any) -> None:
        self._files, self._file = files, file
        for name in ("write", "flush", "seek", "read", "readinto", "readline"):  # even a read may flush a write
            setattr(self, name, files.guard(getattr(file, name)))
        self.tell = file.tell  # type: ignore[method-assign]

    def close(self) -> None:
        self._files.close(self._file)

    def __enter__(self) -> "WritableFile":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
