"""Times the host's work, at its usual size and at ten times that. Compiling is done before the clock starts."""

import math
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from teeter.errors import TeeterError
from teeter.robot_file import Robot
from teeter.simulated import ready_files, simulated_board
from teeter.training.pilot import Pilot
from teeter.training.practice import SECONDS, train
from teeter_sim.board.serve import Server
from teeter_sim.world import World

NAMES = ("train", "pilot", "gymnasium", "startup")
FLEET = 256  # robots in the vector environment


class Timing(NamedTuple):
    name: str
    size: float
    unit: str
    seconds: float  # by the wall clock
    cpu_s: float  # with child processes, except on Windows
    per_second: float


def _cpu_s() -> float:
    return time.process_time() + sum(os.times()[2:4])


def _timed(name: str, size: float, unit: str, work: Callable[[], Any]) -> Timing:
    wall, cpu = time.perf_counter(), _cpu_s()
    work()
    seconds = time.perf_counter() - wall
    return Timing(name, size, unit, round(seconds, 4), round(_cpu_s() - cpu, 4), round(size / seconds, 1))


def _command(*arguments: Any) -> None:
    done = subprocess.run([sys.executable, "-m", "teeter", *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        raise TeeterError(f"`teeter {arguments[0]}` failed while it was timed: {done.stderr.strip()}")


class Bench:
    """One method for each of NAMES."""

    def __init__(self, robot: Robot, seed: int, scale: float) -> None:
        self.robot, self.seed, self.scale = robot, seed, scale
        self._table = train(robot, seed=seed, seconds=SECONDS / 5)

    def _sizes(self, usual: float) -> tuple[int, int]:
        return math.ceil(usual * self.scale), 10 * math.ceil(usual * self.scale)

    def train(self) -> Iterator[Timing]:
        for seconds in self._sizes(SECONDS):
            yield _timed("train", seconds, "s of practice", partial(train, self.robot, seed=self.seed, seconds=seconds))

    def pilot(self) -> Iterator[Timing]:
        """The samples are those of a closed loop, so the timed pilot balances and learns just as the first did."""

        def fly(pilot: Pilot, samples: list[Any]) -> None:
            for sample in samples:
                pilot.step(*sample)

        for steps in self._sizes(12_000):
            first, second = (Pilot(self.robot, self._table, seed=self.seed) for _ in range(2))
            world, samples = World(self.robot.physical(), self.seed), []
            for _ in range(steps):
                samples.append(world.sense())
                world.drive(*first.step(*samples[-1]))
                world.advance(first.period)
            yield _timed("Pilot.step", steps, "steps", partial(fly, second, samples))

    def gymnasium(self) -> Iterator[Timing]:
        import gymnasium

        import teeter.envs  # noqa: F401  (it registers them)

        def play(env: Any, actions: list[Any]) -> None:
            for action in actions:
                if any(env.step(action)[2:4]):
                    env.reset()

        for name in ("BicycleBalance-v0", "BicycleGoal-v0", "Balancer-v0"):
            env = gymnasium.make(f"teeter/{name}")
            env.reset(seed=self.seed)
            env.action_space.seed(self.seed)
            actions = [env.action_space.sample() for _ in range(1000)]
            play(env, actions)
            for steps in self._sizes(10_000):
                yield _timed(name, steps, "steps", partial(play, env, (actions * math.ceil(steps / 1000))[:steps]))

        many = gymnasium.make_vec("teeter/Balancer-v0", FLEET, observation="states")

        def balance(seen: np.ndarray, steps: int) -> None:
            for _ in range(steps // FLEET):
                seen = many.step(seen @ feedback)[0]

        feedback = np.zeros((8, 2))
        feedback[:4, 0] = 5, 0.2, 3, 1.5  # on tilt, rate, speed and position: it keeps most robots up
        balance(many.reset(seed=self.seed)[0], FLEET)
        for steps in self._sizes(400):
            yield _timed("Balancer, vector", steps * FLEET, "steps", partial(balance, many.reset()[0], steps * FLEET))

    def startup(self) -> Iterator[Timing]:
        """The median of five whole commands. A served `sim` board answers them, and its own time is not counted."""
        with simulated_board("sim", self.robot, files=ready_files(self._table)) as board, Server(board) as server:
            for arguments in (["--help"], ["get", "--port", server.url], ["stop", "--port", server.url]):
                before = os.times()
                runs = [_timed(f"teeter {arguments[0]}", 1, "command", partial(_command, *arguments)) for _ in range(5)]
                children_s = sum(os.times()[2:4]) - sum(before[2:4])
                middle = statistics.median_low(runs)
                yield middle._replace(cpu_s=round(children_s / 5, 4))


def run(
    what: str | None, robot: Robot, seed: int, progress: Callable[[float], None] = lambda share: None, scale: float = 1
) -> list[Timing]:
    """One of NAMES, or all. `scale` multiplies every size."""
    if what is not None and what not in NAMES:
        raise TeeterError(f"there is no benchmark {what!r}. There are: tick, bicycle, {', '.join(NAMES)}")
    names, timings = [what] if what else NAMES, list[Timing]()
    bench = Bench(robot, seed, scale)
    for done, name in enumerate(names):
        progress(done / len(names))
        timings += getattr(bench, name)()
    return timings


def describe(timings: list[Timing]) -> str:
    lines = [f"{'':19}{'size':>10}{'':15}{'seconds':>9}{'CPU s':>9}{'a second':>12}"]
    for name, size, unit, seconds, cpu_s, per_second in timings:
        lines.append(f"{name:19}{size:>10,.0f} {unit:14}{seconds:>9.3f}{cpu_s:>9.3f}{per_second:>12,.0f}")
    return "\n".join(lines)
