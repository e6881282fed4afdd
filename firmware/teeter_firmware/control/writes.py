"""Every change that reaches the agent from outside, apart from the sample, is one of these writes.

They are made between ticks and reported with the tick that follows, so the host can repeat a run exactly.
"""

from ..agent.learner import restart
from ..dialect import const, micropython
from .memory import Memory
from .robot_plan import RobotPlan
from .tick import arm, disarm

PLAN = const(4096)  # an address below this is a word of the memory; from here on it is a word of the plan
ARM = const(-1)
DISARM = const(-2)
RESTART = const(-3)  # a new trial, for a task that is not a robot
RELOAD = const(-4)  # only a notice: the table was replaced or a tick broke off, so the run cannot be followed further


@micropython.viper
def apply(mem: Memory, plan: RobotPlan, address: int, value: int) -> None:
    if address >= PLAN:
        plan[address - PLAN] = value
    elif address >= 0:
        mem[address] = value
    elif address == ARM:
        arm(mem)
    elif address == DISARM:
        disarm(mem)
    elif address == RESTART:
        restart(mem)
