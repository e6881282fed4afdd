"""Robot files: what a ruler, a scale and a motor's listing say about a robot."""

import logging
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, get_args

from pydantic import Field, model_validator

from teeter.errors import TeeterError
from teeter.toml_file import Section, parse_toml, read_toml

if TYPE_CHECKING:
    from teeter_sim.physics.figures import Physical

BUNDLED = Path(__file__).parent / "robots"
_INSTALLED_BOARDS = Path(__file__).parent / "boards"
BOARDS = _INSTALLED_BOARDS if _INSTALLED_BOARDS.is_dir() else Path(__file__).parents[2] / "boards"
GRAVITY = 9.81
MAX_RATE = 500  # ticks a second
STEPPERS = {"a4988": 35.0, "drv8825": 45.0, "tmc2209": 29.0}  # the drivers, and the most volts that each takes
# m/s^2 of a stepper's rim at full output. It is what a typical gearmotor's stall torque gives, so that the agent's
# first tries are as bold on both. Like that torque it is more than tyres can pass on, and standing takes far less.
STEPPER_ACCELERATION = 28.0
MAX_PULSES = 25_000  # a second, to one stepper

Encoders = Literal["two-phase", "one-phase", "none"]


class Body(Section):
    """Everything but the wheels. Heights are above the axle."""

    mass_kg: Annotated[float, Field(ge=0.02, le=30)] | None = None
    com_height_m: Annotated[float, Field(ge=0.003, le=0.8)] | None = None
    pitch_inertia_kgm2: Annotated[float, Field(gt=0)] | None = None
    yaw_inertia_kgm2: Annotated[float, Field(gt=0)] | None = None
    imu_height_m: Annotated[float, Field(ge=-0.3, le=1.5)] | None = None
    resonance_hz: Annotated[float, Field(ge=5, le=100)] | None = None  # left out, the frame is stiff

    @model_validator(mode="after")
    def _possible(self) -> Self:
        for name in ("pitch_inertia_kgm2", "yaw_inertia_kgm2"):
            inertia = getattr(self, name)
            if inertia and self.mass_kg and not 0.003 <= (spread := math.sqrt(inertia / self.mass_kg)) <= 0.7:
                raise ValueError(f"{name} = {inertia} would put the mass {spread:.2g} m from its centre")
        return self


class Wheel(Section):
    radius_m: Annotated[float, Field(ge=0.008, le=0.25)]
    mass_kg: Annotated[float, Field(ge=0.001, le=5)] | None = None
    track_m: Annotated[float, Field(ge=0.03, le=1)]
    counts_per_turn: Annotated[float, Field(ge=40, le=50000)] = 1000.0  # only a robot with no encoders may leave it out


class Motor(Section):
    """One motor, at the wheel's shaft. For a stepper, the torque is the holding torque and the speed its top speed."""

    rated_v: Annotated[float, Field(ge=2, le=48)]
    stall_torque_nm: Annotated[float, Field(ge=0.002, le=30)] | None = None
    no_load_rpm: Annotated[float, Field(ge=20, le=5000)]
    rotor_inertia_kgm2: Annotated[float, Field(ge=0, le=0.1)] | None = None
    friction_nms: Annotated[float, Field(ge=0, le=1)] = 0.0
    deadband: Annotated[float, Field(ge=0, le=0.5)] = 0.0
    delay_s: Annotated[float, Field(ge=0.001, le=0.1)] | None = None  # the IMU's filter included


class Battery(Section):
    nominal_v: Annotated[float, Field(ge=2, le=48)]


class Radio(Section):
    """Wi-Fi. With no network to join, the robot is its own access point."""

    network: str | None = None
    programs: bool = False  # whether `teeter run` works over Wi-Fi

    @model_validator(mode="before")
    @classmethod
    def _no_secrets(cls, section: Any) -> Any:
        if isinstance(section, dict) and {"password", "key"} & set(section):
            raise ValueError("a password does not belong in a robot file. Remove it: `teeter flash` asks for it")
        return section

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.network is not None and not 1 <= len(self.network.encode()) <= 32:
            raise ValueError("a network's name has 1 to 32 bytes")
        return self


