"""Puts the firmware on a board, through mpremote."""

import binascii
import io
import itertools
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from mpremote.transport import TransportError, TransportExecError
from mpremote.transport_serial import SerialTransport

from teeter.errors import TeeterError
from teeter.install.compiler import compile_firmware
from teeter.install.first_start import Started, watch_start
from teeter.install.interpreter import IS_REVISION_3, OLD_PSRAM, QUESTION, Interpreter, installation_steps
from teeter.install.program_files import PROGRAM
from teeter.install.radio import SECRETS, Secrets, secrets_for
from teeter.install.selection import select
from teeter.install.start_files import BOOT, CONFIG, MAIN, start_files
from teeter.link import LinkError, keys
from teeter.link.ports import IN_USE, close_port, find_port, is_in_use, is_wifi, open_port
from teeter.link.served import key_path
from teeter.robot.board_file import Board

PACKAGE = "teeter_firmware"
FIRMWARE, DRAFT = f"/lib/{PACKAGE}", f"/lib/{PACKAGE}.new"
IDENTITY = "/teeter/robot.json"
EMPTY, FIRST_TABLE = "/teeter/empty", "1-start.table"
CHUNK_BYTES = 4096
PATIENCE_S = 10

# These run on the board.
HELPERS = """
import binascii, os
def remove(path):
    if os.stat(path)[0] & 0x4000:
        for name in os.listdir(path):
            remove(path + '/' + name)
        os.rmdir(path)
    else:
        os.remove(path)
def write(path, mode, text):
    with open(path, mode) as file:
        file.write(binascii.a2b_base64(text))
def has_wifi():
    try:
        return hasattr(__import__('network'), 'WLAN')
    except ImportError:
        return False
def checksum(path):
    total = 0
    with open(path, 'rb') as file:
        while True:
            chunk = file.read(512)
            if not chunk:
                return total
            total = binascii.crc32(chunk, total)
"""


@dataclass(frozen=True)
class Flashed(Started):
    machine: str
    micropython: str
    architecture: str
    firmware_bytes: int
    own_main: str | None  # where the user's own main.py has been moved to
    rewired: bool  # whether the pins or the driver differ from those of the last flash


def flash(
    board: Board,
    port: str | None,
    progress: Callable[[float], None] = lambda share: None,
    identity: bytes = b"",
    password: str = "",
    renew: bool = False,
    program: Mapping[str, bytes] | None = None,
    readable: bool = False,
    empty_table: bytes = b"",
) -> Flashed:
    """Install the firmware and the board's wiring, and start it. Tables and calibration are not touched.

    The new firmware is copied beside the old and checked first, so a pulled cable leaves the old one working.
    `password` is that of the network to join, and `renew` makes a new key and a new password for its own network.
    `program` holds the files of a program to install. If it is empty the old one is removed, and with None that stays.
    A `readable` firmware is not packed. `empty_table` is what the board learns from if it has no other.
    """
    port = port or _only_port(board)
    if is_wifi(port):
        raise TeeterError("flash needs the cable: the radio takes no code")
    with _raw_repl(port, board) as remote:
        interpreter = Interpreter(*remote.eval(QUESTION))
        interpreter.check(board)
        if interpreter.needs_revision_3 and not remote.eval(IS_REVISION_3):
            raise TeeterError(f"{OLD_PSRAM}. {installation_steps(board)}")
        files = compile_firmware(interpreter.architecture, None if readable else select(board.config()))
        remote.exec(HELPERS)
        secrets = _secrets(remote, board, password, renew)
        _copy_draft(remote, files, progress)
        tables = {each.name: each.st_size for each in remote.fs_listdir("/teeter") if each.name.endswith(".table")}
        board = board.model_copy(update={"table_capacity": max([board.table_capacity, *tables.values()])})  # they stay
        starters = start_files(board.config(), remote.fs_readfile(BOOT) if remote.fs_exists(BOOT) else b"")
        own_main = _set_aside_own_main(remote, starters[MAIN])
        rewired = _is_rewired(remote, board)
        _remove(remote, FIRMWARE)
        _replace(remote, BOOT, starters[BOOT])
        _replace(remote, CONFIG, starters[CONFIG])
        if identity:
            _replace(remote, IDENTITY, identity)
        if empty_table:
            _install_empty_table(remote, empty_table, list(tables))
        _install_radio(remote, secrets)
        if program is not None:
            _install_program(remote, program)
        remote.exec(f"os.rename({DRAFT!r}, {FIRMWARE!r})")
        _replace(remote, MAIN, starters[MAIN])
    size = sum(map(len, files.values()))
    started = watch_start(port, board, secrets)
    return Flashed(
        **vars(started),
        machine=interpreter.machine,
        micropython=interpreter.release,
        architecture=interpreter.architecture,
        firmware_bytes=size,
        own_main=own_main,
        rewired=rewired,
    )


def _only_port(board: Board) -> str:
    """A Pico with no MicroPython has no serial port at all."""
    try:
        return find_port()
    except LinkError as error:
        raise TeeterError(f"{error}.\n{installation_steps(board)}") from None


def _secrets(remote: SerialTransport, board: Board, password: str, renew: bool) -> Secrets | None:
    if not board.radio:
        return None
    if not remote.eval("has_wifi()"):
        raise TeeterError(f"the robot file has [radio], but this MicroPython has no Wi-Fi. {installation_steps(board)}")
    stored = Secrets.parse(remote.fs_readfile(SECRETS)) if remote.fs_exists(SECRETS) else None
    return secrets_for(board.radio.network, stored, password, renew)


