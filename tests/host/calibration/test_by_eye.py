"""Calibration of steppers, and of motors whose encoders have one phase or none."""

import io

import pytest

from teeter.calibration.hand import Hand
from teeter.calibration.procedure import calibrate
from teeter.calibration.prompts import Person
from teeter.connection import connect
from teeter.errors import TeeterError
from teeter.robot_file import load_robot, robot_path
from teeter.simulated import simulated_board
from teeter_sim.rig import Rig, Wiring
from teeter_sim.world import World

WIRING = Wiring((-3, 1, -2), True, (-1, 1), False, (1, -1))


def calibrated(tmp_path, name, wiring="", person=Hand, **truly):
    path = tmp_path / "robot.toml"
    path.write_text(f"{robot_path(name).read_text()}\n[wiring]\n{wiring}\n")
    rig = Rig(World(load_robot(path).physical()._replace(**truly), tilt=1.45), WIRING)
    with simulated_board("sim", path, rig=rig) as board, connect(board) as client:
        settings = calibrate(client, path, person(rig.world), path).settings()
        assert not rig.powered
    assert [settings[name] for name in ("motors_swapped", "motor_sign_left", "motor_sign_right")] == [True, -1, 1]
    return settings, load_robot(path)


@pytest.mark.parametrize("microsteps", [1, 8])
def test_a_steppers_counts_follow_its_wiring_and_its_microsteps_are_measured(tmp_path, microsteps):
    settings, found = calibrated(tmp_path, "stepper", counts_per_turn=200.0 * microsteps)
    assert [settings[name] for name in ("encoders_swapped", "count_sign_left", "count_sign_right")] == [True, -1, 1]
    assert found.wheel.counts_per_turn == 200 * microsteps and settings["deadband_left"] == 0


def test_with_no_encoders_the_deadband_comes_from_the_gyro(tmp_path):
    settings, found = calibrated(tmp_path, "kit", 'encoders = "none"\ndriver = "l298n"', deadband=0.2, backlash=0.03)
    assert settings["deadband_left"] == pytest.approx(0.2 / (1 - 2 / 11.1), abs=0.03)  # the L298N loses 2 V
    assert found.motor.no_load_rpm == 330


def test_one_phase_is_measured_like_two(tmp_path):
    settings, found = calibrated(tmp_path, "kit", 'encoders = "one-phase"', deadband=0.1, counts_per_turn=2640.0)
    assert (settings["encoders_swapped"], found.wheel.counts_per_turn) == (False, 2640)
    assert settings["deadband_right"] == pytest.approx(0.1, abs=0.01)
    assert (found.motor.no_load_rpm, found.motor.stall_torque_nm) == pytest.approx((316, 0.4), rel=0.07)


@pytest.mark.parametrize(("name", "wiring"), [("kit", 'encoders = "none"'), ("stepper", "")])
def test_a_person_who_takes_forward_for_backward_is_caught_by_the_gyro(tmp_path, name, wiring):
    class Muddled(Hand):
        def watch_wheels(self, turn, wait):
            wheel, sign = super().watch_wheels(turn, wait)
            return wheel, -sign

    with pytest.raises(TeeterError, match="turns the other way from what you saw"):
        calibrated(tmp_path, name, wiring, Muddled)


def test_an_answer_is_taken_as_it_is_typed_and_any_other_shows_the_wheel_again(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("\nleft\n R b\r\n"))
    turns = []
    assert Person().watch_wheels(lambda: turns.append(1), lambda seconds: None) == (1, -1) and len(turns) == 3
