"""`teeter identify` recovers a robot that is 40% off its description, and refuses recordings that cannot tell."""

import json
import math

import numpy as np
import pytest
from support.running import running

from teeter import Pilot
from teeter.errors import TeeterError
from teeter.identification.fitting import Behaviour
from teeter.identification.identify import figures, identify
from teeter.identification.shuffle import record_shuffle, shuffle_speed
from teeter.recording.contents import Channel, Header
from teeter.recording.recorder import open_sink
from teeter.robot.editing import with_figures, write_figures
from teeter.robot_file import load_robot, robot_path
from teeter.training.practice import train
from teeter_firmware.units import ONE
from teeter_sim.mujoco_world import MujocoWorld
from teeter_sim.physics.conditions import flex, late
from teeter_sim.physics.variation import randomised
from teeter_sim.world import World

WRONG = ("body_mass", "com_height", "pitch_inertia", "torque_per_volt", "rotor_inertia")
LATE_AND_FLEXING = [("kit", 0.015, 22), ("kit", 0.025, 0), ("edumip", 0.012, 18), ("edumip", 0.008, 35)]
GYRO_SCALE = 4464 / 2**23
CHANNELS = {f"gyro_{axis}": Channel("steps", 1.0) for axis in "xyz"} | {
    "count_left": Channel("counts", 1.0),
    "count_right": Channel("counts", 1.0),
    "duty_left": Channel("", 2**-14),
    "duty_right": Channel("", 2**-14),
    "tilt": Channel("rad", 2**-14),
    "armed": Channel("", 1.0),
}


def true_robot(name, seed):
    """Five figures are each 1.4 times too high or too low in the description, and the motor's speed 1.2 times."""
    random, described = np.random.default_rng([seed, len(name)]), load_robot(name).physical()
    changes = {figure: getattr(described, figure) * 1.4 ** random.choice([-1, 1]) for figure in WRONG}
    changes["volts_per_speed"] = described.volts_per_speed * 1.2 ** random.choice([-1, 1])
    flaws = {"deadband": random.uniform(0.02, 0.1), "backlash": math.radians(random.uniform(0.3, 1.5))}
    return randomised(described._replace(**changes), random, spread=0.0)._replace(**flaws)


def fly(world, name, table, seconds=45, speed=shuffle_speed, meddle=lambda world, tick: None):
    """The channels of a closed-loop run. A robot that falls is stood up again."""
    pilot, rows = Pilot(name, table), []
    for tick in range(round(seconds / pilot.period)):
        if not pilot.armed:
            world.stand()
            pilot.reset()
        pilot.drive(speed(world.time), 0)
        meddle(world, tick)
        duties = pilot.step(*world.sense())
        mem = pilot.memory
        sample = *mem.sample.gyro, *mem.sample.counts
        rows.append((*sample, *duties, mem.state.tilt / ONE, pilot.armed))
        world.drive(*duties)
        world.advance(pilot.period)
    return dict(zip(CHANNELS, np.array(rows, float).T, strict=True))


def written(path, channels, kept=slice(None)):
    ticks = np.arange(len(channels["armed"]))
    rows = np.rec.fromarrays(
        [ticks * 0.005, ticks, 0 * ticks, *channels.values()], names=["time", "tick", "lost", *channels]
    )
    with open_sink(path, Header({name: CHANNELS[name] for name in channels}, 0.005, GYRO_SCALE)) as sink:
        sink.write(np.asarray(rows[kept]), [])
    return path


def errors(physical, truth):
    """Of the unstable pole and the motor gain."""
    return np.divide(Behaviour.of(physical), Behaviour.of(truth))[:2] - 1


@pytest.fixture(scope="module")
def shuffled(trained):
    truth = true_robot("kit", 100)
    return truth, fly(World(truth), "kit", trained("kit"), seconds=24)


@pytest.mark.parametrize("world", [World, MujocoWorld])
def test_it_recovers_the_pole_and_the_gain_within_ten_percent(world, trained, count, tmp_path):
    cases = [(name, seed) for seed in range(count(1, 2)) for name in count(["kit"], ["kit", "edumip", "nxtway"])]
    cases = cases if world is MujocoWorld else cases[:1]  # our own physics is the fit's, and proves less
    refused = 0
    for name, seed in cases:
        truth, robot = true_robot(name, seed), load_robot(name)
        path = written(tmp_path / f"{name}{seed}.mcap", fly(world(truth, seed), name, trained(name), count(24, 45)))
        try:
            found = identify(robot, path)
        except TeeterError as error:
            refused += 1
            print(world.__name__, name, seed, error)
            continue
        print(world.__name__, name, seed, errors(robot.physical(), truth).round(3), errors(found.robot, truth).round(3))
        assert np.abs(errors(found.robot, truth)).max() < 0.1
    assert refused <= len(cases) // 6


def test_it_finds_the_delay_and_the_resonance(count, tmp_path):
    for seed, (name, delay_s, hz) in enumerate(LATE_AND_FLEXING[: count(1, len(LATE_AND_FLEXING))]):
        truth, robot = flex(late(true_robot(name, seed), delay_s), hz), load_robot(name)
        table = train(with_figures(robot, figures(robot, truth)))  # only to keep it up: the fit never sees this
        path = written(tmp_path / f"{seed}.mcap", fly(MujocoWorld(truth, seed), name, table))
        found = identify(robot, path).robot
        written_figures = figures(robot, found)
        print(name, delay_s, hz, written_figures, errors(found, truth).round(3))
        assert written_figures["motor.delay_s"] == pytest.approx(delay_s, abs=0.002)
        assert written_figures["body.resonance_hz"] == (pytest.approx(hz, rel=0.05) if hz else None)
        assert np.abs(errors(found, truth)).max() < 0.15


