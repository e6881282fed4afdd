"""The one source of the agent gives the same bits under CPython, under numba and on the emulated chip."""

import pytest
from support.agents import views

from teeter import connect
from teeter.agent.twin import Twin
from teeter.hil import WATCHED, prepare
from teeter_firmware.agent import learner as agent
from teeter_firmware.agent.plan import Q_LEARNING, SARSA, Plan
from teeter_firmware.control import tick, writes
from teeter_firmware.control.memory import new_memory


class Interpreted:
    """The firmware's functions as they stand. Its arrays raise if a word overflows 32 bits or a cell 16."""

    def __init__(self, table):
        self.table, self.mem = table.copy(), new_memory()
        self._phases = (tick.step, tick.finish) if table.is_robot else (agent.decide, agent.learn)

    def step(self, changes):
        words, cells = views(self.table)
        for address, value in changes:
            writes.apply(self.mem, words, address, value)
        for phase in self._phases:
            phase(self.mem, words, cells)
        return tuple(self.mem[slot] for slot in WATCHED.values())


@pytest.fixture(scope="module")
def chip(pico_image):
    with connect("emu", trained=False) as robot:
        yield robot


@pytest.mark.parametrize(
    ("name", "algorithm", "accumulating"),
    [("kit", Q_LEARNING, 0), ("kit", SARSA, 1), ("bicycle", SARSA, 0), ("bicycle", Q_LEARNING, 1)],
)
@pytest.mark.accept_only("kit-0-1", "bicycle-1-1")
def test_actions_cells_and_memory_are_identical(chip, trained, count, name, algorithm, accumulating):
    table, plant = prepare(name, trained(name) if name == "kit" else None, seed=3)
    table.plan.words[[Plan.algorithm, Plan.accumulating]] = algorithm, accumulating
    table.tune(epsilon=0.2, lambda_=0.9)
    interpreted, compiled, actions = Interpreted(table), Twin(new_memory(), table, WATCHED.values()), set()
    with chip.hil(table) as board:
        for _ in range(count(300, 2000)):
            changes = plant.sense()
            step = board.step(changes)
            on_chip = (*step.actions, *step.outputs, step.armed, step.fault)
            assert interpreted.step(changes) == compiled.step(changes) == on_chip
            actions.add(step.actions)
            plant.act(step)
        assert bytes(interpreted.table) == bytes(compiled.table) == board.table()
        assert bytes(interpreted.mem) == bytes(compiled.mem) == board.memory()
    assert len(actions) > 4 and (compiled.table.values != table.values).sum() > 5
