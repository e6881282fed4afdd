"""Each IMU that the firmware knows, as its I2C registers show it."""

import math
import struct
from collections import defaultdict
from collections.abc import Sequence

from teeter_sim.parts.imu import GRAVITY, Imu, quantize

TEMPERATURE_C = 25.0


class Mpu(Imu):
    """InvenSense's MPU-6050 and its relatives: accel, temperature, gyro, high byte first."""

    base_address, identity_register, output = 0x68, 0x75, slice(0x3B, 0x49)
    SMPLRT_DIV, CONFIG, GYRO_CONFIG, ACCEL_CONFIG, PWR_MGMT_1 = 0x19, 0x1A, 0x1B, 0x1C, 0x6B
    DEVICE_RESET, SLEEP = 0x80, 0x40
    AWAKE_AT_POWER_UP = (0x70, 0x71, 0x73)  # the MPU-6500 and the two chips that contain one
    RESET_S = 0.03  # no figure is published; public drivers wait 50 to 100 ms

    _resetting_until = 0.0

    def reset(self) -> None:
        super().reset()
        self.registers[self.PWR_MGMT_1] = 0x01 if self.identity in self.AWAKE_AT_POWER_UP else self.SLEEP

    def _written(self, register: int, byte: int) -> None:
        if register == self.PWR_MGMT_1 and byte & self.DEVICE_RESET:
            self._resetting_until = self._clock() + self.RESET_S
        if self._clock() < self._resetting_until:
            self.reset()

    def _rate_hz(self) -> float:
        if self.registers[self.PWR_MGMT_1] & self.SLEEP:
            return 0
        filtered = 0 < self.registers[self.CONFIG] & 7 < 7
        return (1000 if filtered else 8000) / (1 + self.registers[self.SMPLRT_DIV])

    def _encode(self, gyro: Sequence[float], accel: Sequence[float]) -> bytes:
        steps_per_dps = (131, 65.5, 32.8, 16.4)[self.registers[self.GYRO_CONFIG] >> 3 & 3]
        steps_per_g = 16384 >> (self.registers[self.ACCEL_CONFIG] >> 3 & 3)
        offset_c, steps_per_c = (36.53, 340) if self.identity == 0x68 else (21, 333.87)
        return struct.pack(
            ">7h",
            *quantize(accel, steps_per_g / GRAVITY),
            round((TEMPERATURE_C - offset_c) * steps_per_c),
            *quantize(gyro, math.degrees(steps_per_dps)),
        )


class Lsm6(Imu):
    """ST's LSM6DS family: temperature, gyro, accel, low byte first. Each sensor is off until it is given a rate."""

    base_address, identity_register, output = 0x6A, 0x0F, slice(0x20, 0x2E)
    CTRL1_XL, CTRL2_G, CTRL3_C = 0x10, 0x11, 0x12
    SW_RESET, IF_INC, BOOT, FS_125 = 0x01, 0x04, 0x80, 0x02
    G_PER_STEP = (0.061e-3, 0.488e-3, 0.122e-3, 0.244e-3)

    def reset(self) -> None:
        super().reset()
        self.registers[self.CTRL3_C] = self.IF_INC

    def _written(self, register: int, byte: int) -> None:
        if register == self.CTRL3_C:
            self.registers[register] &= ~self.BOOT
            if byte & self.SW_RESET:
                self.reset()

    def _increments(self) -> bool:
        return bool(self.registers[self.CTRL3_C] & self.IF_INC)

    def _rate_hz(self) -> float:
        code = max(self.registers[self.CTRL1_XL], self.registers[self.CTRL2_G]) >> 4
        return 6667 / 2 ** (10 - code) if code else 0

    def _encode(self, gyro: Sequence[float], accel: Sequence[float]) -> bytes:
        accel_control, gyro_control = self.registers[self.CTRL1_XL], self.registers[self.CTRL2_G]
        dps_per_step = 4.375e-3 if gyro_control & self.FS_125 else 8.75e-3 * 2 ** (gyro_control >> 2 & 3)
        g_per_step = self.G_PER_STEP[accel_control >> 2 & 3]
        words = list(struct.unpack("<7h", self.registers[self.output]))  # a temperature of 0 is 25 C
        if gyro_control >> 4:
            words[1:4] = quantize(gyro, math.degrees(1 / dps_per_step))
        if accel_control >> 4:
            words[4:7] = quantize(accel, 1 / (g_per_step * GRAVITY))
        return struct.pack("<7h", *words)


