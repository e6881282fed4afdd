"""MicroPython's `socket` module for a TCP server, with the limits of each port's network stack, lwIP.

The figures are those of extmod/modlwip.c and lwipopts_common.h for the Pico, and of ports/esp32/modsocket.c.
"""

import math
from collections import deque
from types import SimpleNamespace
from typing import Any

from teeter_sim.board.air import Connection
from teeter_sim.board.port import take
from teeter_sim.virtual.errors import os_error
from teeter_sim.virtual.lines import POLLIN, POLLOUT, byte_view, to_bytes
from teeter_sim.virtual.network import WirelessChip

EBADF, EAGAIN, ENOMEM, ECONNRESET = 9, 11, 12, 104
CALL_US = 100
SEND_BUFFER_BYTES = 6400  # for each connection
LINGER_US = 10e6  # a closed connection keeps its place and its unsent data for this long

# A Pico's connections share these.
PICO_CONNECTIONS, PICO_SEGMENTS, PICO_MEMORY_BYTES = 5, 32, 8000
SEGMENT_BYTES, SEGMENT_OVERHEAD = 800, 100
ESP32_CONNECTIONS = 10
ESP32_MAILBOX = 6  # segments that wait to be read: LWIP_TCP_RECVMBOX_SIZE
REFUSED_US = 250_000  # lwIP offers a segment that did not fit again from its fast timer


class Stack:
    def __init__(self, chip: WirelessChip) -> None:
        self.chip, self.processor = chip, chip.processor
        self.listener: Socket | None = None
        self.sockets: list[Socket] = []
        self.blocked_us = 0.0  # how long writes have waited for memory
        self.failures: deque[BaseException] = deque()  # the next calls on connections raise these

    def pump(self) -> None:
        """Move what can move. The board calls this every millisecond."""
        if not self.chip.reachable:
            return
        self.sockets = [each for each in self.sockets if each.pump()]
        listener, most = self.listener, PICO_CONNECTIONS if self.chip.is_rp2 else ESP32_CONNECTIONS
        while listener and len(listener.waiting) < listener.backlog and len(self.sockets) < most:
            if not (connection := self.chip.air.next_call()):
                break
            self.sockets.append(Socket(self, connection))
            listener.waiting.append(self.sockets[-1])

    def has_memory_for(self, segments: list[bytes]) -> bool:
        held = segments + [segment for each in self.sockets for segment in each.unacknowledged]
        fits = len(held) <= PICO_SEGMENTS and sum(len(each) + SEGMENT_OVERHEAD for each in held) <= PICO_MEMORY_BYTES
        return fits or not self.chip.is_rp2

    def reset(self, radio_too: bool) -> None:
        if radio_too:
            self.chip.reset()
        for each in self.sockets:
            each.connection.board_closed = True
        self.sockets, self.listener = [], None


class Socket:
    def __init__(self, stack: Stack, connection: Any = None) -> None:
        self.connection: Connection = connection
        self.line = self  # what `select` asks for events
        self.waiting: deque[Socket] = deque()
        self.backlog = 0
        self.unacknowledged: deque[bytes] = deque()
        self._stack = stack
        self._received = bytearray()
        self._at_end = self._reset = False
        self._blocking = True
        self._closed_us = math.inf
        self._mailbox, self._refused_until_us = 0, 0.0

    def pump(self) -> bool:
        """Returns whether the connection still takes up a place."""
        connection = self.connection
        if connection.flowing and self._has_mailbox_room():
            closed = connection.client_closed
            self._received += take(connection.to_board, SEND_BUFFER_BYTES - len(self._received))
            self._at_end = closed and not connection.to_board
            if closed and self.unacknowledged:
                self._reset = True
                self.unacknowledged.clear()
        while self.unacknowledged and connection.room >= len(self.unacknowledged[0]):
            connection.to_client += self.unacknowledged.popleft()
        since_closed_us = self._stack.processor.now_us - self._closed_us
        if since_closed_us > LINGER_US or (since_closed_us >= 0 and connection.flowing and not self.unacknowledged):
            connection.board_closed = True
        return not connection.board_closed

    def _has_mailbox_room(self) -> bool:
        """For the segments that have come. If an ESP32 has none, they are all late."""
        now_us, come = self._stack.processor.now_us, self.connection.segments
        self._mailbox = self._mailbox * bool(self._received) + come
        self.connection.segments -= come
        if come and self._mailbox > ESP32_MAILBOX and not self._stack.chip.is_rp2 and now_us >= self._refused_until_us:
            self._refused_until_us = now_us + REFUSED_US
        return now_us >= self._refused_until_us

    def events(self) -> int:
        return POLLOUT | (POLLIN if self.waiting or self._received or self._at_end else 0)

    def setblocking(self, blocking: bool) -> None:
        self._blocking = blocking

    def setsockopt(self, level: int, option: int, value: int) -> None:
        """No option changes anything here."""

    def bind(self, address: tuple[str, int]) -> None:
        """Every call in the air is for the one socket that listens."""

    def listen(self, backlog: int) -> None:
        self.backlog, self._stack.listener = backlog, self

    def accept(self) -> tuple["Socket", tuple[str, int]]:
        self._enter()
        if not self._wait(lambda: self.waiting):
            raise os_error(EAGAIN)
        accepted = self.waiting.popleft()
        accepted.setblocking(self._blocking or not self._stack.chip.is_rp2)
        return accepted, ("192.168.4.2", 50000)

    def read(self, size: int) -> bytes | None:
        self._enter()
        if self._reset and not self._received:
            raise os_error(ECONNRESET)
        return take(self._received, size) if self._wait(lambda: self._received or self._at_end) else None

    def readinto(self, buffer: Any, size: int | None = None) -> int | None:
        view = byte_view(buffer)[:size]
        if (data := self.read(len(view))) is None:
            return None
        view[: len(data)] = data
        return len(data)

    def write(self, data: Any, size: int | None = None) -> int | None:
        """When a Pico's stack is out of memory this waits for up to ten seconds, blocking socket or not."""
        self._enter()
        if self._reset:
            raise os_error(ECONNRESET)
        stack = self._stack
        if not self._wait(self._room):
            return None
        data = to_bytes(data)[:size][: self._room()]
        segments = [data[at : at + SEGMENT_BYTES] for at in range(0, len(data), SEGMENT_BYTES)]
        if not stack.has_memory_for(segments):
            start_us = stack.processor.now_us
            found = stack.processor.wait(lambda: stack.has_memory_for(segments), 10e6)
            stack.blocked_us += stack.processor.now_us - start_us
            if not found:
                raise os_error(ENOMEM)
        self.unacknowledged += segments
        return len(data)

    def close(self) -> None:
        self._closed_us = min(self._closed_us, self._stack.processor.now_us)
        if self._stack.listener is self:
            self._stack.listener = None
        while self.waiting:
            self.waiting.pop().close()

    def _room(self) -> int:
        return SEND_BUFFER_BYTES - sum(map(len, self.unacknowledged))

    def _enter(self) -> None:
        self._stack.processor.spend(CALL_US)
        if self._closed_us < math.inf:
            raise os_error(EBADF)
        if self._stack.failures:
            raise self._stack.failures.popleft()

    def _wait(self, ready: Any) -> bool:
        return bool(ready()) or (self._blocking and self._stack.processor.wait(ready))


def socket_module(stack: Stack) -> SimpleNamespace:
    return SimpleNamespace(socket=lambda: Socket(stack), SOL_SOCKET=1, SO_REUSEADDR=4, IPPROTO_TCP=6, TCP_NODELAY=64)
