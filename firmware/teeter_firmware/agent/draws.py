"""The agent's random numbers."""

from ..arithmetic import next_random
from ..records import declared
from ..units import Share
from .memory import Agent


def draw(agent: Agent) -> int:
    """A random Share, below 1."""
    state = next_random(agent.random)
    agent.random = state
    return state & declared(Share).high - 1
