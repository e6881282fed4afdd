"""Brings up to date a table whose robot had calmed itself, which earlier releases did by scaling down the states."""

from ..agent.plan import STATES
from ..control.memory import State
from ..control.robot_plan import Gain, RobotPlan
from ..records import declared, fixed

_FULL = fixed(Gain, 1)


def fold_calming(plan: RobotPlan) -> None:
    """Scale the weights and thresholds instead, so that the table acts as it did. Its cells stay as they are."""
    gain = _FULL - plan.calming
    gains = [_FULL] * STATES
    gains[State.tilt] = gains[State.speed] = gain
    gains[State.position] = gain * max(gain, fixed(Gain, 0.47)) >> declared(Gain).bits
    gains[State.rate] = gains[State.heading] = gains[State.yaw_rate] = min(2 * gain, _FULL)
    for feature in plan.features:
        of_errors = False  # and not only of the speed, which the motors must still keep up with
        for term in feature.terms:
            of_errors = of_errors or term.value == State.tilt or term.value == State.heading
        for term in feature.terms:
            if of_errors and term.value < STATES:
                term.weight = term.weight * gains[term.value] >> declared(Gain).bits
    for subgoal in plan.subgoals:
        for grid in subgoal.grids[: len(subgoal.grids) if len(subgoal.actions) else 0]:  # a smooth one has no axes
            for axis in grid.axes:
                if axis.value < STATES and axis.value != State.speed:
                    for index in range(len(axis.edges)):
                        axis.edges[index] = axis.edges[index] * _FULL // gains[axis.value]
    plan.calming = 0
