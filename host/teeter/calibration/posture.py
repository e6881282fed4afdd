"""The IMU's mounting and errors, and the balance point, from the robot lying and then standing."""

import math
from typing import NamedTuple

import numpy as np

from teeter.calibration.bench import Array, Bench, Samples
from teeter.calibration.prompts import Mistake, Prompt
from teeter.errors import TeeterError

WINDOW_S = 1.5
SETTLING_WINDOWS = 3
MAX_BIAS = math.radians(21)  # per second: the worst that an MPU-6050 may have
MAX_OFFSET = 0.5  # g. Some MPU-6050 modules are sold with 0.4 on one axis
MAX_SKEW = math.radians(25)


class Posture(NamedTuple):
    axes: Array  # rows: the body's x, y and z in the IMU's axes
    bias: Array  # rad/s, in the body's axes
    balance_point: float  # rad
    offset: Array = (0.0, 0.0, 0.0)  # g, in the IMU's axes

    def pitch_rate(self, samples: Samples) -> Array:
        return samples.gyro @ self.axes[1] - self.bias[1]


def lie_down(bench: Bench) -> Samples:
    bench.ask(Prompt.LIE)
    samples = _at_rest(bench, math.radians(0.15), "the robot was moving. Leave it alone on something firm")
    gravity = np.linalg.norm(samples.accel.mean(axis=0))
    if not abs(gravity - 1) < MAX_OFFSET:
        raise TeeterError(f"at rest the IMU reads {gravity:.2f} g, not 1 g. It is faulty, or not what it says it is")
    if np.abs(samples.gyro.mean(axis=0)).max() > MAX_BIAS:
        raise Mistake("the gyro says that the robot is turning. If it is lying still, the IMU is faulty")
    volts, nominal_v = samples.volts.mean(), bench.robot.battery.nominal_v
    if not 0.75 < volts / nominal_v < 1.3:
        raise Mistake(
            f"the battery reads {volts:.1f} V, and the robot file says {nominal_v:g} V. Check the motor switch, the "
            "charge and the divider; if there is no divider, put battery = false in [wiring] pins and flash again"
        )
    return samples


def stand_up(bench: Bench, lying: Samples) -> Posture:
    bench.ask(Prompt.BALANCE)
    return from_poses(lying, _at_rest(bench, math.radians(1), "the robot was moving. Rest your arm on the table"))


def from_poses(lying: Samples, standing: Samples) -> Posture:
    """Standing shows which way is up. Lying on its front, the rest of gravity shows which way is forward."""
    readings = [samples.accel.mean(axis=0) for samples in (standing, lying)]
    apart = 2 * math.asin(min(np.linalg.norm(readings[0] - readings[1]) / 2, 1))
    if not math.radians(15) < apart < math.radians(135):
        raise Mistake("the robot must stand at least 15 degrees away from how it lay, and the right way up")
    offset = _offset(*readings)
    if np.abs(offset).max() > MAX_OFFSET:
        raise Mistake(
            f"the accelerometer seems {np.abs(offset).max():.1f} g out. If the robot stood on both wheels on a level "
            "floor, and lay on its front, the IMU is askew or faulty"
        )
    up, back = (_direction(reading - offset) for reading in readings)
    z, x = _nearest_axis(up), _nearest_axis(_direction((up @ back) * up - back))
    if x is None or z is None or x @ z:
        raise Mistake(
            "no axis of the IMU points up, or none forward. If the robot was upright, and lay on its front, "
            "mount the IMU square with the body"
        )
    axes = np.array([x, np.cross(z, x), z])
    return Posture(axes, axes @ lying.gyro.mean(axis=0), math.atan2(-(up @ x), up @ z), offset)


def _offset(standing: Array, lying: Array) -> Array:
    """Both readings are on a circle of 1 g about the offset, square to the axle. The nearer such centre is taken."""
    middle, chord = (standing + lying) / 2, standing - lying
    axle = np.eye(3)[np.argmin(2 * np.abs(chord) + np.abs(middle))]  # the axis that saw neither gravity nor a change
    outward = _direction(np.cross(axle, chord))
    return middle - outward * np.sign(outward @ middle) * math.sqrt(1 - chord @ chord / 4)


def _at_rest(bench: Bench, wobble: float, advice: str) -> Samples:
    """A window in which the robot stayed within `wobble` radians RMS of a steady course, and gravity kept its place."""
    for _ in range(SETTLING_WINDOWS):
        samples = bench.watch(WINDOW_S)
        turned = np.cumsum(samples.gyro - samples.gyro.mean(axis=0), axis=0) * bench.period_s
        early, late = (half.mean(axis=0) for half in np.array_split(samples.accel, 2))
        if turned.std(axis=0).max() < wobble and np.linalg.norm(late - early) < 0.02 + wobble:
            return samples
    raise Mistake(advice)


def _direction(vector: Array) -> Array:
    return vector / np.linalg.norm(vector)


def _nearest_axis(direction: Array) -> Array | None:
    axis = np.sign(direction) * (np.abs(direction) > math.cos(MAX_SKEW))
    return axis if axis.any() else None
