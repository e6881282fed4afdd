"""The client at the far end of one link. Its requests are carried out at most once and in order."""

from collections.abc import Callable
from time import ticks_ms  # type: ignore[attr-defined]
from typing import Any

from ..dialect import const
from .exchange import Exchange
from .frames import FLAG, KIND, number, put_header, put_word
from .protocol import BEGIN, DONE, DRIVE, HELLO, NO_SESSION, PROTOCOL, REPLY, WINDOW
from .telemetry import Stream

ASIDE_BYTES = const(16)  # a header, two words and a checksum


class Peer(Exchange):
    last_driver: Any = None  # the link whose drive command was the last to be obeyed

    def __init__(self, link: Any, stream: Stream) -> None:
        """`link` is a serial line or a WebSocket."""
        Exchange.__init__(self)
        self.link = link
        self.stream = stream
        self.heard_ms = ticks_ms()
        self.sending_reply = False
        self._aside = bytearray(ASIDE_BYTES)  # for replies that need not be kept
        self._owed_bytes = 0
        self.forget()

    def forget(self) -> None:
        """Whoever speaks next on this link is a new client."""
        self.stream.stop()
        self.visit = self.link.visit
        self.owed: bytearray | None = None  # a reply that waits for the link
        self._begun = False
        self._last = 0  # the number of the request that `reply` answers

    def answer(self, payload_bytes: int, carry_out: Callable[["Peer", int], int]) -> None:
        """Carry out a new request, answer the last one again from memory, and refuse an older one."""
        request = self.link.request
        ahead = number(request) - self._last & 0xFFFF
        if request[KIND] == HELLO:
            put_word(self._aside, 0, PROTOCOL)
            self._owe_aside(request, 0, put_word(self._aside, 1, self._last))
        elif not self._begun and request[KIND] != BEGIN:
            self._owe_aside(request, NO_SESSION, 0)
        elif ahead < WINDOW or not self._begun:
            if ahead or not self._begun:
                self._begun = True
                self._last = number(request)
                self.open(request, payload_bytes)
                put_header(self.reply, REPLY + request[KIND], carry_out(self, payload_bytes), self._last)
            self.owed, self._owed_bytes = self.reply, self.reply_bytes
            if request[KIND] == DRIVE and self.reply[FLAG] == DONE:
                Peer.last_driver = self.link
                if request[FLAG]:  # the page drives twenty times a second, and wants to hear only of refusals
                    self.owed = None
        elif self.owed is None:
            self._owe_aside(request, NO_SESSION, 0)
        self.heard_ms = ticks_ms()

    def _owe_aside(self, request: bytearray, flag: int, payload_bytes: int) -> None:
        put_header(self._aside, REPLY + request[KIND], flag, number(request))
        self.owed, self._owed_bytes = self._aside, payload_bytes

    def offer(self) -> None:
        """Hand the link its next frame: a reply if one is owed, and otherwise samples."""
        self.sending_reply = self.owed is not None
        if self.owed is not None:
            self.link.send(self.owed, self._owed_bytes)
            self.owed = None
        elif self.stream.running:
            payload_bytes = self.stream.fill()
            if payload_bytes:
                self.link.send(self.stream.frame, payload_bytes)
