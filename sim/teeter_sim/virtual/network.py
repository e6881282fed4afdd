"""MicroPython's `network` module, from its sources for the Pico W (with cyw43-driver) and for the ESP32."""

from types import SimpleNamespace
from typing import Any

from teeter_sim.board.air import ACCESS_POINT_ADDRESS, STATION_ADDRESS, AccessPoint, Air
from teeter_sim.virtual.errors import os_error
from teeter_sim.virtual.processor import Processor

STATION, ACCESS_POINT = 0, 1
JOIN_US = 1_000_000
PICO_JOIN_CALL_US = 20_000  # a dozen commands to the radio chip, each of which waits for its answer
EPERM = 1
PICO_WPA2, PICO_WPA3 = 0x400006, (0x1000004, 0x1400004)  # with either of the last two, the driver tries only WPA3
LINK_DOWN, LINK_JOINING, LINK_UP, LINK_FAILED = 0, 1, 3, -1


class WirelessChip:
    """The state of the radio, which a soft reset does not touch."""

    def __init__(self, processor: Processor, air: Air, is_rp2: bool) -> None:
        self.processor, self.air, self.is_rp2 = processor, air, is_rp2
        self.reset()

    def reset(self) -> None:
        self.active = [False, False]
        self.mode = STATION  # an ESP32 takes settings only for the interface that it last ran
        self.settings: dict[str, Any] = (
            {"ssid": "PICO0000", "key": "picoW123", "security": 0x400004}
            if self.is_rp2
            else {"ssid": "ESP_000000", "key": "", "security": 0}
        )
        self.wanted: tuple[str, str] | None = None  # the network that it is on, or is trying to join
        self.joined_us = 0.0
        self.security, self.failed = PICO_WPA2, False
        self.announce()

    @property
    def joined(self) -> bool:
        """An ESP32 goes on trying for ever. A Pico gives up, until it is told to connect again."""
        wpa3 = self.security in PICO_WPA3 if self.is_rp2 else None  # an ESP32 takes whichever the network has
        if self.wanted and not self.air.admits(*self.wanted, wpa3):
            self.failed = True
            self.joined_us = self.processor.now_us + JOIN_US
            self.wanted = None if self.is_rp2 else self.wanted
        return self.wanted is not None and self.processor.now_us >= self.joined_us

    @property
    def reachable(self) -> bool:
        return self.active[ACCESS_POINT] or self.joined

    def announce(self) -> None:
        password = self.settings["key"] if self.settings["security"] else None
        self.air.access_point = AccessPoint(self.settings["ssid"], password) if self.active[ACCESS_POINT] else None


class Interface:
    def __init__(self, chip: WirelessChip, kind: int) -> None:
        self._chip, self._kind = chip, kind

    def active(self, on: bool | None = None) -> bool:
        chip = self._chip
        if on is not None:
            chip.active[self._kind] = on
            chip.mode = self._kind if on else chip.mode
            chip.wanted = chip.wanted if chip.active[STATION] else None
            chip.announce()
        return chip.active[self._kind]

    def config(self, **settings: Any) -> None:
        chip = self._chip
        if set(settings) - {"ssid", "key", "security", "pm"}:
            raise ValueError("unknown config param")
        if not chip.is_rp2 and chip.mode != self._kind:
            raise OSError("Wifi Invalid Mode")
        chip.settings |= settings
        chip.announce()

    def connect(self, name: str, password: str, security: int = PICO_WPA2) -> None:
        chip = self._chip
        if not chip.active[STATION]:
            raise os_error(EPERM) if chip.is_rp2 else OSError("Wifi Not Started")
        if chip.is_rp2:
            chip.processor.spend(PICO_JOIN_CALL_US)
        elif chip.wanted and not chip.joined:
            raise OSError("Wifi Internal State Error")
        chip.wanted, chip.joined_us = (name, password), chip.processor.now_us + JOIN_US
        chip.security, chip.failed = security, False

    def status(self) -> int:
        """As a Pico gives it."""
        chip = self._chip
        return LINK_UP if chip.joined else LINK_JOINING if chip.wanted else LINK_FAILED if chip.failed else LINK_DOWN

    def isconnected(self) -> bool:
        return self._kind == STATION and self._chip.joined

    def ifconfig(self) -> tuple[str, ...]:
        address = ACCESS_POINT_ADDRESS if self._kind else STATION_ADDRESS if self._chip.joined else "0.0.0.0"
        return address, "255.255.255.0", "0.0.0.0", "0.0.0.0"


def network_module(chip: WirelessChip) -> SimpleNamespace:
    constants = {"IF_STA": STATION, "IF_AP": ACCESS_POINT, "PM_NONE": 0} | ({} if chip.is_rp2 else {"SEC_WPA2": 3})
    wlan = type("WLAN", (Interface,), constants | {"__init__": lambda self, kind: Interface.__init__(self, chip, kind)})
    return SimpleNamespace(WLAN=wlan, hostname=lambda name: None)
