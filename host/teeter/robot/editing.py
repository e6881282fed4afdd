"""Writing robot files: a new one, and new figures into an old one."""

from collections.abc import Mapping
from pathlib import Path
from string import Template
from typing import Any

import tomlkit

from teeter.files import Kind, check_target, write_file
from teeter.robot.board_file import load_board
from teeter.robot_file import BUNDLED, Robot, board_names
from teeter.toml_file import validate

TEMPLATE = Path(__file__).with_name("robot_template.toml")
IMPOSSIBLE = "what was measured cannot be right"
PICO_UART = "uart = 0, tx = 0, rx = 1"
EXAMPLE_UARTS = {"esp32": "uart = 1, tx = 13, rx = 14", "esp32s3": "uart = 1, tx = 18, rx = 21"}


def create_robot_file(path: Path, board: str, force: bool = False) -> None:
    """Write a short robot file whose comments say how to measure each figure, or that of a board's own robot."""
    wiring = load_board(board)
    made = BUNDLED / f"{board}.toml"  # the robot that this board is sold in, or a typical one
    examples = {"driver": wiring.driver, "uart": EXAMPLE_UARTS.get(wiring.chip, PICO_UART), **wiring.pins}
    text = (made if board in board_names() and made.is_file() else TEMPLATE).read_text(encoding="utf-8")
    document = tomlkit.parse(Template(text).substitute(examples))
    document["name"] = path.stem[:60] or "robot"
    document["board"] = str(Path(board).resolve()) if Path(board).is_file() else board
    write_file(path, tomlkit.dumps(document).encode(), Kind.ROBOT, force)


def check_figures_target(source: Path, target: Path, force: bool = False) -> None:
    """Raise now if `write_figures` would not be allowed to write `target`."""
    check_target(target, Kind.ROBOT, force or _same(source, target))


def write_figures(source: Path, target: Path, figures: Mapping[str, float | None], force: bool = False) -> Robot:
    """Set figures such as "motor.deadband" in a valid robot file, keeping its comments, order and line endings."""
    text = source.read_bytes().decode("utf-8-sig")
    document = tomlkit.parse(text.replace("\r\n", "\n"))
    _put(document, figures)
    robot = validate(document.unwrap(), Robot, IMPOSSIBLE)
    newline = "\r\n" if "\r\n" in text else "\n"
    data = tomlkit.dumps(document).replace("\n", newline).encode()
    write_file(target, data, Kind.ROBOT, force or _same(source, target))
    return robot


def with_figures(robot: Robot, figures: Mapping[str, float | None]) -> Robot:
    document = robot.model_dump(exclude_none=True)
    _put(document, figures)
    return validate(document, Robot, IMPOSSIBLE)


def _put(document: Any, figures: Mapping[str, float | None]) -> None:
    """None takes a figure out."""
    for name, value in figures.items():
        section, key = name.split(".")
        if value is None:
            document.get(section, {}).pop(key, None)
        else:
            document.setdefault(section, {})
            document[section][key] = int(value) if value == int(value) else value


def _same(source: Path, target: Path) -> bool:
    """Editing a file in place loses nothing but the old figures, so it needs no `force`."""
    return target.exists() and target.samefile(source)
