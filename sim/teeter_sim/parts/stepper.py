"""Step-and-direction drivers, with the timing that their datasheets ask for."""

import math

# Seconds: the least time for which STEP must be high or low, and that DIR must be steady before STEP rises.
STEPPER_DRIVERS = {"a4988": (1e-6, 200e-9), "drv8825": (1.9e-6, 650e-9), "tmc2209": (100e-9, 20e-9)}


class StepperDriver:
    """It moves by one microstep for each pulse that keeps to the timing, forward while DIR is high."""

    def __init__(self, name: str, step_pin: int, direction_pin: int):
        self._level_s, self._setup_s = STEPPER_DRIVERS[name]
        self.step_pin, self.direction_pin = step_pin, direction_pin
        self.position = 0
        self.bad_pulses = 0
        self.last_edge = self._turned = -math.inf
        self._high = self._forward = self._good = False

    def set_pin(self, pin: int, high: bool, time: float, enabled: bool) -> None:
        if pin == self.direction_pin and high != self._forward:
            self._forward, self._turned = high, time
            self._good = False
        elif pin == self.step_pin and high != self._high:
            long_enough = time - self.last_edge >= self._level_s
            self._high, self.last_edge = high, time
            if high:
                self._good = long_enough and time - self._turned >= self._setup_s
            elif enabled and self._good and long_enough:
                self.position += 1 if self._forward else -1
            elif enabled:
                self.bad_pulses += 1
