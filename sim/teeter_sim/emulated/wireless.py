"""The Pico W's radio chip, a CYW43439: rp2040py's model of its registers, with an access point and passwords added.

The commands and events are those of cyw43-driver, and the transfers those of the Pico SDK's cyw43_bus_pio_spi.c.
"""

import struct
from functools import partial
from typing import Any

from rp2040py.external.cyw43 import bus
from rp2040py.gpio_pin import GPIOPinState
from rp2040py.peripherals import dma
from rp2040py.peripherals.peripheral import BasePeripheral

from teeter_sim.board.air import AccessPoint, Air
from teeter_sim.emulated.tcp import Neighbour
from teeter_sim.emulated.wires import PIO_BLOCKS, Watched

POWER_PIN = 23
DMA_BLOCK, TIMER_BLOCK = 0x50000, 0x40054
BYTE_NS = 256  # the bus runs at a quarter of 125 MHz
WLC_SET_WSEC_PMK, WLC_SET_AUTH = 268, 22
STATION, ACCESS_POINT = 0, 1
NO_NETWORKS = 3  # the status of a join that found nothing
KEY_REFUSED = 7  # any status of the supplicant but "keyed" means that
SEQUENCE_AT, CREDIT_AT = 4, 9  # in a packet's header
CREDIT = 16  # packets that the driver may send ahead. It ignores a step of more than 20


class RadioChip(bus.GSPIBus):
    def __init__(self, air: Air) -> None:
        super().__init__()
        self._air = air
        self._neighbour: Neighbour | None = None
        self._forget()

    def _forget(self) -> None:
        self._name = self._password = ""
        self._secured = self._wpa3 = False
        self._joined: str | None = None
        self._sequence = 0  # of the driver's last packet
        self._air.access_point = None
        self._meet(None)

    def power_off(self) -> None:
        super().power_off()
        self._forget()

    def pump(self, now_s: float) -> None:
        if self._joined and not self._air.admits(self._joined, self._password, self._wpa3):
            self._joined = None
            self._meet(None)
            self._queue_disassoc_events()
        if self._neighbour:
            self._neighbour.pump(now_s)

    def _meet(self, interface: int | None) -> None:
        if self._neighbour:
            self._neighbour.close()
        self._neighbour = None
        if interface is not None:
            deliver = partial(self.queue_rx_ethernet_frame, interface=interface)
            self._neighbour = Neighbour(self._air, deliver, interface == ACCESS_POINT)

    def exchange(self, sent: bytes) -> bytes:
        """One whole transfer: a command word and its data in, the answer out."""
        words = [self._word(word) for (word,) in struct.iter_unpack(">I", sent)]
        command = bus._decode_header(words[0])
        if not command.write:
            self._start_response(command)
            return bytes(self._response_bytes)
        if command.function != bus.BACKPLANE_FUNCTION or command.size <= 4:  # the rest is the chip's own firmware
            value = bus._words_to_value(words[1:], command.size)
            self.write_register(command.function, command.address, command.size, value)
        return b""

    def _activate_rx_packet(self, data: bytes) -> None:
        """Give credit from the driver's own count. rp2040py adds one for each packet that comes in too, so its credit
        laps that count every 256 frames, and the driver takes that for having none."""
        packet = bytearray(data)
        packet[CREDIT_AT] = (self._sequence + CREDIT) % 256
        super()._activate_rx_packet(bytes(packet))

    def _write_wlan(self, data: bytes) -> None:
        self._sequence = data[SEQUENCE_AT]
        super()._write_wlan(data)
        body = data[bus.SDPCM_HEADER_LEN :]
        if data[5] & 15 == bus.CONTROL_HEADER:
            self._obey(int.from_bytes(body[:4], "little"), body[bus.IOCTL_HEADER_LEN :])
        elif self._neighbour:
            self._neighbour.handle_outbound_ethernet_frame(body[2 + bus.BDC_HEADER_LEN :])

    def _queue_join_events(self) -> None:
        """rp2040py would join any network. `_obey` does it instead."""

    def _obey(self, command: int, payload: bytes) -> None:
        variable, _, value = payload.partition(b"\0")
        if command == WLC_SET_WSEC_PMK:
            self._password = payload[4 : 4 + payload[0]].decode()
        elif command == WLC_SET_AUTH:
            self._wpa3 = any(payload[:4])
        elif command == bus.WLC_SET_VAR and variable == b"sae_password":
            self._password = value[2 : 2 + value[0]].decode()
        elif command == bus.WLC_SET_SSID:
            self._join(payload[4 : 4 + payload[0]].decode())
        elif command == bus.WLC_SET_VAR and variable == b"bsscfg:ssid":
            self._name = value[8 : 8 + value[4]].decode()
        elif command == bus.WLC_SET_VAR and variable == b"bsscfg:wsec":
            self._secured = any(value[4:8])
        elif command == bus.WLC_SET_VAR and variable == b"bss":
            up = value[4]
            self._air.access_point = AccessPoint(self._name, self._password if self._secured else None) if up else None
            self._meet(ACCESS_POINT if up else None)
            self.queue_rx_packet(self._build_async_event(bus.CYW43_EV_LINK, 0, interface=ACCESS_POINT, flags=up))

    def _join(self, name: str) -> None:
        if name not in self._air.networks and not self._air.any_network:
            self.queue_rx_packet(self._build_async_event(bus.CYW43_EV_SET_SSID, NO_NETWORKS))
        elif not self._air.admits(name, self._password, self._wpa3):
            self.queue_rx_packet(self._build_async_event(bus.CYW43_EV_PSK_SUP, KEY_REFUSED))
        else:
            self._joined = name
            self._meet(STATION)
            super()._queue_join_events()


