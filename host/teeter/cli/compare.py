"""`teeter compare`."""

from typing import Annotated

import typer

from teeter.cli.options import Force, Json, Seed, Task, finite
from teeter.cli.reproduce import PLOTS, Plots, Scheduler, Workers, conduct
from teeter.errors import TeeterError
from teeter.papers.campaign import MAX_AGENTS, Campaign, Report
from teeter.papers.randlov1998 import TASKS as BICYCLES

app = typer.Typer()

DESIGNS = "Subgoal files; or default for a robot, and paper, mended or fast for the bicycle."
SETTING = "Values to try: of alpha, gamma, lambda, epsilon, algorithm, traces or a weight. It may be repeated."
SECONDS = "Simulated seconds for each agent.  [default: 300 for a robot; at most 30000 for the bicycle]"


@app.command()
def compare(
    task: Task,
    designs: Annotated[list[str] | None, typer.Argument(metavar="[DESIGN]...", help=DESIGNS)] = None,
    settings: Annotated[list[str] | None, typer.Option("--set", metavar="NAME=A,B", help=SETTING)] = None,
    seeds: Annotated[int, typer.Option(min=1, max=MAX_AGENTS, help="Agents for each design and setting.")] = 20,
    seconds: Annotated[float | None, typer.Option(min=10, max=1_000_000, callback=finite, help=SECONDS)] = None,
    trials: Annotated[int, typer.Option(min=1, max=100_000, help="The bicycle gives up after this many.")] = 5000,
    changed: Annotated[
        bool, typer.Option("--changed", help="Pretrain the robot's table, then load and wear the robot.")
    ] = False,
    force: Force = False,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
    folder: Plots = PLOTS,
    as_json: Json = False,
) -> None:
    """Learning curves side by side: designs and settings, each over many seeds."""
    from teeter.experiments import comparison
    from teeter.experiments.trials import BicycleTrial, RobotTrial, Trial
    from teeter.experiments.variants import parse_settings, variants
    from teeter.files import Kind, check_target, write_file
    from teeter.robot_file import load_robot

    trial: Trial
    if task not in BICYCLES:
        trial = RobotTrial(load_robot(task), seconds or 300, changed, seed)
    elif changed:
        raise TeeterError("--changed is for a robot: the bicycle always starts from an empty table")
    else:
        trial = BicycleTrial(task, trials, seconds or 30_000)
    named = {name: trial.design(name) for name in designs or [trial.default]}
    chosen = variants(named, parse_settings(settings or []), trial.settings)
    sheet = folder / "compare.csv"

    def run(campaign: Campaign) -> Report:
        check_target(sheet, Kind.COMPARISON, force)
        (result, text, plots), rows = comparison.compare(trial, chosen, campaign)
        write_file(sheet, rows, Kind.COMPARISON, force)
        return Report({"task": task, "csv": str(sheet)} | result, f"{text}\n\nEvery agent's curve: {sheet}", plots)

    conduct(run, Campaign(seeds, seed, workers, scheduler), folder, as_json)
