"""The I2C bus, battery and watchdog on an ESP32 or ESP32-S3."""

import esp
import machine
from machine import ADC, RTC, Pin, SoftI2C, mem32

from ..control.faults import BROWNOUT, CHIP_CRASHED, WATCHDOG_RESET
from ..dialect import const

# The RTC watchdog's registers, from ESP-IDF's rtc_cntl_reg.h: its settings, timeout, feed and lock, and the reason for
# the last reset. Then the settings that make it reset all but the RTC, and the steps of its clock in a millisecond.
_RTC_WATCHDOG = {
    "esp32": (0x3FF4808C, 0x3FF48090, 0x3FF480A0, 0x3FF480A4, 0x3FF48034, 0xB001FB80, 150),
    "esp32s3": (0x60008098, 0x6000809C, 0x600080AC, 0x600080B0, 0x60008038, 0xB007EE00, 68),
}
_UNLOCK, _FEED = 0x50D83AA1, 0x80000000
_RUNNING = b"Teeter is running"  # kept in the RTC's memory, which outlives a crash
POWER_ON = const(1)
# An ESP32 before revision 3 may be reset by a watchdog as it powers up, with one of these reasons. Ours gives 9.
_POWER_ON_QUIRKS = (7, 16)

esp.osdebug(0, esp.LOG_NONE)  # ESP-IDF's log would spoil the frames on the console


def open_i2c(sda: int, scl: int, hz: int, timeout_us: int) -> SoftI2C:
    """Not the chip's I2C block: after a failed read its driver can crash an ESP32, or hold an S3 up for 70 ms."""
    return SoftI2C(Pin(scl), Pin(sda), freq=hz, timeout=timeout_us)


def open_battery(pin: int) -> tuple:
    """A function that reads the pin, the bits to drop from its reading, and the millivolts in a step of the rest."""
    return ADC(Pin(pin), atten=ADC.ATTN_11DB).read_uv, 10, 1.024


class Watchdog:
    """The RTC's watchdog. `machine.WDT` would reset only the processors, and leave the motors at their last duty."""

    def __init__(self, chip: str) -> None:
        self._settings, self._timeout, self._feed, self._lock, reason, self._on, self._steps = _RTC_WATCHDOG[chip]
        cause, was_running = machine.reset_cause(), RTC().memory() == _RUNNING
        reason = mem32[reason] & 63
        self.reset_fault = WATCHDOG_RESET if cause == machine.WDT_RESET and reason not in _POWER_ON_QUIRKS else 0
        if was_running and cause == machine.HARD_RESET:  # which is also what `machine.reset` gives
            self.reset_fault = CHIP_CRASHED
        if was_running and cause == machine.PWRON_RESET and reason != POWER_ON:
            self.reset_fault = BROWNOUT
        RTC().memory(_RUNNING)
        self.release()

    def start(self, timeout_ms: int) -> None:
        mem32[self._lock] = _UNLOCK
        mem32[self._timeout] = self._steps * timeout_ms
        self.feed()
        mem32[self._settings] = self._on

    def feed(self) -> None:
        mem32[self._feed] = _FEED

    def release(self) -> None:
        mem32[self._lock] = _UNLOCK
        mem32[self._settings] = 0
        mem32[self._lock] = 0

    def close(self) -> None:
        self.release()
        RTC().memory(b"")
