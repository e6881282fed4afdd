"""Runs the tick from a timer, and lets the main loop act between two ticks."""

# Viper calls every Python value an `object`.
# mypy: disable-error-code="has-type, misc"

from array import array
from time import sleep_ms, sleep_us, ticks_diff, ticks_us  # type: ignore[attr-defined]
from typing import Any

from machine import Timer, disable_irq, enable_irq
from micropython import heap_lock, heap_unlock, stack_use

from ..agent.learner import decide, learn
from ..agent.plan import ROBOT
from ..control.faults import CRASHED
from ..control.memory import reset
from ..control.tick import disarm, finish, step
from ..control.writes import PLAN, RELOAD
from ..dialect import const, micropython, ptr16, ptr32
from ..drivers.hardware import Hardware
from .deadlines import HUNG_US, count_read, tell_lateness, time_end, time_start
from .mailbox import undo_command, write, write_fault, write_posted
from .sample_ring import RECORD_WORDS, RING_RECORDS, keep_times, keep_values
from .timer_state import MAX_WRITES, WRAP, BoardMemory, TimerState

IDLE_PERIOD_US = const(5000)  # with no table
NO_TASK = const(-1)
PATIENCE_US = const(40_000)  # the longest wait for a tick
ENTRY_STACK_BYTES = const(700)  # a tick uses this much stack before it can check the stack
POLL_US = const(200)
WRITE_US = const(100)  # allowed for each write, so that a commit does not delay a tick


def _nothing(mem: Any, plan: Any, cells: Any) -> None:
    pass


@micropython.viper
def _word(plan: ptr32, index: int) -> int:
    return plan[index]


@micropython.viper
def _begin(shared: TimerState, mem: BoardMemory, plan: ptr32) -> None:
    fault = time_start(shared, shared.now_us)
    if fault:
        write_fault(shared, mem, plan, fault)
    if shared.sensing:
        tell_lateness(shared, mem)


@micropython.viper
def _keep_sample(shared: TimerState, mem: BoardMemory, ring: ptr16, imu_ok: int) -> None:
    if not shared.ended_by:
        shared.ended_by = mem.run.fault
    count_read(shared, imu_ok)
    keep_values(shared, mem, ring, imu_ok)


@micropython.viper
def _end(shared: TimerState, ring: ptr16, now_us: int) -> None:
    time_end(shared, now_us)
    keep_times(shared, ring)
    shared.ticks = shared.ticks + 1 & WRAP


@micropython.viper
def _tick(shared: TimerState, mem: BoardMemory, plan: ptr32, ring: ptr16, parts: object) -> None:
    """What it calls comes in a tuple, as each name looked up would cost 3 us."""
    now_us, read, step, drive, off, finish, feed, table = parts
    if mem.stack_limit and int(stack_use()) > mem.stack_limit + ENTRY_STACK_BYTES:
        return  # it is better to miss this tick than to run out of stack inside it
    shared.now_us = int(now_us())
    _begin(shared, mem, plan)
    imu_ok = int(read(mem))
    step(mem, table, table)
    if mem.run.armed | shared.jogging:
        shared.driving = 1
        drive(mem.run.output[0], mem.run.output[1])
    elif shared.driving:
        shared.driving = 0
        off()
    finish(mem, table, table)
    _keep_sample(shared, mem, ring, imu_ok)
    _end(shared, ring, int(now_us()))
    if shared.command_us < 0 and not mem.run.decided:  # a tick that decides is the longest, so this waits for the next
        undo_command(shared, mem, plan)
    if shared.quiet_us <= HUNG_US:
        feed()


