"""`teeter learn`."""

import math
import signal
import threading
from collections.abc import Generator
from contextlib import ExitStack, closing
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import teeter
from teeter.cli.options import Force, Json, Port, RobotArgument, Seed, report
from teeter.errors import TeeterError

if TYPE_CHECKING:
    from teeter.learning import Lesson

app = typer.Typer()
BARS_SHOWN = 50


@app.command()
def learn(
    robot: RobotArgument,
    subgoals: Annotated[Path | None, typer.Option(metavar="FILE", help="An agent in place of the usual one.")] = None,
    seconds: Annotated[float, typer.Option(metavar="N", help="How long to learn, with the motors on.")] = 60,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="TABLE", help="Also write what it learned here.")
    ] = None,
    force: Force = False,
    port: Port = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Let the robot learn to balance from an empty table. Stand it up whenever it falls.

    Its old table is kept, on the board and in this folder. If it is standing at the end it is left standing, and goes
    on learning. Ctrl-C turns the motors off. On sim and emu a simulated hand stands it up.
    """
    from teeter.agent.builder import empty_table
    from teeter.agent.provenance import check_table_target, write_table
    from teeter.agent.table import seal
    from teeter.learning import SETBACKS, check_ready, keep_old_table, run_trials
    from teeter.link import LinkError
    from teeter.link.reasons import explain
    from teeter.rehearsal import attend, attendant_at
    from teeter.robot_file import load_robot
    from teeter.simulated import ready_files, simulated_board

    if not seconds > 0:
        raise TeeterError(f"--seconds must be more than 0, not {seconds}")
    described = load_robot(robot)
    table = empty_table(described, subgoals)
    if output:
        check_table_target(output, force)
    with ExitStack() as stack:
        if port in ("sim", "emu"):
            board = stack.enter_context(simulated_board(str(port), robot, seed=seed, files=ready_files(None)))
            client, hand = stack.enter_context(teeter.connect(board)), partial(attend, board)
        else:
            client, hand = stack.enter_context(teeter.connect(port)), attendant_at(port)  # type: ignore[assignment]
        check_ready(client, table)
        copy = keep_old_table(client, Path())
        client.upload(table)
        client.set("learning", True)
        if copy:
            typer.echo(f"Its old table is kept. `teeter upload {copy}` brings it back.", err=True)
        try:
            lesson, interrupted = _follow(run_trials(client, seconds, hand, seed), as_json)
            if not (standing := lesson.standing and not interrupted):
                client.stop()
                client.save()
            if output:
                write_table(output, seal(client.peek_table()[:-4]), force)
        except LinkError as error:
            raise TeeterError(f"{error}. If the robot is balancing it goes on, and saves what it learns") from None

    progress, fault = lesson.status.progress, lesson.trials and not lesson.status.armed and lesson.status.last_stop
    result = {
        "falls": progress.falls,
        "standing": standing,
        "seconds": lesson.seconds,
        "trials": [asdict(trial) for trial in lesson.trials.values()],
        "tilt_deg": lesson.tilts,
        "sway_deg": progress.recent_sway_deg,
        "trend": progress.trend,
        "old_table": copy and str(copy),
    }
    ending = "It is standing, and goes on learning." if standing else "The motors are off, and its table is saved."
    if port in ("sim", "emu"):
        ending = "It is standing." if standing else "It is not standing yet."
    text = f"Tilt  {_curve(lesson)}\nFalls in {lesson.seconds:g} s: {progress.falls}. {ending}"
    report(as_json, result, text + f" Wrote {output}." * bool(output))
    if interrupted:
        raise typer.Exit(130)
    if fault and fault not in (*SETBACKS, "stopped"):
        raise TeeterError(f"learning was cut short. {explain(fault)}")
    if not lesson.trials:
        raise TeeterError(f"nobody stood the robot up. {' '.join(map(explain, lesson.status.blockers))}".strip())


def _follow(steps: Generator["Lesson", None, None], as_json: bool) -> tuple["Lesson", bool]:
    """Show each trial as it ends, above a live line. Returns the last step, and whether Ctrl-C ended it."""
    from rich.console import Console
    from rich.live import Live

    interrupted, shown = threading.Event(), 0
    for number in (signal.SIGINT, signal.SIGTERM):  # so that they end it here, and never inside a request
        signal.signal(number, lambda *_: interrupted.set())
    console = Console(stderr=as_json, markup=False, highlight=False, soft_wrap=True)
    console.print("Hold it upright and still, and let go when the motors start. Do so after each fall.")
    with closing(steps), Live(console=console, transient=True, auto_refresh=False) as live:
        for lesson in steps:
            ended = len(lesson.trials) - lesson.status.armed
            for trial in list(lesson.trials.values())[shown:ended]:
                how = "fell" if trial.fell else str(lesson.status.last_stop).replace("_", " ")
                console.print(f"Trial {trial.number}: {how} after {trial.seconds:.1f} s")
            shown = max(shown, ended)
            live.update(_live_lines(lesson), refresh=True)
            if interrupted.is_set():
                break
    return lesson, interrupted.is_set()


def _live_lines(lesson: "Lesson") -> str:
    from teeter.link.progress import bars

    status, count = lesson.status, len(lesson.trials)
    if status.armed:
        now = f"Trial {count}: upright for {lesson.trials[count].seconds:.0f} s"
    elif lesson.held_s:
        now = f"Trial {count + 1}: keep it still, and let go when the motors start"
    else:
        now = f"Trial {count + 1}: lay it down, then stand it up and hold it still"
    upright = bars([trial.seconds for trial in lesson.trials.values()][-BARS_SHOWN:])
    return f"{now}\nTrials  {upright}\nTilt    {_curve(lesson)}"


def _curve(lesson: "Lesson") -> str:
    """A bar for each second, on a logarithmic scale, since the tilt falls a hundredfold."""
    from teeter.link.progress import bars

    tilts = lesson.tilts[-BARS_SHOWN:]
    return f"{bars([math.log1p(50 * tilt) for tilt in tilts])}  {tilts[0]:.2f}° to {tilts[-1]:.2f}°" if tilts else ""
