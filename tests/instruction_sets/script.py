"""A list of operations on the agent, and the viper function that carries it out, on a chip or under CPython."""

from teeter_firmware.agent.learner import decide, learn
from teeter_firmware.control.tick import arm, finish, step
from teeter_firmware.dialect import const, micropython, ptr16, ptr32

# An operation is three words: one of these, an index and a value. NOTE replaces its value with mem[index].
END = const(0)
SET = const(1)
SET_PLAN = const(2)
NOTE = const(3)
ARM = const(4)
TICK = const(5)
DECIDE = const(6)


@micropython.viper
def play(mem: ptr32, plan: ptr32, cells: ptr16, script: ptr32) -> None:
    at = 0
    while script[at] != END:
        if script[at] == SET:
            mem[script[at + 1]] = script[at + 2]
        elif script[at] == SET_PLAN:
            plan[script[at + 1]] = script[at + 2]
        elif script[at] == NOTE:
            script[at + 2] = mem[script[at + 1]]
        elif script[at] == ARM:
            arm(mem)
        elif script[at] == TICK:
            step(mem, plan, cells)
            finish(mem, plan, cells)
        else:
            decide(mem, plan, cells)
            learn(mem, plan, cells)
        at += 3
