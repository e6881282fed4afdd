"""`teeter train`, `subgoals`, `evaluate` and `demo`."""

import time
from pathlib import Path
from typing import Annotated, Any

import typer

from teeter.cli.options import Force, Json, Seed, finite, progress, report
from teeter.errors import TeeterError
from teeter.papers.randlov1998 import TASKS as BICYCLES

app = typer.Typer()

Subject = Annotated[
    str, typer.Argument(metavar="ROBOT", help="A robot file, a bundled robot such as kit, bicycle or bicycle-goal.")
]
ROWS = (
    ("tilt RMS, degrees", "tilt_rms_deg", 1),
    ("position RMS, cm", "position_rms_m", 100),
    ("heading RMS, degrees", "heading_rms_deg", 1),
    ("duty RMS, %", "duty_rms", 100),
    ("duty change RMS, %", "duty_change_rms", 100),
    ("largest push, N s", "largest_push_ns", 1),
)


@app.command()
def train(
    robot: Subject,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="TABLE", help="The table to write.")],
    subgoals: Annotated[Path | None, typer.Option(help="A subgoal file, in place of the default agent.")] = None,
    rate: Annotated[int | None, typer.Option(min=100, max=500, help="Ticks a second.  [default: 200]")] = None,
    curve: Annotated[Path | None, typer.Option(metavar="PICTURE", help="Draw how a robot's table learned.")] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace a table that has learned, and write one that does not stand.")
    ] = False,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Pretrain a table in simulation, on many robots like the described one."""
    from teeter.agent.design import Design
    from teeter.agent.provenance import check_table_target, stamped, write_table
    from teeter.files import Kind, check_target
    from teeter.toml_file import read_toml

    check_table_target(output, force)
    if curve and robot in BICYCLES:
        raise TeeterError("--curve is for robots; `teeter compare bicycle` draws the bicycle's")
    if curve:
        check_target(curve, Kind.PICTURE, force)
    design = read_toml(subgoals, Design) if subgoals else None
    started = time.perf_counter()
    result: dict[str, Any] = {"table": str(output)}
    with progress("Training") as advance:
        if robot in BICYCLES:
            from teeter.papers.randlov1998 import tasks as bicycle

            ridden = (
                bicycle.train_design(robot, design, seed, advance) if design else bicycle.train(robot, seed, advance)
            )
            table, verdict = stamped(ridden), ""
        else:
            from teeter.robot_file import load_robot
            from teeter.training import practice as training
            from teeter.training.report import Curve, in_words, limits
            from teeter.training.suitability import stands_often_enough

            described = load_robot(robot)
            drawn = Curve(described, seed)
            table = training.train(
                described, design, seed, rate, progress=advance, watch=drawn.watch if curve else None
            )
            result |= training.check(described, table, seed) | limits(described, table)
            stood, verdict = result["stood"], "\n" + in_words(result)
            if curve:  # also of a table that falls, since the curve may show why
                drawn.add(drawn.practised, table)
                drawn.draw(curve, force)
                result["curve"] = drawn.points
            if not (force or stands_often_enough(stood, training.CHECK_RUNS)):
                raise TeeterError(
                    f"the table stood in only {stood} of {training.CHECK_RUNS} simulated runs, so it was not written. "
                    f"Check the {'subgoal' if subgoals else 'robot'} file, or add --force to write it anyway"
                )
            table = stamped(table, stood=stood, runs=training.CHECK_RUNS)
    write_table(output, bytes(table), force)
    result |= {"table_bytes": len(table), "seconds": time.perf_counter() - started}
    report(as_json, result, f"Wrote {output}, {len(table) / 1024:.1f} KB, in {result['seconds']:.1f} s.{verdict}")


@app.command()
def subgoals(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The subgoal file to write.")],
    robot: Annotated[str | None, typer.Argument(hidden=True)] = None,  # the agent is the same for all
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write the default agent as a subgoal file, to edit and give to `learn` or `train`."""
    from teeter.agent.default_design import default_design
    from teeter.agent.design_file import design_text
    from teeter.files import Kind, write_file

    heading = (
        "Teeter's default agent. docs/agent.md says what each part is for, and docs/subgoals.md what each key means."
    )
    write_file(output, design_text(default_design(), heading).encode(), Kind.SUBGOALS, force)
    report(as_json, {"file": str(output)}, f"Wrote {output}. Edit it, and give it to `teeter train --subgoals`.")


