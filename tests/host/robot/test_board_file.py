"""Board files, a robot's own wiring, and the pages that describe them."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT

from teeter.errors import TeeterError
from teeter.robot.board_file import board_for, board_names, load_board
from teeter.robot.chips import CHIPS
from teeter.robot.editing import create_robot_file
from teeter.robot_file import BOARDS, load_robot, robot_path
from teeter.toml_file import parse_toml
from teeter_firmware.drivers.bridges import BRIDGES
from teeter_firmware.drivers.imus import IMUS

PAGES = "".join((ROOT / "docs" / page).read_text(encoding="utf-8") for page in ("boards.md", "parts.md"))
PICO, ESP32, S3 = "pico-tb6612", "esp32-tb6612", "esp32s3-tb6612"


def robot_with(tmp_path, board=PICO, nominal_v=11.1, wiring=""):
    text = robot_path("kit").read_text().replace(PICO, board).replace("nominal_v = 11.1", f"nominal_v = {nominal_v}")
    path = tmp_path / "robot.toml"
    path.write_text(f"{text}\n[wiring]\n{wiring}\n")
    return path


@pytest.mark.parametrize("driver", BRIDGES)
@pytest.mark.parametrize("chip", CHIPS)
def test_every_chip_has_a_board_that_takes_every_driver(chip, driver):
    config = load_board(CHIPS[chip].board, {"driver": driver}).config()
    assert (config["chip"], config["driver"]) == (chip, driver)
    assert ("left_dir" in config["pins"]) == (driver == "drv8838")
    assert ("enable" in config["pins"]) == (driver not in ("l298n", "drv8871", "at8236", "mx1508"))


def test_wiring_changes_only_what_it_names():
    link = {"uart": 0, "tx": 0, "rx": 1}
    board = load_board(PICO, {"pins": {"sda": 8, "scl": 9, "battery": False}, "link": link})
    expected = load_board(PICO).pins | {"sda": 8, "scl": 9}
    del expected["battery"]
    assert board.pins == expected
    assert board.config()["link"] == link | {"baud": 115200}


@pytest.mark.parametrize(
    ("board", "wiring", "reason"),
    [
        (ESP32, {"chip": "esp32c3"}, "no pulse counter"),
        (PICO, {"chip": "stm32"}, "no drivers for it"),
        (PICO, {"driver": "l293"}, "use one of tb6612"),
        (PICO, {"drivr": "l298n"}, "did you mean driver"),
        (PICO, {"pins": {"left_pmw": 2}}, "no pin 'left_pmw'"),
        (PICO, {"driver": "drv8833", "pins": {"left_pwm": 2}}, "with a DRV8833 there is no pin 'left_pwm'"),
        (PICO, {"pins": {"sda": "GP4"}}, "pins.sda"),
        (PICO, {"pins": {"sda": False}}, "pins.sda"),
        (PICO, {"pins": 3}, "pins"),
        (PICO, {"pins": {"left_a": 11}}, "left_a and left_b are both GPIO 11"),
        (PICO, {"pins": {"left_a": 30}}, "no such pin"),
        (PICO, {"pins": {"left_a": -1}}, "no such pin"),
        (PICO, {"pins": {"left_a": 24}}, "power supply"),
        (PICO, {"pins": {"scl": 7}}, "one I2C block"),
        (PICO, {"pins": {"sda": 5, "scl": 4}}, "one I2C block"),
        (PICO, {"pins": {"right_pwm": 0}}, "share a PWM channel"),
        (PICO, {"driver": "l298n", "pins": {"right_in1": 2}}, "share a PWM channel"),
        (PICO, {"pins": {"battery": 15}}, "no analog input"),
        (PICO, {"link": {"uart": 1, "tx": 0, "rx": 1}}, "link.tx cannot be GPIO 0"),
        (PICO, {"link": {"uart": 1, "tx": 4, "rx": 9}}, "sda and link.tx are both GPIO 4"),
        (ESP32, {"link": {"uart": 0, "tx": 13, "rx": 14}}, "link.uart must be 1 or 2"),
        (ESP32, {"pins": {"left_pwm": 35}}, "input only"),
        (ESP32, {"pins": {"sda": 36}}, "input only"),
        (ESP32, {"pins": {"left_a": 12}}, "boots only if it is low"),
        (ESP32, {"pins": {"sda": 12}}, "boots only if it is low"),
        (ESP32, {"pins": {"left_a": 0}}, "boots only if it is high"),
        (PICO, {"pins": {"battery": 29}}, "power supply"),
        ("pico2-tb6612", {"pins": {"left_pwm": 34}}, "no such pin"),
        ("bala2", {"pins": {"base_sda": 0}}, "both base_sda and base_scl"),
        (ESP32, {"pins": {"left_a": 7}}, "flash"),
        (ESP32, {"pins": {"led": 1}}, "serial port"),
        (ESP32, {"table_capacity": 200_000}, "can hold"),
        (S3, {"pins": {"left_a": 19}}, "USB"),
        (S3, {"pins": {"left_a": 23}}, "no such pin"),
    ],
)
def test_wiring_that_cannot_work_is_refused_with_the_reason(board, wiring, reason):
    with pytest.raises(TeeterError, match=reason):
        load_board(board, wiring)


@pytest.mark.parametrize(
    ("chip", "driver", "pins"),
    [
        ("rp2350", "drv8833", "sda 38 scl 39 left_in1 34 left_in2 35 right_in1 32 right_in2 33 battery 46"),  # XRP
        ("rp2040", "mx1508", "sda 0 scl 1 left_in1 8 left_in2 9 right_in1 10 right_in2 11 battery 29"),  # Maker Pi
        ("esp32", "mx1508", "sda 0 scl 26 left_in1 2 left_in2 5 right_in1 12 right_in2 15 battery 34"),
    ],
)
def test_pins_that_makers_really_use_are_accepted(tmp_path, chip, driver, pins):
    lines = re.sub(r"(\w+) (\d+) ?", r"\1 = \2\n", pins)
    head = f'chip = "{chip}"\ndriver = "{driver}"\nencoders = "none"\nbattery_divider = 4.0\n[pins]\n'
    (tmp_path / "board.toml").write_text(head + lines)
    assert len(load_board(tmp_path / "board.toml").pins) == 7


VALUES = st.one_of(st.integers(-2, 50), st.booleans(), st.floats(), st.text(max_size=3))
ROLES = st.sampled_from([*load_board(PICO).pins, "uart", "tx", "rx"])
KEYS = st.sampled_from([*load_board(PICO).config(), "link"])


@given(st.sampled_from(board_names()), st.dictionaries(KEYS, VALUES | st.dictionaries(ROLES, VALUES), max_size=2))
def test_any_wiring_is_refused_or_has_one_job_for_each_pin(name, wiring):
    try:
        pins = list(load_board(name, wiring).all_pins().values())
    except TeeterError:
        return
    assert len(set(pins)) == len(pins)


@pytest.mark.parametrize(
    ("board", "nominal_v", "wiring", "reason"),
    [
        (PICO, 14.8, "", "16.8 V when full, and the TB6612 takes at most 13.5 V"),
        (PICO, 11.1, 'driver = "drv8833"', "12.6 V when full, and the DRV8833 takes at most 10.8 V"),
        (PICO, 10.8, 'driver = "drv8838"', "DRV8838 takes at most 11 V"),
        (PICO, 11.1, "battery_divider = 3", "4.20 V on the battery pin"),
        (ESP32, 14.8, 'driver = "l298n"', "battery_divider of more than 6.9"),
    ],
)
def test_too_high_a_battery_is_refused(tmp_path, board, nominal_v, wiring, reason):
    with pytest.raises(TeeterError, match=reason):
        board_for(robot_with(tmp_path, board, nominal_v, wiring))


def test_a_board_file_is_found_beside_the_robot_file_as_windows_saves_it(tmp_path):
    text = (BOARDS / f"{ESP32}.toml").read_text(encoding="utf-8")
    (tmp_path / "mine.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert board_for(robot_with(tmp_path, "mine.toml")) == load_board(ESP32)

    (tmp_path / "mine.toml").write_text(text.replace("sda = 21", ""), encoding="utf-8")
    with pytest.raises(TeeterError, match="lacks sda"):
        board_for(robot_with(tmp_path, "mine.toml"))
    with pytest.raises(TeeterError, match=f"there is no board .*{PICO}"):
        board_for(robot_with(tmp_path, "picco"))


@pytest.mark.parametrize("board", [name for name in board_names() if name.endswith("tb6612")])
def test_every_example_in_a_new_robot_file_suits_its_board(tmp_path, board):
    create_robot_file(path := tmp_path / "robot.toml", board)
    examples = r"(?m)^# (\[wiring|\[body|\w+ = (?!\"NAME|true))"
    path.write_text(re.sub(examples, r"\1", path.read_text()))
    assert board_for(path).link and not load_robot(path).lacks


def table_under(heading):
    """The first table after a heading of those pages, as a dict for each row."""
    section = PAGES.split(f"## {heading}\n")[1]
    lines = re.search(r"(^\|.*\n)+", section, re.MULTILINE)[0].splitlines()
    header, _, *rows = ([cell.strip(" `") for cell in line.strip("|").split("|")] for line in lines)
    return [dict(zip(header, row, strict=True)) for row in rows]


@pytest.mark.parametrize("name", sorted(set(board_names()) - {"bala2"}))
def test_the_wiring_table_equals_the_board_files(name):
    column = name if name.startswith("esp32") else "Picos, `stepper"
    pins = {role: int(row[column]) for row in table_under("Pins") for role in re.findall(r"\w+", row["Name"])}
    pins |= {"led": 15} if "w-" in name else {}
    assert parse_toml(BOARDS / f"{name}.toml")["pins"].items() <= pins.items()
    assert load_board(name).battery_divider == (47 + 10) / 10 and "47 kΩ" in PAGES


def test_the_tables_of_chips_and_parts_equal_the_code():
    rows = table_under("Chips")
    versions = {name: (row["Chip"], row["MicroPython"]) for row in rows for name in row["Board"].split("`, `")}
    chips = {name: CHIPS[load_board(name).chip] for name in board_names()}
    assert versions == {name: (chip.name, "{}.{}".format(*chip.minimum_version)) for name, chip in chips.items()}
    drivers = {row["driver"]: (row["Full battery"], row["PWM"]) for row in table_under("Motor drivers")}
    assert drivers == {
        name: (f"{row.supply_limit_mv / 1000:g} V", f"{row.pwm_hz // 1000} kHz") for name, row in BRIDGES.items()
    }
    documented = {int(identity, 16) for row in table_under("IMUs") for identity in row["Id"].split(", ")}
    assert documented == {identity for imu in IMUS for identity, _ in imu.names}
