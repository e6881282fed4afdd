"""A map of what the table would do, or expects, over two states with the others at zero."""

import asyncio
from functools import cache
from typing import NamedTuple

import numpy as np
from rich.color import Color, blend_rgb
from rich.color_triplet import ColorTriplet
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip
from textual.widget import Widget

from teeter.agent.table import Table
from teeter_firmware.agent import learner as agent
from teeter_firmware.agent.plan import Plan
from teeter_firmware.control.memory import DRIVE, TURN, Memory, new_memory
from teeter_firmware.records import fixed
from teeter_firmware.units import ONE

MOST_POINTS = 25  # along an axis: each is a decision by the firmware's agent, under CPython
COOL, NEUTRAL, WARM = ColorTriplet(57, 135, 229), ColorTriplet(36, 39, 48), ColorTriplet(240, 140, 60)
SHADES = 12


class Axis(NamedTuple):
    label: str
    channel: str  # of the telemetry
    slot: int
    span: float  # each way


class View(NamedTuple):
    title: str
    across: Axis
    up: Axis
    shown: int  # the slot that is drawn, in Q14


TILT, RATE = Axis("tilt", "tilt", Memory.state.tilt, 0.2), Axis("rate", "rate", Memory.state.rate, 2)
HEADING, YAW = (
    Axis("heading", "heading", Memory.state.heading, 0.5),
    Axis("yaw", "turn_rate", Memory.state.yaw_rate, 2),
)
VIEWS = (
    View("drive duty", TILT, RATE, Memory.actuators[DRIVE].output),
    View("value", TILT, RATE, Memory.actuators[DRIVE].best_value),
    View("turn duty", HEADING, YAW, Memory.actuators[TURN].output),
)


def survey(table: Table, view: View, points: int = MOST_POINTS) -> np.ndarray:
    """The greedy decision at each point, with the top row first."""
    mem, plan, cells = new_memory(), Plan(table.buffer), memoryview(table.buffer).cast("H")
    mem.learning = 0
    found, shares = np.zeros((points, points)), np.linspace(-1, 1, points).tolist()
    for row, column in np.ndindex(points, points):
        for axis, share in ((view.across, shares[column]), (view.up, -shares[row])):
            mem[axis.slot] = fixed(axis.slot, share * axis.span)
        for actuator in mem.actuators:
            actuator.subgoal = 0
        agent.decide(mem, plan, cells)
        found[row, column] = mem[view.shown] / ONE
    return found


@cache
def _half_blocks(upper: int, lower: int) -> Segment:
    """Two points, each in a shade from -SHADES (blue) to SHADES (orange)."""
    top, bottom = (
        Color.from_triplet(blend_rgb(NEUTRAL, WARM if shade > 0 else COOL, abs(shade) / SHADES))
        for shade in (upper, lower)
    )
    return Segment("▀", Style(color=top, bgcolor=bottom))


class PolicyMap(Widget):
    """Blue is the lowest and orange the highest. A dot marks the robot's own state."""

    def __init__(self) -> None:
        super().__init__()
        self.view = VIEWS[0]
        self.values: np.ndarray | None = None
        self.marker = (-1, -1)  # column and row
        self._table: Table | None = None

    def on_mount(self) -> None:
        self._draw(self.view, None)

    def next_view(self) -> None:
        self.view = VIEWS[(VIEWS.index(self.view) + 1) % len(VIEWS)]
        self._start_survey()

    def show(self, table: Table | None, history: dict[str, np.ndarray]) -> None:
        if table is not self._table:
            self._table = table
            self._start_survey()
        if history:
            across, up = (history[axis.channel][-1] / axis.span for axis in (self.view.across, self.view.up))
            column, row = np.rint((np.clip([across, -up], -1, 1) + 1) / 2 * (np.array(self.size) - 1)).astype(int)
            if self.marker != (column, row):
                self.marker = column, row
                self.refresh()

    def _start_survey(self) -> None:
        async def work() -> None:
            table, view = self._table, self.view
            self._draw(view, await asyncio.to_thread(survey, table, view) if table else None)

        self.run_worker(work, exclusive=True)  # type: ignore[arg-type]

    def _draw(self, view: View, values: np.ndarray | None) -> None:
        self.values = values
        self.border_title = view.title + ("" if values is None else f" {values.min():.2f} to {values.max():.2f}")
        self.border_subtitle = f"→ {view.across.label} ±{view.across.span:g}  ↑ {view.up.label} ±{view.up.span:g}"
        self.refresh()

    def render_line(self, y: int) -> Strip:
        (width, height), values = self.size, self.values
        if values is None:
            words = "waiting for the board's table" if y == height // 2 else ""
            return Strip([Segment(words.center(width), self.rich_style + Style(dim=True))])
        rows, columns = (np.rint(np.linspace(0, len(values) - 1, count)).astype(int) for count in (2 * height, width))
        low, high = values.min(), values.max()
        shades = np.rint(
            SHADES * (2 * values[np.ix_(rows[2 * y : 2 * y + 2], columns)] - low - high) / (high - low or 1)
        )
        segments = list(map(_half_blocks, *shades.astype(int).tolist()))
        column, row = self.marker
        if y == row and column < width:
            segments[column] = Segment("●", Style.combine([segments[column].style or Style(), Style(color="#ffffff")]))
        return Strip(segments)
