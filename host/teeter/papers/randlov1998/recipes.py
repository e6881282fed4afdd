"""The bicycle's agents, as data: the paper's, the mended and the fast one."""

import math
from typing import Literal, NamedTuple

import numpy as np
from scipy.linalg import solve_discrete_are

from teeter.agent.builder import assemble
from teeter.agent.design import Design, Feature, Grid, Learning, Subgoal
from teeter.agent.table import Table
from teeter.errors import TeeterError
from teeter.robot.task import Task
from teeter_firmware.agent.memory import MAX_TRACES
from teeter_firmware.agent.plan import BICYCLE
from teeter_sim.loops.bicycle import STATES
from teeter_sim.physics.bicycle import ACTIONS, FALL_TILT, STEP_S, WHEELBASE, Bicycle

# The paper's thresholds, each with its negative and zero.
BOXES = {"theta": (0.2, 1), "theta_dot": (2,), "omega": (0.06, 0.15), "omega_dot": (0.25, 0.5), "omega_ddot": (2,)}
HEADING_INPUTS = 20
OUTPUTS = np.linspace(-1, 1, len(ACTIONS)).tolist()

# For each state of the offset grids: how far from zero its thresholds go, and how many a grid has.
TILES = {"theta": (0.25, 2), "theta_dot": (0.9, 3), "omega": (0.11, 3), "omega_dot": (0.13, 2)}
AHEAD, ALL_ROUND = (0.33, 2), (math.pi, 6)  # the same for the heading
TILINGS = 8
COSTS = {"omega": 4.2, "omega_dot": 0.8, "psi_goal": 0.85}  # of one unit, where a whole action costs 1
WIDEST_AIM = 0.38  # rad: any larger heading error counts as this, so that no turn is worth a fall


class Recipe(NamedTuple):
    """The defaults are the paper's."""

    tiles: bool = False  # eight offset grids in place of the boxes
    mirror: bool = False  # left and right share one half of a table
    potential: bool = False  # the agent is rewarded as a potential from a linear model falls
    alpha: float = 0.5
    shared_alpha: float = 0.0
    epsilon: float = 0.0
    gamma: float = 0.99
    lambda_: float = 0.95
    traces: Literal["replacing", "accumulating"] = "replacing"
    heading_alpha: float = 0.01  # the rate of the paper's heading inputs
    shaping: float = 1.0  # times the paper's shaping reward
    headings: tuple[float, int] = AHEAD  # in the offset grids
    rests: bool = False  # see `rest`


PAPER = Recipe()
FAST = Recipe(True, True, True, alpha=0.008, shared_alpha=0.09, epsilon=0.25, gamma=0, lambda_=0)
TILED = Recipe(tiles=True, mirror=True, alpha=0.05)  # it balances in about a hundred trials, with no model
MENDED = Recipe(True, alpha=0.01, shared_alpha=0.01, epsilon=0.3, shaping=20, headings=ALL_ROUND, rests=True)
RECIPES = {"paper": PAPER, "mended": MENDED, "fast": FAST}


def rest(table: Table, recipe: Recipe, arrived: bool) -> None:
    """Once it has found the goal it stops exploring, and learns only in a ride that follows a failure, and slowly."""
    share = 0 if arrived else 0.1
    table.tune(epsilon=0, alpha=share * recipe.alpha, shared_alpha=share * recipe.shared_alpha)


def empty_table(recipe: Recipe, goal: bool) -> Table:
    """A table of zeros, for riding to a goal or only for balancing."""
    return bicycle_table(design(recipe, goal), goal)


def bicycle_table(design: Design, goal: bool) -> Table:
    """The bicycle goes by an action's place in the list, so the numbers that a design lists make no difference."""
    for subgoal in design.subgoals:
        if subgoal.channel != "drive" or len(subgoal.actions) != len(ACTIONS):
            raise TeeterError(
                f"the subgoal {subgoal.name} does not suit the bicycle, which has one channel, drive, and "
                f"{len(ACTIONS)} actions; examples/bicycle.toml shows one that does"
            )
    subgoals = [subgoal.model_copy(update={"actions": OUTPUTS}) for subgoal in design.subgoals]
    task = Task(BICYCLE, STATES, round(STEP_S * 1e6), 1, {}, {"robot": "bicycle-goal" if goal else "bicycle"})
    return assemble(design.model_copy(update={"subgoals": subgoals}), task)


