"""`teeter init` and `teeter calibrate`: what is found, and what is said when something is wrong."""

import io
import itertools
import json
import math
from contextlib import contextmanager

import numpy as np
import pytest

from teeter.calibration import bench, posture, procedure, spin, wheels
from teeter.calibration.findings import Findings
from teeter.calibration.hand import Hand
from teeter.calibration.prompts import Mistake, Person, Prompt
from teeter.calibration.swing import Swing
from teeter.connection import connect
from teeter.errors import TeeterError
from teeter.robot.editing import create_robot_file, write_figures
from teeter.robot_file import load_robot, robot_path
from teeter.simulated import simulated_board
from teeter_sim.rig import MOUNTS, Rig, Wiring
from teeter_sim.world import World

KIT = load_robot("kit")
UPRIGHT = posture.Posture(np.eye(3), np.zeros(3), 0.0)
STRAIGHT = wheels.Connections(False, (1, 1))


class Clumsy(Hand):
    """Does `instead(self, wait)` at some prompts."""

    def __init__(self, world, instead):
        super().__init__(world)
        self.instead = instead

    def act(self, prompt, wait):
        if prompt in self.instead:
            self.instead[prompt](self, wait)
        else:
            super().act(prompt, wait)


@contextmanager
def on_the_bench(rig=None, instead=None):
    rig = rig or Rig(World(KIT.physical()))
    with simulated_board("sim", rig=rig) as board, connect(board) as client, client.calibration():
        yield bench.Bench(client, client.stream(bench.CHANNELS), KIT, Clumsy(rig.world, instead or {}))


def test_init_writes_a_valid_file_with_a_comment_for_each_figure_and_never_overwrites(teeter, tmp_path):
    path = tmp_path / "my bot's #1.toml"
    assert teeter("init", path, "--board", "esp32-tb6612").returncode == 0
    assert (load_robot(path).name, load_robot(path).board) == (path.stem, "esp32-tb6612")
    lines = path.read_text().splitlines()
    figures = [number for number, line in enumerate(lines) if line[:1].isalpha() and '"' not in line]
    assert len(figures) == 6
    assert all(lines[number - 1].startswith("#") for number in figures)

    path.write_text("mine")
    with pytest.raises(TeeterError, match="already exists"):
        create_robot_file(path, "pico-tb6612")
    assert path.read_text() == "mine"
    with pytest.raises(TeeterError, match="no board"):
        create_robot_file(tmp_path / "other.toml", "arduino")
    assert not (tmp_path / "other.toml").exists()


def test_figures_go_into_a_windows_file_without_disturbing_it(tmp_path):
    path = tmp_path / "robot.toml"
    text = robot_path("kit").read_text()
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    write_figures(path, path, {"body.pitch_inertia_kgm2": 0.003, "motor.deadband": 0.1})
    expected = text.replace("2.2e-3", "0.003").replace("\n\n[battery]", "\ndeadband = 0.1\n\n[battery]")
    assert path.read_bytes().decode() == expected.replace("\n", "\r\n")

    with pytest.raises(TeeterError, match="cannot be right"):
        write_figures(path, path, {"motor.stall_torque_nm": 0.003})
    assert load_robot(path).motor.stall_torque_nm == KIT.motor.stall_torque_nm


@pytest.mark.parametrize("mount", MOUNTS)
def test_each_mounting_is_found_with_an_accelerometer_that_is_out_on_any_axis(mount):
    def at_rest(tilt):
        accel = Wiring(mount).to_chip((-math.sin(tilt), 0, math.cos(tilt))) + offset
        return bench.Samples(np.zeros((1, 3)), np.array([accel]), None, None, None)

    for offset, lying in itertools.product([*0.4 * np.eye(3), *-0.4 * np.eye(3)], (0.4, 1.5)):
        found = posture.from_poses(lying=at_rest(lying), standing=at_rest(-0.1))
        assert tuple(found.axes @ (1, 2, 3)) == mount
        assert found.balance_point == pytest.approx(-0.1) and found.offset == pytest.approx(offset)


