"""Board files: a chip, a motor driver and the pins between them. Wiring that cannot work is refused here."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PrivateAttr

from teeter.errors import TeeterError
from teeter.robot.chips import CHIPS, why_unusable
from teeter.robot.part_files import BaseFile, DriverFile, ImuFile
from teeter.robot_file import (
    STEPPER_ACCELERATION,
    STEPPERS,
    Encoders,
    Radio,
    Robot,
    board_names,
    board_path,
    is_part_file,
    load_robot,
)
from teeter.toml_file import Section, parse_toml, read_toml, validate
from teeter_firmware.drivers.bridges import BRIDGES, Bridge, bridge_of, needs_pwm

SIDES = ("left", "right")
ENCODER_PINS = ("left_a", "left_b", "right_a", "right_b")
STEPPER_PINS = ("left_step", "left_dir", "right_step", "right_dir")
INPUTS = (*ENCODER_PINS, "battery", "link.rx")
BUSES = (("sda", "scl"), ("base_sda", "base_scl"))  # a base is on the IMU's bus unless it has its own
PICO_PINS = (23, 24, 29)  # a Pico's power supply has these
WIRELESS_PIN = 25  # where a plain Pico has its LED
ADC_WITH_WIFI = {"esp32": range(32, 40), "esp32s3": range(1, 11)}  # the pins of ADC1
OPTIONAL = ("enable", "battery", "led", *BUSES[1])
BRIDGE_PINS = {f"{side}_{role}" for side in SIDES for row in BRIDGES.values() for role in row.pins}
SPARE_PINS = {"enable", *BRIDGE_PINS, *STEPPER_PINS, *ENCODER_PINS}  # a board file may list more of these than it uses


class Link(Section):
    """A second UART that carries the link, for a serial radio."""

    uart: int
    tx: int
    rx: int
    baud: Annotated[int, Field(ge=9600, le=921600)] = 115200


class Board(Section):
    format: Literal[1] = 1
    chip: str
    driver: str  # the name of one, or a part file
    imu: str | None = None  # a part file
    encoders: Encoders = "two-phase"
    pins: dict[str, int]
    led_lit_when_low: bool | None = None
    battery_divider: Annotated[float, Field(ge=1, le=20)] | None = None
    table_capacity: Annotated[int, Field(ge=4096)] = 48 * 1024
    radio_table_capacity: Annotated[int | None, Field(exclude=True)] = None  # older files have it; it is ignored
    pico: bool | None = None  # a Raspberry Pi Pico, and not another board with its chip
    wireless: bool | None = None  # a Pico with a radio chip; every ESP32 has one
    link: Link | None = None
    radio: Radio | None = None  # from the robot file
    _derived: dict[str, Any] = PrivateAttr({})  # from the part files, and from the robot's figures

    def config(self) -> dict[str, Any]:
        """What the firmware and the simulated boards get."""
        return self.model_dump(exclude_none=True) | self._derived

    @property
    def stepper(self) -> bool:
        return self.driver in STEPPERS

    @property
    def base(self) -> dict[str, Any] | None:
        return self._derived.get("base")

    @property
    def bridge(self) -> Bridge | None:
        return None if self.stepper or self.base else bridge_of(self.config())

    @property
    def driver_name(self) -> str:
        return self.bridge.name if self.bridge else self.base["name"] if self.base else self.driver.upper()

    def motor_pins(self) -> dict[str, tuple[int, int]]:
        """The row of a bridge's truth table for each pin of both motors."""
        pins = self.bridge.pins if self.bridge else {}
        return {f"{side}_{role}": levels for side in SIDES for role, levels in pins.items()}

    def all_pins(self) -> dict[str, int]:
        return self.pins | ({"link.tx": self.link.tx, "link.rx": self.link.rx} if self.link else {})


def load_board(name_or_path: str | Path = "pico-tb6612", overrides: dict[str, Any] | None = None) -> Board:
    """A bundled board or a board file, with a robot file's [wiring] laid over it. A pin set to false is left out."""
    name = str(name_or_path)
    path = board_path(name)
    if not path.is_file():
        raise TeeterError(f"there is no board {name!r}: name a board file or one of {', '.join(board_names())}")
    where = f"board {name}" + (" with the robot's [wiring]" if overrides else "")
    board = validate(_merge(read_toml(path, Board).config(), overrides or {}), Board, where)
    _refuse(where, _unknown_parts(board))
    board = _with_part_files(board, path.parent)
    board = _without_spare_pins(board, keep=(overrides or {}).get("pins", {}))
    _refuse(where, _missing_pins(board))
    _refuse(where, _unfit_pins(board))
    return board


