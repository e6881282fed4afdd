"""Makes the writes that reach the agent from outside, and logs each one so that the host can repeat the run."""

from ..control.faults import IMU_SILENT
from ..control.memory import Memory
from ..control.writes import ARM, apply
from ..dialect import micropython, ptr32
from .timer_state import LOG_EVENTS, WRAP, TimerState


def write(shared: TimerState, mem: Memory, plan: ptr32, address: int, value: int) -> None:
    apply(mem, plan, address, value)
    if address == ARM:
        shared.ended_by = 0
    event = shared.log[shared.event_count & LOG_EVENTS - 1]
    event.tick = shared.ticks
    event.address = address
    event.value = value
    shared.event_count = shared.event_count + 1 & WRAP


@micropython.viper
def write_posted(shared: TimerState, mem: Memory, plan: ptr32) -> None:
    for index in range(shared.posted):
        write(shared, mem, plan, shared.mailbox[index].address, shared.mailbox[index].value)
    shared.posted = 0


def write_fault(shared: TimerState, mem: Memory, plan: ptr32, fault: int) -> None:
    """End the run or the jog in this tick. A jog needs no IMU."""
    if mem.run.armed:
        write(shared, mem, plan, Memory.run.fault, fault)
    elif fault != IMU_SILENT:
        shared.jogging = 0
        shared.command_us = -1


@micropython.viper
def undo_command(shared: TimerState, mem: Memory, plan: ptr32) -> None:
    """Zero the two words of a drive or jog command that has expired."""
    shared.command_us = shared.jogging = 0
    pair = Memory.command.speed if mem.run.armed else Memory.run.output[0]
    if mem[pair] | mem[pair + 1]:
        write(shared, mem, plan, pair, 0)
        write(shared, mem, plan, pair + 1, 0)
