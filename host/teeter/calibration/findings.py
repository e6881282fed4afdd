"""What calibration measured, and what follows from it for the board and for the robot file."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from teeter.calibration.bench import SIDES
from teeter.calibration.posture import Posture
from teeter.calibration.spin import Response
from teeter.calibration.swing import Swing
from teeter.calibration.wheels import Connections
from teeter.identification.search import resonance_of
from teeter.robot_file import GRAVITY, Robot
from teeter_sim.physics.figures import Physical

MIN_SPREAD = 0.25  # no body has its mass closer than this to its centre, as a share of that centre's height


@dataclass(frozen=True)
class Findings:
    robot: Robot  # as it was described
    posture: Posture
    encoders: Connections
    counts_per_turn: float
    motors: Connections
    responses: tuple[Response, Response] | None  # None without encoders
    swing: Swing | None  # None if that step was left out
    fitted: Physical | None = None  # to the swing, with its delay and resonance
    lifting_duty: float | None = None  # without encoders: where DC motors began to lift the hanging body

    @property
    def deadbands(self) -> list[float]:
        """Duties at the nominal voltage; the board scales them to the battery."""
        if self.responses:
            return [response.lost_v / self.robot.battery.nominal_v for response in self.responses]
        return [self.robot.motor.deadband if self.lifting_duty is None else self.lifting_duty] * 2

    @property
    def time_constant_s(self) -> float:
        return sum(response.time_constant_s for response in self.responses or ()) / 2

    @property
    def delay_s(self) -> float:
        """From a motion to the torque that answers it. Only the swing shows the part that is the IMU's filter."""
        in_the_air = sum(response.delay_s for response in self.responses or ()) / 2
        return self.fitted.delay if self.fitted else in_the_air + self.robot.with_typical_body().physical().imu_lag

    @property
    def free_speed(self) -> float:
        """rad/s at full duty and the nominal voltage."""
        volts = self.robot.battery.nominal_v
        return sum(response.speed_per_volt * (volts - response.lost_v) for response in self.responses or ()) / 2

    def settings(self) -> dict[str, Any]:
        """The board's parameters."""
        posture = self.posture
        settings: dict[str, Any] = {
            f"mount_{name}": ("+" if axis.sum() > 0 else "-") + "xyz"[np.abs(axis).argmax()]
            for name, axis in zip("xyz", posture.axes, strict=True)
        }
        settings |= {"pitch_bias": float(posture.bias[1]), "yaw_bias": float(posture.bias[2])}
        settings |= {f"accel_offset_{axis}": float(g) for axis, g in zip("xyz", posture.offset, strict=True)}
        settings |= {"balance_point": posture.balance_point}
        settings |= {"encoders_swapped": self.encoders.swapped, "motors_swapped": self.motors.swapped}
        pairs = {"count_sign": self.encoders.signs, "motor_sign": self.motors.signs, "deadband": self.deadbands}
        return settings | {f"{name}_{SIDES[wheel]}": pair[wheel] for name, pair in pairs.items() for wheel in (0, 1)}

    def figures(self) -> dict[str, float | None]:
        """The robot file's. None leaves a figure out."""
        if self.robot.stepper:
            return {"wheel.counts_per_turn": self.counts_per_turn}
        if not self.responses:
            return {"motor.deadband": round(self.deadbands[0], 3)}
        motor = self.robot.motor
        figures = {
            "motor.no_load_rpm": self.free_speed * motor.rated_v / self.robot.battery.nominal_v * 60 / math.tau,
            "motor.deadband": round(sum(self.deadbands) / 2, 3),
            "motor.delay_s": round(min(max(self.delay_s, 0.001), 0.1), 3),
        }
        if motor.friction_nms:
            figures["motor.friction_nms"] = 0  # it is in the measured speed
        if self.swing and not self.robot.lacks:
            figures |= self._weighed(self.swing)
        elif not self.robot.lacks:
            figures["motor.rotor_inertia_kgm2"] = self._rotor(self.robot.physical().torque_per_volt)
        if self.fitted and self.fitted.flex_hz:  # `_weighed` takes the body for rigid
            figures["motor.stall_torque_nm"] = self.fitted.torque_per_volt * motor.rated_v
            figures["motor.rotor_inertia_kgm2"] = self.fitted.rotor_inertia
            figures["body.pitch_inertia_kgm2"] = self.fitted.pitch_inertia
        rounded = {name: float(f"{value:.3g}") for name, value in figures.items()}
        resonance = {"body.resonance_hz": resonance_of(self.fitted)} if self.fitted else {}
        return {"wheel.counts_per_turn": self.counts_per_turn, **rounded, **resonance}

    def _rotor(self, torque_per_volt: float) -> float:
        """The inertia that gives the time constant, less the wheel's."""
        damping = torque_per_volt * self.robot.battery.nominal_v / self.free_speed
        return max(self.time_constant_s * damping - self.robot.physical().wheel_inertia, 0)

    def _weighed(self, swing: Swing) -> dict[str, float]:
        """The figures that rest on the body's mass and the height of its centre.

        Gravity's torque over the swing's stiffness is the inertia about the axle. That gives the motors' torque, which
        gives the rotors' inertia, and what is left is the body's.
        """
        mass, height = self.robot.physical().body_mass, self.robot.physical().com_height
        inertia = mass * GRAVITY * height / swing.stiffness
        torque_per_volt = swing.drive * inertia / 2 * (1 - sum(self.deadbands) / 2)
        rotor = min(self._rotor(torque_per_volt), 0.4 * inertia)
        # A body cannot swing faster than a point at its centre of mass would. If it did, that centre is lower.
        scale = min((inertia - 2 * rotor) / (mass * height**2 * (1 + MIN_SPREAD**2)), 1)
        figures = {
            "motor.stall_torque_nm": torque_per_volt * scale * self.robot.motor.rated_v,
            "motor.rotor_inertia_kgm2": rotor * scale,
            "body.pitch_inertia_kgm2": (inertia - 2 * rotor) * scale - mass * (height * scale) ** 2,
        }
        return figures | ({"body.com_height_m": height * scale} if scale < 1 else {})

    def summary(self) -> dict[str, Any]:
        return {
            "counts_per_turn": self.counts_per_turn,
            "free_speed_rad_s": self.responses and self.free_speed,
            "motor_time_constant_s": self.responses and self.time_constant_s,
            "swing_period_s": self.swing and self.swing.period_s,
            "settings": self.settings(),
            "figures": self.figures(),
        }

    def text(self) -> str:
        settings, described = self.settings(), self.robot.model_dump()
        rows = {
            "IMU": "its {mount_x} is forward, {mount_y} left and {mount_z} up".format(**settings),
            "gyro bias": "{:.2f}, {:.2f}, {:.2f} degrees/s".format(*np.degrees(self.posture.bias)),
            "accelerometer offset": "{:.2f}, {:.2f}, {:.2f} g".format(*self.posture.offset),
            "balance point": f"{math.degrees(self.posture.balance_point):.1f} degrees",
            "motors": _in_words(self.motors),
        }
        if self.responses:
            rows["encoders"] = _in_words(self.encoders)
            rows["deadband"] = "{:.1%} left, {:.1%} right".format(*self.deadbands)
            rows["free speed"] = f"{self.free_speed * 60 / math.tau:.0f} rpm at {self.robot.battery.nominal_v:g} V"
            rows["motor time constant"] = f"{self.time_constant_s * 1000:.0f} ms"
            rows["swing period"] = f"{self.swing.period_s:.3f} s" if self.swing else "not measured"
        for name, value in self.figures().items():
            section, key = name.split(".")
            was = described[section][key]
            rows[name] = "none: the frame is stiff" if value is None else f"{value:g}"
            rows[name] += "" if was in (None, value) else f" (was {was:g})"
        return "\n".join(f"{name:26}{value}" for name, value in rows.items())


def _in_words(connections: Connections) -> str:
    faults = [f"{side} reversed" for side, sign in zip(SIDES, connections.signs, strict=True) if sign < 0]
    return ", ".join(["sides swapped"] * connections.swapped + faults) or "as in the wiring table"