class Lsm6dso32(Lsm6):
    """It has the LSM6DSO's id, and each of its accelerometer's ranges is twice as wide."""

    G_PER_STEP = (0.122e-3, 0.976e-3, 0.244e-3, 0.488e-3)


class Banked(Imu):
    """A part with several banks of registers, and one register in all of them that chooses."""

    bank_register: int

    def reset(self) -> None:
        super().reset()
        self.banks = defaultdict(lambda: bytearray(128), {0: self.registers})

    def write(self, byte: int) -> None:
        if self._addressing or (self.registers is self.banks[0] and self._pointer != self.bank_register):
            super().write(byte)
        elif self._next_register() == self.bank_register:
            self.registers = self.banks[byte]
        else:
            self.registers[self._pointer - 1] = byte

    def _refresh(self) -> None:
        if self.registers is self.banks[0]:
            super()._refresh()


class Icm42688(Banked):
    """Temperature, accel, gyro, high byte first. A sensor that is off reads -32768."""

    base_address, identity_register, output, bank_register = 0x68, 0x75, slice(0x1D, 0x2B), 0x76
    DEVICE_CONFIG, PWR_MGMT0, GYRO_CONFIG0, ACCEL_CONFIG0 = 0x11, 0x4E, 0x4F, 0x50
    INTF_CONFIG1, SWITCHING_DPS = 0x4D, 100

    def reset(self) -> None:
        super().reset()
        self.registers[self.INTF_CONFIG1] = 0x91
        self._gyro: Sequence[float] = (0, 0, 0)
        self.registers[self.GYRO_CONFIG0] = self.registers[self.ACCEL_CONFIG0] = 0x06
        self.registers[self.output] = b"\x80\x00" * 7

    def _written(self, register: int, byte: int) -> None:
        if register == self.DEVICE_CONFIG and byte & 1:
            self.reset()

    def _rate_hz(self) -> float:
        rates = {6: 1000, 7: 200, 8: 100, 15: 500}
        return rates.get(self.registers[self.GYRO_CONFIG0] & 15, 0) if self.registers[self.PWR_MGMT0] == 0x0F else 0

    def _encode(self, gyro: Sequence[float], accel: Sequence[float]) -> bytes:
        range_dps = 2000 / 2 ** (self.registers[self.GYRO_CONFIG0] >> 5)
        range_g = 16 / 2 ** (self.registers[self.ACCEL_CONFIG0] >> 5)
        if self.registers[self.INTF_CONFIG1] >> 6 != 1:  # an axis sticks while it switches its range (ArduPilot #25332)
            near = [abs(math.degrees(abs(rate)) - self.SWITCHING_DPS) < 15 for rate in gyro]
            gyro = [old if stuck else new for old, new, stuck in zip(self._gyro, gyro, near, strict=True)]
        self._gyro = gyro
        return struct.pack(">7h", 0, *_accel_words(accel, range_g), *_gyro_words(gyro, range_dps))


class Icm20948(Banked):
    """Accel, gyro, temperature, high byte first. It starts asleep, and its ranges are in bank 2."""

    base_address, identity_register, output, bank_register = 0x68, 0x00, slice(0x2D, 0x3B), 0x7F
    PWR_MGMT_1, RESET, SLEEP = 0x06, 0x80, 0x40
    BANK_2, GYRO_SMPLRT_DIV, GYRO_CONFIG_1, ACCEL_CONFIG = 0x20, 0x00, 0x01, 0x14

    def reset(self) -> None:
        super().reset()
        self.registers[self.PWR_MGMT_1] = self.SLEEP

    def _written(self, register: int, byte: int) -> None:
        if register == self.PWR_MGMT_1 and byte & self.RESET:
            self.reset()

    def _rate_hz(self) -> float:
        asleep = self.registers[self.PWR_MGMT_1] & self.SLEEP
        return 0 if asleep else 1125 / (1 + self.banks[self.BANK_2][self.GYRO_SMPLRT_DIV])

    def _encode(self, gyro: Sequence[float], accel: Sequence[float]) -> bytes:
        range_dps = 250 << (self.banks[self.BANK_2][self.GYRO_CONFIG_1] >> 1 & 3)
        range_g = 2 << (self.banks[self.BANK_2][self.ACCEL_CONFIG] >> 1 & 3)
        return struct.pack(">7h", *_accel_words(accel, range_g), *_gyro_words(gyro, range_dps), 0)


