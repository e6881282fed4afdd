"""A two-wheeled robot on a floor: a body, two rolling wheels, and a geared DC motor or a stepper for each.

The equations are Lagrange's for the NXTway-GS (Yamamoto, 2008), with each rotor given a freedom of its own so that the
gears can have play. A step is semi-implicit: back-EMF, friction and the contact of the teeth are solved as impulses,
which is stable however stiff they are. The wheels do not slip, and a frame that flexes bends only a little.
"""

import math
from typing import Any

import numpy as np

from teeter_sim.jit import inlined, kernel
from teeter_sim.physics.figures import (
    GRAVITY,
    LYING_DOWN,
    ROTOR_TEETH,
    ROUGHNESS_SECONDS,
    SHAKES_PER_TURN,
    WARMING_SECONDS,
    Physical,
)

__all__ = ["GRAVITY", "STATE", "Physical", "advance", "encoder", "imu", "stand"]

DRAG_SECONDS = 0.05
QUEUE = 256  # steps of delay at most

# What holds the robot.
FREE, HELD, LIFTED, HANGING = range(4)


STATE = np.dtype(
    [(name, "f8") for name in Physical._fields]
    + [(name, "f8") for name in ("step", "tilt", "tilt_rate", "position", "heading", "volts", "hand_tilt")]
    + [("force", "f8"), ("rough_force", "f8")]  # N, forward, at the centre of mass
    # Tilt is the lower half's, from the vertical. Incline is how much the floor rises in the direction it faces.
    + [(name, "f8") for name in ("incline", "gravity_down", "gravity_ahead", "gravity_left")]  # in the floor's axes
    + [(name, "f8") for name in ("bend", "bend_rate", "upper_arm", "stiffness", "damping")]  # of the upper half
    # Left and right. Wheels turn against the ground, rotors against the body; play is the rotor's lead on its wheel.
    + [(name, "f8", 2) for name in ("wheel", "wheel_rate", "rotor_rate", "solved", "play", "impulse", "duty")]
    # A stepper's field is where the pulses have told its rotor to be. `slipped` is the angle that it has missed.
    + [(name, "f8", 2) for name in ("field", "field_rate", "slipped")]
    + [("edges", "i8", 2), ("last_edge", "i8", 2)]  # of an encoder's one phase
    + [("felt", "f8", 6), ("queue", "f8", (QUEUE, 2))]
    + [(name, "i8") for name in ("steps", "hand", "blocked", "coasting", "pulsed")]
    + [("random", "u8")],
    align=True,
)


@kernel
def random_bits(world: Any) -> Any:
    """Marsaglia's xorshift, scrambled by a multiplication."""
    bits = world.random
    bits ^= bits >> np.uint64(12)
    bits ^= bits << np.uint64(25)
    bits ^= bits >> np.uint64(27)
    world.random = bits
    return bits * np.uint64(2685821657736338717)


@kernel
def normal(world: Any) -> float:
    """Close to a standard normal: the sum of four uniform draws."""
    bits, total = random_bits(world), np.int64(0)
    for shift in (0, 16, 32, 48):
        total += np.int64((bits >> np.uint64(shift)) & np.uint64(65535))
    return (total - 131070) / 37837.0


@inlined
def _shrink(value: float, by: float) -> float:
    return value - min(max(value, -by), by)


@kernel
def _face(w: Any) -> None:
    """Work out gravity for the heading. The body stays as it is to the floor, so its tilt changes with the incline."""
    downhill = GRAVITY * math.sin(w.slope)
    w.gravity_down = GRAVITY * math.cos(w.slope)
    w.gravity_ahead, w.gravity_left = -downhill * math.cos(w.heading), downhill * math.sin(w.heading)
    change = math.atan2(-w.gravity_ahead, w.gravity_down) - w.incline
    w.incline += change
    w.tilt -= change
    for side in range(2):
        w.wheel[side] -= change


