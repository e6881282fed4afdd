"""Answers a new connection's HTTP request: with the page's loader, with a WebSocket, or with a refusal.

The loader is all that anyone gets without the key. It is small enough for one write that can never wait, and it
fetches the rest of the page through a WebSocket.
"""

from binascii import b2a_base64
from hashlib import sha1
from typing import Any

from ..dialect import const

LOADER = "/teeter/loader.html"
ACCEPT_SALT = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11"  # from RFC 6455
CHUNK_BYTES = const(256)
LONGEST_LINE = const(300)  # the rest of a longer one, such as a cookie, is skipped
LONGEST_REQUEST = const(8192)
WANTED = (b"host", b"origin", b"key", b"sec-websocket-key", b"sec-websocket-protocol")


def _same(given: bytes, key: str) -> bool:
    """Compares digests, so that the time taken says nothing about how much of the key was right."""
    return sha1(given).digest() == sha1(key.encode()).digest()


class Caller:
    """A connection whose request has not yet been answered."""

    def __init__(self, socket: Any, now_ms: int) -> None:
        self.socket = socket
        self.came_ms = self.heard_ms = now_ms
        self.size = 0  # of the request so far
        self.complete = False
        self._first_line = b""
        self._headers: dict[bytes, bytes] = {}
        self._rest = b""

    def read(self) -> bool:
        """Take a piece of the request, if one has come. Raises OSError if the request will never be whole."""
        data = self.socket.read(CHUNK_BYTES)
        if data is None:
            return False
        self.size += len(data)
        if not data or self.size > LONGEST_REQUEST:
            raise OSError
        lines = (self._rest + data).split(b"\n")
        self._rest = lines.pop()[:LONGEST_LINE]
        for line in lines:
            self._note(line.strip())
        return True

    def _note(self, line: bytes) -> None:
        if not self._first_line:
            self._first_line = line
        elif not line:
            self.complete = True
        else:
            colon = line.find(b":")
            name = line[:colon].lower()
            if name in WANTED:
                self._headers[name] = line[colon + 1 :].strip()

    def answer(self, name: str, key: str) -> bytes | None:
        """Returns the ticket of a client that has been let in, which is empty if it wants the page, and else None.

        A browser can set only one header of a WebSocket, the list of protocols, so that is "teeter, KEY, TICKET".
        It does not tell a page why a WebSocket failed, so the page then asks for the loader with a Key header.
        """
        headers = self._headers
        offered = [word.strip() for word in headers.get(b"sec-websocket-protocol", b"").split(b",")] + [b"", b""]
        upgrading = b"sec-websocket-key" in headers
        own_page = b"http://" + headers.get(b"host", b"")
        if not (self._first_line.startswith(b"GET / ") or self._first_line.startswith(b"GET /?")):
            self._write(b"404 Not Found", name, b"\r\n")
        elif not upgrading and (b"key" not in headers or _same(headers[b"key"], key)):
            with open(LOADER, "rb") as file:
                self._write(b"200 OK", name, b"Content-Type: text/html\r\nX-Frame-Options: DENY\r\n\r\n" + file.read())
        elif upgrading and headers.get(b"origin", own_page) == own_page and _same(offered[1], key):
            self._upgrade(name)
            return offered[2]
        else:
            self._write(b"403 Forbidden", name, b"Content-Length: 0\r\n\r\n")
        return None

    def _upgrade(self, name: str) -> None:
        proof = b2a_base64(sha1(self._headers[b"sec-websocket-key"] + ACCEPT_SALT).digest()).strip()
        headers = b"Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Protocol: teeter\r\n"
        self._write(b"101 Switching Protocols", name, headers + b"Sec-WebSocket-Accept: " + proof + b"\r\n\r\n")

    def _write(self, status: bytes, name: str, rest: bytes) -> None:
        """The robot's name, which is also its network's, tells a host which of its keys to use."""
        self.socket.write(b"HTTP/1.1 " + status + b"\r\nServer: " + name.encode() + b"\r\n" + rest)
