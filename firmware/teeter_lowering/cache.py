"""Keeps what is built from the firmware on disk, under a name that is made from all that went into it."""

import atexit
import hashlib
import marshal
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

from platformdirs import user_cache_path

import teeter_firmware

Built = TypeVar("Built")


@cache
def cache_folder() -> Path:
    """If the user's cache cannot be written to, this is a folder that lasts as long as the program."""
    folder = Path(os.environ.get("TEETER_CACHE") or user_cache_path("teeter")) / "built"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        folder = Path(tempfile.mkdtemp())
        atexit.register(shutil.rmtree, folder)
    return folder


def kept(inputs: object, build: Callable[[], Built]) -> Built:
    """What `build` returns, which is made of strings, bytes and containers. It runs only if `inputs` are new."""
    path = cache_folder() / hashlib.sha256(repr((sys.version, inputs)).encode()).hexdigest()[:24]
    with suppress(OSError):
        stored = path.read_bytes()
        if hashlib.sha256(stored[32:]).digest() == stored[:32]:  # or else it is damaged, or still being written
            return marshal.loads(stored[32:])
    built = build()
    with suppress(OSError):
        data = marshal.dumps(built)  # type: ignore[arg-type]
        path.write_bytes(hashlib.sha256(data).digest() + data)
    return built


@cache
def lowered(target: str) -> dict[str, str]:
    """The text of each of the firmware's modules, by its name, for "chip" or "plain"."""

    def build() -> dict[str, str]:
        from teeter_lowering.modules import lower_firmware

        return lower_firmware(target)

    packages = Path(teeter_firmware.__file__).parent, Path(__file__).parent
    sources = [(path.name, path.read_bytes()) for package in packages for path in sorted(package.rglob("*.py"))]
    return kept([target, sources], build)