@inlined
def _flex(w: Any, sine: float, cosine: float) -> tuple[float, float, float, float]:
    """The upper half's row of the equations of motion: its inertia against wheels, tilt and bend, and its torque."""
    inertia = w.pitch_inertia / 2
    weight = w.upper_arm * (w.gravity_down * (sine + w.bend * cosine) + w.gravity_ahead * cosine)
    torque = weight - w.stiffness * w.bend - w.damping * w.bend_rate
    to_wheels = 0.0 if w.hand == LIFTED else w.upper_arm * w.wheel_radius * cosine
    return to_wheels, inertia + w.upper_arm * w.com_height, inertia, torque


@inlined
def _body(w: Any, sine: float, cosine: float) -> tuple[float, float, float, float]:
    """Apply gravity and outside forces for one step. Returns the inverse of the mass matrix, as it is held.

    That is the change in the mean wheel rate for an impulse on it, the same across to the tilt rate, the tilt rate's
    own, and that of half the difference between the wheels.
    """
    if w.hand == LIFTED:
        w.tilt_rate = min(max((w.hand_tilt - w.tilt) / 0.1, -2.0), 2.0)
        spin = 0.0 if w.blocked else 0.5 / w.wheel_inertia
        return spin, 0.0, 0.0, spin
    radius, arm = w.wheel_radius, w.body_mass * w.com_height
    rolling = (2 * w.wheel_mass + w.body_mass) * radius**2 + 2 * w.wheel_inertia
    coupling = arm * radius * cosine
    pitching = arm * w.com_height + w.pitch_inertia
    gearing = 2 * radius / w.track  # yaw for half the difference between the wheels
    turning = 2 * (w.wheel_mass * radius**2 + w.wheel_inertia)
    turning += (w.yaw_inertia + arm * w.com_height * sine**2) * gearing**2
    yaw_rate = 0.5 * (w.wheel_rate[1] - w.wheel_rate[0]) * gearing
    force = w.force + w.rough_force
    on_wheels = arm * radius * w.tilt_rate**2 * sine + force * radius
    on_tilt = arm * sine * (w.gravity_down + w.com_height * yaw_rate**2 * cosine) + force * w.com_height * cosine
    on_turn = -2 * arm * w.com_height * sine * cosine * w.tilt_rate * yaw_rate * gearing
    if w.slope:
        on_wheels += (2 * w.wheel_mass + w.body_mass) * radius * w.gravity_ahead
        on_tilt += arm * cosine * w.gravity_ahead
        on_turn += arm * sine * w.gravity_left * gearing

    tilt_fixed = w.hand == HELD or (w.hand == FREE and abs(w.tilt + w.incline) >= LYING_DOWN)
    if w.flex_hz:  # eliminate the bend from the equations; `advance` solves for it afterwards
        to_wheels, to_tilt, inertia, torque = _flex(w, sine, cosine)
        rolling -= to_wheels**2 / inertia
        coupling -= to_wheels * to_tilt / inertia
        pitching -= to_tilt**2 / inertia
        on_wheels -= to_wheels * torque / inertia
        on_tilt += w.upper_arm * w.gravity_down * w.bend * cosine - to_tilt * torque / inertia
    if tilt_fixed:
        w.tilt_rate = min(max((w.hand_tilt - w.tilt) / 0.1, -2.0), 2.0) if w.hand == HELD else 0.0
        if w.coasting:  # with the motors off, the hand or the floor under the body soon stops it rolling
            for side in range(2):
                w.wheel_rate[side] *= 1 - w.step / DRAG_SECONDS
    if w.blocked or w.hand == HANGING:
        roll, across, pitch, turn = 0.0, 0.0, 0.0 if tilt_fixed else 1 / pitching, 0.0
    elif tilt_fixed:
        roll, across, pitch, turn = 1 / rolling, 0.0, 0.0, 1 / turning
    else:
        inverse = 1 / (rolling * pitching - coupling**2)
        roll, across, pitch, turn = pitching * inverse, -coupling * inverse, rolling * inverse, 1 / turning
    together = w.step * (roll * on_wheels + across * on_tilt)
    w.wheel_rate[0] += together - w.step * turn * on_turn
    w.wheel_rate[1] += together + w.step * turn * on_turn
    w.tilt_rate += w.step * (across * on_wheels + pitch * on_tilt)
    return roll, across, pitch, turn


