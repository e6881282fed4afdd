"""Tables and settings in flash: refusals, copies, rollback, wear and power cuts."""

import json
from contextlib import suppress
from random import Random

import pytest
from support.running import SETTINGS, board_with, cells, edited, grown, keeper_of, learn, running, small_table

import teeter
from teeter import TeeterError
from teeter.agent.table import Table
from teeter.link.requests import Refusal, pack
from teeter.link.transfers import send
from teeter_firmware.agent.plan import BICYCLE, Plan
from teeter_firmware.control.history import History
from teeter_firmware.link import protocol


@pytest.fixture
def table():
    return small_table()


def other(table, number=1):
    return edited(table, {Plan.epsilon: 100 + number})


def after_reset(robot):
    robot.board.reset()
    return robot.download()


def test_an_uploaded_table_and_what_it_learns_outlast_a_reset(table):
    with running() as robot:
        robot.upload(table)
        assert after_reset(robot) == table
        learned = learn(robot)
        assert cells(learned) != cells(table)
        assert after_reset(robot) == learned


def test_learning_is_saved_after_a_fall_with_no_host_and_never_while_the_motors_run(table):
    with running(table) as robot:
        board = robot.board
        robot.arm()
        operations = board.flash.operations
        board.run(1)
        board.rig.world.hold(1.3)
        assert board.run_until(lambda: board.flash.operations > operations, 5)
        assert board.time > board.rig.last_powered + 0.4
        board.run(3)
        assert cells(after_reset(robot)) != cells(table)


def test_ctrl_c_saves_what_was_learned(table):
    with running(table) as robot:
        robot.arm()
        robot.wait(0.5)
        robot.board.interrupt()
        assert robot.board.run_until(lambda: robot.board.at_repl, 5)
        assert cells(after_reset(robot)) != cells(table)
        robot.board.exceptions.clear()


def test_flash_is_spared_when_nothing_changed_and_when_runs_come_thick_and_fast(table):
    with running(table) as robot:
        keeper, flash = keeper_of(robot.board), robot.board.flash
        robot.set("learning", False)
        operations = flash.operations
        learn(robot)
        assert flash.operations == operations
        robot.set("learning", True)
        keeper.writes = 8  # of the ten that may come in quick succession
        saves = []
        for _ in range(3):
            operations = flash.operations
            latest = learn(robot)
            saves.append(flash.operations > operations)
        assert saves == [True, True, False]
        assert robot.status().unsaved
        keeper._earned_ms -= 60_000
        robot.wait(1)
        assert not robot.status().unsaved
        assert after_reset(robot) == latest


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda table: table[:900] + bytes([table[900] ^ 1]) + table[901:], "checksum"),
        (lambda table: table[:-400], "cut short"),
        (lambda table: b"name = 'kit'" * 20, "not a Teeter table"),
        (lambda table: edited(table, {Plan.version: 99}), "version 99"),
        (lambda table: edited(table, {Plan.subgoals.start: 10**6}), "outside"),
    ],
)
def test_a_bad_table_is_refused_by_the_host_and_by_the_board(table, spoil, cause):
    with running(table) as robot:
        with pytest.raises(TeeterError, match=cause):
            robot.upload(spoil(table))
        with pytest.raises(Refusal) as refusal:
            send(robot.link, spoil(table))
        assert cause in refusal.value.reply.payload.decode()
        assert robot.download() == table
        assert after_reset(robot) == table


def test_a_table_that_does_not_belong_on_this_board_leaves_the_old_one(table):
    with running(table, board="esp32-tb6612") as robot:
        with pytest.raises(TeeterError, match="room for 49152"):
            robot.upload(grown(table, 62_000))
        with pytest.raises(TeeterError, match="bicycle"):
            robot.upload(edited(table, {Plan.task: BICYCLE}))
        robot.arm()
        with pytest.raises(TeeterError, match="stop it first"):
            robot.upload(other(table))
        assert robot.status().armed
        assert robot.board.files["/teeter/1-start.table"] == table


