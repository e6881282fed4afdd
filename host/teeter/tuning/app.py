"""The terminal's layout and keys."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Static

from teeter.errors import TeeterError
from teeter.link.client import Client
from teeter.link.description import Value, show
from teeter.tuning.charts import Chart
from teeter.tuning.meanings import meaning
from teeter.tuning.panels import GREEN, RED, ParameterList, Prompt, advice, headline, legend, nudged, progress_line
from teeter.tuning.parameter_file import export_parameters, import_parameters
from teeter.tuning.policy_map import PolicyMap
from teeter.tuning.session import Note, Session

FRAME_S = 0.1
NOTE_S = 6.0
KEY_S = 0.5  # a terminal reports no key release, so an arrow counts for as long as the board keeps a command
HINTS = {
    "space": "stop",
    "a": "arm",
    "←↑↓→": "drive",
    "j k": "pick",
    "enter": "edit",
    "+ -": "nudge",
    "?": "more",
    "q": "quit",
}
TYPING_HINTS = {"enter": "accept", "esc": "cancel", "space": "still stops the motors"}
KEYS = {
    "space": "motors off",
    "a": "arm",
    "↑ ↓": "drive at top speed while held",
    "← →": "turn at top rate while held",
    "j k": "pick a parameter; PgDn, PgUp",
    "enter": "type its value",
    "+ -": "nudge it",
    "l": "learning on or off",
    "s r": "save; revert to the saved",
    "e i": "export; import a file",
    "m": "next map",
    "p b": "simulated: push; push back",
    "u": "simulated: stand it up",
    "o w": "simulated: a load; worn motors",
    "q": "quit, and leave it balancing",
    "ctrl+c": "motors off, and quit",
    "?": "back to the plots",
}


class Tuner(App[None]):
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = None
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "stop", priority=True),
        Binding("ctrl+c", "stop_and_quit", priority=True),
        ("q", "quit"),
        ("a", "arm"),
        ("up", "drive(0, 1)"),
        ("down", "drive(0, -1)"),
        ("left", "drive(1, 1)"),
        ("right", "drive(1, -1)"),
        ("j", "pick(1)"),
        ("k", "pick(-1)"),
        ("pagedown", "pick(8)"),
        ("pageup", "pick(-8)"),
        ("enter", "edit"),
        ("plus,equals_sign", "nudge(1)"),
        ("minus", "nudge(-1)"),
        ("l", "learning"),
        ("s", "save"),
        ("r", "revert"),
        ("e", "export"),
        ("i", "import"),
        ("m", "map"),
        ("p", "hand('push', 1)"),
        ("b", "hand('push', -1)"),
        ("u", "hand('stand_up')"),
        ("o", "hand('load')"),
        ("w", "hand('wear')"),
        ("question_mark", "keys"),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.note = Note("")
        self._noted = 0.0
        self._arrows = [(0, 0.0), (0, 0.0)]  # for speed and for turn: the last direction, and when it was pressed
        self._file = "parameters.toml"

    def compose(self) -> ComposeResult:
        yield Static(id="headline")
        yield Static(id="progress")
        with Horizontal(id="body"):
            with Vertical(id="charts"):
                yield Chart("tilt", "rad", 0.02, {"tilt": "#58a6ff"})
                yield Chart("speed", "m/s", 0.1, {"speed": "#3fb950"})
                yield Chart("duty", "", 0.2, {"duty_left": "#f0883e", "duty_right": "#e3b341"})
                yield Chart("reward", "", 0.01, {"reward": "#bc8cff"})
                yield Chart("TD error", "", 0.01, {"td_error": "#f778ba"})
            yield Static(legend(KEYS, "\n", 7), id="keys")
            with Vertical(id="side"):
                yield ParameterList()
                yield PolicyMap()
        yield Static(id="meaning")
        yield Static(id="advice")
        yield Prompt()
        yield Static(id="hints")

    def on_mount(self) -> None:
        self.set_interval(FRAME_S, self.redraw)

    def redraw(self) -> None:
        if not self.is_running:  # the timer outlives the widgets
            return
        session = self.session
        while not session.notes.empty():
            self.note, self._noted = session.notes.get(), time.monotonic()
        lines = [advice(session.status, session.trouble)]
        if time.monotonic() - self._noted < NOTE_S:
            lines.insert(0, Text(self.note.text, RED if self.note.failed else GREEN))
        elif session.attendant:
            lines.append(Text("Simulated: p and b push it, u stands it up, o adds a load, w adds wear.", "dim"))
        picked = self.query_one(ParameterList).selected
        self._put("#meaning", Text.assemble((picked.name, "bold"), f" {meaning(picked.name)}") if picked else Text())
        self._put("#advice", Text(" ").join(filter(None, lines)))
        self._put("#progress", progress_line(session.status))
        self._put("#headline", headline(session))
        self._put("#hints", legend(TYPING_HINTS if self.focused else HINTS, "  "))
        for name, unit in session.own.items():
            if not self.query(f"#own_{name}"):
                self.query_one("#charts").mount(Chart(name, unit, 0.001, {name: "#39c5cf"}, f"own_{name}"))
        for chart in self.query(Chart):
            chart.show(session.history)
        self.query_one(ParameterList).show(session)
        self.query_one(PolicyMap).show(session.table, session.history)

    def _put(self, where: str, text: Text) -> None:
        if (line := self.query_one(where, Static)).content != text:
            line.update(text, layout=False)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action in ("stop", "stop_and_quit", "quit") or not self.focused

    def action_stop(self) -> None:
        self.session.stop()

    def action_stop_and_quit(self) -> None:
        self.session.stop()
        self.exit()

    def action_arm(self) -> None:
        def arm(robot: Client) -> str:
            robot.arm()
            return "Armed."

        self.session.ask(arm)

    def action_drive(self, axis: int, direction: int) -> None:
        now = time.monotonic()
        self._arrows[axis] = direction, now
        forward, left = (sign * (now - pressed < KEY_S) for sign, pressed in self._arrows)
        self.session.drive(forward, left)

    def action_hand(self, order: str, *numbers: float) -> None:
        self.session.handle(order, *numbers)

    def action_map(self) -> None:
        self.query_one(PolicyMap).next_view()

    def action_keys(self) -> None:
        self.query_one("#body").toggle_class("keys")

    def action_pick(self, rows: int) -> None:
        parameters = self.query_one(ParameterList)
        parameters.move_cursor(row=max(parameters.cursor_row + rows, 0))
        parameters.show(self.session)

    def on_data_table_row_selected(self) -> None:
        self.action_edit()

    def action_edit(self) -> None:
        if parameter := self.query_one(ParameterList).selected:
            now = show(self.session.values.get(parameter.name, ""))
            question = f"{parameter.name} ({parameter.allowed}):"
            self.query_one(Prompt).open(question, now, lambda text: self._set(parameter.name, lambda _: text))

    def action_nudge(self, direction: int) -> None:
        if parameter := self.query_one(ParameterList).selected:
            self._set(parameter.name, lambda robot: nudged(parameter, robot.get(parameter.name), direction))

    def action_learning(self) -> None:
        self._set("learning", lambda robot: not robot.get("learning"))

    def _set(self, name: str, value: Callable[[Client], Value]) -> None:
        def change(robot: Client) -> str:
            robot.set(name, value(robot))
            return f"{name} = {show(robot.get(name))} {robot.parameters[name].unit}".strip()

        self.session.ask(change)

    def action_save(self) -> None:
        def save(robot: Client) -> str:
            if robot.status().armed:
                raise TeeterError("Flash is written only with the motors off: hold the robot, press space, then s.")
            robot.save()
            self.session.rebase(robot)
            return "Saved on the board."

        self.session.ask(save)

    def action_revert(self) -> None:
        def revert(robot: Client) -> str:
            robot.revert()
            self.session.rebase(robot)
            return "Back to the saved parameters."

        self.session.ask(revert)

    def action_export(self) -> None:
        self.query_one(Prompt).open("Export to:", self._file, self._export)

    def _export(self, name: str, overwrite: bool = False) -> None:
        self._file, path = name, Path(os.path.expanduser(name))
        if os.path.isfile(path) and not overwrite:
            question = f"{path.name} exists. Replace it? (yes or no):"
            self.query_one(Prompt).open(
                question, "no", lambda answer: self._export(name, True) if answer.lower() in ("y", "yes") else None
            )
        elif name:
            self.session.ask(lambda robot: f"Wrote {export_parameters(robot, path, overwrite)} parameters to {path}.")

    def action_import(self) -> None:
        self.query_one(Prompt).open("Import from:", self._file, self._import)

    def _import(self, name: str) -> None:
        self._file, path = name, Path(os.path.expanduser(name))
        self.session.ask(lambda robot: str(import_parameters(robot, path)))
