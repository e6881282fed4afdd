"""Holds the table in RAM, and decides when to save it: to the journal while it balances, and whole after each run."""

from binascii import crc32
from time import ticks_diff, ticks_ms  # type: ignore[attr-defined]
from typing import Any

from ..control.faults import STOPPED
from ..control.judge import Judge
from ..control.memory import Memory
from ..dialect import const
from ..runtime.arming import Arming
from ..runtime.states import IDLE
from .on_demand import release
from .parameters import Parameters

SETTLE_MS = const(500)  # from a fault until the save, so that the fall itself is still sampled
MOST_SAVES = const(10)  # in quick succession; then one for each minute that passes, to spare the flash
SAVE_EVERY_MS = const(60_000)
REVIEW_MS = const(50)


class Keeper:
    def __init__(self, table: bytearray, arming: Arming, parameters: Parameters) -> None:
        from .settings import load_settings

        load_settings(parameters)
        self.table = table
        self.arming = arming
        self.timer = arming.timer
        self.parameters = parameters
        self.judge: Judge = Judge(self.timer.mem)
        self.journal: Any = None
        self.size = 0  # bytes of the buffer that the table fills
        self.path = ""  # of the file that it was last read from or written to
        self.stored_checksum = self.stored_history = b""  # as they are on flash
        self.writes = 0  # recent saves that changed something there
        self.rollbacks = 0
        self.unsaved = False  # it has run since it was last saved
        self.flash_failed = False
        self._earned_ms = self._ran_ms = self._polled_ms = self._reviewed_ms = ticks_ms()

    def load(self) -> None:
        """Take the newest stored table that is sound, or run without one."""
        from .saving import load

        load(self)
        release()
        self.timer.start()

    def save(self, parameters_too: bool = False) -> None:
        self._while_paused(False, parameters_too)

    def start_over(self, undo: int) -> Any:
        """Put the table aside for one with empty cells, or bring back the one put aside. False if there is none."""
        return self._while_paused(True, undo)

    def _while_paused(self, starting_over: bool, option: Any) -> Any:
        """The tick is paused, since writing to flash would stall it anyway."""
        if self.timer.mem.run.decided:  # the run's last decision is learned from in the next tick
            self.timer.await_tick()
        self.timer.pause()
        try:
            self.flash_failed = True
            from .saving import save, start_over

            return (start_over if starting_over else save)(self, option)
        finally:
            release()
            self.resume()

    def resume(self) -> None:
        """Start the tick again. The robot may have been moved meanwhile, so its tilt is taken afresh."""
        self.arming.note_job()
        self.timer.post(Memory.estimate.started, 0)
        self.timer.commit()
        self.timer.start()

    def close(self) -> None:
        """The firmware is ending, and the tick has stopped."""
        if self.unsaved:
            from .saving import store

            store(self)

    def seal(self) -> bytes:
        """Bring the table's checksum up to date, and return it."""
        checksum = crc32(memoryview(self.table)[: self.size - 4]).to_bytes(4, "little")
        memoryview(self.table)[self.size - 4 : self.size] = checksum
        return checksum

    def review(self) -> None:
        """Let the judge see what has happened since it last looked."""
        if self.parameters.table_edited:
            self.parameters.table_edited = False
            self.judge.doubt()
        self.judge.review(self.timer.shared.period_us)

    def poll(self, now_ms: int, quiet: bool) -> None:
        """`quiet` says that no reply is waiting to go."""
        elapsed_ms, self._polled_ms = ticks_diff(now_ms, self._polled_ms), now_ms
        if ticks_diff(now_ms, self._earned_ms) > SAVE_EVERY_MS:
            self._earned_ms = now_ms
            self.writes = max(0, min(self.writes, MOST_SAVES) - 1)
        arming = self.arming
        if arming.armed:
            self.unsaved = True
            self.flash_failed = False
            self._ran_ms = now_ms
            self._follow_run(now_ms, max(0, min(elapsed_ms, SETTLE_MS)))
        elif self.unsaved and arming.job == IDLE:
            self.review()
            settled = arming.last_stop == STOPPED or ticks_diff(now_ms, self._ran_ms) > SETTLE_MS
            if quiet and settled and not self.flash_failed and (self.writes < MOST_SAVES or self.judge.known.worse):
                try:
                    self.save()
                except (OSError, MemoryError):  # `flash_failed` tells the host
                    pass

    def _follow_run(self, now_ms: int, elapsed_ms: int) -> None:
        timer, journal = self.timer, self.journal
        if not 0 <= ticks_diff(now_ms, self._reviewed_ms) < REVIEW_MS:
            self._reviewed_ms = now_ms
            self.review()
            if self.judge.known.worse and not timer.mem.evidence.worse:
                timer.post(Memory.evidence.worse, 1)
                timer.commit()
                if journal:
                    journal.hurry()
        if journal:
            try:
                journal.poll(timer, self.judge.known, elapsed_ms)
            except OSError:  # a failing flash must not topple the robot
                self.journal = None
