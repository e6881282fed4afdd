"""`teeter serve`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from teeter.cli.options import Json, Seed, report
from teeter.errors import TeeterError

app = typer.Typer()


class Kind(StrEnum):
    sim = "sim"
    emu = "emu"


@app.command()
def serve(
    kind: Annotated[
        Kind, typer.Argument(metavar="sim|emu", help="The firmware under CPython, or on an emulated Pico.")
    ],
    robot: Annotated[str, typer.Option(metavar="ROBOT", help="A robot file, or kit, edumip or nxtway.")] = "kit",
    table: Annotated[Path | None, typer.Option(metavar="FILE", help="In place of one that is trained now.")] = None,
    tcp_port: Annotated[int, typer.Option(min=0, max=65535, help="The cable's port; 0 takes a free one.")] = 0,
    bare: Annotated[bool, typer.Option("--bare", help="A miswired robot with MicroPython alone.")] = False,
    page: Annotated[bool, typer.Option("--page", help="Also serve the phone page, on this computer.")] = False,
    page_port: Annotated[
        int, typer.Option(min=0, max=65535, help="Serve the page on this port, with the same key each time.")
    ] = 0,
    program: Annotated[Path | None, typer.Option(metavar="FILE", help="A program to install, in a room.")] = None,
    room: Annotated[bool, typer.Option("--room", help="Give it walls, and a distance sensor.")] = False,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Keep a simulated robot running on a TCP port of this computer, for other commands or mpremote."""
    import signal
    import sys

    from teeter import rehearsal
    from teeter.install.radio import Access
    from teeter.link.served import key_path
    from teeter.robot_file import load_robot
    from teeter_sim.board.relay import Relay
    from teeter_sim.board.serve import Server

    if bare and table:
        raise TeeterError("a --bare board has no --table: flash and calibrate it, and then upload one")
    if bare and program:
        raise TeeterError("a --bare board has no --program: use `teeter flash ROBOT --program FILE`")
    radio = load_robot(robot).radio
    with ExitStack() as stack:
        secrets = _secrets(stack, page_port) if page or page_port or radio else None
        board = stack.enter_context(_board(kind.value, robot, table, bare, program, room, secrets, seed))
        board.run(0.5)  # the first steps compile the simulator, which a client would not wait for
        board.rig.attended = board.air.any_network = True
        private = not board.scripts and bool(radio and radio.programs)  # a program would run on this computer
        with _listening_on(tcp_port):
            server = stack.enter_context(Server(board, tcp_port, private))
        with _listening_on(page_port):
            address = stack.enter_context(Relay(board, page_port)).address if secrets else None
        with _listening_on(server.port):
            stack.enter_context(rehearsal.taking_orders(board, server.port, address))
        if key := key_path(server.url):
            key.unlink(missing_ok=True)
            key.parent.mkdir(parents=True, exist_ok=True)
            key.touch(0o600)
            stack.callback(key.unlink, missing_ok=True)
            key.write_bytes(server.key)
        result = {"url": server.url, "board": kind.value}
        lines = [f"Serving {kind.value} on {server.url}"]
        lines += [f"Try: teeter {f'flash {robot}' if bare else 'status'} --port {server.url}"]
        if secrets:
            access = Access.of(secrets, address)
            result |= {"page": access.page, "ws": access.port}
            when = "Once it is flashed from a robot file with [radio], open" if bare else "Open"
            lines += [f"{when} its page: {access.page}", f"Commands also reach it with --port {access.port}"]
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            report(as_json, result, "\n".join([*lines, "Ctrl-C stops it."]))
            sys.stdout.flush()
            server.wait()


@contextmanager
def _listening_on(port: int) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TeeterError(f"cannot listen on port {port}: {error.strerror}") from None


def _secrets(stack: ExitStack, page_port: int) -> Any:
    """The key goes among the user's. With a `page_port` it stays there, and is used again."""
    from teeter.install.radio import Secrets
    from teeter.link import keys

    secrets = Secrets.new()
    if page_port:
        name = f"teeter-served{page_port}"
        secrets = replace(secrets, name=name, key=keys.stored_key(name) or secrets.key)
    else:
        stack.callback(keys.forget_key, secrets.name)
    keys.store_key(secrets.name, secrets.key)
    return secrets


def _board(
    kind: str, robot: str, table: Path | None, bare: bool, program: Path | None, room: bool, secrets: Any, seed: int
) -> Any:
    from teeter.calibration.hand import miswired_rig
    from teeter.install.program_files import program_files
    from teeter.install.radio import SECRETS
    from teeter.rehearsal import trained_board, with_ordinary_flaws
    from teeter.robot_file import load_robot
    from teeter.simulated import simulated_board, wireless_config
    from teeter_sim.room import Room

    physical = with_ordinary_flaws(load_robot(robot).simulated())
    options: dict[str, Any] = {"config": wireless_config(robot) if secrets else None}
    files = {SECRETS: secrets.files()[SECRETS]} if secrets else {}  # `flash` keeps the name and the key that it finds
    walls = Room() if room or program else None
    if bare:
        rig = miswired_rig(physical, seed, walls)
        return simulated_board(kind, robot, rig=rig, installed=False, files=files, **options)
    files |= program_files(program) if program else {}
    return trained_board(kind, robot, table, seed, files=files, room=walls, physical=physical, **options)
