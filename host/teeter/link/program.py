"""Starts a program on a board, and follows it."""

from collections.abc import Iterator

from teeter.errors import TeeterError
from teeter.link.requests import Link, Refusal, pack
from teeter_firmware.link import protocol
from teeter_firmware.link.frames import MAX_PAYLOAD

STATES = {
    protocol.PROGRAM_RUNNING: "running",
    protocol.PROGRAM_FINISHED: "finished",
    protocol.PROGRAM_FAILED: "failed",
    protocol.PROGRAM_ENDED: "ended",
    protocol.PROGRAM_PAUSED: "paused",
}
POLL_S = 0.05
PART_BYTES = MAX_PAYLOAD - 12
NO_ROOM = "MemoryError: there is no room to load it. Upload a smaller table, or flash the board without [radio]"


class Run:
    """One start of a program. If it is leased, the robot obeys it only while `read` keeps being called."""

    def __init__(self, link: Link, number: int) -> None:
        self.link, self.number = link, number
        self.state = "running"  # or "replaced", once another has started, or "restarted", if the board has
        self._session = link.sessions
        self._offset = 0

    @property
    def going(self) -> bool:
        return self.state in ("running", "paused")

    def read(self) -> bytes:
        """What it has printed since the last call."""
        try:
            reply = self.link.ask(protocol.PROGRAM, pack(self._offset, self.number), protocol.FOLLOW_PROGRAM)
        except Refusal as refusal:
            if refusal.code != protocol.OUT_OF_MEMORY:  # the program has taken it all, and is about to fail
                raise
            return b""
        if self.link.sessions != self._session or reply.words[1] != self.number:
            self.state = "replaced" if self.link.sessions == self._session else "restarted"
            return b""
        (state, _, first), text = reply.words[:3], reply.payload[12:]
        lost, self._offset, self.state = first - self._offset, first + len(text), STATES[state]
        return (b"[%d bytes were lost]\n" % lost if lost else b"") + text

    def output(self) -> Iterator[bytes]:
        """What it prints, piece by piece, until it has ended. A piece is empty when nothing new has come."""
        while (piece := self.read()) or self.going:
            yield piece
            if not piece:
                self.link.wait(POLL_S)

    def end(self) -> None:
        self.link.ask(protocol.PROGRAM, pack(self.number), protocol.END_PROGRAM)


def start_program(link: Link, source: bytes, leased: bool = False) -> Run:
    """It takes the place of any that is running, until the next reset."""
    for offset in range(0, len(source), PART_BYTES):
        part = source[offset : offset + PART_BYTES]
        payload = pack(offset, len(source), leased) + part + bytes(-len(part) % 4)
        try:
            reply = link.ask(protocol.PROGRAM, payload, protocol.PROGRAM_PART)
        except Refusal as refusal:
            if refusal.code == protocol.TOO_LARGE:
                sizes = f"it is {len(source)} bytes, and `teeter run` takes {refusal.reply.words[0]}"
                raise TeeterError(f"{sizes}. Install it with `teeter flash ROBOT --program FILE`") from None
            raise
    return Run(link, reply.words[0])


def program_prints(link: Link) -> str:
    """The last kilobyte of them."""
    reply = link.ask(protocol.PROGRAM, pack(0), protocol.READ_OUTPUT)
    text = b""
    while (piece := reply.payload[12:]) and len(text) < 1024:
        text += piece
        reply = link.ask(protocol.PROGRAM, pack(reply.words[2] + len(piece)), protocol.READ_OUTPUT)
    return text.decode(errors="replace")


def program_traceback(link: Link) -> str:
    text = b""
    while part := link.ask(protocol.PROGRAM, pack(len(text)), protocol.READ_TRACEBACK).payload:
        text += part
    return text.decode(errors="replace") or NO_ROOM
