"""What a table holds besides its agent: the task's states and timing and, for a robot, the estimator's constants."""

import math
from typing import Any, NamedTuple

from teeter.errors import TeeterError
from teeter.robot.identity import figures
from teeter.robot_file import Robot
from teeter_firmware.agent.plan import ROBOT
from teeter_firmware.control.memory import State
from teeter_firmware.control.robot_plan import RobotPlan
from teeter_firmware.records import declared, fixed

STATES = {name: float(declared(word).scale) for name, word in State.fields.items()}  # the steps in one real unit
USUAL_RATE = 200  # ticks a second
DECISION_SECONDS = 0.01
CRUISE = 0.72  # the largest share of its free speed at which a robot is driven
LEASH_M = 0.3
NOTCH_ABOVE = 1.1  # a notch works best a little above the frequency at which the frame rings
PUSHED_M = 0.02  # of slip


class Task(NamedTuple):
    """What a table is for. Every state changes sign in the mirror."""

    kind: int  # plan.ROBOT or plan.BICYCLE
    states: dict[str, float]  # each one's steps in a real unit, in the order of their slots
    period_us: int
    decide_every: int
    header: dict[int, int]  # further words of the plan, by address
    about: dict[str, Any]


class Observer(NamedTuple):
    """How speed and position are estimated. The defaults serve every robot."""

    lever: float  # m above the floor, of the point whose speed is estimated
    pull: float = 6.0  # m/s^2 of that point for one radian of tilt
    bandwidth: float = 4.5  # rad/s, of speed and position
    trim_bandwidth: float = 0.5  # rad/s, of the balance point

    def words(self, period: float) -> dict[int, int]:
        fast, slow = self.bandwidth, self.trim_bandwidth
        rates = {
            RobotPlan.lever: self.lever,
            RobotPlan.pull: self.pull,
            RobotPlan.position_gain: 1.6 * fast + slow,
            RobotPlan.speed_gain: fast**2 + 1.6 * fast * slow,
            RobotPlan.trim_gain: fast**2 * slow / self.pull,
        }
        return {at: min(fixed(at, rate * period), declared(at).high) for at, rate in rates.items()}


def robot_task(robot: Robot, rate_hz: int | None = None) -> Task:
    """It takes only the wheels, the encoders, the battery and the motors' top speed from the robot."""
    rate_hz = rate_hz or min(USUAL_RATE, robot.max_rate)
    if rate_hz > robot.max_rate:
        raise TeeterError(f"the motors of {robot.name} take at most {robot.max_rate} commands a second, not {rate_hz}")
    wheel, period_us, free_speed = robot.wheel, round(1e6 / rate_hz), min(robot.top_speed, 3.99)
    period, count_m = period_us / 1e6, math.tau * wheel.radius_m / wheel.counts_per_turn
    imu_height = robot.body.imu_height_m
    header = {
        RobotPlan.step: period,
        RobotPlan.count_travel: count_m / 2,
        RobotPlan.count_yaw: count_m / wheel.track_m,
        RobotPlan.count_limit: 4 + 3 * free_speed * period / count_m,
        RobotPlan.slip_limit: PUSHED_M + count_m,
        RobotPlan.leash: LEASH_M,
        RobotPlan.nominal_battery: robot.battery.nominal_v,
        RobotPlan.cruise: CRUISE,
        RobotPlan.free_speed: free_speed,
        RobotPlan.imu_lever: min(2 * (wheel.radius_m if imu_height is None else imu_height) + wheel.radius_m, 1.99),
        RobotPlan.notch: NOTCH_ABOVE * (robot.body.resonance_hz or 0),
        RobotPlan.missing_phases: ("two-phase", "one-phase", "none").index(robot.encoders),
        RobotPlan.stepper: robot.stepper,
    }
    words = {at: fixed(at, value) for at, value in header.items()} | Observer(0.1 + 2 * wheel.radius_m).words(period)
    about = {"robot": robot.name, "described": figures(robot)}
    return Task(ROBOT, STATES, period_us, max(1, round(DECISION_SECONDS / period)), words, about)
