"""Section 4 of Yan and Yang: falls until the robot stays up for 20,000 steps. Figures 2 to 7."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from teeter.errors import TeeterError
from teeter.papers.campaign import Campaign, Report, columns, median, median_interval, shown
from teeter.papers.yan2016 import figures
from teeter.papers.yan2016.agents import MAX_TRIALS, Life, live
from teeter.papers.yan2016.recipes import GROUPS, RECIPES
from teeter.robot_file import Robot

PAPER_FALLS = {"flat": 108, "paper": 84}
PAPER_SETTLE_STEPS = 350


def _named(recipe: str) -> Sequence[str]:
    if recipe not in RECIPES | GROUPS:
        raise TeeterError(f"there is no recipe {recipe}; there are {', '.join(RECIPES | GROUPS)}")
    return GROUPS.get(recipe, [recipe])


def run(campaign: Campaign, recipe: str, robot: Robot) -> Report:
    names = _named(recipe)
    lives = dict(zip(names, campaign.run(partial(live, robot), [RECIPES[name] for name in names]), strict=True))
    results = {name: _summary(name, each) for name, each in lives.items()}
    rows = [["", "learned", "falls", "95%", "paper", "settled", "steps", "tilt, deg", "drift, cm"]]
    rows += [_row(name, result) for name, result in results.items()]
    text = (
        f"Our reading of the paper, on {robot.name}: medians of {campaign.agents} agents.\n\n{columns(rows)}\n\n"
        f"Falls: until 20,000 steps upright. Steps: to settle from a lean (the paper: about {PAPER_SETTLE_STEPS})."
        + "".join(f"\n{name}: {RECIPES[name].summary}" for name in names)
    )
    plots = {f"hierarchy-{recipe}-falls": partial(figures.draw_falls, lives)}
    if watched := figures.typical_traces({name: lives[name] for name in names[:2]}):
        plots[f"hierarchy-{recipe}-states"] = partial(figures.draw_states, watched)
        plots[f"hierarchy-{recipe}-values"] = partial(figures.draw_values, watched)
    result = {"recipes": results} if recipe in GROUPS else results[recipe]
    return Report({"recipe": recipe, "robot": robot.name, **result}, text, plots)


def _summary(name: str, lives: list[Life]) -> dict[str, Any]:
    falls, learned = [life.falls for life in lives], [life for life in lives if life.falls is not None]
    settled = [life.settle_steps for life in lives if life.settle_steps is not None]
    return {
        "falls": falls,
        "median_falls": median(falls),
        "median_falls_interval": median_interval(falls),
        "paper_falls": PAPER_FALLS.get(name),
        "settle_steps": [life.settle_steps for life in lives],
        "median_settle_steps": float(np.median(settled)) if settled else None,
        "tilt_rms_deg": float(np.degrees(np.median([life.tilt_rms for life in learned]))) if learned else None,
        "position_rms_m": float(np.median([life.position_rms for life in learned])) if learned else None,
        "alpha": RECIPES[name].alpha,
        "gamma": RECIPES[name].gamma,
    }


def _row(name: str, result: dict[str, Any]) -> list[str]:
    never, interval, drift = f">{MAX_TRIALS}", result["median_falls_interval"], result["position_rms_m"]
    learned, settled = (
        f"{sum(count is not None for count in result[key])}/{len(result[key])}" for key in ("falls", "settle_steps")
    )
    return [
        name,
        learned,
        shown(result["median_falls"], never),
        "-".join(shown(end, never) for end in interval) if interval else "-",
        shown(result["paper_falls"]),
        settled,
        shown(result["median_settle_steps"]),
        shown(result["tilt_rms_deg"] and round(result["tilt_rms_deg"], 1)),
        shown(drift and round(100 * drift, 1)),
    ]
