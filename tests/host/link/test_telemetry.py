"""The stream of samples: its cost on the line, its losses, and that it holds all that a replay needs."""

from array import array

import numpy as np
import pytest
from support.running import cells, running, small_table, ticker_of

from teeter import TeeterError
from teeter.link.channels import Channel
from teeter.link.requests import Frame, pack
from teeter.link.telemetry import Decoder
from teeter_firmware.control import tick, writes
from teeter_firmware.control.memory import Memory, Sample
from teeter_firmware.control.robot_plan import RobotPlan
from teeter_firmware.link import protocol
from teeter_firmware.records import fixed, size
from teeter_firmware.runtime.timer_state import TimerState
from teeter_firmware.units import Force


@pytest.fixture
def table():
    return small_table()


def test_every_tick_arrives_in_72_percent_of_an_esp32s_line_which_never_holds_up_a_tick(table, monkeypatch):
    with running(table, board="esp32-tb6612") as robot, robot.stream() as stream:
        robot.arm()
        stream.read(0.2)
        sizes, deliver, blocked_us = [], robot.board.port.deliver, robot.board.line.blocked_us
        monkeypatch.setattr(robot.board.port, "deliver", lambda data: (sizes.append(len(data)), deliver(data)))
        batch = stream.read(3)
        share = sum(sizes) / len(batch) * 200 / 11520
        print(f"{share:.1%} of 115200 baud")
        assert share <= 0.72
        assert len(batch) == pytest.approx(600, abs=6)
        assert batch.lost == 0
        assert np.diff(batch.time_s) == pytest.approx(0.005, abs=2e-4)
        assert robot.board.line.blocked_us == blocked_us


def test_samples_are_in_real_units(table):
    with running(table) as robot:
        robot.board.rig.world.hold(0.2)
        robot.wait(3)
        with robot.stream(["tilt", "accel_z", "battery"]) as stream:
            batch = stream.read(0.2)
        assert batch["tilt"] == pytest.approx(0.2, abs=0.05)
        assert batch["accel_z"].mean() / fixed(Force, 1) == pytest.approx(np.cos(0.2), abs=0.05)
        assert batch["battery"] == pytest.approx(11.1, abs=0.2)
        assert batch["imu_ok"].all() and not batch["armed"].any()
        with pytest.raises(TeeterError, match="Did you mean tilt"):
            robot.stream(["tlit"])
        with pytest.raises(TeeterError, match="at most 20"):
            robot.stream(list(robot.channels))


def test_a_board_with_no_table_still_samples():
    with running() as robot, robot.stream() as stream:
        assert stream.read(0.2)["accel_z"] == pytest.approx(fixed(Force, 1), rel=0.1)


@pytest.mark.parametrize("board", ["pico-tb6612", "esp32-tb6612"])
@pytest.mark.parametrize("unplugged", [False, True])
def test_the_robot_outlasts_a_host_that_stops_reading_or_goes_and_losses_are_counted(table, board, unplugged):
    with running(table, board=board) as robot, robot.stream() as stream:
        port = robot.board.port
        robot.arm()
        last = stream.read(0.2).tick[-1]
        if unplugged:
            port.unplug()
        else:
            port.buffer_bytes = 0
        robot.board.run(2.5)
        port.plug()
        port.buffer_bytes = 65536
        batch, status = stream.read(1), robot.status()
        assert (status.armed, status.late_ticks) == (True, 0)
        assert batch.lost == batch.tick[-1] - last - len(batch) > 300
        assert board.startswith("esp") or status.lost_samples == pytest.approx(batch.lost, abs=12)


def test_the_wrap_of_the_clock_and_of_the_tick_count_changes_nothing(table):
    with running(table, start_ticks_us=2**30 - 1_200_000) as robot:
        ticker_of(robot.board).shared[TimerState.ticks] = 2**30 - 100
        with robot.stream() as stream:
            robot.arm()
            batch, status = stream.read(1.5), robot.status()
        assert batch.time_s[0] < 2**30 / 1e6 < batch.time_s[-1]
        assert batch.tick[0] < 2**30 < batch.tick[-1]
        assert set(np.diff(batch.tick)) == {1}
        assert np.diff(batch.time_s) == pytest.approx(0.005, abs=1e-4)
        assert (status.armed, status.late_ticks, status.lost_samples) == (True, 0, 0)


def test_snapshot_samples_and_events_repeat_two_runs_bit_for_bit(table):
    with running(table, board="esp32-tb6612") as robot, robot.stream(snapshot=True) as stream:
        for run in range(2):
            robot.board.rig.stand_up()
            robot.wait(0.3)
            robot.arm()
            robot.update({"epsilon": 0.1, "alpha": 0.1 * (run + 1)})
            robot.drive(0.1, 0.5)
            robot.wait(0.7)
            robot.stop()
            robot.board.rig.stand_up()
            robot.status()
        batch, final = stream.read(0.2), robot.peek_table()
    assert (batch.tick[0], batch.lost, batch.events_lost) == (stream.snapshot.tick, 0, 0)
    mem, buffer = Memory(array("i", stream.snapshot.mem)), bytearray(stream.snapshot.table)
    words, halves = RobotPlan(buffer), memoryview(buffer).cast("H")
    for index, number in enumerate(batch.tick):
        for event in (event for event in batch.events if event.tick == number):
            writes.apply(mem, words, event.address, event.value)
        for name in list(stream.channels)[: size(Sample)]:
            mem[stream.channels[name].slot] = batch.raw[name][index]
        tick.step(mem, words, halves)
        tick.finish(mem, words, halves)
        assert (mem.state.tilt, mem.run.duty[0]) == (batch.raw["tilt"][index], batch.raw["duty_left"][index])
    assert cells(buffer) == cells(final) != cells(table)


def test_the_decoder_counts_lost_events_and_ignores_repeated_frames():
    def samples(first, events_sent):
        words = np.array([0, 0, 5000 * first, 700, 0, 65535], "<u2")
        return Frame(protocol.SAMPLES, events_sent, first, words.tobytes())

    event = Frame(protocol.EVENTS, 0, 0, pack(1, writes.ARM, 0))
    decoder = Decoder([Channel("tilt", "rad", 0.5, signed=True)], 0, 0)
    batch = decoder.decode([samples(0, 0), event, event, samples(1, 1), samples(0, 0), samples(4, 3)])
    assert (list(batch.tick), batch.lost, batch.events_lost) == ([0, 1, 4], 2, 2)
    assert batch.events == [(1, writes.ARM, 0)]
    assert list(batch["tilt"]) == [-0.5] * 3
    assert len(decoder.decode([])) == 0