def _install_radio(remote: SerialTransport, secrets: Secrets | None) -> None:
    """A robot whose Wi-Fi is turned off forgets its secrets."""
    if not secrets:
        _remove(remote, SECRETS)
        return
    keys.store_key(secrets.name, secrets.key)
    for path, data in secrets.files().items():
        _replace(remote, path, data)


def _install_empty_table(remote: SerialTransport, table: bytes, stored: list[str]) -> None:
    """A board that has learned nothing since the last flash gets the new one, as the robot's figures may differ."""
    first = f"/teeter/{FIRST_TABLE}"
    if not stored or (
        stored == [FIRST_TABLE] and remote.fs_exists(EMPTY) and _holds(remote, first, remote.fs_readfile(EMPTY))
    ):
        _replace(remote, first, table)
    _replace(remote, EMPTY, table)


def _install_program(remote: SerialTransport, files: Mapping[str, bytes]) -> None:
    """The program comes last, so that it never starts without its modules."""
    if not files:
        _remove(remote, PROGRAM)
    for path in sorted(files, key=lambda path: path == PROGRAM):
        for folder in map(str, reversed(PurePosixPath(path).parents[:-1])):
            if not remote.fs_exists(folder):
                remote.fs_mkdir(folder)
        _replace(remote, path, files[path])


@contextmanager
def _raw_repl(port: str, board: Board) -> Iterator[SerialTransport]:
    """Stops the board's program, and starts it again afterwards."""
    with redirect_stdout(io.StringIO()):  # mpremote prints what it did not expect to read
        try:
            remote = SerialTransport(port, timeout=PATIENCE_S)
        except (TransportError, ValueError):
            close_port(open_port(port))  # mpremote does not say why
            raise TeeterError(f"cannot open {port}") from None
        try:
            if (key := key_path(port)) and key.exists():
                remote.serial.write(key.read_bytes())
            _enter(remote, board)
            yield remote
        except TransportExecError as error:
            raise TeeterError(f"the board could not take the firmware: {error.error_output.splitlines()[-1]}") from None
        except (TransportError, OSError) as error:
            if is_in_use(port, error, not remote.in_raw_repl):
                raise TeeterError(f"cannot use {port}: {IN_USE}") from None
            raise TeeterError(f"flashing stopped ({error}). Check the cable and the board's free space") from None
        finally:
            with suppress(OSError):
                if remote.in_raw_repl:
                    remote.exit_raw_repl()
                    remote.read_until(1, b">>> ")
                    remote.serial.write(b"\x04")  # a soft reset, which keeps USB connected
                    remote.read_until(1, b"soft reboot\r\n")
                remote.close()


def _enter(remote: SerialTransport, board: Board) -> None:
    """Twice, because many ESP32 boards restart when the port opens, and miss the first Ctrl-C."""
    for _ in range(2):
        with suppress(TransportError):
            return remote.enter_raw_repl(timeout_overall=PATIENCE_S)
    raise TeeterError(f"MicroPython does not answer on {remote.device_name}. {installation_steps(board)}")


def _copy_draft(remote: SerialTransport, files: dict[str, bytes], progress: Callable[[float], None]) -> None:
    _remove(remote, DRAFT)
    folders = {f"{DRAFT}/{name}".rpartition("/")[0] for name in files}
    for folder in sorted(folders | {"/lib", "/teeter"}):
        if not remote.fs_exists(folder):
            remote.fs_mkdir(folder)
    total = sum(map(len, files.values()))
    for (name, data), done in zip(files.items(), itertools.accumulate(map(len, files.values())), strict=True):
        _write(remote, f"{DRAFT}/{name}", data)
        progress(done / total)


def _set_aside_own_main(remote: SerialTransport, ours: bytes) -> str | None:
    if not remote.fs_exists(MAIN) or _holds(remote, MAIN, ours):
        return None
    names = (f"/main_before_teeter{number if number > 1 else ''}.py" for number in itertools.count(1))
    name = next(name for name in names if not remote.fs_exists(name))
    remote.exec(f"os.rename({MAIN!r}, {name!r})")
    return name


def _is_rewired(remote: SerialTransport, board: Board) -> bool:
    with suppress(OSError, ValueError, KeyError):
        old = json.loads(remote.fs_readfile(CONFIG))
        return (old["driver"], old["pins"]) != (board.driver, board.pins)
    return False


def _holds(remote: SerialTransport, path: str, data: bytes) -> bool:
    return remote.eval(f"(os.stat({path!r})[6], checksum({path!r}))") == (len(data), binascii.crc32(data))


def _write(remote: SerialTransport, path: str, data: bytes) -> None:
    """In base 64: mpremote's own escaping makes machine code three times as long."""
    for start in range(0, len(data), CHUNK_BYTES) or [0]:
        text = binascii.b2a_base64(data[start : start + CHUNK_BYTES])
        remote.exec(f"write({path!r}, {'ab' if start else 'wb'!r}, {text!r})")
    if not _holds(remote, path, data):
        raise TeeterError(f"{path} was damaged on its way to the board. Try another cable, and flash again")


def _replace(remote: SerialTransport, path: str, data: bytes) -> None:
    _write(remote, f"{path}.new", data)
    remote.exec(f"os.rename({path + '.new'!r}, {path!r})")


def _remove(remote: SerialTransport, path: str) -> None:
    if remote.fs_exists(path):
        remote.exec(f"remove({path!r})")
