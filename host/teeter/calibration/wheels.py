"""Which encoder and which motor belong to each wheel, which way they go, and the counts in a turn."""

from typing import NamedTuple

import numpy as np

from teeter.calibration.bench import SIDES, Array, Bench, Samples
from teeter.calibration.posture import Posture
from teeter.calibration.prompts import Mistake, Prompt
from teeter.errors import TeeterError

MIN_COUNTS = 15  # in a turn
MIN_FLICKERS = 8  # of a count that goes up and down by one
RAMP = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7)
RAMP_S = 0.3
MAX_SWAY = 0.5  # rad


class Connections(NamedTuple):
    """How the two encoders, or the two motors, are wired."""

    swapped: bool
    signs: tuple[int, int]  # of the left and the right wheel

    def at_wheels(self, as_wired: Array) -> Array:
        return np.asarray(as_wired)[..., :: -1 if self.swapped else 1] * self.signs

    def as_wired(self, at_wheels: Array) -> Array:
        return (np.asarray(at_wheels) * self.signs)[..., :: -1 if self.swapped else 1]


class Movement(NamedTuple):
    """What one motor did."""

    wheel: int
    sign: int
    duty: float


def turn_by_hand(bench: Bench) -> tuple[Connections, float]:
    """The encoders' connections, and their counts in one turn. One phase gives half of the robot file's."""
    left, left_counts = _turned(bench.ask(Prompt.TURN_LEFT), "left")
    right, right_counts = _turned(bench.ask(Prompt.TURN_RIGHT), "right")
    if left == right:
        raise Mistake("the same encoder counted both times. Turn first one wheel and then the other")
    sizes = abs(left_counts), abs(right_counts)
    if max(sizes) > 1.15 * min(sizes):
        raise Mistake(
            f"one turn gave {sizes[0]} counts on the left and {sizes[1]} on the right. Turn each exactly once; "
            "if you did, look for a loose encoder wire or magnet, or two different gearboxes"
        )
    connections = Connections(left == 1, (int(np.sign(left_counts)), int(np.sign(right_counts))))
    return connections, nearest_listed(sum(sizes) / 2, bench.robot.wheel.counts_per_turn, 0.03)


def _turned(samples: Samples, side: str) -> tuple[int, int]:
    """The encoder that counted, and its count."""
    counts = samples.counts[-1]
    encoder = int(np.abs(counts).argmax())
    if abs(counts[encoder]) < MIN_COUNTS:
        if np.count_nonzero(np.diff(samples.counts, axis=0), axis=0).max() > MIN_FLICKERS:
            raise TeeterError(
                f"only one phase of the {side} encoder changes. Check its A and B wires. If it has just one output, "
                'wire that as A, put encoders = "one-phase" under [wiring], and flash again'
            )
        raise Mistake(f"no encoder counted as the {side} wheel turned. Check its 3.3 V, ground, A and B wires")
    if abs(counts[1 - encoder]) > 0.25 * abs(counts[encoder]):
        raise Mistake(f"both encoders counted. Turn the {side} wheel alone")
    return encoder, round(counts[encoder])


def nearest_listed(measured: float, described: float, tolerance: float) -> float:
    """A listing is exact, but may be out by a power of two: in the edges that it counts, or in the microsteps."""
    listed = described * 2.0 ** round(np.log2(measured / described))
    return listed if abs(measured / listed - 1) < tolerance else round(measured)


def find_motors(bench: Bench, posture: Posture, encoders: Connections, per_turn: float) -> tuple[Connections, float]:
    """The motors' connections, and a duty at which both wheels turn."""
    found = [_first_movement(bench, posture, encoders, per_turn, motor) for motor in (0, 1)]
    return connections_of(found), max(movement.duty for movement in found if movement)


def connections_of(found: list[Movement | None]) -> Connections:
    """From what each motor did, in the order that they are wired in."""
    wheels = [movement.wheel for movement in found if movement]
    if not wheels:
        raise Mistake(
            "neither wheel turned. Check the motor switch, the battery, the ground shared with the driver, its logic "
            "supply and its enable wire, and that the robot file names the right driver"
        )
    if len(wheels) == 1:
        raise Mistake(
            f"the {SIDES[1 - wheels[0]]} wheel did not turn. Check that it is free, its motor's two wires, and the "
            f"driver's {SIDES[found.index(None)]}_ pins"
        )
    if wheels[0] == wheels[1]:
        raise Mistake(f"both outputs turned the {SIDES[wheels[0]]} wheel. Check the driver's pins against the table")
    left, right = sorted(filter(None, found))
    return Connections(wheels[0] == 1, (left.sign, right.sign))


def _first_movement(
    bench: Bench, posture: Posture, encoders: Connections, per_turn: float, motor: int
) -> Movement | None:
    """Raise one motor's duty until a wheel turns."""
    for duty in RAMP:
        bench.forget()
        bench.jog(np.eye(2)[motor] * duty, RAMP_S)
        samples = bench.samples()
        check_held_still(bench, posture, samples)
        turns = encoders.at_wheels(samples.counts[-1]) / per_turn
        wheel = int(np.abs(turns).argmax())
        if abs(turns[wheel]) > 0.04:
            bench.jog((0, 0), RAMP_S)
            return Movement(wheel, int(np.sign(turns[wheel])), duty)
    return None


def check_held_still(bench: Bench, posture: Posture, samples: Samples) -> None:
    turned = np.cumsum(samples.gyro @ posture.axes.T - posture.bias, axis=0) * bench.period_s
    if np.abs(turned).max() > MAX_SWAY:
        raise Mistake("the robot moved while its wheels turned. Keep both wheels in the air and the body still")
