"""`teeter bench`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from teeter.cli.options import Json, Port, Seed, progress, report

app = typer.Typer()

WHAT = "tick, on a board; bicycle, beside a C program; or train, pilot, gymnasium, startup: these four if omitted."
CLOCKS = {
    "cycles": "Counted in cycles of the emulated RP2040 at 125 MHz. A real one also waits for its flash.",
    "board": "By the board's own clock. Only emu can time the agent apart from the rest.",
    "nominal": "sim gives each statement a nominal time and has no heap: measure on emu or on a board.",
}
ROWS = {
    "rate_hz": "ticks a second",
    "tick_us_max": "worst tick, us",
    "tick_us_mean": "mean tick, us",
    "agent_us_max": "agent in one tick, us",
    "decision_us_max": "agent for one decision, us",
    "jitter_us_max": "jitter, us",
    "missed_ticks": "missed ticks",
    "lost_samples": "lost samples",
    "allocated_bytes": "allocated, bytes",
    "ram_bytes": "heap in use, bytes",
    "table_bytes": "table, bytes",
}


@app.command()
def bench(
    what: Annotated[str | None, typer.Argument(metavar="[WHAT]", help=WHAT)] = None,
    port: Port = None,
    robot: Annotated[str, typer.Option(metavar="ROBOT", help="The robot to simulate.")] = "kit",
    table: Annotated[
        Path | None, typer.Option(help="For tick on sim or emu: its table. One is trained when omitted.")
    ] = None,
    seconds: Annotated[float, typer.Option(min=0.1, max=600, help="For tick: how long to measure.")] = 4.0,
    profile: Annotated[bool, typer.Option("--profile", help="On emu: list the worst tick by function.")] = False,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Measure how long things take."""
    from teeter.agent.table import Table
    from teeter.benchmarks.tick import bench_tick
    from teeter.robot_file import load_robot

    if what == "bicycle":
        from teeter.benchmarks import bicycle

        with progress("Measuring") as show:
            speeds = bicycle.bench_bicycle(seed, show)
        report(as_json, speeds, bicycle.describe(speeds))
        return
    if what != "tick":
        from teeter.benchmarks.host import describe, run

        with progress("Measuring") as show:
            timings = run(what, load_robot(robot), seed, show)
        report(as_json, {"benchmarks": [timing._asdict() for timing in timings]}, describe(timings))
        return
    result = bench_tick(port, load_robot(robot), Table.load(table) if table else None, seconds, seed)
    report(as_json, result, _describe_tick(result, profile))


def _describe_tick(result: dict[str, Any], profile: bool) -> str:
    lines = [f"{label:30}{result[key]:>10}" for key, label in ROWS.items() if result.get(key) is not None]
    lines += ["", CLOCKS[result["clock"]]]
    if not result["armed"]:
        lines.append("The robot was not armed, so the agent did not run. Stand it up and arm it first.")
    if profile and "profile" in result:
        lines += ["", "The worst tick, in us of each function without those that it calls:"]
        lines += [f"{name:30}{own_us:>10}" for name, own_us in result["profile"].items()]
    return "\n".join(lines)
