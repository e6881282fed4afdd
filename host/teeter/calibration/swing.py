"""The body's swing period and the motors' torque, from rocking it as it hangs by its wheels.

The motors do the rocking, because a gearbox stops a free swing within a period or two. With the wheels held,

    drive * volts = -acceleration - stiffness * sin(angle) + back-EMF + friction,

and gravity, which gives the stiffness, is the weight against which the torque is measured.
"""

import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from teeter.calibration.bench import SIDES, Array, Bench, Samples
from teeter.calibration.by_eye import lean
from teeter.calibration.posture import Posture
from teeter.calibration.prompts import Mistake, Prompt
from teeter.calibration.wheels import Connections
from teeter.errors import TeeterError
from teeter.identification.predictor import Stretch

Pattern = tuple[tuple[float, float], ...]  # a share of the duty, and its seconds

PATIENCE_S = 60
# The mix of lengths tells inertia from gravity and from damping.
PUMP = ((1, 0.35), (-1, 0.35))
PATTERN = ((1, 0.6), (-1, 0.15), (1, 0.15), (-1, 0.5), (0.5, 0.3), (-0.5, 0.3), (1, 0.25), (-1, 0.4), (0, 0.2))
GOOD_ANGLE = 0.3  # rad
MAX_ANGLE = 1.3
LEAST_DUTY = 0.02  # above the deadband
MAX_DUTY = 0.7  # the motors are all but stalled
WINDOW_S = 0.14
IMU_LAGS_S = np.arange(11) / 1000
MORE_DELAYS_S = np.arange(-2, 7) / 1000  # than the wheels showed in the air
MOVING = 0.15  # rad/s; below it, friction may be holding the body


class Swing(NamedTuple):
    stiffness: float  # 1/s^2
    drive: float  # rad/s^2 for a volt on both motors

    @property
    def period_s(self) -> float:
        return math.tau / math.sqrt(self.stiffness)


@dataclass(frozen=True)
class Rocker:
    """Drives the hanging body, and stops at once if it swings too far or a wheel slips."""

    bench: Bench
    posture: Posture
    encoders: Connections
    motors: Connections
    per_turn: float
    deadband: float
    delay_s: float

    def motion(self) -> tuple[Array, Array, Array]:
        """So far: the body's rate, its angle, and each wheel's angle against it."""
        samples = self.bench.samples()
        rate = self.posture.pitch_rate(samples)
        angle = np.cumsum(rate) * self.bench.period_s
        if self.bench.robot.encoders == "one-phase":  # it shows no direction, so the wheels are taken to be held
            return rate, angle, -np.column_stack([angle, angle])
        return rate, angle, self.encoders.at_wheels(samples.counts) * math.tau / self.per_turn

    def play(self, pattern: Pattern, size: float, wheels: tuple[int, int] = (1, 1)) -> None:
        for share, seconds in pattern:
            duty = np.sign(share) * self.deadband + share * size
            self.bench.jog(self.motors.as_wired(np.multiply(wheels, duty)), seconds)
            _, angle, wheel_angles = self.motion()
            if np.abs(angle).max() > MAX_ANGLE:
                raise Mistake("the body swung too far. Let it hang still, and do not turn it")
            if np.abs(wheel_angles).max() > np.abs(angle).max() + 1:
                raise Mistake("a wheel slipped. Grip both harder")

    def pump(self, size: float, goal: float, wheels: tuple[int, int] = (1, 1)) -> float:
        """Raise the duty from `size` until the body swings by `goal` to either side. Returns that duty."""
        most = MAX_DUTY - self.deadband
        self.bench.forget()
        while True:
            self.play(PUMP, size, wheels)
            reached = np.ptp(self.motion()[1]) / 2
            if reached > goal or size >= most:
                return size
            size = min(size * np.clip(1.2 * goal / (reached + 1e-3), 1.25, 2), most)


