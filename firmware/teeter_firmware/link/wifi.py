"""Switches Wi-Fi on, as an access point or on someone's network, and keeps it up."""

import json
from time import ticks_diff, ticks_ms  # type: ignore[attr-defined]
from typing import Any

import network
from network import WLAN

from ..dialect import const

SECRETS = "/teeter/radio.json"
REJOIN_MS = const(15_000)  # long enough for one attempt to join and get an address
RETRY_MS = const(4000)  # after an attempt that has failed

# Kinds of security in a Pico's radio driver. Older versions of MicroPython have no names for them.
PICO_WPA2 = const(0x400004)  # with AES only
PICO_WPA_OR_WPA2 = const(0x400006)
PICO_WPA3 = const(0x1000004)


class WiFi:
    """If the radio cannot start, the robot runs without it and `problem` says why."""

    def __init__(self, chip: str) -> None:
        self.is_esp32 = chip.startswith("esp")
        self.problem = ""
        self._interface: Any = None
        self._network = None
        self._security = PICO_WPA_OR_WPA2
        self._joined_ms = ticks_ms()
        try:
            with open(SECRETS) as file:
                secrets = json.load(file)
            self.name, self.key, self._password = secrets["name"], secrets["key"], secrets["password"]
            self._network = secrets.get("network")
            self._start()
        except Exception as error:
            self.problem = repr(error)

    def _start(self) -> None:
        if len(self._password) < 8 or len(self.key) < 16:
            raise ValueError("no password or key")  # with no password the network would be an open one
        network.hostname(self.name)
        for kind in (WLAN.IF_STA, WLAN.IF_AP):  # a soft reset leaves them as they were
            WLAN(kind).active(False)
        self._interface = WLAN(WLAN.IF_STA if self._network else WLAN.IF_AP)
        if self._network:
            self._interface.active(True)
            self._interface.config(pm=WLAN.PM_NONE)  # a radio that saves power answers late
            self._interface.connect(self._network, self._password)
            return
        settings = {"ssid": self.name, "key": self._password, "security": WLAN.SEC_WPA2 if self.is_esp32 else PICO_WPA2}
        try:
            self._interface.config(**settings)
        except OSError:  # an ESP32 that was last a station takes these settings only once it has been an access point
            self._interface.active(True)
            self._interface.active(False)
            self._interface.config(**settings)
        self._interface.active(True)

    def poll(self, now_ms: int) -> None:
        """Join again if the network has gone. An ESP32 does that by itself.

        A Pico must be told whether the network has WPA3, so it tries each kind in turn.
        """
        if not self._network or self.is_esp32:
            return
        if self._interface.isconnected():
            self._joined_ms = now_ms
        elif ticks_diff(now_ms, self._joined_ms) > (RETRY_MS if self._interface.status() < 0 else REJOIN_MS):
            self._joined_ms = now_ms
            self._security ^= PICO_WPA_OR_WPA2 ^ PICO_WPA3
            self._interface.connect(self._network, self._password, security=self._security)

    def address(self) -> str:
        """The robot's IP address, or nothing while it has none."""
        if self.problem or (self._network and not self._interface.isconnected()):
            return ""
        return self._interface.ifconfig()[0]

    def close(self) -> None:
        if self._interface:
            self._interface.active(False)
