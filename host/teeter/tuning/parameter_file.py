"""A board's parameters as a TOML file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit

from teeter.errors import TeeterError
from teeter.files import Kind, write_file
from teeter.link import LinkError
from teeter.link.client import Client
from teeter.toml_file import parse_toml

FORMAT = 1
OF_ONE_ROBOT = ("balance_point", "notch_hz")  # these may change while the robot stands, but suit no other robot
# Earlier releases wrote these. Each is left out if the board does not have it, where any other name is a mistake.
RELEASED = (
    *("gamma", "lambda", "epsilon", "shared_alpha", "shrink", "algorithm", "traces", "reach", "calming"),
    *("catch.falling", "catch.drive_effort", "stand.swaying", "stand.drive_effort"),
    *("steer.veering", "steer.turn_effort"),
)


def export_parameters(robot: Client, path: Path, overwrite: bool = False) -> int:
    """All but the calibration, which belongs to one robot. Returns how many."""
    section = tomlkit.table()
    for name, value in robot.get().items():
        if (parameter := robot.parameters[name]).live and name not in OF_ONE_ROBOT:
            section[name] = value if isinstance(value, bool) else tomlkit.item(value).comment(parameter.allowed)
    document = tomlkit.document().add(tomlkit.comment("Teeter's parameters. `teeter import` sets those that are here."))
    document.update({"format": FORMAT, "parameters": section})
    write_file(path, tomlkit.dumps(document).encode(), Kind.PARAMETERS, overwrite)
    return len(section)


@dataclass(frozen=True)
class Imported:
    count: int
    left_out: list[str]

    def __str__(self) -> str:
        others = f" Left out, since they do not apply to this robot: {', '.join(self.left_out)}."
        return f"Set {self.count} parameters." + others * bool(self.left_out)


def import_parameters(robot: Client, path: Path) -> Imported:
    """Set all of the file's parameters that apply, or none."""
    data = parse_toml(path)
    if data.keys() != {"format", "parameters"} or not isinstance(data["parameters"], dict):
        raise TeeterError(f"{path} is not a parameter file, which has `format = {FORMAT}` and then [parameters]")
    if data["format"] != FORMAT or data["format"] is True:
        raise TeeterError(f"{path} has format {data['format']!r}, and this Teeter reads format {FORMAT}")
    values = _flat(data["parameters"])
    gone = set(RELEASED) - robot.parameters.keys() if "alpha" in robot.parameters else set()  # or it has no table
    left_out = [name for name in values if name in OF_ONE_ROBOT or name in gone]
    values = {name: value for name, value in values.items() if name not in left_out}
    try:
        for name, value in values.items():
            if isinstance(value, bool) and not robot.parameter(name).choices:
                raise TeeterError(f"{name} must be a number, not {str(value).lower()}")
        robot.update(values)
    except LinkError:
        raise
    except TeeterError as error:
        raise TeeterError(f"{path}: {error}") from None
    return Imported(len(values), left_out)


def _flat(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """A weight's name has a dot in it, which TOML reads as a table unless it is quoted."""
    found: dict[str, Any] = {}
    for key, value in table.items():
        found |= _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return found
