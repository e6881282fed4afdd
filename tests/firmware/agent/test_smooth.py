"""The smooth action: against floating point, at its limits, and the same under CPython and numba."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.agents import Agent, design

from teeter.agent.design import Grid, Subgoal
from teeter.agent.twin import Twin
from teeter_firmware.control import memory
from teeter_firmware.units import LIMIT, ONE

GRIDS = [
    Grid(thresholds={"x": [0.05, 0.2, 0.6]}, rate=0.7, sharing=0.4, typical=0.3),
    Grid(thresholds={"y": [0.3, 1]}, rate=0.1, sharing=0.2, typical=0.5),
]


def agent_of(grids=GRIDS, seed=0, **learning):
    return Agent(design(subgoals=[Subgoal(name="only", scale="x", grids=grids)], **learning), seed)


class Oracle:
    """What docs/agent.md says, in floating point. It is told the action that was taken."""

    def __init__(self, learning):
        self.learning, self.last = learning, None
        self.edges = [np.array([0, *next(iter(grid.thresholds.values()))]) for grid in GRIDS]
        self.cells = [np.zeros((len(edges), 2)) for edges in self.edges]
        self.traces = [np.zeros_like(cells) for cells in self.cells]

    def step(self, states, action, reward):
        learning, scale = self.learning, abs(states[0]) + 0.005
        near = [
            np.array([np.interp(abs(x), e, row) for row in np.eye(len(e))])
            for x, e in zip(states, self.edges, strict=True)
        ]
        signs = [1 if x > 0 else -1 for x in states]
        value = sum(n @ cells[:, 0] for n, cells in zip(near, self.cells, strict=True))
        best = np.clip(sum(2 * s * n @ cells[:, 1] for s, n, cells in zip(signs, near, self.cells, strict=True)), -1, 1)
        taken = value - (action - best) ** 2 / 8
        if self.last is not None:
            error = reward + learning.gamma * (value if learning.algorithm == "q" else taken) - self.last
            steps = (
                learning.shared_alpha * np.clip(error, -0.2, 0.2),
                learning.alpha / 16 * np.clip(16 * error / scale, -1, 1),
            )
            for cells, traces in zip(self.cells, self.traces, strict=True):
                cells += traces * steps
        squares = 1 + sum((x / grid.typical) ** 2 for x, grid in zip(states, GRIDS, strict=True))
        for x, sign, n, edges, grid, traces in zip(states, signs, near, self.edges, GRIDS, self.traces, strict=True):
            part = grid.rate * n * (edges > 0) + 16 * grid.sharing * abs(x) * edges / grid.typical**2 / squares
            traces[:] = learning.gamma * learning.lambda_ * traces + np.c_[n, sign * (action - best) * part]
        self.last = taken


@pytest.mark.parametrize("algorithm", ["q", "sarsa"])
def test_it_follows_floating_point_and_finds_the_best_action(algorithm):
    learning = {
        "algorithm": algorithm,
        "alpha": 0.05,
        "shared_alpha": 0.05,
        "gamma": 0.5,
        "lambda": 0.5,
        "epsilon": 0.3,
    }
    agent, random, reward = agent_of(**learning), np.random.default_rng(1), 0
    oracle = Oracle(design(**learning).learning)
    for step in range(2500):
        x, y = np.round(random.uniform(-0.6, 0.6, 2) * ONE) / ONE
        agent.step(reward, x=x, y=y)
        action = agent.drive.output / ONE
        if step < 300:  # the errors of rounding add up
            oracle.step((x, y), action, reward)
            assert agent.table.values / ONE == pytest.approx(np.concatenate(oracle.cells).ravel(), abs=0.01)
        reward = -0.2 * abs(action - (0.8 * x - 0.4 * y))
    assert np.abs(np.concatenate(oracle.cells)).max() > 0.1
    agent.mem.learning = 0
    for x, y in (0.4, 0), (-0.4, 0), (0.2, 0.5), (-0.3, 0.3):
        agent.step(x=x, y=y)
        assert agent.drive.output / ONE == pytest.approx(0.8 * x - 0.4 * y, abs=0.08)


def test_with_no_tries_the_actions_stay_as_they_are():
    agent = agent_of(alpha=1, shared_alpha=0.1, epsilon=0)
    for step in range(50):
        agent.step(-0.1, x=step / 100, y=0.2)
    assert agent.table.values[::2].any() and not agent.table.values[1::2].any()


ends = st.sampled_from([-LIMIT, -1, 0, 1, 40, LIMIT]).map(lambda word: word / ONE)


@given(
    steps=st.lists(st.tuples(st.sampled_from([-2, 0, 2]), ends, ends), min_size=30, max_size=60),
    typical=st.sampled_from([1 / ONE, 0.01, 1.99]),
    cells=st.sampled_from([-32768, 0, 32767]),
)
@settings(max_examples=25)
def test_no_word_overflows_and_numba_agrees(steps, typical, cells):
    grids = [Grid(thresholds={name: [1 / ONE, 1.99]}, sharing=1, typical=typical) for name in "xyxyxyxy"]
    agent = agent_of(grids, alpha=1, shared_alpha=1, gamma=1, epsilon=1, **{"lambda": 1})
    agent.fill(np.resize([cells, -1 - cells, 0], len(agent.table.values)))
    twin = Twin(memory.new_memory(), agent.table)  # it has 64 bits, and would hide an overflow that the chip has
    for reward, x, y in steps:
        agent.step(reward, x=x, y=y)
        twin.step(agent.writes)
        for row in agent.drive.boxes[0].rows:
            assert abs(row.action) * 512 + 4096 < 2**31 and abs(row.action) * 1024 + 1024 < 2**31
    assert bytes(twin.mem) == bytes(agent.mem) and bytes(twin.table) == bytes(agent.table)
