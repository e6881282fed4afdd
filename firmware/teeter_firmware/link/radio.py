"""The server: it takes new connections at a bounded rate, and gives each client that has the key a seat."""

import select
import socket
from collections.abc import Iterator
from time import ticks_diff, ticks_ms  # type: ignore[attr-defined]
from typing import Any

from ..dialect import const
from .door import answer, note_lines
from .peer import Peer
from .websocket import BUFFER_BYTES, WebSocket
from .wifi import WiFi

PORT = const(80)
SEATS = const(3)
MOST_CALLERS = const(2)  # connections whose HTTP request is still coming. With the seats, that is all five of a Pico's
# While there is no room for another caller, one is dropped after this long a silence.
SILENT_CALLER_MS = const(320)  # before its first byte, which a Pico may hold back for 250 ms
SLOW_CALLER_MS = const(120)  # after it
PATIENCE_MS = const(3000)  # for a whole request
LONGEST_REQUEST = const(8192)
PIECE_BYTES = const(256)
DOOR_MS = const(10)  # between two looks at the callers

# Callers make garbage, and on an ESP32 collecting it delays the tick. So their rate is limited by a token bucket:
# accepting a caller, or reading a piece of its request, takes one turn, and one turn comes back every TURN_MS.
TURN_MS = const(40)
MOST_TURNS = const(24)


class Radio:
    def __init__(self, wifi: WiFi, readable: Any) -> None:
        """`readable` is the poll in which the main loop sleeps."""
        self.wifi = wifi
        request, scratch = bytearray(BUFFER_BYTES), bytearray(BUFFER_BYTES)
        self.seats = [WebSocket(readable, request, scratch) for _ in range(SEATS)]
        self._callers: list[tuple[Any, Iterator]] = []  # each is a socket and its `_attend`
        self._listener: Any = None
        self._knocks: Any = select.poll()
        self._looked_ms = ticks_ms()
        self._credit_ms = MOST_TURNS * TURN_MS

    def poll(self, now_ms: int) -> None:
        """A network error or a lack of memory costs a client its connection, and does not reach the main loop."""
        if self.wifi.problem:
            return
        try:
            for seat in self.seats:
                if seat.ticket is not None:
                    seat.poll(now_ms)
            elapsed_ms = ticks_diff(now_ms, self._looked_ms)
            if not 0 <= elapsed_ms < DOOR_MS:
                self._looked_ms = now_ms
                self._credit_ms = min(self._credit_ms + abs(elapsed_ms), MOST_TURNS * TURN_MS)
                self._mind_door(now_ms)
                self.wifi.poll(now_ms)
        except (OSError, MemoryError):
            pass

    def _mind_door(self, now_ms: int) -> None:
        callers = self._callers
        if not self._listener:
            self._listen()
        if callers and self._credit_ms >= TURN_MS:
            callers.reverse()  # so that they take turns
            try:
                if next(callers[0][1]):
                    callers.pop(0)
            except (StopIteration, OSError, MemoryError, UnicodeError):
                callers.pop(0)[0].close()
        if len(callers) < MOST_CALLERS and self._credit_ms >= TURN_MS:
            for _ in self._knocks.ipoll(0):
                self._credit_ms -= TURN_MS
                connection = self._listener.accept()[0]
                try:
                    callers.append((connection, self._attend(connection, now_ms)))
                except MemoryError:
                    connection.close()

    def _listen(self) -> None:
        listener = socket.socket()
        try:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind(("0.0.0.0", PORT))
            listener.listen(2)
            listener.setblocking(False)
            self._knocks.register(listener, select.POLLIN)
            self._listener = listener
        finally:
            if not self._listener:
                listener.close()

    def _attend(self, connection: Any, came_ms: int) -> Iterator[bool]:
        """Read a request a piece at a time, and answer it. Yields True once the caller has a seat."""
        connection.setblocking(False)  # on an ESP32 it does not inherit that
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        headers: dict = {}
        heard_ms, size = came_ms, 0
        while True:
            now_ms, data = self._looked_ms, connection.read(PIECE_BYTES)
            if data:
                heard_ms, size = now_ms, size + len(data)
                self._credit_ms -= TURN_MS
                if note_lines(headers, data):
                    break
            elif data is not None:
                return
            silent = ticks_diff(now_ms, heard_ms) > (SLOW_CALLER_MS if size else SILENT_CALLER_MS)
            in_the_way = silent and len(self._callers) == MOST_CALLERS
            if in_the_way or size > LONGEST_REQUEST or ticks_diff(now_ms, came_ms) > PATIENCE_MS:
                return
            yield False
        ticket = answer(connection, headers, self.wifi.name, self.wifi.key)
        if ticket is not None:
            self._seat_for(ticket).attach(connection, ticket)
            yield True

    def _seat_for(self, ticket: str) -> WebSocket:
        """The client's own seat, a free one, or else that of the client that has been silent longest.

        A newcomer always gets a seat, since it may bring a stop. It never gets that of the client that drove last.
        """
        chosen: Any = None
        for seat in self.seats:
            if ticket and seat.ticket == ticket:
                return seat
            if seat.ticket is None:
                chosen = seat
        if not chosen:
            for seat in self.seats:
                if seat is not Peer.last_driver and not (chosen and ticks_diff(chosen.heard_ms, seat.heard_ms) <= 0):
                    chosen = seat
        return chosen

    def close(self) -> None:
        for seat in self.seats:
            seat.end()
        for caller in self._callers:
            caller[0].close()
        if self._listener:
            self._listener.close()
        self.wifi.close()
