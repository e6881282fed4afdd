"""Everything outside the microcontroller: the parts, the wires between them, and the world in which they move."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from teeter_firmware.drivers.bridges import bridge_of
from teeter_firmware.drivers.imus import Imu
from teeter_sim.parts.base import Bala2Base, Base
from teeter_sim.parts.bridge import BRIDGES, OFF, Output
from teeter_sim.parts.described import DescribedImu, described_bridge
from teeter_sim.parts.distance import DistanceSensor
from teeter_sim.parts.encoder import PHASES, Encoder
from teeter_sim.parts.imu import Motion
from teeter_sim.parts.known_imus import IMUS
from teeter_sim.parts.stepper import STEPPER_DRIVERS, StepperDriver
from teeter_sim.parts.wiring import MOUNTS, Wiring
from teeter_sim.room import Room

if TYPE_CHECKING:
    from teeter_sim.world import World

__all__ = ["MOUNTS", "Rig", "Room", "Wiring"]

SIDES = ("left", "right")
STEP_S = 0.001
LOGIC_V = 3.3
SNAP_S = 0.1  # steppers jump by up to two steps as they are enabled, and a hand is still on the robot then
RESCUE_AFTER_S = 1.0


class Rig:
    """A robot around a board. With no world it is a desk: no IMU answers and nothing turns."""

    def __init__(
        self,
        world: "World | None" = None,
        wiring: Wiring | None = None,
        imu: str = "mpu6050",
        alternate_address: bool = False,
        room: Room | None = None,
    ):
        """In a `room` there are walls, and the robot has a distance sensor on the IMU's bus."""
        self.world: Any = world
        self.wiring = wiring or Wiring()
        self.time = 0.0
        family, identity = IMUS[imu]
        self.imu = family(identity, alternate_address, self._motion, lambda: self.time)
        self.imu.silent = world is None
        self.room = room
        self.sensors: list[Any] = [DistanceSensor(room.distance_ahead, lambda: self.time)] if room else []
        self.accessories: list[Any] = []  # parts on other pins, each with a `set_pin` and a `read_pin`
        self.encoders = (Encoder(), Encoder())  # on the left and the right wheel
        self.steppers: list[StepperDriver] = []  # as they are wired
        self.base: Base | None = None
        self.senders: dict[Any, Callable[[float], None]] = {}  # each plays a peripheral's pulses up to a time
        self.accel_offset = (0.0, 0.0, 0.0)  # m/s^2, along the chip's own axes
        self.dead_motors: set[int] = set()  # wheels, 0 for the left
        self.attended = False  # someone stands the robot up again whenever its motors have been off for a while
        self.battery_v: float | None = None  # replaces the world's battery
        self.pins: dict[int, float | None] = defaultdict(lambda: None)  # share of the time high; None when floating
        self.powered_since: float | None = None
        self.last_powered: float | None = None
        self._outputs = [OFF, OFF]  # at the left and the right wheel
        self._letting_go = False
        self._last_live = 0.0
        self._steps = 0
        self._sensed: Any = None

    def attach(self, config: Mapping[str, Any]) -> None:
        """Wire the parts to the pins that a board's configuration names."""
        self.named_pins: Mapping[str, int] = config["pins"]
        self._divider = config.get("battery_divider")
        self._led_lit = 0.0 if config.get("led_lit_when_low") else 1.0
        if "own_imu" in config and self.world is not None:
            self.imu = DescribedImu(Imu(*config["own_imu"]), self._motion, lambda: self.time)
        as_wired = self.encoders[:: -1 if self.wiring.encoders_swapped else 1]
        self.encoder_pins = {  # for each pin, the encoder on it and which of its two phases
            self.named_pins[f"{side}_{name}"]: (encoder, phase)
            for side, encoder in zip(SIDES, as_wired, strict=True)
            for phase, name in enumerate("ab")
            if f"{side}_{name}" in self.named_pins
        }
        self._bridge = None
        if "base" in config:
            links = (lambda: [encoder.position for encoder in as_wired]), (lambda: self.time)
            self.base = Bala2Base(*links) if config["base"]["name"] == "BALA2 base" else Base(config["base"], *links)
            self.base.changed = self._follow_outputs
        elif config["driver"] in STEPPER_DRIVERS:
            pins = [(self.named_pins[f"{side}_step"], self.named_pins[f"{side}_dir"]) for side in SIDES]
            self.steppers = [StepperDriver(config["driver"], *pair) for pair in pins]
        else:
            self._bridge = BRIDGES.get(config["driver"]) or described_bridge(bridge_of(dict(config)))

    def stand_up(self, tilt: float = 0.0) -> None:
        """Hold the robot at a tilt, and let go as soon as the motors are live."""
        self.world.hold(tilt)
        self._letting_go = True

    def take_in_hand(self) -> None:
        """Someone else handles the robot from now on, so it is neither let go of nor stood up."""
        self.attended = self._letting_go = False

    @property
    def powered(self) -> bool:
        """Whether the driver puts any voltage across a motor, as a stepper's does whenever it is enabled."""
        return self.powered_since is not None

    @property
    def live(self) -> bool:
        """Whether the driver is enabled or driving. A calm robot may give no duty for a while, and is not off."""
        if self.steppers:
            pulsing = any(self.time - driver.last_edge < 0.1 for driver in self.steppers)
            return self.powered if "enable" in self.named_pins else pulsing
        return self.powered or bool(self.pins[self.named_pins.get("enable", -1)])

    @property
    def duties(self) -> tuple[float, float]:
        """What the left and the right wheel get, forward positive."""
        return self._outputs[0].duty, self._outputs[1].duty

    @property
    def led(self) -> bool:
        return self.pins[self.named_pins.get("led", -1)] == self._led_lit

    # The rest is for the boards. They call `advance_to` before they touch a pin.

    def advance_to(self, time: float) -> None:
        steps = int(time / STEP_S + 1e-6) - self._steps
        if steps > 0 and self.world is not None:
            for piece in [1] * steps if self.steppers else [steps]:  # pulses may come and go at any time
                self._steps += piece
                self._play_pulses(self._steps * STEP_S)
                self._drive_world()
                self.world.advance(piece * STEP_S)
            self._sensed = None
            if self.room:
                self.room.follow(self.world)
            for encoder, count, sign in zip(self.encoders, self._shaft_counts(), self.wiring.count_signs, strict=True):
                encoder.follow(sign * int(count))
        self._play_pulses(time)
        if self.powered_since is not None:
            self.last_powered = time

    def set_pin(self, pin: int, level: float | None) -> None:
        before, self.pins[pin] = self.pins[pin], level
        if level == before:
            return
        for part in self.accessories:
            part.set_pin(pin, level)
        if pin == self.named_pins["scl"] and level == 0:
            self.imu.clock_pulse()
        self.pulse(pin, bool(level), self.time)
        self._follow_outputs()

    def pulse(self, pin: int, high: bool, time: float) -> None:
        """An edge that a peripheral made by itself, at a time since the last `advance_to`."""
        for driver in self.steppers:
            driver.set_pin(pin, high, time, self._steppers_enabled())

    def parts_on(self, sda: int, scl: int) -> list[Any]:
        """The I2C parts on a pair of pins. A base is on the IMU's unless it has its own."""
        pins, parts = self.named_pins, []
        if (sda, scl) == (pins["sda"], pins["scl"]):
            parts += [self.imu, *self.sensors]
        if self.base and (sda, scl) == (pins.get("base_sda", pins["sda"]), pins.get("base_scl", pins["scl"])):
            parts.append(self.base)
        return parts

    def address(self, address: int, reading: bool, pins: tuple[int, int] | None = None) -> Any:
        """Begin a transfer, on the IMU's bus unless other pins are given. Returns the part that answers, or None."""
        parts = self.parts_on(*pins or (self.named_pins["sda"], self.named_pins["scl"]))
        return next((part for part in parts if part.start(address, reading)), None)

    def read_pin(self, pin: int) -> int | None:
        """The level that the parts and their pull-ups give a pin, or None if nothing is on it."""
        if self.world is None:
            return None
        if pin in self.encoder_pins:
            encoder, phase = self.encoder_pins[pin]
            return PHASES[encoder.position & 3][phase]
        if pin == self.named_pins["sda"]:
            return int(not self.imu.sda_clocks)
        if pin == self.named_pins["scl"]:
            return 1
        return next((level for part in self.accessories if (level := part.read_pin(pin)) is not None), None)

    def read_analog(self, pin: int) -> float:
        """The volts at a pin. `battery_divider` is the battery's volts for each volt there."""
        if self.world is None or pin != self.named_pins.get("battery") or not self._divider:
            return 0.0
        return min(self._supply_v() / self._divider, LOGIC_V)

    def _play_pulses(self, time: float) -> None:
        for play in self.senders.values():
            play(time)
        self.time = time

    def _steppers_enabled(self) -> bool:
        """Enable is active when low. It has a pull-up, as the manual asks, or is tied low if it has no pin."""
        return "enable" not in self.named_pins or self.pins[self.named_pins["enable"]] == 0

    def _follow_outputs(self) -> None:
        for wired in (0, 1):
            wheel = wired ^ self.wiring.motors_swapped
            duty, brakes = self._output(wired)
            self._outputs[wheel] = Output(duty * self.wiring.motor_signs[wheel], brakes)
        if not (any(self.duties) or (self.steppers and self._steppers_enabled())):
            self.powered_since = None
        elif self.powered_since is None:
            self.powered_since = self.last_powered = self.time

    def _output(self, wired: int) -> Output:
        """A bridge's floating inputs count as low, and an enable that has no pin is tied high."""
        if self.base:
            return Output(self.base.duties[wired], bool(self.base.duties[wired]))
        if not self._bridge or ("enable" in self.named_pins and not self.pins[self.named_pins["enable"]]):
            return OFF
        pins = [self.named_pins[f"{SIDES[wired]}_{name}"] for name in self._bridge.inputs]
        return self._bridge.output([self.pins[pin] or 0.0 for pin in pins])

    def _shaft_counts(self) -> Any:
        """Of both phases, whichever of them are wired."""
        physical = self.world.physical
        if physical.phases == 2:
            return self._sense()[2]
        return self.world.wheel_angles * physical.counts_per_turn // math.tau

    def _turn_fields(self) -> None:
        """Bring each stepper's field, within this step, to where its driver has counted to."""
        rates, pulse_rad = [0.0, 0.0], math.tau / self.world.physical.counts_per_turn
        for wired, driver in enumerate(self.steppers):
            wheel = wired ^ self.wiring.motors_swapped
            if wheel not in self.dead_motors:
                goal = driver.position * self.wiring.motor_signs[wheel] * pulse_rad
                rates[wheel] = (goal - self.world.state["field"][wheel]) / STEP_S
        self.world.turn_fields(*rates, self._steppers_enabled() and self._supply_v() > 0)

    def _drive_world(self) -> None:
        if self.live:
            self._last_live = self.time
            snapping = self.steppers and self.time - (self.powered_since or 0) < SNAP_S
            if self._letting_go and not snapping:
                self._letting_go = False
                self.world.release()
        elif self.attended and not self._letting_go and self.time - self._last_live > RESCUE_AFTER_S:
            self.stand_up()
        if self.steppers:
            self._turn_fields()
            return
        left, right = (0.0 if wheel in self.dead_motors else duty for wheel, duty in enumerate(self.duties))
        share = max(self._supply_v() - (self._bridge.drop_v if self._bridge else 0.0), 0.0) / self._sense()[3]
        self.world.drive(left * share, right * share, brake=self._outputs[0].brakes or self._outputs[1].brakes)

    def _supply_v(self) -> float:
        return self._sense()[3] if self.battery_v is None else self.battery_v

    def _motion(self) -> Motion:
        gyro, accel = self._sense()[:2]
        return self.wiring.to_chip(gyro), [
            sum(pair) for pair in zip(self.wiring.to_chip(accel), self.accel_offset, strict=True)
        ]

    def _sense(self) -> Any:
        if self._sensed is None:
            self._sensed = self.world.sense()
        return self._sensed
