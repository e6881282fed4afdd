"""The files that a board needs beside the firmware in order to start it."""

import codecs
import json
from collections.abc import Mapping
from typing import Any

from teeter.robot.motors_off import motors_off_line

BOOT, MAIN, CONFIG = "/boot.py", "/main.py", "/teeter/board.json"
_OURS = b"  # `teeter flash` writes this line, which turns the motors off.\n"


def start_files(config: Mapping[str, Any], old_boot: bytes = b"") -> dict[str, bytes]:
    """By their paths on the board. Whatever the user has put in boot.py stays, below our line."""
    theirs = [line for line in old_boot.removeprefix(codecs.BOM_UTF8).splitlines(True) if _OURS.strip() not in line]
    return {
        BOOT: b"".join([motors_off_line(config).encode(), _OURS, *theirs]),
        MAIN: b"from teeter_firmware.app import run\n\nrun()\n",
        CONFIG: json.dumps(config).encode(),
    }