def test_a_worn_robot_with_wrong_figures_is_measured(tmp_path):
    true = KIT.physical()._replace(deadband=0.15, backlash=0.02, gyro_bias=0.1, balance_offset=0.1, battery_sag=0.1)
    wiring = Wiring((-3, 1, -2), True, (-1, 1), False, (1, -1))
    rig, path = Rig(World(true), wiring, "lsm6ds3"), tmp_path / "robot.toml"
    rig.accel_offset = (0.0, -0.3 * 9.81, 0.0)  # along the axis that points down
    wrong = {"wheel.counts_per_turn": 330, "motor.stall_torque_nm": 0.8, "motor.no_load_rpm": 200}
    write_figures(robot_path("kit"), path, wrong | {"body.pitch_inertia_kgm2": 0.01, "motor.rotor_inertia_kgm2": 0})
    with simulated_board("sim", rig=rig) as board:
        with connect(board) as client:
            procedure.calibrate(client, path, Hand(rig.world), path)
        assert not rig.powered
        board.reset()
        with connect(board) as client:
            stored = client.get()

    expected = {"mount_x": "-z", "mount_y": "+x", "mount_z": "-y", "motors_swapped": True, "encoders_swapped": False}
    expected |= {"motor_sign_left": -1, "motor_sign_right": 1, "count_sign_left": 1, "count_sign_right": -1}
    assert {name: stored[name] for name in [*expected, "calibrated"]} == expected | {"calibrated": True}
    assert [stored[f"accel_offset_{axis}"] for axis in "xyz"] == pytest.approx([0, -0.3, 0], abs=0.01)
    assert stored["pitch_bias"] == pytest.approx(0.1, abs=0.002)
    assert stored["balance_point"] == pytest.approx(0.1, abs=0.02)
    assert (stored["deadband_left"], stored["deadband_right"]) == pytest.approx((0.15, 0.15), abs=0.01)

    found = load_robot(path).physical()
    assert found.counts_per_turn == 1320
    assert found.torque_per_volt == pytest.approx(true.torque_per_volt, rel=0.06)
    assert found.volts_per_speed == pytest.approx(
        true.volts_per_speed + true.viscous_friction / true.torque_per_volt, rel=0.02
    )
    assert found.pitch_inertia == pytest.approx(true.pitch_inertia, rel=0.12)
    assert found.rotor_inertia == pytest.approx(true.rotor_inertia, rel=0.12)


def test_a_wheel_turned_backwards_is_caught_and_nothing_is_stored(tmp_path):
    rig = Rig(World(KIT.physical()))
    person = Clumsy(rig.world, {Prompt.TURN_LEFT: lambda hand, wait: hand.turn(0, -1, wait)})
    with simulated_board("sim", rig=rig) as board, connect(board) as client:
        with pytest.raises(TeeterError, match="left wheel was turned backwards"):
            procedure.calibrate(client, "kit", person, tmp_path / "robot.toml")
        client.wait(0.02)
        assert not rig.powered
        assert not client.status().calibrated
    assert not list(tmp_path.iterdir())


def test_a_centre_of_mass_higher_than_the_swing_allows_is_lowered():
    high = KIT.model_copy(update={"body": KIT.body.model_copy(update={"com_height_m": 0.15})})
    response = spin.Response(speed_per_volt=2.9, lost_v=0.0, time_constant_s=0.02)
    figures = Findings(high, UPRIGHT, STRAIGHT, 1320, STRAIGHT, (response, response), Swing(80, 14.5)).figures()
    height, rotor = figures["body.com_height_m"], figures["motor.rotor_inertia_kgm2"]
    assert height < 0.12
    about_axle = figures["body.pitch_inertia_kgm2"] + 0.75 * height**2 + 2 * rotor
    assert 0.75 * 9.81 * height / about_axle == pytest.approx(80, rel=0.01)


def test_being_moved_is_noticed_and_the_step_is_tried_again(capsys):
    def swinging_at_first(hand, wait):
        hand.world.hang(0.1)
        hand.instead.clear()

    with on_the_bench(instead={Prompt.LIE: swinging_at_first}) as robot:
        robot.person.world.state["viscous_friction"] = 0
        assert np.abs(robot.attempt(posture.lie_down).gyro.mean(axis=0)).max() < 0.002
    assert "Once more: the robot was moving" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        (lambda rig: setattr(rig, "battery_v", 0.0), "battery reads 0.0 V.*motor switch"),
        (lambda rig: setattr(rig.imu, "silent", True), "SDA, SCL"),
        (lambda rig: setattr(rig.imu, "frozen", True), "SDA, SCL"),
    ],
)
def test_a_dead_battery_or_imu_is_named(fault, advice):
    rig = Rig(World(KIT.physical(), tilt=1.4))
    with on_the_bench(rig) as robot, pytest.raises(TeeterError, match=advice):
        fault(rig)
        posture.lie_down(robot)


