"""The host's end of the link: numbered requests, sent again until they are answered."""

import os
import re
import struct
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any

from teeter.errors import TeeterError
from teeter.link import LinkError
from teeter.link.ports import IN_USE, is_in_use
from teeter_firmware.link import frames, protocol

__all__ = ["Frame", "Link", "LinkError", "Refusal", "Splitter", "pack", "wire"]

RETRY_S = 0.3  # doubled each time
LONGEST_RETRY_S = 2.0
ANSWER_S = 10.0  # a board answers nothing while it writes a table to flash
POLL_S = 0.0005
HEARTBEAT_S = 0.05
CHATTER_BYTES = 4000
PROMPT = b"\n>>> "  # on an empty line, MicroPython answers the Ctrl-B that begins a frame with its prompt
CLEAR_LINE = b"\x0b\x15"
START = b"from teeter_firmware.app import run; run()"


@dataclass(frozen=True)
class Frame:
    kind: int
    flag: int
    number: int
    payload: bytes = b""

    @property
    def words(self) -> tuple[int, ...]:
        return struct.unpack_from(f"<{len(self.payload) // 4}i", self.payload)


class Refusal(TeeterError):
    """The board would not carry out a request. Callers that know more about the cause reword it."""

    _TEXTS = (
        (protocol.WHILE_ARMED, "the robot is armed: stop it first (teeter stop)"),
        (protocol.WRONG_MODE, "the board is in the wrong mode for that: calibration, an upload or hil began or ended"),
        (
            protocol.FLASH_FAILED,
            "the board's flash is full or failing: see `mpremote df`, and remove files you can spare",
        ),
        (protocol.OUT_OF_MEMORY, "the board ran out of memory: end its program, restart it, or use a smaller table"),
        (protocol.TAKEN, "another client is driving, calibrating or uploading: wait until it has done, or stop it"),
        (protocol.NOT_BY_RADIO, "the radio takes no code: use the USB cable, or set `programs` under [radio]"),
        (protocol.TOO_LATE, "the request was held up on its way, so the robot ignored it"),
        (protocol.NOT_A_ROBOT, "that is a bicycle's table: it runs only under `teeter hil`, and cannot drive a robot"),
    )

    def __init__(self, reply: Frame) -> None:
        self.reply = reply
        self.code = reply.flag
        super().__init__(dict(self._TEXTS).get(reply.flag, f"the board refused the request (code {reply.flag})"))


def pack(*words: int) -> bytes:
    return struct.pack(f"<{len(words)}i", *words)


def wire(frame: Frame) -> bytes:
    """A frame as it goes on the line."""
    body, line = bytearray(frames.FRAME_BYTES), bytearray(frames.MAX_WIRE)
    frames.put_header(body, frame.kind, frame.flag, frame.number)
    body[frames.HEADER_BYTES : frames.HEADER_BYTES + len(frame.payload)] = frame.payload
    return bytes(line[: frames.encode(body, len(frame.payload), line)])


class Splitter:
    """Picks the sound frames out of a stream of bytes."""

    def __init__(self) -> None:
        self._rest = b""
        self._body = bytearray(frames.FRAME_BYTES)

    def feed(self, data: bytes) -> list[Frame]:
        *pieces, rest = (self._rest + data).split(bytes([frames.DELIMITER]))
        self._rest = rest[: frames.MAX_WIRE]
        body, found = self._body, []
        for piece in filter(None, pieces):
            if (size := frames.decode(piece, len(piece), body)) >= 0:
                payload = bytes(body[frames.HEADER_BYTES : frames.HEADER_BYTES + size])
                found.append(Frame(body[frames.KIND], body[frames.FLAG], frames.number(body), payload))
        return found