@inlined
def _resist_rolling(w: Any, roll: float, across: float, turn: float) -> None:
    """The floor brakes each wheel with up to a fixed torque, and no more than would stop it."""
    weight = (w.body_mass / 2 + w.wheel_mass) * w.gravity_down
    most = w.step * w.rolling_resistance * weight * w.wheel_radius
    together, apart = (w.wheel_rate[0] + w.wheel_rate[1]) / (4 * roll), (w.wheel_rate[1] - w.wheel_rate[0]) / (4 * turn)
    left, right = min(max(apart - together, -most), most), min(max(-apart - together, -most), most)
    w.wheel_rate[0] += roll * (left + right) - turn * (right - left)
    w.wheel_rate[1] += roll * (left + right) + turn * (right - left)
    w.tilt_rate += across * (left + right)


@inlined
def _turn_fields(w: Any) -> None:
    """A stepper's duty is its field's acceleration, unless a board's pulses set the field's rate."""
    duties = w.queue[(w.steps - int(w.motor_delay / w.step + 0.5)) % QUEUE]
    for side in range(2):
        if not w.pulsed:
            rate = w.field_rate[side] + w.step * duties[side] * w.pulse_acceleration
            w.field_rate[side] = min(max(rate, -w.pulse_speed), w.pulse_speed)
        w.field[side] += w.step * w.field_rate[side]


@inlined
def _stepper(w: Any, side: int) -> tuple[float, float]:
    """The field's torque if the rotor stopped, and what it loses for each rad/s of the rotor.

    Torque goes as the sine of the rotor's lag, so a rotor two steps behind is pulled on to the next tooth.
    """
    rate = w.rotor_rate[side]
    lag = ROTOR_TEETH * (w.field[side] - w.slipped[side] - (w.wheel[side] - w.tilt + w.play[side] + w.step * rate))
    missed = math.floor(lag / math.tau + 0.5)
    w.slipped[side] += missed * math.tau / ROTOR_TEETH
    lag -= missed * math.tau
    corner = w.corner_speed_per_volt * w.volts
    most = 0.0 if w.coasting else w.holding_torque * corner / max(abs(w.field_rate[side]), corner)
    loss = most * ROTOR_TEETH * w.step * max(math.cos(lag), 0.0)
    return most * math.sin(lag) + loss * rate, loss


@inlined
def _motors(w: Any, roll: float, across: float, pitch: float, turn: float) -> None:
    """Find the impulse that each gearbox passes from its rotor to its wheel and back to the body, and apply it."""
    own = roll - 2 * across + pitch + turn + 1e-9  # a wheel's speed against the body, for its own impulse
    other = own - 2 * turn
    duties = w.queue[(w.steps - int(w.motor_delay / w.step + 0.5)) % QUEUE]
    stuck, supply, load = w.step * w.dry_friction, w.volts, 0.0
    for _ in range(40):
        change, load = 0.0, 0.0
        for side in range(2):
            duty = _shrink(duties[side], w.deadband) / (1 - w.deadband)
            volts = duty * supply * (1 + (2 * side - 1) * w.motor_mismatch)
            braking = w.volts_per_speed * (abs(duty) if w.coasting else 1.0)
            torque, loss = w.torque_per_volt * volts, w.torque_per_volt * braking
            if w.holding_torque:
                torque, loss = _stepper(w, side)
                duty = 0.0  # its current does not follow its duty
            inertia = w.rotor_inertia + w.step * (loss + w.viscous_friction)
            momentum = w.rotor_inertia * w.rotor_rate[side] + w.step * torque
            wheel = w.wheel_rate[side] - w.tilt_rate + other * w.impulse[1 - side]
            # The teeth meet if, left alone, the rotor would gain on the wheel by more than the play allows.
            gain = _shrink(momentum, stuck) / inertia - wheel
            allowed = min(max(gain * w.step, -w.backlash / 2 - w.play[side]), w.backlash / 2 - w.play[side]) / w.step
            rotor = _shrink(momentum * own + wheel + allowed, stuck * own) / (inertia * own + 1)
            impulse = (rotor - allowed - wheel) / own
            change += abs(impulse - w.impulse[side]) * own
            w.impulse[side] = impulse
            w.solved[side] = rotor
            load += abs(duty) * (volts - braking * rotor) * (1 if duty > 0 else -1)
        if change < w.step * 0.05:
            break
    total, difference = w.impulse[0] + w.impulse[1], w.impulse[1] - w.impulse[0]
    w.tilt_rate += (across - pitch) * total
    for side in range(2):
        w.wheel_rate[side] += (roll - across) * total + (2 * side - 1) * turn * difference
        w.rotor_rate[side] = w.solved[side]
        play = w.play[side] + w.step * (w.rotor_rate[side] - w.wheel_rate[side] + w.tilt_rate)
        w.play[side] = min(max(play, -w.backlash / 2), w.backlash / 2)
    w.volts = w.battery_volts - w.battery_sag * load / 2


