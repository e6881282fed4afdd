"""The same robot in MuJoCo, as a judge that shares no equation with `physics`. It needs the `mujoco` extra.

The body is free in all six directions and stands on two tyres that can slip and bounce. Each motor is a hinge with the
rotor's inertia and friction and an actuator with back-EMF; its gears' play is a second, limited hinge on the same axle.
A slope tilts gravity, and a frame that flexes is two bodies on a sprung hinge. A stepper is a position servo whose
force is limited, and whose target gives way by a tooth when it is left half a tooth behind.
"""

import math
from collections import deque
from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np

from teeter_sim.physics.figures import (
    GRAVITY,
    LYING_DOWN,
    ROTOR_TEETH,
    ROUGHNESS_SECONDS,
    SHAKES_PER_TURN,
    WARMING_SECONDS,
    Physical,
)
from teeter_sim.world import PUSH_SECONDS

PITCH_RATE = 4  # where the free joint keeps it
SIDES = {"left": 1, "right": -1}


def robot_xml(robot: Physical, step: float = 0.001, grip: float = 1.0) -> str:
    """MJCF for a robot. `grip` is the tyres' coefficient of friction. A control is a voltage or an angle."""
    stiff = f'solref="{2 * step} 1" solimp="0.99 0.99 0.001"'
    gravity = f"{-GRAVITY * math.sin(robot.slope)} 0 {-GRAVITY * math.cos(robot.slope)}"
    contact = f'condim="3" friction="{grip} {grip}" {stiff}'
    spring = robot.holding_torque * ROTOR_TEETH
    actuator = f'gainprm="{spring or robot.torque_per_volt}" biasprm="0 {-spring} {-_damping(robot, step)}"'
    limit = 'forcerange="-1 1"' if spring else ""  # set at each step
    motors = "".join(f'<general joint="{side}" biastype="affine" {actuator} {limit}/>' for side in SIDES)
    pairs = "".join(f'<pair geom1="floor" geom2="{part}" {contact}/>' for part in (*SIDES, "head"))
    return f"""<mujoco>
  <compiler angle="radian"/>
  <option timestep="{step}" gravity="{gravity}" tolerance="1e-6"><flag eulerdamp="disable"/></option>
  <default><geom contype="0" conaffinity="0"/></default>
  <worldbody>
    <geom name="floor" type="plane" size="0 0 1"/>
    <body name="body" pos="0 0 {robot.wheel_radius}">
      <freejoint/>
      {_frame_xml(robot)}
      {"".join(_wheel_xml(robot, side, step) for side in SIDES)}
    </body>
  </worldbody>
  <contact>{pairs}</contact>
  <actuator>{motors}</actuator>
  <sensor><gyro site="imu"/><accelerometer site="imu"/></sensor>
</mujoco>"""


def _damping(robot: Physical, step: float) -> float:
    """N m s/rad: a DC motor's back-EMF, or what keeps a stepper's ringing down."""
    return robot.holding_torque * ROTOR_TEETH * step / 2 or robot.torque_per_volt * robot.volts_per_speed


def _frame_xml(robot: Physical) -> str:
    """The body's mass and the IMU, in one piece or in two."""
    height, head = robot.com_height, 2 * robot.com_height + robot.wheel_radius
    # This ball meets the floor when the robot lies down.
    ball = f'<geom name="head" pos="0 0 {head}" size="{robot.wheel_radius + head * math.cos(LYING_DOWN)}"/>'
    imu = f'<site name="imu" pos="0 {robot.imu_left} {robot.imu_height}" axisangle="0 1 0 {robot.balance_offset}"/>'

    def part(share: float, above: float) -> str:
        pitch, yaw = share * (robot.pitch_inertia - robot.body_mass * above**2), share * robot.yaw_inertia
        inertias = f"{max(pitch, yaw)} {pitch} {yaw}"  # no description gives roll; this obeys the triangle inequality
        return f'<inertial pos="0 0 {height + above}" mass="{share * robot.body_mass}" diaginertia="{inertias}"/>'

    if not robot.flex_hz:
        return part(1, 0) + ball + imu
    stiffness, damping = robot.flex_spring()
    spring = f'<joint pos="0 0 {height}" axis="0 1 0" stiffness="{stiffness}" damping="{damping}"/>'
    return f"{part(0.5, -robot.flex_reach)}{ball}<body>{spring}{part(0.5, robot.flex_reach)}{imu}</body>"


