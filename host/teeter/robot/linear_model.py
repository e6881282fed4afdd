"""The robot linearised about upright, for the LQR and for fitting a model. The agent takes nothing from it."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import expm, solve_discrete_are

from teeter_sim.physics.robot import GRAVITY, Physical


class Linear(NamedTuple):
    """dx/dt = a x + b duty."""

    a: np.ndarray
    b: np.ndarray


class Model(NamedTuple):
    drive: Linear  # over tilt, rate, speed, position
    turn: Linear  # over heading, yaw_rate
    lever: float  # m above the floor of the point that only tilt accelerates; speed and position are its own
    pull: float  # m/s^2 of that point for one radian of tilt
    free_speed: float  # m/s at full duty

    @property
    def unstable_pole(self) -> float:
        return float(np.linalg.eigvals(self.drive.a).real.max())


def linearise(robot: Physical) -> Model:
    radius, arm, rotors = robot.wheel_radius, robot.body_mass * robot.com_height, 2 * robot.rotor_inertia
    wheels = 2 * (robot.wheel_mass * radius**2 + robot.wheel_inertia) + rotors
    rolling = robot.body_mass * radius**2 + wheels
    coupling = arm * radius - rotors
    pitching = arm * robot.com_height + robot.pitch_inertia + rotors
    torque = 2 * robot.torque_per_volt * robot.battery_volts
    damping = 2 * (robot.torque_per_volt * robot.volts_per_speed + robot.viscous_friction)

    lever = radius * (1 + (coupling + pitching) / (rolling + coupling))
    pull = radius * arm * GRAVITY / (rolling + coupling)
    _, (from_wheels, from_body) = np.linalg.inv([[rolling, coupling], [coupling, pitching]])
    kick = from_wheels - from_body  # the tilt's acceleration for a motor torque
    drag = -kick * damping / radius  # the same for the rim's speed against the body, which is speed - lever * rate
    a = np.array([[0, 1, 0, 0], [from_body * arm * GRAVITY, -drag * lever, drag, 0], [pull, 0, 0, 0], [0, 0, 1, 0]])
    gearing = 2 * radius / robot.track
    turning = wheels + robot.yaw_inertia * gearing**2
    if robot.holding_torque:  # a stepper sets its wheel's acceleration against the body
        whole = rolling + 2 * coupling + pitching
        a[1] = arm * GRAVITY / whole, 0, 0, 0
        drive = Linear(a, np.array([0, -(rolling + coupling) / whole * robot.pulse_acceleration, 0, 0]))
        turn = Linear(np.array([[0, 1], [0, 0]]), np.array([0, gearing * robot.pulse_acceleration]))
        return Model(drive, turn, lever, pull, radius * robot.pulse_speed)
    return Model(
        Linear(a, np.array([0, kick * torque, 0, 0])),
        Linear(np.array([[0, 1], [0, -damping / turning]]), np.array([0, gearing * torque / turning])),
        lever,
        pull,
        radius * torque / damping,
    )


def riccati(system: Linear, costs: np.ndarray, period: float, delay: float) -> tuple[np.ndarray, np.ndarray]:
    """The gains K and the cost-to-go P that minimise the sum of costs * x^2 + duty^2, with duty = K x.

    A duty takes effect `delay` late, at most a period, so the last duty is one more state.
    """
    size = len(system.b)
    joint = np.zeros((size + 1, size + 1))
    joint[:size, :size], joint[:size, size] = system
    early, late = expm(joint * delay), expm(joint * (period - delay))
    a = np.zeros_like(joint)
    a[:size] = late[:size, :size] @ early[:size]
    b = late[:, size:]
    cost_to_go = solve_discrete_are(a, b, np.diag([*costs, 0]), 1)
    return -(b.T @ cost_to_go @ a)[0] / (1 + (b.T @ cost_to_go @ b).item()), cost_to_go
