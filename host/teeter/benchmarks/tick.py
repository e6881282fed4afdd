"""Measures the tick: on `emu` by the chip's cycles, and on any other board by its own clock."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from teeter.agent.table import Table
from teeter.connection import connect
from teeter.errors import TeeterError
from teeter.link.client import Client
from teeter.link.opening import open_simulated_radio
from teeter.robot_file import Robot
from teeter.simulated import radio_secrets, ready_files, simulated_board
from teeter.training.practice import train

Result = dict[str, Any]

AGENT = ("decide", "learn")  # discretize and choose, with the features; the reward and the update
# Nothing cuts a trace short and few decisions repeat, so the lists fill, which is the learner's worst case.
FULL_LISTS: dict[str, Any] = {"learning": True, "reach": 2, "algorithm": "sarsa", "lambda": 1.0, "epsilon": 0.3}
COMMAND_EVERY_S = 0.1


def bench_tick(port: str | None, robot: Robot, table: Table | None, seconds: float, seed: int) -> Result:
    """A simulated board is given the table and armed. Any other is measured as it is, and nothing on it is changed."""
    if port not in ("sim", "emu"):
        if table is not None:
            raise TeeterError("--table is for sim and emu. Any other board is measured with the table that it has")
        with connect(port) as client:
            return _watch(client, seconds, drive=False)
    table = table or train(robot, seed=seed)
    with simulated_board(port, robot, seed=seed, files=ready_files(table)) as board:
        if port == "sim":
            return _armed_run(board, seconds) | {"clock": "nominal", "allocated_bytes": None, "ram_bytes": None}
        return _by_cycles(board, table, seconds)


def _watch(client: Client, seconds: float, drive: bool) -> Result:
    """With telemetry streaming and, if `drive`, commands arriving."""
    with client.stream() as stream:
        stream.read(COMMAND_EVERY_S)
        before, heap_before = client.status(), client.heap_bytes()
        batches = []
        for count in range(max(round(seconds / COMMAND_EVERY_S), 1)):
            if drive:  # it learns only while it stands, so it does that for the first half
                client.drive(*((0.1, 0.5) if count >= seconds / COMMAND_EVERY_S / 2 else (0, 0)))
            batches.append(stream.read(COMMAND_EVERY_S))
        heap_after, after = client.heap_bytes(), client.status()
    if before.armed and not after.armed:
        raise TeeterError(f"the robot stopped during the measurement: {after.last_stop}")
    starts = [(tick, time_s) for batch in batches for tick, time_s in zip(batch.tick, batch.time_s, strict=True)]
    intervals_s = [later - earlier for (tick, earlier), (following, later) in pairwise(starts) if following == tick + 1]
    durations_us = [int(duration) for batch in batches for duration in batch.raw["tick_us"]]
    return {
        "clock": "board",
        "armed": after.armed,
        "rate_hz": round(1 / after.period_s),
        "ticks": len(starts),
        "tick_us_max": max(durations_us),
        "tick_us_mean": round(sum(durations_us) / len(durations_us), 1),
        "agent_us_max": None,
        "jitter_us_max": round(max(abs(interval - after.period_s) for interval in intervals_s) * 1e6, 1),
        "missed_ticks": sum(bool(interval > 1.5 * after.period_s) for interval in intervals_s),
        "lost_samples": after.lost_samples - before.lost_samples,
        "allocated_bytes": heap_after - heap_before,
        "table_bytes": after.table_bytes,
    }


def _armed_run(board: Any, seconds: float) -> Result:
    """Over Wi-Fi, if the board has it on."""
    client = connect(board)
    if "radio" in board.config:
        client = open_simulated_radio(board, radio_secrets(board).key)
    client.update(FULL_LISTS)
    client.wait(0.5)
    client.arm()
    result = _watch(client, seconds, drive=True)
    with client.stream():
        return result | {"ram_bytes": client.memory()[0]}


def _by_cycles(board: Any, table: Table, seconds: float) -> Result:
    """A tick is the whole interrupt, from entry to return."""
    from teeter_sim.emulated.profiler import Profiler

    connect(board)
    profiler = Profiler(board)
    result = _armed_run(board, seconds)
    first = next(index for index, tick in enumerate(profiler.interrupts) if AGENT[0] in tick.total_us)
    ticks = profiler.interrupts[first:]
    worst = max(ticks, key=lambda tick: tick.duration_us)
    outside_us = worst.duration_us - sum(worst.own_us.values())
    profile = sorted([*worst.own_us.items(), ("(drivers and timer)", outside_us)], key=lambda row: -row[1])
    return result | {
        "clock": "cycles",
        "tick_us_max": round(worst.duration_us, 1),
        "agent_us_max": round(max(map(_agent_us, ticks)), 1),
        "decision_us_max": round(max(_decisions_us(ticks)), 1),
        "tick_us_mean": round(sum(tick.duration_us for tick in ticks) / len(ticks), 1),
        "profile": {name: round(own_us, 1) for name, own_us in profile},
    }


def _agent_us(tick: Any) -> float:
    return sum(tick.total_us[name] for name in AGENT)


def _decisions_us(ticks: list[Any]) -> Iterator[float]:
    """For each decision, the time that it and the learning from it took, in however many ticks."""
    starts = [index for index, tick in enumerate(ticks) if AGENT[0] in tick.total_us]
    for start, end in pairwise(starts):
        yield sum(map(_agent_us, ticks[start:end]))
