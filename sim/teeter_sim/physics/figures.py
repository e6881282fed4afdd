"""The figures of a simulated robot, which our physics and the MuJoCo world both read."""

import math
from typing import NamedTuple

import numpy as np

GRAVITY = 9.81
LYING_DOWN = 1.45  # rad from the floor's normal: where the body meets the floor
ROUGHNESS_SECONDS = 0.1  # how long a bump in the floor lasts
WARMING_SECONDS = 60.0  # time constant of the gyro's drift
SHAKES_PER_TURN = 30.0, 31.0  # of the left and the right wheel. They differ, so that the two motors never stay in step.
ROTOR_TEETH = 50  # of a stepper with 200 steps: its field pulls to the same place every four steps


class Physical(NamedTuple):
    """A robot as it truly is, and its floor, in SI units. Motor figures are for one motor, at the wheel's shaft."""

    body_mass: float
    com_height: float  # of the centre of mass, above the axle
    pitch_inertia: float  # about the centre of mass
    yaw_inertia: float
    imu_height: float
    wheel_radius: float
    wheel_mass: float
    wheel_inertia: float
    track: float
    counts_per_turn: float
    torque_per_volt: float  # when stalled
    volts_per_speed: float  # back-EMF
    rotor_inertia: float
    viscous_friction: float
    battery_volts: float
    dry_friction: float = 0.0  # N m, in the motor and its gears
    deadband: float = 0.0  # the duty that the driver loses
    backlash: float = 0.0  # rad of free play at the wheel
    motor_mismatch: float = 0.0  # the right motor gets 1 + this of the voltage, the left 1 - this
    battery_sag: float = 0.0  # the share of its voltage lost with both motors stalled
    balance_offset: float = 0.0  # rad that the IMU shows when the centre of mass is over the axle
    motor_delay: float = 0.002  # from a duty being set to its effect
    imu_lag: float = 0.003  # time constant of the IMU's filter
    gyro_noise: float = 0.003  # rad/s RMS in one sample
    accel_noise: float = 0.1  # m/s^2 RMS in one sample
    gyro_bias: float = 0.0  # rad/s on each axis
    accel_bias: float = 0.0  # m/s^2 on each axis
    imu_left: float = 0.0  # how far the IMU is to the left of the middle
    roughness: float = 0.0  # m/s^2 RMS of a random force on the body, over its mass
    slope: float = 0.0  # rad by which the floor rises ahead at heading 0
    rolling_resistance: float = 0.0  # the drag on a rolling wheel, over the weight on it
    gyro_drift: float = 0.0  # rad/s that the bias gains as the chip warms up
    # The motors shake the IMU. These are RMS at their free speed; the square of each is proportional to speed.
    gyro_vibration: float = 0.0  # rad/s
    accel_vibration: float = 0.0  # m/s^2
    # A frame that flexes is two equal halves, joined at the centre of mass by a spring. The IMU is on the upper half.
    flex_hz: float = 0.0  # at which it rings when it stands on its wheels, with no friction or back-EMF. 0 is rigid.
    flex_damping: float = 0.05  # of that ringing, as a share of critical damping. The motors add to it.
    flex_spread: float = 0.75  # the share of pitch_inertia that is due to the halves lying apart: 0.75 for an even bar
    phases: int = 2  # of each encoder. One phase gives half of counts_per_turn, and its count only rises; 0 gives none
    # Steppers have a holding torque. Their "duty" is an acceleration, and their counts are the pulses that were sent.
    holding_torque: float = 0.0  # N m
    pulse_acceleration: float = 0.0  # rad/s^2 at a duty of 1
    pulse_speed: float = 0.0  # rad/s: the most that is sent
    corner_speed_per_volt: float = 2.0  # rad/s. Past the corner speed, inductance makes the torque fall as 1/speed

    @property
    def delay(self) -> float:
        """Seconds from a motion to the torque that answers it, not counting the wait for the next sample."""
        return self.imu_lag + self.motor_delay

    @property
    def flex_reach(self) -> float:
        """From the spring to the centre of either half."""
        return math.sqrt(self.flex_spread * self.pitch_inertia / self.body_mass)

    def flex_spring(self) -> tuple[float, float]:
        """The spring's stiffness (N m/rad) and damping (N m s/rad) that give `flex_hz` and `flex_damping`."""
        if not self.flex_hz:
            return 0.0, 0.0
        radius, arm, rotors = self.wheel_radius, self.body_mass * self.com_height, 2 * self.rotor_inertia
        upper_arm, upper_inertia = self.body_mass / 2 * self.flex_reach, self.pitch_inertia / 2
        rolling = (self.body_mass + 2 * self.wheel_mass) * radius**2 + 2 * self.wheel_inertia + rotors
        coupling, pitching = arm * radius - rotors, arm * self.com_height + self.pitch_inertia + rotors
        links = np.array([upper_arm * radius, upper_inertia + upper_arm * self.com_height])
        recoil = -np.linalg.solve([[rolling, coupling], [coupling, pitching]], links)  # of wheels and tilt, for a bend
        inertia, rate = upper_inertia + links @ recoil, math.tau * self.flex_hz
        softening = GRAVITY * (arm * recoil[1] ** 2 + upper_arm * (2 * recoil[1] + 1))
        return float(inertia * rate**2 + softening), float(2 * self.flex_damping * inertia * rate)
