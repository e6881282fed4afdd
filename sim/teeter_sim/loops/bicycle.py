"""The firmware's agent on the bicycle, with no board between them."""

import hashlib
import math
from functools import cache
from typing import Any

import numpy as np

from teeter_firmware.agent.learner import decide, learn, restart
from teeter_firmware.agent.memory import FELL, RUNNING, Agent
from teeter_firmware.agent.plan import Plan
from teeter_firmware.control.memory import DRIVE, TURN
from teeter_firmware.records import declared
from teeter_firmware.units import LIMIT, Reward
from teeter_sim.jit import inlined, kernel, pointer
from teeter_sim.physics.bicycle import OBSERVED, STATE, Bicycle, advance, angles, bearing, judge, roll, start

_SCALES = 2**14, 2**11, 2**16, 2**13, 2**11, 2**13
STATES = dict(zip(OBSERVED, map(float, _SCALES), strict=True))  # the agent's steps in one real unit
NO_TRACK = np.zeros(0, STATE)


@inlined
def _note(mem: Agent, slot: int, state: float) -> None:
    """States are rounded down, which keeps their signs."""
    mem.values[slot] = math.floor(min(max(state * _SCALES[slot], -LIMIT), LIMIT))


@inlined
def _observe_angles(bike: Any, mem: Agent) -> None:
    states = angles(bike)
    for slot in range(len(states)):
        _note(mem, slot, states[slot])


@inlined
def _observe_progress(bike: Any, mem: Agent) -> None:
    psi_goal = bearing(bike)
    _note(mem, len(_SCALES) - 1, psi_goal)
    mem.outcome, reward = judge(bike, psi_goal)
    mem.task_reward = math.floor(reward * declared(Reward).scale + 0.5)


@inlined
def observe(bike: Any, mem: Agent) -> None:
    """Write the states, the task's reward and the outcome."""
    _observe_angles(bike, mem)
    _observe_progress(bike, mem)


@kernel
def _observe(bikes: Any, memory: Any) -> None:
    observe(bikes[0], pointer(memory))


def sample(bicycle: Bicycle) -> dict[int, int]:
    """What an agent elsewhere must be told before it decides: a word for each of some slots of its memory."""
    memory = np.zeros(Agent.values[0] + len(STATES), np.int32)
    _observe(bicycle.states, memory)
    return {
        slot: int(memory[slot]) for slot in (Agent.outcome, Agent.task_reward, *range(Agent.values[0], len(memory)))
    }


@inlined
def _step(bike: Any, mem: Agent, plan: Plan, cells: Any, moving: bool) -> None:
    """The physics and the agent take turns, in the order that lets the processor overlap the most."""
    decide(mem, plan, cells)
    curvatures = advance(bike, mem.actuators[DRIVE].action) if moving else (0.0, 0.0)
    learn(mem, plan, cells)
    if moving:
        _observe_angles(bike, mem)
        roll(bike, curvatures)
        _observe_progress(bike, mem)


@inlined
def _under_way(mem: Agent, plan: Plan) -> bool:
    """Whether the table's first subgoal made the last decision alone, as it does in nearly every step."""
    return mem.actuators[DRIVE].last_subgoal == plan.subgoals.start and mem.actuators[TURN].last_subgoal == 0


@inlined
def _begin(bike: Any, mem: Agent) -> None:
    start(bike)
    restart(mem)
    observe(bike, mem)


@inlined
def _outcome(mem: Agent) -> int:
    return mem.outcome


@cache
def riding_loop(plan: bytes) -> Any:
    """The compiled `ride`, tailored to the tables that begin with `plan`. With no bytes, it serves any table.

    When it is tailored, the compiler knows every threshold, count and rate, and folds them into the usual step.
    """
    known, tailored = np.frombuffer(plan, np.int32), bool(plan)

    def ride(bikes: Any, memory: Any, words: Any, halves: Any, limit: int, lengths: Any, track: Any, every: int) -> int:
        """Ride trials of at most `limit` steps until one ends in no fall or `lengths` is full, and return how many.

        The rows of `track`, while they last, get the bicycle's state once in `every` steps of a trial. A
        tailored loop moves the tyres too, but keeps no record: the test for one would slow each step by a tenth.
        """
        bike, mem, cells = bikes[0], pointer(memory), pointer(halves)
        for trial in range(len(lengths)):
            _begin(bike, mem)
            steps = row = 0
            while True:
                moving = _outcome(mem) == RUNNING and steps < limit
                if not tailored and row < len(track) and steps == row * every:
                    track[row] = bike
                    row += 1
                if tailored and moving and _under_way(mem, pointer(known)):
                    _step(bike, mem, pointer(known), cells, True)
                else:
                    _step(bike, mem, pointer(words), cells, moving)
                if not moving:
                    break
                steps += 1
            lengths[trial] = steps
            if _outcome(mem) != FELL:
                return trial + 1
        return len(lengths)

    ride.__qualname__ = f"ride_{hashlib.sha256(plan).hexdigest()[:16]}"  # which gives it files of its own in the cache
    return kernel(ride, thorough=tailored)
