"""The whole journey from a box of miswired parts: init, flash, calibrate, train, upload, standing and driving."""

import math
import random

import numpy as np

from teeter.calibration.hand import Hand, miswired_rig
from teeter.calibration.procedure import calibrate
from teeter.connection import connect
from teeter.errors import TeeterError
from teeter.install.flashing import flash
from teeter.robot.board_file import board_for, board_names
from teeter.robot.editing import create_robot_file, write_figures
from teeter.robot.identity import identified
from teeter.robot_file import load_robot
from teeter.simulated import simulated_board
from teeter.training.practice import train
from teeter.training.suitability import check_suits
from teeter_firmware.drivers.bridges import BRIDGES
from teeter_sim.board.serve import Server
from teeter_sim.physics.variation import randomised

ROBOTS = ("kit", "edumip", "nxtway")
COMPARED = ("counts_per_turn", "torque_per_volt", "pitch_inertia", "com_height")
MISTAKES = ((4, 2), (1, 1), (1 / 4, 1 / 2), (4, 1 / 2), (1 / 4, 2))  # in the counts, and in the torque


def describe(path, listed, true, seed):
    """Fill in the file as a user would: from the listing, with mistakes, and with a ruler and a scale."""
    pick = random.Random(seed)
    counts, torque = MISTAKES[seed % len(MISTAKES)]
    figures = {
        "body.mass_kg": true.body_mass * pick.uniform(0.98, 1.02),
        "body.com_height_m": true.com_height * pick.uniform(0.9, 1.1),
        "body.imu_height_m": true.imu_height * pick.uniform(0.9, 1.1),
        "wheel.radius_m": true.wheel_radius * pick.uniform(0.98, 1.02),
        "wheel.mass_kg": listed.wheel.mass_kg,
        "wheel.track_m": true.track * pick.uniform(0.98, 1.02),
        "wheel.counts_per_turn": true.counts_per_turn * counts,
        "motor.rated_v": listed.motor.rated_v,
        "motor.stall_torque_nm": listed.motor.stall_torque_nm * torque,
        "motor.no_load_rpm": listed.motor.no_load_rpm,
        "battery.nominal_v": listed.battery.nominal_v,
    }
    write_figures(path, path, figures)
    drivers = [name for name, row in BRIDGES.items() if row.supply_limit_mv > 1140 * listed.battery.nominal_v]
    with path.open("a", encoding="utf-8") as file:
        file.write(f'[wiring]\ndriver = "{pick.choice(drivers)}"\n')


def drive_at_full_command(client, seconds):
    """Forward, straight into reverse, a spin, and both at once. Each is the most that the link accepts."""
    world = client.board.rig.world
    for speed, turn in ((3, 0), (-3, 0), (0, 4), (3, -4)):
        for _ in range(round(seconds / 0.2)):
            client.drive(speed, turn)
            client.wait(0.2)
        status = client.status()
        assert status.armed, (speed, turn, status.last_stop)
        if (speed, turn) == (3, 0):
            assert world.speed > 0.3 * status.max_speed > 0
    client.drive(0, 0)
    client.wait(seconds)
    assert client.status().armed


def journey(kind, board_name, seed, folder, seconds):
    """The RMS tilt in degrees over the last half of the `seconds` for which the robot must stand."""
    listed = load_robot(ROBOTS[seed % len(ROBOTS)])
    true = randomised(listed.physical(), np.random.default_rng(seed))
    rig, path = miswired_rig(true, seed), folder / f"{kind}{seed}.toml"
    create_robot_file(path, board_name)
    describe(path, listed, true, seed)

    options = {"scripts": True} if kind == "sim" else {}
    with simulated_board(kind, path, installed=False, **options) as board:
        board.run(0.5)
        with Server(board) as server:
            flash(board_for(path), server.url)
        flashed = dict(board.files)

    # A served board follows the wall clock. The same flash goes into one whose run repeats exactly.
    with simulated_board(kind, path, rig=rig, installed=False, files=flashed) as board:
        hand = Hand(rig.world, seed)
        with connect(board) as client:
            calibrate(client, path, hand, path)
            found = load_robot(path).physical()
            print({name: round(getattr(found, name) / getattr(true, name), 2) for name in COMPARED})
            table = train(load_robot(path), seed=seed)
            check_suits(table, identified(client.identity()))
            client.upload(table)
        board.port.close()  # from here on there is no host
        board.reset()
        board.run(5)  # lying down; a Pico takes about three seconds to start
        rig.stand_up(math.radians(hand.random.uniform(-2, 2)))
        board.run_until(lambda: rig.powered, 6)
        tilts = []
        for _ in range(10 * seconds):
            board.run(0.1)
            tilts.append(math.degrees(rig.world.tilt))
        board.port.open()
        client = connect(board)
        status = client.status()
        assert status.armed and status.last_stop is None and max(map(abs, tilts)) < 25, status
        drive_at_full_command(client, seconds / 5)
        return float(np.sqrt(np.mean(np.square(tilts[5 * seconds :]))))


def test_every_miswired_robot_ends_standing(count, tmp_path, request):
    """In full: a robot on each board under `sim`, and then one on the emulated Pico."""
    boards, failures = [name for name in board_names() if name.endswith("tb6612")], {}
    if count(False, True):
        request.getfixturevalue("pico_image")
    journeys = [("sim", boards[(seed + 2) % len(boards)], seed) for seed in range(count(1, 6))]
    for kind, board, seed in journeys + [("emu", "pico-tb6612", 0)] * count(0, 1):
        try:
            tilt = journey(kind, board, seed, tmp_path, count(6, 10))
            print(f"robot {seed} on {kind} stands, with {tilt:.2f} degrees RMS", flush=True)
        except (TeeterError, AssertionError) as error:
            failures[kind, seed] = str(error)
            print(f"robot {seed} on {kind} failed: {error}", flush=True)
    assert failures == {}
