"""The requests that run the robot; `protocol` says what each holds. Those that are polled allocate nothing."""

import gc
from time import ticks_diff  # type: ignore[attr-defined]
from typing import Any

from ..control.history import History
from ..control.limits import TOP_SPEED, TOP_TURN
from ..control.memory import Memory
from ..control.writes import PLAN
from ..dialect import const
from ..records import size
from ..runtime.heap import room
from ..runtime.states import CALIBRATING, WARNING
from ..runtime.timer_state import MAX_SOURCES, BoardMemory
from ..storage.keeper import Keeper
from ..storage.parameters import ADDRESS, GROUP, allows
from ..units import ONE
from .description import Description
from .exchange import Exchange
from .frames import MAX_PAYLOAD
from .peer import Peer
from .protocol import (
    ALWAYS,
    ARM,
    BLOCKED,
    CALIBRATE,
    CHANGED,
    DESCRIBE,
    DONE,
    DRIVE,
    GET,
    HEAP,
    HISTORY,
    IF_CALIBRATING,
    IF_IDLE,
    IF_TICKING,
    IP_ADDRESS,
    JOG,
    MALFORMED,
    MISSING,
    NO_RADIO,
    OUT_OF_RANGE,
    REVERT,
    SAVE,
    SET,
    START_OVER,
    STATUS,
    STOP,
    STREAM,
    TAKEN,
    TOO_LATE,
    WHILE_ARMED,
)
from .status import StatusWords
from .transfers import Transfers

