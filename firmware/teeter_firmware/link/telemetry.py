"""Sends the tick's samples, and the log of writes, to each client that asks for them.

A frame of samples is numbered with the low half of its first tick's number, and its flag counts the events that have
been sent. Its payload is 16-bit words: the high halves of that tick's number and of its time, then the samples.
A line that is too slow for every tick gets one sample in every `stride` ticks.
"""

from ..dialect import const, micropython, ptr8, ptr16
from ..runtime.sample_ring import FIRST_SOURCE, RECORD_WORDS, RING_RECORDS, TIME_HIGH, TIME_LOW
from ..runtime.timer import TickTimer
from ..runtime.timer_state import LOG_EVENTS, MAX_SOURCES, WRAP
from .exchange import Exchange
from .frames import FRAME_BYTES, HEADER_BYTES, MAX_PAYLOAD, put_header, put_word
from .protocol import EVENTS, SAMPLES

MARGIN = const(16)  # entries of each ring that the tick may write while a frame is being made
LEAD_BYTES = const(4)
MOST_SAMPLES = const(6)  # in one frame, so that they are not held back for long
MOST_EVENTS = const(19)
ALWAYS_SENT = const(FIRST_SOURCE - TIME_LOW)  # words of each sample that come before its channels
FRAME_TICKS = const(48)  # the most that one frame of a thinned stream spans
FRAME_COST = const(16)  # bytes that a frame takes on a serial line besides its samples
REPLY_BYTES_PER_S = const(200)  # this much of a serial line is kept free for replies


@micropython.viper
def _pack(frame: ptr8, ring: ptr16, tick: int, count: int, words: ptr8, width: int, stride: int, least_gap: int) -> int:
    """Returns how many samples went in: it stops before a pause that 16 bits of time could not span."""
    record = RECORD_WORDS * (tick & RING_RECORDS - 1)
    time = ring[record + TIME_HIGH] << 16 | ring[record + TIME_LOW]
    at = HEADER_BYTES
    frame[at] = tick >> 16 & 255
    frame[at + 1] = tick >> 24
    frame[at + 2] = time >> 16 & 255
    frame[at + 3] = time >> 24
    at += LEAD_BYTES
    for index in range(count):
        record = RECORD_WORDS * (tick + index * stride & RING_RECORDS - 1)
        earliest = time + least_gap
        time = ring[record + TIME_HIGH] << 16 | ring[record + TIME_LOW]
        if index > 0 and time - earliest & WRAP > 0xFFFF:
            return index
        for place in range(width):
            value = ring[record + words[place]]
            frame[at] = value & 255
            frame[at + 1] = value >> 8
            at += 2
    return count


def _since(later: int, earlier: int) -> int:
    return later - earlier & WRAP


def _after(start: int, steps: int) -> int:
    return start - (WRAP - steps) - 1 & WRAP  # the plain sum could pass 2**30, and be allocated


class Columns:
    """The tick records up to MAX_SOURCES channels, each in a column of its ring. The streams share them."""

    def __init__(self, timer: TickTimer) -> None:
        self.shared = timer.shared
        self.ring = timer.ring
        self.frame = bytearray(FRAME_BYTES)  # each stream makes its frames here
        self._users = bytearray(MAX_SOURCES)

    def take(self, address: int, dropped: int) -> int:
        """The column that now records this word of the memory, or -1 if none is free."""
        shared, chosen = self.shared, -1
        for column in range(MAX_SOURCES):
            if not self._users[column]:
                chosen = column if chosen < 0 else chosen
            elif shared.sources[column].address == address and shared.sources[column].dropped == dropped:
                chosen = column
                break
        if chosen >= 0:
            self._users[chosen] += 1
            shared.sources[chosen].address = address
            shared.sources[chosen].dropped = dropped
            shared.source_count = max(shared.source_count, chosen + 1)
        return chosen

    def release(self, column: int) -> None:
        self._users[column] -= 1
        used = MAX_SOURCES
        while used and not self._users[used - 1]:
            used -= 1
        self.shared.source_count = used


