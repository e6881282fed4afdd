"""Everything that is wired to the board, behind one object. Only this board's own drivers are imported.

A driver of motors has `enable`, `drive(left, right)` with Q14 outputs as they are wired, `off`, `close`, and
`tick_every(period_us)`, which returns the period that it can work at. `drive` does nothing unless it is enabled.

A driver of wheel travel has `close` and `travel`: a function that writes the sample's counts, and two arguments.
"""

# Viper calls every Python value an `object`.
# mypy: disable-error-code="has-type, misc"

from typing import Any

from machine import Pin

from ..control.faults import BASE_SILENT, IMU_SILENT
from ..control.memory import Memory
from ..dialect import const, micropython
from .imu_check import History, take_sample

I2C_TIMEOUT_US = const(1000)  # a sample takes 400
STACK_BYTES = {"rp2040": 7936, "rp2350": 12032, "esp32": 15360, "esp32s3": 15360}  # that MicroPython lets calls use


def _count_nothing(mem: object, first: object, second: object) -> None:
    pass


class Hardware:
    """Starts with the motors off. `read`, `enable`, `drive`, `off` and `led` may run in a hard interrupt."""

    def __init__(self, config: dict) -> None:
        if config["chip"].startswith("rp2"):
            from . import chip_rp2 as chip
        else:
            from . import chip_esp32 as chip  # type: ignore[no-redef]

        pins, base = config["pins"], config.get("base", {})
        self.base_address = base["address"] if base and "base_sda" not in pins else 0  # if it is on the IMU's bus
        self.bus_hz = hz = base["bus_hz"] if self.base_address else 400_000
        self.open_bus = lambda timeout_us=I2C_TIMEOUT_US: chip.open_i2c(pins["sda"], pins["scl"], hz, timeout_us)
        self.sda, self.scl = Pin(pins["sda"]), Pin(pins["scl"])

        motors: Any
        wheels: Any
        self._base: Any = None
        if base:
            from .base import Base

            bus = pins.get("base_sda", pins["sda"]), pins.get("base_scl", pins["scl"])
            motors = wheels = self._base = Base(config, chip.open_i2c(*bus, base["bus_hz"], I2C_TIMEOUT_US))
        elif "stepping" in config:
            from .steppers import Steppers

            motors = wheels = Steppers(config)
        else:
            from .motor import Motors

            motors, wheels = Motors(config), None
        if "left_a" in pins:
            if config["chip"].startswith("rp2"):
                from .encoders_rp2 import Encoders
            else:
                from .encoders_esp32 import Encoders  # type: ignore[assignment]

            # Pulled up, for open collectors and so that a loose wire counts no noise.
            roles = ("left_a", "left_b"), ("right_a", "right_b")
            wheels = Encoders([[Pin(pins[at], Pin.IN, Pin.PULL_UP) for at in wheel if at in pins] for wheel in roles])
        self._drivers = motors, wheels
        self.enable, self.drive, self.off, self.tick_every = motors.enable, motors.drive, motors.off, motors.tick_every
        self.tick_every(5000)

        dark = int(config.get("led_lit_when_low", 0))
        led = Pin(pins["led"], Pin.OUT, value=dark) if "led" in pins else abs
        self.led = lambda lit: led(lit ^ dark)
        self.watchdog = chip.Watchdog(config["chip"])  # it runs only while the motors may, so mpremote is never reset
        self.stack_bytes = STACK_BYTES[config["chip"]]
        battery = None
        if "battery" in pins:
            read, shift, step_mv = chip.open_battery(pins["battery"])
            battery = (read, shift, round(step_mv * config["battery_divider"] * 1024))
        self.history: History = History()
        # The tick's needs are kept in tuples: looking up an attribute or a global takes 2 to 4 microseconds.
        self._sensors: Any = (wheels.travel if wheels else (_count_nothing, 0, 0)) + (battery, self.history)

        self._imu: tuple | None = None  # the main loop writes it; None keeps the tick off the bus
        self._own_imu = config.get("own_imu")
        self.imu_name = self.imu_problem = ""
        self.imu_address = 0

    def start_imu(self) -> int:
        """Find, reset and set up the IMU, in a quarter of a second. Returns its GyroStep, or raises OSError."""
        from .imu_setup import free_bus, set_up_imu

        self._imu = None
        self.imu_name = ""
        try:
            try:
                free_bus(self.sda, self.scl)
            finally:
                self.i2c = i2c = self.open_bus()
            if self._base:
                self._base.start()
            imu, address, name = set_up_imu(i2c, self._own_imu)
        except OSError as error:
            self.imu_problem = str(error)
            raise
        self.imu_name, self.imu_address, self.imu_problem = name, address, ""
        data, layout = bytearray(max(imu.layout) + 1), bytes(imu.layout)
        self._imu = (i2c.readfrom_mem_into, address, imu.data_register, data, layout, take_sample)
        return imu.gyro_scale

    @micropython.viper
    def read(self, mem: Memory) -> bool:
        """Fill the sample. False means that it is old, or not to be believed.

        Under a locked heap, as in a hard interrupt, MicroPython raises a failed read's OSError without allocating.
        """
        count, first, second, battery, history = self._sensors
        # A tick that decides is the longest, so it does not read the battery, unless the last tick did not either.
        skipping = 0 if mem.run.countdown | History(history).battery_skipped else mem.run.armed
        History(history).battery_skipped = skipping
        if not skipping:
            _read_battery(mem, battery)
        imu = self._imu
        if not imu:
            return False
        if History(history).failed:
            # While a line is held low every read waits for its timeout, which would delay stopping the motors.
            if not (self.sda() and self.scl()):
                return False
            History(history).failed = 0
        read_into, address, register, data, layout, take = imu
        try:
            count(mem, first, second)
            read_into(address, register, data)
        except OSError:
            History(history).failed = 1
            return False
        return bool(take(mem, history, data, layout))

    def imu_fault(self) -> int:
        """Why `read` has been failing. With SDA held low, an ESP32 reads zeros and gets no error."""
        if not self.sda():
            return IMU_SILENT
        return BASE_SILENT if self._base and self._base.silent else self.history.verdict or IMU_SILENT

    def close(self) -> None:
        """Leave the motors off, and every output a plain pin, which is safe through a soft reset."""
        for driver in self._drivers:
            if driver:
                driver.close()
        self.watchdog.close()
        self.led(0)


def _read_battery(mem: Memory, battery: object) -> None:
    """`battery` is the pin's reader, a shift and a Q10 scale. At least 1 mV, since 0 means not sensed."""
    if not battery:
        return
    read, shift, scale = battery
    level = (int(read()) >> int(shift)) * int(scale) >> 10
    mem.sample.battery = 1 if level < 1 else (65535 if level > 65535 else level)
