"""The `sim` and `emu` boards, built into a robot and with the firmware on them."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, SupportsBytes

from teeter.errors import TeeterError
from teeter.install.compiler import compile_firmware, compile_module
from teeter.install.pico_image import WIRELESS_VARIABLE, pico_image
from teeter.install.radio import SECRETS, Secrets
from teeter.install.selection import select
from teeter.install.start_files import start_files
from teeter.robot.board_file import WIRELESS_PIN, board_for
from teeter.robot.identity import identity_file
from teeter.robot_file import Robot, load_robot
from teeter_firmware.storage import journal_file
from teeter_sim.board.base import SimulatedBoard
from teeter_sim.rig import Rig, Room
from teeter_sim.world import Physical, World

SIMULATED_SETTINGS = {"version": 1, "values": {"calibrated": 1, "auto_arm": 0}}


def simulated_board(
    kind: str,
    robot: str | Path | Robot = "kit",
    *,
    seed: int = 0,
    config: Mapping[str, Any] | None = None,
    rig: Rig | None = None,
    files: Mapping[str, bytes] | None = None,
    installed: bool = True,
    paced: bool = False,
    room: Room | None = None,
    readable: bool = False,
    physical: Physical | None = None,
    **options: Any,
) -> Any:
    """A "sim" or an "emu" board. Unless given a rig, it is in a well-wired robot that a hand holds upright until
    the motors drive. `files` go on its flash; `options` are those of `VirtualBoard`. `readable` is as for `flash`.
    `physical` is the robot as it truly is, if that differs from its file."""
    config = config or board_for(robot).config()
    if rig is None:
        files = {"/teeter/robot.json": identity_file(load_robot(robot)), **(files or {})} if installed else files
        rig = Rig(World(physical or load_robot(robot).simulated(), seed), room=room)
        rig.stand_up()
    files = {**(_installed_files(config) if installed else {}), **(files or {})}
    if installed:  # as its first start would leave it
        files.setdefault(journal_file.PATH, b"".join(journal_file.blank_pages()))
    if kind == "sim":
        from teeter_sim.virtual import VirtualBoard

        return VirtualBoard(config, rig, files, paced, installed, **options)
    firmware = firmware_files(None if readable else config) if installed else {}
    return _emulated_board(config, rig, {**firmware, **files}, paced)


def _installed_files(config: Mapping[str, Any]) -> dict[str, bytes]:
    """A simulated robot with Wi-Fi is its own access point, whichever network its robot file names."""
    return start_files(config) | (Secrets.new().files() if "radio" in config else {})


def wireless_config(robot: str | Path | Robot) -> dict[str, Any]:
    """The robot's board with Wi-Fi on, and as a Pico W if it is a plain Pico."""
    config = board_for(robot).config()
    pins = {role: pin for role, pin in config["pins"].items() if (role, pin) != ("led", WIRELESS_PIN)}
    return config | {"pins": pins, "wireless": True, "radio": config.get("radio", {})}


def radio_secrets(board: Any) -> Secrets:
    return Secrets(**json.loads(board.files[SECRETS]))


def ready_files(table: SupportsBytes | None) -> dict[str, bytes]:
    """The files of a well-wired robot that has been calibrated, and perhaps given a table."""
    settings = {"/teeter/settings.json": json.dumps(SIMULATED_SETTINGS).encode()}
    return settings | ({"/teeter/1-start.table": bytes(table)} if table else {})


def _emulated_board(config: Mapping[str, Any], rig: Rig, files: Mapping[str, bytes], paced: bool) -> SimulatedBoard:
    from teeter_sim.emulated import EmulatedBoard
    from teeter_sim.radio_stand_ins import SOURCES, StandInBoard

    if config["chip"] != "rp2040":
        raise TeeterError(f"emu is a Pico (rp2040), but this robot's board has an {config['chip']}: use sim")
    if config.get("wireless") and not os.environ.get(WIRELESS_VARIABLE):
        modules = {f"/lib/{name}.mpy": compile_module(text, name, "armv6m", False) for name, text in SOURCES.items()}
        return StandInBoard(config, rig, {**modules, **files}, paced, pico_image())
    return EmulatedBoard(config, rig, files, paced, image=pico_image(bool(config.get("wireless"))))


def firmware_files(packed_for: Mapping[str, Any] | None) -> dict[str, bytes]:
    """The firmware compiled for the Pico, by its paths on the board. It is packed if a configuration is given."""
    files = compile_firmware("armv6m", select(packed_for) if packed_for else None)
    return {f"/lib/teeter_firmware/{name}": code for name, code in files.items()}