def test_a_bicycle_table_put_in_flash_by_hand_never_arms(table):
    with running(edited(table, {Plan.task: BICYCLE})) as robot, pytest.raises(TeeterError, match="no table"):
        robot.arm()


def test_an_abandoned_upload_is_dropped(table):
    with running(table) as robot:
        robot.link.ask(protocol.UPLOAD, pack(len(table)))
        robot.link.ask(protocol.CHUNK, pack(0) + table[:200])
        assert robot.status().state == "uploading"
        robot.wait(5.5)
        assert "/teeter/draft" not in robot.board.files
        robot.arm()


def test_what_was_learned_is_kept_through_later_uploads(table):
    with running(table) as robot:
        with pytest.raises(TeeterError, match="no previous table"):
            robot.download("previous")
        learned = learn(robot)
        robot.upload(other(table, 1))
        robot.upload(other(table, 2))
        assert robot.download("previous") == learned
        newer = learn(robot)
        robot.upload(table)
        assert robot.download("previous") == newer
        assert robot.board.files["/teeter/1-learned.table"] == learned


def test_the_oldest_copies_go_when_they_outgrow_their_room(table):
    large = grown(table, 90_000)
    files = {f"/teeter/{number}-learned.table": large for number in (8, 9, 10)} | {"/teeter/11-start.table": table}
    with running(files=files) as robot:
        robot.upload(other(table))
        names = {path.removeprefix("/teeter/") for path in robot.board.files if path.endswith(".table")}
        assert names == {"9-learned.table", "10-learned.table", "11-start.table", "12-start.table"}


@pytest.mark.parametrize("size", [0, 90_000])
def test_no_number_of_uploads_deletes_the_last_good_table(table, size):
    good, unproved = (grown(other(table, number), size) for number in (1, 2))
    with running(table, files={"/teeter/1-good.table": good, "/teeter/1-learned.table": unproved}) as robot:
        for number in range(3):
            robot.upload(other(table, 3 + number))
            robot.board.files[f"/teeter/{2 + number}-learned.table"] = unproved
            assert good in robot.board.files.values()
        assert size or table in robot.board.files.values()


def start_over(robot, undo=False):
    robot.link.ask(protocol.START_OVER, flag=undo)
    return robot.download()


@pytest.mark.parametrize("has_run", [False, True])
def test_starting_over_empties_the_cells_and_can_be_undone(table, has_run):
    with running(table) as robot:
        old = learn(robot) if has_run else table
        robot.set("alpha", 0.9)
        for _ in range(2):
            empty = Table(start_over(robot))
            assert not empty.values.any() and empty.plan.alpha == Table(table).plan.alpha
            assert robot.download("previous") == old and not robot.status().progress.trials
        assert after_reset(robot) == bytes(empty) and History(keeper_of(robot.board).judge.known).novice
        assert start_over(robot, undo=True) == after_reset(robot) == old
        assert robot.download("good") == table and not History(keeper_of(robot.board).judge.known).novice


def test_starting_over_is_refused_with_no_table_no_copy_or_the_motors_on(table):
    with running() as robot:
        for undo, code in ((False, protocol.MISSING), (True, protocol.MISSING), (False, protocol.WHILE_ARMED)):
            if undo:
                robot.upload(table)
            elif code == protocol.WHILE_ARMED:
                robot.wait(0.1)
                robot.arm()
            with pytest.raises(Refusal) as refusal:
                start_over(robot, undo)
            assert refusal.value.code == code
        assert robot.status().armed and not robot.status().flash_failed


