"""Turns a design in real units into an empty table in fixed point."""

import difflib
import json
import math
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from teeter.agent.default_design import default_design
from teeter.agent.design import Condition, Design, Feature, Grid, Subgoal
from teeter.agent.table import MAX_BYTES, Table, seal
from teeter.errors import TeeterError
from teeter.robot.task import Task, robot_task
from teeter.robot_file import Robot, load_robot
from teeter.toml_file import read_toml
from teeter_firmware.agent.plan import (
    ABSOLUTE,
    FILE_MAGIC,
    FILE_VERSION,
    NORM,
    Q_LEARNING,
    ROBOT,
    SARSA,
    SQUARE,
    STATES,
    SUM,
    ZERO_CELL,
    Plan,
    RewardWeight,
    TraceSize,
)
from teeter_firmware.control.robot_plan import RobotPlan
from teeter_firmware.records import fixed, size
from teeter_firmware.storage.table_check import MAX_PLAN_BYTES
from teeter_firmware.units import LIMIT, ONE, Reward, Share

KINDS = {"sum": SUM, "abs": ABSOLUTE, "square": SQUARE, "norm": NORM}
ODD, EVEN, NEITHER = -1, 1, 0  # what the mirror does to a value


class _Value(NamedTuple):
    slot: int
    scale: float
    parity: int


def empty_table(
    robot: str | Path | Robot, subgoals: str | Path | Design | None = None, rate_hz: int | None = None
) -> Table:
    """A table that knows nothing, for the default agent or a subgoal file. A short robot file will do."""
    design = read_toml(Path(subgoals), Design) if isinstance(subgoals, str | Path) else subgoals
    return assemble(design or default_design(), robot_task(load_robot(robot), rate_hz))


def assemble(design: Design, task: Task) -> Table:
    return _Assembler(design, task).table()


