"""The firmware's agent under CPython, on states that a test makes up. Its arrays raise if a word overflows."""

import numpy as np

from teeter.agent.builder import assemble
from teeter.agent.design import Design, Grid, Learning, Subgoal
from teeter.robot.task import Task
from teeter_firmware.agent import learner as agent
from teeter_firmware.agent.memory import RUNNING
from teeter_firmware.agent.memory import seed as seed_generator
from teeter_firmware.agent.plan import BICYCLE, STATES, ZERO_CELL
from teeter_firmware.control import memory, writes
from teeter_firmware.control.memory import DRIVE, Memory
from teeter_firmware.control.robot_plan import RobotPlan
from teeter_firmware.units import ONE

TASK = Task(BICYCLE, {"x": ONE, "y": ONE}, 10_000, 1, {}, {})


def subgoal(name="only", actions=(-1, 0, 1), grids=None, **fields):
    return Subgoal(name=name, actions=list(actions), grids=grids or [Grid(thresholds={})], **fields)


def design(actions=(-1, 0, 1), grids=None, subgoals=None, features=None, **learning):
    subgoals = subgoals or [subgoal(actions=actions, grids=grids)]
    return Design(learning=Learning.model_validate(learning), features=features or {}, subgoals=subgoals)


def views(table):
    """Its plan and its cells, in buffers that raise if a word overflows."""
    return RobotPlan(table.buffer), memoryview(table.buffer).cast("H")


class Agent:
    """`drive` is its first actuator, and `writes` is what the last step was told."""

    def __init__(self, described, seed=0):
        self.table, self.mem, self._pending = assemble(described, TASK), memory.new_memory(), []
        self.plan, self.cells = views(self.table)
        self.drive = self.mem.actuators[DRIVE]
        seed_generator(self.mem, seed)

    def state(self, name):
        names = [*TASK.states, *[None] * (STATES - len(TASK.states)), *self.table.about["features"]]
        return self.mem[Memory.values[0] + names.index(name)] / ONE

    def fill(self, values):
        self.table.cells[self.plan.first_cell : self.plan.end_cell] = np.add(values, ZERO_CELL)

    def restart(self):
        self._pending.append((writes.RESTART, 0))

    def step(self, reward=0, outcome=RUNNING, x=0, y=0):
        words = {Memory.task_reward: round(reward * 2**18), Memory.outcome: outcome}
        words |= {Memory.values[0]: round(x * ONE), Memory.values[0] + 1: round(y * ONE)}
        self.writes, self._pending = [*self._pending, *words.items()], []
        for address, word in self.writes:
            writes.apply(self.mem, self.plan, address, word)
        agent.decide(self.mem, self.plan, self.cells)
        agent.learn(self.mem, self.plan, self.cells)
        return self.drive.action
