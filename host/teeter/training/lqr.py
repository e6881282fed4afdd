"""The LQR that a table is compared with. It never runs on a board.

It has integral action, acts on every tick, and shares the agent's sensors, calibration and deadband compensation. Its
estimator is the agent's too, but with the constants of its model, which suit it better.
Its costs are tuned in simulation.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import cycle

import numpy as np

from teeter.agent.table import Table
from teeter.robot.linear_model import Linear, Model, linearise, riccati
from teeter.robot.task import NOTCH_ABOVE, STATES, Observer
from teeter.robot_file import Robot
from teeter.training.rollout import Rollout, calibrated_memory, recalibrate
from teeter.training.trials import MAX_LEAN, largest_push, pooled, stand
from teeter_firmware.control.robot_plan import Frequency
from teeter_firmware.records import fixed
from teeter_sim.loops.robot import DRIFT_LIMIT, HEADING_INTEGRAL, NO_GAINS, POSITION_INTEGRAL
from teeter_sim.physics.robot import Physical
from teeter_sim.physics.variation import randomised

Costs = tuple[float, ...]

# Against a cost of 1 on duty: tilt per rad, rate per rad/s, position per m, and its integral as a share of that.
FIRST_COSTS = (8.0, 0.1, 3.0, 0.7), (2.0, 0.02, 1.0, 0.7), (0.7, 0.005, 0.3, 0.7)  # a search starts from each
LEAST_INTEGRAL = 0.2  # the estimator's trim does much of the integral's work, so the search would drop it
TUNING_ROBOTS = 24
TWITCHY_ROBOTS = 2  # of them are the strongest and latest of 300, on which firm gains would shake


def gains(model: Model, costs: Costs, period: float) -> np.ndarray:
    """The gains on the firmware's integer states, as `closed_loop` takes them."""
    tilt, rate, position, integral = costs
    channels = (
        (
            model.drive,
            (tilt, rate, 0, position, position * integral),
            ("tilt", "rate", "speed", "position", "last_drive"),
        ),
        (model.turn, (1.5, 0, 1.5), ("heading", "yaw_rate", "last_turn")),
    )
    matrix = np.zeros((2, NO_GAINS.shape[1]))
    for row, (system, weights, names), held, column in zip(
        matrix, channels, ("position", "heading"), (POSITION_INTEGRAL, HEADING_INTEGRAL), strict=True
    ):
        a = np.pad(system.a, (0, 1))
        a[-1, names.index(held)] = 1
        *proportional, integrated, last = riccati(
            Linear(a, np.append(system.b, 0)), np.square(weights), period, period
        )[0]
        for name, gain in zip(names, [*proportional, last], strict=True):
            row[list(STATES).index(name)] = gain / STATES[name]
        row[column] = integrated * period / STATES[held]
    matrix[:, DRIFT_LIMIT] = math.inf
    if model.drive.a[1, 2]:  # a DC motor takes duty only to keep up a speed
        last = matrix[0, list(STATES).index("last_drive")] * STATES["last_drive"]
        matrix[0, list(STATES).index("speed_goal")] = (1 - last) / model.free_speed / STATES["speed_goal"]
    return matrix


def with_model(table: Table, told: Physical) -> Table:
    """A copy whose estimator knows this robot's model, and whose notch is where its frame rings."""
    copy, model = table.copy(), linearise(told)
    for at, word in Observer(model.lever, model.pull, bandwidth=15, trim_bandwidth=1).words(table.period).items():
        copy.plan[at] = word
    copy.plan.notch = fixed(Frequency, NOTCH_ABOVE * told.flex_hz)
    return copy


def tuned_gains(robot: Robot, table: Table, seed: int = 0) -> np.ndarray:
    """For the robot as it is described."""
    return _tuned_gains(robot.model_dump_json(), bytes(table), seed)


@lru_cache(maxsize=4)
def _tuned_gains(robot_json: str, table_bytes: bytes, seed: int) -> np.ndarray:
    robot, table = Robot.model_validate_json(robot_json), Table(table_bytes)
    model, random = linearise(robot.physical()), np.random.default_rng([seed, 1])
    robots = [randomised(robot.physical(), random) for _ in range(300)]
    robots[TUNING_ROBOTS - TWITCHY_ROBOTS :] = sorted(robots, key=_twitchiness)[-TWITCHY_ROBOTS:]
    return gains(model, _tuned_costs(robot, table, robots[:TUNING_ROBOTS], model), table.period)


def retuned_gains(robot: Robot, table: Table, robots: Sequence[Physical]) -> Callable[[Physical], np.ndarray]:
    """For any robot like these, once it is recalibrated and its true model is known."""
    costs = _tuned_costs(robot, table, robots, None)
    return lambda physical: gains(linearise(physical), costs, table.period)


def _tuned_costs(robot: Robot, table: Table, robots: Sequence[Physical], described: Model | None) -> Costs:
    """Search for the least product of tilt, position and duty RMS over the largest push, with no fall."""
    models = [described or linearise(physical) for physical in robots]
    tables = [with_model(table, robot.physical() if described else physical) for physical in robots]

    def fresh(number: int, matrix: np.ndarray) -> Rollout:
        mem = calibrated_memory(robot)
        if not described:
            recalibrate(mem, robots[number])
        return Rollout(tables[number], mem, robots[number], number, matrix)

    def badness(costs: Costs) -> tuple[int, float]:
        distinct = models[:1] if described else models
        matrices = cycle([gains(model, costs, table.period) for model in distinct])
        makers = [partial(fresh, number, next(matrices)) for number in range(len(robots))]
        runs = [stand(make(), MAX_LEAN, 12) for make in makers]
        push = sum(largest_push(make, 1, models[0].free_speed, 6) for make in makers[:3])
        rms = pooled(runs)
        product = rms.tilt * rms.position * rms.duty / push if rms and push else math.inf
        return sum(not run.stood for run in runs), product

    return min(_search(badness, first) for first in FIRST_COSTS)[1]


def _twitchiness(robot: Physical) -> float:
    return float(-linearise(robot).drive.b[1] * (robot.motor_delay + robot.imu_lag / 3))


def _search(badness: Callable[[Costs], tuple[int, float]], best: Costs) -> tuple[tuple[int, float], Costs]:
    """Scale one cost at a time for as long as that helps."""
    least = badness(best)
    for factor in (2.0, 1.4):
        for which in range(len(best)):
            for change in (factor, 1 / factor):
                for _ in range(3):
                    trial = tuple(cost * change if n == which else cost for n, cost in enumerate(best))
                    if trial[-1] < LEAST_INTEGRAL or (score := badness(trial)) >= least:
                        break
                    best, least = trial, score
    return least, best
