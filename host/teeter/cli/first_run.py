"""From a box of parts to a robot that can learn: `teeter init`, `flash` and `calibrate`."""

import sys
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from teeter.cli.options import Force, Json, Port, RobotArgument, Seed, progress, report

app = typer.Typer()

SIMULATED = ("sim", "emu")


@app.command()
def init(
    path: Annotated[Path, typer.Argument(metavar="ROBOT.toml", help="The file to write.")],
    board: Annotated[
        str,
        typer.Option(help="bala2; stepper; pico-, picow-, pico2-, pico2w-, esp32- or esp32s3-tb6612; or a board file."),
    ] = "pico-tb6612",
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a short robot file that says how to measure each figure. A BALA2 has nothing to measure."""
    from teeter.robot.editing import create_robot_file

    create_robot_file(path, board, force)
    step = "Next" if board == "bala2" else "Put your robot's figures in it, then"
    report(as_json, {"file": str(path)}, f"Wrote {path}. {step}: teeter flash {path}")


@app.command()
def flash(
    robot: RobotArgument,
    port: Port = None,
    new_key: Annotated[
        bool, typer.Option("--new-key", help="With [radio]: replace its key and its own Wi-Fi password.")
    ] = False,
    program: Annotated[Path | None, typer.Option(metavar="FILE", help="Also install this program.")] = None,
    no_program: Annotated[bool, typer.Option("--no-program", help="Remove the board's program.")] = False,
    readable: Annotated[
        bool, typer.Option("--readable", help="Keep the firmware's names, for tracebacks. It takes more memory.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Put the firmware on a board that runs MicroPython. Its table, calibration and program stay."""
    from teeter import empty_table
    from teeter.install import flashing
    from teeter.install.program_files import program_files
    from teeter.install.radio import ask_password
    from teeter.robot.board_file import board_for
    from teeter.robot.identity import identity_file
    from teeter.robot_file import load_robot

    if program and no_program:
        raise typer.BadParameter("give either --program or --no-program.")
    files = program_files(program) if program else {} if no_program else None
    board, table = board_for(robot), bytes(empty_table(load_robot(robot)))
    network = board.radio and board.radio.network
    password = ask_password(network) if network else ""
    with ExitStack() as stack, progress("Flashing") as advance:
        device = _bare_board(stack, port, robot, {network: password}) if port in SIMULATED else port
        flashed = flashing.flash(
            board, device, advance, identity_file(load_robot(robot)), password, new_key, files, readable, table
        )

    lines = [f"Flashed a {flashed.machine}: MicroPython {flashed.micropython}, {flashed.architecture}."]
    if flashed.own_main:
        lines.append(f"Your main.py is now {flashed.own_main} on the board.")
    if files:
        lines.append(f"Installed {', '.join(files)}. It runs at each start, and `teeter status` shows how it went.")
    if flashed.imu:
        lines.append(f"The firmware is running, and has found an {flashed.imu}.")
    else:
        lines.append("The firmware is running, but finds no IMU that it knows. `teeter status` says why.")
    if flashed.ram_bytes:  # sim has no heap
        lines.append(f"It uses {flashed.ram_bytes // 1024} KB of memory, and {flashed.free_bytes // 1024} KB are free.")
    if flashed.memory_advice:
        lines.append(f"That is too little to work in. {flashed.memory_advice}")
    if flashed.radio:
        lines.append(flashed.radio.text(codes=sys.stdout.encoding.lower().startswith("utf")))
    if port in SIMULATED:
        lines.append(f"That board was simulated, and is gone. `teeter serve {port}` keeps one running.")
    elif flashed.rewired or not flashed.calibrated:
        lines.append(f"{'The wiring has changed. ' * flashed.rewired}Next: teeter calibrate {robot}")
    report(as_json, asdict(flashed), "\n".join(lines))


@app.command()
def calibrate(
    robot: RobotArgument,
    port: Port = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Write the measured robot file here, not over ROBOT.")
    ] = None,
    swing: Annotated[
        bool, typer.Option(help="Rock the robot as it hangs. Without it, the file's torque and inertia must be right.")
    ] = True,
    force: Force = False,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Find how the robot is wired and how it moves. It asks you to handle it, and takes about two minutes.

    On sim and emu the robot is miswired at random, and a simulated hand follows the prompts. So it does on
    a robot of `teeter serve`.
    """
    from teeter.calibration import procedure
    from teeter.calibration.hand import Hand, ServedWorld, miswired_rig
    from teeter.calibration.prompts import Person
    from teeter.connection import connect
    from teeter.rehearsal import attendant_at
    from teeter.robot_file import load_robot
    from teeter.simulated import simulated_board

    output = output or (Path(robot) if Path(robot).is_file() else None)
    with ExitStack() as stack:
        device, person = port, Person()
        if port in SIMULATED:
            rig = miswired_rig(load_robot(robot).simulated(), seed)
            device, person = stack.enter_context(simulated_board(port, robot, rig=rig)), Hand(rig.world, seed)
        elif attendant := attendant_at(port):
            person = Hand(ServedWorld(attendant), seed)
            stack.callback(attendant, "watch_over")
        findings = procedure.calibrate(stack.enter_context(connect(device)), robot, person, output, swing, force)

    ending = (
        f"The board has its wiring, and {output} the figures. Next: teeter learn {output}"
        if output
        else f"The board has its wiring. {robot} is bundled, so its figures were not changed; -o FILE writes a copy."
    )
    if findings.robot.stepper and findings.counts_per_turn != findings.robot.wheel.counts_per_turn:
        ending = f"The microsteps were wrong, and the board's speeds rest on them: flash it again first. {ending}"
    report(as_json, findings.summary() | {"file": output and str(output)}, f"{findings.text()}\n{ending}")


def _bare_board(stack: ExitStack, kind: str, robot: str, networks: dict) -> str:
    """The URL of a simulated board with only MicroPython on it, within reach of these networks."""
    from teeter.simulated import simulated_board
    from teeter_sim.board.serve import Server

    options: dict[str, Any] = {"scripts": True} if kind == "sim" else {}
    board = stack.enter_context(simulated_board(kind, robot, installed=False, **options))
    board.air.networks |= networks
    board.run(0.5)  # the emulator's first steps compile it, which mpremote would not wait for
    return stack.enter_context(Server(board)).url
