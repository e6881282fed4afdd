"""The motor drivers, each as its truth table. `teeter_sim.parts` names their sources.

Every row drives and brakes in turn within a PWM period, which makes speed close to linear in duty. With all of its
pins low, every driver here leaves the motor unpowered.
"""

from collections import namedtuple

from ..dialect import const

LOW = const(0)
HIGH = const(1)
DUTY = const(2)  # high for the duty's share of each period
INVERSE = const(3)  # low for that share

# pins: for each of one motor's pins, what it does going forward and going backward.
# enable: the name of the pin that switches the whole driver on, if it has one.
Bridge = namedtuple("Bridge", ("name", "supply_limit_mv", "pwm_hz", "enable", "pins"))

_BOTH_HIGH_BRAKES = {"in1": (HIGH, INVERSE), "in2": (INVERSE, HIGH)}

BRIDGES = {
    "tb6612": Bridge("TB6612", 13500, 20000, "STBY", {"pwm": (DUTY, DUTY), "in1": (HIGH, LOW), "in2": (LOW, HIGH)}),
    "drv8833": Bridge("DRV8833", 10800, 20000, "nSLEEP", _BOTH_HIGH_BRAKES),
    "drv8838": Bridge("DRV8838", 11000, 20000, "nSLEEP", {"pwm": (DUTY, DUTY), "dir": (LOW, HIGH)}),
    # PWM on EN, as it is usually wired, would coast between pulses. Its transistors take microseconds to switch.
    "l298n": Bridge("L298N", 46000, 4000, None, {"pwm": (HIGH, HIGH), "in1": (DUTY, LOW), "in2": (LOW, DUTY)}),
    "drv8871": Bridge("DRV8871", 45000, 20000, None, _BOTH_HIGH_BRAKES),
    "at8236": Bridge("AT8236", 36000, 10000, None, _BOTH_HIGH_BRAKES),
    "mx1508": Bridge("MX1508", 9600, 4000, None, _BOTH_HIGH_BRAKES),
    "bts7960": Bridge("BTS7960", 27000, 10000, "R_EN and L_EN", {"in1": (DUTY, LOW), "in2": (LOW, DUTY)}),
}


def bridge_of(config: dict) -> Bridge:
    """A driver from the user's own file comes in the configuration as a row."""
    return Bridge(*config["own_driver"]) if "own_driver" in config else BRIDGES[config["driver"]]


def needs_pwm(levels: tuple[int, int]) -> bool:
    return max(levels) >= DUTY
