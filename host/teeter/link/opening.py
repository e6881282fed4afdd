"""From a port's name to a client with a session."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from teeter.link.client import Client
from teeter.link.ports import close_port, find_port, is_wifi, open_port
from teeter.link.requests import ANSWER_S, Link
from teeter.link.served import key_path

SERVED_S = 6 * ANSWER_S  # a served emu is slow


def open_client(port: str | Path | None) -> Client:
    """A board on a serial port or on Wi-Fi. None finds it by its USB id."""
    name = str(port or find_port())
    if is_wifi(name):
        from teeter.link.websocket import open_websocket

        answer_s = SERVED_S if "://127.0.0.1" in name else ANSWER_S
        socket = open_websocket(name, answer_s)
        return _begin(Link(socket, None, answer_s), socket.close)
    line = open_port(name)
    if (key := key_path(name)) and key.exists():  # a served `sim` runs code only for its owner
        line.write(key.read_bytes())
    return _begin(Link(line, None, SERVED_S if "://" in name else ANSWER_S), partial(close_port, line))


def open_simulated(board: Any, close: Callable[[], None] = lambda: None) -> Client:
    """A simulated board, by its cable."""
    return _begin(Link(board.port, board), close)


def open_simulated_radio(board: Any, key: str) -> Client:
    """A simulated board, by its Wi-Fi and in its own time."""
    from teeter.link.websocket import WebSocketPort

    socket = WebSocketPort(f"ws://{board.name}", board.air.dial, key, ANSWER_S, board)
    return _begin(Link(socket, board), socket.close)


def _begin(link: Link, close: Callable[[], None]) -> Client:
    with ExitStack() as owned:
        owned.callback(close)
        link.begin()
        return Client(link, owned.pop_all().close)
