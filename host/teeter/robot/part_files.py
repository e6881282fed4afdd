"""A user's own IMU, motor driver or I2C base, as a small TOML file, and what the firmware gets from it."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from teeter.robot_file import MAX_RATE
from teeter.toml_file import Section
from teeter_firmware.drivers.bridges import DUTY, HIGH, INVERSE, LOW, Bridge
from teeter_firmware.drivers.imus import Imu
from teeter_firmware.records import fixed
from teeter_firmware.units import GyroStep

Name = Annotated[str, Field(pattern=r"^[ -~]{1,24}$")]
Byte = Annotated[int, Field(ge=0, le=255)]
Step = Annotated[list[Byte], Field(min_length=2, max_length=3)]  # a register, a value, and perhaps a wait in ms
Levels = dict[Literal["pwm", "in1", "in2", "dir"], Literal["low", "high", "duty", "inverse"]]

LEVELS = {"low": LOW, "high": HIGH, "duty": DUTY, "inverse": INVERSE}
MAX_BURST_BYTES = 20  # the tick reads them within a millisecond
MAX_SETUP_MS = 1000


class ImuFile(Section):
    name: Name
    addresses: Annotated[list[Annotated[int, Field(ge=0x08, le=0x77)]], Field(min_length=1, max_length=4)]
    id_register: Byte
    id: Byte
    first_bank: Annotated[list[Step], Field(max_length=4, default_factory=list)]
    setup: Annotated[list[Step], Field(min_length=1, max_length=32)]
    gyro_register: Byte
    accel_register: Byte
    high_byte_first: bool
    gyro_steps_per_dps: Annotated[float, Field(ge=20, le=40)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not 6 <= abs(self.gyro_register - self.accel_register) <= MAX_BURST_BYTES - 6:
            raise ValueError(f"gyro_register and accel_register must be 6 to {MAX_BURST_BYTES - 6} apart, for one read")
        if sum(wait_ms for _, _, wait_ms in _with_waits(self.first_bank + self.setup)) > MAX_SETUP_MS:
            raise ValueError(f"the waits in setup come to more than {MAX_SETUP_MS} ms")
        return self

    def row(self) -> Imu:
        first = min(self.gyro_register, self.accel_register)
        words = [start - first + 2 * axis for start in (self.gyro_register, self.accel_register) for axis in range(3)]
        layout = [word + byte for word in words for byte in ((0, 1) if self.high_byte_first else (1, 0))]
        scale = fixed(GyroStep, math.radians(1 / self.gyro_steps_per_dps))
        steps = _with_waits(self.first_bank), _with_waits(self.setup)
        return Imu([[self.id, self.name]], self.addresses, self.id_register, *steps, first, layout, scale, None)


def _with_waits(steps: list[list[int]]) -> list[list[int]]:
    return [[*step, 1][:3] for step in steps]


class DriverFile(Section):
    name: Name
    supply_limit_v: Annotated[float, Field(gt=0, le=100)]
    pwm_hz: Annotated[int, Field(ge=1000, le=40_000)]
    has_enable: bool
    forward: Levels
    backward: Levels

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.forward.keys() != self.backward.keys() or len(self.forward) not in (2, 3):
            raise ValueError("forward and backward must name the same two or three pins")
        for levels in (self.forward, self.backward):
            if sum(LEVELS[level] >= DUTY for level in levels.values()) != 1:
                raise ValueError('in each direction, exactly one pin must be "duty" or "inverse"')
        if self.forward == self.backward:
            raise ValueError("forward and backward are the same")
        powering = [{level in ("high", "duty") for level in way.values()} for way in (self.forward, self.backward)]
        if {False} in powering or any(self.forward[pin] == self.backward[pin] == "inverse" for pin in self.forward):
            raise ValueError(
                "this driver would power the motor with its pins low, as they are at every stop and restart. "
                'Put an inverter before each pin that is active when low, and write "duty" for it'
            )
        return self

    def row(self) -> Bridge:
        pins = {role: [LEVELS[level], LEVELS[self.backward[role]]] for role, level in self.forward.items()}
        return Bridge(self.name, round(self.supply_limit_v * 1000), self.pwm_hz, self.has_enable and "enable", pins)


class BaseFile(Section):
    """A board on I2C that drives both motors, and may count their encoders. Left comes before right."""

    name: Name
    address: Annotated[int, Field(ge=0x08, le=0x77)]
    bus_hz: Literal[100_000, 400_000]
    max_rate: Annotated[int, Field(ge=100, le=MAX_RATE)]  # commands a second
    high_byte_first: bool
    duty_registers: Annotated[list[Byte], Field(min_length=1, max_length=2)]  # one takes both duties in one write
    duty_bytes: Literal[1, 2]
    full_duty: int  # the signed value for full power forward. Zero must stop the motor
    count_register: Byte | None = None
    count_bytes: Literal[2, 4] = 4

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not 0 < abs(self.full_duty) < 1 << 8 * self.duty_bytes - 1:
            raise ValueError(f"full_duty = {self.full_duty} must not be 0, and must fit duty_bytes as a signed number")
        if self.bus_hz == 100_000 and self.max_rate > 100:
            raise ValueError("a bus of 100 kHz has time for a max_rate of 100")
        return self