@pytest.mark.parametrize("undo", [False, True])
def test_a_power_cut_while_starting_over_loses_no_table(table, undo, count):
    learned, newer = other(table), other(table, 2)
    with running(table, files={"/teeter/1-learned.table": learned, "/teeter/2-start.table": newer}) as robot:
        board, flash, outcomes = robot.board, bytes(robot.board.flash.buffer), set()
        for operations in range(0, 100, count(4, 1)):
            board.flash.buffer[:] = flash
            after_reset(robot)
            robot.link.begin, begin = cut_off, robot.link.begin
            board.flash.cut_power_after(operations)
            with suppress(CutOff):
                robot.link.ask(protocol.START_OVER, flag=undo)
                operations = None
            board.flash.cut_power_after(None)
            robot.link.begin = begin
            outcomes.add(after_reset(robot) if undo else cells(after_reset(robot)))
            assert {table, learned, newer} <= set(board.files.values())
            if operations is None:
                break
        old, new = (newer, learned) if undo else (cells(table), b"\0\x80" * (len(cells(table)) // 2))
        assert {new} <= outcomes <= {old, new} and operations is None


def test_a_damaged_table_in_flash_gives_way_to_the_one_before(table):
    with running(table, files={"/teeter/1-learned.table": other(table)[:-1] + b"?"}) as robot:
        assert robot.download() == table


def test_only_saved_parameters_outlast_a_reset(table):
    with running(table) as robot:
        robot.update({"alpha": 0.125, "balance_point": -0.05, "motors_swapped": False})
        robot.save()
        robot.update({"alpha": 0.5, "balance_point": 0.01})
        learned = learn(robot)
        assert robot.get("alpha") == 0.5
        assert cells(after_reset(robot)) == cells(learned)
        assert (robot.get("alpha"), robot.get("balance_point")) == (0.125, -0.05)


@pytest.mark.parametrize(
    "content",
    [
        "",
        "[1]",
        '{"version": 1, "values": {"calibrated": 1',
        json.dumps({"version": 2, "values": {"calibrated": 1}}),
        json.dumps({"version": 1, "values": {"calibrated": 1, "mount_x": 0}}),
        json.dumps({"version": 1, "values": {"calibrated": 1, "duty_limit": "full"}}),
    ],
)
def test_unusable_settings_leave_the_robot_uncalibrated(table, content):
    with running(table, files={SETTINGS: content.encode()}) as robot:
        assert robot.status().blockers == ["not_calibrated"]


def test_a_full_flash_is_reported_and_loses_nothing(table):
    with running(table) as robot:
        files = robot.board.files
        free_blocks = len(robot.board.flash.buffer) // 4096 - robot.board.filesystem.mounted.used_block_count
        files["/ballast"] = bytes(4080 * free_blocks - 4096 * (len(table) > 8192))
        with pytest.raises(TeeterError, match="flash is full"):
            robot.upload(grown(table, 40_000))
        assert robot.download() == table
        robot.arm()


def test_a_power_cut_anywhere_leaves_the_old_table_or_the_new(table, count):
    """Each cut leaves one erase or program half done."""
    random, outcomes = Random(0), set()
    table = grown(table, 9000)
    with board_with(table) as board:
        robot, present, operations = teeter.connect(board), table, {}
        robot.link.begin = cut_off

        def upload(new):
            robot.upload(new)

        def save(new):
            robot.link.ask(
                protocol.SET,
                pack(robot.description.edition, epsilon, new[4 * Plan.epsilon] | new[4 * Plan.epsilon + 1] << 8),
            )
            robot.save()

        epsilon, cuts, attempt = robot.parameter("epsilon").address, 0, 0
        while cuts < count(20, 300):
            attempt += 1
            action, new = (upload, save)[attempt % 2], other(present, attempt)
            before, boots = board.flash.operations, board.boots
            if action in operations:
                board.flash.cut_power_after(random.randrange(operations[action]))
            try:
                action(new)
                operations[action] = board.flash.operations - before + 1
            except CutOff:
                cuts += 1
            board.flash.cut_power_after(None)
            if board.boots == boots:
                board.reset()
            robot = teeter.connect(board)
            robot.link.begin = cut_off
            old, present = present, robot.download()
            assert present in (old, new)
            assert robot.get("calibrated")
            outcomes.add((action, present == new))
    assert len(outcomes) == 4


class CutOff(Exception):
    pass


def cut_off():
    raise CutOff
