"""Reaches a board that `teeter serve` may be running on this computer."""

import json
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from platformdirs import user_cache_path

from teeter.errors import TeeterError

HOST = "127.0.0.1"
ANSWER_S = 5.0

Attendant = Callable[..., Any]  # attendant(order, *numbers); see `rehearsal.attend`


def local_port(port: Any) -> int | None:
    with suppress(ValueError):
        address = urlsplit(str(port))
        if address.scheme == "socket" and address.hostname in (HOST, "localhost"):
            return address.port
    return None


def key_path(port: Any) -> Path | None:
    """Where a served `sim` leaves the key that lets a client run code on it. Only its owner can read that file."""
    number = local_port(port)
    return user_cache_path("teeter") / f"serve-{number}.key" if number else None


def attendant_at(port: Any) -> Attendant | None:
    """The attendant of the robot that `teeter serve` keeps at this port, or None if it is any other port."""
    if not (number := local_port(port)):
        return None

    def attendant(*order: Any) -> Any:
        with socket.socket(type=socket.SOCK_DGRAM) as line:
            line.settimeout(ANSWER_S)
            try:
                line.connect((HOST, number))
                line.send(json.dumps(order).encode())
                return json.loads(line.recv(65536))
            except (OSError, ValueError):
                raise TeeterError(f"`teeter serve` no longer answers at {port}") from None

    with suppress(TeeterError):
        attendant("tilt")
        return attendant
    return None