def board_for(robot: str | Path | Robot) -> Board:
    """The robot's board, checked against its battery too."""
    robot = load_robot(robot)
    board = load_board(robot.board, robot.wiring)
    _refuse(f"a battery of {robot.battery.nominal_v:g} V", _battery_problems(board, robot.battery.nominal_v))
    if board.stepper:  # pulses a second: those gained in a second at full output, and the most
        per_metre = robot.wheel.counts_per_turn / (math.tau * robot.wheel.radius_m)
        board._derived["stepping"] = [round(each * per_metre) for each in (STEPPER_ACCELERATION, robot.top_speed)]
    if robot.radio is None:
        return board
    _refuse("[radio]", _radio_problems(board))
    return board.model_copy(update={"radio": robot.radio})


def _with_part_files(board: Board, folder: Path) -> Board:
    """The board gets what the files say, and only their names: it has no use for this computer's paths."""
    if is_part_file(board.driver):
        driver = folder / board.driver
        if "address" in parse_toml(driver):
            board._derived["base"] = read_toml(driver, BaseFile).model_dump(exclude_none=True)
        else:
            board._derived["own_driver"] = list(read_toml(driver, DriverFile).row())
    if board.imu:
        board._derived["own_imu"] = list(read_toml(folder / board.imu, ImuFile).row())
    return board.model_copy(update={"driver": Path(board.driver).name, "imu": board.imu and Path(board.imu).name})


def _refuse(where: str, problems: Iterator[str]) -> None:
    if text := "; ".join(problems):
        raise TeeterError(f"{where}: {text}")


