"""The Wi-Fi around a simulated board. It lives in memory: nothing here touches a real network."""

import errno
from collections import deque
from typing import NamedTuple

from teeter_sim.board.port import take

BUFFER_BYTES = 16384  # what a client's operating system keeps in each direction
ACCESS_POINT_ADDRESS, STATION_ADDRESS = "192.168.4.1", "10.0.0.2"


class AccessPoint(NamedTuple):
    name: str
    password: str | None  # None for an open network


class Connection:
    """A TCP connection to the board's port 80. The client's end has the calls of a non-blocking socket."""

    def __init__(self, air: "Air") -> None:
        self.to_board = bytearray()
        self.to_client = bytearray()
        self.segments = 0  # that `to_board` was sent in
        self.client_closed = self.board_closed = False
        self.vanished = False  # set it, and nothing more crosses in either direction, as when a phone is locked
        self._air = air

    @property
    def flowing(self) -> bool:
        return self._air.in_range and not self.vanished

    @property
    def room(self) -> int:
        """How many more bytes the client will acknowledge."""
        return BUFFER_BYTES - len(self.to_client) if self.flowing else 0

    def send(self, data: bytes) -> int:
        if self.board_closed:
            raise BrokenPipeError(errno.EPIPE, "the board has closed the connection")
        data = data[: BUFFER_BYTES - len(self.to_board)]
        if not data:
            raise BlockingIOError
        self.to_board += data
        self.segments += 1
        return len(data)

    def recv(self, size: int) -> bytes:
        closed = self.board_closed  # first, since the board may be running in another thread
        if not (self.to_client or closed):
            raise BlockingIOError
        return take(self.to_client, size)

    def close(self) -> None:
        self.client_closed = True


class Air:
    def __init__(self) -> None:
        self.networks: dict[str, str] = {}  # those that the board could join, with their passwords
        self.wpa3_only: set[str] = set()  # of those; the rest have only WPA2
        self.any_network = False  # whichever network the board asks for is there, and takes its password
        self.access_point: AccessPoint | None = None  # the board's own
        self.in_range = True  # while it is False, nothing crosses
        self.calls: deque[Connection] = deque()  # connections that have not yet reached the board

    def admits(self, name: str, password: str, wpa3: bool | None) -> bool:
        """Whether the board gets onto a network. `wpa3` is None if it can use either kind of security."""
        return self.any_network or (self.networks.get(name) == password and wpa3 in (None, name in self.wpa3_only))

    def dial(self) -> Connection:
        connection = Connection(self)
        self.calls.append(connection)
        return connection

    def next_call(self) -> Connection | None:
        """For the board: the next connection whose client is still waiting."""
        while self.in_range and self.calls:
            if not (connection := self.calls.popleft()).client_closed:
                return connection
        return None
