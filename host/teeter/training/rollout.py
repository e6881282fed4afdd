"""One robot in simulation, driven by a table or by the LQR yardstick."""

import math

import numpy as np

from teeter.agent.table import Table
from teeter.errors import TeeterError
from teeter.robot.task import robot_task
from teeter.robot_file import Robot
from teeter_firmware.control.memory import Memory
from teeter_firmware.control.robot_plan import RobotPlan
from teeter_firmware.records import fixed, real
from teeter_firmware.units import ONE, Rate, Speed
from teeter_sim.loops import robot as closed_loop
from teeter_sim.loops.memory import kernel_memory
from teeter_sim.world import PUSH_SECONDS, Physical, World


def calibrated_memory(robot: Robot, seed: int = 0, learn: bool = True) -> Memory:
    """The working memory of a board that is wired correctly and knows the robot file's deadband."""
    mem = kernel_memory(seed, learn)
    mem.settings.deadband[0] = mem.settings.deadband[1] = round(robot.motor.deadband * ONE)
    return mem


def recalibrate(mem: Memory, physical: Physical) -> None:
    """Give it what `teeter calibrate` would measure: the duty that starts a wheel, and the balance point."""
    stiction = physical.dry_friction / (physical.torque_per_volt * physical.battery_volts)
    deadband = physical.deadband + stiction * (1 - physical.deadband)
    mem.settings.deadband[0] = mem.settings.deadband[1] = round(min(deadband, 0.5) * ONE)
    mem.settings.balance_point = round(physical.balance_offset * ONE)


def command(mem: Memory, speed: float, turn: float) -> None:
    """Ask for a speed in m/s and a turn in rad/s."""
    mem.command.speed, mem.command.turn = fixed(Speed, speed), fixed(Rate, turn)


def check_fit(table: Table, robot: Robot) -> None:
    """Refuse a table that would misread this robot's encoders. A robot that is only heavier or weaker may use it."""
    if not table.is_robot:
        raise TeeterError("this table is for the bicycle, and cannot drive a robot")
    count_m = math.tau * robot.wheel.radius_m / robot.wheel.counts_per_turn
    expected_m = 2 * real(RobotPlan.count_travel, table.plan.count_travel)
    if not 0.75 < count_m / expected_m < 1.33:
        raise TeeterError(
            f"this table was trained for {table.about['robot']}, which rolls {expected_m * 1000:.3g} mm for a count, "
            f"and {robot.name} rolls {count_m * 1000:.3g} mm; run `teeter train` for this robot"
        )
    own = robot_task(robot).header
    if any(table.plan[at] != own[at] for at in (RobotPlan.missing_phases, RobotPlan.stepper)):
        raise TeeterError(f"this table is for another kind of motor or encoder than {robot.name} has")
    if table.period * robot.max_rate < 0.999:
        raise TeeterError(f"this table ticks more than the {robot.max_rate} times a second that {robot.name} allows")


class Rollout:
    """The table learns in place. With `gains`, the yardstick drives instead, and the table gives only the estimator."""

    def __init__(
        self,
        table: Table,
        mem: Memory,
        physical: Physical,
        seed: int = 0,
        gains: np.ndarray = closed_loop.NO_GAINS,
        battery_sensed: bool = False,
    ) -> None:
        self.table, self.mem, self.gains, self.battery_sensed = table, mem, gains, battery_sensed
        period_us = round(table.period * 1e6)
        self.world = World(physical, seed, step=table.period / math.ceil(period_us / 1000))
        self.integrals, self.totals = np.zeros(2), np.zeros(closed_loop.TOTALS)

    @property
    def standing(self) -> bool:
        return bool(self.mem.run.armed)

    def start(self, tilt: float = 0.0) -> None:
        """Stand it up at rest, arm it and let go."""
        self.world.stand(tilt)
        self.integrals[:] = self.totals[:] = 0
        closed_loop.begin(self.mem.words)

    def run(self, seconds: float) -> float:
        """Returns how long it stayed up."""
        buffers = self.world.states, self.mem.words, self.table.plan.words, self.table.cells
        ticks = round(seconds / self.table.period) if self.standing else 0
        return float(
            closed_loop.run(*buffers, self.gains, self.integrals, self.battery_sensed, ticks, self.totals)
            * self.table.period
        )

    def push(self, speed: float) -> None:
        """Shove it with the impulse that would give its whole mass this speed, in m/s."""
        physical = self.world.physical
        self.shove(speed * (physical.body_mass + 2 * physical.wheel_mass))

    def shove(self, impulse: float) -> None:
        self.world.state["force"] = impulse / PUSH_SECONDS
        self.run(PUSH_SECONDS)
        self.world.state["force"] = 0.0

    def measure(self, seconds: float) -> np.ndarray:
        """Run on, and return the RMS of tilt, position, heading, duty and the duty's change over that time."""
        self.totals[:] = 0
        self.run(seconds)
        means = self.totals[1:] / max(self.totals[0], 1)
        if self.world.physical.slope:  # there it must lean, which is no sway
            means[0] = max(means[0] - means[5] ** 2, 0)
        return np.sqrt(means[:5])
