"""Follows the table in `states`, and switches the motors to match. While they are on, it allocates nothing."""

import gc
import sys
from time import ticks_diff, ticks_ms  # type: ignore[attr-defined]

from ..control.faults import (
    AFTER_WATCHDOG,
    AUTO_ARM_OFF,
    BUSY,
    CRASHED,
    FALLEN,
    LATCHED,
    NO_POSTURE,
    NOT_CALIBRATED,
    REFUSALS,
    RUNAWAY,
    STOPPED,
)
from ..control.memory import Memory
from ..control.writes import ARM, DISARM
from ..dialect import const
from .health import Health
from .heap import COLLECT_BYTES
from .posture import Posture
from .states import (
    ARM_COMMAND,
    BALANCING,
    FALL,
    FAULT,
    HALTED,
    HOST_JOB,
    IDLE,
    JOG_COMMAND,
    LOCKED,
    MOTORS_OFF,
    NOT_HELD,
    READY,
    RESTARTED,
    STOP_COMMAND,
    UNFIT,
    UPLOADING,
    WARNING,
    next_state,
)
from .timer import TickTimer

LONGEST_ROUND_MS = const(20)  # a longer round counts as this long, since the posture was not watched meanwhile
WATCHDOG_MS = const(400)
JOG_US = const(300_000)

# The LED: one bit for each 64 ms of a second.
LED_POWERED = const(0xFFFF)
LED_WARNING = const(0x5555)
LED_BUSY = const(0x0F0F)
LED_READY = const(0x00FF)
LED_LOCKED = const(0x0009)
LED_PROBLEM = const(0x0049)


