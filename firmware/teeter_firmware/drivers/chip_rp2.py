"""The I2C bus, battery and watchdog on an RP2040 or RP2350."""

from machine import ADC, I2C, WDT, WDT_RESET, Pin, mem32, reset_cause

from ..control.faults import WATCHDOG_RESET

_WATCHDOG_MARK = 0x6AB73121  # the SDK leaves this in a scratch register when it starts the watchdog


def open_i2c(sda: int, scl: int, hz: int, timeout_us: int) -> I2C:
    """The timeout is for a whole transfer at 400 kHz, and is longer on a slower bus."""
    return I2C(sda // 2 % 2, scl=Pin(scl), sda=Pin(sda), freq=hz, timeout=400_000 // hz * timeout_us)


def open_battery(pin: int) -> tuple:
    """A function that reads the pin, the bits to drop from its reading, and the millivolts in a step of the rest."""
    return ADC(Pin(pin)).read_u16, 4, 3300 / 4095


class Watchdog:
    """MicroPython cannot stop it, so `release` writes to its registers."""

    def __init__(self, chip: str) -> None:
        self._control = 0x40058000 if chip == "rp2040" else 0x400D8000
        self._scratch = self._control + 0x1C
        # `machine.reset` also goes through the watchdog, but it wipes the mark.
        bitten = reset_cause() == WDT_RESET and mem32[self._scratch] == _WATCHDOG_MARK
        self.reset_fault = WATCHDOG_RESET if bitten else 0
        try:
            self.feed = WDT(timeout=1000).feed
        finally:  # even on Ctrl-C
            self.release()

    def start(self, timeout_ms: int) -> None:
        WDT(timeout=timeout_ms)

    def release(self) -> None:
        mem32[self._control] = mem32[self._scratch] = 0

    close = release