class RadioBus(BasePeripheral):
    """Stands in for PIO 1, which shifts the radio's bits in and out. Bit by bit, starting the radio would take 20 s.

    When the driver starts the state machine, the whole transfer is made at once, from and to the memory that its two
    DMA channels point at. The driver then waits for as long as the bits would have taken.
    """

    CTRL, FDEBUG, FIRST_TX, FIRST_RX = 0x00, 0x08, 0x10, 0x20
    ALL_STALLED = 0x0F000000

    def __init__(self, chip: Any, air: Air) -> None:
        super().__init__(chip, "PIO1")
        self.radio = RadioChip(air)
        self._chip = chip
        self._done_ns = 0.0
        self._busy: list[Any] = []
        self.radio.attach_gpio(chip)
        SpinSkipper(chip)
        chip.gpio[POWER_PIN].add_listener(lambda _, was: self.radio.power_off() if was == GPIOPinState.HIGH else None)
        chip.peripherals[PIO_BLOCKS[1]] = self
        chip.peripherals[DMA_BLOCK] = Watched(chip.peripherals[DMA_BLOCK], self._wait, lambda at: self._hold_dma())

    def read_uint32(self, offset: int) -> int:
        self._wait()
        return self.ALL_STALLED if offset == self.FDEBUG and not self._busy else 0

    def write_uint32(self, offset: int, value: int) -> None:
        if offset == self.CTRL and value & 15 and (sender := self._channel("_write_addr", self.FIRST_TX)):
            receiver = self._channel("_read_addr", self.FIRST_RX)
            sent = bytes(self._memory(sender._read_addr, sender))
            answer, size = self.radio.exchange(sent), 0
            if receiver:
                target = self._memory(receiver._write_addr, receiver)
                size = len(target)
                target[:] = answer[:size].ljust(size, b"\0")
            self._busy = [sender, receiver] if receiver else [sender]
            self._done_ns = self._chip.clock.nanos + BYTE_NS * (len(sent) + size)

    def _channel(self, address: str, fifo: int) -> Any:
        fifo += PIO_BLOCKS[1] << 12
        return next(
            (each for each in self._chip.dma.channels if each.active and getattr(each, address) & ~15 == fifo), None
        )

    def _memory(self, address: int, channel: Any) -> memoryview:
        region = self._chip.sram if address >> 28 == 2 else self._chip.flash
        return memoryview(region)[address & 0xFFFFFF :][: 4 * channel._trans_count]

    def _hold_dma(self) -> None:
        """The real PIO block is still there behind this one, and its empty FIFO must not set DMA going."""
        for channel in self._chip.dma.channels:
            if dma.DREQChannel.DREQ_PIO1_TX0 <= channel.treq <= dma.DREQChannel.DREQ_PIO1_RX3:
                channel.transfer_alarm.cancel()

    def _wait(self) -> None:
        """Let time pass, but only up to the next interrupt."""
        if self._busy:
            clock = self._chip.clock
            clock.tick(max(0, min(self._done_ns - clock.nanos, clock.nanos_to_next_alarm)))
            if clock.nanos >= self._done_ns:
                for channel in self._busy:
                    channel.abort()
                self._busy = []


class SpinSkipper:
    """The radio's driver waits by reading the clock in a tight loop, a million times as it starts. Once such a loop
    has run for a while, each reading moves time on by a small share of that while, so the wait ends a little late."""

    TIGHT_NS, SHARE = 1000, 1 / 32

    def __init__(self, chip: Any) -> None:
        self._clock = chip.clock
        self._began_ns = self._last_ns = 0.0
        chip.peripherals[TIMER_BLOCK] = Watched(chip.peripherals[TIMER_BLOCK], self._note_reading, lambda at: None)

    def _note_reading(self) -> None:
        clock = self._clock
        if clock.nanos - self._last_ns > self.TIGHT_NS:
            self._began_ns = clock.nanos
        clock.tick(min((clock.nanos - self._began_ns) * self.SHARE, clock.nanos_to_next_alarm))
        self._last_ns = clock.nanos
