"""A simulated board behind a TCP port on this computer, for other processes to use as `socket://...`."""

import secrets
import selectors
import socket
import threading
import time
from contextlib import suppress
from typing import Self

from serial import SerialException

from teeter_firmware.link.frames import DELIMITER
from teeter_sim.board.base import FRAME_S, SLICE_S, SimulatedBoard

HOST = "127.0.0.1"
CHUNK_BYTES = 4096


class Server:
    """Paces the board and serves one client at a time. As with a serial port, a second one is turned away.

    A board that runs no code from its port does so for a client whose first bytes are `key`. A `private` server
    hangs up on any other client, so that the board can also take code by Wi-Fi. If the board has a
    serial radio, a client that begins with a frame gets that, and any other, such as mpremote, gets the console.
    It works in the board's own thread, between slices: a thread of its own would wait for Python's lock at every step.
    """

    def __init__(self, board: SimulatedBoard, port: int = 0, private: bool = False):
        self._board = board
        self._listener = socket.create_server((HOST, port))
        self.port = self._listener.getsockname()[1]
        self.url = f"socket://{HOST}:{self.port}"
        self.key = secrets.token_hex(16).encode()
        board.scripts |= private
        self._scripts, self._private = board.scripts, private
        self._first_bytes, self._has_key = True, False
        self._selector = selectors.SelectSelector()  # the others round a wait up to a whole millisecond
        self._selector.register(self._listener, selectors.EVENT_READ)
        self._client: socket.socket | None = None
        self._unsent = b""
        self._closed, self._lock = False, threading.Lock()
        self._cables = {board.port, board.console}
        self._cable = board.port
        self._unplug()
        board.pause = self._serve
        board.pace()

    def wait(self) -> None:
        """Block until the server or its board is closed."""
        while not (self._closed or self._board.closed):
            time.sleep(0.1)

    def close(self) -> None:
        """Stop serving. The board goes on running, and its port is open again."""
        self._board.pause = time.sleep
        with self._lock, self._listener, self._selector:
            self._closed = True
            self._hang_up()
        with suppress(SerialException):
            self._plug()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _serve(self, seconds: float) -> None:
        """Pass on what the board has sent, and wait at most so long for the client."""
        with self._lock:
            if self._closed:
                return
            try:
                if self._client:
                    self._send(self._client)
                ready = {key.fileobj for key, _ in self._selector.select(seconds)}
                if self._client in ready and self._client:
                    self._receive(self._client, seconds)
                elif ready:
                    self._accept()
            except (OSError, EOFError):
                self._hang_up()

    def _accept(self) -> None:
        client, _ = self._listener.accept()
        if self._client:
            client.close()
            return
        client.setblocking(False)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._selector.register(client, selectors.EVENT_READ)
        self._client, self._first_bytes, self._has_key = client, True, False
        self._board.scripts, self._board.slice_s = self._scripts, FRAME_S
        self._plug()

    def _receive(self, client: socket.socket, seconds: float) -> None:
        """Neither direction buffers without limit: a side that does not read holds the other back."""
        if self._cable.out_waiting >= CHUNK_BYTES:
            time.sleep(seconds)
            return
        data = client.recv(CHUNK_BYTES)
        if not data:
            raise EOFError
        if self._first_bytes and secrets.compare_digest(data[: len(self.key)], self.key):
            self._board.scripts = self._has_key = True
            data = data[len(self.key) :]
        if self._private and not self._has_key:
            raise EOFError
        if self._first_bytes and data:
            self._cable = self._board.port if data[:1] == bytes([DELIMITER]) else self._board.console
            self._first_bytes = False
        self._cable.write(data)

    def _send(self, client: socket.socket) -> None:
        self._unsent = self._unsent or self._cable.read(self._cable.in_waiting)
        if self._unsent:
            with suppress(BlockingIOError):
                self._unsent = self._unsent[client.send(self._unsent) :]

    def _plug(self) -> None:
        for cable in self._cables:
            cable.open()

    def _unplug(self) -> None:
        for cable in self._cables:
            cable.close()

    def _hang_up(self) -> None:
        if self._client:
            self._selector.unregister(self._client)
            self._client.close()
            self._unplug()
        self._client, self._unsent, self._board.slice_s = None, b"", SLICE_S
