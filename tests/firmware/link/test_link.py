"""Frames, numbering, and a line that corrupts, cuts, repeats and drops them."""

import zlib
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.running import board_with, grown, running, small_table

import teeter
from teeter import TeeterError
from teeter.link import LinkError
from teeter.link.requests import Frame, Link, Refusal, Splitter, pack, wire
from teeter_firmware.link import frames, protocol

payloads = st.one_of(
    st.binary(max_size=frames.MAX_PAYLOAD),
    st.lists(st.sampled_from([0, 2, 3, 254, 255]), max_size=frames.MAX_PAYLOAD).map(bytes),
    st.tuples(st.integers(0, 231), st.integers(0, 231), st.sampled_from(b"\2\3")).map(
        lambda cut: (b"a" * cut[0] + bytes([cut[2]]) + b"b" * cut[1])[: frames.MAX_PAYLOAD]
    ),
)
any_frames = st.builds(Frame, st.integers(0, 255), st.integers(0, 255), st.integers(0, 65535), payloads)
CHATTER = b"ets Jul 29 2019 12:21:46\r\nrst:0x1 (POWERON_RESET),boot:0x13\r\nMicroPython v1.29.0\r\n>>> "


@pytest.fixture
def table():
    return small_table()


@given(any_frames)
def test_a_frame_comes_back_fits_the_ring_and_holds_no_ctrl_c(frame):
    line = wire(frame)
    assert Splitter().feed(line) == [frame]
    assert 3 not in line
    assert len(line) <= min(len(frame.payload) + 12, frames.MAX_WIRE) < 259


@given(payloads)
def test_the_checksum_is_the_standard_crc_32(payload):
    body = bytearray(4) + payload + bytes(12)
    frames.encode(body, len(payload), bytearray(frames.MAX_WIRE))
    assert body[4 + len(payload) :][:4] == zlib.crc32(bytes(4) + payload).to_bytes(4, "little")


@given(st.lists(st.tuples(st.binary(max_size=600), any_frames), max_size=4), st.integers(1, 300))
def test_frames_are_found_among_any_junk_however_the_bytes_arrive(parts, step):
    data, splitter = b"".join(junk + wire(frame) for junk, frame in parts), Splitter()
    found = [frame for at in range(0, len(data), step) for frame in splitter.feed(data[at : at + step])]
    assert found == [frame for _, frame in parts]


@given(any_frames, st.data())
def test_a_changed_byte_never_gives_another_frame(frame, data):
    line = bytearray(wire(frame))
    line[data.draw(st.integers(0, len(line) - 1))] ^= data.draw(st.integers(1, 255))
    assert Splitter().feed(bytes(line) + b"\2") in ([], [frame])


@given(st.integers(-(2**31), 2**31 - 1), st.integers(0, 57))
def test_words_are_little_endian_and_signed(value, index):
    frame = bytearray(frames.FRAME_BYTES)
    assert frames.put_word(frame, index, value) == 4 * index + 4
    assert frame[4 + 4 * index :][:4] == pack(value)
    assert frames.word(frame, index) == value


def spoiled(random, line):
    """Never whole, and never Ctrl-C, which is meant to end the firmware."""
    body = bytearray(line[1:-1])
    at = random.randrange(len(body))
    match random.randrange(5):
        case 0:
            body[at] ^= 1 << random.randrange(8)
        case 1:
            body[at : at + 4] = random.randbytes(random.randint(1, 6))
        case 2:
            del body[at:]
        case 3:
            del body[at]
        case 4:
            body = bytearray(random.choice([CHATTER, random.randbytes(random.randrange(300))]))
    junk = bytes(body).replace(b"\3", b"\xf3") + random.choice([b"\2", b""]) + b"?"
    return spoiled(random, line) if line[1:-1] in junk else b"\2" + junk


