"""The whole way on robots that are not two gearmotors with two-phase encoders, from a box of miswired parts."""

import math
from functools import partial

import pytest
from support.programs import program, run
from support.workbench import Workbench

import teeter
from teeter.calibration.hand import Hand, miswired_rig
from teeter.calibration.procedure import calibrate
from teeter.install.flashing import flash
from teeter.learning import run_trials
from teeter.link.program import start_program
from teeter.rehearsal import attend
from teeter.robot.board_file import board_for
from teeter.robot.editing import create_robot_file, write_figures
from teeter.robot_file import load_robot
from teeter.simulated import ready_files, simulated_board
from teeter.training.practice import train
from teeter_sim.board.serve import Server

YELLOW_MOTORS = {"motor.rated_v": 6, "motor.no_load_rpm": 200, "battery.nominal_v": 7.4, "wheel.track_m": 0.14}
# The board, the [wiring], figures in place of the template's, and how near `straight` must come as a share.
ROBOTS = {
    "bala2": ("bala2", "", {}, 0.1),
    "stepper": ("stepper", "", {}, 0.1),
    "esp32 stepper": ("stepper", 'driver = "drv8825"', {}, 0.1),
    "one-phase": ("pico-tb6612", 'encoders = "one-phase"', {}, 0.2),
    "none": ("pico-tb6612", 'encoders = "none"\ndriver = "l298n"', YELLOW_MOTORS, 0.5),
}
ON_EMU = ("stepper", "one-phase", "none")
MOVES = program("await asyncio.sleep(7)\nawait robot.straight(0.4)\nawait robot.turn(1.5)")


def robot_file(path, which):
    board, wiring, figures, _ = ROBOTS[which]
    create_robot_file(path, board)
    write_figures(path, path, figures)
    text = path.read_text().replace(
        'board = "stepper"', 'board = "esp32-tb6612"' if "esp32" in which else 'board = "stepper"'
    )
    path.write_text(f"{text}\n[wiring]\n{wiring}\n")
    return path


def flashed_files(kind, path):
    with simulated_board(kind, path, installed=False, **({"scripts": True} if kind == "sim" else {})) as board:
        board.run(0.5)
        with Server(board) as server:
            assert flash(board_for(path), server.url).imu
        return dict(board.files)


def stand_again(bench):
    bench.rig.stand_up()
    bench.robot.wait(1.5)
    bench.balance()


def check_moves(bench, tolerance):
    """The program is sent while the motors are off, as an ESP32 needs."""
    started = start_program(bench.robot.link, MOVES)
    bench.robot.await_program()
    stand_again(bench)
    bench.robot.wait(4)  # to come back from being let go
    position, heading = bench.world.position, bench.world.heading
    assert b"".join(started.output()) == b"" and started.state == "finished"
    print(f"went {bench.world.position - position:.2f} m, and turned {bench.world.heading - heading:.2f} rad")
    assert bench.world.position - position == pytest.approx(0.4, rel=tolerance)
    assert bench.world.heading - heading == pytest.approx(1.5, abs=0.15)
    for _ in range(15):
        bench.robot.drive(-0.2, -0.5)
        bench.robot.wait(0.2)
    assert bench.robot.status().armed and bench.world.speed == pytest.approx(-0.2, rel=3 * tolerance)
    bench.robot.drive(0, 0)


@pytest.mark.accept_only("stepper", "one-phase", "none")
@pytest.mark.parametrize("which", ROBOTS)
def test_init_flash_calibrate_learn_drive_and_train(which, tmp_path):
    path = robot_file(tmp_path / "robot.toml", which)
    rig = miswired_rig(load_robot(path).simulated(), seed=3)
    files = flashed_files("sim", path)
    with simulated_board("sim", path, rig=rig, installed=False, files=files, scripts=True) as board:
        bench = Workbench(board)
        calibrate(bench.robot, path, Hand(rig.world), path)
        bench.robot.upload(teeter.empty_table(load_robot(path)))
        *_, lesson = run_trials(bench.robot, 30, partial(attend, board), 0)
        print(f"{which} fell {lesson.status.progress.falls} times")
        assert lesson.standing and lesson.status.progress.falls <= 10
        bench.robot.stop()
        check_moves(bench, ROBOTS[which][3])

        bench.robot.stop()
        bench.robot.upload(train(load_robot(path).with_typical_body()))
        stand_again(bench)
        bench.robot.wait(3)
        assert bench.robot.status().armed and abs(rig.world.tilt) < math.radians(4)


@pytest.mark.accept_only
@pytest.mark.parametrize("which", ON_EMU)
def test_it_is_flashed_stands_drives_and_stops_on_real_micropython(which, tmp_path, pico_image):
    path = robot_file(tmp_path / "robot.toml", which)
    robot = load_robot(path).with_typical_body()
    files = flashed_files("emu", path) | ready_files(train(robot))
    with simulated_board("emu", path, installed=False, files=files) as board:
        bench = Workbench(board)
        bench.balance()
        run(bench, program("await robot.straight(0.2)"))
        status = bench.robot.status()
        print(f"{which}: tick {status.tick_us_max} us, {bench.robot.memory()[0]} bytes, {bench.world.position:.2f} m")
        assert status.armed and not status.late_ticks and bench.world.position > 0.08
        bench.world.hold(1.2)
        bench.seconds_to_off(board.time, 0.6)
