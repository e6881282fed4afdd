"""What `teeter train` says and draws of a table that it has made."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from teeter.agent.table import Table
from teeter.files import write_picture
from teeter.robot_file import Robot
from teeter.training.evaluation import Conditions, evaluate
from teeter.training.rollout import Rollout, calibrated_memory
from teeter_firmware.records import real
from teeter_firmware.units import Rate, Speed

CURVE_RUNS = Conditions(runs=5, seconds=10)


def limits(robot: Robot, table: Table) -> dict[str, float]:
    """To which a board limits `drive`, on a flat floor and a full battery."""
    rollout = Rollout(table.copy(), calibrated_memory(robot, learn=False), robot.physical())
    rollout.start()
    rollout.run(2)
    found = rollout.mem.limits
    return {"max_speed": real(Speed, found.max_speed), "max_turn": real(Rate, found.max_turn)}


def in_words(result: dict[str, Any]) -> str:
    words = f"It stood in {result['stood']} of {result['runs']} simulated runs"
    if not result["stood"]:
        return words + "."
    return (
        f"{words}, with {result['tilt_rms_deg']:.2f} degrees of tilt and {result['duty_rms']:.1%} duty (RMS).\n"
        f"It caught a push of {result['largest_push_ns']:.2f} N s, and can drive at {result['max_speed']:.2f} m/s "
        f"or turn at {result['max_turn']:.1f} rad/s."
    )


class Curve:
    """Give `watch` to `train`. It tries the table, without exploring, each time that practice has grown by half."""

    def __init__(self, robot: Robot, seed: int) -> None:
        self.robot, self.seed = robot, seed
        self.practised = 0.0
        self.points: list[dict[str, Any]] = []

    def watch(self, seconds: float, table: Table) -> None:
        self.practised = seconds
        if not self.points or seconds > 1.5 * self.points[-1]["seconds"]:
            self.add(seconds, table)

    def add(self, seconds: float, table: Table) -> None:
        figures = evaluate(self.robot, table, CURVE_RUNS._replace(seed=self.seed), names=("frozen",))["frozen"]
        self.points.append({"seconds": seconds} | figures)

    def draw(self, path: Path, force: bool) -> None:
        from matplotlib.figure import Figure

        panels = (
            (f"runs that stood, of {CURVE_RUNS.runs}", "stood", 1),
            ("tilt RMS, degrees", "tilt_rms_deg", 1),
            ("duty RMS, %", "duty_rms", 100),
            ("largest push, N s", "largest_push_ns", 1),
        )
        figure = Figure(figsize=(8, 8), layout="constrained")
        all_axes = figure.subplots(len(panels), sharex=True)
        for axes, (label, key, scale) in zip(all_axes, panels, strict=True):
            values = np.array([math.nan if point[key] is None else point[key] for point in self.points])
            axes.plot([point["seconds"] for point in self.points], scale * values, marker="o")
            axes.set(ylabel=label, xscale="log", ylim=(0, None))
            axes.grid(alpha=0.3)
        all_axes[-1].set_xlabel("simulated seconds of practice")
        figure.suptitle(f"How the table for {self.robot.name} learned", parse_math=False)
        write_picture(path, figure, force, dpi=100)
