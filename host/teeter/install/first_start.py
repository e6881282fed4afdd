"""What a board says when it first starts after flashing: its IMU, its memory and its Wi-Fi."""

from dataclasses import dataclass

from teeter.errors import TeeterError
from teeter.install.radio import Access, Secrets
from teeter.link import LinkError
from teeter.link.client import Client
from teeter.link.opening import open_client
from teeter.robot.board_file import Board

JOIN_S = 15.0
ENOUGH_BYTES = 12_000  # of free heap, for saving a table and for a phone that connects


@dataclass(frozen=True)
class Started:
    imu: str | None
    calibrated: bool
    ram_bytes: int
    free_bytes: int
    memory_advice: str | None  # what to change, if memory is short
    radio: Access | None


def watch_start(port: str, board: Board, secrets: Secrets | None) -> Started:
    """Raises, with what to change, if the firmware or its Wi-Fi does not fit."""
    try:
        with _open(port) as client:
            access = Access.of(secrets, _ip_address(client), port) if secrets else None
            status, (used, free) = client.status(), client.memory()
    except TeeterError as error:
        if "memory" not in str(error).lower():
            raise
        raise TeeterError(f"the firmware is on the board, but does not fit in its memory. {_advice(board)}") from None
    advice = _advice(board) if free < ENOUGH_BYTES else None
    return Started(status.imu or None, status.calibrated, used, free, advice, access)


def _open(port: str, attempts: int = 8) -> Client:
    """An emulated board on a busy computer takes longer to boot than a client waits."""
    try:
        return open_client(port)
    except LinkError:
        if attempts == 1:
            raise
        return _open(port, attempts - 1)


def _ip_address(client: Client) -> str | None:
    end = client.time + JOIN_S
    while not (address := client.ip_address()) and client.time < end:
        client.wait(0.25)
    return address


def _advice(board: Board) -> str:
    changes = ["Remove [radio]"] * bool(board.radio) + ["take your own code out of boot.py", "use a smaller table"]
    advice = "; or ".join([*changes, "use a Pico 2 W or an ESP32-S3"])
    return f"{advice[0].upper()}{advice[1:]}."
