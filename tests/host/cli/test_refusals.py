"""Commands lose no file, send no table that would fall, and explain bad input."""

import os
import shutil
from pathlib import Path

import pytest
from support import ROOT
from typer.testing import CliRunner

import teeter
from teeter import TeeterError
from teeter.agent.provenance import stamped
from teeter.agent.table import Table
from teeter.cli import app
from teeter.recording.recorder import record
from teeter.robot.editing import write_figures
from teeter.robot_file import load_robot, robot_path
from teeter.training.practice import train
from teeter.tuning.parameter_file import export_parameters, import_parameters

RELEASED = ROOT / "tests/data/released/6c6f062"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """run(line): a command in this process, in a folder that holds the released files."""
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(app, line.split(), catch_exceptions=False)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("calibrate kit --port sim --force -o robot.table", "is a table"),
        ("calibrate kit --port sim -o robot.toml", "--force"),
        ("train kit -o robot.table", "--force"),
        ("download --port sim robot.table", "--force"),
        ("download --port sim --force run.mcap", "is a recording"),
        ("replay run.mcap -o robot.table", "--force"),
        ("export --port sim --force robot.toml", "is a robot file"),
        ("identify kit run.mcap --force -o parameters.toml", "is a parameter file"),
        ("init --force subgoals.toml", "is a subgoal file"),
    ],
)
def test_a_file_that_cannot_be_made_again_is_left_alone(run, line, cause):
    with pytest.raises(TeeterError, match=cause):
        run(line)
    name = line.split()[-1]
    assert Path(name).read_bytes() == (RELEASED / name).read_bytes()


def test_a_table_is_trained_again_without_asking_until_it_has_learned(run):
    stamped(Table.load("subgoals.table")).save("a.table")
    run("train kit -o a.table")
    table = Table.load("a.table")
    assert (
        table.about["trained"]["stood"] == 20
        and table.about["features"] != Table.load("subgoals.table").about["features"]
    )
    table.values += 1
    table.save("a.table")
    with pytest.raises(TeeterError, match="--force"):
        run("train kit -o a.table")


@pytest.mark.accept_only
def test_a_table_that_does_not_stand_is_written_and_uploaded_only_by_force(run):
    Path("weak.toml").write_text(
        '[[subgoals]]\nname = "a"\nactions = [-0.01, 0.01]\n[[subgoals.grids]]\nthresholds = {tilt = [0.0]}\n'
    )
    with pytest.raises(TeeterError, match="only 0 of 20"):
        run("train kit --subgoals weak.toml -o a.table")
    assert not Path("a.table").exists()
    run("train kit --subgoals weak.toml -o a.table --force")
    with pytest.raises(TeeterError, match=r"only 0 of 20.*--force"):
        run("upload a.table --port sim")
    assert "Uploaded" in run("upload a.table --port sim --force").output


def test_another_robots_table_is_uploaded_only_by_force(run, trained):
    with pytest.raises(TeeterError, match=r"trained for NXTway.*--force"):
        run(f"upload {trained('nxtway')} --port sim")
    assert "Uploaded" in run(f"upload {trained('nxtway')} --port sim --force").output


def test_with_the_same_wheels_a_simulation_decides(run):
    tall = {"body.com_height_m": 0.4, "body.mass_kg": 3, "body.pitch_inertia_kgm2": 0.2, "body.imu_height_m": 0.6}
    train(write_figures(robot_path("kit"), Path("other.toml"), tall), seconds=1000).save("other.table")
    with pytest.raises(TeeterError, match="trained for another robot"):
        run("upload other.table --port sim")
    assert "Uploaded" in run("upload robot.table --port sim").output


@pytest.mark.parametrize("option", ["--seconds", "--spread", "--practice"])
def test_nan_is_refused(run, option):
    done = run(f"evaluate kit robot.table {option} nan")
    assert done.exit_code == 2 and option in done.output


def test_output_that_the_terminal_cannot_show_is_no_error(teeter):
    done = teeter("init", "zo\u00eb.toml", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert done.returncode == 0 and "zo?.toml" in done.stdout


def test_the_version(run):
    assert run("--version").output.startswith("teeter 0.")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a = " + "[" * 5000 + "]" * 5000, "nested"),
        ("a = " + "{b = " * 30 + "1" + "}" * 30, "nested"),
        ("a." * 100_000 + "a = 1", "nested"),
        ("[" + '"a b" . ' * 20_000 + "a]", "nested"),
        ("x = {" + "'a'." * 20_000 + "a = 1}", "nested"),
        ("name = " + "9" * 5000, "too large"),
        ("[body]\nmass_kg = 0x" + "f" * 5000, "too large"),
    ],
    ids=["arrays", "tables", "dotted key", "dotted heading", "inline key", "decimal", "hexadecimal"],
)
def test_toml_past_the_limits_is_refused(tmp_path, text, cause):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(TeeterError, match=cause):
        load_robot(tmp_path / "a.toml")


def test_the_balance_point_stays_with_its_robot(tmp_path):
    path = tmp_path / "a.toml"
    with teeter.connect("sim", trained=False) as robot:
        export_parameters(robot, path)
        assert "balance_point" not in path.read_text()
        path.write_text(path.read_text() + "balance_point = 0.2\n")
        import_parameters(robot, path)
        assert robot.get("balance_point") == 0


def test_a_robot_that_was_armed_for_a_recording_stops_if_the_file_cannot_be_written(tmp_path):
    folder = tmp_path / "gone"
    folder.mkdir()
    with teeter.connect("sim") as robot:
        with pytest.raises(TeeterError, match="no folder"):
            record(robot, folder / "a.mcap", 2, arm=True, each_batch=lambda _: shutil.rmtree(folder, True))
        assert (robot.status().armed, robot.status().last_stop) == (False, "stopped")
