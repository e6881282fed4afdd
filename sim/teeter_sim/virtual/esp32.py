"""What only an ESP32 has: its pulse counters, its RMT, its RTC memory and the switch for ESP-IDF's log."""

from collections import deque
from types import SimpleNamespace
from typing import Any

from teeter_sim.parts.encoder import PHASES
from teeter_sim.virtual.microcontroller import Microcontroller, Peripheral, bind
from teeter_sim.virtual.pins import HELD_LOW, Pin, hand_over, pin_number


class PCNT(Peripheral):
    """A pulse counter. Each of its two channels counts the edges of one pin, in a way that a second pin modifies."""

    IGNORE, INCREMENT, DECREMENT = range(3)
    NORMAL, REVERSE, HOLD = range(3)

    _limits: tuple[int, int]
    _encoder: Any
    _count: int

    def __init__(self, unit: int, **options: Any):
        self.board.counters[unit] = self
        self.interrupts = False  # on reaching a limit
        self.restarts = 0  # the counts that were dropped in starting again from zero at a limit
        self.deinit()
        self.init(**options)

    def init(self, channel: int = 0, *, filter: int = 0, value: int = 0, **options: Any) -> None:
        self._limits = options.pop("min", self._limits[0]), options.pop("max", self._limits[1])
        self._channels[channel] |= options

    def start(self) -> None:
        wired = self.board.current_rig().encoder_pins
        pins = [pin_number(channel["pin"]) for channel in self._channels if "pin" in channel]
        self._encoder = next((wired[pin][0] for pin in pins if pin in wired), None)
        self._position = self._encoder.position if self._encoder else 0

    def value(self) -> int:
        self.board.current_rig()
        while self._encoder and self._position != self._encoder.position:
            before = self._position
            self._position += 1 if self._encoder.position > before else -1
            self._count += sum(self._step(before, **channel) for channel in self._channels if channel)
            if self._count and self._count in self._limits:
                self.restarts += self._count
                self._count = 0
        return self._count

    def deinit(self) -> None:
        self._channels: list[dict[str, Any]] = [{}, {}]
        self._limits = (0, 0)
        self._encoder = None
        self._count = 0

    def _step(
        self,
        before: int,
        pin: Any,
        rising: int,
        falling: int,
        mode_pin: Any = None,
        mode_low: int = 0,
        mode_high: int = 0,
    ) -> int:
        level = self._level(pin, self._position)
        if level == self._level(pin, before):
            return 0
        mode = mode_high if self._level(mode_pin, before) else mode_low
        return (0, 1, -1)[rising if level else falling] * (1, -1, 0)[mode]

    def _level(self, pin: Any, position: int) -> int:
        encoder, phase = self.board.rig.encoder_pins.get(pin_number(pin), (None, 0))
        return PHASES[position & 3][phase] if encoder is self._encoder else 1


class Encoder(Peripheral):
    """`machine.Encoder`, which extends a pulse counter with an interrupt at 32000 counts either way."""

    def __init__(self, unit: int, phase_a: Pin, phase_b: Pin, *, phases: int = 1, filter_ns: int = 0):
        self._counter = counter = bind(PCNT, self.board)(unit, min=-32000, max=32000)
        when_low = PCNT.HOLD if phases == 1 else PCNT.REVERSE
        counter.init(0, pin=phase_a, mode_pin=phase_b, rising=PCNT.DECREMENT, falling=PCNT.INCREMENT, mode_low=when_low)
        if phases == 4:
            counter.init(
                1, pin=phase_b, mode_pin=phase_a, rising=PCNT.INCREMENT, falling=PCNT.DECREMENT, mode_low=when_low
            )
        counter.interrupts = True
        counter.start()
        self._origin = 0
        self.deinit = counter.deinit

    def value(self, value: int | None = None) -> int:
        count = self._counter.value() + self._counter.restarts - self._origin
        if value is not None:
            self._origin += count - value
        return count


class RMT(Peripheral):
    """One channel, as in MicroPython 1.29's esp32_rmt.c, for a constant duration and a list of levels."""

    def __init__(self, *, pin: Any, resolution_hz: int = 10_000_000):
        self._pad, self._step_s = self.board.pads[pin_number(pin)], 1 / resolution_hz
        self._edges: deque[tuple[float, bool]] = deque()
        self._longest, self._ends = 0, 0.0
        hand_over(self._pad)
        self.board.rig.senders[self._pad.number] = self._play

    def write_pulses(self, duration: int, levels: list[int]) -> None:
        """It first waits for the last train, for as long as that takes."""
        processor = self.board.processor
        if not levels:
            raise ValueError("No pulses")
        if len(levels) > self._longest and processor.in_interrupt:
            raise MemoryError("memory allocation failed, heap is locked")
        self._longest = max(self._longest, len(levels))
        if not self.wait_done():
            processor.spend(self._ends * 1e6 - processor.now_us)
        start, each_s = self.board.current_rig().time, (duration & 0x7FFF) * self._step_s
        self._edges.extend((start + number * each_s, bool(level)) for number, level in enumerate([*levels, 0]))
        self._ends = start + len(levels) * each_s

    def wait_done(self) -> bool:
        return self.board.time >= self._ends

    def deinit(self) -> None:
        self._edges.clear()

    def _play(self, until: float) -> None:
        while self._edges and self._edges[0][0] <= until:
            time, high = self._edges.popleft()
            if self.board.pads[self._pad.number].pwm is HELD_LOW:
                self.board.rig.pulse(self._pad.number, high, time)


class RTC(Peripheral):
    def memory(self, data: bytes | None = None) -> bytes | None:
        """These bytes outlive every reset that leaves the RTC running."""
        if data is None:
            return self.board.rtc_memory
        self.board.rtc_memory = bytes(data)
        return None


def counter_interrupts(board: Microcontroller) -> bool:
    """Whether a pulse counter has just raised its interrupt."""
    for counter in board.counters.values():
        if counter.interrupts:
            restarts = counter.restarts
            counter.value()
            if counter.restarts != restarts:
                return True
    return False


def esp32_modules(board: Microcontroller) -> dict[str, SimpleNamespace]:
    def osdebug(uart: int | None, level: int = 5) -> None:
        """None does not silence the log: it brings back the default, which shows errors."""
        board.logs_errors = uart is None or level > 0

    return {
        "esp32": SimpleNamespace(PCNT=bind(PCNT, board), RMT=bind(RMT, board)),
        "esp": SimpleNamespace(osdebug=osdebug, LOG_NONE=0),
    }
