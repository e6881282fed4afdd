"""Why a run ended, and why the robot does not arm. The host's `reasons` has the words for each."""

from ..dialect import const

# Why a run ended, as in `run.fault`. `safety` finds these,
FALLEN = const(1)
PICKED_UP = const(2)
RUNAWAY = const(3)
STALLED = const(4)
LEFT_ENCODER = const(5)
RIGHT_ENCODER = const(6)
SHAKING = const(7)  # `shaking` finds this one

# and only a board finds these.
STOPPED = const(32)  # by the host
IMU_SILENT = const(33)
LATE_TICKS = const(34)
CRASHED = const(35)  # an exception in the tick
HUNG = const(36)  # the main loop
WATCHDOG_RESET = const(37)
IMU_FROZEN = const(38)
IMU_RESET = const(39)
IMU_GARBLED = const(40)
BATTERY_RAN_LOW = const(41)
CHIP_CRASHED = const(42)
BROWNOUT = const(43)
BASE_SILENT = const(48)  # the motors' board on I2C

# Reasons for not arming, one bit each.
NO_TABLE = const(1)
NOT_CALIBRATED = const(2)
NO_IMU = const(4)
TILTED = const(8)
BUSY = const(16)
UNKNOWN_IMU = const(32)
I2C_STUCK = const(64)
LOW_BATTERY = const(128)
ROLLING = const(4096)  # its wheels are turning fast
REFUSALS = const(255 | ROLLING)
NO_POSTURE = const(NO_TABLE | NO_IMU | UNKNOWN_IMU | I2C_STUCK)  # with any of these the tilt is not known

# These only keep it from arming itself.
AUTO_ARM_OFF = const(256)
LATCHED = const(512)  # it has not been laid down
AFTER_WATCHDOG = const(1024)  # or after a panic or a brownout
NOT_STILL = const(2048)