def test_a_dead_encoder_and_half_a_turn_are_named():
    rig = Rig(World(KIT.physical()), Wiring(encoders_swapped=True))
    with on_the_bench(rig, {Prompt.TURN_RIGHT: lambda hand, wait: hand.turn(1, 0.5, wait)}) as robot:
        robot.ask(Prompt.LIFT)
        with pytest.raises(Mistake, match=r"1\d\d\d counts on the left and 6\d\d on the right"):
            wheels.turn_by_hand(robot)
        rig.encoders[0].unplugged = True
        with pytest.raises(Mistake, match="no encoder counted as the left wheel turned"):
            wheels.turn_by_hand(robot)
    assert rig.last_powered is None


def test_an_encoder_with_one_phase_is_offered_the_setting_for_that():
    rig = Rig(World(KIT.physical()))
    rig.encoders[0].lacks_b = True
    with on_the_bench(rig) as robot, pytest.raises(TeeterError, match=r'left encoder.*encoders = "one-phase"'):
        robot.ask(Prompt.LIFT)
        wheels.turn_by_hand(robot)


def test_an_encoder_that_loses_counts_in_one_direction_is_named():
    rig = Rig(World(KIT.physical()))
    rig.encoders[1].backward_share = 0.5
    with on_the_bench(rig) as robot, pytest.raises(Mistake, match=r"right encoder counts \d+% less going backward"):
        spin.spin(robot, UPRIGHT, STRAIGHT, 1320)


@pytest.mark.parametrize(("dead", "advice"), [({1}, "right wheel did not turn.*left_ pins"), ({0, 1}, "motor switch")])
def test_a_dead_motor_is_named(dead, advice):
    rig = Rig(World(KIT.physical()), Wiring(motors_swapped=True))
    rig.dead_motors |= dead
    with on_the_bench(rig) as robot, pytest.raises(Mistake, match=advice):
        spin.spin(robot, UPRIGHT, STRAIGHT, 1320)


def test_the_wheels_stop_at_once_if_the_robot_was_left_on_the_floor():
    rig = Rig(World(KIT.physical()))
    rig.world.hold()
    with on_the_bench(rig, {Prompt.SPIN: lambda hand, wait: hand.world.release()}) as robot:
        with pytest.raises(Mistake, match="Keep both wheels in the air"):
            spin.spin(robot, UPRIGHT, STRAIGHT, 1320)
        assert abs(rig.world.position) < 0.15


def test_the_wheels_never_turn_without_a_persons_word(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("\n"))
    rig = Rig(World(KIT.physical()))
    with on_the_bench(rig) as robot:
        robot.person = Person()
        robot.ask(Prompt.LIFT)
        with pytest.raises(TeeterError, match="needs a person"):
            spin.spin(robot, UPRIGHT, STRAIGHT, 1320)
    assert rig.last_powered is None


def test_a_file_that_cannot_be_written_is_refused_before_the_first_step(tmp_path):
    with pytest.raises(TeeterError, match="cannot write"):
        procedure.calibrate(None, "kit", Person(), tmp_path / "missing" / "robot.toml")


@pytest.mark.accept_only
def test_the_command_prints_one_object_and_leaves_a_bundled_robot_alone(teeter):
    before = robot_path("edumip").read_bytes()
    result = teeter("calibrate", "edumip", "--port", "sim", "--seed", 5, "--no-swing", "--json")
    found = json.loads(result.stdout)
    assert found["settings"]["motors_swapped"] == Wiring.random(5).motors_swapped
    assert found["figures"]["motor.no_load_rpm"] == pytest.approx(472.7, rel=0.02)
    assert "motor.stall_torque_nm" not in found["figures"]
    assert (found["file"], found["swing_period_s"]) == (None, None)
    assert robot_path("edumip").read_bytes() == before
    assert "both wheels are in the air" in result.stderr
