"""A connected robot, in real units. It imports nothing heavy until telemetry needs it."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, SupportsBytes

from teeter.errors import TeeterError
from teeter.link import LinkError
from teeter.link.channels import Channel
from teeter.link.description import Description, Parameter, Status, Value, look_up, to_integer
from teeter.link.lockstep import Lockstep
from teeter.link.program import program_traceback
from teeter.link.progress import Progress as Learning
from teeter.link.reasons import blockers, explain
from teeter.link.requests import Link, Refusal, pack
from teeter.link.transfers import Progress, fetch, send, send_table
from teeter_firmware.control.history import History
from teeter_firmware.link import protocol
from teeter_firmware.link.frames import MAX_PAYLOAD
from teeter_firmware.link.status import StatusWords
from teeter_firmware.units import ONE

if TYPE_CHECKING:
    from teeter.link.telemetry import Stream

TABLES = {"current": protocol.LIVE_TABLE, "good": protocol.GOOD_TABLE, "previous": protocol.PREVIOUS_TABLE}

PAIRS_BYTES = MAX_PAYLOAD - 8  # of one SET


class Client:
    """A robot, in real units. One thread at a time may use it."""

    def __init__(self, link: Link, close: Callable[[], None]) -> None:
        self.link = link
        self.board = link.board  # the simulated board, or None
        self.close = close  # the robot carries on as it is
        self._description: Description | None = None
        self._described_session = 0
        self._news: tuple[int, ...] = ()
        self._progress = Learning()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def time(self) -> float:
        """Seconds on a simulated board's clock, or else on the host's."""
        return self.link.clock()

    def wait(self, seconds: float) -> None:
        self.link.wait(seconds)

    @property
    def description(self) -> Description:
        if not self._description or self._described_session != self.link.sessions:
            self._description = self._describe()
            self._described_session = self.link.sessions
        return self._description

    def _describe(self) -> Description:
        """It takes many requests, so it is read again if a program changed it meanwhile."""
        while True:
            edition = self.status_words().edition
            rows: list[Any] = []
            while more := json.loads(self.link.ask(protocol.DESCRIBE, pack(len(rows))).payload):
                rows += more
            if edition == self.status_words().edition:
                return Description.parse(edition, rows)

    @property
    def parameters(self) -> dict[str, Parameter]:
        return self.description.parameters

    @property
    def channels(self) -> dict[str, Channel]:
        return self.description.channels

    @property
    def gyro_scale(self) -> float:
        """Radians a second in one step of the raw gyro channels."""
        return self.status().gyro_scale

    def status_words(self) -> StatusWords:
        """As the board gives it, in one request."""
        return StatusWords(self.link.ask(protocol.STATUS).payload)

    def status(self) -> Status:
        words = self.status_words()
        if self._description and self._description.edition != words.edition:
            self._description = None
        news = self.link.sessions, words.edition, words.armed, words.unsaved, words.rollbacks, words.ticks // 100
        if news != self._news:  # the history is long, so it is not read for every status
            self._news, self._progress = news, self.progress()
        status = Status.unpack(words, self.description, self._progress)
        return replace(status, traceback=program_traceback(self.link)) if status.program == "failed" else status

    def progress(self) -> Learning:
        """The table's trials, its curve and its trend."""
        return Learning.from_history(History(self.link.ask(protocol.HISTORY).payload))

    def start_program(self) -> None:
        """Resume a paused program, or else start the installed one. It cannot arm the robot."""
        with _reworded(protocol.MISSING, "no program is installed: use `teeter flash ROBOT --program FILE`"):
            self.link.ask(protocol.PROGRAM, pack(self.status_words().ticks), protocol.START_PROGRAM)

    def pause_program(self) -> None:
        self.link.ask(protocol.PROGRAM, pack(0), protocol.PAUSE_PROGRAM)

    def end_program(self) -> None:
        """The robot stands still, and goes on balancing."""
        self.link.ask(protocol.PROGRAM, pack(0), protocol.END_PROGRAM)

    def await_program(self) -> None:
        """Wait until the program has reached its first await, and so declared what it declares before that."""
        while self.status_words().program_loading:
            self.wait(0.02)

    def heap_bytes(self) -> int:
        """Bytes in use on the board's heap. Counting them holds up a soft timer for some milliseconds."""
        return self.link.ask(protocol.HEAP).words[0]

    def memory(self) -> tuple[int, int]:
        """Bytes in use and free on the board's heap, after a collection, which holds up a soft timer too."""
        used, free = self.link.ask(protocol.HEAP, flag=1).words
        return used, free

    def ip_address(self) -> str | None:
        """The robot's address on Wi-Fi, or None while it has not joined its network."""
        try:
            return self.link.ask(protocol.IP_ADDRESS).payload.decode() or None
        except Refusal as refusal:
            raise TeeterError(f"Wi-Fi is off: {refusal.reply.payload.decode(errors='replace')}") from None

    def arm(self) -> None:
        try:
            self.link.ask(protocol.ARM)
        except Refusal as refusal:
            reasons = " ".join(map(explain, blockers(refusal.reply.words[0])))
            raise TeeterError(f"the robot will not arm. {reasons}") from None

    def stop(self) -> None:
        self.link.ask(protocol.STOP)

    def drive(self, speed: float, turn: float = 0.0) -> None:
        """Forward in m/s and to the left in rad/s. Half a second after the last such command the robot stands still."""
        payload = pack(to_integer("speed", speed, 8192), to_integer("turn", turn, 2048))
        with _reworded(protocol.OUT_OF_RANGE, f"cannot drive at {speed} m/s and {turn} rad/s: the limits are 3 and 4"):
            self.link.ask(protocol.DRIVE, payload)

    def parameter(self, name: str) -> Parameter:
        if name not in self.parameters:
            self.status()  # a program may have added it since
        try:
            return look_up(self.parameters, name, "parameter")
        except TeeterError as error:
            without = "" if "alpha" in self.parameters else " (those of learning come with a table, and it has none)"
            raise TeeterError(f"{error}{without}") from None

    def get(self, name: str | None = None) -> Any:
        """One parameter's value, or all of them by name."""
        self.status()  # which drops a description that is out of date
        wanted = list(self.parameters.values()) if name is None else [self.parameter(name)]
        addresses = pack(*(each.address for each in wanted))
        parts = (addresses[at : at + MAX_PAYLOAD] for at in range(0, len(addresses), MAX_PAYLOAD))
        words = [word for part in parts for word in self.link.ask(protocol.GET, part).words]
        values = {each.name: each.decode(word) for each, word in zip(wanted, words, strict=True)}
        return values if name is None else values[name]

    def set(self, name: str, value: Value) -> None:
        self.update({name: value})

    def update(self, values: Mapping[str, Value]) -> None:
        """Set all of these or none. Up to 28 of them change between the same two ticks."""
        chosen = [self.parameter(name) for name in values]
        pairs = b"".join(pack(each.address, each.encode(values[each.name])) for each in chosen)
        parts = [pairs[at : at + PAIRS_BYTES] for at in range(0, len(pairs), PAIRS_BYTES)]
        edition = pack(self.description.edition)
        try:
            for only_check in (True, False) if len(parts) > 1 else (False,):
                for part in parts:
                    self.link.ask(protocol.SET, edition + part, only_check)
        except Refusal as refusal:
            if refusal.code == protocol.CHANGED:
                self._description = None
                return self.update(values)
            if refusal.code not in (protocol.OUT_OF_RANGE, protocol.WHILE_ARMED):
                raise
            culprit = next(each for each in chosen if each.address == refusal.reply.words[0])
            cause = f"its range is {culprit.allowed}" if refusal.code == protocol.OUT_OF_RANGE else refusal
            raise TeeterError(f"the board refused {culprit.name} = {values[culprit.name]}: {cause}") from None

    def save(self) -> None:
        """Write the parameters and what has been learned to flash. The robot must not be armed."""
        self.link.ask(protocol.SAVE)

    def revert(self) -> None:
        """Go back to the saved parameters. While the robot is armed, the calibration is left as it is."""
        self.link.ask(protocol.REVERT)

    def upload(self, table: str | Path | SupportsBytes, progress: Progress | None = None) -> None:
        """Replace the robot's table. If this one is refused or cut off, the old one stays."""
        with self._mode():
            send_table(self.link, table, False, progress)

    def download(self, which: str = "current", progress: Progress | None = None) -> bytes:
        """The table as it is now, the last "good" one, or what was learned on the "previous" one."""
        missing = "no table" if which == "current" else f"no {which} table"
        with _reworded(protocol.MISSING, f"the board has {missing}"):
            return fetch(self.link, look_up(TABLES, which, "table"), True, progress)

    def identity(self) -> bytes:
        """The figures of the robot that the board was last flashed or calibrated for. Empty if it has none."""
        try:
            return fetch(self.link, protocol.IDENTITY)
        except Refusal as refusal:
            if refusal.code != protocol.MISSING:
                raise
            return b""

    def set_identity(self, data: bytes) -> None:
        with self._mode():
            send(self.link, data, protocol.NEW_IDENTITY)

    def peek_table(self) -> bytes:
        """The table in RAM, even while it learns: it is then not of one moment, and its checksum is stale."""
        with _reworded(protocol.MISSING, "the board has no table"):
            return fetch(self.link, protocol.LIVE_TABLE)

    def stream(
        self, channels: Sequence[str] | None = None, snapshot: bool = False, progress: Progress | None = None
    ) -> "Stream":
        """Start a sample for every tick. A snapshot, which needs the motors off, is what a replay starts from."""
        from teeter.link.telemetry import Stream

        status = self.status()
        chosen = [look_up(self.channels, name, "channel") for name in channels or self.description.default_channels]
        table = self.download(progress=progress) if snapshot and status.table_bytes else b""
        return Stream(self.link, chosen, status.period_s, table if snapshot else None)

    @contextmanager
    def calibration(self) -> Iterator[None]:
        """In here the robot never arms, and `jog` works. What is not saved in here is reverted at the end."""
        self.link.ask(protocol.CALIBRATE)
        with self._mode():
            yield

    def jog(self, left: float, right: float) -> None:
        """Give the motors, as they are wired, these duties for the next 0.3 s."""
        with _reworded(protocol.OUT_OF_RANGE, f"duties must be from -1 to 1, not {left} and {right}"):
            self.link.ask(protocol.JOG, pack(to_integer("duty", left, ONE), to_integer("duty", right, ONE)))

    @contextmanager
    def hil(self, table: str | Path | SupportsBytes, progress: Progress | None = None) -> Iterator[Lockstep]:
        """Run a table in the board's RAM, a tick at a time and with the motor pins off."""
        with self._mode():
            send_table(self.link, table, True, progress)
            yield Lockstep(self.link)

    @contextmanager
    def _mode(self) -> Iterator[None]:
        """However this ends, the board goes back to normal."""
        try:
            yield
        finally:
            self._description = None
            with suppress(LinkError):  # the next connection or a reset does the same
                self.link.ask(protocol.LEAVE)


@contextmanager
def _reworded(code: int, message: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise (TeeterError(message) if refusal.code == code else refusal) from None