class Link:
    def __init__(self, port: Any, board: Any = None, answer_s: float = ANSWER_S) -> None:
        """With a simulated board, time is that board's."""
        self.port = port
        self.port.timeout = 0
        self.board = board
        self.answer_s = answer_s
        self._advice = getattr(port, "advice", "Check its cable and its power")
        self.telemetry: list[Frame] | None = None  # frames are kept here while there is a list
        self.sessions = 0  # more than one means that the board has restarted
        self.heartbeat: Callable[[], object] | None = None  # called often, while it waits and between requests
        self._splitter = Splitter()
        self._number = 0
        self._beat_s = 0.0
        self._chatter = b""  # what has come since the last frame

    def clock(self) -> float:
        return self.board.time if self.board else time.monotonic()

    def begin(self) -> None:
        """Start a session, and the firmware too if the board is at MicroPython's prompt."""
        hello = Frame(protocol.HELLO, 0, int.from_bytes(os.urandom(2)))
        reply = self._exchange(hello, self.answer_s / 2)  # an ESP32 may reset when its port is opened
        reply = reply or self._start_firmware(hello)
        if reply.words[0] != protocol.PROTOCOL:
            older = "the board's firmware" if reply.words[0] < protocol.PROTOCOL else "this program"
            raise TeeterError(
                f"the board speaks protocol {reply.words[0]} and this program speaks {protocol.PROTOCOL}, so {older} "
                "is older. Run `teeter flash ROBOT` to give the board this version; it keeps table and calibration"
            )
        self._number = reply.words[1]
        self.sessions += 1
        self.ask(protocol.BEGIN)

    def ask(self, kind: int, payload: bytes = b"", flag: int = 0) -> Frame:
        """The reply to a request, which the board has then carried out exactly once. Raises Refusal if it has not."""
        self._beat()
        reply = self._request(kind, payload, flag)
        restarted = reply.flag == protocol.NO_SESSION if reply else PROMPT in self._chatter
        if restarted and kind != protocol.BEGIN:
            self.begin()
            reply = self._request(kind, payload, flag)
        if not reply:
            raise LinkError(f"the board on {self.port.name} has stopped answering. {self._advice}")
        if reply.flag != protocol.DONE:
            raise Refusal(reply)
        return reply

    def wait(self, seconds: float) -> None:
        end = self.clock() + seconds
        self._receive(0)
        while (left := end - self.clock()) > 1e-6:
            self._receive(min(left, HEARTBEAT_S))
            self._beat()

    def _beat(self) -> None:
        if self.heartbeat and self.clock() - self._beat_s >= HEARTBEAT_S:
            self._beat_s = self.clock()
            self.heartbeat()

    def _request(self, kind: int, payload: bytes, flag: int) -> Frame | None:
        self._number = (self._number + 1) % 65536
        return self._exchange(Frame(kind, flag, self._number, payload), self.answer_s)

    def _exchange(self, request: Frame, seconds: float) -> Frame | None:
        """None if no reply comes in time, or if a retry brings the prompt instead."""
        line, end = wire(request), self.clock() + seconds
        pause = RETRY_S + 20 * frames.MAX_WIRE / self.port.baudrate
        for attempt in count():
            self._write(CLEAR_LINE + line if attempt else line)
            heard, retry = len(self._chatter), min(end, self.clock() + pause)
            while (left := retry - self.clock()) > 1e-6:
                for frame in self._receive(left):
                    if (frame.kind, frame.number) == (protocol.REPLY + request.kind, request.number):
                        return frame
            if retry == end or (attempt and PROMPT in self._chatter[heard:]):
                break
            self._chatter = self._chatter[-CHATTER_BYTES // 2 :]
            pause = min(2 * pause, max(pause, LONGEST_RETRY_S))
        return None

    def _start_firmware(self, hello: Frame) -> Frame:
        """Through the raw REPL, whose soft reset frees the heap without running a main.py that may be the user's."""
        if PROMPT in self._chatter:
            for keys in (b"\x03\x01", b"\x04"):
                self._chatter, end = b"", self.clock() + self.answer_s / 2
                self._write(keys)
                while b"raw REPL" not in self._chatter and self.clock() < end:
                    self._receive(RETRY_S)
            self._write(START + b"\x04")
            if reply := self._exchange(hello, self.answer_s):
                return reply
        error = re.search(r"(?m)^\w+Error\b[ -~]{0,200}", self._chatter.decode("ascii", "replace"))
        if error and "no module named 'teeter_firmware'" not in error[0]:
            raise TeeterError(f"Teeter does not start on {self.port.name} ({error[0]}). Run `teeter flash ROBOT`")
        raise LinkError(
            f"no Teeter answers on {self.port.name}. If this is the right port, install it with `teeter flash ROBOT`"
        )

    def _write(self, data: bytes) -> None:
        try:
            self.port.write(data)
        except OSError as error:
            raise self._lost(error) from None

    def _receive(self, seconds: float) -> list[Frame]:
        """Wait at most so long for something to come, and return the replies in it."""
        try:
            data = self._read(seconds)
        except OSError as error:
            raise self._lost(error) from None
        found = [frame for frame in self._splitter.feed(data) if frame.kind >= protocol.SAMPLES]
        self._chatter = b"" if found else (self._chatter + data)[-CHATTER_BYTES:]
        if self.telemetry is not None:
            self.telemetry += [frame for frame in found if frame.kind < protocol.REPLY]
        return [frame for frame in found if frame.kind >= protocol.REPLY]

    def _read(self, seconds: float) -> bytes:
        """Polls, since on Windows each new timeout would set up the whole port again."""
        if self.board:
            self.board.run_until(lambda: self.port.in_waiting, seconds)
        elif not self.port.in_waiting:
            time.sleep(min(seconds, POLL_S))
        return bytes(self.port.read(65536))

    def _lost(self, error: OSError) -> LinkError:
        if is_in_use(self.port.name, error, not self.sessions):
            return LinkError(f"cannot use {self.port.name}: {IN_USE}")
        return LinkError(f"lost the board on {self.port.name} ({error}). {self._advice}")