@app.command()
def evaluate(
    robot: Subject,
    table: Annotated[Path, typer.Argument(metavar="TABLE")],
    runs: Annotated[int | None, typer.Option(min=1, max=10_000, help="[default: 100; 10 in MuJoCo]")] = None,
    seconds: Annotated[float, typer.Option(min=1, max=86_400, callback=finite, help="The length of a run.")] = 60.0,
    spread: Annotated[
        float, typer.Option(min=0, max=0.6, callback=finite, help="How far each figure may be from the file's.")
    ] = 0.25,
    changed: Annotated[bool, typer.Option("--changed", help="The conditions load and wear together.")] = False,
    condition: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Such as late, flex or slope. Give several to combine them."),
    ] = None,
    practice: Annotated[
        float, typer.Option(min=0, max=86_400, callback=finite, help="Seconds of learning before each run.")
    ] = 0.0,
    mujoco: Annotated[bool, typer.Option("--mujoco", help="Use MuJoCo's physics in place of ours.")] = False,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Run a table on robots that it has not seen, beside the same table frozen, its hint alone and a tuned LQR."""
    from teeter.agent.table import Table

    loaded, runs = Table.load(table), runs or (10 if mujoco else 100)
    with progress("Evaluating") as advance:
        if robot in BICYCLES:
            from teeter.papers.randlov1998 import tasks as bicycle

            result, text = bicycle.evaluate(robot, loaded, runs, seed, advance)
        else:
            from teeter.robot_file import load_robot
            from teeter.training import evaluation

            described, named = (
                load_robot(robot),
                tuple(dict.fromkeys([*evaluation.CHANGED * changed, *(condition or ())])),
            )
            conditions = evaluation.Conditions(runs, seconds, spread, named, practice, mujoco, seed)
            result = evaluation.evaluate(described, loaded, conditions, advance)
            text = _comparison(result, f"stood {seconds:g} s")
            if not named:
                result["conditions"] = evaluation.survey(described, loaded, conditions)
                text += "\n\n" + _survey(result["conditions"])
    report(as_json, result, text)


def _cell(figures: dict[str, Any], key: str, scale: float) -> str:
    return "-" if figures[key] is None else f"{figures[key] * scale:.2f}"


def _comparison(columns: dict[str, dict[str, Any]], stood: str) -> str:
    rows = [["", *columns], [stood, *(f"{each['stood']}/{each['runs']}" for each in columns.values())]]
    rows += [[label, *(_cell(each, key, scale) for each in columns.values())] for label, key, scale in ROWS]
    widths = [max(len(name), 6) + 2 for name in columns]
    return "\n".join(f"{label:22}" + "".join(map(str.rjust, cells, widths)) for label, *cells in rows)


def _survey(conditions: dict[str, dict[str, dict[str, Any]]]) -> str:
    shown = ROWS[0], ROWS[1], ROWS[3]
    rows = [["table / lqr", "stood", "tilt, degrees", "position, cm", "duty, %"]]
    for name, both in conditions.items():
        stood = " / ".join(str(each["stood"]) for each in both.values()) + f" of {both['table']['runs']}"
        cells = (" / ".join(_cell(each, key, scale) for each in both.values()) for _, key, scale in shown)
        rows.append([name, stood, *cells])
    return "\n".join(f"{label:14}" + "".join(f"{cell:>16}" for cell in cells) for label, *cells in rows)


@app.command()
def demo(
    picture: Annotated[Path, typer.Option("--output", "-o", help="The picture to draw.")] = Path("teeter-demo.png"),
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Train a table, upload it to a simulated board, push the robot and draw what happened."""
    from teeter.demo import run_demo

    result = run_demo(picture, seed, say=lambda text: None if as_json else print(text, flush=True))
    text = (
        f"{'It stayed up' if result['stood'] else 'It fell'}: it leaned at most {result['peak_tilt_deg']:.1f} degrees, "
        f"and ended {abs(result['final_position_m']) * 100:.1f} cm from where it began.\n"
        f"{result['samples']} samples came and {result['lost_samples']} were lost; "
        f"learning on the board changed {result['cells_changed']} cells.\nThe picture is {picture}."
    )
    report(as_json, result, text)
    raise typer.Exit(0 if result["stood"] else 1)
