"""The rig's wires to the emulated chip: GPIO, PWM, PIO inputs, I2C and the ADC.

Waiting is what makes emulation slow, so nothing here is run edge by edge. Time passes all the same.
"""

from collections.abc import Callable
from typing import Any

from rp2040py.peripherals.i2c import R_TX_EMPTY
from rp2040py.peripherals.peripheral import BasePeripheral

from teeter_sim.board.pio import EdgePlayer, PulsePlayer, run_machines
from teeter_sim.rig import LOGIC_V, Rig

IO_BANK, PWM, PIO_BLOCKS = 0x40014, 0x40050, (0x50200, 0x50300)  # keys of rp2040py's table of peripherals
FUNCTION_I2C, FUNCTION_PWM, FUNCTION_PIO = 3, 4, (6, 7)
FIRST_ADC_PIN = 26
STEPS_PER_ACCESS = 16


class Watched:
    """A peripheral with something done before each access, or after each write."""

    def __init__(self, inner: Any, before: Callable[[], None], after: Callable[[int], None]):
        self._inner, self._before, self._after = inner, before, after

    def read_uint32(self, offset: int) -> int:
        self._before()
        return self._inner.read_uint32(offset)

    def write_uint32_atomic(self, offset: int, value: int, kind: int) -> None:
        self._before()
        self._inner.write_uint32_atomic(offset, value, kind)
        self._after(offset)


class Pwm(BasePeripheral):
    """The PWM block's registers, read as a duty for each pin."""

    SLICE_BYTES, CSR, CC, TOP = 0x14, 0x00, 0x0C, 0x10

    def __init__(self, chip: Any):
        super().__init__(chip, "PWM")
        self.reset()

    def reset(self) -> None:
        self._words = {number * self.SLICE_BYTES + self.TOP: 0xFFFF for number in range(8)}
        self._levels = [0.0] * 16

    def read_uint32(self, offset: int) -> int:
        return self._words.get(offset, 0)

    def write_uint32(self, offset: int, value: int) -> None:
        self._words[offset] = value
        number = offset // self.SLICE_BYTES % 8
        control, compare, top = (
            self.read_uint32(number * self.SLICE_BYTES + at) for at in (self.CSR, self.CC, self.TOP)
        )
        for side in (0, 1):
            channel = 2 * number + side
            if control & 1:
                share = min((compare >> 16 * side & 0xFFFF) / (top + 1), 1.0)
                self._levels[channel] = 1 - share if control >> 2 + side & 1 else share
            else:  # the pin stays where the counter stopped: here high, whenever it could be
                self._levels[channel] = float(self._levels[channel] > 0)

    def level(self, pin: int) -> float:
        return self._levels[pin % 16]


class Wires:
    def __init__(self, chip: Any, rig: Rig, spend: Callable[[int], None]):
        self._chip, self._rig, self._spend = chip, rig, spend
        self._outputs = [pin for pin in rig.named_pins.values() if pin not in rig.encoder_pins]
        self._machines = [machine for block in chip.pio for machine in block.machines]
        self._running: list[Any] = []
        self._edges = EdgePlayer(rig, lambda pin, level: chip.gpio[pin].set_input_value(level))
        self._pulses = PulsePlayer(rig, self._machines, lambda pin: chip.gpio[pin].function_select in FUNCTION_PIO)
        self._part: Any = None  # on the I2C bus, that which last answered
        self._pwm = Pwm(chip)
        blocks = chip.peripherals
        blocks[PWM] = Watched(self._pwm, lambda: None, lambda at: self._show_slice(at // Pwm.SLICE_BYTES))
        blocks[IO_BANK] = Watched(blocks[IO_BANK], lambda: None, lambda at: self._show(at >> 3))
        for key in PIO_BLOCKS:
            blocks[key] = Watched(blocks[key], self._run_pio, self._find_running)
        for pin in self._outputs:
            chip.gpio[pin].add_listener(lambda *_, pin=pin: self._show(pin))
        self._wire_i2c(chip.i2c[rig.named_pins["sda"] // 2 % 2])
        self._convert = chip.adc.on_adc_read
        chip.adc.on_adc_read = self._read_adc

    def reset(self) -> None:
        self._pwm.reset()
        self._running = []
        for pin in self._outputs:
            self._show(pin)

    def catch_up(self) -> None:
        """Bring the world up to the chip's time, and the chip's inputs up to the world."""
        self._rig.advance_to(self._chip.clock.nanos / 1e9)
        self._edges.play(self._running)

    def show_bus(self) -> None:
        for name in ("sda", "scl"):
            pin = self._rig.named_pins[name]
            level = self._rig.read_pin(pin)
            if level is not None:
                self._chip.gpio[pin].set_input_value(level and self._rig.pins[pin] != 0)

    def _show(self, pin: int) -> None:
        if pin not in self._outputs:
            return
        gpio = self._chip.gpio[pin]
        level = float(gpio.output_value) if gpio.output_enable else None
        if gpio.function_select == FUNCTION_PWM:
            level = self._pwm.level(pin)
        if level != self._rig.pins[pin]:
            self.catch_up()
            self._rig.set_pin(pin, level)
            self.show_bus()

    def _show_slice(self, number: int) -> None:
        for pin in self._outputs:
            if pin // 2 % 8 == number:
                self._show(pin)

    def _run_pio(self) -> None:
        self.catch_up()
        run_machines(self._running, STEPS_PER_ACCESS)

    def _find_running(self, offset: int) -> None:
        if offset == 0:
            self._running = [each for each in self._machines if each.enabled and not self._pulses.is_timed(each)]
            run_machines(self._running, STEPS_PER_ACCESS)

    def _read_adc(self, channel: int) -> None:
        volts = self._rig.read_analog(FIRST_ADC_PIN + channel)
        self._chip.adc.channel_values[channel] = round(volts / LOGIC_V * 4095)
        self._convert(channel)

    def _wire_i2c(self, bus: Any) -> None:
        """Each byte is answered at once, and the clock moved on by its nine bits, in which the CPU would only poll."""
        rig, gpio, named = self._rig, self._chip.gpio, self._rig.named_pins

        def transfer() -> None:
            self._spend(9 * (bus.scl_low_period + bus.scl_high_period))

        def connect(address: int, reading: int) -> None:
            transfer()
            self.catch_up()
            muxed = gpio[named["sda"]].function_select == gpio[named["scl"]].function_select == FUNCTION_I2C
            self._part = rig.address(address, bool(reading)) if muxed and not rig.imu.sda_clocks else None
            acknowledged = self._part is not None
            bus.complete_connect(acknowledged)
            if not acknowledged and not rig.imu.sda_clocks:  # an abort empties the FIFO; a stuck bus times out
                bus.int_raw |= R_TX_EMPTY

        def write(byte: int) -> None:
            transfer()
            self._part.write(byte)
            bus.complete_write(True)

        def read(_: bool) -> None:
            transfer()
            bus.complete_read(self._part.read())

        bus.on_connect, bus.on_write_byte, bus.on_read_byte = connect, write, read
