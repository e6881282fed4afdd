"""`teeter reproduce`. An experiment is a command of `experiments` that hands its module's `run` to `conduct`."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from teeter.cli.options import Json, Seed, progress, report
from teeter.errors import TeeterError
from teeter.papers.campaign import MAX_AGENTS, Campaign, Report

app = typer.Typer()
experiments = typer.Typer(
    help="Run an experiment from one of the two papers, over many agents.",
    no_args_is_help=True,
    subcommand_metavar="EXPERIMENT [OPTIONS]",
)
app.add_typer(experiments, name="reproduce")

Agents = Annotated[int, typer.Option(min=1, max=MAX_AGENTS, help="How many, each with a seed of its own.")]
Workers = Annotated[int | None, typer.Option(min=1, max=1024, help="Agents at a time.  [default: one for each core]")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on the cluster of this Dask scheduler.")]
Plots = Annotated[Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where the plots go.")]
PLOTS = Path("plots")


def conduct(run: Callable[[Campaign], Report], campaign: Campaign, folder: Path, as_json: bool) -> None:
    """Run an experiment under a progress bar, draw its plots and print its report."""
    from matplotlib.figure import Figure

    from teeter.files import write_picture

    folder.mkdir(parents=True, exist_ok=True)
    with progress("Learning") as advance:
        result, text, plots = run(campaign._replace(progress=advance))
    paths = [str(folder / f"{name}.png") for name in plots]
    for path, draw in zip(paths, plots.values(), strict=True):
        figure = Figure(figsize=(9, 3.6), dpi=90, layout="constrained")
        draw(figure)
        write_picture(Path(path), figure)
    result |= {"agents": campaign.agents, "seed": campaign.seed, "plots": paths}
    report(as_json, result, f"{text}\n\nPlots: {', '.join(paths)}")


BicycleRecipe = Annotated[Literal["paper", "fast"], typer.Option(help="The paper's agent, or ours.")]
Steps = Annotated[int, typer.Option(min=1, help="An agent gives up after this many, of 0.01 s.")]
Trials = Annotated[int, typer.Option(min=1, max=1_000_000, help="An agent gives up after this many.")]


@experiments.command()
def bicycle_balance(
    recipe: BicycleRecipe = "paper",
    agents: Agents = 40,
    trials: Trials = 20_000,
    baseline: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, metavar="FILE.c", help="Also compile and time this C program."),
    ] = None,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
    plots: Plots = PLOTS,
    as_json: Json = False,
) -> None:
    """Trials until the bicycle stays up for 1000 s: figures 2 to 4."""
    from teeter.papers.randlov1998 import balance

    run = partial(balance.run, recipe=recipe, max_trials=trials, baseline=baseline)
    conduct(run, Campaign(agents, seed, workers, scheduler), plots, as_json)


@experiments.command()
def bicycle_traces(
    agents: Agents = 30,
    trials: Trials = 20_000,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
    plots: Plots = PLOTS,
    as_json: Json = False,
) -> None:
    """The same against lambda, for both kinds of trace: figure 5."""
    from teeter.papers.randlov1998 import traces

    conduct(partial(traces.run, max_trials=trials), Campaign(agents, seed, workers, scheduler), plots, as_json)


@experiments.command()
def bicycle_goal(
    recipe: Annotated[
        Literal["paper", "mended", "fast"],
        typer.Option(help="The paper's agent, the same mended, or ours with a model."),
    ] = "paper",
    agents: Agents = 12,
    penalty: Annotated[bool, typer.Option(help="Punish riding away from the goal. Without it, it circles.")] = True,
    shaping: Annotated[
        float, typer.Option(min=0, max=1000, help="Times the recipe's shaping reward. 0 is the control.")
    ] = 1,
    heading_alpha: Annotated[
        float, typer.Option(min=0, max=0.5, help="The rate of the paper's heading inputs.")
    ] = 0.01,
    rides: Annotated[int, typer.Option(min=0, help="An agent stops after this many arrivals beyond its first.")] = 100,
    trials: Trials = 20_000,
    steps: Steps = 100_000_000,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
    plots: Plots = PLOTS,
    as_json: Json = False,
) -> None:
    """Riding to a goal 1000 m away: figures 7 to 10, and the paper's two failures."""
    from teeter.papers.randlov1998 import goal
    from teeter.papers.randlov1998.recipes import RECIPES
    from teeter_sim.physics.bicycle import PAPER_SHAPING

    if math.isnan(shaping + heading_alpha):
        raise TeeterError("--shaping and --heading-alpha must be numbers")
    reward = PAPER_SHAPING.times(shaping)._replace(floor=PAPER_SHAPING.floor if penalty else 0)
    setting = goal.Setting(RECIPES[recipe]._replace(heading_alpha=heading_alpha), reward, rides, trials, steps)
    run = partial(goal.run, recipe=recipe, setting=setting)
    conduct(run, Campaign(agents, seed, workers, scheduler), plots, as_json)


HierarchyRecipe = Annotated[
    str,
    typer.Option(
        metavar="NAME", help="flat, paper, flat-heuristic, random-weights, fast; comparison for the first four."
    ),
]
OnRobot = Annotated[str, typer.Option("--robot", metavar="ROBOT", help="A robot file, or a bundled robot's name.")]


@experiments.command()
def hierarchy(
    recipe: HierarchyRecipe = "comparison",
    robot: OnRobot = "kit",
    agents: Agents = 40,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
    plots: Plots = PLOTS,
    as_json: Json = False,
) -> None:
    """Falls until a two-wheeled robot stays up for 20,000 steps, with subgoals and without."""
    from teeter.papers.yan2016 import experiment
    from teeter.robot_file import load_robot

    run = partial(experiment.run, recipe=recipe, robot=load_robot(robot))
    conduct(run, Campaign(agents, seed, workers, scheduler), plots, as_json)
