"""Serves every link in turn, and decides which client may do what."""

import select
from time import sleep_ms, ticks_diff, ticks_ms  # type: ignore[attr-defined]
from typing import Any

from ..dialect import const
from ..runtime.arming import Arming
from ..runtime.states import CALIBRATING, IDLE, UPLOADING
from ..storage.keeper import Keeper
from .commands import Commands
from .frames import KIND
from .peer import Peer
from .protocol import (
    ALWAYS,
    BEGIN,
    DONE,
    FLASH_FAILED,
    IF_ARMED,
    LEAVE,
    MALFORMED,
    OUT_OF_MEMORY,
    SAMPLES,
    TAKEN,
    WHILE_ARMED,
    WRONG_MODE,
)
from .receiver import Receiver
from .serial import open_links
from .telemetry import Columns, Stream

IDLE_MS = const(5)
REPLY_MS = const(100)
ABANDONED_MS = const(5000)  # with no request for this long, an upload is dropped and any job may be taken over
WRITE_US = const(1_100_000)  # the longest that MicroPython lets a write to USB wait


class Session:
    def __init__(self, config: dict, arming: Arming, keeper: Keeper, wifi: Any = None) -> None:
        self.arming = arming
        self.shared = arming.timer.shared
        self._parameters = keeper.parameters
        self._input: Any = select.poll()
        links: list = open_links(config)
        for link in links:
            self._input.register(link.source, select.POLLIN)
        self._radio = None
        if wifi:
            from .radio import Radio

            self._radio = Radio(wifi, self._input)
            links += self._radio.seats
        columns = Columns(arming.timer)
        self.peers = [Peer(link, Stream(columns)) for link in links]
        self.receiver = Receiver(keeper, config["table_capacity"])
        self.commands = Commands(config, keeper, self.peers, wifi)
        self.handlers = self.commands.handlers()
        self.handlers.update(self.commands.transfers.handlers())
        self.handlers.update(self.receiver.handlers())
        self.handlers.update({BEGIN: (self._begin, ALWAYS, 0, 0), LEAVE: (self._leave, ALWAYS, 0, 0)})
        self._owner = self.peers[0]  # the client whose job is under way: calibration, an upload or hil
        self._carry_out = self._dispatch  # bound now, since binding a method allocates

    def serve(self, now_ms: int) -> None:
        """Take at most one request from each link, and send what can be sent."""
        if self._radio:
            self._radio.poll(now_ms)
        for peer in self.peers:
            link = peer.link
            if peer.visit != link.visit:
                self._leave(peer)
                peer.forget()
            payload_bytes = link.receive()
            if payload_bytes >= 0 and link.request[KIND] < SAMPLES:  # anything else is an echo
                peer.answer(payload_bytes, self._carry_out)
            if not (link.unsent or link.deaf):
                peer.offer()
            if link.unsent:
                self.shared.quiet_us = -WRITE_US
                link.pump()
                self.shared.quiet_us = 0
        if self.arming.job == UPLOADING and ticks_diff(now_ms, self._owner.heard_ms) > ABANDONED_MS:
            self.receiver.end()

    def replying(self, now_ms: int) -> bool:
        """Whether a reply is on its way, to a client that is still there."""
        for peer in self.peers:
            under_way = peer.owed is not None or (peer.sending_reply and peer.link.unsent)
            if under_way and 0 <= ticks_diff(now_ms, peer.heard_ms) < REPLY_MS:
                return True
        return False

    def wait(self) -> None:
        """Sleep, in a way that lets soft ticks run. An ESP32's poll may oversleep by 10 ms when no tick wakes it."""
        timeout_ms = IDLE_MS
        for peer in self.peers:
            link = peer.link
            if link.unsent or self.arming.job >= UPLOADING:
                sleep_ms(1)
                return
            if not link.deaf and (peer.owed is not None or peer.stream.behind()):
                timeout_ms = 0
        self._input.ipoll(timeout_ms)

    def close(self) -> None:
        if self._radio:
            self._radio.close()

    def _dispatch(self, peer: Peer, payload_bytes: int) -> int:
        arming = self.arming
        row = self.handlers.get(peer.request[KIND])
        if row is None or payload_bytes & 3 or not row[2] <= peer.words <= row[3]:
            return MALFORMED
        if arming.job == IDLE:
            self._owner = peer
        elif peer is not self._owner and row[1] != ALWAYS:
            return TAKEN
        if not row[1] & (IF_ARMED if arming.armed else 1 << arming.job):
            return WHILE_ARMED if arming.armed else WRONG_MODE
        try:
            return row[0](peer)
        except (OSError, MemoryError) as error:
            peer.reply_bytes = 0
            if peer is self._owner:
                self.receiver.end()
            return FLASH_FAILED if isinstance(error, OSError) else OUT_OF_MEMORY

    def _begin(self, peer: Peer) -> int:
        peer.stream.stop()
        if not peer.flag and not 0 <= ticks_diff(ticks_ms(), self._owner.heard_ms) < ABANDONED_MS:
            self._owner = peer
        return self._leave(peer)

    def _leave(self, peer: Peer) -> int:
        if peer is self._owner:
            self.receiver.end()
            if self.arming.job == CALIBRATING:
                self.arming.end_job()
                self._parameters.revert(True)
        return DONE