def test_pushes_gaps_odd_wiring_and_a_csv_do_not_mislead_it(trained, tmp_path):
    truth = true_robot("kit", 101)

    def push(world, tick):
        if tick % 1100 == 700:
            world.push(0.1)

    channels = fly(World(truth), "kit", trained("kit"), seconds=28, meddle=push)
    channels |= {
        "gyro_y": channels["gyro_z"],
        "gyro_z": -channels["gyro_y"],
        "count_left": -channels["count_left"] % 65536,
    }
    path = written(tmp_path / "run.csv", channels, np.r_[:2700, 2760:5600])
    assert np.abs(errors(identify(load_robot("kit"), path).robot, truth)).max() < 0.1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda run: {name: values[:2000] for name, values in run.items()}, "10 s of balancing"),
        (lambda run: run | {"armed": 0 * run["armed"]}, "0 s of balancing"),
        (lambda run: {name: run[name] for name in ("tilt", "armed")}, "lacks the channels gyro_x"),
        (lambda run: run | {"count_right": 0 * run["armed"]}, "encoder never counts"),
        (lambda run: run | {"tilt": 0 * run["armed"]}, "tilt never changes"),
        (lambda run: run | {name: run[name][::-1] for name in ("duty_left", "duty_right")}, "explains only|uncertain"),
    ],
)
def test_it_refuses_what_cannot_tell(shuffled, tmp_path, change, message):
    with pytest.raises(TeeterError, match=f"cannot tell.*({message})"):
        identify(load_robot("kit"), written(tmp_path / "run.mcap", change(shuffled[1])))


def test_it_refuses_a_robot_that_a_hand_holds(trained, tmp_path):
    def hold(world, tick):
        world.hold(0.002 * math.sin(tick / 40))

    channels = fly(World(true_robot("kit", 0)), "kit", trained("kit"), 18, lambda _: 0, hold)
    with pytest.raises(TeeterError, match="cannot tell"):
        identify(load_robot("kit"), written(tmp_path / "run.mcap", channels | {"armed": 1 + 0 * channels["armed"]}))


@pytest.mark.accept_only
def test_the_command_records_fits_and_writes_a_new_file_with_the_comments(teeter, tmp_path):
    wrong = {"body.com_height_m": 0.03, "body.pitch_inertia_kgm2": 3.1e-3, "motor.stall_torque_nm": 0.24}
    write_figures(robot_path("kit"), tmp_path / "mine.toml", wrong)
    original = (tmp_path / "mine.toml").read_text()
    done = teeter("identify", "mine.toml", "run.mcap", "--record", "--port", "sim", "--seconds", 20, "--json")
    assert done.returncode == 0, done.stderr
    result, better, truth = json.loads(done.stdout), tmp_path / "mine-identified.toml", load_robot("kit").physical()
    assert np.abs(errors(load_robot(tmp_path / "mine.toml").physical(), truth)).min() > 0.1
    assert np.abs(errors(load_robot(better).physical(), truth)).max() < 0.05
    assert result["unstable_pole"] == pytest.approx(Behaviour.of(load_robot(better).physical()).unstable_pole, rel=1e-3)
    assert result["gyro_error_rad_s"]["fitted"] < result["gyro_error_rad_s"]["described"] / 2
    assert (tmp_path / "mine.toml").read_text() == original
    comments = [
        [line.partition("#")[2] for line in text.splitlines() if "#" in line] for text in (original, better.read_text())
    ]
    assert comments[0] == comments[1]

    for arguments, message in [
        (["run.mcap"], "mine-identified.toml already exists"),
        (["run.mcap", "-o", "mine.toml"], "--force"),
        (["run.mcap", "-o", "run.mcap", "--force"], "is the recording"),
        (["run.mcap", "--force", "--record", "--port", "sim"], "run.mcap already exists"),
        (["mine.toml", "--force"], "cannot read mine.toml"),
    ]:
        refused = teeter("identify", "mine.toml", *arguments)
        assert refused.returncode and message in refused.stderr and "Traceback" not in refused.stderr
    assert (tmp_path / "mine.toml").read_text() == original


def test_the_shuffle_stays_near_and_ends_when_the_robot_falls(trained, tmp_path):
    with running(trained("kit").read_bytes()) as robot:
        world, places = robot.board.rig.world, []

        def watch(share):
            if share > 0.4:
                world.push(2.0)
            else:
                places.append(world.position)

        with pytest.raises(TeeterError, match="the robot stopped"):
            record_shuffle(robot, tmp_path / "run.mcap", 20, watch)
        assert 0.08 < np.abs(places).max() < 0.2 and not robot.board.rig.powered


def test_the_shuffle_never_arms_a_real_robot(trained, tmp_path):
    with running(trained("kit").read_bytes()) as robot:
        board, robot.board = robot.board, None
        with pytest.raises(TeeterError, match="not balancing"):
            record_shuffle(robot, tmp_path / "run.mcap", 20, print)
        robot.board = board
        assert board.rig.last_powered is None
