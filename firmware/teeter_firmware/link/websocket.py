"""One client's WebSocket (RFC 6455), as a link. Each binary message is one frame, with no checksum or stuffing.

Nothing here waits, and a client that is connected costs no allocation.

On a Pico, even a non-blocking write waits for up to ten seconds once the network stack's 8000 bytes are full of data
that has not been acknowledged. A phone that walks out of range would so hang the main loop. Therefore every write ends
in a numbered ping, which any client answers by itself, and only a few writes may be unanswered at a time.
"""

from time import ticks_diff, ticks_ms  # type: ignore[attr-defined]
from typing import Any

from ..dialect import const, micropython, ptr8
from .exchange import copy
from .frames import HEADER_BYTES, MAX_PAYLOAD

PAGE = "/teeter/page.html"

# The first byte of a message that is in one piece.
BINARY = const(0x82)
CLOSE = const(0x88)
PING = const(0x89)
PONG = const(0x8A)
MASKED = const(0x80)  # in the second byte, whose other bits are the length
LONG = const(126)  # as a length: the true one is in the next two bytes

SHORTEST = const(6)  # a client's message with no payload
LONGEST_PAYLOAD = const(HEADER_BYTES + MAX_PAYLOAD)
BUFFER_BYTES = const(LONGEST_PAYLOAD + 8)
# Writes that may be unanswered. Five connections' worth fit a Pico's network stack, and their pongs and a request fit
# the six segments that an ESP32 holds for a socket.
MOST_UNANSWERED = const(4)
MOST_READS = const(24)  # in one round of the main loop; a message takes three
MOST_FLOODED = const(32)  # a client that sends more messages than this in a row while it is `deaf` is dropped
ABSENT_MS = const(15_000)  # a client that is gone or takes nothing keeps its seat for this long

NORMAL_CLOSE = b"\x88\x02\x03\xe8"  # code 1000
SEAT_TAKEN = b"\x88\x02\x0f\xa0"  # code 4000


@micropython.viper
def _unmask(target: ptr8, message: ptr8, at: int, count: int) -> None:
    """A client scrambles its payload with the four bytes that come before it."""
    for index in range(count):
        target[index] = message[at + index] ^ message[at - 4 + (index & 3)]