def _merge(base: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in overrides.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = _merge(base[key], value)
        elif value is False and key in (*OPTIONAL, "link"):
            merged.pop(key, None)
        else:
            merged[key] = value
    return merged


def _unknown_parts(board: Board) -> Iterator[str]:
    if board.chip not in CHIPS:
        yield why_unusable(board.chip)
    if board.driver not in (known := [*BRIDGES, *STEPPERS]) and not is_part_file(board.driver):
        yield f"there is no driver {board.driver!r}: use one of {', '.join(known)}, or a .toml file that describes it"
    if board.imu is not None and not is_part_file(board.imu):
        yield "imu names a .toml file that describes an IMU. Leave it out for the known ones, which are found by id"


def _roles(board: Board) -> list[str]:
    """The pins that a board with this driver and these encoders may have."""
    if board.bridge:
        encoders = {"two-phase": ENCODER_PINS, "one-phase": ENCODER_PINS[::2], "none": ()}[board.encoders]
        motors = [*encoders, *board.motor_pins(), *["enable"] * bool(board.bridge.enable)]
    else:
        motors = [*BUSES[1]] if board.base else [*STEPPER_PINS, "enable"]
    return ["sda", "scl", *motors, "battery", "led"]


def _without_spare_pins(board: Board, keep: dict[str, Any]) -> Board:
    """Drop the pins that the file lists for other drivers, so that [wiring] can change the driver alone."""
    spare = SPARE_PINS - set(_roles(board)) - (set(keep) - set(ENCODER_PINS))
    return board.model_copy(update={"pins": {role: pin for role, pin in board.pins.items() if role not in spare}})


def _missing_pins(board: Board) -> Iterator[str]:
    roles = _roles(board)
    if unknown := [role for role in board.pins if role not in roles]:
        yield f"with a {board.driver_name} there is no pin {unknown[0]!r}, only {', '.join(roles)}"
    elif missing := [role for role in roles if role not in board.pins and role not in OPTIONAL]:
        yield f"pins lacks {', '.join(missing)}"
    if ("base_sda" in board.pins) != ("base_scl" in board.pins):
        yield "a base on a bus of its own needs both base_sda and base_scl"
    if board.base and board.encoders != "none" and "count_register" not in board.base:
        yield f'the {board.driver_name} has no count_register, so set encoders = "none"'
    if "battery" in board.pins and board.battery_divider is None:
        yield "the battery pin needs a battery_divider: the battery's voltage over the pin's"


def _unfit_pins(board: Board) -> Iterator[str]:
    chip = CHIPS[board.chip]
    users: dict[int, str] = {}
    for role, pin in board.all_pins().items():
        if reason := _why_unfit(board, role, pin):
            yield f"{role} cannot be GPIO {pin}: {reason}"
        elif users.setdefault(pin, role) != role:
            yield f"{users[pin]} and {role} are both GPIO {pin}"
    if chip.is_rp2:
        yield from _rp2_clashes(board)
    if board.link and board.link.uart not in chip.uarts:
        yield f"link.uart must be {' or '.join(map(str, chip.uarts))} on the {chip.name}"
    if board.table_capacity > chip.table_limit:
        yield f"table_capacity is more than the {chip.table_limit} bytes that the {chip.name} can hold"


def _why_unfit(board: Board, role: str, pin: int) -> str | None:
    chip = CHIPS[board.chip]
    if pin not in chip.gpios or (board.pico and pin >= 30):
        return f"the {chip.name} has no such pin"
    if pin in chip.taken:
        return f"it belongs to {chip.taken[pin]}"
    if board.pico and pin in PICO_PINS:
        return "it belongs to the Pico's power supply"
    if board.wireless and chip.is_rp2 and pin in (WIRELESS_PIN, *PICO_PINS):
        return "it belongs to the radio"
    if chip.is_rp2 and pin >= 32 and role in (*ENCODER_PINS, *(STEPPER_PINS if board.stepper else ())):
        return "the PIO, which counts and sends pulses, is set to reach GPIO 0 to 31"
    if pin in chip.input_only and role not in INPUTS:
        return "it is an input only"
    pulled_up = any(role in bus for bus in BUSES)
    if pin in chip.strapping and (role in INPUTS or (pulled_up and not chip.strapping[pin])):
        return f"it is a strapping pin: the chip boots only if it is {('low', 'high')[chip.strapping[pin]]} at reset"
    if role == "battery" and (pin not in chip.analog or (chip.is_rp2 and pin < 40 and max(board.pins.values()) >= 30)):
        return "it has no analog input"  # the RP2350B's are on 40 to 47, in place of 26 to 29
    return None


def _rp2_clashes(board: Board) -> Iterator[str]:
    """On rp2 each pin can reach only certain I2C, PWM and UART blocks."""
    buses = [(board.pins[sda], board.pins[scl]) for sda, scl in BUSES if sda in board.pins]
    for sda, scl in buses:
        if sda % 2 or scl % 4 != sda % 4 + 1:
            yield (
                f"GPIO {sda} and {scl} are not the SDA and SCL of one I2C block: "
                "use 0, 4, 8 ... with 1, 5, 9 ..., or 2, 6, 10 ... with 3, 7, 11 ..."
            )
    if len({sda % 4 for sda, _ in buses}) < len(buses):
        yield "base_sda and sda are on the same I2C block"
    channels: dict[int, str] = {}
    for role in (role for role, levels in board.motor_pins().items() if needs_pwm(levels)):
        pin = board.pins[role]
        if (other := channels.setdefault(pin % 16 if pin < 32 else 16 + pin % 8, role)) != role:
            yield f"{other} and {role} would get one duty: GPIO {board.pins[other]} and {pin} share a PWM channel"
    if (link := board.link) and link.uart in (0, 1):
        tx_pins = ((0, 12, 16, 28), (4, 8, 20))[link.uart]
        for role, pin, allowed in (("tx", link.tx, tx_pins), ("rx", link.rx, tuple(tx + 1 for tx in tx_pins[:3]))):
            if pin not in allowed:
                yield f"link.{role} cannot be GPIO {pin}: UART {link.uart} has it on {allowed}"


def _radio_problems(board: Board) -> Iterator[str]:
    chip = CHIPS[board.chip]
    if chip.is_rp2 and not board.wireless:
        name = chip.board.replace("-", "w-")
        yield f'this board has no Wi-Fi. Set board = "{name}", or `wireless = true` in a board file of your own'
    usable = ADC_WITH_WIFI.get(board.chip)
    if usable and board.pins.get("battery", usable[0]) not in usable:
        yield f"Wi-Fi takes the converter behind the battery's pin. Move it to one of GPIO {usable[0]} to {usable[-1]}"


def _battery_problems(board: Board, nominal_v: float) -> Iterator[str]:
    full_v = _charged_v(nominal_v)
    chip = CHIPS[board.chip]
    limit_v = board.bridge.supply_limit_mv / 1000 if board.bridge else STEPPERS.get(board.driver, math.inf)
    if full_v > limit_v:
        yield (
            f"it gives {full_v:.1f} V when full, and the {board.driver_name} takes at most {limit_v:g} V. "
            "Use fewer cells or another driver"
        )
    if "battery" in board.pins and board.battery_divider and full_v / board.battery_divider > chip.analog_limit_v:
        yield (
            f"it would put {full_v / board.battery_divider:.2f} V on the battery pin, which reads up to "
            f"{chip.analog_limit_v} V. Use a battery_divider of more than {full_v / chip.analog_limit_v:.1f}"
        )


def _charged_v(nominal_v: float) -> float:
    """Lithium cells of 3.7 V charge to 4.2 V; other packs start about an eighth above their name."""
    cells = round(nominal_v / 3.7)
    return cells * 4.2 if abs(nominal_v - cells * 3.7) < 0.05 else nominal_v * 1.125
