"""A board's stream of samples, decoded into arrays."""

import struct
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from teeter.errors import TeeterError
from teeter.link import LinkError
from teeter.link.channels import Channel
from teeter.link.requests import Frame, Link, Refusal, pack
from teeter.link.transfers import fetch
from teeter_firmware.link import protocol
from teeter_firmware.runtime import sample_ring, timer_state

# Where these are in a sample's FLAGS: the lowest bit, and the mask.
FLAGS = {
    "action_drive": (0, 31),
    "action_turn": (5, 31),
    "armed": (sample_ring.ARMED_BIT, 1),
    "imu_ok": (sample_ring.IMU_OK_BIT, 1),
}
ALWAYS_SENT = [Channel("tick_us", "us", 1), *(Channel(name, "", 1) for name in FLAGS)]
SILENCE_S = 0.5  # then the board is asked whether it is still there


class Event(NamedTuple):
    """A write that was made before this tick; see `teeter_firmware.control.writes`."""

    tick: int
    address: int
    value: int


@dataclass(frozen=True)
class Snapshot:
    """The agent as it was before `tick` and that tick's events."""

    tick: int
    mem: np.ndarray
    table: bytes  # empty if the board has none


@dataclass(frozen=True)
class Batch:
    """Samples in order. `batch[name]` is a channel in its unit, and `batch.raw[name]` as the board holds it."""

    channels: dict[str, Channel]
    tick: np.ndarray
    time_s: np.ndarray  # by the board's clock
    raw: dict[str, np.ndarray]
    lost: int  # samples missing before or among these
    events: list[Event]
    events_lost: int
    stride: int = 1  # ticks from one sample to the next, which is more than 1 on a slow serial line

    def __len__(self) -> int:
        return len(self.tick)

    def __getitem__(self, name: str) -> np.ndarray:
        return self.raw[name] * self.channels[name].scale


def _ahead(count: int, of: int, bits: int) -> int:
    """How far a count that wraps is ahead of another; negative for a frame that the line has repeated."""
    half = 1 << bits - 1
    return (count - of + half) % (2 * half) - half


class Decoder:
    """Turns frames into batches. Ticks and times go on rising where the board's wrap."""

    def __init__(
        self, chosen: Sequence[Channel], tick: int, event: int, stride: int = 1, least_gap_us: int = 0
    ) -> None:
        self.stride = stride
        self._least_gap_us = least_gap_us
        self.chosen = chosen
        self.channels = {channel.name: channel for channel in [*chosen, *ALWAYS_SENT]}
        self._width = sample_ring.FIRST_SOURCE - sample_ring.TIME_LOW + len(chosen)
        self._tick = tick  # the next that is due
        self._event = event
        self._time_us = 0

    def decode(self, frames: Sequence[Frame]) -> Batch:
        due, events_due = self._tick, self._event
        events: list[Event] = []
        heads, bodies = [], []
        for frame in frames:
            if frame.kind == protocol.EVENTS:
                events += self._events(frame)
            elif head := self._head(frame):
                heads.append(head)
                bodies.append(frame.payload[4:])
        words = np.frombuffer(b"".join(bodies), "<u2").reshape(-1, self._width)
        first_tick, first_us, counts = np.array(heads, np.int64).reshape(-1, 3).T
        firsts = np.repeat(np.cumsum(counts) - counts, counts)  # for each sample, the index of its frame's first
        tick = np.repeat(first_tick, counts) + (np.arange(len(words)) - firsts) * self.stride
        steps_us: np.ndarray = np.diff(words[:, 0].astype(np.int64), prepend=0)
        gaps_us = (steps_us - self._least_gap_us) % 65536 + self._least_gap_us
        passed_us = np.cumsum(gaps_us)
        time_s = (np.repeat(first_us, counts) + passed_us - passed_us[firsts]) / 1e6
        lost, events_lost = (self._tick - due) // self.stride - len(tick), self._event - events_due - len(events)
        return Batch(self.channels, tick, time_s, self._columns(words), lost, events, events_lost, self.stride)

    def _head(self, frame: Frame) -> tuple[int, int, int] | None:
        """A frame's first tick, the time of that, and its number of samples."""
        tick_high, time_high, time_low = struct.unpack_from("<3H", frame.payload)
        skipped = _ahead(tick_high << 16 | frame.number, self._tick, 30)
        count, rest = divmod(len(frame.payload) - 4, 2 * self._width)
        if skipped < 0 or rest:
            return None
        first = self._tick + skipped
        self._tick = first + count * self.stride
        self._time_us += ((time_high << 16 | time_low) - self._time_us) & timer_state.WRAP
        self._event += (frame.flag - self._event) % 256
        return first, self._time_us, count

    def _events(self, frame: Frame) -> list[Event]:
        skipped = _ahead(frame.number, self._event, 16)
        if skipped < 0:
            return []
        rows = list(struct.iter_unpack("<3i", frame.payload))
        self._event += skipped + len(rows)
        return [Event(self._tick + _ahead(tick, self._tick, 30), address, value) for tick, address, value in rows]

    def _columns(self, words: np.ndarray) -> dict[str, np.ndarray]:
        _, duration, flags, *columns = words.T
        raw = {
            channel.name: (column.view("<i2") if channel.signed else column).astype(np.int32)
            for channel, column in zip(self.chosen, columns, strict=True)
        }
        raw["tick_us"] = duration.astype(np.int32)
        return raw | {name: flags.astype(np.int32) >> bit & mask for name, (bit, mask) in FLAGS.items()}


