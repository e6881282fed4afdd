"""A simulated robot to rehearse on, and the attendant who handles it, in this process or in `teeter serve`.

A served robot's attendant takes orders over UDP on this computer, at the same port number as the board's link. Nothing
answers there for a real board, which is how a command tells the two apart.
"""

import json
import math
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from teeter.errors import TeeterError
from teeter.files import write_picture
from teeter.link.opening import open_simulated
from teeter.link.served import HOST, attendant_at
from teeter.link.served import Attendant as Attendant

PUSH_M_S = 0.2  # the speed that a push would give the whole robot
SERVED_POINTS = 500  # of the path, which must fit one datagram
WORLD_ORDERS = ("hold", "lift", "hang", "block_wheels", "turn_wheel")  # these are methods of `World`


def trained_board(kind: str, robot: str | Path, table: Path | None = None, seed: int = 0, **options: Any) -> Any:
    """A calibrated "sim" or "emu" board with this table, or else with one that is trained now. A short
    robot file is not enough to train from, so its table is empty."""
    from teeter.agent.builder import empty_table
    from teeter.agent.table import Table
    from teeter.install.flashing import EMPTY
    from teeter.robot_file import load_robot
    from teeter.simulated import ready_files, simulated_board
    from teeter.training.practice import train
    from teeter.training.rollout import check_fit

    described = load_robot(robot)
    empty = empty_table(described)
    loaded = Table.load(table) if table else empty if described.lacks else train(described, seed=seed)
    check_fit(loaded, described)
    files = ready_files(loaded) | {EMPTY: bytes(empty)} | options.pop("files", {})
    board = simulated_board(kind, robot, seed=seed, files=files, **options)
    with ExitStack() as stack:
        stack.enter_context(board)
        with open_simulated(board) as client:
            if not client.status().table_bytes:
                raise TeeterError(
                    f"{table or 'the table'} takes {len(bytes(loaded))} bytes, and this robot's board has no room for "
                    "that. Raise table_capacity under [wiring] in the robot file, or use a smaller table"
                )
        stack.pop_all()
    return board


def board_in_room(kind: str, robot: str | Path, table: Path | None, seed: int, files: dict[str, bytes]) -> Any:
    """A trained board to try a program on. It is on its cable, even if the robot file gives it a serial radio."""
    from teeter.robot.board_file import board_for
    from teeter_sim.room import Room

    config = {key: value for key, value in board_for(robot).config().items() if key != "link"}
    board = trained_board(kind, robot, table, seed, files=files, config=config, room=Room())
    board.scripts = True
    return board


def attend(board: Any, order: str, *numbers: float) -> Any:
    """Do something to a simulated robot. "load" and "wear" add or remove that condition, and say if it is now there."""
    from teeter_sim.physics import conditions

    with board.lock:
        rig, world = board.rig, board.rig.world
        if order in WORLD_ORDERS:
            rig.take_in_hand()
            getattr(world, order)(*numbers)
        elif order == "stand_up":
            world.block_wheels(False)
            rig.stand_up(*numbers)
        elif order == "watch_over":
            world.block_wheels(False)
            rig.attended = True
        elif order == "push":
            world.push(numbers[0] * PUSH_M_S * (world.physical.body_mass + 2 * world.physical.wheel_mass))
        elif order == "wheel_angles":
            return world.wheel_angles.tolist()
        elif order == "room":
            return rig.room and rig.room.view(SERVED_POINTS)
        elif order in ("load", "wear"):
            return world.toggle(conditions.load if order == "load" else _worn)
        return world.tilt


def _worn(robot: Any) -> Any:
    """On a perfectly smooth floor, worn motors would simply hold the robot still."""
    from teeter_sim.physics.conditions import wear

    return wear(robot)._replace(roughness=max(robot.roughness, 0.02))


def with_ordinary_flaws(robot: Any) -> Any:
    """A robot as it might be built from its description: each flaw is within the range that `train` tries."""
    return robot._replace(
        deadband=robot.deadband + 0.02,
        dry_friction=0.01 * robot.torque_per_volt * robot.battery_volts,
        backlash=math.radians(1),
        motor_mismatch=0.015,
        battery_sag=0.075,
        motor_delay=max(robot.motor_delay, 0.007),
        accel_noise=0.175,
        roughness=0.02,
    )


def room_of(client: Any, port: Any) -> dict[str, Any] | None:
    """The room from above, if this is a simulated robot in one."""
    if client.board:
        return client.board.rig.room and client.board.rig.room.view()
    attendant = attendant_at(port)
    return attendant("room") if attendant else None


def draw_room(room: dict[str, Any], path: Path) -> None:
    """A picture of what `room_of` gives."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5, 5), layout="constrained")
    x, y = room["length"] / 2, room["width"] / 2
    axes = figure.add_subplot(xlim=(-x, x), ylim=(-y, y), aspect="equal", xlabel="m", ylabel="m")
    axes.set_title(f"The room from above; walls hit: {room['bumps']}")
    axes.plot(*zip(*room["path"], (room["x"], room["y"]), strict=True), marker="o", markevery=[0])
    axes.quiver(room["x"], room["y"], math.cos(room["heading"]), math.sin(room["heading"]), zorder=3)
    write_picture(path, figure)


@contextmanager
def taking_orders(board: Any, port: int, page: str | None = None) -> Iterator[None]:
    """While in here, `attendant_at` reaches this board. The order "page" gives `page`, the address of its Wi-Fi."""

    def listen() -> None:
        while not done.is_set():
            with suppress(OSError, ValueError, TypeError, IndexError, OverflowError):  # a pause, or not an order
                data, sender = line.recvfrom(256)
                order, *numbers = json.loads(data)
                if all(map(math.isfinite, numbers)):
                    answer = page if order == "page" else attend(board, order, *numbers)
                    line.sendto(json.dumps(answer, separators=(",", ":")).encode(), sender)

    with socket.socket(type=socket.SOCK_DGRAM) as line:
        line.bind((HOST, port))
        line.settimeout(0.1)
        done, thread = threading.Event(), threading.Thread(target=listen, name="attendant", daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
