"""`teeter run` and `teeter program`."""

import codecs
import math
from contextlib import ExitStack, suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import teeter
from teeter.cli.options import Json, Port, Seed, report
from teeter.errors import TeeterError

if TYPE_CHECKING:
    from teeter.link.client import Client
    from teeter.link.description import Status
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
        before = room_of(client, port)
        if path and not before:
            raise TeeterError("--path needs a simulated robot in a room: --port sim or emu, or `teeter serve --room`")
        if client.board and client.description.chip.startswith("rp2"):  # an ESP32 compiles only while it is stopped
            client.arm()
        elif not (as_json or client.board or client.status().armed):
            typer.echo("The robot is not balancing. Lay it down and stand it up to arm it.", err=True)
        watch = _Watch(client, as_json)
        watch.follow(start_program(client.link, source, leased=True), limit_s)
        room = room_of(client, port)
    if room and before:
        room["bumps"] -= before["bumps"]
        watch.problems += [f"The robot hit a wall ({room['bumps']}x)."] * bool(room["bumps"])
        if path:
            draw_room(room, path)
    traceback = watch.status.traceback and watch.status.traceback.replace('"<run>"', f'"{file}"')
    if as_json:
        result: dict = {"program": watch.state, "output": watch.printed, "traceback": traceback}
        result |= {"armed": watch.status.armed, "problems": watch.problems, "seconds": round(watch.seconds, 3)}
        place = {"room": {name: room[name] for name in ("x", "y", "heading", "bumps")}} if room else {}
        report(as_json, result | place, "")
    if complaints := [*filter(None, [traceback]), *watch.problems]:
        typer.echo("\n".join(complaints), err=True)
        raise typer.Exit(1)


class _Watch:
    """Follows a program, and notes what goes wrong with the robot meanwhile."""

    def __init__(self, client: "Client", as_json: bool) -> None:
        self._client, self._as_json = client, as_json
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self.status: Status = client.status()
        self.printed = ""  # with --json
        self.problems: list[str] = []

    def follow(self, run: "Run", limit_s: float) -> None:
        """Until it ends, its time is up or Ctrl-C is pressed."""
        client = self._client
        began, looked, ended = client.time, -math.inf, False
        must_arm = bool(client.board) and not self.status.armed
        try:
            for piece in run.output():
                self._show(piece)
                if client.time - looked >= LOOK_S:
                    looked = client.time
                    self._look()
                if must_arm and not self.status.program_loading:
                    must_arm = False
                    client.arm()
                if client.time - began >= limit_s and not ended:
                    ended = True
                    run.end()
        except (KeyboardInterrupt, BrokenPipeError):
            ended = True
            run.end()
            with suppress(KeyboardInterrupt):
                for _ in run.output():
                    pass
        self._look()
        self.state, self.seconds = run.state, client.time - began
        if run.state in ENDINGS and not (run.state == "ended" and ended):
            self.problems.append(ENDINGS[run.state])

    def _show(self, piece: bytes) -> None:
        if self._as_json:
            self.printed = (self.printed + self._decode(piece))[-KEPT_CHARACTERS:]
        else:
            print(self._decode(piece), end="", flush=True)

    def _look(self) -> None:
        from teeter.link.reasons import explain
        from teeter.link.requests import Refusal

        with suppress(Refusal):  # the program has taken all the memory, and is about to fail
            before, self.status = self.status, self._client.status()
            stop = self.status.last_stop
            if not self.status.armed and (before.armed or stop != before.last_stop) and stop and stop != "stopped":
                self.problems.append(f"The robot stopped balancing ({stop}). {explain(stop)}")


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
