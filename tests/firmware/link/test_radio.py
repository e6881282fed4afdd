"""Wi-Fi on the sim board: who gets in, and that no client can topple the robot or keep a stop from it."""

import json
from random import Random

import pytest
from support.radio import BOARDS, KEY, SECRETS, call, join, load_page, message, on_the_air, request, upgrade

import teeter
from teeter import TeeterError
from teeter.page import PAGE, page_files
from teeter_firmware.link import protocol


@pytest.mark.parametrize("name", BOARDS)
def test_it_is_its_own_access_point_with_a_password_and_again_after_a_soft_reset(name):
    with on_the_air(name) as board:
        for _ in range(2):
            assert board.air.access_point == (SECRETS.name, SECRETS.password)
            assert join(board).ip_address() == "192.168.4.1"
            board.soft_reset()
            board.run(0.6)


@pytest.mark.parametrize("secrets", [b"", b"[]", json.dumps({"name": "teeter-a", "key": KEY, "password": ""}).encode()])
def test_without_sound_secrets_there_is_no_network_and_the_robot_still_runs(secrets):
    with on_the_air(files={"/teeter/radio.json": secrets}) as board, teeter.connect(board) as robot:
        robot.arm()
        assert board.air.access_point is None
        with pytest.raises(TeeterError, match="Wi-Fi is off"):
            robot.ip_address()


@pytest.mark.parametrize("name", BOARDS)
def test_it_balances_through_a_failed_join_and_joins_when_the_network_is_back(name):
    with on_the_air(name, network="home") as board, teeter.connect(board) as cable:
        board.air.networks["home"] = "another password"
        cable.arm()
        board.run(1.5)
        assert (cable.ip_address(), board.air.access_point) == (None, None)
        board.air.networks["home"] = SECRETS.password
        assert board.run_until(lambda: board.stack.chip.joined, 17)
        status = join(board).status()
        assert (status.armed, status.late_ticks) == (True, 0)


@pytest.mark.parametrize("name", BOARDS)
def test_it_joins_a_network_that_has_only_wpa3_before_flash_gives_up(name):
    with on_the_air(name, network="home") as board:
        board.air.wpa3_only.add("home")
        board.reset()
        assert board.run_until(lambda: board.stack.chip.joined, 10)


def test_only_the_key_opens_a_websocket_and_only_from_the_robots_own_page():
    refused = [
        upgrade(key=None, ticket=None),
        upgrade(key="x" * 20),
        upgrade(key=KEY[:-1]),
        upgrade(key=KEY + "k"),
        upgrade(Origin="http://example.test"),
        upgrade(Origin="null"),
        request(Key=KEY[::2]),
        upgrade(Origin="http://192.168.4.1.example.test"),
    ]
    with on_the_air() as board:
        for attempt in refused:
            connection, head, body = call(board, attempt + message(protocol.BEGIN, 1) + message(protocol.ARM, 2))
            assert (head.split()[1], body, connection.board_closed) == ("403", b"", True)
        for path in ("/teeter/radio.json", "/../main.py", "/page.html"):
            assert call(board, request(path))[1].split()[1] == "404"
        assert not teeter.connect(board).status().armed and " 200 " in call(board, request(Key=KEY))[1]
        _, head, _ = call(board, upgrade(Origin="http://192.168.4.1", Cookie="c" * 2000))
        assert "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=" in head  # the example in RFC 6455


def vanishes_while_streaming(board, random):
    for _ in range(2):
        client = join(board)
        client.stream()
        board.stack.sockets[-1].connection.vanished = True


def never_reads(board, random):
    connection, _, _ = call(board, upgrade())
    connection.send(message(protocol.BEGIN, 1) + message(protocol.STREAM, 2, *range(15)))


def floods_with_requests(board, random):
    connection, _, _ = call(board, upgrade())
    connection.send(message(protocol.BEGIN, 1) + b"".join(message(protocol.STATUS, n) for n in range(2, 1500)))
    assert board.run_until(lambda: connection.board_closed, 1)


def sends_nonsense(board, random):
    fixed = [b"\x82\xff" + b"\xff" * 12, b"\x82\x04abcdefgh", b"\x81\x80abcd", b"\x02\x84" + bytes(8), b"\x82\x80abcd"]
    for junk in [*fixed, random.randbytes(900)]:
        connection, _, _ = call(board, upgrade())
        connection.send(junk)
        assert board.run_until(lambda: connection.board_closed, 0.2)  # noqa: B023


