"""How a table has got on since it was uploaded, or emptied."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from teeter_firmware.control.history import SPELL_US, TRIALS_KEPT, HalfSeconds, History, Tenths
from teeter_firmware.records import real
from teeter_firmware.units import Angle

BARS = "▁▂▃▄▅▆▇█"
TRENDS = (None, "steadier", "the same", "worse")  # by the number in the history


@dataclass(frozen=True)
class Trial:
    """One run, from arming until the motors went off."""

    number: int  # from 1
    seconds: float
    fell: bool


@dataclass(frozen=True)
class Progress:
    """Sway is the RMS tilt while it stands undisturbed. It is None until it has done that for two spells."""

    first_sway_deg: float | None = None
    recent_sway_deg: float | None = None
    trend: str | None = None  # of the recent sway against the first
    seconds_learned: int = 0
    falls: int = 0
    curve: list[tuple[float, float]] = field(default_factory=list)  # seconds of such standing, and the sway then
    trials: list[Trial] = field(default_factory=list)  # the latest. While it is armed, the last is under way

    @classmethod
    def from_history(cls, history: History) -> Self:
        def degrees(sway: int) -> float:
            return round(math.degrees(real(Angle, sway)), 3)

        def trial(index: int) -> Trial:
            place = index % TRIALS_KEPT
            return Trial(index + 1, real(Tenths, history.upright[place]), bool(history.fell >> place & 1))

        spells, step = history.spells, history.point_spells or 1
        ends = [min(start + step, spells) * SPELL_US / 1e6 for start in range(0, spells, step)]
        return cls(
            degrees(history.first_sway) if spells else None,
            degrees(history.recent_sway) if spells else None,
            TRENDS[history.trend],
            int(real(HalfSeconds, history.learned)),
            history.falls,
            list(zip(ends, map(degrees, history.curve), strict=False)),
            [trial(index) for index in range(history.trials)[-TRIALS_KEPT:]],
        )

    def __str__(self) -> str:
        falls = f"{self.falls or 'no'} fall{'s' * (self.falls != 1)}"
        if not self.curve:
            return f"sway not measured yet, {falls}"
        if not self.trend:
            return f"sway {self.recent_sway_deg:.2f}°, {falls}"
        seconds = self.seconds_learned
        time = f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"
        return f"{self.trend}: sway {self.first_sway_deg:.2f}° to {self.recent_sway_deg:.2f}° in {time}, {falls}"

    def bars(self) -> str:
        """The curve as one line of text."""
        return bars([sway for _, sway in self.curve])


def bars(values: Sequence[float]) -> str:
    """One bar for each, rising from zero."""
    top = max(values, default=0) or 1
    return "".join(BARS[max(math.ceil(len(BARS) * value / top) - 1, 0)] for value in values)
