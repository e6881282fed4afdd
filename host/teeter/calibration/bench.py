"""The robot under calibration: its raw samples, its motors, and the person who handles it."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from teeter.calibration.prompts import Mistake, Person, Prompt
from teeter.errors import TeeterError
from teeter.link.client import Client
from teeter.link.telemetry import Batch, Stream
from teeter.robot_file import Robot
from teeter_firmware.records import fixed
from teeter_firmware.units import ONE, Force

Array = Any
Result = TypeVar("Result")

GYRO, ACCEL = ([f"{sensor}_{axis}" for axis in "xyz"] for sensor in ("gyro", "accel"))
COUNTS, OUTPUTS = ([f"{signal}_{side}" for side in ("left", "right")] for signal in ("count", "output"))
CHANNELS = [*GYRO, *ACCEL, *COUNTS, *OUTPUTS, "battery"]
SIDES = ("left", "right")
JOG_S = 0.1  # the board stops a jog that is not repeated
ATTEMPTS = 3
LAG_S = 0.04  # by which samples may trail the clock
SILENCE_S = 10.0


class Samples(NamedTuple):
    """One row for each tick. Axes are the IMU's own, and encoders and motors are in the order they are wired in."""

    gyro: Array  # rad/s
    accel: Array  # g
    counts: Array  # since the first row
    duty: Array
    volts: Array  # the nominal voltage, if the battery is not sensed


class Bench:
    def __init__(self, client: Client, stream: Stream, robot: Robot, person: Person) -> None:
        self.robot, self.person = robot, person
        self.period_s = stream.period_s
        self._client, self._stream = client, stream
        self._gyro_scale = client.gyro_scale
        self._batches: list[Batch] = []
        self._seen_s = self._due_s = 0.0  # by the board's ticks

    def attempt(self, step: Callable[..., Result], *arguments: Any) -> Result:
        """Run a step, and again if the person can put right what went wrong."""
        for _ in range(ATTEMPTS - 1):
            try:
                return step(self, *arguments)
            except Mistake as mistake:
                self._client.jog(0, 0)
                self.person.tell(f"Once more: {mistake}.")
        return step(self, *arguments)

    def ask(self, prompt: Prompt) -> Samples:
        """Returns what happened while the person was at it."""
        self.forget()
        self.wait(0.05)
        self.person.ask(prompt, self.wait)
        self.wait(0.05)
        return self.samples()

    def watch(self, seconds: float) -> Samples:
        self.forget()
        self.wait(seconds)
        return self.samples()

    def wait(self, seconds: float) -> None:
        """By the board's time, which on a served emulator runs slower than ours."""
        self._due_s = max(self._due_s, self._seen_s) + seconds
        self._read(seconds)
        deadline = self._client.time + SILENCE_S
        while self._seen_s < self._due_s - LAG_S and self._client.time < deadline:
            deadline = self._client.time + SILENCE_S if self._read(0.01) else deadline

    def _read(self, seconds: float) -> bool:
        self._batches.append(batch := self._stream.read(seconds))
        self._seen_s += (len(batch) + batch.lost) * self.period_s
        return len(batch) > 0

    def jog(self, duties: Array, seconds: float) -> None:
        pieces = int(np.ceil(seconds / JOG_S))
        for _ in range(pieces):
            self._client.jog(*map(float, duties))
            self.wait(seconds / pieces)

    def take_off_accelerometer(self, offset: Array) -> None:
        """Have the board subtract this many g from each of the chip's axes."""
        self._client.update({f"accel_offset_{axis}": float(g) for axis, g in zip("xyz", offset, strict=True)})

    def forget(self) -> None:
        self._read(0)
        self._batches = []

    def samples(self) -> Samples:
        """All since `forget`. The odd sample that the link or the IMU lost is filled in from its neighbours."""
        ticks = np.concatenate([batch.tick for batch in self._batches])
        answered = np.concatenate([batch.raw["imu_ok"] for batch in self._batches]) != 0
        if len(ticks) < 2 or len(ticks) < 0.8 * (ticks[-1] - ticks[0]):
            raise Mistake("too many samples were lost on the way here. Check the cable, and close other programs")
        if answered.mean() < 0.9:
            raise TeeterError("the IMU is silent or frozen. Check its SDA, SCL, 3.3 V and ground wires")

        def columns(names: list[str], unwrap: bool = False) -> Array:
            every_tick = np.arange(ticks[0], ticks[-1] + 1)
            raw = [np.concatenate([batch.raw[name] for batch in self._batches]).astype(float) for name in names]
            raw = [np.unwrap(column, period=65536) - column[0] for column in raw] if unwrap else raw
            return np.column_stack([np.interp(every_tick, ticks, column) for column in raw])

        volts = columns(["battery"])[:, 0] / 1000
        return Samples(
            gyro=columns(GYRO) * self._gyro_scale,
            accel=columns(ACCEL) / fixed(Force, 1),
            counts=columns(COUNTS, unwrap=True),
            duty=columns(OUTPUTS) / ONE,
            volts=np.where(volts > 0, volts, self.robot.battery.nominal_v),
        )