def dawdles_at_the_door(board, random):
    for _ in range(3):
        board.air.dial().send(b"GET / HTTP/1.1\r\nHo")


def floods_the_door(board, random):
    for _ in range(40):
        board.air.dial().send(random.choice([request(), random.randbytes(3000), upgrade(key="wrong")]))


def runs_out_of_memory(board, random):
    for before in range(6):
        board.air.dial().send(upgrade())
        board.run(0.005 * before)
        board.stack.failures.append(MemoryError())
        board.run(0.1)


TROUBLES = [
    vanishes_while_streaming,
    never_reads,
    floods_with_requests,
    sends_nonsense,
    dawdles_at_the_door,
    floods_the_door,
    runs_out_of_memory,
]


@pytest.mark.parametrize("trouble", TROUBLES)
def test_a_bad_client_neither_topples_it_nor_holds_up_a_stop(trouble, count):
    for seed in range(count(1, 2)):
        with on_the_air(BOARDS[(seed + TROUBLES.index(trouble)) % 2], seed=seed) as board, join(board) as good:
            good.arm()
            trouble(board, Random(seed))
            good.wait(1.5)
            status = good.status()
            assert (status.armed, status.late_ticks, board.stack.blocked_us) == (True, 0, 0)
            start = board.time
            good.stop()
            assert board.time - start < 0.03
            assert not board.rig.live


def test_a_stop_gets_through_from_a_newcomer_and_from_the_client_that_lost_its_seat_to_it():
    with on_the_air() as board:
        quietest, *others = (join(board) for _ in range(3))
        for client in others:
            client.status()
        for _ in range(4):
            dawdles_at_the_door(board, None)
        for stopper in (lambda: join(board), lambda: quietest):
            board.rig.stand_up()
            assert board.run_until(lambda: abs(board.rig.world.tilt) < 0.01, 1)
            with teeter.connect(board) as cable:
                while cable.status().blockers:
                    cable.wait(0.2)
                cable.arm()
            start = board.time
            stopper().stop()
            assert board.time - start < 1.5 and not board.rig.live
        assert quietest.link.sessions == 2


def test_a_stop_counts_even_if_its_client_hangs_up_at_once():
    with on_the_air() as board, teeter.connect(board) as cable:
        cable.arm()
        connection, _, _ = call(board, upgrade())
        connection.send(message(protocol.BEGIN, 1) + message(protocol.STOP, 2))
        connection.close()
        board.run(0.03)
        assert not board.rig.live


def test_with_psram_the_radio_leaves_garbage_collection_on():
    with on_the_air("esp32s3-tb6612") as board:
        calls = []
        board.chip = board.chip._replace(free_heap=8_000_000)
        board.soft_reset()
        vars(board.loader.built_in["gc"]).update(disable=lambda: calls.append("disable"))
        with join(board) as robot:
            robot.wait(0.3)
            robot.arm()
            robot.wait(0.1)
        assert not calls


def test_a_fourth_client_never_takes_the_seat_of_the_one_that_drives():
    with on_the_air() as board:
        driver, *others = (join(board) for _ in range(3))
        driver.arm()
        driver.drive(0.1, 0)
        seat = board.stack.sockets[0].connection
        for client in others:
            client.status()
        assert join(board).status().armed and not seat.board_closed


def test_a_quiet_drive_command_is_answered_only_if_it_is_refused():
    with on_the_air() as board, teeter.connect(board) as cable:
        cable.arm()
        page, _, _ = call(board, upgrade())
        page.send(message(protocol.BEGIN, 40_000))  # a page numbers on from its last connection
        board.run(0.02)
        page.to_client.clear()
        page.send(message(protocol.DRIVE, 40_001, 1000, 0, flag=1))
        board.run(0.02)
        with pytest.raises(TeeterError, match="driving"):
            cable.drive(0.1, 0)
        assert not page.to_client
        page.send(message(protocol.DRIVE, 40_002, 1 << 20, 0, flag=1))
        board.run(0.02)
        assert page.to_client[2:4] == bytes([protocol.REPLY + protocol.DRIVE, protocol.OUT_OF_RANGE])


@pytest.mark.parametrize("gap_s", [0, 0.004])
def test_an_esp32_sends_the_page_whole_and_no_faster_than_its_mailbox_takes_the_answers(gap_s):
    with on_the_air("esp32-tb6612") as board:
        start = board.time
        page = load_page(board, KEY, 0.04 - 4 * gap_s, gap_s)
        assert page == page_files()[PAGE] and len(page) / (board.time - start) > 15_000
