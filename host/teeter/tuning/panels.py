"""The terminal's state lines, its list of parameters and its prompt."""

import time
from collections.abc import Callable, Mapping

import numpy as np
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widgets import DataTable, Input, Label

from teeter.link.description import Parameter, Status, Value, show
from teeter.link.reasons import REASONS
from teeter.tuning.session import Session

QUIET_S = 1.5  # without a sample
RED, AMBER, GREEN = "#f85149", "#e3b341", "#3fb950"
STATE_COLOURS = {"armed": GREEN, "warning": AMBER, "idle": "#8b949e"}


def headline(session: Session) -> Text:
    status = session.status
    if not status:
        return Text.assemble((" NO LINK ", f"bold black on {RED}"), " trying again")
    if time.monotonic() - session.heard > QUIET_S and session.history:
        return Text.assemble((" SILENT ", f"bold black on {RED}"), " the board sends no samples")
    recent = np.nanmedian(session.history["tick_us"]) if session.history else 0
    facts = {
        "tick": f"{recent:.0f}/{status.tick_us_max} µs",
        "lost": str(session.lost),
        "battery": f"{status.battery_v:.1f} V" if status.battery_v else "n/a",
        "learning": "frozen" if status.worse else show(session.values.get("learning", False)),
    }
    line = Text.assemble((f" {status.state.upper()} ", f"bold black on {STATE_COLOURS.get(status.state, RED)}"))
    for name, fact in facts.items():
        line += Text.assemble((f"  {name} ", "dim"), fact)
    return line + Text(f"  {status.chip}, {status.imu or 'no IMU'}", "dim")


def progress_line(status: Status | None) -> Text:
    if not status or not status.table_bytes:
        return Text()
    colour = {"steadier": GREEN, "worse": RED}.get(status.progress.trend or "", "dim")
    undone = f"  harm undone {status.rollbacks}x" * bool(status.rollbacks)
    return Text.assemble(f"{status.progress}  ", (status.progress.bars(), colour), (undone, AMBER))


def advice(status: Status | None, trouble: str) -> Text:
    """What most needs saying about the robot's state."""
    if not status:
        return Text(trouble, RED)
    if status.worse:
        return Text("Learning made it worse and is frozen. Stop it to get the last good table back.", RED)
    if status.armed:
        return Text("")
    parts = [("Stopped: ", "bold"), (REASONS[status.last_stop].what + " ", "")] if status.last_stop else []
    if not status.blockers:
        return Text.assemble(*parts, ("Ready: press a to arm.", "dim"))
    reasons = " ".join([*(REASONS[name].what for name in status.blockers), REASONS[status.blockers[0]].cure])
    return Text.assemble(*parts, ("Will not arm: ", f"bold {RED}"), reasons)


def legend(keys: Mapping[str, str], separator: str, key_width: int = 0) -> Text:
    entries = (Text.assemble((key.ljust(key_width), f"bold {AMBER}"), f" {what}") for key, what in keys.items())
    return Text(separator).join(entries)


def nudged(parameter: Parameter, value: Value, direction: int) -> Value:
    """The next choice, or a number about a tenth further, within the range."""
    if choices := parameter.choices:
        return choices[(choices.index(value) + direction) % len(choices)]
    number, width = float(value), parameter.high - parameter.low
    step = max(10 ** np.floor(np.log10(max(min(abs(number), width / 10), width / 1000) * 0.999)), parameter.step)
    return min(max(round(float((round(number / step) + direction) * step), 9), parameter.low), parameter.high)


class ParameterList(DataTable[Text]):
    """It never has the focus, since the arrow keys drive."""

    can_focus = False

    def __init__(self) -> None:
        super().__init__(show_header=False, cursor_type="row", cell_padding=0, cursor_foreground_priority="css")
        self.border_title = "parameters"
        self.parameters: Mapping[str, Parameter] = {}
        self._shown: dict[str, Text] = {}

    @property
    def selected(self) -> Parameter | None:
        return list(self.parameters.values())[self.cursor_row] if self.parameters else None

    def show(self, session: Session) -> None:
        parameters, values = session.parameters, session.values
        if parameters != self.parameters:
            self._fill(parameters)
        for name in parameters.keys() & values.keys():
            changed = parameters[name].live and values[name] != session.baseline.get(name, values[name])
            text = f"{show(values[name])} {parameters[name].unit}".strip() + "*" * changed
            if self._shown.get(name) != (cell := Text(text, f"bold {AMBER}" if changed else "")):
                self._shown[name] = cell
                self.update_cell(name, "value", cell)
        if self.selected and self.border_subtitle != self.selected.allowed:
            self.border_subtitle = self.selected.allowed

    def _fill(self, parameters: Mapping[str, Parameter]) -> None:
        self.parameters, self._shown = parameters, {}
        self.clear(columns=True)
        self.add_column("name", width=min(max(map(len, parameters), default=0), 22) + 1)
        self.add_column("value", key="value", width=14)
        for name, parameter in parameters.items():
            self.add_row(Text(name, "" if parameter.live else "dim"), Text(), key=name)


class _Entry(Input):
    def check_consume_key(self, key: str, character: str | None) -> bool:
        return key != "space" and super().check_consume_key(key, character)  # space always stops the motors


class Prompt(Horizontal):
    """One line that asks for text, while the plots go on."""

    BINDINGS = (Binding("escape", "close", "Cancel"),)  # type: ignore[assignment]

    def compose(self) -> ComposeResult:
        yield Label(markup=False)
        yield _Entry(compact=True, disabled=True, max_length=1000)

    def open(self, question: str, text: str, then: Callable[[str], None]) -> None:
        self._then = then
        self.query_one(Label).update(question)
        entry = self.query_one(Input)
        entry.value, entry.disabled, self.display = text, False, True
        self.screen.set_focus(entry)
        entry.select_all()

    def action_close(self) -> None:
        self.screen.set_focus(None)
        self.query_one(Input).disabled, self.display = True, False

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.action_close()
        self._then(event.value.strip())
