"""The IMUs, each as its registers. All run at about 1000 degrees/s and 4 g. `teeter_sim.parts` names their sources."""

from collections import namedtuple

# names: pairs of a value in `id_register` and the part that it stands for.
# first_bank: the steps that bring the id back into view, on a part whose registers come in banks.
# setup: steps of a register, the value to write, and the milliseconds to wait. It begins with a reset, because the IMU
#   keeps its settings when only the microcontroller restarts.
# layout: for gyro x, y, z and then accelerometer x, y, z, how far past `data_register` the high and the low byte are.
# gyro_scale: the rate that one step stands for, as a GyroStep.
# twin: the name and the further steps of a part with the same id, whose accelerometer would read half as much.
Imu = namedtuple(
    "Imu", ("names", "addresses", "id_register", "first_bank", "setup", "data_register", "layout", "gyro_scale", "twin")
)

_ACCEL_FIRST_HIGH_FIRST = (6, 7, 8, 9, 10, 11, 0, 1, 2, 3, 4, 5)
_ACCEL_FIRST_LOW_FIRST = (7, 6, 9, 8, 11, 10, 1, 0, 3, 2, 5, 4)
_GYRO_FIRST_LOW_FIRST = (1, 0, 3, 2, 5, 4, 7, 6, 9, 8, 11, 10)


def _mpu(names: tuple, more_setup: tuple) -> Imu:
    setup = (
        (0x6B, 0x80, 100),
        (0x6B, 0x01, 1),  # wake, on the gyro's clock
        (0x19, 0x00, 1),  # a new sample every millisecond
        (0x1A, 0x02, 1),  # the widest filter below half of the tick's rate; it lags 3 to 4 ms
        (0x1B, 0x10, 1),  # 1000 degrees/s, which is 32.8 steps in a degree/s
        (0x1C, 0x08, 1),  # 4 g
    )
    layout = (8, 9, 10, 11, 12, 13, 0, 1, 2, 3, 4, 5)
    return Imu(names, (0x68, 0x69), 0x75, (), setup + more_setup, 0x3B, layout, 4464, None)


def _lsm6(names: tuple, twin: tuple | None) -> Imu:
    setup = (
        (0x12, 0x01, 100),
        (0x12, 0x44, 1),  # burst reads, and both bytes of a value from one sample
        (0x10, 0x58, 1),  # 4 g at 208 Hz. The filters follow the rate, and a faster one would let vibration in
        (0x11, 0x58, 1),  # 1000 degrees/s at 208 Hz, which is 0.035 degrees/s in a step
    )
    return Imu(names, (0x6A, 0x6B), 0x0F, (), setup, 0x22, _GYRO_FIRST_LOW_FIRST, 5124, twin)


_MPU_6500_AND_LIKE = (
    (0x70, "MPU-6500"),
    (0x71, "MPU-9250"),
    (0x72, "MPU clone 0x72"),
    (0x73, "MPU-9255"),
    (0x74, "MPU-6515"),
    (0x75, "MPU clone 0x75"),
    (0x98, "ICM-20689"),
    (0x19, "MPU6886"),
)
_ICM_42688_SETUP = (
    (0x11, 0x01, 10),
    (0x4D, 0x51, 1),  # no automatic switching of ranges, which freezes the gyro for 2 ms near 100 degrees/s
    (0x4F, 0x2F, 1),  # 1000 degrees/s at 500 Hz
    (0x50, 0x4F, 1),  # 4 g at 500 Hz
    (0x4E, 0x0F, 1),  # both on, in low-noise mode
)
_ICM_20948_SETUP = (
    (0x06, 0x80, 100),
    (0x06, 0x01, 1),  # wake, on the gyro's clock
    (0x7F, 0x20, 1),  # bank 2
    (0x01, 0x15, 1),  # 1000 degrees/s, filtered at 120 Hz
    (0x14, 0x13, 1),  # 4 g, filtered at 111 Hz
    (0x7F, 0x00, 1),
)
_BMI160_SETUP = (
    (0x7E, 0xB6, 10),
    (0x7E, 0x11, 5),  # the accelerometer on. It takes no other command until that is done
    (0x7E, 0x15, 80),  # the gyro on
    (0x40, 0x1A, 1),  # 400 Hz, oversampled twice
    (0x41, 0x05, 1),  # 4 g
    (0x42, 0x1A, 1),
    (0x43, 0x01, 1),  # 1000 degrees/s
)
_QMI8658_SETUP = (
    (0x60, 0xB0, 20),
    (0x02, 0x40, 1),  # burst reads, low byte first
    (0x03, 0x13, 1),  # 4 g at 897 Hz
    (0x04, 0x63, 1),  # 1024 degrees/s at 897 Hz
    (0x06, 0x77, 1),  # both filtered at 120 Hz
    (0x08, 0x03, 60),  # both on. The gyro takes 150 ms to start
)

# fmt: off
IMUS = (
    _mpu(((0x68, "MPU-6050"),), ()),
    _mpu(_MPU_6500_AND_LIKE, ((0x1D, 0x02, 1),)),  # these filter the accelerometer separately
    _lsm6(((0x69, "LSM6DS3/DS33"), (0x6A, "LSM6DS3TR-C/DSL")), None),
    _lsm6(((0x6C, "LSM6DSO/DSOX"),), ("LSM6DSO32", ((0x10, 0x50, 1),))),
    Imu(((0x47, "ICM-42688-P"),), (0x68, 0x69), 0x75, ((0x76, 0, 1),), _ICM_42688_SETUP,
        0x1F, _ACCEL_FIRST_HIGH_FIRST, 4468, None),
    Imu(((0xEA, "ICM-20948"),), (0x68, 0x69), 0x00, ((0x7F, 0, 1),), _ICM_20948_SETUP,
        0x2D, _ACCEL_FIRST_HIGH_FIRST, 4468, None),
    Imu(((0xD1, "BMI160"),), (0x68, 0x69), 0x00, (), _BMI160_SETUP, 0x0C, _GYRO_FIRST_LOW_FIRST, 4464, None),
    Imu(((0x05, "QMI8658"),), (0x6A, 0x6B), 0x00, (), _QMI8658_SETUP, 0x35, _ACCEL_FIRST_LOW_FIRST, 4575, None),
)
# fmt: on
