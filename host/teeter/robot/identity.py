"""The figures by which a board knows which robot it is in, and a table which robot it was trained for."""

import json
from typing import Any

from pydantic import ValidationError

from teeter.robot_file import Robot


def figures(robot: Robot) -> dict[str, Any]:
    """What matters to a table: the robot without its name and its pins."""
    wiring = {"driver": "a4988"} if robot.stepper else {"encoders": robot.encoders}  # all stepper drivers are alike
    described = robot.model_dump(include={"body", "wheel", "motor", "battery"})
    return described if wiring == {"encoders": "two-phase"} else described | {"wiring": wiring}


def identity_file(robot: Robot) -> bytes:
    """What a board stores. It is padded to whole words, as the link needs."""
    data = json.dumps({"robot": robot.name, "described": figures(robot)}, separators=(",", ":")).encode()
    return data + b" " * (-len(data) % 4)


def identified(facts: Any) -> Robot | None:
    """The robot in a table's description or in a board's identity file, or None if that names no possible robot."""
    try:
        facts = json.loads(facts) if isinstance(facts, bytes) else facts
        return Robot.model_validate({"name": facts["robot"], **facts["described"]})
    except (ValidationError, ValueError, KeyError, TypeError):
        return None
