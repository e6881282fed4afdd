"""`teeter run` and `teeter program`."""

import codecs
import math
from collections.abc import Callable
from contextlib import ExitStack, suppress
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import teeter
from teeter.cli.options import Json, Port, Seed, report
from teeter.errors import TeeterError

if TYPE_CHECKING:
    from teeter.link.client import Client
    from teeter.link.program import Run

app = typer.Typer()

KEPT_CHARACTERS = 1 << 20  # of what it prints, for --json
LOOK_S = 0.2  # between two looks at the robot
ENDING_S = 3.0
ENDINGS = {
    "ended": "The program was ended early: by another client, or because this one went unheard for too long.",
    "replaced": "Another client started a program in its place.",
    "restarted": "The board restarted.",
}


@app.command()
def run(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A program with `async def main(robot)`.")],
    port: Port = None,
    seconds: Annotated[float | None, typer.Option(metavar="N", help="End it after this long.")] = None,
    robot: Annotated[str, typer.Option(metavar="ROBOT", help="On sim and emu: the robot to simulate.")] = "kit",
    table: Annotated[Path | None, typer.Option(metavar="FILE", help="On sim and emu: its table.")] = None,
    path: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="Draw the path of a simulated robot in its room.")
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Try a program now, and show what it prints. It ends with this command, and the robot goes on balancing.

    It does not arm a real robot. On sim and emu, the robot is armed for it, in a room with walls and distance sensors.
    It fails if the program does, or if the robot falls or hits a wall.
    """
    from teeter.install.program_files import PROGRAM, program_files
    from teeter.link.opening import open_client
    from teeter.link.program import start_program
    from teeter.rehearsal import board_in_room, draw_room, room_of

    if not (limit_s := math.inf if seconds is None else seconds) > 0:
        raise TeeterError(f"--seconds must be more than 0, not {seconds}")
    modules = program_files(file)
    source = modules.pop(PROGRAM)
    with ExitStack() as stack:
        if port in ("sim", "emu"):
            board = stack.enter_context(board_in_room(port, robot, table, seed, modules))
            client = stack.enter_context(teeter.connect(board))
        else:
            client = stack.enter_context(open_client(port))
        watch = _Watch(client, partial(room_of, client, port), as_json)
        if path and not watch.room:
            raise TeeterError("--path needs a simulated robot in a room: --port sim or emu, or `teeter serve --room`")
        if client.board and client.description.chip.startswith("rp2"):  # an ESP32 compiles only while it is stopped
            client.arm()
        elif not (as_json or client.board or client.status().armed):
            typer.echo("The robot is not balancing. Lay it down and stand it up to arm it.", err=True)
        began = client.time
        watch.follow(started := start_program(client.link, source, leased=True), began + limit_s)
        status, taken_s = client.status(), client.time - began
    if path and watch.room:
        draw_room(watch.room, path)
    traceback = status.traceback and status.traceback.replace('"<run>"', f'"{file}"')
    if as_json:
        result = {"program": started.state, "output": watch.printed, "traceback": traceback, "armed": status.armed}
        room = {"room": {name: watch.room[name] for name in ("x", "y", "heading", "bumps")}} if watch.room else {}
        report(as_json, {**result, "problems": watch.problems, "seconds": round(taken_s, 3), **room}, "")
    if traceback:
        typer.echo(traceback, err=True)
    if traceback or watch.problems:
        raise typer.Exit(1)


class _Watch:
    """Follows a program, and says what goes wrong with the robot as it happens."""

    def __init__(self, client: "Client", find_room: Callable[[], dict | None], as_json: bool) -> None:
        self._client, self._find_room, self._as_json = client, find_room, as_json
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self._status, self._end_s = client.status_words(), math.inf
        self.room = find_room()
        self.printed = ""  # with --json
        self.problems: list[str] = []

    def follow(self, run: "Run", end_s: float) -> None:
        """Until it ends, its time is up or Ctrl-C is pressed."""
        client, looked_s, self._end_s = self._client, -math.inf, end_s
        must_arm = bool(client.board) and not client.status_words().armed
        try:
            for piece in run.output():
                self._show(piece)
                if client.time - looked_s >= LOOK_S or must_arm:
                    looked_s = client.time
                    self._look()
                if must_arm and not self._status.program_loading:
                    must_arm = False
                    client.arm()
                if client.time >= self._end_s:
                    run.end()
        except (KeyboardInterrupt, BrokenPipeError):
            self._end_s = -math.inf
            run.end()
            with suppress(KeyboardInterrupt):
                for _ in run.output():
                    pass
        self._look()
        if run.state in ENDINGS and not (run.state == "ended" and client.time >= self._end_s):
            self._complain(ENDINGS[run.state])

    def _show(self, piece: bytes) -> None:
        if self._as_json:
            self.printed = (self.printed + self._decode(piece))[-KEPT_CHARACTERS:]
        else:
            print(self._decode(piece), end="", flush=True)

    def _look(self) -> None:
        from teeter.link.reasons import explain, stop_name
        from teeter.link.requests import Refusal

        before, room = self._status, self.room
        with suppress(Refusal):  # the program has taken all the memory, and is about to fail
            self._status = self._client.status_words()
        self.room = room and self._find_room()
        if room and self.room and self.room["bumps"] > room["bumps"]:
            self._complain("The robot hit a wall.")
        stop = stop_name(self._status.last_stop)
        is_news = not self._status.armed and (before.armed or self._status.last_stop != before.last_stop)
        if is_news and stop and stop != "stopped":
            self._complain(f"The robot fell, as its motors went off ({stop}). {explain(stop)}")
            if self._client.board:  # nobody is there to stand it up
                self._end_s = min(self._end_s, self._client.time + 1)

    def _complain(self, problem: str) -> None:
        if problem not in self.problems:
            self.problems.append(problem)
            typer.echo(problem, err=True)


class Action(StrEnum):
    show = "show"
    start = "start"
    pause = "pause"
    end = "end"


@app.command()
def program(
    action: Annotated[Action, typer.Argument()] = Action.show, port: Port = None, as_json: Json = False
) -> None:
    """Show, start, pause or end the robot's program. The robot is left standing.

    `start` resumes a paused program, or else starts the installed one. `show` gives its last prints and its traceback.
    """
    from teeter.link.program import program_prints

    with teeter.connect(port) as robot:
        if action != Action.show:
            getattr(robot, f"{action.value}_program")()
        deadline = robot.time + ENDING_S
        while (status := robot.status()).program in ("running", "paused") and action == Action.end:
            if robot.time > deadline:
                raise TeeterError("the program catches every exception and will not end, but it can no longer drive")
            robot.wait(0.05)
        output = program_prints(robot.link) if action == Action.show else ""
    lines = (output.rstrip("\n"), status.traceback, f"Program: {status.program or 'none'}.")
    result = {"program": status.program, "output": output, "traceback": status.traceback, "armed": status.armed}
    report(as_json, result, "\n".join(filter(None, lines)))
