"""The robot's two films: learning from an empty table, and getting used to a load."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from teeter.agent.decisions import decisions
from teeter.agent.table import Table
from teeter.experiments.robot_life import RobotLife
from teeter.robot.task import STATES
from teeter.robot_file import Robot
from teeter.watching.canvas import DIM, GREEN, RED
from teeter.watching.frame import FRAMES_A_SECOND, MAP_POINTS, Axis, Chart, Frame, policy_map
from teeter.watching.robot_scene import Pose, draw_robot
from teeter_sim.world import PUSH_SECONDS

PRACTICE_SECONDS = 300
TRACE_SECONDS = 0.01  # between the points of the tilt's trace
LYING_FRAMES = 7  # for which a fall is shown before the robot is stood up
TILT, RATE = Axis("tilt, °", -12, 12, (-10, -5, 0, 5, 10)), Axis("tilt rate, °/s", -150, 150, (-100, 0, 100))


class _RobotFilm(ABC):
    """What both films are made of. `sways` is the learning curve: a time and the RMS tilt since the one before."""

    def __init__(self, robot: Robot, table: Table, seed: int) -> None:
        self.robot, self.table = robot, table
        self.life = RobotLife(robot, table, seed)
        self.sways: list[tuple[float, float]] = []
        self.loaded = False
        self._tilts: list[float] = []
        self._pushed = self._arrow_frames = 0

    @abstractmethod
    def _curve(self) -> Chart: ...

    @abstractmethod
    def _measure(self) -> None:
        """Add a point to the learning curve, if one is due."""

    def _frame(self, caption: str, speed: str) -> Frame:
        world, falls = self.life.world, len(self.life.falls)
        self._arrow_frames -= 1
        push = self._pushed * (self._arrow_frames >= 0)
        pose = Pose(world.position, world.tilt, push, self.loaded, not self.life.rollout.standing)
        minutes, seconds = divmod(self.life.time, 60)
        status = f"{self.robot.name}   ·   {minutes:.0f}:{seconds // 0.1 / 10:04.1f}   ·   {_count(falls)}"
        tilts, rates = np.meshgrid(TILT.samples(MAP_POINTS[0]), RATE.samples(MAP_POINTS[1])[::-1])
        outputs, values = decisions(self.table, STATES, {"tilt": np.radians(tilts), "rate": np.radians(rates)})
        now = np.degrees(world.tilt), np.degrees(world.state["tilt_rate"])
        policy = policy_map(TILT, RATE, np.where(values, outputs, np.nan)[..., 0], ("back", "forward"), now)
        scene = draw_robot(self.robot.with_typical_body().physical(), pose, self._tilts, status)
        return Frame(caption, speed, scene, policy, self._curve())

    def _trace(self, seconds: float) -> None:
        """Run on in small steps, so as to draw the tilt. It stops at a fall."""
        for _ in range(round(seconds / TRACE_SECONDS)):
            if self.life.rollout.standing:
                self.life.run(TRACE_SECONDS)
                self._tilts.append(self.life.world.tilt)
                self._measure()

    def _moment(self, caption: str, speed: float = 1) -> Iterator[Frame]:
        """One frame; or, if the robot falls in it, as many as show the fall."""
        words = "real time" if speed == 1 else "slow motion"
        if not self.life.rollout.standing:
            self.life.stand_up()
        self._trace(speed / FRAMES_A_SECOND)
        yield self._frame(caption, words)
        if not self.life.rollout.standing:
            self.life.world.drive(0, 0, brake=False)
            for _ in range(LYING_FRAMES):
                self.life.world.advance(speed / FRAMES_A_SECOND)
                yield self._frame(caption, words)

    def _real_time(self, caption: str, seconds: float) -> Iterator[Frame]:
        frames = 0
        while frames < seconds * FRAMES_A_SECOND:
            for frame in self._moment(caption):
                frames += 1
                yield frame

    def _fast_forward(self, caption: str, times: np.ndarray) -> Iterator[Frame]:
        for time in times:
            self.life.run_until(time - TRACE_SECONDS * 8)
            self._trace(time - self.life.time)
            self.life.run_until(time)
            self._measure()
            yield self._frame(caption, "▶▶ fast forward")

    def _pushes(self, caption: str, size: float) -> Iterator[Frame]:
        """`size` is the speed that a push would give the robot, over the top speed of its wheels."""
        world = self.life.world
        mass = world.physical.body_mass + 2 * world.physical.wheel_mass
        yield from self._real_time(caption, 0.7)
        for self._pushed in (1, -1):
            self._arrow_frames = 6
            world.state["force"] = self._pushed * size * self.robot.top_speed * mass / PUSH_SECONDS
            self._trace(PUSH_SECONDS)
            world.state["force"] = 0.0
            yield from self._real_time(caption, 2)


def _count(falls: int) -> str:
    return {0: "no falls", 1: "1 fall"}.get(falls, f"{falls} falls")


class FromEmpty(_RobotFilm):
    seconds = 17.0

    def frames(self) -> Iterator[Frame]:
        shown, falls = 0, self.life.falls
        while shown < 7 * FRAMES_A_SECOND and self.life.time - max(falls, default=0) < 1.2:
            caption = "Each fall teaches it something" if falls else "It starts with an empty table"
            for frame in self._moment(caption, 0.4 if len(falls) < 2 else 1):
                shown += 1
                yield frame
        times = np.geomspace(self.life.time, PRACTICE_SECONDS, 3 * FRAMES_A_SECOND + 1)[1:]
        yield from self._fast_forward("It goes on practising", times)
        yield from self._pushes("Five minutes later", 0.1)  # it has never been pushed before

    def _measure(self) -> None:
        last = self.sways[-1][0] if self.sways else 0
        if max(1.3 * last, last + 0.08) <= self.life.time <= PRACTICE_SECONDS + TRACE_SECONDS:
            self.sways.append((self.life.time, self.life.sway()[0]))

    def _curve(self) -> Chart:
        time = Axis("seconds", 0.08, PRACTICE_SECONDS, (0.1, 1, 10, 100), log=True)
        chart = Chart("How much it sways", time, Axis("RMS tilt, °", 0.08, 50, (0.1, 1, 10), log=True))
        chart.key(("falls", RED))
        chart.dots(chart.at(np.array(self.life.falls[:200]), 50), RED, 3)
        chart.curve(self.sways, GREEN)
        return chart

    def summary(self) -> tuple[dict[str, Any], str]:
        falls, sway = len(self.life.falls), self.sways[-1][1] if self.sways else None
        text = f"From an empty table: {_count(falls)} in {self.life.time:.0f} s" + (
            f", and then a sway of {sway:.2f}°." if sway else "."
        )
        return {"falls": falls, "simulated_s": self.life.time, "sway_deg": sway, "curve": self.sways}, text


class Adapting(_RobotFilm):
    """The curve also follows a twin, on the same robot with the same noise, whose learning is off."""

    seconds = 15.2

    def __init__(self, robot: Robot, table: Table, seed: int) -> None:
        super().__init__(robot, table, seed)
        self.twin = RobotLife(robot, table.copy(), seed, learn=False)
        self.twin_sways: list[tuple[float, float]] = []
        self._loaded_at = 0.0

    def frames(self) -> Iterator[Frame]:
        for life in self.life, self.twin:
            life.run_until(5)  # the lean that it starts with is no part of its sway
            life.sway()
            life.run_until(25)
        self._note()
        yield from self._real_time("It stands, with a pretrained table", 2)
        self._note()
        for life in self.life, self.twin:
            life.load_and_wear()
        self.loaded, self._loaded_at = True, self.life.time
        yield from self._real_time("A load is added, and the gears wear", 3.5)
        times = np.linspace(self.life.time, self._loaded_at + PRACTICE_SECONDS, 5 * FRAMES_A_SECOND + 1)[1:]
        yield from self._fast_forward("It learns to carry it", times)
        yield from self._pushes("Five minutes later", 0.25)

    def _note(self) -> None:
        self.twin.run_until(self.life.time)
        self.sways.append((self.life.time, self.life.sway()[0]))
        self.twin_sways.append((self.life.time, self.twin.sway()[0]))

    def _measure(self) -> None:
        wait = 3 if len(self.sways) == 2 else 14
        if self.loaded and self.sways[-1][0] + wait <= self.life.time <= self._loaded_at + PRACTICE_SECONDS + 0.1:
            self._note()

    def _curve(self) -> Chart:
        highest = max(sway for _, sway in self.sways + self.twin_sways)
        top = next((top for top in (1, 2, 4, 10, 20) if highest < top), 50)
        time = Axis("seconds", 0, PRACTICE_SECONDS + 30, (0, 100, 200, 300))
        chart = Chart("Sway", time, Axis("RMS tilt, °", 0, top, (0, top / 2, top)))
        chart.key(("learning", GREEN), ("not learning", DIM))
        chart.dots(chart.at(np.array(self.life.falls[:200]), top), RED, 3)
        chart.curve(self.twin_sways, DIM)
        chart.curve(self.sways, GREEN)
        return chart

    def summary(self) -> tuple[dict[str, Any], str]:
        """The sways at the end are over the last three points of the curves."""
        falls = len(self.life.falls)
        sway, frozen = (float(np.mean([point[1] for point in each[-3:]])) for each in (self.sways, self.twin_sways))
        result = {"falls": falls, "simulated_s": self.life.time, "sway_deg": sway, "frozen_sway_deg": frozen}
        text = f"At the end it sways {sway:.2f}°, with {_count(falls)}. With learning off it sways {frozen:.2f}°."
        return result | {"curve": self.sways}, text
