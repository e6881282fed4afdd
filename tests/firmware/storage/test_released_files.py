"""What a release stored on a board or beside it must open whole. Tables and subgoal files have tests of their own."""

import json
import struct
import tomllib
from pathlib import Path

import numpy as np
import pytest
from support.running import SETTINGS, cells, edited, keeper_of, running

import teeter
from teeter.agent.table import Table
from teeter.install.radio import SECRETS, Secrets
from teeter.link.keys import key_folder, stored_key
from teeter.link.requests import Refusal
from teeter.recording import read_recording
from teeter.recording.replaying import replay
from teeter.simulated import simulated_board
from teeter.tuning.parameter_file import import_parameters
from teeter_firmware.control.robot_plan import RobotPlan
from teeter_firmware.link.protocol import PROTOCOL, START_OVER
from teeter_firmware.storage.files import EMPTY

RELEASES = Path(__file__).parents[2] / "data/released"
LAST = RELEASES / "5ef1352"
each_release = pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda folder: folder.name)


def board_of(release, without=(), **more):
    paths = (path for path in (release / "flash").rglob("*") if path.is_file() and path.name not in without)
    files = {f"/{path.relative_to(release / 'flash').as_posix()}": path.read_bytes() for path in paths}
    return simulated_board("sim", config=json.loads(files["/teeter/board.json"]), files=files | more)


def stored_settings(release):
    return json.loads((release / "flash/teeter/settings.json").read_text())


@each_release
def test_a_board_keeps_its_settings_even_beside_names_that_are_gone(release):
    stored = stored_settings(release)
    names = {name for name in stored["values"] if "." not in name} - {"pitch_bias", "yaw_bias"}  # it tracks those two
    stored["values"] |= {"calming": 40, "notch_hz": 288}
    with board_of(release, **{SETTINGS: json.dumps(stored).encode()}) as board, teeter.connect(board) as robot:
        for _ in range(2):
            values = robot.get()
            assert all(robot.parameters[name].encode(values[name]) == stored["values"][name] for name in names)
            robot.save()
            board.reset()
        robot.wait(0.2)
        robot.arm()
        robot.wait(2)
        assert robot.status().armed


def test_a_stored_program_gets_the_value_that_was_saved_for_it():
    with board_of(LAST) as board, teeter.connect(board) as robot:
        robot.wait(1)
        assert (robot.status().program, robot.get("pause")) == ("running", 0.25)


def test_the_history_opens_whole():
    with board_of(LAST, without=["journal"]) as board, teeter.connect(board) as robot:
        progress = robot.status().progress
        assert bytes(keeper_of(board).judge.known).startswith((LAST / "flash/teeter/history").read_bytes())
        assert robot.download() == bytes(Table.load(LAST / "flash/teeter/1-learned.table"))
    assert (progress.seconds_learned, progress.falls, len(progress.curve)) == (66, 0, 13)
    assert (progress.first_sway_deg, progress.recent_sway_deg) == (0.087, 0.007)


def test_a_run_that_is_only_in_the_journal_is_recovered():
    """The journal is read here by its format alone: blocks from the last, of 15 pages, each with its number at 250."""
    journal, table = (LAST / "flash/teeter/journal").read_bytes(), LAST / "flash/teeter/1-learned.table"
    pages = [journal[len(journal) - 3840 :][at : at + 256] for at in range(0, 3840, 256)]
    expected, checkpoint = bytearray(table.read_bytes()), None
    for page in pages:
        (piece,) = struct.unpack_from("<H", page, 250)
        if piece == 0xFFFE:
            checkpoint = bytes(expected), page[:140]
        elif piece != 0xFFFF:
            expected[250 * piece : 250 * piece + 250] = page[: min(250, len(expected) - 250 * piece)]
    assert checkpoint and checkpoint[1] != (LAST / "flash/teeter/history").read_bytes()
    with board_of(LAST) as board, teeter.connect(board) as robot:
        for _ in range(2):
            assert cells(robot.download()) == cells(checkpoint[0])
            assert bytes(keeper_of(board).judge.known)[52:140] == checkpoint[1][52:]
            board.reset()