DRIVE_US = const(500_000)  # how long a drive command holds
STAMPED_DRIVE_US = const(250_000)  # the same for one with a tick count, as the page sends twenty times a second
STALE_US = const(1_000_000)  # a command that was given longer ago than this may no longer be meant
STALE_STOP_US = const(10_000_000)
MOST_WORDS = const(MAX_PAYLOAD // 4)


class Commands:
    def __init__(self, config: dict, keeper: Keeper, peers: list[Peer], wifi: Any) -> None:
        self.config = config
        self.keeper = keeper
        self.transfers = Transfers(keeper)
        self.description = Description(config, keeper)
        self.peers = peers
        self.wifi = wifi
        self.status: StatusWords = StatusWords()  # `program.runner` writes the program's words
        self.driver: Exchange | None = None  # the client whose last command was to move
        self.arming = keeper.arming
        self.parameters = keeper.parameters
        self.timer = keeper.timer

    def handlers(self) -> dict[int, tuple]:
        """For each kind of request: its handler, when it is allowed, and the fewest and most words that it holds."""
        return {
            STATUS: (self._status, ALWAYS, 0, 0),
            HISTORY: (self._history, ALWAYS, 0, 0),
            HEAP: (self._heap, ALWAYS, 0, 0),
            ARM: (self._arm, ALWAYS, 0, 1),
            STOP: (self._stop, ALWAYS, 0, 1),
            DRIVE: (self._drive, IF_TICKING, 2, 3),
            DESCRIBE: (self.description.answer, ALWAYS, 1, 1),
            GET: (self._get, ALWAYS, 1, MOST_WORDS),
            SET: (self._set, IF_TICKING, 3, MOST_WORDS),
            SAVE: (self._save, IF_IDLE | IF_CALIBRATING, 0, 0),
            START_OVER: (self._start_over, IF_IDLE, 0, 0),
            REVERT: (self._revert, IF_TICKING, 0, 0),
            STREAM: (self._stream, ALWAYS, 0, MAX_SOURCES),
            CALIBRATE: (self._calibrate, IF_IDLE | IF_CALIBRATING, 0, 0),
            JOG: (self._jog, IF_CALIBRATING, 2, 2),
            IP_ADDRESS: (self._ip_address, ALWAYS, 0, 0),
        }

    def _status(self, exchange: Exchange) -> int:
        arming, keeper, shared = self.arming, self.keeper, self.timer.shared
        mem: Memory = self.timer.mem
        status: StatusWords = self.status
        status.edition = self.description.edition()
        status.job = arming.job
        status.armed = arming.armed
        status.warning = arming.state == WARNING
        status.blockers = 0 if arming.armed else arming.blockers()
        status.last_stop = arming.last_stop
        status.calibrated = mem.settings.calibrated
        status.table_bytes = keeper.size
        status.period_us = shared.period_us
        status.gyro_step = mem.settings.gyro_step
        status.tilt = mem.state.tilt
        status.speed = mem.estimate.ground_speed
        status.turn_rate = mem.estimate.turn_rate
        status.max_speed = mem.limits.max_speed
        status.max_turn = mem.limits.max_turn
        status.shaking = mem.shaking.frequency
        status.battery = mem.sample.battery
        status.battery_floor = arming.health.floor_mv(arming.has_table)
        status.worse = keeper.judge.known.worse
        status.unsaved = keeper.unsaved
        status.flash_failed = keeper.flash_failed
        status.rollbacks = keeper.rollbacks
        status.lost_samples = status.bad_frames = 0
        for peer in self.peers:
            status.lost_samples += peer.stream.count_lost()
            status.bad_frames += peer.link.bad_frames
        status.ticks = shared.ticks
        status.tick_us_max = shared.counts.tick_us_max
        status.jitter_us_max = shared.counts.jitter_us_max
        status.late_ticks = shared.counts.late_ticks
        status.imu_errors = shared.counts.imu_errors
        for at in range(size(StatusWords)):
            exchange.put(status[at])
        return DONE

    def _history(self, exchange: Exchange) -> int:
        for at in range(size(History)):
            exchange.put(self.keeper.judge.known[at])
        return DONE

    def _heap(self, exchange: Exchange) -> int:
        if exchange.flag:
            gc.collect()
        exchange.put(gc.mem_alloc())  # type: ignore[attr-defined]
        exchange.put(room() if exchange.flag else 0)
        return DONE

    def _ip_address(self, exchange: Exchange) -> int:
        problem = self.wifi.problem if self.wifi else "the robot file has no [radio]"
        exchange.put_text((problem or self.wifi.address()).encode())
        return NO_RADIO if problem else DONE

    def _age(self, exchange: Exchange, at: int) -> int:
        """In ticks. Wi-Fi may deliver a command long after it was given, so word `at`, if present, says when."""
        return ticks_diff(self.timer.shared.ticks, exchange.word(at)) if exchange.words > at else 0

    def is_stale(self, exchange: Exchange, at: int) -> bool:
        return not 0 <= self._age(exchange, at) <= STALE_US // self.timer.shared.period_us

    def _arm(self, exchange: Exchange) -> int:
        if self.is_stale(exchange, 0):
            return TOO_LATE
        blockers = self.arming.arm()
        exchange.put(blockers)
        return BLOCKED if blockers else DONE

    def _stop(self, exchange: Exchange) -> int:
        """A stop that was pressed long ago, or before this run began, is refused."""
        shared = self.timer.shared
        most = STALE_STOP_US // shared.period_us
        if self.arming.armed:
            most = min(most, abs(ticks_diff(shared.ticks, self.arming.armed_tick)) + STALE_US // shared.period_us)
        if self._age(exchange, 0) > most:
            return TOO_LATE
        self.arming.stop()
        return DONE

    def _drive(self, exchange: Exchange) -> int:
        if abs(exchange.word(0)) > TOP_SPEED or abs(exchange.word(1)) > TOP_TURN:
            return OUT_OF_RANGE
        if self.is_stale(exchange, 2):
            return TOO_LATE
        if self.arming.armed:
            shared = self.timer.shared
            if self.driver and exchange is not self.driver and shared.command_us > 0 and not shared.program_drives:
                return TAKEN
            self.driver = exchange if exchange.word(0) or exchange.word(1) else None
            shared.program_drives = 0
            shared.command_us = DRIVE_US if exchange.words < 3 else STAMPED_DRIVE_US
            self.parameters.change(Memory.command.speed, exchange.word(0))
            self.parameters.change(Memory.command.turn, exchange.word(1))
            self.timer.commit()
        return DONE

    def _get(self, exchange: Exchange) -> int:
        for at in range(exchange.words):
            address = exchange.word(at)
            if not (0 <= address < size(BoardMemory) or 0 <= address - PLAN < len(self.keeper.table) // 4):
                return MALFORMED
            exchange.put(self.timer.value(address))
        return DONE

    def _set(self, exchange: Exchange) -> int:
        """An address means another parameter once the table or the program has changed, hence the edition."""
        if exchange.word(0) != self.description.edition():
            return CHANGED
        if not exchange.words & 1:
            return MALFORMED
        for at in range(1, exchange.words, 2):
            refusal = self._refusal(exchange.word(at), exchange.word(at + 1))
            if refusal:
                exchange.put(exchange.word(at))
                return refusal
        if not exchange.flag:
            for at in range(1, exchange.words, 2):
                self.parameters.change(exchange.word(at), exchange.word(at + 1))
            self.timer.commit()
            self._note_change()
        return DONE

    def _refusal(self, address: int, value: int) -> int:
        for row in self.parameters.rows:
            if row[ADDRESS] == address:
                if not allows(row, value):
                    return OUT_OF_RANGE
                return WHILE_ARMED if self.arming.armed and row[GROUP] == "calibration" else DONE
        return MALFORMED

    def _save(self, exchange: Exchange) -> int:
        self.arming.note_job()
        self.keeper.save(True)
        return DONE

    def _start_over(self, exchange: Exchange) -> int:
        self.arming.note_job()
        return DONE if self.keeper.start_over(exchange.flag) else MISSING

    def _revert(self, exchange: Exchange) -> int:
        self.parameters.revert(not self.arming.armed)
        self._note_change()
        return DONE

    def _note_change(self) -> None:
        """A new mounting or balance point could make a robot that is lying seem to have been stood up."""
        if not self.arming.powered:
            self.arming.note_job()

    def _stream(self, peer: Peer) -> int:
        stream, snapshot = peer.stream, peer.flag
        for at in range(peer.words):
            if peer.word(at) & 0xFFFF >= size(BoardMemory) or peer.word(at) >> 20:
                return MALFORMED
        if snapshot and self.arming.powered:
            return WHILE_ARMED
        stream.stop()
        for at in range(peer.words):
            if not stream.add(peer.word(at) & 0xFFFF, peer.word(at) >> 16):
                stream.stop()
                return TAKEN
        running = self.timer.running
        try:
            if snapshot:
                self.arming.note_job()
                self.timer.pause()
                self.transfers.take_snapshot()
            if peer.words:
                stream.start(peer, peer.link.bytes_per_s)
        finally:
            if running:
                self.timer.start()
        return DONE

    def _calibrate(self, exchange: Exchange) -> int:
        """Unsaved parameters are reverted first, or they would be saved with the calibration."""
        if self.arming.job != CALIBRATING:
            self.parameters.revert(False)
        self.arming.begin_job(CALIBRATING)
        return DONE

    def _jog(self, exchange: Exchange) -> int:
        if abs(exchange.word(0)) > ONE or abs(exchange.word(1)) > ONE:
            return OUT_OF_RANGE
        self.arming.jog(exchange.word(0), exchange.word(1))
        return DONE