@inlined
def _shaft_count(w: Any, side: int) -> int:
    """The encoder is on the rotor, so it does not see the play."""
    return math.floor((w.wheel[side] - w.tilt + w.play[side]) * w.counts_per_turn / math.tau)


@inlined
def _count_edges(w: Any) -> None:
    for side in range(2):
        edge = _shaft_count(w, side) >> 1
        w.edges[side] += abs(edge - w.last_edge[side])
        w.last_edge[side] = edge


@kernel
def advance(w: Any, steps: int) -> None:
    """Run the world for a number of its steps."""
    smoothing = w.step / (w.imu_lag + w.step)
    offset_sine, offset_cosine = math.sin(w.balance_offset), math.cos(w.balance_offset)
    if w.roughness:
        share = min(steps * w.step / ROUGHNESS_SECONDS, 1.0)
        w.rough_force += math.sqrt(share * (2 - share)) * w.roughness * w.body_mass * normal(w) - share * w.rough_force
    for _ in range(steps):
        w.queue[w.steps % QUEUE, 0], w.queue[w.steps % QUEUE, 1] = w.duty[0], w.duty[1]
        if w.slope:
            _face(w)
        sine, cosine = math.sin(w.tilt + w.incline), math.cos(w.tilt + w.incline)
        rolled, turned, pitched = w.wheel_rate[0] + w.wheel_rate[1], w.wheel_rate[1] - w.wheel_rate[0], w.tilt_rate
        roll, across, pitch, turn = _body(w, sine, cosine)
        if w.rolling_resistance and roll and w.hand != LIFTED:
            _resist_rolling(w, roll, across, turn)
        if w.holding_torque:
            _turn_fields(w)
        _motors(w, roll, across, pitch, turn)
        w.steps += 1
        w.wheel[0] += w.step * w.wheel_rate[0]
        w.wheel[1] += w.step * w.wheel_rate[1]
        w.tilt += w.step * w.tilt_rate
        if w.phases == 1:
            _count_edges(w)

        # What the IMU feels: gravity, the axle's acceleration, and its own swing about the axle.
        grip = 0.0 if w.hand == LIFTED else w.wheel_radius
        speed = grip * (w.wheel_rate[0] + w.wheel_rate[1]) / 2
        yaw_rate = grip * (w.wheel_rate[1] - w.wheel_rate[0]) / w.track
        surge = (speed - grip * rolled / 2) / w.step - w.gravity_ahead
        forward = surge * cosine - w.gravity_down * sine + w.imu_height * (w.tilt_rate - pitched) / w.step
        forward -= w.imu_height * yaw_rate**2 * sine * cosine
        up = surge * sine + w.gravity_down * cosine - w.imu_height * (w.tilt_rate**2 + (yaw_rate * sine) ** 2)
        yaw_change = (yaw_rate - grip * turned / w.track) / w.step
        sideways = (speed + 2 * w.imu_height * cosine * w.tilt_rate - w.imu_left * yaw_rate) * yaw_rate
        sideways += w.imu_height * sine * yaw_change
        forward -= w.imu_left * yaw_change * cosine
        up -= w.imu_left * yaw_change * sine
        if w.flex_hz:
            to_wheels, to_tilt, inertia, torque = _flex(w, sine, cosine)
            recoil = to_wheels * (w.wheel_rate[0] + w.wheel_rate[1] - rolled) / 2 + to_tilt * (w.tilt_rate - pitched)
            gained = (w.step * torque - recoil) / inertia
            forward += (w.imu_height - w.com_height) * gained / w.step
            forward, up = forward - up * w.bend, up + forward * w.bend
            w.bend_rate += gained
            w.bend += w.step * w.bend_rate
        felt = (
            -yaw_rate * (sine * offset_cosine + cosine * offset_sine),
            w.tilt_rate + w.bend_rate,
            yaw_rate * (cosine * offset_cosine - sine * offset_sine),
            forward * offset_cosine - up * offset_sine,
            sideways - w.gravity_left,
            forward * offset_sine + up * offset_cosine,
        )
        for axis in range(6):
            w.felt[axis] += smoothing * (felt[axis] - w.felt[axis])
        w.position += w.step * speed
        w.heading += w.step * yaw_rate