class TickTimer:
    def __init__(self, config: dict, table: bytearray, hardware: Hardware) -> None:
        self.mem: BoardMemory = BoardMemory()
        reset(self.mem)
        self.plan: Any = table  # only viper can see its bytes as words, or as cells
        self.cells = table
        self.shared: TimerState = TimerState()
        self.ring = array("H", bytes(2 * RECORD_WORDS * RING_RECORDS))
        self.running = False
        self.in_callback = False  # the main loop is running in a timer's callback, so soft ticks cannot come
        self.error: BaseException | None = None  # the tick writes it, and the main loop clears it
        self.hardware = hardware
        rp2 = config["chip"].startswith("rp2")
        self._timer = Timer(-1 if rp2 else 0)
        self.hard = rp2 and not config.get("soft_timer")
        self.set_task(NO_TASK, IDLE_PERIOD_US)

    def _crash(self, error: BaseException) -> None:
        self.hardware.off()
        if not isinstance(self.error, KeyboardInterrupt):
            self.error = error
        self.shared.driving = self.shared.jogging = 0
        self.shared.ended_by = CRASHED
        disarm(self.mem)
        write(self.shared, self.mem, self.plan, RELOAD, 0)

    def set_task(self, task: int, period_us: int, sensing: bool = True) -> None:
        """Make `tick`, while paused. Without `sensing`, the sample is whatever the host has written."""
        hardware = self.hardware
        first, second = {NO_TASK: (_nothing, _nothing), ROBOT: (step, finish)}.get(task, (decide, learn))
        read = hardware.read if sensing else lambda mem: True
        parts = ticks_us, read, first, hardware.drive, hardware.off, second, hardware.watchdog.feed, self.cells
        # These are one tuple, because calling a closure with more variables would allocate.
        bound = _tick, self.shared, self.mem, self.plan, self.ring, parts

        def tick(_timer: object) -> None:
            """Nothing may escape: it would stop a hard timer for good, with the motors at their last duty.

            It has no branch, since MicroPython would raise a pending Ctrl-C at one, and that is for the main program.
            """
            try:
                run, shared, mem, plan, ring, parts = bound
                return run(shared, mem, plan, ring, parts)
            except BaseException as error:
                self._crash(error)

        self.tick = tick
        self.shared.period_us = hardware.tick_every(period_us)
        self.shared.sensing = int(sensing)

    def _soft_tick(self, timer: object) -> None:
        """Lock the heap as a hard interrupt does, so that not even a failed read's exception is allocated."""
        heap_lock()
        try:
            self.tick(timer)
        finally:
            heap_unlock()

    def start(self) -> None:
        if not self.running:
            self.running = True
            self.shared.started_us = -1
            how = {"callback": self.tick, "hard": True} if self.hard else {"callback": self._soft_tick}
            self._timer.init(period=self.shared.period_us, tick_hz=1_000_000, **how)

    def revive(self) -> None:
        """A hard timer stops for good if a program has left too little stack even to call the tick."""
        if self.hard and self.running and self.spare_us() < -self.shared.period_us:
            self.running = False
            self.start()

    def pause(self) -> None:
        self._timer.deinit()
        self.running = False
        sleep_ms(1)  # soft ticks that are already queued run now

    def spare_us(self) -> int:
        """How long it is until the next tick is due, or less than 0 if that is overdue."""
        if self.shared.started_us < 0:
            return 0
        return self.shared.period_us - ticks_diff(ticks_us(), self.shared.started_us)

    def await_tick(self) -> None:
        """Return just after the end of the next tick, or give up if none comes."""
        if (self.in_callback and not self.hard) or 0 < self.mem.stack_limit < stack_use():
            return  # none can come while this waits
        ticks, began_us = self.shared.ticks, ticks_us()
        while self.running and self.shared.ticks == ticks and ticks_diff(ticks_us(), began_us) < PATIENCE_US:
            sleep_us(POLL_US)

    def await_gap(self, duration_us: int) -> None:
        """If the next tick is due in less than this time, wait until it has run."""
        if self.spare_us() < duration_us:
            self.await_tick()

    def value(self, address: int) -> int:
        return self.mem[address] if address < PLAN else _word(self.plan, address - PLAN)

    def post(self, address: int, value: int = 0) -> None:
        """Add a write to those that the next `commit` makes together."""
        shared = self.shared
        if shared.posted == MAX_WRITES:
            shared.posted = 0
            raise OverflowError("too many writes for one tick")
        shared.mailbox[shared.posted].address = address
        shared.mailbox[shared.posted].value = value
        shared.posted += 1

    def commit(self) -> None:
        """Make the posted writes, all between the same two ticks. A soft tick cannot break into machine code."""
        if self.shared.posted and self.hard:
            self.await_gap(WRITE_US * self.shared.posted)
            masked = disable_irq()
            try:
                write_posted(self.shared, self.mem, self.plan)
            finally:
                enable_irq(masked)
        else:
            write_posted(self.shared, self.mem, self.plan)
