"""The commands that talk to a board."""

import sys
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import teeter
from teeter.cli.options import Force, Json, Port, progress, report
from teeter.errors import TeeterError

if TYPE_CHECKING:
    from teeter.link.description import Status

app = typer.Typer()
TableArgument = Annotated[Path, typer.Argument(metavar="TABLE")]


class Which(StrEnum):
    current = "current"
    good = "good"
    previous = "previous"


@app.command()
def status(port: Port = None, as_json: Json = False) -> None:
    """Show the robot's state, every reason why it will not arm, and why it last stopped."""
    with teeter.connect(port) as robot:
        found, (used, free) = robot.status(), robot.memory()
    lines = [*_status_lines(found), ("memory", f"{free} bytes free, {used} in use")]
    result = asdict(found) | {"ram_bytes": used, "free_bytes": free}
    report(as_json, result, "\n".join(f"{label:<14}{text}" for label, text in lines))


def _status_lines(found: "Status") -> list[tuple[str, str]]:
    from teeter.link.reasons import explain

    size = f"{found.table_bytes} bytes at {1 / found.period_s:g} Hz" if found.table_bytes else "none"
    timing = f"at most {found.tick_us_max} us, jitter {found.jitter_us_max} us, {found.late_ticks} late"
    lines = [
        ("state", found.state),
        *(("will not arm", explain(name)) for name in found.blockers),
        *(("waiting", explain(name)) for name in found.waits),
        ("last stop", found.last_stop and explain(found.last_stop)),
        ("shook at", found.shaking_hz and f"{found.shaking_hz:.1f} Hz"),
        ("can drive", found.max_speed and f"at {found.max_speed:.2f} m/s, or turn at {found.max_turn:.1f} rad/s"),
        ("board", f"{found.chip}, {found.imu or 'no IMU'}, {found.imu_errors} failed reads"),
        ("IMU", "unknown_imu" in found.blockers and found.imu_problem),
        ("table", f"{size}; room for {found.table_capacity} bytes" + "; learning not saved yet" * found.unsaved),
        ("progress", found.table_bytes and f"{found.progress}  {found.progress.bars()}".strip()),
        ("learning", found.worse and "frozen, since it made the robot worse; stop it to get the last good table back"),
        ("learning", found.rollbacks and f"made the robot worse, so the last good table is back ({found.rollbacks}x)"),
        ("flash", found.flash_failed and "the last save failed: keep what was learned with `teeter download`"),
        ("program", found.program),
        *(("", line) for line in (found.traceback or "").splitlines()),
        ("tilt", found.tilt_rad is not None and f"{found.tilt_rad:.3f} rad"),
        ("battery", found.battery_v and f"{found.battery_v:.2f} V"),
        ("tick", timing),
        ("link", f"{found.lost_samples} samples lost, {found.bad_frames} bad frames"),
    ]
    return [(label, str(text)) for label, text in lines if text]


@app.command()
def arm(port: Port = None, as_json: Json = False) -> None:
    """Start balancing. Hold the robot upright first."""
    with teeter.connect(port) as robot:
        robot.arm()
    report(as_json, {"armed": True}, "Armed.")


@app.command()
def stop(port: Port = None, as_json: Json = False) -> None:
    """Turn the motors off. The robot will fall over; `teeter program end` leaves it standing."""
    with teeter.connect(port) as robot:
        robot.stop()
    report(as_json, {"armed": False}, "Stopped.")


@app.command()
def upload(
    table: TableArgument,
    force: Annotated[
        bool, typer.Option("--force", help="Take a table that is for another robot, or does not stand.")
    ] = False,
    port: Port = None,
    as_json: Json = False,
) -> None:
    """Give the robot a table. What it had learned stays on the board as a copy."""
    from teeter.agent.table import Table
    from teeter.robot.identity import identified
    from teeter.training.suitability import check_suits

    data = bytes(loaded := Table.load(table))
    with teeter.connect(port, trained=False) as robot, progress("Uploading") as show:
        if loaded.is_robot and not force:  # the board itself refuses the bicycle's
            identity = identified(robot.identity())
            try:
                check_suits(loaded, identity)
            except TeeterError as error:
                raise TeeterError(f"{table} was not uploaded: {error}, or add --force") from None
        robot.upload(data, show)
    report(as_json, {"table_bytes": len(data)}, f"Uploaded {table} ({len(data)} bytes).")


@app.command()
def download(
    table: TableArgument,
    which: Annotated[
        Which, typer.Option(help="good: the last that proved itself. previous: from before an upload or a rollback.")
    ] = Which.current,
    force: Force = False,
    port: Port = None,
    as_json: Json = False,
) -> None:
    """Copy the robot's table, with what it has learned, to a file."""
    from teeter.agent.provenance import check_table_target, write_table

    check_table_target(table, force)
    with teeter.connect(port) as robot, progress("Downloading") as show:
        data = robot.download(which.value, show)
    write_table(table, data, force)
    report(as_json, {"path": str(table), "table_bytes": len(data)}, f"Wrote {table} ({len(data)} bytes).")


@app.command()
def get(name: Annotated[str | None, typer.Argument()] = None, port: Port = None, as_json: Json = False) -> None:
    """Show one parameter's value, or all of them, each with its range and its meaning."""
    from teeter.link.description import show
    from teeter.tuning.meanings import meaning

    with teeter.connect(port) as robot:
        values = robot.get() if name is None else {name: robot.get(name)}
        width = max(map(len, values))
        about = {key: f"{robot.parameters[key].allowed}. {meaning(key)}".strip() for key in values}
    lines = [f"{key:<{width}}  {show(value):<12} {about[key]}" for key, value in values.items()]
    report(as_json, values, "\n".join(lines) if name is None else show(values[name]))
    if name and not as_json:
        print(about[name], file=sys.stderr)  # a script gets the value alone


@app.command("set", context_settings={"ignore_unknown_options": True})  # so that a value may be negative
def set_parameter(name: str, value: str, port: Port = None, as_json: Json = False) -> None:
    """Change a parameter, until the next reset unless it is saved."""
    from teeter.link.description import show

    with teeter.connect(port) as robot:
        robot.set(name, value)
        taken = robot.get(name)
        text = f"{name} = {show(taken)} {robot.parameters[name].unit}"
    report(as_json, {name: taken}, text.strip())


@app.command()
def save(port: Port = None, as_json: Json = False) -> None:
    """Write the parameters and what has been learned to the board's flash. Stop the robot first."""
    with teeter.connect(port) as robot:
        robot.save()
    report(as_json, {"saved": True}, "Saved.")