class Stream:
    def __init__(self, link: Link, chosen: Sequence[Channel], period_s: float, table: bytes | None) -> None:
        """Given the table that was just downloaded, it also takes a snapshot."""
        if len(chosen) > timer_state.MAX_SOURCES:
            raise TeeterError(f"at most {timer_state.MAX_SOURCES} channels can be streamed at once, not {len(chosen)}")
        self.link = link
        self.period_s = period_s
        link.ask(protocol.STREAM)
        link.telemetry = []
        try:
            sources = pack(*(each.slot | each.dropped << 16 for each in chosen))
            reply = link.ask(protocol.STREAM, sources, table is not None)
        except Refusal as refusal:
            if refusal.code != protocol.TAKEN:
                raise
            raise TeeterError(
                f"another client is streaming other channels, and the board records {timer_state.MAX_SOURCES} in all"
            ) from None
        tick = reply.words[0]
        self._decoder = Decoder(chosen, *reply.words)
        self.stride = self._decoder.stride
        self._session = link.sessions
        self._heard = link.clock()
        self.channels = self._decoder.channels
        self.snapshot = None if table is None else self._fetch_snapshot(tick, table)

    def _fetch_snapshot(self, tick: int, table: bytes) -> Snapshot:
        data = fetch(self.link, protocol.SNAPSHOT)
        if not data.endswith(table[-4:]):
            self.close()
            raise TeeterError("the robot ran while its table was being read: stop it, and try again")
        return Snapshot(tick, np.frombuffer(data[:-4], "<i4").copy(), table)

    def read(self, seconds: float = 0.0) -> Batch:
        """Wait so long, and return all that has come since the last call."""
        end = self.link.clock() + seconds
        frames = self._listen(min(seconds, SILENCE_S))
        while (left := end - self.link.clock()) > 1e-6:
            frames += self._listen(min(left, SILENCE_S))
        return self._decoder.decode(frames)

    def _listen(self, seconds: float) -> list[Frame]:
        link = self.link
        link.wait(seconds)
        if link.telemetry:
            self._heard = link.clock()
        elif link.clock() - self._heard >= SILENCE_S:
            link.ask(protocol.STATUS)  # which also wakes a board that took the host for gone
            self._heard = link.clock()
        if link.sessions != self._session:
            raise LinkError("the board has restarted")
        frames, link.telemetry = link.telemetry or [], []
        return frames

    def close(self) -> None:
        self.link.telemetry = None
        with suppress(LinkError):
            self.link.ask(protocol.STREAM)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
