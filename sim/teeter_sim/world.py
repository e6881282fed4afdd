"""One simulated robot, and the hand of the person who handles it."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from teeter_sim.jit import kernel
from teeter_sim.physics import robot as physics
from teeter_sim.physics.robot import FREE, HANGING, HELD, LIFTED, STATE, Physical, advance, encoder, imu, stand

__all__ = ["PUSH_SECONDS", "Physical", "World"]

PUSH_SECONDS = 0.05


@kernel
def _advance(states: Any, steps: int) -> None:
    advance(states[0], steps)


@kernel
def _stand(states: Any, tilt: float) -> None:
    stand(states[0], tilt)


@kernel
def _sense(states: Any) -> Any:
    w = states[0]
    gyro, accel = (imu(w, 0), imu(w, 1), imu(w, 2)), (imu(w, 3), imu(w, 4), imu(w, 5))
    return gyro, accel, (encoder(w, 0), encoder(w, 1)), w.volts


class World:
    """Starts free and at rest at `tilt`. `state` is the record of `physics.STATE`, whose fields may be changed."""

    def __init__(self, physical: Physical, seed: int = 0, tilt: float = 0.0, step: float = 0.001) -> None:
        if physical.motor_delay >= (physics.QUEUE - 1) * step:
            raise ValueError(f"a motor delay of {physical.motor_delay} s is more than {physics.QUEUE - 1} steps")
        self.states = np.zeros(1, STATE)
        self.state = self.states[0]
        self._as_built = physical
        self._conditions: list[Callable[[Physical], Physical]] = []
        self._become(physical)
        self.state["step"] = self.step = step
        self.state["random"] = np.random.default_rng(seed).integers(1, 2**63)
        self.time = 0.0
        self._steps = self._push_ends = 0
        self._duty = self.state["duty"]
        self.stand(tilt)

    def _become(self, physical: Physical) -> None:
        self.physical = physical
        for name, value in physical._asdict().items():
            self.state[name] = value
        self.state["stiffness"], self.state["damping"] = physical.flex_spring()
        self.state["upper_arm"] = physical.body_mass / 2 * physical.flex_reach

    def toggle(self, condition: Callable[[Physical], Physical]) -> bool:
        """Add one of `physics.conditions` as the robot runs, or take it away again. True if it is now there."""
        added = condition not in self._conditions
        self._conditions = [each for each in self._conditions if each is not condition] + [condition] * added
        self._become(reduce(lambda robot, each: each(robot), self._conditions, self._as_built))
        return added

    def advance(self, seconds: float) -> None:
        """Move `time` on. The physics follows in whole steps."""
        self.time += seconds
        due = int(self.time / self.step + 1e-6)
        if self._steps < self._push_ends <= due:
            _advance(self.states, self._push_ends - self._steps)
            self._steps, self.state["force"] = self._push_ends, 0.0
        if due > self._steps:
            _advance(self.states, due - self._steps)
            self._steps = due

    def drive(self, left: float, right: float, brake: bool = True) -> None:
        """Set the duties, -1 to 1. Between pulses the motors brake, or else coast. A stepper's is an acceleration."""
        self._duty[0], self._duty[1] = left, right
        self.state["coasting"] = not brake

    def turn_fields(self, left: float, right: float, energised: bool) -> None:
        """In place of `drive`, for a board that sends its own pulses: the rad/s of each stepper's field."""
        self.state["field_rate"], self.state["pulsed"], self.state["coasting"] = (left, right), True, not energised

    def sense(self) -> Any:
        """A fresh sample, as `teeter.Pilot.step` takes it: gyro, accel, counts, volts."""
        return _sense(self.states)

    @property
    def wheel_angles(self) -> Any:
        """Left and right, against the body, as the encoders see them."""
        return self.state["wheel"] - self.state["tilt"] + self.state["play"]

    @property
    def tilt(self) -> float:
        """Radians forward of the vertical, on a slope too."""
        return float(self.state["tilt"])

    @property
    def position(self) -> float:
        """Metres that the axle has rolled since it was last stood up."""
        return float(self.state["position"])

    @property
    def speed(self) -> float:
        return float(self.state["wheel_rate"].mean() * self.physical.wheel_radius)

    @property
    def heading(self) -> float:
        return float(self.state["heading"])

    def stand(self, tilt: float = 0.0) -> None:
        """Put it at rest at once. No sensor feels the move: use `hold` under running firmware."""
        _stand(self.states, float(tilt))

    def push(self, impulse: float) -> None:
        """Shove the centre of mass forward with this many newton seconds, over PUSH_SECONDS."""
        self.state["force"] = impulse / PUSH_SECONDS
        self._push_ends = self._steps + round(PUSH_SECONDS / self.step)

    def hold(self, tilt: float = 0.0) -> None:
        """Turn the body to a tilt, at up to 2 rad/s, and keep it there. The wheels roll on the floor."""
        self.state["hand"], self.state["hand_tilt"] = HELD, tilt

    def lift(self, tilt: float = 0.0) -> None:
        """The same with the wheels in the air."""
        self.state["hand"], self.state["hand_tilt"] = LIFTED, tilt

    def hang(self, swing: float = 0.4) -> None:
        """Hold it by the wheels, upside down, and let the body go from `swing` radians off the lowest point."""
        self.stand(math.pi - swing)
        self.state["hand"] = HANGING

    def release(self) -> None:
        """Let go, with the wheels on the floor."""
        if self.state["hand"] == LIFTED:
            self.state["wheel_rate"] = self.state["rotor_rate"] = 0.0
        self.state["hand"] = FREE

    def block_wheels(self, blocked: bool = True) -> None:
        """Stop both wheels turning against the floor."""
        self.state["blocked"] = blocked
        self.state["wheel_rate"] *= not blocked

    def turn_wheel(self, side: int, turns: float) -> None:
        """Turn the left (0) or right (1) wheel forward by hand, at once: call it in small steps."""
        self.state["wheel"][side] += turns * math.tau
