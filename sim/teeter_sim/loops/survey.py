"""What a table would do in each of many states."""

from typing import Any

from teeter_firmware.agent.learner import decide, restart
from teeter_firmware.agent.memory import Agent
from teeter_firmware.agent.plan import ACTUATORS
from teeter_sim.jit import kernel, pointer


@kernel
def survey(memory: Any, words: Any, halves: Any, states: Any, outputs: Any, values: Any) -> None:
    """For each row of `states`, each actuator's output and the value of its best action. Nothing is learned."""
    mem = Agent(pointer(memory))
    for row in range(len(states)):
        restart(mem)
        for column in range(states.shape[1]):
            mem.values[column] = states[row, column]
        decide(mem, pointer(words), pointer(halves))
        for number in range(ACTUATORS):
            outputs[row, number] = mem.actuators[number].output
            values[row, number] = mem.actuators[number].best_value
