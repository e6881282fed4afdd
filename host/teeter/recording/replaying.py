"""Runs a recording's raw samples and writes through the host's agent, and compares it with the board."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from teeter.agent.table import Table
from teeter.agent.twin import DECISION, Twin, Write
from teeter.errors import TeeterError
from teeter.link.telemetry import Snapshot
from teeter.recording.contents import LOST_WRITES, Recording
from teeter_firmware.control import writes
from teeter_firmware.control.memory import Memory, Sample
from teeter_firmware.link import protocol
from teeter_firmware.records import size
from teeter_firmware.runtime.timer_state import BoardMemory
from teeter_firmware.units import LIMIT

RELEASES = {1: "Teeter 0.1.0 at commit 6c6f062", 6: "Teeter 0.1.0 at commit 5ef1352"}  # by their protocol
BLOCK_ROWS = 1 << 14
OWN_WORDS = range(size(Memory), size(BoardMemory))  # of the user's program, which the agent never reads


@dataclass(frozen=True)
class Replay:
    ticks: int  # that were the same, from the start
    writes: int  # among them: arming, commands and parameter changes
    cells_changed: int
    first_bad_tick: int | None
    problem: str | None  # what is wrong with that tick
    table: Table  # as the host's agent left it


def replay(recording: Recording) -> Replay:
    snapshot, inputs = _snapshot(recording), [recording.raw[name] for name in recording.header.sample_channels]
    compared = {name: (slot, 0) for name, slot in DECISION.items() if name in recording.raw}
    for name, channel in recording.channels.items():
        if size(Sample) <= channel.slot < size(Memory):
            compared[name] = channel.slot, channel.dropped
    start = Table(snapshot.table, "the recording's table")
    twin = Twin(Memory(snapshot.mem), start, (slot for slot, _ in compared.values()))
    end, problem = _first_break(recording, snapshot)
    changes = defaultdict[int, list[Write]](list)
    for tick, address, value in recording.events:
        if address not in OWN_WORDS:
            changes[tick - snapshot.tick].append((address, value))

    for first, last in pairwise(sorted({*range(0, end, BLOCK_ROWS), *(row for row in changes if 0 < row < end), end})):
        twin.write(changes.get(first, ()))
        seen = twin.run(np.column_stack([column[first:last] for column in inputs]))
        if difference := _difference(recording, compared, seen, first):
            end, problem = difference
            break
    return Replay(
        end,
        sum(len(each) for row, each in changes.items() if row < end),
        int(np.count_nonzero(twin.table.values != start.values)),
        snapshot.tick + end if problem else None,
        problem,
        twin.table,
    )


def _snapshot(recording: Recording) -> Snapshot:
    header = recording.header
    if not header.board:
        raise TeeterError("a CSV holds no table, so it can only be plotted. To replay, record to a .mcap file")
    if header.board.get("armed"):
        raise TeeterError(
            "this recording was begun while the robot was armed, so it holds no table and can only be plotted. "
            "To replay, begin recording while it is stopped, and add --arm"
        )
    if not header.snapshot:
        raise TeeterError("the board had no table, so this recording can only be plotted")
    if header.board.get("protocol") != protocol.PROTOCOL or len(header.snapshot.mem) != size(Memory):
        release = RELEASES.get(header.board.get("protocol", 0), "the release that made it")
        raise TeeterError(f"this recording was made by other firmware. It can be plotted; to replay it, use {release}")
    if not header.sample_channels:
        raise TeeterError("this recording lacks some of the raw sensor channels, so it can only be plotted")
    if not len(recording):
        raise TeeterError("this recording holds no samples")
    return header.snapshot


def _first_break(recording: Recording, snapshot: Snapshot) -> tuple[int, str | None]:
    """How many rows can be followed, and what stands in the way of the next."""
    rows = len(recording)
    breaks: list[tuple[int, str | None]] = [(rows, f"is missing: {recording.damage}" if recording.damage else None)]
    out_of_step = np.flatnonzero(recording.tick != snapshot.tick + np.arange(rows))
    breaks += [(int(row), "is missing from the recording") for row in out_of_step[:1]]
    for tick, address, value in recording.events:
        row = max(tick - snapshot.tick, 0)
        if address == LOST_WRITES:
            breaks.append((row, f"or one soon after is missing its commands: {value} were lost on the link"))
        elif address == writes.RELOAD:
            breaks.append((row, "cannot be followed: the board changed its table, or its tick broke off"))
        elif not (writes.RESTART <= address < OWN_WORDS.stop or 0 <= address - writes.PLAN < len(snapshot.table) // 4):
            breaks.append((row, f"has a write to the impossible address {address}"))
    return min(breaks, key=lambda each: each[0])


def _difference(
    recording: Recording, compared: dict[str, tuple[int, int]], seen: np.ndarray, first: int
) -> tuple[int, str] | None:
    dropped = np.array([bits for _, bits in compared.values()])
    host = np.where(dropped, (seen >> dropped).clip(-LIMIT, LIMIT), seen)
    board = np.column_stack([recording.raw[name][first : first + len(seen)] for name in compared])
    rows, columns = np.nonzero((host ^ board) & 0xFFFF)  # the link carries 16 bits
    if not len(rows):
        return None
    row, column = rows[0], columns[0]
    values = f"{board[row, column]} on the board and {host[row, column]} on the host"
    return first + int(row), f"differs: {list(compared)[column]} is {values}"