def _wheel_xml(robot: Physical, side: str, step: float) -> str:
    """The tyre is a ball, which touches a flat floor at one point, as a narrow wheel does."""
    across = robot.wheel_inertia * 0.501
    # A light rotor needs its damping integrated implicitly, which comes to this much more inertia. MuJoCo's own
    # implicit integrators add it only after they have solved for friction and play, and then get both wrong.
    armature = robot.rotor_inertia + step * (_damping(robot, step) + robot.viscous_friction)
    play = f"""<joint axis="0 1 0" range="{-robot.backlash / 2} {robot.backlash / 2}"
          solreflimit="{2 * step} 1" solimplimit="0.99 0.99 0.001"/>"""
    return f"""<body pos="0 {SIDES[side] * robot.track / 2} 0">
        <joint name="{side}" axis="0 1 0" armature="{armature}"
          damping="{robot.viscous_friction}" frictionloss="{robot.dry_friction}"
          solreffriction="{2 * step} 1" solimpfriction="0.99 0.99 0.001"/>
        {play if robot.backlash else ""}
        <inertial pos="0 0 0" mass="{robot.wheel_mass}" diaginertia="{across} {robot.wheel_inertia} {across}"/>
        <geom name="{side}" size="{robot.wheel_radius}"/>
      </body>"""


