"""`open` and the file functions of `os`, over littlefs, with the stalls that writing to flash brings."""

from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

from littlefs import LittleFSError, lfs

from teeter_sim.board.flash import BLOCK_BYTES, Flash
from teeter_sim.virtual.errors import ERRNO, os_error
from teeter_sim.virtual.lines import byte_view, to_bytes
from teeter_sim.virtual.processor import POWER_ON, Processor

CALL_US = 100
READ_US = 10
PROGRAM_US_PER_BYTE = 2
IDF_TICK_US, IDF_BUSY_US = 10_000, 20_000  # FreeRTOS's tick in MicroPython, and SPI_FLASH_ERASE_YIELD_DURATION_MS
FOLDER, REGULAR = 0x4000, 0x8000


class Filesystem:
    def __init__(self, processor: Processor, flash: Flash, erase_us: int, is_esp: bool):
        self._processor, self._flash, self._erase_us = processor, flash, erase_us
        self._is_esp, self._busy_since_us, self._free_since_us = is_esp, 0.0, 0.0
        self.mount()

    def mount(self) -> None:
        self.mounted = self._flash.mount()
        self.handles: list[Any] = []  # littlefs points to each open file, so even a forgotten one must stay in memory

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """One call into littlefs, and then the time that it took."""
        flash, processor = self._flash, self._processor
        processor.spend(CALL_US)
        if processor.in_interrupt:
            raise MemoryError("memory allocation failed, heap is locked")
        erases, programmed = flash.erases, flash.programmed_bytes
        try:
            return function(self.mounted.fs, *arguments)
        except LittleFSError as error:
            raise os_error(-error.code) from None
        finally:
            if flash.cut:
                processor.reset(POWER_ON)
            stall_us = (flash.erases - erases) * self._erase_us
            stall_us += (flash.programmed_bytes - programmed) * PROGRAM_US_PER_BYTE
            if stall_us:
                flash.last_write = processor.now_us / 1e6
                processor.stall(stall_us)

    def open(self, path: str, mode: str = "r", encoding: str = "") -> "File":
        flags: Any = lfs.LFSFileFlag
        appending = flags.creat | flags.append | (flags.rdwr if "+" in mode else flags.wronly)
        return File(self, self.call(lfs.file_open, path, appending if "a" in mode else mode), "b" not in mode)

    def stat(self, path: str) -> tuple[int, ...]:
        entry = self.call(lfs.stat, path or "/")
        return (_kind(entry), 0, 0, 0, 0, 0, entry.size, 0, 0, 0)

    def ilistdir(self, path: str = "/") -> Iterator[tuple[str, int, int, int]]:
        entries = self.call(lambda _: list(self.mounted.scandir(path or "/")))
        return ((entry.name, _kind(entry), 0, entry.size) for entry in entries)

    def statvfs(self, path: str) -> tuple[int, ...]:
        blocks = self.mounted.block_count
        free = blocks - self.call(lfs.fs_size)
        return (BLOCK_BYTES, BLOCK_BYTES, blocks, free, free, 0, 0, 0, 0, 255)

    def block_device(self) -> SimpleNamespace:
        """The flash under the filesystem, as `rp2.Flash` and `esp32.Partition` offer it when given an offset."""

        def readblocks(block: int, buffer: Any, offset: int) -> None:
            self._processor.spend(READ_US)
            buffer[:] = self._flash.read(None, block, offset, len(buffer))

        def writeblocks(block: int, buffer: Any, offset: int) -> None:
            """It does not erase. An rp2 can program only whole pages."""
            if (offset | len(buffer)) % self._flash.program_bytes:
                raise os_error(ERRNO["EINVAL"])
            if self._is_esp:
                self._yield_to_other_tasks()
            self.call(lambda _: self._flash.prog(None, block, offset, bytes(buffer)))
            self._free_since_us = self._processor.now_us

        return SimpleNamespace(readblocks=readblocks, writeblocks=writeblocks)

    def _yield_to_other_tasks(self) -> None:
        """ESP-IDF sleeps until its next tick once the flash has been in use for 20 ms with no pause of a whole tick."""
        processor = self._processor
        if processor.now_us - self._free_since_us >= IDF_TICK_US:
            self._busy_since_us = processor.now_us
        elif processor.now_us - self._busy_since_us >= IDF_BUSY_US:
            processor.spend(IDF_TICK_US - processor.now_us % IDF_TICK_US)
            self._busy_since_us = processor.now_us

    def functions(self) -> dict[str, Any]:
        """What `os` has."""
        return {
            "stat": self.stat,
            "statvfs": self.statvfs,
            "ilistdir": self.ilistdir,
            "listdir": lambda path="/": [entry[0] for entry in self.ilistdir(path)],
            "mkdir": lambda path: self.call(lfs.mkdir, path),
            "remove": lambda path: self.call(lfs.remove, path),
            "unlink": lambda path: self.call(lfs.remove, path),
            "rmdir": lambda path: self.call(lfs.remove, path),
            "rename": lambda old, new: self.call(lfs.rename, old, new),
            "getcwd": lambda: "/",
            "sync": lambda: None,
        }


def _kind(entry: Any) -> int:
    return FOLDER if entry.type == entry.TYPE_DIR else REGULAR


class File:
    """An open file. What is written to it is committed only by `flush` or `close`."""

    def __init__(self, filesystem: Filesystem, handle: Any, is_text: bool):
        self._filesystem, self._handle, self._is_text = filesystem, handle, is_text
        filesystem.handles.append(handle)

    def _call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        if self._handle is None:
            raise os_error(ERRNO["EBADF"])
        return self._filesystem.call(function, self._handle, *arguments)

    def _read(self, size: int) -> bytes:
        return self._call(lfs.file_read, self._call(lfs.file_size) if size < 0 else size)

    def read(self, size: int = -1) -> str | bytes:
        data = self._read(size)
        return data.decode() if self._is_text else data

    def readline(self) -> str | bytes:
        line = b""
        while not line.endswith(b"\n") and (byte := self._read(1)):
            line += byte
        return line.decode() if self._is_text else line

    def __iter__(self) -> Iterator[str | bytes]:
        while line := self.readline():
            yield line

    def readinto(self, buffer: Any, size: int | None = None) -> int:
        view = byte_view(buffer)[:size]
        data = self._read(len(view))
        view[: len(data)] = data
        return len(data)

    def write(self, data: Any, size: int | None = None) -> int:
        return self._call(lfs.file_write, to_bytes(data)[:size])

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._call(lfs.file_seek, offset, whence)

    def tell(self) -> int:
        return self._call(lfs.file_tell)

    def flush(self) -> None:
        self._call(lfs.file_sync)

    def close(self) -> None:
        handle, self._handle = self._handle, None
        if handle is not None:
            self._filesystem.call(lfs.file_close, handle)
            self._filesystem.handles.remove(handle)

    def __enter__(self) -> "File":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
