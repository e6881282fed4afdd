"""The link's frames. The board and the host both run this code.

A frame is a kind, a flag, a 16-bit number, a payload and a CRC-32. On the wire it stands between two DELIMITERs, and
is stuffed so that it holds neither that byte nor Ctrl-C: each run of other bytes is led by a code that gives its
length and says which of the two comes after it. That costs one byte in 125, whatever the data.
"""

from ..dialect import const, micropython, ptr8

DELIMITER = const(2)  # Ctrl-C is 3, so the two differ in their lowest bit
FIRST_CODE = const(4)
LONGEST_RUN = const(125)
FULL_RUN = const(254)  # the code for LONGEST_RUN bytes with no 2 or 3 after them
LAST_RUN = const(255)  # the code for a run that ends the frame

KIND = const(0)
FLAG = const(1)
NUMBER = const(2)
HEADER_BYTES = const(4)
CHECK_BYTES = const(4)
MAX_PAYLOAD = const(232)
MAX_WIRE = const(244)  # a whole frame fits the ESP32's input ring, which holds 259 bytes
FRAME_BYTES = const(248)  # the room that `encode` and `decode` need


@micropython.viper
def _append_crc(frame: ptr8, length: int) -> int:
    """CRC-32, in 16-bit halves. `binascii.crc32` would allocate its result."""
    low = 0xFFFF
    high = 0xFFFF
    for at in range(length):
        low ^= frame[at]
        for _ in range(8):
            carry = low & 1
            low = (low >> 1 | (high & 1) << 15) ^ carry * 0x8320
            high = high >> 1 ^ carry * 0xEDB8
    frame[length] = low & 255 ^ 255
    frame[length + 1] = low >> 8 ^ 255
    frame[length + 2] = high & 255 ^ 255
    frame[length + 3] = high >> 8 ^ 255
    return length + CHECK_BYTES


@micropython.viper
def _stuff(frame: ptr8, length: int, wire: ptr8) -> int:
    wire[0] = DELIMITER
    code = 1
    free = 2
    for at in range(length):
        byte = frame[at]
        if byte >> 1 == 1:
            wire[code] = FIRST_CODE + 2 * (free - code - 1) + (byte & 1)
            code = free
        else:
            wire[free] = byte
            if free - code == LONGEST_RUN:
                wire[code] = FULL_RUN
                free += 1
                code = free
        free += 1
    wire[code] = LAST_RUN
    wire[free] = DELIMITER
    return free + 1


@micropython.viper
def _unstuff(wire: ptr8, length: int, frame: ptr8) -> int:
    """The frame's length, or 0 if the codes do not add up."""
    at = 0
    size = 0
    while at < length:
        code = wire[at]
        at += 1
        end = length if code == LAST_RUN else at + ((code - FIRST_CODE) >> 1)
        if code < FIRST_CODE or end > length:
            return 0
        while at < end:
            frame[size] = wire[at]
            size += 1
            at += 1
        if code == LAST_RUN:
            return size
        if code != FULL_RUN:
            frame[size] = DELIMITER + (code & 1)
            size += 1
    return 0


@micropython.viper
def word(frame: ptr8, index: int) -> int:
    """The payload's signed 32-bit word of that index."""
    at = HEADER_BYTES + 4 * index
    return frame[at] | frame[at + 1] << 8 | frame[at + 2] << 16 | ((frame[at + 3] ^ 128) - 128) << 24


@micropython.viper
def put_word(frame: ptr8, index: int, value: int) -> int:
    """Returns the payload's length up to the end of this word."""
    at = HEADER_BYTES + 4 * index
    for byte in range(4):
        frame[at + byte] = value >> 8 * byte & 255
    return 4 * index + 4


def number(frame: bytearray) -> int:
    return frame[NUMBER] | frame[NUMBER + 1] << 8


def put_header(frame: bytearray, kind: int, flag: int, count: int) -> None:
    frame[KIND] = kind
    frame[FLAG] = flag & 255
    frame[NUMBER] = count & 255
    frame[NUMBER + 1] = count >> 8 & 255


def encode(frame: bytearray, payload_bytes: int, wire: bytearray) -> int:
    """Put the frame on `wire`, delimiters included, and return its length there."""
    return _stuff(frame, _append_crc(frame, HEADER_BYTES + payload_bytes), wire)


def decode(wire: bytes | bytearray, length: int, frame: bytearray) -> int:
    """Read what stood between two delimiters into `frame`. Returns the payload's length, or -1 for a bad frame."""
    size = _unstuff(wire, length, frame) if length <= MAX_WIRE - 2 else 0
    payload_bytes = size - HEADER_BYTES - CHECK_BYTES
    if not 0 <= payload_bytes <= MAX_PAYLOAD:
        return -1
    _append_crc(frame, size)  # the CRC-32 of anything that ends in its own is a constant
    sound = frame[size] == 0x1C and frame[size + 1] == 0xDF and frame[size + 2] == 0x44 and frame[size + 3] == 0x21
    return payload_bytes if sound else -1
