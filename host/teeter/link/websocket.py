"""The link over Wi-Fi: a WebSocket that looks like a serial port, and connects again by itself."""

import errno
import logging
import os
import socket
import struct
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from websockets.client import ClientProtocol
from websockets.frames import Frame as Message
from websockets.frames import Opcode
from websockets.http11 import Response
from websockets.protocol import State
from websockets.typing import Subprotocol
from websockets.uri import parse_uri

from teeter.errors import TeeterError
from teeter.link import LinkError, keys
from teeter.link.requests import LONGEST_RETRY_S, Frame, Splitter, wire
from teeter_firmware.link import protocol
from teeter_firmware.link.frames import MAX_PAYLOAD

HEADER = struct.Struct("<BBH")  # a frame's kind, flag and number
GIVEN_UP_S = LONGEST_RETRY_S + 0.5  # a request that is not sent again in this time is no longer wanted
KEY_VARIABLE = "TEETER_KEY"  # unlike an argument, this is not shown by `ps`
PUMP_S = 0.004
KEPT_BYTES = 1 << 20  # of samples, for a program that is not reading
RESET_ON_CLOSE = struct.pack("ii", 1, 0)
ADVICE = "Check that the robot is on and in range, and that this computer is on its network"

# The library's own log would show the key.
NO_LOG = logging.Logger("teeter.websocket", logging.CRITICAL)

Dial = Callable[[], Any]  # starts a connection, and returns a non-blocking socket


class Channel:
    """One TCP connection and the WebSocket on it. It moves only in `pump`."""

    def __init__(self, dial: Dial, url: str, offer: list[str], now: float) -> None:
        self.began = now
        self.response: Response | None = None
        self.failure: OSError | None = None
        self.protocol = ClientProtocol(parse_uri(url), subprotocols=list(map(Subprotocol, offer)), logger=NO_LOG)
        self.protocol.send_request(self.protocol.connect())
        self._unsent = b""
        self._socket = dial()

    @property
    def is_open(self) -> bool:
        return self.protocol.state is State.OPEN and not self.failure

    def pump(self) -> list[bytes]:
        """Send and receive what can be. Returns the binary messages that have come."""
        if self.failure:
            return []
        try:
            with suppress(BlockingIOError):
                if data := self._socket.recv(65536):
                    self.protocol.receive_data(data)
                else:
                    self.protocol.receive_eof()
                    self.failure = ConnectionError("the connection was closed")
            self._unsent += b"".join(self.protocol.data_to_send())
            with suppress(BlockingIOError):
                self._unsent = self._unsent[self._socket.send(self._unsent) :] if self._unsent else b""
        except OSError as error:
            connecting = error.errno == errno.ENOTCONN and not self.response  # as macOS and Windows say it
            self.failure = None if connecting else error
        events = self.protocol.events_received()
        self.response = next((event for event in events if isinstance(event, Response)), self.response)
        return [bytes(event.data) for event in events if isinstance(event, Message) and event.opcode is Opcode.BINARY]

    def close(self, abort: bool = False) -> None:
        """With `abort`, what has not yet arrived never will: a command to arm must not turn up minutes later."""
        if abort and isinstance(self._socket, socket.socket):
            with suppress(OSError):
                self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, RESET_ON_CLOSE)
        elif self.is_open:
            self.protocol.send_close()
            self.pump()
        self._socket.close()
        self.failure = self.failure or ConnectionError("the connection was given up")