class Robot(Section):
    format: Literal[1] = 1
    name: Annotated[str, Field(min_length=1, max_length=60)] = "robot"
    board: str = "pico-tb6612"
    body: Body = Body()
    wheel: Wheel
    motor: Motor
    battery: Battery
    wiring: dict[str, Any] = Field(default_factory=dict)
    radio: Radio | None = None

    @property
    def stepper(self) -> bool:
        return str(self._wired("driver")) in STEPPERS

    @property
    def encoders(self) -> Encoders:
        """A stepper's pulses are counted up and down, as two phases would be."""
        kind: Any = self._wired("encoders") or "two-phase"
        if kind not in get_args(Encoders):
            raise TeeterError(f'encoders = {kind!r:.60}: it should be "two-phase", "one-phase" or "none"')
        return "two-phase" if self.stepper else kind

    @property
    def max_rate(self) -> int:
        """The most ticks a second that its motors take commands at."""
        part = board_path(self.board).parent / str(self._wired("driver"))
        rate = parse_toml(part).get("max_rate") if is_part_file(part.name) and part.is_file() else None
        return rate if isinstance(rate, int) else MAX_RATE

    @property
    def top_speed(self) -> float:
        """m/s: of a free wheel at full duty on this battery, or the most that a stepper is sent."""
        turns = self.motor.no_load_rpm / 60
        if self.stepper:
            return min(turns, MAX_PULSES / self.wheel.counts_per_turn) * math.tau * self.wheel.radius_m
        return turns * self.battery.nominal_v / self.motor.rated_v * math.tau * self.wheel.radius_m

    @property
    def lacks(self) -> list[str]:
        """The figures that a simulation needs and a short file leaves out."""
        return [name for name in self._typical() if getattr(*self._section_and_key(name)) is None]

    def _wired(self, key: str) -> Any:
        """A key of [wiring], or else of the board file. `board_for` checks both in full."""
        if key in self.wiring:
            return self.wiring[key]
        path = board_path(self.board)
        return parse_toml(path).get(key) if path.is_file() else None

    def _section_and_key(self, name: str) -> tuple[Section, str]:
        section, key = name.split(".")
        return getattr(self, section), key

    def _typical(self) -> dict[str, float]:
        """The proportions of a hobby kit, at the size of these wheels."""
        radius = self.wheel.radius_m
        mass = self.body.mass_kg or 23 * radius * (self.wheel.track_m / 0.17) ** 1.5
        torque = (1.0 if self.stepper else 1.5 * self.motor.rated_v / self.battery.nominal_v) * mass * GRAVITY * radius
        return {
            "body.mass_kg": mass,
            "body.com_height_m": 1.5 * radius,
            "wheel.mass_kg": mass / 20,
            "motor.stall_torque_nm": torque,
        }

    def with_typical_body(self) -> Self:
        """The same robot, with a typical figure for each that it lacks."""
        robot = self
        for name in self.lacks:
            section, key = robot._section_and_key(name)
            filled = section.model_copy(update={key: self._typical()[name]})
            robot = robot.model_copy(update={name.split(".")[0]: filled})
        return robot

    def simulated(self) -> "Physical":
        """The body for a simulated board to be built into. A short file gets a typical one, and the user is told."""
        if self.lacks:
            note = "%s has no %s, so the simulated robot has a typical body for these wheels."
            logging.getLogger("teeter").warning(note, self.name, ", ".join(self.lacks))
        return self.with_typical_body().physical()

    @model_validator(mode="after")
    def _strong_enough(self) -> Self:
        if not (self.motor.stall_torque_nm and self.body.mass_kg):
            return self
        torque = 2 * self.motor.stall_torque_nm * self.battery.nominal_v / self.motor.rated_v
        needed = (self.body.mass_kg + 2 * (self.wheel.mass_kg or 0)) * GRAVITY * self.wheel.radius_m * math.radians(3)
        if torque < needed:
            raise ValueError(
                f"motor.stall_torque_nm = {self.motor.stall_torque_nm} cannot catch a lean of 3 degrees "
                f"with body.mass_kg = {self.body.mass_kg}; check the units of both"
            )
        return self

    @model_validator(mode="after")
    def _fast_enough(self) -> Self:
        motor = self.motor
        if not motor.stall_torque_nm:
            return self
        back_emf = motor.stall_torque_nm / (motor.no_load_rpm * math.tau / 60)  # a drag, in the units of friction_nms
        torque = motor.stall_torque_nm * self.battery.nominal_v / motor.rated_v
        speed = self.wheel.radius_m * torque / (back_emf + motor.friction_nms)
        if speed < 0.05:
            key = "friction_nms" if motor.friction_nms > back_emf else "no_load_rpm"
            raise ValueError(
                f"motor.{key} = {getattr(motor, key):g} leaves a top speed of {speed:.2g} m/s, "
                "which is too slow to balance; check its unit"
            )
        return self

    def physical(self) -> "Physical":
        """The robot exactly as described, with an estimate for each figure that was left out."""
        from teeter_sim.physics.conditions import late
        from teeter_sim.physics.figures import Physical

        body, wheel, motor = self.body, self.wheel, self.motor
        if not (body.mass_kg and body.com_height_m and wheel.mass_kg and motor.stall_torque_nm):
            raise TeeterError(
                f"this needs a model of {self.name}, and its robot file lacks {', '.join(self.lacks)}. "
                "Add them, or let the robot learn with no model: teeter learn"
            )
        torque_per_volt = motor.stall_torque_nm / motor.rated_v
        volts_per_speed = motor.rated_v / (motor.no_load_rpm * math.tau / 60)
        depth = 0.04  # the estimates take the body for a box this deep, as wide as the track
        height = 2 * (body.com_height_m + wheel.radius_m / 2)
        rotor_inertia = motor.rotor_inertia_kgm2
        robot = Physical(
            body_mass=body.mass_kg,
            com_height=body.com_height_m,
            pitch_inertia=body.pitch_inertia_kgm2 or body.mass_kg * (height**2 + depth**2) / 12,
            yaw_inertia=body.yaw_inertia_kgm2 or body.mass_kg * (wheel.track_m**2 + depth**2) / 12,
            imu_height=body.com_height_m if body.imu_height_m is None else body.imu_height_m,
            wheel_radius=wheel.radius_m,
            wheel_mass=wheel.mass_kg,
            wheel_inertia=wheel.mass_kg * wheel.radius_m**2 / 2,
            track=wheel.track_m,
            counts_per_turn=wheel.counts_per_turn,
            torque_per_volt=torque_per_volt,
            volts_per_speed=volts_per_speed,
            # A small gearmotor reaches its speed in about 20 ms.
            rotor_inertia=0.02 * torque_per_volt * volts_per_speed if rotor_inertia is None else rotor_inertia,
            viscous_friction=motor.friction_nms,
            battery_volts=self.battery.nominal_v,
            deadband=motor.deadband,
            flex_hz=body.resonance_hz or 0.0,
        )
        robot = robot._replace(phases={"two-phase": 2, "one-phase": 1, "none": 0}[self.encoders])
        if self.stepper:
            robot = robot._replace(
                holding_torque=motor.stall_torque_nm,
                pulse_acceleration=STEPPER_ACCELERATION / wheel.radius_m,
                pulse_speed=self.top_speed / wheel.radius_m,
                rotor_inertia=rotor_inertia or 1.4e-5 * motor.stall_torque_nm,  # a NEMA 17's proportion
            )
        return late(robot, motor.delay_s) if motor.delay_s else robot


