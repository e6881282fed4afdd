"""What hobby programs use beside the robot: an ultrasonic sensor, a display, NeoPixels and SPI."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NoReturn

from teeter_sim.rig import Rig
from teeter_sim.virtual.loader import LACKS
from teeter_sim.virtual.microcontroller import Microcontroller, Peripheral, bind
from teeter_sim.virtual.pins import Pin

LACKING_IN_MACHINE = ("DAC", "I2S", "SDCard", "Signal", "TouchPad", "bitstream", "deepsleep", "lightsleep")


def lacking(name: str) -> Callable[..., NoReturn]:
    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise NotImplementedError(LACKS.format(name))

    return refuse


class Sonar:
    """An HC-SR04 that looks forward, and wires itself to the program's pins.

    A short pulse on any free pin triggers it. Its echo is on the first free pin that is read just after one.
    """

    LONGEST_TRIGGER_S, BURST_S, NO_ECHO_S = 0.002, 0.00045, 0.038
    SOUND_M_S, REACH_M = 343.0, 4.0

    def __init__(self, rig: Rig, measure: Callable[[], float]):
        self._rig, self._measure = rig, measure
        self._raised: dict[int, float] = {}
        self._echo_pin: int | None = None
        self._from_s = self._until_s = -1.0

    def set_pin(self, pin: int, level: float | None) -> None:
        now = self._rig.time
        if level == 1 and pin not in self._rig.named_pins.values():
            self._raised[pin] = now
        elif now - self._raised.pop(pin, -1.0) < self.LONGEST_TRIGGER_S and now > self._until_s:
            metres, self._from_s = self._measure(), now + self.BURST_S
            self._until_s = self._from_s + (2 * metres / self.SOUND_M_S if metres < self.REACH_M else self.NO_ECHO_S)

    def read_pin(self, pin: int) -> int | None:
        if self._echo_pin is None and self._rig.time < self._from_s:
            self._echo_pin = pin
        return int(self._from_s <= self._rig.time < self._until_s) if pin == self._echo_pin else None


class Display:
    """An SSD1306 on the IMU's bus. It acknowledges and counts bytes, and shows nothing."""

    received = 0

    def start(self, address: int, reading: bool) -> bool:
        return address == 0x3C

    def write(self, byte: int) -> None:
        self.received += 1

    def read(self) -> int:
        return 0


class FrameBuffer:
    """Enough for a display's driver to run. Nothing is drawn."""

    def __init__(self, *_: Any):
        pass

    def _draw(self, *_: Any) -> int:
        return 0

    blit = ellipse = fill = fill_rect = hline = line = pixel = poly = rect = scroll = text = vline = _draw


class NeoPixel(Peripheral, list):
    BIT_US = 1.25

    def __init__(self, pin: Pin, n: int, bpp: int = 3, timing: int = 1):
        list.__init__(self, [(0,) * bpp] * n)
        self.pin, self.n, self.bpp = pin, n, bpp

    def fill(self, colour: tuple[int, ...]) -> None:
        self[:] = [colour] * self.n

    def write(self) -> None:
        """Its timing is kept with interrupts masked. As on a board, each part of a colour must be a byte."""
        self.board.processor.stall(8 * self.BIT_US * sum(len(bytes(colour)) for colour in self))


class SPI(Peripheral):
    """With nothing on it, so it reads zeros."""

    MSB, LSB = range(2)

    def __init__(self, bus: int = 0, baudrate: int = 1_000_000, **_: Any):
        self._baudrate = baudrate

    def init(self, baudrate: int = 0, **_: Any) -> None:
        self._baudrate = baudrate or self._baudrate

    deinit = init

    def write(self, data: Any) -> None:
        self.board.processor.spend(8e6 * len(data) / self._baudrate)

    def read(self, size: int, write: int = 0) -> bytes:
        self.write(data := bytes(size))
        return data

    def readinto(self, buffer: Any, write: int = 0) -> None:
        buffer[:] = self.read(len(buffer))

    def write_readinto(self, data: Any, buffer: Any) -> None:
        self.readinto(buffer)


def time_pulse_us(pin: Pin, level: int, timeout_us: int = 1_000_000) -> int:
    """As extmod/machine_pulse.c: no callback runs while it waits."""
    processor = pin.board.processor
    for wanted, failure in ((bool(level), -2), (not level, -1)):
        began_us = processor.now_us
        while pin.value() != wanted:
            if processor.now_us - began_us >= timeout_us:
                return failure
            processor.spend(10)
    return int(processor.now_us - began_us)


def furnish(rig: Rig) -> None:
    """A robot in a room carries these."""
    if rig.room:
        rig.accessories.append(Sonar(rig, rig.room.distance_ahead))
        rig.sensors.append(Display())


def hobby_modules(board: Microcontroller) -> dict[str, Any]:
    formats = "MONO_VLSB RGB565 GS4_HMSB MONO_HLSB MONO_HMSB GS2_HMSB GS8".split()  # noqa: SIM905
    return {
        "framebuf": SimpleNamespace(FrameBuffer=FrameBuffer, **{name: code for code, name in enumerate(formats)}),
        "neopixel": SimpleNamespace(NeoPixel=bind(NeoPixel, board)),
    }
