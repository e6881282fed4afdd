"""Takes a robot on a board through its trials, from an empty table. The board learns; this only arms it and watches."""

import itertools
import math
import os
import random
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

from teeter.agent.table import Table
from teeter.errors import TeeterError
from teeter.files import Kind, write_file
from teeter.link.client import Client
from teeter.link.description import Status
from teeter.link.progress import Trial
from teeter.link.reasons import explain
from teeter.link.requests import Refusal
from teeter.link.served import Attendant
from teeter.link.telemetry import Batch, Stream
from teeter.robot.identity import identified
from teeter.training.rollout import check_fit
from teeter_firmware.link import protocol

POLL_S = 0.2
STILL_S = 2.0  # for which a person holds it before it is armed; the board's own gesture is quicker, and comes first
PATIENCE_S = 120.0  # for someone to stand it up
STANDING_S = 3.0  # a trial that has lasted this long is standing
HAND_TILT = math.radians(2)  # a simulated hand lets go within this
TOPPLED = ("fallen", "runaway")
SETBACKS = (*TOPPLED, "picked_up", "stalled", "shaking")  # any other fault ends the lesson


@dataclass
class Lesson:
    """How far it has got."""

    status: Status
    trials: dict[int, Trial] = field(default_factory=dict)  # all of them, by number; the board keeps only the latest
    held_s: float = 0.0  # for which it has been held ready
    tilts: list[float] = field(default_factory=list)  # RMS degrees in each second with the motors on, falls included
    _squares: list[float] = field(default_factory=list)  # of the second that is under way

    def add(self, batch: Batch) -> None:
        self._squares += (batch["tilt"][batch["armed"] > 0] ** 2).tolist()
        count = round(1 / (batch.stride * self.status.period_s))
        while len(self._squares) >= count:
            self.tilts.append(round(math.degrees(math.sqrt(fmean(self._squares[:count]))), 3))
            del self._squares[:count]

    @property
    def seconds(self) -> float:
        """With the motors on."""
        return round(sum(trial.seconds for trial in self.trials.values()), 1)

    @property
    def standing(self) -> bool:
        """It has been up for some seconds, or for the whole of a shorter lesson."""
        return self.status.armed and self.trials[len(self.trials)].seconds >= min(STANDING_S, self.seconds)


def keep_old_table(robot: Client, folder: Path) -> Path | None:
    """Copy the board's table to a file that replaces none. None if the board has no table, or an empty one."""
    data = robot.download() if robot.status().table_bytes else None
    if not (data and Table(data).values.any()):
        return None
    paths = (folder / f"before-learning-{number}.table" for number in itertools.count(1))
    path = next(path for path in paths if not os.path.lexists(path) or (path.is_file() and path.read_bytes() == data))
    if not path.exists():
        write_file(path, data, Kind.TABLE)
    return path


def check_ready(robot: Client, table: Table) -> None:
    """Refuse, before anything has changed, a board that could not learn with this table."""
    status = robot.status()
    if status.armed:
        raise TeeterError("the robot is balancing. Catch it, run `teeter stop`, and then try again")
    if reasons := [name for name in status.blockers if name not in ("no_table", "tilted")]:
        raise TeeterError(f"the robot cannot learn yet. {' '.join(map(explain, reasons))}")
    if flashed := identified(robot.identity()):
        try:
            check_fit(table, flashed)
        except TeeterError:
            raise TeeterError(
                f"the board was flashed for {flashed.name}, whose wheels or encoders differ from this robot file's. "
                "Give that robot's file, or run `teeter flash` with this one"
            ) from None


def run_trials(
    robot: Client, seconds: float, hand: Attendant | None = None, seed: int = 0
) -> Generator[Lesson, None, None]:
    """Arm it whenever it has been stood up, until it has learned for this long, is stopped or is left lying.

    It yields several times a second. A simulated robot has a `hand` to stand it up.
    """
    with robot.stream(["tilt"]) as stream:
        yield from _steps(robot, stream, seconds, hand, seed)


def _steps(robot: Client, stream: Stream, seconds: float, hand: Attendant | None, seed: int) -> Iterator[Lesson]:
    lesson, leans = Lesson(robot.status()), random.Random(seed)
    last_armed = moved_at = robot.time
    lain = True  # as on the board, a robot that was picked up must be laid down before it starts again
    lean = leans.uniform(-HAND_TILT, HAND_TILT)
    while True:
        status = lesson.status = robot.status()
        known = len(lesson.trials)
        lesson.trials |= {trial.number: trial for trial in status.progress.trials}
        if status.armed or len(lesson.trials) > known:
            last_armed, lain, lean = robot.time, False, leans.uniform(-HAND_TILT, HAND_TILT)
        if status.armed or status.blockers or "not_still" in status.waits:
            moved_at = robot.time
        lesson.held_s = robot.time - moved_at
        if lesson.trials or not status.armed:  # the first is counted a moment after it has begun
            yield lesson
        if lesson.seconds >= seconds or robot.time - last_armed > PATIENCE_S:
            return
        if not status.armed:
            if lesson.trials and status.last_stop not in SETBACKS:
                return
            lain = lain or "tilted" in status.blockers or status.last_stop in TOPPLED
            if hand:
                hand("stand_up", lean)
            if lesson.held_s >= (2 * POLL_S if hand else STILL_S) and (lain or hand):
                _arm(robot)
        lesson.add(stream.read(POLL_S))


def _arm(robot: Client) -> None:
    """It may have been moved since its last status, or have armed itself. The next status tells."""
    try:
        robot.link.ask(protocol.ARM)
    except Refusal as refusal:
        if refusal.code != protocol.BLOCKED:
            raise
