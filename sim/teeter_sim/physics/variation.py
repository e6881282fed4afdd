"""Robots that differ from their description."""

import math

import numpy as np

from teeter_sim.physics.conditions import load, wear
from teeter_sim.physics.figures import Physical

# Each of these is off by its own factor. Those in MEASURED come from a ruler, so they are off by a fifth as much.
UNCERTAIN = (
    "body_mass",
    "com_height",
    "pitch_inertia",
    "yaw_inertia",
    "imu_height",
    "wheel_mass",
    "wheel_inertia",
    "torque_per_volt",
    "volts_per_speed",
    "rotor_inertia",
    "viscous_friction",
    "deadband",
)
MEASURED = ("wheel_radius", "track")
USUAL_DELAYS = (0.002, 0.015)  # s in all. A robot that is not described as later than these has any delay between them.


def randomised(described: Physical, random: np.random.Generator, spread: float = 0.25) -> Physical:
    """A robot with each figure off by up to `spread`, and with the flaws that no description mentions."""
    changes = {name: getattr(described, name) * (1 + random.uniform(-spread, spread)) for name in UNCERTAIN}
    changes |= {name: getattr(described, name) * (1 + random.uniform(-spread, spread) / 5) for name in MEASURED}
    is_late = described.delay > USUAL_DELAYS[1]
    delay = described.delay * (1 + random.uniform(-spread, spread) / 2) if is_late else random.uniform(*USUAL_DELAYS)
    imu_lag = min(delay, USUAL_DELAYS[1]) * random.uniform(0.2, 0.6)
    if described.flex_hz:
        changes["flex_hz"] = described.flex_hz * (1 + random.uniform(-spread, spread) / 2)
    stall_torque = described.torque_per_volt * described.battery_volts
    changes["deadband"] += random.uniform(0, 0.03)
    changes["holding_torque"] = described.holding_torque * changes["torque_per_volt"] / described.torque_per_volt
    return described._replace(
        **changes,
        battery_volts=described.battery_volts * (1 + random.uniform(-spread, spread) / 2),
        dry_friction=stall_torque * random.uniform(0, 0.02),
        backlash=math.radians(random.uniform(0, 1)) * (not described.holding_torque),  # steppers have no gears
        motor_mismatch=random.uniform(-0.03, 0.03),
        battery_sag=random.uniform(0, 0.15),
        balance_offset=math.radians(random.uniform(-1, 1)),
        motor_delay=delay - imu_lag,
        imu_lag=imu_lag,
        gyro_noise=random.uniform(0.001, 0.005),
        accel_noise=random.uniform(0.05, 0.3),
        gyro_bias=math.radians(random.uniform(-0.5, 0.5)),
        roughness=0.02,
    )


def changed(robot: Physical) -> Physical:
    """The same robot, loaded and worn: 40% more mass carried higher, 20% deadband, backlash and unequal motors."""
    return wear(load(robot))
