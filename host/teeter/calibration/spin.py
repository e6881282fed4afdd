"""Each motor's deadband, speed, time constant and delay, from steps of duty with the wheels in the air."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.signal import lfilter

from teeter.calibration.bench import SIDES, Array, Bench
from teeter.calibration.by_eye import ask_motors
from teeter.calibration.posture import Posture
from teeter.calibration.prompts import Mistake, Prompt
from teeter.calibration.wheels import Connections, check_held_still, find_motors

LEVELS = (0, 1, 0.3, 0.7, 0, 1, 0)  # between the least duty that turns the wheels and TOP_DUTY
LEVEL_S = 0.35
TOP_DUTY = 0.9
MAX_DEADBAND = 0.5
MAX_DELAY_S = 0.09


class Response(NamedTuple):
    """A free wheel settles at speed_per_volt * (duty * battery - lost_v)."""

    speed_per_volt: float  # rad/s
    lost_v: float
    time_constant_s: float
    delay_s: float = 0.0  # from the duty being set until the wheel answers


def spin(
    bench: Bench, posture: Posture, encoders: Connections, per_turn: float
) -> tuple[Connections, tuple[Response, Response]]:
    bench.ask(Prompt.SPIN)
    motors, least = find_motors(bench, posture, encoders, per_turn)
    if bench.robot.encoders == "one-phase":
        seen = ask_motors(bench, posture)
        if seen.swapped != motors.swapped:
            raise Mistake("you and the encoders disagree about which wheel is the left one")
        motors = seen
    _check_in_the_air(bench, posture, motors.as_wired((least, -least)), per_turn)
    bench.forget()
    for direction in (1, -1):
        for level in LEVELS:
            duty = direction * (least + level * (TOP_DUTY - least))
            bench.jog(motors.as_wired((duty, duty)), LEVEL_S)
            check_held_still(bench, posture, bench.samples())
        bench.jog((0, 0), LEVEL_S)

    samples = bench.samples()
    volts = motors.at_wheels(samples.duty) * samples.volts[:, None]
    speeds = np.diff(encoders.at_wheels(samples.counts), axis=0) * (2 * np.pi / per_turn / bench.period_s)
    if bench.robot.encoders == "one-phase":  # it turns forward until the first duty that is backward
        speeds *= np.where(np.minimum.accumulate(volts[:-1]) < 0, -1, 1)
    left, right = (_checked(bench, side, volts[:-1, wheel], speeds[:, wheel]) for wheel, side in enumerate(SIDES))
    if not 1 / 1.4 < left.speed_per_volt / right.speed_per_volt < 1.4:
        slower = SIDES[left.speed_per_volt > right.speed_per_volt]
        raise Mistake(f"the {slower} wheel is much slower than the other. Check that nothing rubs on it")
    return motors, (left, right)


def _check_in_the_air(bench: Bench, posture: Posture, duties: Array, per_turn: float) -> None:
    """Half a slow turn of the wheels against each other. On the floor that only turns the robot on the spot."""
    bench.forget()
    for _ in range(40):
        bench.jog(duties, 0.1)
        samples = bench.samples()
        check_held_still(bench, posture, samples)
        if np.abs(samples.counts[-1]).sum() > per_turn:
            break
    bench.jog((0, 0), LEVEL_S)


def _checked(bench: Bench, side: str, volts: Array, speed: Array) -> Response:
    for name, direction in (("forward", 1), ("backward", -1)):
        if direction * speed[direction * volts > 0].mean() < 0.15 * np.abs(speed).mean():
            raise Mistake(f"the {side} wheel does not turn {name}. Check the direction wires to its driver")
    forward, backward = (abs(speed[direction * volts > 0].mean()) for direction in (1, -1))
    if min(forward, backward) < 0.7 * max(forward, backward):
        raise Mistake(
            f"the {side} encoder counts {1 - min(forward, backward) / max(forward, backward):.0%} less going "
            f"{'backward' if backward < forward else 'forward'} than the other way. Look for a loose or bent magnet or "
            "sensor, and check its A and B wires. If that wheel really was slower, check its gears"
        )
    response, error = fit_response(volts, speed, bench.period_s)
    if error > 0.12:
        raise Mistake(
            f"the {side} wheel's speed does not follow its duty. Check that nothing touches it, and look for a loose "
            "motor or encoder wire, or a PWM pin that is not connected"
        )
    if response.lost_v > MAX_DEADBAND * bench.robot.battery.nominal_v:
        raise Mistake(f"the {side} wheel needs over half the battery's voltage to turn. Check that nothing rubs on it")
    return response


def fit_response(volts: Array, speed: Array, period_s: float) -> tuple[Response, float]:
    """Fit a first-order lag behind a delay. Also gives the RMS error, as a share of the RMS speed."""
    ticks = np.arange(len(volts))
    smoothing = np.ones(5) / 5  # a coarse encoder's speed jumps from tick to tick

    def errors(guess: Array) -> Array:
        speed_per_volt, lost_v, time_constant_s, delay_s = guess
        goal = speed_per_volt * (volts - lost_v * np.sign(volts))
        goal = np.interp(ticks - delay_s / period_s, ticks, goal)
        kept = np.exp(-period_s / time_constant_s)
        return np.convolve(lfilter([1 - kept], [1, -kept], goal) - speed, smoothing, "valid")

    start = [np.abs(speed).sum() / np.abs(volts).sum(), 0.1, 0.02, 0.003]
    fit = least_squares(errors, start, bounds=([0, 0, 1e-4, 0], [np.inf, np.inf, 1, MAX_DELAY_S]), x_scale=start)
    fit.x[3] = max(fit.x[3] - period_s / 2, 0)  # a speed is the mean over a tick, so it trails by half of one
    return Response(*map(float, fit.x)), float(np.sqrt(np.mean(fit.fun**2) / np.mean(speed**2)))