class WebSocketPort:
    """What `Link` needs of a serial port. Like a serial line it may lose frames, which `Link` then sends again."""

    baudrate = 1_000_000
    timeout = 0
    advice = ADVICE

    def __init__(self, url: str, dial: Dial, key: str | None, patience_s: float, board: Any = None) -> None:
        """With no `key`, the stored one is used. With a simulated `board`, time is that board's."""
        self.name = url
        self._dial, self._patience_s, self._board = dial, patience_s, board
        self._splitter = Splitter()
        self._received = bytearray()
        self._last_request = b""
        self._asked: float | None = None  # when the first request since the last sign of life went
        self._wrote = 0.0
        self._spare: Channel | None = None  # tried beside the first connection, once that has gone silent
        self._lock = threading.RLock()
        self._closed = threading.Event()
        self._offer = ["teeter", key or self._stored_key(), keys.random_text(8)]
        self._channel = self._first_channel(remember=bool(key) and not board)
        if not board:
            threading.Thread(target=self._keep_pumping, name="websocket", daemon=True).start()

    def _clock(self) -> float:
        return self._board.time if self._board else time.monotonic()

    def _call(self, offer: list[str]) -> tuple[Channel, str]:
        """A connection that the robot has answered, and the robot's name."""
        channel = Channel(self._dial, self.name, offer, self._clock())
        while not (channel.response or channel.failure or channel.protocol.handshake_exc):
            if self._clock() - channel.began > self._patience_s:
                break
            self._board.run(PUMP_S) if self._board else time.sleep(PUMP_S)
            channel.pump()
        name = "".join(channel.response.headers.get_all("Server")) if channel.response else ""
        if not keys.NAME.fullmatch(name):
            cause = f" ({channel.failure.strerror or channel.failure})" if channel.failure else ""
            channel.close(abort=True)
            raise LinkError(f"no Teeter answers on {self.name}{cause}. {ADVICE}")
        return channel, name

    def _stored_key(self) -> str:
        """Every robot that is its own access point has the same address, so it is asked for its name."""
        channel, name = self._call(["teeter"])
        channel.close()
        if key := keys.stored_key(name):
            return key
        raise TeeterError(
            f"this computer has no key for {name}. Set {KEY_VARIABLE}, once, to what follows # in the address that "
            "`teeter flash` printed; or flash the robot from this computer"
        )

    def _first_channel(self, remember: bool) -> Channel:
        channel, name = self._call(self._offer)
        if not channel.is_open:
            channel.close()
            raise TeeterError(f"{name} refused the key. `teeter flash` prints the address with the right one")
        if remember:
            keys.store_key(name, self._offer[1])
        return channel

    def _keep_pumping(self) -> None:
        """The robot sends only while its pings are answered, so they must be even while the program is busy."""
        while not self._closed.wait(PUMP_S):
            self._pump()

    def _pump(self) -> None:
        with self._lock:
            self._keep(self._channel.pump())
            now = self._clock()
            if self._asked is not None and now - self._wrote > GIVEN_UP_S:
                self._hang_up()
            silent = self._asked is not None and now - self._asked > self._patience_s / 10
            if silent and not self._spare:
                self._dial_spare()
            if not (spare := self._spare):
                return
            messages = spare.pump()
            if spare.is_open:
                self._channel.close(abort=True)
                self._channel, self._spare, self._asked = spare, None, now
                self._keep(messages)
                spare.protocol.send_binary(self._last_request)
            elif spare.failure or spare.response or now - spare.began > self._patience_s / 2:
                spare.close(abort=True)
                self._spare, self._asked = None, self._asked and now

    def _dial_spare(self) -> None:
        with suppress(OSError):
            self._spare = Channel(self._dial, self.name, self._offer, self._clock())

    def _hang_up(self) -> None:
        self._channel.close(abort=self._asked is not None)
        if self._spare:
            self._spare.close(abort=True)
        self._asked = self._spare = None

    def _keep(self, messages: list[bytes]) -> None:
        for message in messages:
            if HEADER.size <= len(message) <= HEADER.size + MAX_PAYLOAD:
                self._asked = None
                if message[0] >= protocol.REPLY or len(self._received) < KEPT_BYTES:
                    kind, flag, number = HEADER.unpack_from(message)
                    self._received += wire(Frame(kind, flag, number, message[HEADER.size :]))

    def write(self, data: bytes) -> None:
        with self._lock:
            self._pump()
            channel, now = self._channel, self._clock()
            for frame in self._splitter.feed(data):
                self._last_request = HEADER.pack(frame.kind, frame.flag, frame.number) + frame.payload
                if channel.is_open:
                    channel.protocol.send_binary(self._last_request)
            self._asked, self._wrote = now if self._asked is None else self._asked, now
            if not (self._spare or channel.is_open):
                self._dial_spare()
            self._pump()

    @property
    def in_waiting(self) -> int:
        self._pump()
        return len(self._received)

    def read(self, size: int) -> bytes:
        with self._lock:
            self._pump()
            data, self._received = bytes(self._received[:size]), self._received[size:]
        return data

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            self._hang_up()


def open_websocket(address: str, patience_s: float) -> WebSocketPort:
    """`address` is ws://HOST, or the page's http://HOST/#KEY with or without its scheme. No message shows the key."""
    shown, _, key = address.strip().partition("#")
    try:
        parts = urlsplit(shown if "://" in shown else f"ws://{shown}")
        host, port = parts.hostname if parts.scheme in ("ws", "http") else None, parts.port or 80
    except ValueError:
        host = None
    if not host:
        raise TeeterError(f"{shown} is not a robot's address, which is ws://HOST or, with its key, ws://HOST/#KEY")
    source = "the key in that address" if key else KEY_VARIABLE
    key = (key or os.environ.get(KEY_VARIABLE, "")).rpartition("#")[2].strip().lower()
    if key and not keys.KEY.fullmatch(key):
        raise TeeterError(f"{source} is not a robot's key, which is {keys.KEY_LENGTH} letters and digits")
    url = f"ws://{host}" + (f":{port}" if port != 80 else "")
    try:
        target = socket.gethostbyname(host), port
    except (OSError, UnicodeError):
        raise LinkError(f"cannot find {host}. {ADVICE}; or use the robot's IP address") from None

    def dial() -> socket.socket:
        connection = socket.socket()
        connection.setblocking(False)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.connect_ex(target)
        return connection

    return WebSocketPort(url, dial, key or None, patience_s)
