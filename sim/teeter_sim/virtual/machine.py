"""The `machine` module, with its timers."""

import math
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from teeter_sim.virtual.buses import I2C, UART, SoftI2C
from teeter_sim.virtual.esp32 import RTC, Encoder
from teeter_sim.virtual.hobby import LACKING_IN_MACHINE, SPI, lacking, time_pulse_us
from teeter_sim.virtual.microcontroller import Microcontroller, Peripheral, bind
from teeter_sim.virtual.pins import ADC, PWM, Pin
from teeter_sim.virtual.processor import (
    BROWNOUT,
    HARD_RESET,
    PANIC,
    PANIC_OF_WATCHDOG,
    POWER_ON,
    SOFT_RESET,
    WATCHDOG,
    Alarm,
)
from teeter_sim.virtual.watchdogs import WDT, Esp32Registers, Rp2Registers

CRITICAL_US = 100  # with interrupts masked, in which bytecode is taken to have started a collection


class Timer(Peripheral):
    ONE_SHOT, PERIODIC = range(2)

    def __init__(self, number: int = -1, **options: Any):
        board = self.board
        virtual = board.is_rp2 or board.version >= (1, 29)
        if not (virtual if number == -1 else not board.is_rp2 and number in range(4)):
            raise ValueError("Timer doesn't exist")
        self._alarm: Alarm | None = None
        if options:
            self.init(**options)

    def init(
        self,
        *,
        callback: Callable[["Timer"], Any],
        mode: int = PERIODIC,
        freq: float | None = None,
        period: int = 1000,
        tick_hz: int = 1000,
        hard: bool = False,
    ) -> None:
        board = self.board
        if hard and not (board.is_rp2 and board.version >= (1, 26)):
            raise ValueError("hard Timers are not implemented")
        self.deinit()
        delay_us = max(int(1e6 / freq if freq else period * 1e6 / tick_hz), 1)
        period_us = delay_us if mode == self.PERIODIC else math.inf
        self._alarm = Alarm(board.processor.now_us + delay_us, period_us, hard, board.is_rp2, lambda: callback(self))
        board.processor.alarms.append(self._alarm)
        board.processor.plan()

    def deinit(self) -> None:
        processor = self.board.processor
        processor.alarms = [alarm for alarm in processor.alarms if alarm is not self._alarm]
        processor.plan()


def machine_module(board: Microcontroller) -> SimpleNamespace:
    processor = board.processor

    def reset() -> None:
        if board.is_rp2:  # it resets itself through its watchdog
            board.registers[Rp2Registers.SCRATCH4] = 0
        board.restart(WATCHDOG if board.is_rp2 else HARD_RESET)

    def reset_cause() -> int:
        cause = board.last_hard_reset if board.is_rp2 else board.last_reset
        if cause == POWER_ON and board.config.get("revision", 3) < 2:  # an early ESP32 resets once as it powers up
            return WATCHDOG
        return {PANIC: HARD_RESET, PANIC_OF_WATCHDOG: WATCHDOG, BROWNOUT: POWER_ON}.get(cause, cause)

    masked_us = 0.0

    def mask(masked: bool) -> bool:
        """On an ESP32 this is a critical section, in which a collection would yield, and ESP-IDF forbids that."""
        nonlocal masked_us
        if not processor.masked:
            masked_us = processor.now_us
        elif not board.is_rp2 and processor.now_us - masked_us > CRITICAL_US:
            board.restart(PANIC)
        before, processor.masked = processor.masked, masked
        processor.plan()
        return before

    kinds: list[type] = [Pin, PWM, ADC, I2C, SoftI2C, SPI, UART, Timer, WDT, *(() if board.is_rp2 else (Encoder, RTC))]
    return SimpleNamespace(
        **{kind.__name__: bind(kind, board) for kind in kinds},
        **({} if board.is_rp2 else {"HARD_RESET": HARD_RESET, "SOFT_RESET": SOFT_RESET}),
        **{name: lacking(f"machine.{name}") for name in LACKING_IN_MACHINE},
        SoftSPI=bind(SPI, board),
        time_pulse_us=time_pulse_us,
        PWRON_RESET=POWER_ON,
        WDT_RESET=WATCHDOG,
        mem32=bind(Rp2Registers if board.is_rp2 else Esp32Registers, board)(),
        reset=reset,
        soft_reset=lambda: board.restart(SOFT_RESET),
        reset_cause=reset_cause,
        idle=processor.idle,
        disable_irq=lambda: mask(True),
        enable_irq=mask,
        freq=lambda: 125_000_000 if board.is_rp2 else 160_000_000,
        unique_id=lambda: b"sim-board",
    )
