import pytest

from teeter.errors import TeeterError
from teeter.robot.editing import create_robot_file
from teeter.robot.identity import identified, identity_file
from teeter.robot_file import load_robot, robot_path

KIT = robot_path("kit").read_text()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("track_m = 0.17", "", "wheel.track_m is missing"),
        ("counts_per_turn = 1320", "", "wheel.counts_per_turn is missing"),
        ("[battery]", '[wiring]\nencoders = "single"\n[battery]', 'it should be "two-phase", "one-phase" or "none"'),
        ("radius_m", "raduis_m", r"wheel.raduis_m is not a known key \(did you mean radius_m\?\)"),
        ("[battery]", "", "motor.nominal_v belongs under another heading"),
        ("mass_kg = 0.75", "mass_kg = -0.75", "body.mass_kg = -0.75"),
        ("mass_kg = 0.75", "mass_kg = 750", "body.mass_kg = 750"),
        ("mass_kg = 0.75", "mass_kg = nan", "body.mass_kg = nan"),
        ("mass_kg = 0.75", "mass_kg = true", "body.mass_kg = True"),
        ("mass_kg = 0.75", "mass_kg = 0,75", "line 6"),
        ("2.2e-3", "2.2", "pitch_inertia_kgm2 = 2.2 would put the mass"),
        ("stall_torque_nm = 0.40", "stall_torque_nm = 0.004", "cannot catch a lean"),
        ("[motor]", "[motor]\ndelay_s = 20", "motor.delay_s = 20"),
        ("[body]", "[body]\nresonance_hz = 0", "body.resonance_hz = 0"),
        ('name = "kit"', "format = 2", "format = 2"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    path = tmp_path / "robot.toml"
    path.write_text(KIT.replace(old, new))
    with pytest.raises(TeeterError, match=message):
        load_robot(path)


def test_a_file_saved_by_notepad_reads_the_same(tmp_path):
    path = tmp_path / "robot.toml"
    path.write_bytes(KIT.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_robot(path) == load_robot("kit")
    path.write_bytes(KIT.encode("utf-16"))
    with pytest.raises(TeeterError, match="UTF-8"):
        load_robot(path)


def test_inertias_and_friction_are_estimated_when_left_out(tmp_path):
    optional = ("pitch_inertia", "imu_height", "rotor_inertia", "friction")
    path = tmp_path / "robot.toml"
    path.write_text("\n".join(line for line in KIT.splitlines() if not line.startswith(optional)))
    estimated, stated = load_robot(path).physical(), load_robot("kit").physical()
    assert 0.5 < estimated.pitch_inertia / stated.pitch_inertia < 2
    assert 0.5 < estimated.rotor_inertia / stated.rotor_inertia < 2


def test_a_short_file_loads_and_what_needs_a_model_says_which_figures_it_lacks(tmp_path, caplog):
    create_robot_file(tmp_path / "robot.toml", "pico-tb6612")
    short = load_robot(tmp_path / "robot.toml")
    with pytest.raises(TeeterError, match=r"lacks body.mass_kg, body.com_height_m, wheel.mass_kg, motor.stall_torque"):
        short.physical()
    assert short.simulated().body_mass == pytest.approx(0.75, rel=0.1) and "a typical body" in caplog.text
    assert identified(identity_file(short)) == short


def test_the_kind_of_robot_comes_from_its_board_and_wiring_and_stays_in_its_identity(tmp_path):
    (tmp_path / "robot.toml").write_text(KIT.replace("counts_per_turn = 1320", "") + '[wiring]\nencoders = "none"')
    kinds = {"kit": ("two-phase", False), "stepper": ("two-phase", True), tmp_path / "robot.toml": ("none", False)}
    for name, kind in kinds.items():
        for robot in (load_robot(name), identified(identity_file(load_robot(name)))):
            assert (robot.encoders, robot.stepper) == kind
    assert (load_robot("bala2").max_rate, load_robot("kit").max_rate) == (100, 500)


def test_delay_and_resonance_are_optional_and_reach_the_physics(tmp_path):
    path = tmp_path / "robot.toml"
    path.write_text(KIT.replace("[motor]", "[motor]\ndelay_s = 0.05").replace("[body]", "[body]\nresonance_hz = 18"))
    described, plain = load_robot(path).physical(), load_robot("kit").physical()
    assert (described.delay, described.flex_hz) == pytest.approx((0.05, 18))
    assert (plain.delay, plain.flex_hz) == pytest.approx((0.005, 0))


def test_commands_give_one_line_and_no_traceback(teeter, tmp_path):
    (tmp_path / "robot.toml").write_text(KIT)
    for arguments, cause in [
        (("train", "kitt", "-o", "a.table"), "there is no robot file kitt"),
        (("train", "kit", "-o", "robot.toml"), "is not a table, so it is left alone"),
        (("evaluate", "kit", "absent.table"), "absent.table: No such file"),
        (("evaluate", "kit", "robot.toml"), "it is not a Teeter table"),
    ]:
        result = teeter(*arguments)
        assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
        assert cause in result.stderr
    assert (tmp_path / "robot.toml").read_text() == KIT


def test_friction_that_leaves_no_speed_is_refused_by_name(tmp_path):
    (tmp_path / "robot.toml").write_text(robot_path("kit").read_text().replace("0.0005", "1"))
    with pytest.raises(TeeterError, match=r"motor.friction_nms = 1 leaves a top speed of 0.012 m/s"):
        load_robot(tmp_path / "robot.toml")