def rock(bench: Bench, rocker: Rocker) -> tuple[Swing, Stretch]:
    """Also gives the samples of the rocking, with duties as they would be on the nominal battery."""
    hang(bench, rocker.posture)
    if bench.robot.encoders == "one-phase":
        lean(bench, rocker.posture, rocker.motors)
    size = rocker.pump(LEAST_DUTY, GOOD_ANGLE / 3, (1, 0))  # one motor first: with a sign wrong, two would fight
    _check_signs(*rocker.motion()[1:])
    size = rocker.pump(size / 2, GOOD_ANGLE)
    rocker.play(PATTERN * 2, size)
    bench.jog((0, 0), 0.1)

    rate, angle, wheel_angles = rocker.motion()
    ratios = _check_signs(angle, wheel_angles)
    if np.abs(ratios - 1).max() > 0.15:
        raise Mistake(
            f"the encoders saw {ratios[0]:.0%} and {ratios[1]:.0%} of the gyro's swing. Keep the wheels from turning; "
            "if they did not, they were not turned exactly once by hand, so start again"
        )
    samples = bench.samples()
    volts, wheel_angle = rocker.motors.at_wheels(samples.duty) * samples.volts[:, None], wheel_angles.mean(axis=1)
    swing, error = fit_swing(volts.mean(axis=1), rate, wheel_angle, bench.period_s, rocker.delay_s)
    if error > 0.2 or min(swing) <= 0:
        raise Mistake(
            "the body did not swing freely. Keep your hands still, and the body and its cable clear; if it never "
            "does, --no-swing leaves this step out"
        )
    return swing, Stretch(rate, wheel_angle, volts / bench.robot.battery.nominal_v, math.pi + angle[0] - angle.mean())


def hang(bench: Bench, posture: Posture) -> None:
    bench.ask(Prompt.HANG)
    for _ in range(PATIENCE_S // 2):
        if _is_hanging(posture, bench.watch(2)):
            return
    raise Mistake("the body never hung upside down and calm")


def _is_hanging(posture: Posture, samples: Samples) -> bool:
    parts = np.array([part.mean(axis=0) for part in np.array_split(samples.accel, 10)])
    return bool((parts @ posture.axes[2] < -0.8).all() and np.abs(posture.pitch_rate(samples)).mean() < 1.5)


def _check_signs(angle: Array, wheel_angles: Array) -> Array:
    """With the wheels held, each encoder sees the gyro's angle backwards. Returns how much of it each saw."""
    if np.ptp(angle) < GOOD_ANGLE / 4:
        raise Mistake("the body hardly moved. Check that it hangs free, and that the motors have power")
    ratios = -np.polyfit(angle, wheel_angles, 1)[0]
    if backwards := [side for side, ratio in zip(SIDES, ratios, strict=True) if ratio < -0.5]:
        cause = f"the {backwards[0]} wheel was turned backwards"
        if len(backwards) == 2:
            cause = "the robot was laid on its back, or both wheels were turned backwards"
        raise TeeterError(f"the gyro and the encoders disagree: {cause}. Run teeter calibrate again")
    return ratios


def fit_swing(volts: Array, rate: Array, wheel_angle: Array, period_s: float, delay_s: float) -> tuple[Swing, float]:
    """Regress the volts on the motion, smoothed, at the delays that fit best. Also gives the RMS share left over.

    The back-EMF comes from the encoders and not the gyro, so that play in the gears does not spoil the fit.
    """
    window = np.hanning(round(WINDOW_S / period_s) + 2)[1:-1]
    moving = np.convolve(np.abs(rate) > MOVING, window / window.sum(), "valid") > 0.8
    if moving.sum() * period_s < 1:
        return Swing(0, 0), 1

    def smooth(signal: Array, delay_s: float = 0) -> Array:
        ticks = np.arange(len(signal))
        return np.convolve(np.interp(ticks - delay_s / period_s, ticks, signal), window, "valid")[moving]

    angle = (np.cumsum(rate) - rate / 2) * period_s
    angle -= angle.mean()  # near the lowest point; the cosine takes up the difference
    body = [
        smooth(term) for term in (np.gradient(rate, period_s), np.sin(angle), np.cos(angle), np.tanh(rate / MOVING))
    ]
    wheel_rate = np.gradient(wheel_angle, period_s)
    fits = []
    for lag, delay in itertools.product(IMU_LAGS_S, delay_s + MORE_DELAYS_S):
        columns = np.column_stack([*body, smooth(wheel_rate, lag), smooth(np.sign(volts), lag + delay)])
        target = smooth(volts, lag + delay)
        weights = np.linalg.lstsq(columns, target)[0]
        error = float(np.linalg.norm(columns @ weights - target) / np.linalg.norm(target))
        fits.append((error, Swing(float(weights[1] / weights[0]), float(-1 / weights[0]))))
    error, swing = min(fits)
    return swing, error
