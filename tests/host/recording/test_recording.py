"""Recordings: both formats, other programs' readers, and every way in which one can be cut short."""

import csv
import json
import socket
import subprocess
import sys
import tracemalloc
from contextlib import closing, nullcontext, suppress

import numpy as np
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st
from mcap.data_stream import ReadDataStream
from mcap.exceptions import EndOfFile
from mcap.reader import NonSeekingReader, make_reader
from mcap.records import Chunk, MessageIndex
from mcap.writer import CompressionType, Writer
from mcap_ros2.decoder import DecoderFactory
from support.recordings import batch_of, halves, write

import teeter
from teeter import TeeterError
from teeter.link.telemetry import Event
from teeter.recording import read_recording
from teeter.recording.forwarding import Forwarder
from teeter.recording.recorder import record
from teeter_sim.board.serve import Server


@pytest.fixture
def robot():
    with teeter.connect("sim") as client:
        yield client


def listener():
    server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    server.bind(("127.0.0.1", 0))
    server.settimeout(120)
    return server


def test_it_holds_what_the_board_sent(recorded):
    path, batches = recorded
    recording = read_recording(path)
    assert (len(recording), recording.lost, recording.header.period_s) == (400, 0, 0.005)
    for name in batches[0].raw:
        assert np.array_equal(recording.raw[name], np.concatenate([batch.raw[name] for batch in batches])[:400])
    assert np.allclose(recording.time_s, np.concatenate([batch.time_s for batch in batches])[:400], atol=1e-9, rtol=0)
    assert recording.events == [event for batch in batches for event in batch.events]
    assert recording.channels["tilt"].unit == "rad" and recording.header.parameters["mount_z"] == "+z"


def test_the_reference_reader_decodes_it_by_its_own_schema(recorded):
    recording = read_recording(recorded[0])
    with recorded[0].open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        samples = list(reader.iter_decoded_messages("/samples"))
        assert [each.decoded_message.tick for each in samples] == recording.tick.tolist()
        assert [each.decoded_message.tilt for each in samples] == recording["tilt"].tolist()
        assert np.allclose([each.message.log_time / 1e9 for each in samples], recording.time_s)
        assert samples[0].channel.metadata["speed"] == "m/s"
        said = [json.loads(message.data)["what"] for *_, message in reader.iter_messages("/writes")]
        assert "arm" in said and "alpha = 0.25" in said
        assert {each.name: each.data for each in reader.iter_attachments()}["table"] == recording.header.snapshot.table
        summary = reader.get_summary()
        assert summary.statistics.message_count == 400 + len(said)
        assert summary.statistics.chunk_count == len(summary.chunk_indexes) > 1
        for index in summary.chunk_indexes:  # by which Foxglove seeks
            file.seek(index.message_index_offsets[1] + 9)
            entries = MessageIndex.read(ReadDataStream(file)).records
            file.seek(index.chunk_start_offset + 9)
            data = zstandard.decompress(Chunk.read(ReadDataStream(file)).data)
            assert [data[at + 15 : at + 23] for _, at in entries] == [ns.to_bytes(8, "little") for ns, _ in entries]


@pytest.mark.parametrize("options", [{"compression": CompressionType.LZ4, "chunk_size": 5000}, {"use_chunking": False}])
def test_it_is_read_the_same_after_another_tool_has_rewritten_it(recorded, tmp_path, options):
    with recorded[0].open("rb") as source, (tmp_path / "copy.mcap").open("wb") as target:
        reader, writer = make_reader(source), Writer(target, **options)
        writer.start()
        summary = reader.get_summary()
        ids = {}
        for channel in reversed(summary.channels.values()):
            schema = summary.schemas[channel.schema_id]
            schema_id = writer.register_schema(schema.name, schema.encoding, schema.data)
            ids[channel.id] = writer.register_channel(channel.topic, channel.message_encoding, schema_id)
        for _, channel, message in reader.iter_messages():
            writer.add_message(ids[channel.id], message.log_time, message.data, message.publish_time)
        for metadata in reader.iter_metadata():
            writer.add_metadata(metadata.name, metadata.metadata)
        writer.finish()
    original, copy = read_recording(recorded[0]), read_recording(tmp_path / "copy.mcap")
    assert np.array_equal(copy["td_error"], original["td_error"]) and copy.events == original.events


@pytest.mark.parametrize("suffix", [".mcap", ".csv"])
@settings(max_examples=25)
@given(st.lists(st.lists(st.tuples(st.integers(1, 3), st.integers(0, 65535)), min_size=1, max_size=9), max_size=5))
def test_any_samples_and_gaps_come_back(tmp_path_factory, suffix, blocks):
    steps, values = np.array([pair for block in blocks for pair in block], int).reshape(-1, 2).T
    tick, ends = 2**30 + np.cumsum(steps), np.cumsum([len(block) for block in blocks])[:-1].astype(int)
    batches = map(batch_of, np.split(tick, ends), np.split(values, ends))
    recording = read_recording(write(tmp_path_factory.getbasetemp() / f"any{suffix}", batches))
    assert recording.tick.tolist() == tick.tolist()
    assert np.rint(recording["tilt"] * 2**14).tolist() == (values - 32768).tolist()
    assert np.rint(recording["battery"] * 1000).tolist() == values.tolist()
    assert recording.lost == (steps[1:] - 1).sum()
    assert len(recording.stretches()) == 1 + np.count_nonzero(steps[1:] > 1)


