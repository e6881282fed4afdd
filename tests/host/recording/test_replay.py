"""A recording, run again through the host's agent."""

import json
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest

import teeter
from teeter import TeeterError
from teeter.agent.table import Table
from teeter.link.telemetry import Event
from teeter.recording import read_recording
from teeter.recording.contents import LOST_WRITES
from teeter.recording.recorder import record
from teeter.recording.replaying import replay
from teeter_firmware.agent.plan import Plan
from teeter_firmware.control import writes


def eventful_run(robot, path):
    """Armed, tuned, driven, pushed, knocked over, saved, stood up and stopped. Returns the table that it leaves."""
    rig, weight = robot.board.rig, next(name for name, each in robot.parameters.items() if each.group == "reward")
    script = {
        4: lambda: robot.update({"epsilon": 0.1, "alpha": 0.1, weight: -1.5}),
        8: lambda: robot.drive(0.2, 0.5),
        12: lambda: setattr(rig.imu, "bad_reads", 1),
        16: lambda: robot.update({"algorithm": "sarsa", "balance_point": 0.01}),
        20: lambda: rig.world.hold(1.2),
        32: rig.stand_up,
        64: robot.arm,
        68: lambda: robot.set("learning", False),
        70: lambda: robot.set("learning", True),
        74: robot.stop,
    }
    steps = iter(range(1000))
    summary = record(robot, path, 5, arm=True, each_batch=lambda batch: script.get(next(steps), bool)())
    assert summary.replayable and not summary.cut_off and not robot.status().armed
    return Table(robot.download())


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    path = tmp_path_factory.mktemp("run") / "run.mcap"
    with teeter.connect("sim") as robot:
        return path, eventful_run(robot, path)


@pytest.fixture
def recording(run):
    return deepcopy(read_recording(run[0]))


def assert_reproduced(recording, table):
    found = replay(recording)
    assert (found.problem, found.first_bad_tick, found.ticks) == (None, None, 1000)
    assert np.count_nonzero(np.diff(recording.raw["armed"]) == 1) == 2
    assert found.cells_changed > 5 and np.array_equal(found.table.values, table.values)


def test_it_gives_the_same_actions_and_ends_with_the_same_cells(run, recording):
    assert_reproduced(recording, run[1])


@pytest.mark.accept_only
def test_so_does_a_recording_of_real_micropython(pico_image, tmp_path):
    with teeter.connect("emu") as robot:
        table = eventful_run(robot, tmp_path / "emu.mcap")
    assert_reproduced(read_recording(tmp_path / "emu.mcap"), table)


@pytest.mark.parametrize("channel", ["action_drive", "action_turn", "td_error", "tilt"])
def test_it_names_the_first_tick_that_differs(recording, channel):
    recording.raw[channel][[150, 170]] ^= 1
    found = replay(recording)
    assert (found.ticks, found.first_bad_tick) == (150, recording.tick[150]) and channel in found.problem


def test_a_changed_sensor_sample_shows(recording):
    recording.raw["gyro_y"][150] += 200
    assert replay(recording).first_bad_tick == recording.tick[150]


def test_the_parameter_changes_matter(recording):
    (change,) = [event for event in recording.events if event.address == writes.PLAN + Plan.epsilon]
    recording.events.remove(change)
    assert change.tick <= replay(recording).first_bad_tick < change.tick + 150


@pytest.mark.parametrize("row", [0, 150])
def test_it_names_the_first_missing_tick(recording, row):
    raw = {name: np.delete(column, row) for name, column in recording.raw.items()}
    found = replay(replace(recording, tick=np.delete(recording.tick, row), raw=raw))
    assert found.first_bad_tick == recording.tick[row] and "missing" in found.problem


@pytest.mark.parametrize(
    ("address", "cause"),
    [(LOST_WRITES, "lost on the link"), (writes.RELOAD, "changed its table"), (2**30, "impossible")],
)
def test_it_stops_where_it_cannot_follow(recording, address, cause):
    recording.events.append(Event(int(recording.tick[150]), address, 3))
    found = replay(recording)
    assert found.ticks == 150 and cause in found.problem


@pytest.mark.parametrize(
    ("name", "armed", "options", "cause"),
    [
        ("a.mcap", True, {}, "begun while the robot was armed"),
        ("a.csv", False, {}, "a CSV"),
        ("a.mcap", False, {"channels": ["tilt"]}, "raw sensor channels"),
    ],
)
def test_others_say_that_they_can_only_be_plotted(tmp_path, name, armed, options, cause):
    with teeter.connect("sim") as robot:
        if armed:
            robot.arm()
        assert not record(robot, tmp_path / name, 0.1, **options).replayable
    with pytest.raises(TeeterError, match=f"{cause}.*can only be plotted"):
        replay(read_recording(tmp_path / name))


def test_the_command_writes_the_learned_table_and_fails_on_a_damaged_file(teeter, run, tmp_path):
    done = teeter("replay", run[0], "--json", "-o", "end.table")
    assert done.returncode == 0 and json.loads(done.stdout)["identical"]
    assert np.array_equal(Table.load(tmp_path / "end.table").values, run[1].values)

    data = bytearray(run[0].read_bytes())
    data[data.index(b"zstd", len(data) - 20000) + 100] ^= 1
    (tmp_path / "bad.mcap").write_bytes(data)
    done = teeter("replay", "bad.mcap", "--json")
    result = json.loads(done.stdout)
    assert done.returncode == 1 and 0 < result["ticks"] < 1000
    assert f"tick {result['first_bad_tick']}" in done.stderr and "damaged" in done.stderr