def test_corrupt_cut_and_repeated_frames_carry_out_nothing(table, count):
    """All of them are stop or a change of alpha: spoiled ones with the number that is due, and sound old ones."""
    random = Random(0)
    with running(table) as robot:
        link, alpha = robot.link, robot.parameter("alpha").address
        requests, old = [(protocol.STOP, b""), (protocol.SET, pack(robot.description.edition, alpha, 32768))], []
        for kind, payload in requests:
            old.append(wire(Frame(kind, 0, link.ask(kind, payload).number, payload)))
        robot.set("alpha", 0.01)
        robot.arm()
        for _ in range(count(2000, 100_000) // 100):
            last = link.ask(protocol.STATUS).number
            due = [wire(Frame(kind, 0, (last + 1) % 65536, payload)) for kind, payload in requests]
            for _ in range(100):
                link.port.write(random.choice(old) if random.random() < 0.2 else spoiled(random, random.choice(due)))
            robot.board.run_until(lambda: not link.port.out_waiting, 10)
            assert robot.get("alpha") == 0.01
        status = robot.status()
        assert status.armed
        assert status.late_ticks == 0
        assert status.bad_frames > count(2000, 100_000) // 2


def test_a_repeat_is_answered_again_but_not_carried_out_again(table):
    with running(table) as robot:
        repeat = wire(Frame(protocol.ARM, 0, robot.link.ask(protocol.ARM).number))
        robot.board.run(0.3)
        robot.board.rig.world.hold(1.2)
        robot.board.run(1.5)
        robot.board.rig.stand_up()
        robot.board.run(3)
        robot.board.port.write(repeat)
        robot.board.run(0.1)
        assert [frame.flag for frame in Splitter().feed(robot.board.port.read(999))] == [protocol.DONE]
        assert (robot.status().armed, robot.status().blockers) == (False, [])


def test_sound_frames_with_senseless_contents_are_refused(table):
    random = Random(1)
    with running(table) as robot:
        before = robot.download()
        kinds = [
            kind
            for kind in range(3, 30)
            if kind not in (protocol.ARM, protocol.SET, protocol.SAVE, protocol.START_OVER)
        ]
        refused = 0
        for _ in range(600):
            words = [random.choice([-(2**31), -1, 0, 1, 3, 64, 2**31 - 1]) for _ in range(random.randrange(4))]
            try:
                kind = random.choice(kinds)
                flag = random.randrange(2) * (kind != protocol.DRIVE)  # which would ask for no reply
                robot.link.ask(kind, pack(*words) + b"x" * (random.random() < 0.1), flag)
            except Refusal:
                refused += 1
        assert refused > 300
        assert teeter.connect(robot.board).download() == before


def test_an_upload_survives_a_line_that_loses_and_repeats_in_both_directions(table, monkeypatch):
    random, new = Random(2), grown(table, len(table) + 4000)
    with running(board="esp32-tb6612") as robot:
        port, lines = robot.board.port, []
        write, deliver = port.write, port.deliver
        monkeypatch.setattr(port, "write", lambda data: lines.append(write(data * random.choice([0, *[1] * 8, 2]))))
        monkeypatch.setattr(port, "deliver", lambda data: deliver(data[random.random() < 0.01 :]))
        robot.upload(new)
        assert robot.download() == new
        assert 0 in lines


def test_48_kb_reach_an_esp32_in_8_s_without_overflowing_its_ring(table):
    new = grown(table, 48 * 1024)
    with running(table, board="esp32-tb6612") as robot:
        start = robot.time
        robot.upload(new)
        print(f"upload: {robot.time - start:.2f} s")
        assert robot.time - start <= 8
        assert robot.board.line.dropped_bytes == 0
        assert robot.board.files["/teeter/2-start.table"] == new


def test_the_link_can_be_a_second_uart_and_the_console_still_answers(table):
    radio = {"link": {"uart": 1, "tx": 13, "rx": 14, "baud": 57600}}
    with running(table, board="esp32-tb6612", config=radio) as robot:
        assert robot.board.port is not robot.board.console
        robot.set("alpha", 0.25)
        console = Link(robot.board.console, robot.board)
        console.begin()
        assert console.ask(protocol.GET, pack(robot.parameter("alpha").address)).words[0] == 8192
        assert robot.get("alpha") == 0.25


def test_the_client_follows_a_board_that_restarts_but_a_stream_says_so(table):
    with running(table) as robot:
        robot.set("alpha", 0.25)
        stream = robot.stream()
        robot.board.reset()
        assert robot.get("alpha") != 0.25
        with pytest.raises(LinkError, match="restarted"):
            stream.read(0.1)


def test_a_board_at_the_prompt_is_started_again(table):
    with running(table, scripts=True) as robot:
        robot.board.port.write(b"\3")
        assert robot.board.run_until(lambda: robot.board.at_repl, 1)
        assert robot.status().table_bytes == len(table)
        robot.board.exceptions.clear()


def test_a_pulled_cable_and_a_silent_board_are_named(table):
    with running(table) as robot:
        robot.board.port.unplug()
        with pytest.raises(LinkError, match="Check its cable"):
            robot.status()
        robot.board.port.plug()
        robot.board.hang()
        with pytest.raises(LinkError, match="stopped answering"):
            robot.status()


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"installed": False}, "no Teeter answers.*teeter flash"),
        ({"files": {"/main.py": b"import time\nwhile True: print('hello'); time.sleep(1)"}}, "no Teeter answers"),
        ({"files": {"/teeter/board.json": b"{}"}}, "does not start.*KeyError.*teeter flash"),
    ],
)
def test_a_board_without_a_working_teeter_gets_advice(options, advice):
    with board_with(scripts=True, **options) as board, pytest.raises(TeeterError, match=advice):
        teeter.connect(board)


def test_another_protocol_is_refused_with_advice(monkeypatch):
    with running() as robot:
        monkeypatch.setattr(protocol, "PROTOCOL", protocol.PROTOCOL - 1)
        with pytest.raises(TeeterError, match=r"protocol \d.*this program is older.*teeter flash"):
            teeter.connect(robot.board)