class MujocoWorld:
    """Starts at rest at `tilt`. It has the methods of `world.World` that need no hand."""

    def __init__(
        self, physical: Physical, seed: int = 0, tilt: float = 0.0, step: float = 0.001, grip: float = 1.0
    ) -> None:
        self.physical, self.step, self.time = physical, step, 0.0
        self.model = mujoco.MjModel.from_xml_string(robot_xml(physical, step, grip))
        self.data = mujoco.MjData(self.model)
        self._qpos, self._qvel, self._sensors = self.data.qpos, self.data.qvel, self.data.sensordata
        self._volts, self._force = self.data.ctrl, self.data.xfrc_applied[1]
        self._rotors = [int(self.model.joint(side).qposadr[0]) for side in SIDES]
        self._rotor_rates = [int(self.model.joint(side).dofadr[0]) for side in SIDES]
        self._normals = _normals(np.random.default_rng(seed))
        self._queue: deque[tuple[int, float, float]] = deque()  # each pair of duties, and the step when it arrives
        self._steps = self._push_ends = 0
        self._sent = np.zeros(2)  # rad of pulses, to each stepper
        self._edges, self._last_edges = np.zeros(2), np.zeros(2)  # of each encoder's one phase
        # MuJoCo reads its sensors before it takes a step, which is one step of the lag.
        self._smoothing = step / max(physical.imu_lag, step)
        self.stand(tilt)

    def stand(self, tilt: float = 0.0) -> None:
        """Put it at rest at once, with the motors at zero. The encoders do not jump."""
        robot, lean = self.physical, tilt + self.physical.slope
        self._qpos[:7] = 0, 0, robot.wheel_radius - 1e-7, math.cos(lean / 2), 0, math.sin(lean / 2), 0
        self._qpos[7 : self._rotors[0]] = 0  # the frame's bend, if it has one
        self._qvel[:] = self._volts[:] = 0
        self._queue.clear()
        self._pulse_rates, self._targets = np.zeros(2), self._qpos[self._rotors]
        self._duties, self._supply = (0.0, 0.0), robot.battery_volts
        self._push_force = self._rough_force = self.position = self.heading = 0.0
        self._place = 0.0, 0.0
        seen = tilt + robot.balance_offset
        self._felt = np.array([0, 0, 0, -GRAVITY * math.sin(seen), 0, GRAVITY * math.cos(seen)])

    def drive(self, left: float, right: float) -> None:
        """Set the duties, -1 to 1. Between pulses the motors brake. A stepper's duty is an acceleration."""
        self._queue.append((self._steps + round(self.physical.motor_delay / self.step), left, right))

    def push(self, impulse: float) -> None:
        """Shove the centre of mass forward with this many newton seconds, over PUSH_SECONDS."""
        self._push_force = impulse / PUSH_SECONDS
        self._push_ends = self._steps + round(PUSH_SECONDS / self.step)

    def advance(self, seconds: float) -> None:
        """Move `time` on. The physics follows in whole steps."""
        self.time += seconds
        due = int(self.time / self.step + 1e-6)
        while self._steps < due:
            self._run(min(due - self._steps, 10))

    def sense(self) -> Any:
        """A fresh sample, as `teeter.Pilot.step` takes it: gyro, accel, counts, volts."""
        robot, normals, felt = self.physical, self._normals, self._felt.tolist()
        bias = robot.gyro_bias + robot.gyro_drift * (1 - math.exp(-self.time / WARMING_SECONDS))
        if robot.gyro_vibration or robot.accel_vibration:
            felt = (self._felt + np.repeat([robot.gyro_vibration, robot.accel_vibration], 3) * self._shaking()).tolist()
        gyro = [rate + bias + robot.gyro_noise * next(normals) for rate in felt[:3]]
        accel = [force + robot.accel_bias + robot.accel_noise * next(normals) for force in felt[3:]]
        angles = self._sent if robot.holding_torque else self._qpos[self._rotors]
        counts = [math.floor(angle * robot.counts_per_turn / math.tau) for angle in angles.tolist()]
        if robot.phases < 2:
            counts = [int(edges) for edges in self._edges]
        return tuple(gyro), tuple(accel), tuple(counts), self._supply

    @property
    def tilt(self) -> float:
        """Radians forward of the vertical, on a slope too."""
        w, x, y, z = self._qpos[3:7].tolist()
        sine, cosine = math.sin(self.physical.slope), math.cos(self.physical.slope)
        # The vertical, along the body's forward and upward axes.
        ahead = sine * (1 - 2 * (y * y + z * z)) + cosine * 2 * (x * z - w * y)
        above = sine * 2 * (x * z + w * y) + cosine * (1 - 2 * (x * x + y * y))
        return math.atan2(-ahead, above)

    @property
    def speed(self) -> float:
        """Of the axle over the ground, forward."""
        return float(self._qvel[0] * math.cos(self.heading) + self._qvel[1] * math.sin(self.heading))

    def _shaking(self) -> Any:
        """What the motors add to each axis of the IMU: an RMS of 1 at their free speed."""
        free_speed = self.physical.battery_volts / self.physical.volts_per_speed
        sizes = np.sqrt(abs(self._qvel[self._rotor_rates]) / free_speed)
        return np.sin(np.arange(6)[:, None] + self._qpos[self._rotors] * SHAKES_PER_TURN) @ sizes

    def _run(self, steps: int) -> None:
        model, data, queue, felt, sensors = self.model, self.data, self._queue, self._felt, self._sensors
        share = min(steps * self.step / ROUGHNESS_SECONDS, 1.0)
        kick = math.sqrt(share * (2 - share)) * self.physical.roughness * self.physical.body_mass * next(self._normals)
        self._rough_force += kick - share * self._rough_force
        first = self._steps
        for now in range(first, first + steps):
            changed = now in (first, self._push_ends)
            while queue and queue[0][0] <= now:
                self._duties, changed = queue.popleft()[1:], True
            if changed:
                self._apply(self._rough_force + (self._push_force if now < self._push_ends else 0.0))
            if self.physical.rolling_resistance:
                self._resist_rolling()
            if self.physical.holding_torque:
                self._step_motors()
            mujoco.mj_step(model, data)
            if self.physical.phases == 1:
                edges = np.floor(self._qpos[self._rotors] * self.physical.counts_per_turn / (2 * math.tau))
                self._edges, self._last_edges = self._edges + abs(edges - self._last_edges), edges
            felt += self._smoothing * (sensors - felt)
        self._steps += steps
        self._track()

    def _apply(self, force: float) -> None:
        """Set the motors' voltages, from a battery that sags under their current, and the force on the body."""
        robot, load = self.physical, 0.0
        for side, duty in enumerate(() if robot.holding_torque else self._duties):
            duty = math.copysign(max(abs(duty) - robot.deadband, 0) / (1 - robot.deadband), duty)
            self._volts[side] = volts = duty * self._supply * (1 + (2 * side - 1) * robot.motor_mismatch)
            load += duty * (volts - robot.volts_per_speed * self._qvel.item(self._rotor_rates[side]))
        self._supply = robot.battery_volts - robot.battery_sag * load / 2
        self._force[0], self._force[1] = force * math.cos(self.heading), force * math.sin(self.heading)
        if robot.flex_hz:  # MuJoCo pushes the lower half's centre, so add the torque that moves the force up
            torque = force * robot.flex_reach * math.cos(self.tilt)
            self._force[3], self._force[4] = -torque * math.sin(self.heading), torque * math.cos(self.heading)

    def _step_motors(self) -> None:
        robot, tooth = self.physical, math.tau / ROTOR_TEETH
        gained = np.multiply(self._duties, robot.pulse_acceleration * self.step)
        self._pulse_rates = rates = np.clip(self._pulse_rates + gained, -robot.pulse_speed, robot.pulse_speed)
        self._sent += rates * self.step
        self._targets += rates * self.step
        self._targets -= tooth * np.round((self._targets - self._qpos[self._rotors]) / tooth)
        corner = robot.corner_speed_per_volt * self._supply
        most = robot.holding_torque * corner / np.maximum(abs(rates), corner)
        self.model.actuator_forcerange[:] = np.outer(most, (-1, 1))
        # Half a step back for the target's lead, and so that the damping acts on the rotor's slip and not its speed.
        self.data.ctrl[:] = self._targets - rates * self.step / 2

    def _resist_rolling(self) -> None:
        """Brake each wheel against the floor. MuJoCo's own rolling friction would make the tyres hop."""
        robot, torques = self.physical, self.data.qfrc_applied
        slowing = robot.rolling_resistance * GRAVITY * math.cos(robot.slope)
        most = slowing * (robot.body_mass / 2 + robot.wheel_mass) * robot.wheel_radius
        creep = 6 * self.step * slowing / robot.wheel_radius  # below this speed the torque fades, or it would chatter
        torques[:] = 0
        for rotor in self._rotor_rates:
            joints = [PITCH_RATE, rotor, rotor + 1] if robot.backlash else [PITCH_RATE, rotor]
            torques[joints] -= most * math.tanh(self._qvel[joints].sum() / creep)

    def _track(self) -> None:
        """`heading` counts whole turns, and `position` is how far forward the axle has gone, whichever way it faced."""
        east, north, _, w, x, y, z = self._qpos[:7].tolist()
        facing = math.atan2(2 * (w * z - x * y), 1 - 2 * (x * x + z * z))
        self.heading += math.remainder(facing - self.heading, math.tau)
        self.position += (east - self._place[0]) * math.cos(facing) + (north - self._place[1]) * math.sin(facing)
        self._place = east, north


def _normals(random: np.random.Generator) -> Iterator[float]:
    while True:
        yield from random.standard_normal(4096).tolist()