class WebSocket:
    """A seat for one client. A client that has lost its connection can take the same seat again, by its `ticket`."""

    unsent = 0  # a frame is written whole or not at all
    bytes_per_s = 0  # it is not paced

    def __init__(self, readable: Any, request: bytearray, scratch: bytearray) -> None:
        """`readable` is the poll in which the main loop sleeps. All seats share the two buffers."""
        self.request = request
        self.bad_frames = 0
        self.deaf = True  # it cannot take a frame now
        self.visit = 0  # goes up whenever a client has left for good
        self.ticket: str | None = None
        self.heard_ms = self._took_ms = ticks_ms()
        self._readable, self._scratch = readable, scratch
        self._socket: Any = None
        self._page: Any = None
        self._incoming = bytearray(BUFFER_BYTES)
        self._received = self._pings = self._pongs = self._flooded = 0

    def attach(self, socket: Any, ticket: str) -> None:
        """Seat a client. One with no ticket is sent the page, and no more."""
        if not ticket or ticket != self.ticket:
            self.end(SEAT_TAKEN)
        self._hang_up()
        self._socket, self.ticket, self.deaf = socket, ticket, False
        self.heard_ms = self._took_ms = ticks_ms()
        try:
            self._readable.register(socket, 1)  # select.POLLIN
            if not ticket:
                self._page = open(PAGE, "rb")  # noqa: SIM115
        except (OSError, MemoryError):
            self.end()

    def end(self, farewell: bytes = NORMAL_CLOSE) -> None:
        """Free the seat."""
        if self._socket:
            self._write(farewell, len(farewell))
        self._hang_up()
        self.ticket = None
        self.visit += 1

    def _hang_up(self) -> None:
        socket, page = self._socket, self._page
        self._socket = self._page = None
        self._received = self._pings = self._pongs = self._flooded = 0
        self.deaf = True
        if page:
            page.close()
        if socket:
            self._readable.unregister(socket)
            try:
                socket.close()
            except OSError:
                pass

    def poll(self, now_ms: int) -> None:
        """Send the next piece of the page, or free the seat of a client that has gone."""
        if self.deaf:
            if ticks_diff(now_ms, self._took_ms) > ABSENT_MS:
                self.end()
            return
        self._took_ms = now_ms
        if self._page:
            count = self._page.readinto(self.request, LONGEST_PAYLOAD)
            if count:
                self._send(BINARY, self.request, count)
            elif self._pongs == self._pings:  # closing with a pong unread would reset the connection
                self.end()

    def receive(self) -> int:
        """Take what has come. Returns the payload's length once a frame is in `request`, and otherwise -1."""
        message = self._incoming
        try:
            for _ in range(MOST_READS):
                if not self._socket:
                    break
                size = SHORTEST  # of the message, as far as is known. No read goes past its end
                if self._received >= SHORTEST:
                    length = message[1] - MASKED
                    size += length if length < LONG else 2 + (message[2] << 8 | message[3])
                    if size > BUFFER_BYTES or not 0 <= length <= LONG or self._flooded > MOST_FLOODED:
                        self._refuse()
                        break
                if self._received == size:
                    payload_bytes = self._take()
                    if payload_bytes >= 0:
                        return payload_bytes
                    continue
                count = self._socket.readinto(self._scratch, size - self._received)
                if count is None:
                    break
                if not count:
                    self.end()
                copy(message, self._received, self._scratch, 0, count)
                self._received += count
        except (OSError, MemoryError):
            self._hang_up()
        return -1

    def _take(self) -> int:
        """Act on a whole message. Returns the length of its payload if it is a request, and otherwise -1."""
        message, payload = self._incoming, self.request
        at = SHORTEST + 2 if message[1] == MASKED + LONG else SHORTEST
        count, self._received = self._received - at, 0
        _unmask(payload, message, at, count)
        self.heard_ms = ticks_ms()
        self._flooded = self._flooded + 1 if self.deaf and message[0] != PONG else 0
        if message[0] == CLOSE:
            self.end()
        elif message[0] == PONG:
            if count == 1 and payload[0] - self._pongs & 255 <= self._pings - self._pongs & 255:
                self._pongs = payload[0]
                self.deaf = self._pings - self._pongs & 255 >= MOST_UNANSWERED
        elif message[0] == PING and count < LONG:
            if not self.deaf:
                self._send(PONG, payload, count)
        elif message[0] == BINARY and count >= HEADER_BYTES and self.ticket:
            return count - HEADER_BYTES
        else:
            self._refuse()
        return -1

    def _refuse(self) -> None:
        self.bad_frames += 1
        self.end()

    def send(self, frame: bytearray, payload_bytes: int) -> None:
        """Call this only while the link is not `deaf`."""
        self._send(BINARY, frame, HEADER_BYTES + payload_bytes)

    def _send(self, kind: int, data: bytearray, count: int) -> None:
        message, at = self._scratch, 2
        message[0], message[1] = kind, count
        if count >= LONG:
            message[1], message[2], message[3] = LONG, 0, count
            at = 4
        copy(message, at, data, 0, count)
        at += count
        self._pings = self._pings + 1 & 255
        message[at], message[at + 1], message[at + 2] = PING, 1, self._pings
        self.deaf = self._pings - self._pongs & 255 >= MOST_UNANSWERED
        self._write(message, at + 3)

    def _write(self, data: bytes | bytearray, count: int) -> None:
        """If only a part is written the stream is spoiled, so the connection is closed and the client makes another."""
        try:
            if self._socket.write(data, count) == count:
                return
        except (OSError, MemoryError):
            pass
        self._hang_up()