def test_a_write_waits_for_the_sample_of_its_tick(tmp_path):
    events = [Event(1, 9, 5), Event(1, 10, -5), Event(3, 26, 0)]
    path = write(tmp_path / "a.mcap", [batch_of([0, 1], events=events), batch_of([2, 3])])
    assert read_recording(path).events == events
    with path.open("rb") as file:
        times = [message.log_time for *_, message in NonSeekingReader(file).iter_messages(log_time_order=False)]
    assert times == [7_000_000_000 + 5_000_000 * tick for tick in (0, 1, 1, 1, 2, 3, 3)]


def test_samples_that_the_host_missed_are_marked(robot, tmp_path):
    reads = iter(range(1000))

    def look_away_once(batch):
        if next(reads) == 5:
            robot.board.port.buffer_bytes = 0
            robot.board.run(1.0)
            robot.board.port.buffer_bytes = 65536

    summary = record(robot, tmp_path / "a.csv", 3, arm=True, each_batch=look_away_once)
    with (tmp_path / "a.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    ticks, lost = ([int(row[name]) for row in rows] for name in ("tick", "lost"))
    assert lost[1:] == (np.diff(ticks) - 1).tolist() and sum(lost) == summary.lost > 50
    assert {"time [s]", "tilt [rad]", "speed [m/s]"} < rows[0].keys()


def test_a_pulled_cable_leaves_a_whole_file(robot, tmp_path):
    began, seen = robot.time, []

    def pull(batch):
        seen.extend(batch.tick)
        if robot.time > began + 1.3:
            robot.board.port.unplug()

    summary = record(robot, tmp_path / "a.mcap", 60, each_batch=pull)
    assert "cable" in summary.cut_off
    assert read_recording(tmp_path / "a.mcap").tick.tolist() == seen


def test_a_board_that_restarts_ends_the_recording(robot, tmp_path):
    began = robot.time
    summary = record(robot, tmp_path / "a.csv", 60, each_batch=lambda batch: len(batch) and robot.board.reset())
    assert "restarted" in summary.cut_off and robot.time < began + 20


@pytest.mark.parametrize(("name", "how"), [("a.mcap", "kill"), ("a.csv", "kill"), ("a.mcap", "terminate")])
def test_a_killed_recording_opens_up_to_its_last_second(robot, tmp_path, name, how):
    with Server(robot.board) as server, listener() as udp:
        arguments = ["-o", name, "--port", server.url, "--udp", str(udp.getsockname()[1])]
        with subprocess.Popen([sys.executable, "-m", "teeter", "record", *arguments], cwd=tmp_path) as process:
            try:
                last = [json.loads(udp.recv(4096)) for _ in range(350)][-1]
            finally:
                getattr(process, how)()
    recording = read_recording(tmp_path / name)
    assert recording.time_s[-1] > last["timestamp"] - 1
    if name.endswith("mcap"):
        with (tmp_path / name).open("rb") as file:
            streamed = []
            with suppress(EndOfFile) if how == "kill" else nullcontext():
                for message in NonSeekingReader(file).iter_messages("/samples", log_time_order=False):
                    streamed.append(message)
            assert len(streamed) == len(recording)
            file.seek(0)
            assert how == "kill" or (process.returncode == 0 and make_reader(file).get_summary().chunk_indexes)


@pytest.mark.parametrize("suffix", [".mcap", ".csv"])
def test_a_file_cut_at_any_byte_gives_the_samples_before_the_cut(tmp_path, suffix, count):
    data = write(tmp_path / f"whole{suffix}", halves(4)).read_bytes()
    whole, lengths = read_recording(tmp_path / f"whole{suffix}"), []
    for cut in np.linspace(0, len(data), count(150, len(data))).astype(int):
        (tmp_path / "cut").write_bytes(data[:cut])
        try:
            part = read_recording(tmp_path / "cut")
        except TeeterError:
            assert cut < 1500
            continue
        assert np.array_equal(part["tilt"], whole["tilt"][: len(part)]) if len(part) else cut < len(data) / 2
        lengths.append(len(part))
    assert lengths == sorted(lengths) and {100, 200, 300, 400} & {*lengths} and lengths[-1] == 400


def test_a_flipped_bit_never_gives_wrong_samples(tmp_path, count):
    data = write(tmp_path / "whole.mcap", halves(3)).read_bytes()
    whole, shortened = read_recording(tmp_path / "whole.mcap"), 0
    for bit in np.random.default_rng(0).integers(0, 8 * len(data), count(300, 20000)):
        damaged = bytearray(data)
        damaged[bit // 8] ^= 1 << bit % 8
        (tmp_path / "bad.mcap").write_bytes(damaged)
        try:
            part = read_recording(tmp_path / "bad.mcap")
        except TeeterError:
            continue
        assert np.array_equal(part["tilt"], whole["tilt"][np.isin(whole.tick, part.tick)])
        shortened += len(part) < 300 and bool(part.damage)
    assert shortened > 10


@pytest.mark.parametrize("suffix", [".mcap", ".csv"])
def test_memory_holds_no_samples(tmp_path, suffix, count):
    minutes, used = count(1, 30), []

    def batches():
        for number, batch in enumerate(halves(120 * minutes + 40)):
            if number % (120 * minutes) == 39:
                used.append(tracemalloc.get_traced_memory()[0])
            yield batch

    tracemalloc.start()
    try:
        write(tmp_path / f"long{suffix}", batches())
    finally:
        tracemalloc.stop()
    assert used[1] - used[0] < 100_000 * minutes  # the index of chunks; a minute's samples alone are 500 KB


def test_udp_carries_one_json_object_for_each_sample():
    with listener() as udp, closing(Forwarder(f"127.0.0.1:{udp.getsockname()[1]}")) as forwarder:
        forwarder.send(batch_of([4, 5], [40960, 11100]))
        first, second = json.loads(udp.recv(4096)), json.loads(udp.recv(4096))
    assert first == {"timestamp": 7.02, "tick": 4, "tilt": 0.5, "battery": 40.96, "armed": 0}
    assert second["battery"] == 11.1


@pytest.mark.parametrize("address", ["", "0", "65536", "127.0.0.1", "127.0.0.1:port"])
def test_a_bad_udp_address_is_explained(address):
    with pytest.raises(TeeterError, match="HOST:PORT"):
        Forwarder(address)


def test_nothing_is_overwritten_unless_asked_nor_by_a_recording_that_cannot_start(robot, tmp_path):
    path = tmp_path / "a.mcap"
    path.write_text("precious")
    with pytest.raises(TeeterError, match="already exists"):
        record(robot, path, 0.1)
    with pytest.raises(TeeterError, match="Did you mean tilt"):
        record(robot, path, 0.1, channels=["tlt"], overwrite=True)
    assert path.read_text() == "precious"
    assert not record(robot, path, 0.1, channels=["heading"], overwrite=True).replayable
    assert len(read_recording(path)["heading"]) == 20


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-o", "a.txt"], ".mcap or .csv"),
        (["-o", "no/a.csv"], "no folder"),
        (["-o", "a.csv", "--seconds", "nan"], "more than 0"),
        ([], "-o FILE"),
    ],
)
def test_the_command_refuses_bad_arguments(teeter, arguments, cause):
    done = teeter("record", "--port", "sim", *arguments)
    assert done.returncode and cause in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.rstrip("\n"),
        lambda text: "My first run\n\n" + text,
        lambda text: "notes," + text.rstrip().replace("\n", '\n"pushed, hard",'),
        lambda text: text.replace("\n", ",what happened?\n", 1).replace(",1\n", ",1,fell\n", 3),
        lambda text: text + ",,,\n\n",
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t").upper(),
        lambda text: "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines()),
    ],
)
def test_a_csv_reads_the_same_once_a_spreadsheet_has_saved_it(tmp_path, resave):
    path = write(tmp_path / "a.csv", halves(1))
    clean = read_recording(path)
    path.write_bytes(resave(path.read_text()).encode())
    assert np.array_equal(read_recording(path)["tilt"], clean["tilt"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "neither MCAP nor"),
        (bytes(range(256)) * 40, "neither MCAP nor"),
        (b"time [s],tick,format\n1,1,1\n#N/A,2,1\n", "plain numbers"),
        (b"time [s];tick;format\n0,5;1.024;1\n", "thousands"),
        (b'time [s],tick,accel_z,format\n1,1,"8,192",1\n', "plain numbers"),
        (b"time [s],tick,format\n1,1,2\n", "format 2"),
        (b"time [s],tick,format\n1,one,1\n", "plain numbers"),
        (b"time [s],tick,format\n1,2,1\n0,1,1\n", "do not rise"),
        (b"\x89MCAP0\r\n", "not a whole recording by Teeter"),
    ],
)
def test_other_files_are_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "a").write_bytes(content)
    with pytest.raises(TeeterError, match=cause):
        read_recording(tmp_path / "a")


def test_a_later_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("teeter.recording.mcap_format.FORMAT", 2)
        write(tmp_path / "a.mcap", halves(1))
    with pytest.raises(TeeterError, match="format 2"):
        read_recording(tmp_path / "a.mcap")
