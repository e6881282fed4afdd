"""Algorithm 1 of Yan et al. (2016): each subgoal learns by itself, from its own reward, while it is in charge."""

from ..records import address
from .features import heuristic_reward
from .memory import ARRIVED, RUNNING, Actuator, Agent
from .plan import Condition, Plan, Subgoal


def holds(agent: Agent, condition: Condition) -> bool:
    return agent.values[condition.value] >= condition.low and agent.values[condition.value] < condition.high


def in_charge(agent: Agent, plan: Plan, number: int, current: int) -> int:
    """The subgoal that has this actuator now. One stays in charge until it ends or an earlier one applies."""
    last = 0
    for subgoal in plan.subgoals:
        if subgoal.actuator == number:
            last = address(subgoal)
            if last == current:
                if not holds(agent, subgoal.ends):
                    return last
            elif holds(agent, subgoal.applies):
                return last
    return last


def reward_for(agent: Agent, actuator: Actuator, last: Subgoal) -> int:
    """r + W.N, and the subgoal's own reward if it is over."""
    reward = heuristic_reward(agent, last)
    reward += agent.task_reward
    if actuator.subgoal != actuator.last_subgoal:
        done = agent.outcome == ARRIVED or (agent.outcome == RUNNING and holds(agent, last.ends))
        reward += last.done_reward if done else last.fail_reward
    return reward