class Bmi160(Imu):
    """Gyro, accel, low byte first. Each sensor starts on a command, and a command that comes meanwhile is dropped."""

    base_address, identity_register, output = 0x68, 0x00, slice(0x0C, 0x18)
    ACCEL_RANGE, GYRO_CONF, GYRO_RANGE, COMMAND = 0x41, 0x42, 0x43, 0x7E
    SOFT_RESET, ACCEL_ON, GYRO_ON = 0xB6, 0x11, 0x15

    _busy_until = 0.0

    def reset(self) -> None:
        super().reset()
        self.registers[0x40:0x44] = 0x28, 0x03, 0x28, 0x00
        self._started: set[int] = set()

    def _written(self, register: int, byte: int) -> None:
        if register == self.COMMAND and self._clock() >= self._busy_until:
            self._busy_until = self._clock() + {self.ACCEL_ON: 0.0038, self.GYRO_ON: 0.08}.get(byte, 0.001)
            self._started.add(byte)
            if byte == self.SOFT_RESET:
                self.reset()

    def _rate_hz(self) -> float:
        running = {self.ACCEL_ON, self.GYRO_ON} <= self._started and self._clock() >= self._busy_until
        return 100 * 2 ** ((self.registers[self.GYRO_CONF] & 15) - 8) if running else 0

    def _encode(self, gyro: Sequence[float], accel: Sequence[float]) -> bytes:
        range_g = {0x05: 4, 0x08: 8, 0x0C: 16}.get(self.registers[self.ACCEL_RANGE], 2)
        range_dps = 2000 / 2 ** self.registers[self.GYRO_RANGE]
        return struct.pack("<6h", *_gyro_words(gyro, range_dps), *_accel_words(accel, range_g))


class Qmi8658(Imu):
    """Temperature, accel, gyro. It starts with both off, and without stepping through its registers in a burst."""

    base_address, identity_register, output = 0x6A, 0x00, slice(0x33, 0x41)
    CTRL1, CTRL2, CTRL3, CTRL7, RESET = 0x02, 0x03, 0x04, 0x08, 0x60
    AUTO_INCREMENT, BIG_ENDIAN = 0x40, 0x20

    def reset(self) -> None:
        super().reset()
        self.registers[self.CTRL1] = self.BIG_ENDIAN

    def _written(self, register: int, byte: int) -> None:
        if (register, byte) == (self.RESET, 0xB0):
            self.reset()

    def _increments(self) -> bool:
        return bool(self.registers[self.CTRL1] & self.AUTO_INCREMENT)

    def _rate_hz(self) -> float:
        return 7174.4 / 2 ** (self.registers[self.CTRL3] & 15) if self.registers[self.CTRL7] & 3 == 3 else 0

    def _encode(self, gyro: Sequence[float], accel: Sequence[float]) -> bytes:
        range_g, range_dps = 2 << (self.registers[self.CTRL2] >> 4 & 3), 16 << (self.registers[self.CTRL3] >> 4 & 7)
        layout = ">7h" if self.registers[self.CTRL1] & self.BIG_ENDIAN else "<7h"
        return struct.pack(layout, 0, *_accel_words(accel, range_g), *_gyro_words(gyro, range_dps))


def _gyro_words(gyro: Sequence[float], range_dps: float) -> list[int]:
    return quantize(gyro, math.degrees(32768 / range_dps))


def _accel_words(accel: Sequence[float], range_g: float) -> list[int]:
    return quantize(accel, 32768 / range_g / GRAVITY)


# Each chip's family, and what its WHO_AM_I register holds.
IMUS: dict[str, tuple[type[Imu], int]] = {
    "mpu6050": (Mpu, 0x68),
    "mpu6500": (Mpu, 0x70),
    "mpu9250": (Mpu, 0x71),
    "mpu9255": (Mpu, 0x73),
    "icm20689": (Mpu, 0x98),
    "clone72": (Mpu, 0x72),
    "clone74": (Mpu, 0x74),
    "clone75": (Mpu, 0x75),
    "lsm6ds3": (Lsm6, 0x69),
    "lsm6ds33": (Lsm6, 0x69),
    "lsm6dsl": (Lsm6, 0x6A),
    "lsm6dso": (Lsm6, 0x6C),
    "lsm6dso32": (Lsm6dso32, 0x6C),
    "mpu6886": (Mpu, 0x19),
    "icm42688": (Icm42688, 0x47),
    "icm20948": (Icm20948, 0xEA),
    "bmi160": (Bmi160, 0xD1),
    "qmi8658": (Qmi8658, 0x05),
}