@kernel
def _shaking(w: Any, axis: int) -> float:
    """What the motors add to one axis of the IMU: an RMS of 1 at their free speed."""
    total = 0.0
    for side in range(2):
        share = abs(w.rotor_rate[side]) * w.volts_per_speed / w.battery_volts
        total += math.sqrt(share) * math.sin(SHAKES_PER_TURN[side] * (w.wheel[side] - w.tilt + w.play[side]) + axis)
    return total


@kernel
def imu(w: Any, axis: int) -> float:
    """One sample of the gyro's x, y, z (rad/s) or the accelerometer's (m/s^2), in the body's axes."""
    if axis < 3:
        reading, vibration = w.felt[axis] + w.gyro_bias + w.gyro_noise * normal(w), w.gyro_vibration
        if w.gyro_drift:
            reading -= w.gyro_drift * math.expm1(-w.steps * w.step / WARMING_SECONDS)
    else:
        reading, vibration = w.felt[axis] + w.accel_bias + w.accel_noise * normal(w), w.accel_vibration
    return reading + vibration * _shaking(w, axis) if vibration else reading


@kernel
def encoder(w: Any, side: int) -> int:
    """A running count: of both phases or of a stepper's pulses, forward positive; or of one phase's edges; or 0."""
    if w.holding_torque:
        return math.floor(w.field[side] * w.counts_per_turn / math.tau + 0.5)
    return _shaft_count(w, side) if w.phases == 2 else w.edges[side]


@kernel
def stand(w: Any, tilt: float) -> None:
    """Put the robot at rest at a tilt, with the motors at zero. The encoders do not jump."""
    w.heading = 0.0
    _face(w)
    for side in range(2):
        w.wheel[side] += tilt - w.tilt
        w.wheel_rate[side] = w.rotor_rate[side] = w.impulse[side] = w.duty[side] = w.field_rate[side] = 0.0
        w.slipped[side] = w.field[side] - (w.wheel[side] - tilt + w.play[side])
        for entry in range(QUEUE):
            w.queue[entry, side] = 0.0
    w.tilt = w.hand_tilt = tilt
    w.tilt_rate = w.force = w.position = w.bend = w.bend_rate = 0.0
    w.volts = w.battery_volts
    for axis in range(6):
        w.felt[axis] = 0.0
    w.felt[3], w.felt[5] = -GRAVITY * math.sin(tilt + w.balance_offset), GRAVITY * math.cos(tilt + w.balance_offset)
