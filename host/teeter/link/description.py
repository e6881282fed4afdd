"""What a board says about itself: its parameters, its channels and its status."""

import difflib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from teeter.errors import TeeterError
from teeter.link import reasons
from teeter.link.channels import CHANNELS, DEFAULT_CHANNELS, Channel
from teeter.link.program import STATES
from teeter.link.progress import Progress
from teeter_firmware.link.status import StatusWords
from teeter_firmware.records import real
from teeter_firmware.runtime import states
from teeter_firmware.units import LIMIT

Value = float | bool | str
_CHOICES: dict[str, tuple] = {
    "switch": (False, True),
    "sign": (-1, None, 1),
    "axis": ("-z", "-y", "-x", None, "+x", "+y", "+z"),
}
_SWITCH_WORDS = {"on": "true", "yes": "true", "1": "true", "off": "false", "no": "false", "0": "false"}


def to_integer(name: str, value: Any, scale: int) -> int:
    """A number in fixed point. One that is far too large stays so, for the board to refuse."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        raise TeeterError(f"{name} must be a number, not {value!r}")
    return round(max(1 - 2**30, min(2**30 - 1, number * scale)))


def look_up(known: dict[str, Any], name: str, what: str) -> Any:
    if name in known:
        return known[name]
    close = difflib.get_close_matches(name.lower(), known, 1)
    hint = f"Did you mean {close[0]}?" if close else f"It has: {', '.join(known)}"
    raise TeeterError(f"the board has no {what} called {name!r}. {hint}")


@dataclass(frozen=True)
class Parameter:
    name: str
    group: str  # learning, reward, limits, calibration or program
    address: int  # as in `teeter_firmware.control.writes`
    unit: str
    scale: int  # integers on the board to one unit
    integers: range
    labels: dict[int, Value]  # empty for a number

    @classmethod
    def from_row(cls, row: Sequence[Any]) -> Self:
        name, group, address, low, high, unit, *bits = row
        integers = range(low, high + 1)
        if bits:
            return cls(name, group, address, unit, 1 << bits[0], integers, {})
        choices = _CHOICES[unit] if isinstance(unit, str) else unit
        labels = {integer: label for integer, label in zip(integers, choices, strict=True) if label is not None}
        return cls(name, group, address, "", 1, integers, labels)

    @property
    def choices(self) -> list[Value]:
        return list(self.labels.values())

    @property
    def low(self) -> float:
        return self._number(self.integers[0])

    @property
    def high(self) -> float:
        return self._number(self.integers[-1])

    @property
    def step(self) -> float:
        return 1 / self.scale

    @property
    def live(self) -> bool:
        """Whether it may change while the robot is armed."""
        return self.group != "calibration"

    @property
    def allowed(self) -> str:
        if self.labels:
            return " or ".join(map(show, self.choices))
        return f"{self.low:g} to {self.high:g} {self.unit}".strip()

    def decode(self, integer: int) -> Value:
        return self.labels.get(integer, integer) if self.labels else self._number(integer)

    def encode(self, value: Any) -> int:
        """From a value, or from text as a user would type it."""
        if not self.labels:
            return to_integer(self.name, value, self.scale)
        text = str(value).strip().lower()
        for integer, label in self.labels.items():
            spelling = _SWITCH_WORDS.get(text, text) if isinstance(label, bool) else text.removeprefix("+")
            if value == label or spelling == str(label).lower().removeprefix("+"):
                return integer
        raise TeeterError(f"{self.name} must be {self.allowed}, not {value!r}")

    def _number(self, integer: int) -> float:
        """The shortest decimal that the board would hold as this integer, so that 0.1 reads back as 0.1."""
        if self.scale == 1:
            return integer
        decimals = (round(integer / self.scale, digits) for digits in range(12))
        return next(decimal for decimal in decimals if round(decimal * self.scale) == integer)


def show(value: Value) -> str:
    return ("on" if value else "off") if isinstance(value, bool) else str(value)


@dataclass(frozen=True)
class Description:
    edition: int
    chip: str
    imu: str
    table_capacity: int
    parameters: dict[str, Parameter]
    channels: dict[str, Channel]
    default_channels: list[str]
    imu_problem: str = ""

    @classmethod
    def parse(cls, edition: int, rows: list[Any]) -> Self:
        """From the rows that `teeter_firmware.link.description` lists."""
        (chip, imu, table_capacity), imu_problem, *rows = rows
        parameters = {row[0]: Parameter.from_row(row) for row in rows if row[1] != "value"}
        values = (row for row in rows if row[1] == "value")
        own = [Channel(name, unit, limit / LIMIT, True, address) for name, _, address, unit, limit in values]
        channels = {channel.name: channel for channel in CHANNELS + own}
        defaults = [channel.name for channel in DEFAULT_CHANNELS + own]
        return cls(edition, chip, imu, table_capacity, parameters, channels, defaults, imu_problem)


@dataclass(frozen=True)
class Status:
    state: str  # idle, warning, armed, calibrating, uploading or hil
    armed: bool
    blockers: list[str]  # every reason for not arming; `teeter.link.reasons` explains them
    waits: list[str]  # the further reasons for which it does not arm itself
    last_stop: str | None
    calibrated: bool
    chip: str
    imu: str | None
    imu_problem: str  # what the driver found, if it could not start one
    table_bytes: int  # 0 with no table
    table_capacity: int
    period_s: float
    gyro_scale: float  # rad/s in one step
    tilt_rad: float | None
    speed_m_s: float
    max_speed: float  # m/s and rad/s to which it limits `drive` just now
    max_turn: float
    shaking_hz: float | None  # at which it last shook, in this run or the one that has ended
    battery_v: float | None
    worse: bool  # learning has done harm and is frozen; the last good table returns once the motors are off
    unsaved: bool  # it has run since its table was last written to flash
    flash_failed: bool
    progress: Progress
    rollbacks: int  # these four count from power-on
    lost_samples: int
    bad_frames: int
    ticks: int
    tick_us_max: int  # and these from the start of the last run
    jitter_us_max: int
    late_ticks: int
    imu_errors: int
    program: str | None = None  # running, paused, finished, failed or ended; None if the board has had none
    traceback: str | None = None  # of a program that failed

    @classmethod
    def unpack(cls, words: StatusWords, board: Description, progress: Progress) -> Self:
        jobs = {states.CALIBRATING: "calibrating", states.UPLOADING: "uploading", states.HIL: "hil"}
        as_they_are = {  # counts and flags that have the same name on the board
            name: kind(getattr(words, name))
            for name, kind in cls.__annotations__.items()
            if kind in (int, bool) and name in StatusWords.fields
        }
        return cls(
            **as_they_are,
            state=jobs.get(words.job, "armed" if words.armed else "warning" if words.warning else "idle"),
            blockers=reasons.blockers(words.blockers),
            waits=reasons.waits(words.blockers),
            last_stop=reasons.stop_name(words.last_stop),
            progress=progress,
            program=STATES.get(words.program_state),
            chip=board.chip,
            imu=board.imu or None,
            imu_problem=board.imu_problem,
            table_capacity=board.table_capacity,
            period_s=words.period_us / 1e6,
            gyro_scale=real(StatusWords.gyro_step, words.gyro_step),
            tilt_rad=real(StatusWords.tilt, words.tilt) if words.table_bytes and board.imu else None,
            speed_m_s=real(StatusWords.speed, words.speed),
            max_speed=real(StatusWords.max_speed, words.max_speed),
            max_turn=real(StatusWords.max_turn, words.max_turn),
            shaking_hz=real(StatusWords.shaking, words.shaking) or None,
            battery_v=real(StatusWords.battery, words.battery) or None,
        )
