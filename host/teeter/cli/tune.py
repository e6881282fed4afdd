"""`teeter tune`, and the commands that do its work with files."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

import teeter
from teeter.cli.options import Force, Json, Port, Seed, report
from teeter.errors import TeeterError

app = typer.Typer()
File = Annotated[Path, typer.Argument(metavar="FILE", help="A .toml file.")]


@app.command()
def tune(
    port: Port = None,
    robot: Annotated[str | None, typer.Option(metavar="ROBOT", help="On sim or emu: the robot, if not kit.")] = None,
    table: Annotated[Path | None, typer.Option(metavar="FILE", help="On sim or emu: its table.")] = None,
    seed: Seed = 0,
) -> None:
    """Watch the robot, change its parameters and drive it."""
    simulated = port in ("sim", "emu")
    if (robot or table) and not simulated:
        raise TeeterError("--robot and --table are for --port sim or emu; any other board has its own")
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise TeeterError("tune needs a terminal. From a script, use `teeter get`, `set` and `save`")
    from teeter.rehearsal import attendant_at, trained_board
    from teeter.tuning.app import Tuner
    from teeter.tuning.session import Session

    with ExitStack() as stack:
        device = port
        if port and simulated:
            device = stack.enter_context(trained_board(port, robot or "kit", table, seed, paced=True))
        opened = [stack.enter_context(teeter.connect(device))]  # so that a wrong port is an error, and not a wait
        session = Session(lambda: opened.pop() if opened else teeter.connect(device), attendant_at(port))
        if simulated:
            session.stand_up()
        stack.enter_context(session)
        tuner = Tuner(session)
        tuner.run()
    if session.status and session.status.armed and not simulated:
        print("The robot is still balancing. `teeter stop` turns its motors off.")
    raise typer.Exit(tuner.return_code or 0)


@app.command("export")
def export_file(
    file: File,
    force: Force = False,
    port: Port = None,
    as_json: Json = False,
) -> None:
    """Write the board's parameters, apart from its calibration, to a file."""
    from teeter.tuning.parameter_file import export_parameters

    with teeter.connect(port) as robot:
        count = export_parameters(robot, file, force)
    report(as_json, {"path": str(file), "parameters": count}, f"Wrote {count} parameters to {file}.")


@app.command("import")
def import_file(file: File, port: Port = None, as_json: Json = False) -> None:
    """Set all the parameters in a file, or none, until the next reset unless they are saved."""
    from teeter.tuning.parameter_file import import_parameters

    with teeter.connect(port) as robot:
        done = import_parameters(robot, file)
    report(as_json, {"parameters": done.count, "left_out": done.left_out}, f"{done} `teeter save` keeps them.")


@app.command()
def revert(port: Port = None, as_json: Json = False) -> None:
    """Go back to the saved parameters."""
    with teeter.connect(port) as robot:
        robot.revert()
    report(as_json, {"reverted": True}, "Reverted.")