def robot_path(robot: str | Path) -> Path:
    """The file behind a path or a bundled robot's name."""
    names = sorted(path.stem for path in BUNDLED.glob("*.toml"))
    if Path(robot).is_file():
        return Path(robot)
    if robot in names:
        return BUNDLED / f"{robot}.toml"
    raise TeeterError(f"there is no robot file {robot}, and the bundled robots are {', '.join(names)}")


def board_names() -> list[str]:
    return sorted(path.stem for path in BOARDS.glob("*.toml"))


def board_path(board: str) -> Path:
    return BOARDS / f"{board}.toml" if board in board_names() else Path(board)


def is_part_file(name: object) -> bool:
    return isinstance(name, str) and name.lower().endswith(".toml")


def load_robot(robot: str | Path | Robot) -> Robot:
    """The paths of board and part files count from the robot file's folder, and come back whole."""
    if isinstance(robot, Robot):
        return robot
    path = robot_path(robot)
    loaded, folder = read_toml(path, Robot), path.absolute().parent
    parts = {key: str(folder / name) for key, name in loaded.wiring.items() if is_part_file(name)}
    board = loaded.board if loaded.board in board_names() else str(folder / loaded.board)
    loaded = loaded.model_copy(update={"board": board, "wiring": loaded.wiring | parts})
    if loaded.encoders != "none" and "counts_per_turn" not in loaded.wheel.model_fields_set:
        raise TeeterError(f"{path}: wheel.counts_per_turn is missing")
    return loaded
