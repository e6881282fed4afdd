"""Several clients at once, on the cable and on Wi-Fi."""

import numpy as np
import pytest
from support.radio import BOARDS, join, on_the_air
from support.running import grown, running, small_table, ticker_of

import teeter
from teeter import TeeterError
from teeter.link import LinkError
from teeter.link.requests import Refusal, pack
from teeter.recording import read_recording
from teeter.recording.recorder import record
from teeter_firmware.control.memory import Memory
from teeter_firmware.link import protocol
from teeter_firmware.records import fixed
from teeter_firmware.units import Speed


def read_together(streams, seconds):
    batches = [[stream.read(0.01) for stream in streams] for _ in range(round(seconds / 0.01 / len(streams)))]
    return list(zip(*batches, strict=True))


def column(batches, name):
    return {tick: value for batch in batches for tick, value in zip(batch.tick, batch[name], strict=True)}


@pytest.mark.parametrize("name", BOARDS)
def test_three_clients_stream_their_own_channels_and_lose_nothing(name):
    with on_the_air(name) as board:
        clients = [join(board), join(board), teeter.connect(board)]
        wanted = [None, ["heading", "tilt", "rate"], ["rate", "tilt"]]
        streams = [client.stream(channels) for client, channels in zip(clients, wanted, strict=True)]
        clients[0].arm()
        batches = read_together(streams, 1.2)
        tilts = [column(each, "tilt") for each in batches]
        shared = set.intersection(*map(set, tilts))
        assert len(shared) > 200
        assert all(tilts[0][tick] == tilts[1][tick] == tilts[2][tick] for tick in shared)
        assert column(batches[1], "rate").items() & column(batches[2], "rate").items()
        assert not any(batch.lost for each in batches for batch in each)
        rest = list(clients[2].channels)[-10:]
        with pytest.raises(TeeterError, match="another client is streaming"):
            clients[2].stream(rest)
        clients[0].close()
        board.run(0.05)
        assert len(clients[2].stream(rest).read(0.1)) > 10


def test_one_drives_at_a_time_and_either_can_stop():
    with on_the_air() as board, join(board) as phone, teeter.connect(board) as terminal:
        terminal.arm()
        phone.drive(0.1)
        with pytest.raises(TeeterError, match="another client is driving"):
            terminal.drive(-0.1)
        phone.drive(0)
        terminal.drive(0.1)
        with pytest.raises(TeeterError, match="another client is driving"):
            phone.drive(0)
        phone.wait(0.55)
        phone.drive(0.1)
        terminal.stop()
        assert not phone.status().armed


def test_a_command_that_was_held_up_neither_arms_nor_drives():
    with on_the_air() as board, join(board) as phone:
        then = phone.status().ticks
        phone.wait(1.1)
        for kind, words in ((protocol.ARM, [then]), (protocol.DRIVE, [800, 0, then])):
            with pytest.raises(Refusal) as refusal:
                phone.link.ask(kind, pack(*words))
            assert refusal.value.code == protocol.TOO_LATE
            phone.link.ask(kind, pack(*words[:-1], phone.status().ticks))
        assert phone.status().armed


def test_when_the_pages_link_is_lost_its_command_ends_in_a_quarter_of_a_second_and_the_robot_stands(trained):
    with on_the_air(table=trained().read_bytes()) as board, join(board) as phone:
        phone.arm()
        for _ in range(30):
            phone.link.ask(protocol.DRIVE, pack(fixed(Speed, 3), 0, phone.status().ticks))
            phone.wait(0.1)
        board.air.in_range = False
        command, world = Memory(ticker_of(board).mem).command, board.rig.world
        assert command.speed and world.speed > 0.6
        assert board.run_until(lambda: not command.speed, 0.16)
        board.run(0.85)
        assert abs(world.speed) < 0.04 and abs(world.tilt) < 0.1 and board.rig.live


def test_a_job_belongs_to_its_client_and_ends_when_that_one_leaves():
    with on_the_air() as board:
        owner = join(board)
        owner.link.ask(protocol.CALIBRATE)
        other = join(board)
        assert other.status().state == "calibrating"
        with pytest.raises(TeeterError, match="another client"):
            other.jog(0.5, 0.5)
        owner.close()
        other.wait(0.05)
        assert other.status().state == "idle"


def test_an_upload_and_a_download_go_over_wi_fi_while_another_client_reads():
    table = grown(small_table(), 20_000)
    with on_the_air() as board, join(board) as robot, teeter.connect(board) as other:
        robot.upload(table)
        assert robot.download(progress=lambda share: share < 0.05 and other.link.ask(protocol.OPEN, pack(1))) == table


def test_a_stream_goes_on_over_a_new_connection_and_counts_what_it_lost():
    with on_the_air() as board, join(board) as robot, robot.stream() as stream:
        robot.arm()
        last = stream.read(0.2).tick[-1]
        board.stack.sockets[-1].connection.vanished = True
        batch = stream.read(2.2)
        assert batch.lost == batch.tick[-1] - last - len(batch) > 200
        assert (len(batch) > 100, robot.link.sessions, robot.status().armed) == (True, 1, True)


def test_the_client_follows_a_robot_that_restarts_and_names_one_that_is_out_of_range():
    with on_the_air() as board, join(board) as robot:
        board.reset()
        assert robot.status().calibrated
        board.air.in_range = False
        robot.link.answer_s = 1
        with pytest.raises(LinkError, match="in range"):
            robot.status()


@pytest.mark.parametrize(("baud", "channels", "stride"), [(9600, None, 12), (9600, ["tilt"], 3), (57600, None, 2)])
def test_a_slow_serial_radio_gets_evenly_thinned_samples_and_loses_none(baud, channels, stride):
    radio = {"link": {"uart": 0, "tx": 0, "rx": 1, "baud": baud}}
    with running(small_table(), config=radio) as robot, robot.stream(channels) as stream:
        robot.arm()
        batch = stream.read(2)
        assert (batch.lost, robot.status().lost_samples, batch.stride) == (0, 0, stride)
        assert set(np.diff(batch.tick)) == {stride}
        assert np.diff(batch.time_s) == pytest.approx(0.005 * stride, abs=1e-4)
        assert len(batch) > 320 / stride


def test_a_thinned_recording_counts_no_sample_as_lost(tmp_path):
    with running(small_table(), config={"link": {"uart": 0, "tx": 0, "rx": 1, "baud": 9600}}) as robot:
        summary = record(robot, tmp_path / "slow.csv", 1.8)
    assert (summary.samples, summary.lost, read_recording(tmp_path / "slow.csv").lost) == (30, 0, 0)
