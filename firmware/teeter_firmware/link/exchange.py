"""One request and its reply, as the handlers see them."""

from typing import Any

from ..dialect import micropython, ptr8
from .frames import FLAG, FRAME_BYTES, HEADER_BYTES, MAX_PAYLOAD, put_word, word


@micropython.viper
def copy(target: ptr8, at: int, source: ptr8, offset: int, count: int) -> None:
    """Slicing would allocate."""
    for index in range(count):
        target[at + index] = source[offset + index]


class Exchange:
    def __init__(self) -> None:
        self.request = self.reply = bytearray(FRAME_BYTES)
        self.words = 0  # in the request
        self.flag = 0
        self.reply_bytes = 0
        self.source: Any = b""  # what this client has opened: bytes in RAM, which may be read while armed, or a path
        self.size = 0

    def open(self, request: bytearray, payload_bytes: int) -> None:
        self.request = request
        self.words = payload_bytes // 4
        self.flag = request[FLAG]
        self.reply_bytes = 0

    def word(self, index: int) -> int:
        return word(self.request, index)

    def put(self, value: int) -> None:
        """Add a word to the reply."""
        self.reply_bytes = put_word(self.reply, self.reply_bytes // 4, value)

    def put_bytes(self, source: bytes | bytearray, offset: int, count: int) -> None:
        """Add part of a buffer to the reply."""
        copy(self.reply, HEADER_BYTES + self.reply_bytes, source, offset, count)
        self.reply_bytes += count

    def put_text(self, text: bytes, offset: int = 0) -> None:
        """Add as much as fits, from `offset` on."""
        if 0 <= offset < len(text):
            self.put_bytes(text, offset, min(len(text) - offset, MAX_PAYLOAD - self.reply_bytes))
