"""What the main loop checks of the board itself: the battery, the IMU and the timer."""

from time import ticks_diff, ticks_ms  # type: ignore[attr-defined]

from ..control.faults import (
    BATTERY_RAN_LOW,
    I2C_STUCK,
    IMU_SILENT,
    LATE_TICKS,
    LOW_BATTERY,
    NO_IMU,
    NO_TABLE,
    STOPPED,
    UNKNOWN_IMU,
)
from ..control.memory import Memory
from ..control.robot_plan import RobotPlan
from ..control.writes import PLAN
from ..dialect import const
from .timer import TickTimer

LOW_BATTERY_MS = const(1000)  # longer than the voltage sags while it catches a push
SILENT_TIMER_MS = const(40)
IMU_RETRY_MS = const(2000)

_IMU_PROBLEMS = {"SDA": I2C_STUCK, "SCL": I2C_STUCK, "unknown": UNKNOWN_IMU}  # by the first word of the driver's error


class Health:
    def __init__(self, timer: TickTimer) -> None:
        self._timer = timer
        self._start_imu()
        self.begin_run()

    def blockers(self, has_table: bool) -> int:
        found = 0 if has_table else NO_TABLE
        if self._battery_mv() < self.floor_mv(has_table):
            found |= LOW_BATTERY
        return found if self._imu_works() else found | self._imu_problem

    def begin_run(self) -> None:
        self._low_battery_ms = 0
        self._ticks, self._ticked_ms = self._timer.shared.ticks, ticks_ms()

    def timer_fault(self, now_ms: int) -> int:
        """A tick can notice that it is late, but not that it never comes."""
        if self._timer.shared.ticks != self._ticks:
            self._ticks, self._ticked_ms = self._timer.shared.ticks, now_ms
        return LATE_TICKS if ticks_diff(now_ms, self._ticked_ms) > SILENT_TIMER_MS else 0

    def battery_fault(self, elapsed_ms: int) -> int:
        low = self._battery_mv() < self.floor_mv(True)
        self._low_battery_ms = max(0, self._low_battery_ms + (elapsed_ms if low else -elapsed_ms))
        return BATTERY_RAN_LOW if self._low_battery_ms > LOW_BATTERY_MS else 0

    def cause(self, fault: int) -> int:
        """Refine the tick's fault: say how the IMU failed, or blame a battery that is below half its floor."""
        if fault == IMU_SILENT:
            return self._timer.hardware.imu_fault()
        return BATTERY_RAN_LOW if fault < STOPPED and 2 * self._battery_mv() < self.floor_mv(True) else fault

    def mend_imu(self, now_ms: int) -> None:
        """Start a failed IMU again now and then. It takes a quarter of a second, so the motors must be off."""
        if self._timer.running and not self._imu_works() and not 0 <= ticks_diff(now_ms, self._imu_ms) < IMU_RETRY_MS:
            self._start_imu()

    def _battery_mv(self) -> int:
        """A battery that is not sensed is never low."""
        return self._timer.mem.sample.battery or 0xFFFF

    def floor_mv(self, has_table: bool) -> int:
        floor = self._timer.mem.settings.low_battery * 125 >> 7
        return floor or (self._timer.value(PLAN + RobotPlan.nominal_battery) * 17 // 20 if has_table else 0)

    def _imu_works(self) -> bool:
        return self._timer.shared.imu_misses < 2 and self._timer.hardware.imu_name != ""

    def _start_imu(self) -> None:
        """The estimator starts again too, since its tilt drifted while there were no readings."""
        timer = self._timer
        self._imu_problem = NO_IMU
        try:
            timer.post(Memory.settings.gyro_step, timer.hardware.start_imu())
            timer.post(Memory.estimate.started, 0)
            timer.commit()
        except OSError as error:
            self._imu_problem = _IMU_PROBLEMS.get(str(error).split()[0], NO_IMU)
        self._imu_ms = ticks_ms()
