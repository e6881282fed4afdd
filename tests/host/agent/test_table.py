"""The table format: it round-trips, damage is noticed, and whatever passes the check is safe to run."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT

from teeter.agent.builder import assemble
from teeter.agent.default_design import default_design
from teeter.agent.table import Table, seal
from teeter.errors import TeeterError
from teeter.robot.task import robot_task
from teeter.robot_file import load_robot
from teeter.training.rollout import Rollout, calibrated_memory
from teeter_firmware.agent.plan import Plan
from teeter_firmware.control import memory, tick
from teeter_firmware.control.memory import Memory
from teeter_firmware.control.robot_plan import RobotPlan
from teeter_firmware.records import fixed
from teeter_firmware.units import Force

KIT = load_robot("kit")
EMPTY = bytes(assemble(default_design(), robot_task(KIT)))
WORDS = Table(EMPTY).plan.first_cell // 2


@given(seed=st.integers(0, 2**32 - 1))
@settings(max_examples=10)
def test_cells_survive_a_file(tmp_path_factory, seed):
    table, path = Table(EMPTY), tmp_path_factory.mktemp("table") / "a.table"
    table.values = values = np.random.default_rng(seed).integers(-32768, 32768, len(table.values))
    table.save(path)
    loaded = Table.load(path)
    assert np.array_equal(loaded.values, values)
    assert loaded.about["robot"] == "kit"


@given(bit=st.integers(0, 8 * len(EMPTY) - 1))
def test_any_flipped_bit_is_refused(bit):
    data = bytearray(EMPTY)
    data[bit // 8] ^= 1 << bit % 8
    with pytest.raises(TeeterError, match=r"damaged|not a Teeter table|format is version"):
        Table(bytes(data))


@given(length=st.integers(0, len(EMPTY) - 1))
def test_any_cut_is_refused(length):
    with pytest.raises(TeeterError, match=r"cut short|not a Teeter table"):
        Table(EMPTY[:length])


def test_a_later_format_is_named():
    words = np.frombuffer(EMPTY, "<i4").copy()
    words[Plan.version] = 2
    with pytest.raises(TeeterError, match="format is version 2, and this Teeter reads version 1"):
        Table(seal(words[:-1].tobytes()))


class Strict:
    """A buffer that, like none of Python's, refuses a negative index."""

    def __init__(self, buffer):
        self.buffer = buffer

    def __getitem__(self, index):
        assert index >= 0
        return self.buffer[index]

    def __setitem__(self, index, value):
        assert index >= 0
        self.buffer[index] = value


@given(
    at=st.integers(Plan.task + 1, WORDS - 1),
    word=st.one_of(st.integers(-3, 70), st.integers(-70_000, 70_000), st.sampled_from([-(2**31), 2**31 - 1])),
    tilt=st.integers(-4000, 4000),
)
@settings(max_examples=300)
def test_a_plan_that_passes_the_check_stays_in_its_buffers(at, word, tilt):
    words = np.frombuffer(EMPTY, "<i4").copy()
    words[at] = word
    try:
        table = Table(seal(words[:-1].tobytes()))
    except TeeterError:
        return
    before = table.plan.words[:WORDS].copy()
    mem, view = Memory(Strict(memory.new_memory().words)), RobotPlan(Strict(memoryview(table.buffer).cast("i")))
    cells = Strict(memoryview(table.buffer).cast("H"))
    mem.sample.accel[0], mem.sample.accel[2], mem.sample.gyro[1] = tilt, fixed(Force, 1), 300
    tick.arm(mem)
    for _ in range(8):
        tick.step(mem, view, cells)
        tick.finish(mem, view, cells)
    assert np.array_equal(table.plan.words[:WORDS], before)


def test_a_table_of_the_first_format_still_balances():
    table = Table.load(ROOT / "tests" / "data" / "format-1.table")
    rollout = Rollout(table, calibrated_memory(KIT), KIT.physical())
    rollout.start(0.05)
    assert rollout.run(20) == pytest.approx(20)
