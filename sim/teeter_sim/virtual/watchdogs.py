"""`machine.WDT`, and the watchdogs' registers behind `machine.mem32`."""

import math

from teeter_sim.virtual.microcontroller import Peripheral
from teeter_sim.virtual.processor import BROWNOUT, PANIC_OF_WATCHDOG, POWER_ON, WATCHDOG


class WDT(Peripheral):
    """There is one, however often it is made. A soft reset does not stop it. On an ESP32 it bites by panicking."""

    def __init__(self, number: int = 0, timeout: int = 5000):
        limit_ms = {"rp2040": 8388, "rp2350": 16777}.get(self.board.config["chip"], math.inf)
        if not 0 < timeout <= limit_ms:
            raise ValueError(f"timeout exceeds {limit_ms}")
        self.board.task_watchdog_us = timeout * 1000
        if self.board.is_rp2:
            self.board.registers[Rp2Registers.SCRATCH4] = Rp2Registers.STARTED_BY_PROGRAM
        self.feed()

    def feed(self) -> None:
        board = self.board
        board.processor.set_watchdog(WATCHDOG if board.is_rp2 else PANIC_OF_WATCHDOG, board.task_watchdog_us)


class Rp2Registers(Peripheral):
    """Only the watchdog's registers exist: its enable bit, and scratch words that outlive its bite."""

    CTRL, SCRATCH = 0, range(0x0C, 0x2C, 4)
    ENABLE = 1 << 30
    SCRATCH4, STARTED_BY_PROGRAM = 0x1C, 0x6AB73121  # how pico-sdk tells a bite from a reset that was asked for

    def __getitem__(self, address: int) -> int:
        offset = self._offset(address)
        if offset == self.CTRL:
            return self.ENABLE if self.board.task_watchdog_us < math.inf else 0
        return self.board.registers.get(offset, 0)

    def __setitem__(self, address: int, value: int) -> None:
        old, board = self[address], self.board
        value = (value, old ^ value, old | value, old & ~value)[address >> 12 & 3]  # plain, XOR, SET and CLR aliases
        if self._offset(address) != self.CTRL:
            board.registers[self._offset(address)] = value
        elif not value & self.ENABLE:
            board.task_watchdog_us = math.inf
            board.processor.set_watchdog(WATCHDOG, math.inf)

    def _offset(self, address: int) -> int:
        offset = (address & ~0x3000) - {"rp2040": 0x40058000, "rp2350": 0x400D8000}[self.board.config["chip"]]
        if offset != self.CTRL and offset not in self.SCRATCH:
            raise ValueError(f"the sim board has no register at {address:#x}")
        return offset


# From ESP-IDF's rtc_cntl_reg.h: the block's address and its registers' offsets. Then the microseconds in one step of
# the timeout: the slow clock runs at about 150 kHz or 136 kHz, and the S3 counts two of its cycles to a step.
RTC_BLOCKS = {
    "esp32": (0x3FF48000, {0x34: "RESET_STATE", 0x8C: "CONFIG0", 0x90: "CONFIG1", 0xA0: "FEED", 0xA4: "PROTECT"}, 6.67),
    "esp32s3": (
        0x60008000,
        {0x38: "RESET_STATE", 0x98: "CONFIG0", 0x9C: "CONFIG1", 0xAC: "FEED", 0xB0: "PROTECT"},
        14.7,
    ),
}


class Esp32Registers(Peripheral):
    """Only the first stage of the RTC watchdog exists, and the ROM's reason for the last reset."""

    KEY = 0x50D83AA1  # while PROTECT holds anything else, the other registers ignore writes
    APB_CTRL_DATE = 0x3FF6607C  # its top bit is set from revision 3 of the original ESP32
    RESET_SYSTEM, RESET_RTC = 3, 4  # the actions of a stage that reset every peripheral

    def __getitem__(self, address: int) -> int:
        revision = self.board.config.get("revision", 3)
        if address == self.APB_CTRL_DATE:
            return (revision >= 3) << 31
        if self._name(address) == "RESET_STATE":  # the brownout's handler ends with a software reset of the system
            return {POWER_ON: 16 if revision < 2 else 1, BROWNOUT: 3, WATCHDOG: 9}.get(self.board.last_hard_reset, 12)
        return self.board.registers.get(address, 0)

    def __setitem__(self, address: int, value: int) -> None:
        board, name = self.board, self._name(address)
        if name != "PROTECT" and self._value("PROTECT") != self.KEY:
            return
        was_running = self._running()
        board.registers[address] = value
        if not self._running():
            board.processor.set_watchdog(WATCHDOG, math.inf)
        elif not was_running or (name == "FEED" and value >> 31):
            board.processor.set_watchdog(WATCHDOG, self._value("CONFIG1") * RTC_BLOCKS[board.config["chip"]][2])

    def _running(self) -> bool:
        settings = self._value("CONFIG0")
        return settings >> 31 == 1 and settings >> 28 & 7 in (self.RESET_SYSTEM, self.RESET_RTC)

    def _value(self, name: str) -> int:
        return next((value for address, value in self.board.registers.items() if self._name(address) == name), 0)

    def _name(self, address: int) -> str:
        base, names, _ = RTC_BLOCKS[self.board.config["chip"]]
        if address - base not in names:
            raise ValueError(f"the sim board has no register at {address:#x}")
        return names[address - base]
