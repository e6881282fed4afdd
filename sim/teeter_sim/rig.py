"""Everything outside the microcontroller: the parts, the wires between them, and the world in which they move."""

from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from teeter_firmware.drivers.bridges import bridge_of
from teeter_firmware.drivers.imus import Imu
from teeter_sim.parts.bridge import BRIDGES, OFF, Output
from teeter_sim.parts.described import DescribedImu, described_bridge
from teeter_sim.parts.distance import DistanceSensor
from teeter_sim.parts.encoder import PHASES, Encoder
from teeter_sim.parts.imu import Motion
from teeter_sim.parts.known_imus import IMUS
from teeter_sim.parts.wiring import MOUNTS, Wiring
from teeter_sim.room import Room

if TYPE_CHECKING:
    from teeter_sim.world import World

__all__ = ["MOUNTS", "Rig", "Room", "Wiring"]

SIDES = ("left", "right")
STEP_S = 0.001
LOGIC_V = 3.3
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
        self._bridge = BRIDGES.get(config["driver"]) or described_bridge(bridge_of(dict(config)))
        if "own_imu" in config and self.world is not None:
            self.imu = DescribedImu(Imu(*config["own_imu"]), self._motion, lambda: self.time)
        self._inputs = [[self.named_pins[f"{side}_{name}"] for name in self._bridge.inputs] for side in SIDES]
        self.encoder_pins = {  # for each pin, the encoder on it and which of its two phases
            self.named_pins[f"{side}_{name}"]: (self.encoders[wired ^ self.wiring.encoders_swapped], phase)
            for wired, side in enumerate(SIDES)
            for phase, name in enumerate("ab")
        }

    def stand_up(self, tilt: float = 0.0) -> None:
        """Hold the robot at a tilt, and let go as soon as the motors are live."""
        self.world.hold(tilt)
        self._letting_go = True

    def take_in_hand(self) -> None:
        """Someone else handles the robot from now on, so it is neither let go of nor stood up."""
        self.attended = self._letting_go = False

    @property
    def powered(self) -> bool:
        """Whether the driver puts any voltage across a motor."""
        return self.powered_since is not None

    @property
    def live(self) -> bool:
        """Whether the driver is enabled or driving. A calm robot may give no duty for a while, and is not off."""
        return self.powered or bool(self.pins[self.named_pins.get("enable", -1)])

    @property
    def duties(self) -> tuple[float, float]:
        """What the left and the right wheel get, forward positive."""
        return self._outputs[0].duty, self._outputs[1].duty

    @property
    def led(self) -> bool:
        return bool(self.pins[self.named_pins.get("led", -1)])

    # The rest is for the boards. They call `advance_to` before they touch a pin.

    def advance_to(self, time: float) -> None:
        self.time = time
        if self.powered_since is not None:
            self.last_powered = time
        steps = int(time / STEP_S + 1e-6) - self._steps
        if steps > 0 and self.world is not None:
            self._steps += steps
            self._drive_world()
            self.world.advance(steps * STEP_S)
            self._sensed = None
            if self.room:
                self.room.follow(self.world)
            for encoder, count, sign in zip(self.encoders, self._sense()[2], self.wiring.count_signs, strict=True):
                encoder.follow(sign * int(count))

    def set_pin(self, pin: int, level: float | None) -> None:
        before, self.pins[pin] = self.pins[pin], level
        if level == before:
            return
        for part in self.accessories:
            part.set_pin(pin, level)
        if pin == self.named_pins["scl"] and level == 0:
            self.imu.clock_pulse()
        for wired in (0, 1):
            wheel = wired ^ self.wiring.motors_swapped
            duty, brakes = self._bridge_output(wired)
            self._outputs[wheel] = Output(duty * self.wiring.motor_signs[wheel], brakes)
        if not any(self.duties):
            self.powered_since = None
        elif self.powered_since is None:
            self.powered_since = self.last_powered = self.time

    def address(self, address: int, reading: bool) -> Any:
        """Begin a transfer on the I2C bus. Returns the part that answers, or None."""
        return next((part for part in (self.imu, *self.sensors) if part.start(address, reading)), None)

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

    def _bridge_output(self, wired: int) -> Output:
        """Floating inputs count as low, and an enable that has no pin is tied high."""
        if "enable" in self.named_pins and not self.pins[self.named_pins["enable"]]:
            return OFF
        return self._bridge.output([self.pins[pin] or 0.0 for pin in self._inputs[wired]])

    def _drive_world(self) -> None:
        if self.live:
            self._last_live = self.time
            if self._letting_go:
                self._letting_go = False
                self.world.release()
        elif self.attended and not self._letting_go and self.time - self._last_live > RESCUE_AFTER_S:
            self.stand_up()
        left, right = (0.0 if wheel in self.dead_motors else duty for wheel, duty in enumerate(self.duties))
        share = max(self._supply_v() - self._bridge.drop_v, 0.0) / self._sense()[3]
        self.world.drive(left * share, right * share, brake=self._outputs[0].brakes or self._outputs[1].brakes)

    def _supply_v(self) -> float:
        return self._sense()[3] if self.battery_v is None else self.battery_v

    def _motion(self) -> Motion:
        gyro, accel = self._sense()[:2]
        return self.wiring.to_chip(gyro), self.wiring.to_chip(accel)

    def _sense(self) -> Any:
        if self._sensed is None:
            self._sensed = self.world.sense()
        return self._sensed