def design(recipe: Recipe, goal: bool) -> Design:
    states = [*TILES, "psi_goal"] if goal else list(TILES)
    mirror = ("psi_goal" if goal else "omega") if recipe.mirror else None
    heading_rate = min(1, recipe.heading_alpha / recipe.alpha)
    grids = _tiles(states, mirror, recipe.headings) if recipe.tiles else _boxes(goal, heading_rate)
    learning = {name.rstrip("_"): value for name, value in recipe._asdict().items() if name in Learning.model_fields}
    learning |= {"trace_limit": MAX_TRACES // len(grids), "trace_cut": 1 / 4096}  # as many and as small as can be kept
    ride = Subgoal(
        name="ride",
        mirror=mirror,
        actions=OUTPUTS,
        grids=grids,
        weights={"growth": -7.9} if recipe.potential else {},
    )
    features = _growth(states) if recipe.potential else {}
    return Design(learning=Learning.model_validate(learning), features=features, subgoals=[ride])


def _boxes(goal: bool, heading_rate: float) -> list[Grid]:
    boxes = Grid(thresholds={name: sorted([0, *sizes, *(-size for size in sizes)]) for name, sizes in BOXES.items()})
    headings = np.linspace(-math.pi, math.pi, HEADING_INPUTS + 1)[1:-1].tolist()
    return [boxes, Grid(rate=heading_rate, thresholds={"psi_goal": headings})] if goal else [boxes]


def _tiles(states: list[str], mirror: str | None, headings: tuple[float, int]) -> list[Grid]:
    """Each axis is offset by a different odd multiple of an eighth of a bin, so that the grids share no diagonal."""

    def thresholds(tiling: int, axis: int, name: str) -> list[float]:
        reach, count = TILES.get(name, headings)
        shares = (np.arange(count) + ((2 * axis + 1) * tiling % TILINGS + 0.5) / TILINGS) / count
        return (reach * (shares if name == mirror else 2 * shares - 1)).tolist()

    return [
        Grid(thresholds={name: thresholds(tiling, axis, name) for axis, name in enumerate(states)})
        for tiling in range(TILINGS)
    ]


def _growth(states: list[str]) -> dict[str, Feature]:
    """Features that end in `growth`: one step's change in a potential, which is 1 at the tilt of a fall."""
    rows = _riccati_root(states)
    rows = rows / (FALL_TILT * np.linalg.norm(rows[:, states.index("omega")]))
    features = {}
    if states[-1] == "psi_goal":
        features["aim"] = Feature(of={"psi_goal": 2 / WIDEST_AIM})  # a feature saturates at 2
        rows[:, -1] *= WIDEST_AIM / 2
        states = [*states[:-1], "aim"]
    parts = {
        f"part_{index}": Feature(of={name: weight for name, weight in zip(states, row, strict=True) if weight})
        for index, row in enumerate(rows.tolist())
    }
    return features | parts | {"growth": Feature(kind="norm", of=dict.fromkeys(parts, 1), change=True)}


def _riccati_root(states: list[str]) -> np.ndarray:
    """R with |Rx| = sqrt(x'Px), where P solves the Riccati equation of the bicycle linearised about riding straight."""

    def after(action: int, psi_goal: float = 0, **start: float) -> list[float]:
        bicycle = Bicycle(goal=1e9j, noise_m=0)
        bicycle.place(front=WHEELBASE * 1j * np.exp(1j * psi_goal), **start)
        bicycle.step(action)
        return [value for name, value in zip(STATES, bicycle.observation(), strict=True) if name in states]

    drift = np.transpose([after(ACTIONS.index((0, 0)), **{name: 1e-6}) for name in states]) / 1e-6
    control = np.transpose([after(ACTIONS.index(action)) for action in ((2, 0), (0, 0.02))])
    costs = np.diag([COSTS.get(name, 0) ** 2 for name in states])
    return np.linalg.cholesky(solve_discrete_are(drift, control, costs, np.eye(2))).T
