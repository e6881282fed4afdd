"""Motors and encoders behind I2C, as a base's part file describes them.

Such motors keep their last duty until they are sent another. So while they are off, every tick sends the stop again.
"""

# Viper calls every Python value an `object`.
# mypy: disable-error-code="has-type, misc"

from time import sleep_us, ticks_diff, ticks_us  # type: ignore[attr-defined]

from machine import I2C, disable_irq, enable_irq

from ..arithmetic import clamp, rounded
from ..control.memory import Memory
from ..dialect import micropython, ptr8
from ..units import ONE


@micropython.viper
def _put_duty(frame: ptr8, high_at: int, low_at: int, duty: int) -> None:
    """A duty of one byte has both places the same."""
    frame[high_at] = duty >> 8 & 255
    frame[low_at] = duty & 255


@micropython.viper
def count(mem: Memory, base: object, data: ptr8) -> None:
    """Raises OSError if the base does not answer."""
    read_into, address, register, buffer, places = base.reading  # type: ignore[attr-defined]
    base.silent = True  # type: ignore[attr-defined]
    if not base.obeying:  # type: ignore[attr-defined]
        base.send()  # type: ignore[attr-defined]
    if buffer:
        read_into(address, register, buffer)
        for wheel in range(2):
            high_at, low_at = places[wheel]
            mem.sample.counts[wheel] = data[int(high_at)] << 8 | data[int(low_at)]
    base.silent = False  # type: ignore[attr-defined]


def _low_bytes(start: int, size: int, high_byte_first: bool) -> tuple[int, int]:
    """Where the high and the low byte of the last 16 bits of a number are."""
    low_at = start + size - 1 if high_byte_first else start
    return low_at + (size > 1) * (-1 if high_byte_first else 1), low_at


class Base:
    def __init__(self, config: dict, i2c: I2C) -> None:
        base = config["base"]
        address, order, size = base["address"], base["high_byte_first"], base["duty_bytes"]
        self._name = "%s at address 0x%02x" % (base["name"], address)
        self._period_us = 1_000_000 // base["max_rate"]
        self._full_duty = base["full_duty"]

        # The frame is one write or two, each a register and then its duties.
        registers = base["duty_registers"]
        length = 1 + 2 * size // len(registers)
        self._frame = bytearray(b"".join(bytes([register]) + bytes(length - 1) for register in registers))
        writes = [memoryview(self._frame)[at : at + length] for at in range(0, len(self._frame), length)]
        self._places = [_low_bytes(at, size, order) for at in (1, len(self._frame) - size)]
        self._sending = i2c.writeto, address, writes, config["chip"].startswith("rp2")

        size = base["count_bytes"] if config["encoders"] != "none" else 0
        buffer, places = bytearray(2 * size), [_low_bytes(at, size, order) for at in (0, size)]
        self.reading = i2c.readfrom_mem_into, address, base.get("count_register"), buffer, places
        self.travel = count, self, buffer
        self._sent_us = ticks_us()
        self._live = self.silent = False
        self.obeying = False  # it is enabled, and took the last command

    def tick_every(self, period_us: int) -> int:
        return max(period_us, self._period_us)

    def enable(self) -> None:
        self._live = self.obeying = True

    @micropython.viper
    def drive(self, left: int, right: int) -> None:
        if self._live:
            self._command(left, right)

    def off(self) -> None:
        if self._live:
            self.stop()

    def stop(self) -> bool:
        """Wait until the base will take a command, and send it the stop. Says whether it answered."""
        self._live = self.obeying = False
        self._fill(0, 0)
        gap_us = self._period_us * 3 // 4
        since_us = ticks_diff(ticks_us(), self._sent_us)
        if 0 <= since_us < gap_us:
            sleep_us(gap_us - since_us)
        return self._command(0, 0)

    def start(self) -> None:
        """Call when the bus has been freed: a stop may have failed while it was stuck."""
        if not self.stop():
            raise OSError("no answer from the " + self._name + ": check that it is switched on and charged")

    def close(self) -> None:
        """Twice, since no tick will follow."""
        self.stop()
        self.stop()

    @micropython.viper
    def _fill(self, left: int, right: int) -> None:
        duty = left
        for wheel in range(2):
            high_at, low_at = self._places[wheel]
            _put_duty(self._frame, high_at, low_at, rounded(clamp(duty, ONE) * int(self._full_duty), 14))
            duty = right

    @micropython.viper
    def _command(self, left: int, right: int) -> bool:
        """One that fails is sent again by the next tick's `count`."""
        self._fill(left, right)
        try:
            self.send()
        except OSError:
            self.obeying = False
            return False
        self.obeying = self._live
        return True

    @micropython.viper
    def send(self) -> None:
        """On rp2 the tick is a hard interrupt, which must not break into a transfer of the main loop's."""
        write, address, writes, hard_ticks = self._sending
        self._sent_us = ticks_us()
        masked = disable_irq() if hard_ticks else hard_ticks  # viper needs an object either way
        try:
            for number in range(int(len(writes))):  # noqa: RUF046  # in viper, `len` gives an object
                write(address, writes[number])
        finally:
            if hard_ticks:
                enable_irq(masked)