def calmed(name):
    return edited((LAST / "flash/teeter" / name).read_bytes(), {RobotPlan.calming: 96})


@pytest.mark.parametrize("port", ["sim", pytest.param("emu", marks=pytest.mark.accept_only)])
def test_a_calmed_table_is_migrated_as_on_the_host_at_start_up_and_in_a_rollback(port, request):
    if port == "emu":
        request.getfixturevalue("pico_image")
    start, learned = calmed("1-start.table"), calmed("1-learned.table")
    files = {"/teeter/1-learned.table": learned}
    with running(start, port, files=files) as robot:
        assert robot.download() == bytes(Table(learned)) == robot.board.files["/teeter/1-learned.table"] != learned
        robot.board.files["/teeter/history"] = struct.pack("<2i", 1, 1)  # this generation has done harm
        robot.board.reset()
        assert robot.download() == bytes(Table(start)) == robot.board.files["/teeter/2-learned.table"]


def test_a_table_that_cannot_learn_starts_over_as_the_flashed_one():
    empty = bytes(teeter.empty_table("kit"))
    with board_of(LAST, without=["program.py"]) as board, teeter.connect(board) as robot:
        old = robot.download()
        with pytest.raises(Refusal):
            robot.link.ask(START_OVER)
        board.files[EMPTY] = empty
        robot.link.ask(START_OVER)
        assert (robot.download(), robot.download("previous")) == (empty, old)


def test_keys_open():
    """No real key is published, so these are made up in the format of release 5ef1352."""
    name, key, password = "teeter-ab23", "abcdefghjkmnpqrstuvw", "23456789abcdef"
    key_folder().mkdir(parents=True)
    (key_folder() / name).write_text(key + "\n")
    stored = json.dumps({"name": name, "key": key, "password": password, "network": None}).encode()
    assert stored_key(name) == key and Secrets.parse(stored) == Secrets(name, key, password)
    assert SECRETS == "/teeter/radio.json"


@each_release
@pytest.mark.parametrize("table", ["its own", "today's"])
def test_a_parameter_file_sets_all_that_the_board_has(release, table, trained, tmp_path):
    text = (release / "parameters.toml").read_text() + "calming = 0.25\nnotch_hz = 18.0\n"
    (tmp_path / "a.toml").write_text(text)
    typed, not_imported = tomllib.loads(text)["parameters"], {"balance_point", "calming", "notch_hz"}
    with board_of(release, without=["program.py"]) as board, teeter.connect(board) as robot:
        if table == "today's":
            robot.upload(trained())
        robot.update({"alpha": 0.5, "duty_limit": 0.5})
        result = import_parameters(robot, tmp_path / "a.toml")
        wanted = {name: typed[name] for name in typed.keys() & robot.parameters.keys() - not_imported}
        assert {name: robot.get(name) for name in wanted} == pytest.approx(wanted, abs=1e-3)
        assert (result.count, set(result.left_out)) == (len(wanted), typed.keys() - wanted.keys())
        assert table == "today's" or "stand.swaying" in wanted


@each_release
def test_recordings_keep_every_sample(release):
    lines = (release / "run.csv").read_text().splitlines()
    run = read_recording(release / "run.csv")
    column = lines[0].split(",").index("tilt [rad]")
    assert run["tilt"].tolist() == [float(line.split(",")[column]) for line in lines[1:]]
    assert len(run.channels) == lines[0].count(",") - 3
    run = read_recording(release / "run.mcap")
    assert not run.damage and not run.lost and run.events and np.ptp(run["tilt"]) > 0
    assert Table(run.header.snapshot.table).is_robot


@each_release
def test_a_recording_replays_or_names_the_release_that_it_needs(release):
    run = read_recording(release / "run.mcap")
    if run.header.board["protocol"] == PROTOCOL:
        found = replay(run)
        assert (found.problem, found.ticks) == (None, len(run))
    else:
        with pytest.raises(teeter.TeeterError, match=f"firmware.*{release.name}"):
            replay(run)
