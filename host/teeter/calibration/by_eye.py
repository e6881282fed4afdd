"""Motors whose direction no encoder shows: a person says which wheel each turns, and the hanging body confirms it."""

import math

import numpy as np

from teeter.calibration.bench import SIDES, Array, Bench
from teeter.calibration.posture import Posture
from teeter.calibration.prompts import Mistake
from teeter.calibration.wheels import Connections, Movement, check_held_still, connections_of, nearest_listed
from teeter.errors import TeeterError
from teeter.robot_file import STEPPER_ACCELERATION

DUTIES = (0.2, 0.35, 0.5, 0.7)  # tried in turn, so that a wheel turns slowly enough to follow
JOG_ENDS_S = 0.4  # after which the board has switched the motors off
STEPPER_NUDGE = 10 / STEPPER_ACCELERATION  # the output that gains 1 m/s in 0.1 s
LEANING = 0.25  # rad


def ask_motors(bench: Bench, posture: Posture) -> Connections:
    return connections_of([_ask_motor(bench, posture, np.eye(2)[motor]) for motor in (0, 1)])


def _ask_motor(bench: Bench, posture: Posture, motor: Array) -> Movement | None:
    for duty in DUTIES[: 1 if bench.robot.stepper else None]:

        def turn(duty: float = duty) -> None:
            bench.jog((0, 0), 0.2)  # a stepper takes no pulses just after it is enabled
            bench.forget()
            bench.jog(motor * (0.15 * STEPPER_NUDGE if bench.robot.stepper else duty), 0.1)
            for _ in range(12):
                bench.jog(motor * (0 if bench.robot.stepper else duty), 0.1)  # a stepper keeps the speed that it gained
                check_held_still(bench, posture, bench.samples())
            bench.jog((0, 0), 0.1)
            bench.wait(JOG_ENDS_S)

        if seen := bench.person.watch_wheels(turn, bench.wait):
            return Movement(*seen, duty)
    return None


def lean(bench: Bench, posture: Posture, motors: Connections) -> float:
    """Check each DC motor's direction against the gyro. Returns the duty at which they start to lift the body."""
    for wheel in (0, 1):
        _check_direction(_raise_duty(bench, posture, motors.as_wired(np.eye(2)[wheel]), LEANING / 3)[1], SIDES[wheel])
    duty, angle = _raise_duty(bench, posture, motors.as_wired((1, 1)), LEANING)
    lifting = angle < -LEANING / 3  # past the play in the gears
    return float(np.clip(np.polyfit(angle[lifting], duty[lifting], 1)[1], 0, 0.5))


def _raise_duty(bench: Bench, posture: Posture, motors: Array, goal: float) -> tuple[Array, Array]:
    """Until the body has turned by `goal`. Gives the duty on the nominal battery, and the angle, at each tick."""
    bench.jog((0, 0), 1)  # which brakes its swinging
    bench.forget()
    for duty in np.arange(0.01, 0.8, 0.01):
        bench.jog(motors * duty, 0.1)
        samples = bench.samples()
        angle = np.cumsum(posture.pitch_rate(samples)) * bench.period_s
        if abs(angle[-1]) > goal:
            bench.jog((0, 0), 0.1)
            return np.abs(samples.duty).max(axis=1) * samples.volts / bench.robot.battery.nominal_v, angle
    raise Mistake("the body hardly moved. Grip both wheels, and check that it hangs free")


def count_microsteps(bench: Bench, posture: Posture, motors: Connections) -> float:
    """The pulses in a turn, from turning the hanging body slowly: a driver set to whole steps goes 16 times as fast."""
    bench.jog((0, 0), 0.5)
    bench.forget()
    bench.jog(motors.as_wired([0.007 * STEPPER_NUDGE] * 2), 0.1)
    for _ in range(200):
        bench.jog((0, 0), 0.05)
        samples = bench.samples()
        angle = np.cumsum(posture.pitch_rate(samples)) * bench.period_s
        if abs(angle[-1]) > LEANING:
            bench.wait(JOG_ENDS_S)
            _check_direction(angle, "left and the right")
            measured = -np.polyfit(angle, motors.at_wheels(samples.counts).mean(axis=1), 1)[0] * math.tau
            return nearest_listed(measured, bench.robot.wheel.counts_per_turn, 0.1)
    raise Mistake(
        "the body hardly moved. Grip both wheels, and check that it hangs free. If the motors fought each other, "
        "one wheel did not turn the way that you said, so start again"
    )


def _check_direction(angle: Array, side: str) -> None:
    """A motor that drives its held wheel forward turns the body backward."""
    if angle[-1] > 0:
        raise TeeterError(
            f"the gyro says that the {side} wheel turns the other way from what you saw, or else the robot was laid "
            "on its back. Run teeter calibrate again"
        )
