"""The words for each reason that a board gives for stopping or for not arming."""

from typing import NamedTuple

from teeter_firmware.control import faults


class Reason(NamedTuple):
    what: str
    cure: str


_IMU_WIRES = "Check its four wires (SDA, SCL, 3.3 V, ground) and keep them short and away from the motors'."


def _encoder(side: str) -> Reason:
    return Reason(
        f"The {side} encoder did not count while its wheel should have turned.",
        "Check its plug (A, B, 3.3 V, ground), and that the wheel is free.",
    )


REASONS = {
    "fallen": Reason("It fell over.", "Stand it up. If it always falls, run `teeter calibrate` again."),
    "picked_up": Reason("Its wheels spun with no floor under them.", "Put it on a floor that grips."),
    "runaway": Reason(
        "Its wheels ran flat out without catching it.",
        "Let go of it once it arms. If it runs off by itself, run `teeter calibrate` again.",
    ),
    "stalled": Reason(
        "A wheel was driven hard and did not turn, or a stepper missed its steps.",
        "Free the wheels, and check the motor switch, the motors' wires and both encoders' plugs. "
        "For steppers, raise the drivers' current or lower `motor.no_load_rpm`.",
    ),
    "shaking": Reason(
        "It shook for 8 s, and learning did not cure that. `teeter status` says at what frequency.",
        "Above 11 Hz, stiffen the frame, or `teeter set notch_hz` to 1.1 times that frequency. "
        "Below, tighten the wheels and gears, and run `teeter calibrate` again.",
    ),
    "left_encoder": _encoder("left"),
    "right_encoder": _encoder("right"),
    "stopped": Reason("It was told to stop.", "Run `teeter arm` when you are ready."),
    "imu_silent": Reason("The IMU stopped answering.", _IMU_WIRES),
    "imu_frozen": Reason("The IMU's readings stopped changing.", "Check its 3.3 V. If it recurs, replace the IMU."),
    "imu_reset": Reason(
        "The IMU lost its settings, as it does when its supply dips.",
        "Check its 3.3 V and ground, and put 100 uF or more across the motor supply.",
    ),
    "imu_garbled": Reason("The IMU's readings were noise.", _IMU_WIRES),
    "base_silent": Reason(
        "The motors' base stopped answering on I2C.",
        "Switch the robot off if its wheels still turn. Check its charge, and that it is pressed home.",
    ),
    "low_battery": Reason(
        "The battery is low or switched off.",
        "Charge it and switch it on. If it is full, check the divider, `nominal_v` and `teeter get low_battery`.",
    ),
    "late_ticks": Reason(
        "Ticks came late or not at all.",
        "Remove other code from boot.py and main.py.",
    ),
    "crashed": Reason(
        "The tick raised an exception.",
        "Run `teeter flash --readable`. If it recurs, report the traceback that `mpremote repl` shows.",
    ),
    "hung": Reason("The main loop stopped for half a second.", "Remove other code from boot.py and main.py."),
    "watchdog_reset": Reason(
        "The firmware hung while the motors ran, and the watchdog restarted the board.",
        "Remove other code from boot.py and main.py, and check the board's supply.",
    ),
    "chip_crashed": Reason(
        "The chip crashed and restarted.",
        "Keep the IMU's wires away from the motors', and check the board's supply.",
    ),
    "brownout": Reason(
        "The board's supply dipped, and it restarted.",
        "Charge the battery, and put 100 uF or more across the motor supply.",
    ),
    "no_table": Reason("The board has no table.", "Run `teeter learn`, or `teeter train` and then `teeter upload`."),
    "not_calibrated": Reason("The robot has not been calibrated.", "Run `teeter calibrate`."),
    "no_imu": Reason("No IMU gives readings.", _IMU_WIRES),
    "unknown_imu": Reason(
        "The chip on the I2C bus is not an IMU that Teeter knows.",
        "`teeter status` gives its id. Fit a known one, or describe it in a file, as docs/parts.md shows.",
    ),
    "i2c_stuck": Reason("SDA or SCL is held low.", "Look for a short, or an IMU with no power."),
    "tilted": Reason("It is not upright.", "Stand it up. If it is upright, run `teeter calibrate` again."),
    "rolling": Reason("Its wheels are turning fast.", "Stop it, and hold it upright."),
    "busy": Reason("It is calibrating, uploading, loading a program or running hil.", "Wait for that to finish."),
    "auto_arm_off": Reason("It is set not to arm itself.", "Run `teeter arm`, or `teeter set auto_arm true`."),
    "latched": Reason(
        "It has not been laid down since it was switched on, stopped or worked on.",
        "Run `teeter arm`. Or hold it upright for a second, lay it down and stand it up again.",
    ),
    "after_watchdog": Reason("The board restarted after a crash.", "Run `teeter arm`, or switch it off and on."),
    "not_still": Reason("It is leaning or turning.", "Hold it upright and still for a second."),
}

# Each constant of `faults` has its name here in lower case. Those that come before NO_TABLE say why a run ended.
_CODES = {name.lower(): code for name, code in vars(faults).items() if name.isupper()}
_FIRST_BIT = list(_CODES).index("no_table")
STOPS = {code: name.replace("battery_ran_low", "low_battery") for name, code in list(_CODES.items())[:_FIRST_BIT]}
_BITS = {code: name for name, code in list(_CODES.items())[_FIRST_BIT:] if name in REASONS}


def stop_name(code: int) -> str | None:
    """Why a run ended, or None for 0."""
    return STOPS[code] if code else None


def blockers(bits: int) -> list[str]:
    """The reasons for which the board refuses `arm`."""
    return [name for bit, name in _BITS.items() if bits & bit & faults.REFUSALS]


def waits(bits: int) -> list[str]:
    """The further reasons for which it does not arm itself."""
    return [name for bit, name in _BITS.items() if bits & bit & ~faults.REFUSALS]


def explain(name: str) -> str:
    """What is wrong, and then the cure."""
    return " ".join(REASONS[name])