class Arming:
    def __init__(self, timer: TickTimer) -> None:
        self.timer = timer
        self.job = IDLE
        self.has_table = False
        self.watchdog = timer.hardware.watchdog
        self.last_stop = self.watchdog.reset_fault
        self.state = RESTARTED if self.last_stop else LOCKED
        self.armed = False  # the state is BALANCING
        self.powered = False  # it is BALANCING or JOGGING
        self.armed_tick = 0  # the tick at which the last run began
        self.compiling = False  # a program is loading, which would hold up soft ticks
        self.health = Health(timer)
        self._posture = Posture(timer.mem)
        self._polled_ms = ticks_ms()

    def blockers(self) -> int:
        """Every reason for not arming itself. Those among REFUSALS also refuse `arm`."""
        mem = self.timer.mem
        found = (0 if mem.settings.calibrated else NOT_CALIBRATED) | (0 if mem.settings.auto_arm else AUTO_ARM_OFF)
        if self.job != IDLE or self.compiling:
            found |= BUSY
        if self.job < UPLOADING:  # in later jobs the sensors are not read
            found |= self.health.blockers(self.has_table)
            if not found & NO_POSTURE:
                if not mem.estimate.started:  # the tilt is about to be taken afresh
                    self.timer.await_tick()
                found |= self._posture.blockers()
        if self.state == HALTED or (self.state == LOCKED and not found & UNFIT):
            found |= LATCHED
        return found | AFTER_WATCHDOG if self.state == RESTARTED else found

    def arm(self) -> int:
        """Returns the reasons against it, or 0 once armed."""
        blockers = self.blockers()
        self._follow(ARM_COMMAND | blockers)
        return 0 if self.armed else blockers & REFUSALS

    def stop(self) -> None:
        self._interrupt(STOP_COMMAND, STOPPED)

    def jog(self, left: int, right: int) -> None:
        """Give the motors these duties for a moment."""
        self._follow(JOG_COMMAND)
        timer = self.timer
        timer.shared.command_us = JOG_US
        timer.post(Memory.run.output[0], left)
        timer.post(Memory.run.output[1], right)
        timer.commit()
        timer.shared.jogging = 1
        timer.hardware.enable()

    def begin_job(self, job: int) -> None:
        self.job = job
        self.note_job()

    def end_job(self) -> None:
        self.begin_job(IDLE)

    def note_job(self) -> None:
        """The host is working on the robot, so the arming gesture must start again."""
        self._interrupt(HOST_JOB, STOPPED)

    def poll(self, now_ms: int) -> None:
        """Called on every round of the main loop, at least once in 10 ms unless flash is being written."""
        elapsed_ms = min(ticks_diff(now_ms, self._polled_ms), LONGEST_ROUND_MS)
        self._polled_ms = now_ms
        self._posture.follow_wheels(self.timer.shared.ticks, self.timer.shared.period_us)
        if self.timer.error:
            self._recover()
        elif self.powered:
            self._watch_run(now_ms, elapsed_ms)
        else:
            self._watch_rest(now_ms, elapsed_ms)
        self.timer.hardware.led(self._led_pattern() >> (now_ms >> 6 & 15) & 1)

    def _watch_run(self, now_ms: int, elapsed_ms: int) -> None:
        timer, health = self.timer, self.health
        if not (timer.mem.run.armed or timer.shared.jogging):  # the tick has ended it
            fault = health.cause(timer.shared.ended_by)
            self._interrupt(FALL if fault == FALLEN or fault == RUNAWAY else FAULT, fault)
        elif fault := health.timer_fault(now_ms) or (self.armed and health.battery_fault(elapsed_ms)):
            self._interrupt(FAULT, fault)

    def _watch_rest(self, now_ms: int, elapsed_ms: int) -> None:
        self.health.mend_imu(now_ms)
        blockers = self.blockers()
        if blockers & (NO_POSTURE | BUSY):
            self._posture.forget()
            self._follow(blockers | NOT_HELD)
        else:
            self._follow(blockers | self._posture.watch(elapsed_ms))

    def _interrupt(self, trigger: int, reason: int) -> None:
        """End any run, jog or gesture. If it was a run, `reason` becomes the last stop."""
        if self.armed:
            self.last_stop = reason
        self._posture.forget()
        self._follow(trigger if self.powered else trigger | self.blockers())

    def _follow(self, conditions: int) -> None:
        """The only place where the state changes."""
        state = next_state(self.state, conditions)
        if state == self.state:
            return
        if not state & MOTORS_OFF:
            self._power_up(state == BALANCING)
        elif self.powered:
            self._power_down()
        self.state, self.armed, self.powered = state, state == BALANCING, not state & MOTORS_OFF

    def _power_up(self, to_balance: bool) -> None:
        timer = self.timer
        gc.collect()  # now, so that no collection falls due soon after the motors start
        gc.threshold(-1)  # type: ignore[attr-defined]
        timer.shared.started_us = -1  # the collection has held up a soft tick, which is no fault
        counts = timer.shared.counts
        counts.tick_us_max = counts.jitter_us_max = counts.late_ticks = counts.imu_errors = counts.lateness = 0
        timer.shared.quiet_us = 0
        self.health.begin_run()
        self.watchdog.start(WATCHDOG_MS)
        timer.shared.powered = 1
        if to_balance:
            self.armed_tick = timer.shared.ticks
            timer.post(ARM)
            timer.commit()
            # Only after the commit: until then, a tick would see no run and switch the driver off again.
            timer.hardware.enable()

    def _power_down(self) -> None:
        timer = self.timer
        timer.hardware.off()
        timer.shared.powered = timer.shared.jogging = timer.shared.quiet_us = 0
        self.watchdog.release()
        timer.post(DISARM)
        timer.commit()
        gc.threshold(COLLECT_BYTES)  # type: ignore[attr-defined]

    def _recover(self) -> None:
        """Handle an exception that the tick caught. Ctrl-C is raised again, to end the firmware."""
        error, self.timer.error = self.timer.error, None
        if isinstance(error, KeyboardInterrupt):
            raise KeyboardInterrupt
        is_news = self.powered or self.last_stop != CRASHED  # it may recur on every tick
        self._interrupt(FAULT, CRASHED)
        self.last_stop = CRASHED
        if is_news:
            sys.print_exception(error)  # type: ignore[attr-defined]

    def _led_pattern(self) -> int:
        if self.powered:
            return LED_POWERED
        if self.state & (READY | WARNING):
            return LED_READY if self.state == READY else LED_WARNING
        blockers = self.blockers()
        if blockers & BUSY:
            return LED_BUSY
        return LED_PROBLEM if blockers & UNFIT & REFUSALS else LED_LOCKED