class _Assembler:
    def __init__(self, design: Design, task: Task) -> None:
        self.design, self.task = design, task
        self.words = [0] * size(Plan)
        self.values = {name: _Value(slot, scale, ODD) for slot, (name, scale) in enumerate(task.states.items())}
        self.cell_count = 0
        self.cell_pointers: list[int] = []  # the words that count from the first cell until that is known

    def table(self) -> Table:
        design, task, learning = self.design, self.task, self.design.learning
        features = self.append(self.feature(name, feature) for name, feature in design.features.items())
        subgoals = self.append(self.subgoal(subgoal) for subgoal in design.subgoals)
        first_cell = 2 * len(self.words)
        if 2 * first_cell > MAX_PLAN_BYTES:
            raise TeeterError(f"the thresholds, actions and weights take over the limit of {MAX_PLAN_BYTES >> 10} KB")
        for pointer in self.cell_pointers:
            self.words[pointer] += first_cell
        about = task.about | {
            "features": list(design.features),
            "subgoals": [subgoal.name for subgoal in design.subgoals],
            "weights": [f"{subgoal.name}.{name}" for subgoal in design.subgoals for name in subgoal.weights],
        }
        tail = np.full(self.cell_count, ZERO_CELL, "<u2").tobytes() + json.dumps(about, separators=(",", ":")).encode()
        tail += b" " * (-len(tail) % 4)
        header = task.header | {
            Plan.magic: FILE_MAGIC,
            Plan.version: FILE_VERSION,
            Plan.size: 2 * first_cell + len(tail) + 4,
            Plan.task: task.kind,
            Plan.period_us: task.period_us,
            Plan.decide_every: task.decide_every,
            Plan.first_cell: first_cell,
            Plan.end_cell: first_cell + self.cell_count,
            Plan.features.start: features[0],
            Plan.features.count: len(design.features),
            Plan.subgoals.start: subgoals[0],
            Plan.subgoals.end: subgoals[1],
            Plan.trace_limit: learning.trace_limit,
            Plan.trace_cut: fixed(TraceSize, learning.trace_cut),
            Plan.algorithm: SARSA if learning.algorithm == "sarsa" else Q_LEARNING,
            Plan.accumulating: int(learning.traces == "accumulating"),
            Plan.reach: learning.reach,
            Plan.blend: int(learning.blend),
        }
        if task.kind == ROBOT:
            header[RobotPlan.frozen] = int(learning.frozen)
        for at, word in header.items():
            self.words[at] = word
        table = Table(
            seal(np.array(self.words).clip(-(2**31), 2**31 - 1).astype("<i4").tobytes() + tail), "this design"
        )
        table.tune(**learning.model_dump(include={"alpha", "shared_alpha", "shrink", "gamma", "lambda_", "epsilon"}))
        return table

    def append(self, records: Iterable[list[int]]) -> list[int]:
        """Place records side by side, after whatever they point to. Returns their start and end."""
        words = [word for record in records for word in record]
        self.words += words
        return [len(self.words) - len(words), len(self.words)]

    def value(self, name: str, user: str) -> _Value:
        if name not in self.values:
            close = difflib.get_close_matches(name, self.values, 1)
            hint = f"did you mean {close[0]}?" if close else f"there are {', '.join(self.values)}"
            raise TeeterError(f"{user} uses {name}, which is not a state or an earlier feature; {hint}")
        return self.values[name]

    def terms(self, weights: dict[str, float], user: str) -> list[tuple[_Value, float]]:
        """Each value with the weight that gives a Q14 result."""
        values = [self.value(name, user) for name in weights]
        return [(value, weight * ONE / value.scale) for value, weight in zip(values, weights.values(), strict=True)]

    def feature(self, name: str, feature: Feature) -> list[int]:
        if name in self.values:
            raise TeeterError(f"the feature {name} has the name of a state")
        terms = self.terms(feature.of, f"the feature {name}")
        total = sum(abs(weight) for _, weight in terms)
        if total > LIMIT / 2:
            raise TeeterError(f"the weights of the feature {name} are so large that it would always be saturated")
        shift = min(24, math.floor(math.log2(LIMIT / max(total, 1e-9))))
        parities = {abs(value.parity) if feature.kind == "norm" else value.parity for value, _ in terms}
        parity = parities.pop() if len(parities) == 1 else NEITHER
        slot = STATES + len(self.values) - len(self.task.states)
        self.values[name] = _Value(slot, ONE, parity if feature.kind == "sum" else abs(parity))
        placed = self.append([value.slot, round(weight * 2**shift)] for value, weight in terms)
        return [KINDS[feature.kind], int(feature.change), shift, *placed]

    def condition(self, condition: Condition | None, user: str, otherwise: bool) -> list[int]:
        if condition is None:
            return [0, -LIMIT - 1, LIMIT + 1 if otherwise else -LIMIT - 1]
        value = self.value(condition.value, user)
        low = -LIMIT - 1 if condition.low is None else self.edge(condition.low, condition.value, user)
        high = LIMIT + 1 if condition.high is None else self.edge(condition.high, condition.value, user)
        if low >= high:
            raise TeeterError(f"{user} has a condition on {condition.value} that never holds: low is not below high")
        return [value.slot, low, high]

    def edge(self, threshold: float, name: str, user: str) -> int:
        scale = self.values[name].scale
        if abs(threshold) * scale > LIMIT + 1:
            raise TeeterError(f"{user} has a threshold of {threshold} on {name}, whose range is {LIMIT / scale:.3g}")
        return round(threshold * scale)

    def subgoal(self, subgoal: Subgoal) -> list[int]:
        user = f"the subgoal {subgoal.name}"
        if subgoal.mirror and self.value(subgoal.mirror, user).parity != ODD:
            raise TeeterError(f"{user} cannot mirror on {subgoal.mirror}, which does not change sign with the states")
        weights = [[value.slot, fixed(RewardWeight, weight)] for value, weight in self.terms(subgoal.weights, user)]
        if any(abs(weight) > LIMIT for _, weight in weights):
            raise TeeterError(f"{user} has a reward weight that is too large for its state; put the state in a feature")
        make_grid = self.smooth_grid if subgoal.scale else self.grid
        grids = self.append(make_grid(grid, subgoal, user) for grid in subgoal.grids)
        self.cell_pointers += range(grids[0], grids[1], (grids[1] - grids[0]) // len(subgoal.grids))
        mirror_or_scale = subgoal.mirror or subgoal.scale
        return [
            ("drive", "turn").index(subgoal.channel),
            *self.condition(subgoal.applies, user, otherwise=True),
            *self.condition(subgoal.ends, user, otherwise=False),
            self.value(mirror_or_scale, user).slot if mirror_or_scale else -1,
            fixed(Reward, subgoal.done_reward),
            fixed(Reward, subgoal.fail_reward),
            self.append([round(action * ONE)] for action in subgoal.actions)[0],
            len(subgoal.actions),
            grids[0],
            len(subgoal.grids),
            *self.append(weights),
        ]

    def grid(self, grid: Grid, subgoal: Subgoal, user: str) -> list[int]:
        axes, cells = [], len(subgoal.actions) + 1
        for name, thresholds in grid.thresholds.items():
            value = self.value(name, user)
            if subgoal.mirror and value.parity == NEITHER:
                raise TeeterError(
                    f"{user} has a mirror, and {name} mixes values that change sign with ones that do not"
                )
            edges = self.append([self.edge(threshold, name, user)] for threshold in thresholds)
            axes.append([value.slot, value.parity, edges[0], len(thresholds)])
            cells *= len(thresholds) + 1
        return [self.reserve(cells, user), fixed(Share, grid.rate), *self.append(axes)]

    def smooth_grid(self, grid: Grid, subgoal: Subgoal, user: str) -> list[int]:
        ((name, thresholds),) = grid.thresholds.items()
        value = self.value(name, user)
        if value.parity != ODD:
            raise TeeterError(f"{user} has a smooth action, so {name} must change sign with the states")
        typical, *edges = (
            min(self.edge(each, name, user), LIMIT) for each in (grid.typical or thresholds[-1], *thresholds)
        )
        if len({0, *edges}) <= len(edges):
            raise TeeterError(f"{user} has thresholds on {name} that are closer than its step of {1 / value.scale:.2g}")
        rates = fixed(Share, grid.rate), fixed(Share, grid.sharing)
        first_edge = self.append([edge] for edge in edges)[0]
        return [self.reserve(2 * len(edges) + 2, user), *rates, max(typical, 1), value.slot, first_edge, len(edges)]

    def reserve(self, cells: int, user: str) -> int:
        """Returns the first of them."""
        self.cell_count += cells
        if 2 * self.cell_count > MAX_BYTES - 65536:
            raise TeeterError(f"with the grids of {user} the table would be over the limit of {MAX_BYTES >> 20} MB")
        return self.cell_count - cells
