"""Two steppers on step-and-direction drivers. The output is an acceleration, and the pulses sent are the wheel travel.

Each tick sends one train of pulses that lasts for one period, so the wheels stop by themselves when ticks do.
"""

# Viper calls every Python value an `object`.
# mypy: disable-error-code="has-type, misc"

from typing import Annotated

from machine import Pin

from ..arithmetic import clamp, rounded
from ..control.memory import Memory
from ..dialect import const, micropython
from ..records import Q, Record, declared
from ..units import ONE

Pulses = Annotated[int, Q(12)]
_BITS = const(declared(Pulses).bits)
SETTLING_US = const(100_000)


class Stepper(Record):
    gain: Pulses  # added to the speed by one tick of full output
    top_speed: Pulses  # in a tick
    speed: Pulses  # in a tick
    owed: Pulses  # the part of a pulse that is left over for the next tick
    settling: int  # ticks left without pulses: a rotor jumps to the nearest tooth when enabled, and rings
    count: int  # of the pulses sent, forward less backward


@micropython.viper
def pulses_due(stepper: Stepper, output: int) -> int:
    if stepper.settling:
        stepper.settling -= 1
        return 0
    gained = rounded(rounded(clamp(output, ONE), 2) * stepper.gain, 12)  # Q14 in two steps, to fit a word
    stepper.speed = clamp(stepper.speed + gained, stepper.top_speed)
    pulses = rounded(stepper.owed + stepper.speed, _BITS)
    stepper.owed += stepper.speed - (pulses << _BITS)
    return pulses


@micropython.viper
def count(mem: Memory, left: Stepper, right: Stepper) -> None:
    mem.sample.counts[0] = left.count = left.count & 65535
    mem.sample.counts[1] = right.count = right.count & 65535


class Steppers:
    """Made with the drivers disabled, which is with their enable pin high."""

    def __init__(self, config: dict) -> None:
        if config["chip"].startswith("rp2"):
            from .pulses_rp2 import Sender
        else:
            from .pulses_esp32 import Sender  # type: ignore[assignment]

        pins = config["pins"]
        self._disable = Pin(pins["enable"], Pin.OUT, value=1) if "enable" in pins else abs
        self._acceleration, self._top_speed = config["stepping"]  # in pulses and seconds
        self._senders = [
            Sender(number, pins[side + "_step"], pins[side + "_dir"]) for number, side in enumerate(("left", "right"))
        ]
        left, right = Stepper(), Stepper()
        self.travel = count, left, right
        self._wheels = (left, self._senders[0].send), (right, self._senders[1].send)
        self._live: tuple | None = None  # the same while enabled

    def tick_every(self, period_us: int) -> int:
        top_speed = self._top_speed * period_us / 1e6
        gain = min(self._acceleration * (period_us / 1e6) ** 2, 127)  # more would overflow `pulses_due`
        for wheel in range(2):
            stepper: Stepper = self._wheels[wheel][0]
            stepper.gain = round(gain * (1 << _BITS))
            stepper.top_speed = round(top_speed * (1 << _BITS))
            self._senders[wheel].prepare(period_us, int(top_speed) + 1)
        self._settling_ticks = SETTLING_US // period_us
        self.off()
        return period_us

    def enable(self) -> None:
        self._disable(0)
        self._live = self._wheels

    @micropython.viper
    def drive(self, left: int, right: int) -> None:
        wheels = self._live
        if wheels:
            output = left
            for wheel in range(2):
                stepper, send = wheels[wheel]
                pulses = int(pulses_due(stepper, output))
                if pulses and send(pulses):
                    Stepper(stepper).count += pulses
                output = right

    def off(self) -> None:
        self._live = None  # first, so that a tick in between cannot drive
        self._disable(1)
        for wheel in range(2):
            stepper: Stepper = self._wheels[wheel][0]
            stepper.speed = 0
            stepper.settling = self._settling_ticks

    def close(self) -> None:
        self.off()
        while self._senders:
            self._senders.pop().close()
