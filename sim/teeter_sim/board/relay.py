"""A simulated board's Wi-Fi behind a TCP port on this computer, for a browser or `--port ws://...`."""

import json
import select
import socket
import threading
from contextlib import suppress
from typing import Self

from teeter_sim.board.air import BUFFER_BYTES, Connection
from teeter_sim.board.base import SimulatedBoard
from teeter_sim.board.port import take
from teeter_sim.board.serve import HOST

POLL_S = 0.002
MOST_CONNECTIONS = 64
ROOM_REQUEST, ROOM_POINTS = b"GET /room ", 1500


class Relay:
    """Paces the board, and joins each connection to this computer's own address to one through the board's air.

    It answers one request itself: that for /room, which the page draws and which no real robot knows.
    """

    def __init__(self, board: SimulatedBoard, port: int = 0):
        self._board = board
        self._listener = socket.create_server((HOST, port))
        self.address = f"{HOST}:{self._listener.getsockname()[1]}"
        self._pairs: dict[socket.socket, Connection | None] = {}  # None until the client has spoken
        self._stop = threading.Event()
        board.pace()
        self._thread = threading.Thread(target=self._serve, name="radio relay", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _serve(self) -> None:
        with self._listener:
            while not self._stop.is_set() and not self._board.closed:
                watched = [each for each, call in self._pairs.items() if not call or len(call.to_board) < BUFFER_BYTES]
                ready = select.select([self._listener, *watched], [], [], POLL_S)[0]
                if self._listener in ready:
                    self._accept()
                for client in list(self._pairs):
                    try:
                        self._relay(client, client in ready)
                    except (OSError, EOFError):
                        self._hang_up(client)
            for client in list(self._pairs):
                self._hang_up(client)

    def _accept(self) -> None:
        client, _ = self._listener.accept()
        if len(self._pairs) >= MOST_CONNECTIONS:
            client.close()
            return
        client.setblocking(False)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._pairs[client] = None

    def _relay(self, client: socket.socket, readable: bool) -> None:
        call = self._pairs[client]
        if readable:
            if not (data := client.recv(BUFFER_BYTES)):
                raise EOFError
            if not call and data.startswith(ROOM_REQUEST):
                client.sendall(self._room())
                raise EOFError
            call = self._pairs[client] = call or self._board.air.dial()
            call.to_board += data
        if not call:
            return
        closed = call.board_closed
        if call.to_client:
            with suppress(BlockingIOError):
                take(call.to_client, client.send(bytes(call.to_client)))
        elif closed:
            raise EOFError

    def _room(self) -> bytes:
        room = self._board.rig.room
        with self._board.lock:
            body = json.dumps(room and room.view(ROOM_POINTS)).encode()
        return b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)

    def _hang_up(self, client: socket.socket) -> None:
        if call := self._pairs.pop(client):
            call.close()
        client.close()
