"""The agents that are compared. Each starts from an empty table, and learns by greedy one-step Q-learning."""

from typing import NamedTuple

import numpy as np

from teeter.agent.design import Condition, Design, Feature, Grid, Learning, Subgoal


def both_ways(sizes: tuple[float, ...]) -> list[float]:
    return sorted([0.0, *sizes, *(-size for size in sizes)])


# What we supplied where the paper is silent, by eye and the same for every robot.
BOXES = {
    "tilt": both_ways((0.02, 0.06, 0.15)),
    "rate": both_ways((1.0,)),
    "speed": both_ways((0.1, 0.3)),
    "position": [0.0],
}
DUTIES = both_ways((0.3, 1.0))
GUESSED_LEAN = {"tilt": 1.0, "rate": 0.05, "speed": 0.5, "position": 0.1}  # rad: how far from balance it is
CATCH_FROM, CATCH_UNTIL = 0.15, 0.05  # rad
FALL_REWARD = -1.0
LEAN_WEIGHT = -2.0

# The fast recipe's.
FINE_DUTIES = both_ways((0.1, 0.28, 0.55, 1.0))
THRESHOLD_COUNTS = {"tilt": 3, "rate": 2, "speed": 3, "position": 2}
GRIDS = 8
SPAN = 0.4  # the thresholds of a state run out where it alone makes this much lean


class Recipe(NamedTuple):
    design: Design
    alpha: float
    gamma: float
    summary: str
    random_weights: bool = False  # draw W afresh for each trial


def _design(*subgoals: Subgoal) -> Design:
    features = {
        "lean_growth": Feature(kind="abs", of=GUESSED_LEAN, change=True),
        "slant": Feature(kind="abs", of={"tilt": 1}),
    }
    learning = Learning.model_validate({"algorithm": "q", "lambda": 0.0})
    return Design(learning=learning, features=features, subgoals=list(subgoals))


def _stand(actions: list[float], grids: list[Grid], heuristic: bool, mirror: str | None = None) -> Subgoal:
    weights = {"lean_growth": LEAN_WEIGHT} if heuristic else {}
    return Subgoal(name="stand", mirror=mirror, actions=actions, grids=grids, weights=weights, fail_reward=FALL_REWARD)


def _boxes(heuristic: bool, hierarchy: bool) -> Design:
    """One grid to a subgoal. The paper's method has both switches on, and its baseline both off."""
    stand = _stand(DUTIES, [Grid(thresholds=BOXES)], heuristic)
    applies, ends = Condition(value="slant", low=CATCH_FROM), Condition(value="slant", high=CATCH_UNTIL)
    catch = stand.model_copy(update={"name": "catch", "applies": applies, "ends": ends})
    return _design(catch, stand) if hierarchy else _design(stand)


def _offset_grid(number: int) -> Grid:
    """A coarse grid over plain states that is finer near zero, and is shifted by its own share of a box."""
    thresholds = {}
    for axis, (name, edges) in enumerate(THRESHOLD_COUNTS.items()):
        steps = np.arange(edges) + ((2 * axis + 1) * number % GRIDS + 0.5) / GRIDS
        places = (steps if name == "tilt" else 2 * steps - edges) / edges  # the mirror keeps the tilt positive
        span = min(SPAN / GUESSED_LEAN[name], 15 if name == "rate" else 1.9)  # within the state's range
        thresholds[name] = (places * np.abs(places) * span).tolist()
    return Grid(rate=1 / GRIDS, thresholds=thresholds)


_FAST = _design(_stand(FINE_DUTIES, list(map(_offset_grid, range(GRIDS))), heuristic=True, mirror="tilt"))

# The alpha and gamma of the first four are each the winner of the same search, which docs/papers.md gives.
RECIPES = {
    "flat": Recipe(_boxes(heuristic=False, hierarchy=False), 0.2, 0.99, "one table, fall penalty only"),
    "paper": Recipe(_boxes(heuristic=True, hierarchy=True), 0.05, 0.5, "catch and stand, each on r + W.N"),
    "flat-heuristic": Recipe(_boxes(heuristic=True, hierarchy=False), 0.1, 0.8, "one table, on r + W.N"),
    "random-weights": Recipe(_boxes(True, True), 0.5, 0.99, "as paper, W drawn for each trial", random_weights=True),
    "fast": Recipe(_FAST, 0.8, 0.5, "8 mirrored grids, on r + W.N"),
}
GROUPS = {"comparison": list(RECIPES)[:4]}
