"""Answers a new connection's HTTP request: with the page's loader, with a WebSocket, or with a refusal.

The loader is all that anyone gets without the key. It is small enough for one write that can never wait, and it
fetches the rest of the page through a WebSocket.
"""

from binascii import b2a_base64
from hashlib import sha1
from typing import Any

from ..dialect import const

LOADER = "/teeter/loader.html"
LONGEST_LINE = const(300)  # the rest of a longer one, such as a cookie, is skipped


def note_lines(headers: dict, data: bytes) -> bool:
    """Add a piece of a request to `headers`, and return whether that completes it.

    Only the headers that `answer` needs are kept. Key 0 holds the request's first line, and key 1 an unfinished line.
    """
    lines = (headers.get(1, b"") + data).split(b"\n")
    headers[1] = lines.pop()[:LONGEST_LINE]
    for line in lines:
        words = line.strip().split(b":", 1)
        name = words[0].lower().decode()
        if 0 not in headers:
            headers[0] = words[0].decode()
        elif not name:
            return True
        elif name in ("host", "origin", "key", "sec-websocket-key", "sec-websocket-protocol"):
            headers[name] = words[-1].strip().decode()
    return False


def _digest(text: str) -> bytes:
    return sha1(text.encode()).digest()


def answer(socket: Any, headers: dict, name: str, key: str) -> str | None:
    """Returns the ticket of a client that has been let in, which is empty if it wants the page, and else None.

    A browser can set only one header of a WebSocket, the list of protocols, so that is "teeter, KEY, TICKET".
    It does not tell a page why a WebSocket failed, so the page then asks for the loader with a Key header.
    The robot's name is in every answer, and tells a host which of its keys to use.
    """
    nonce, ticket = headers.get("sec-websocket-key"), None
    offered = (headers.get("sec-websocket-protocol", "") + ",,").split(",")
    given = offered[1].strip() if nonce else headers.get("key", key)
    own_page = "http://" + headers.get("host", "")
    if headers[0][:6] not in ("GET / ", "GET /?"):
        status, rest = "404 Not Found", "\r\n"
    elif headers.get("origin", own_page) != own_page or _digest(given) != _digest(key):  # so timing reveals nothing
        status, rest = "403 Forbidden", "Content-Length: 0\r\n\r\n"
    elif nonce:
        proof = b2a_base64(_digest(nonce + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"))  # as RFC 6455 asks
        status, ticket = "101 Switching Protocols", offered[2].strip()
        rest = "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Protocol: teeter\r\n"
        rest += "Sec-WebSocket-Accept: %s\r\n\r\n" % proof.decode().strip()
    else:
        with open(LOADER, "rb") as file:
            status, rest = "200 OK", "Content-Type: text/html\r\nX-Frame-Options: DENY\r\n\r\n" + file.read().decode()
    socket.write("HTTP/1.1 %s\r\nServer: %s\r\n%s" % (status, name, rest))
    return ticket