class Stream:
    """One client's place in the ring of samples and in the log of events."""

    def __init__(self, columns: Columns) -> None:
        self.shared = columns.shared
        self.frame = columns.frame
        self.running = False
        self.lost = 0
        self.tick = self.event = 0  # the next to send
        self.words = bytearray(range(TIME_LOW, RECORD_WORDS))  # which words of a record to send
        self.width = ALWAYS_SENT
        self.stride = self._batch = 1
        self.least_gap_us = 0
        self._columns = columns

    def stop(self) -> None:
        self.count_lost()
        self.running = False
        while self.width > ALWAYS_SENT:
            self.width -= 1
            self._columns.release(self.words[self.width] - FIRST_SOURCE)

    def add(self, address: int, dropped: int) -> bool:
        column = self._columns.take(address, dropped)
        if column >= 0:
            self.words[self.width] = FIRST_SOURCE + column
            self.width += 1
        return column >= 0

    def start(self, reply: Exchange, bytes_per_s: int) -> None:
        """The reply is the first tick, the first event, the stride, and the least time between two samples of a frame.

        A sample has only 16 bits of its time, so the host counts from that least time. `bytes_per_s` is 0 for no limit.
        """
        period_us, sample_bytes = self.shared.period_us, 2 * self.width
        room = bytes_per_s - bytes_per_s // 20 - REPLY_BYTES_PER_S
        self.stride = 0
        while True:
            self.stride += 1
            batch = min(MOST_SAMPLES, (MAX_PAYLOAD - LEAD_BYTES) // sample_bytes, max(1, FRAME_TICKS // self.stride))
            needed = (batch * sample_bytes + FRAME_COST) * 1_000_000 // (batch * self.stride * period_us)
            if needed <= room or not bytes_per_s:
                break
        self._batch = batch
        self.least_gap_us = max(0, self.stride * period_us - 0x8000)
        self.event = self.shared.event_count
        self.tick = self.shared.ticks
        self.running = True
        reply.put(self.tick)
        reply.put(self.event)
        reply.put(self.stride)
        reply.put(self.least_gap_us)

    def _waiting(self) -> int:
        """Ticks that have passed since the next one to send."""
        return _since(self.shared.ticks, self.tick)

    def count_lost(self) -> int:
        """Give up the samples that the tick is about to overwrite. Returns how many have been lost since power-on."""
        if self.running and self._waiting() > RING_RECORDS - MARGIN:
            skipped = self._waiting() // self.stride - self._batch
            self.lost = _after(self.lost, skipped)
            self.tick = _after(self.tick, skipped * self.stride)
        return self.lost

    def behind(self) -> bool:
        return self.running and self._waiting() >= self._batch * self.stride

    def fill(self) -> int:
        """Make the next frame, and return its payload's length or 0. Events go before the samples that they affect."""
        self.count_lost()
        due = self.behind()  # first, since any of these ticks may have logged an event
        if self.event != self.shared.event_count:
            return self._events()
        if not due:
            return 0
        count = _pack(
            self.frame,
            self._columns.ring,
            self.tick,
            self._batch,
            self.words,
            self.width,
            self.stride,
            self.least_gap_us,
        )
        put_header(self.frame, SAMPLES, self.event, self.tick)
        self.tick = _after(self.tick, count * self.stride)
        return LEAD_BYTES + 2 * count * self.width

    def _events(self) -> int:
        waiting = _since(self.shared.event_count, self.event)
        if waiting > LOG_EVENTS - MARGIN:
            self.event = _after(self.event, waiting - MOST_EVENTS)
        count = min(waiting, MOST_EVENTS)
        put_header(self.frame, EVENTS, 0, self.event)
        for index in range(count):
            event = self.shared.log[(self.event % LOG_EVENTS + index) % LOG_EVENTS]
            put_word(self.frame, 3 * index, event.tick)
            put_word(self.frame, 3 * index + 1, event.address)
            put_word(self.frame, 3 * index + 2, event.value)
        self.event = _after(self.event, count)
        return 12 * count
