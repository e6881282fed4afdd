"""Switching the robot off while it balances."""

import numpy as np
import pytest
from support.running import board_with, cells, grown, keeper_of, running, small_table

import teeter
from teeter.agent.table import Table
from teeter.robot_file import load_robot
from teeter.training.rollout import Rollout, calibrated_memory
from teeter.training.trials import stand
from teeter_firmware.storage.journal import LEAST_GAP_MS
from teeter_firmware.storage.journal_file import PATH
from teeter_sim.physics.variation import changed, randomised
from teeter_sim.rig import Rig
from teeter_sim.world import World


def journal_of(board):
    return keeper_of(board).journal


def checkpoint(robot):
    """Learn for a moment, and then freeze the table and have it saved. Returns its cells."""
    robot.set("learning", True)
    robot.wait(0.3)
    robot.set("learning", False)
    robot.wait(0.02)
    saved, journal = cells(bytes(keeper_of(robot.board).table)), journal_of(robot.board)
    journal.hurry()
    assert robot.board.run_until(lambda: journal._due_ms, 3)
    return saved


def switch_off_and_on(robot):
    robot.board.reset()
    robot.board.rig.stand_up()
    table = robot.download()
    robot.wait(0.1)
    return table


@pytest.mark.parametrize("board", ["pico-tb6612", "esp32-tb6612"])
def test_it_is_saved_while_it_balances_with_no_erase_and_no_late_tick(board, monkeypatch):
    monkeypatch.setattr("teeter_sim.virtual.filesystem.PROGRAM_US_PER_BYTE", 3000 / 256)  # the slowest flash
    with running(board=board) as robot:
        robot.upload(small_table())
        robot.wait(0.1)
        robot.set("epsilon", 0.01)
        robot.arm()
        erases = robot.board.flash.erases
        robot.wait(10.5)
        assert journal_of(robot.board).used > 1
        saved, status = checkpoint(robot), robot.status()
        assert (status.armed, status.late_ticks, robot.board.flash.erases) == (True, 0, erases)
        assert cells(switch_off_and_on(robot)) == saved != cells(small_table())
        assert robot.get("epsilon") != 0.01  # it was only being tried
        assert robot.status().progress.first_sway_deg == status.progress.first_sway_deg > 0
        assert journal_of(robot.board).used == 0 and cells(switch_off_and_on(robot)) == saved


def test_on_real_micropython_it_allocates_nothing_and_misses_no_tick(pico_image, count):
    for soft_timer in count([False], [False, True]):
        run_on_emu(soft_timer)


def run_on_emu(soft_timer):
    with running(small_table(), "emu", config={"soft_timer": soft_timer}) as robot:
        robot.arm()
        robot.wait(0.1)
        assert robot.status().armed  # the first status also reads the description, which allocates
        heap, late = robot.heap_bytes(), robot.status().late_ticks  # counting the heap can hold up a soft tick
        robot.wait(LEAST_GAP_MS / 1000 + 2)
        status = robot.status()
        assert robot.board.flash.last_write > robot.time - 3
        assert (status.armed, status.late_ticks, robot.heap_bytes()) == (True, late, heap)
        assert cells(switch_off_and_on(robot)) != cells(small_table())
        assert robot.status().progress.trials[0].seconds >= 8


def test_a_power_cut_at_each_page_leaves_the_last_whole_checkpoint(count):
    with running(small_table()) as robot:
        board, outcomes = robot.board, set()
        for pages in range(0, 30, count(5, 1)):
            robot.arm()
            first = checkpoint(robot)
            robot.set("learning", True)
            robot.wait(0.3)
            robot.set("learning", False)
            robot.wait(0.02)
            second, boots = cells(bytes(keeper_of(board).table)), board.boots
            board.flash.cut_power_after(pages)
            journal_of(board).hurry()
            was_cut = board.run_until(lambda: board.boots > boots, 3)  # noqa: B023
            board.flash.cut_power_after(None)
            assert cells(switch_off_and_on(robot)) == (first if was_cut else second)
            outcomes.add((was_cut, first != second))
    assert outcomes >= {(False, True), (True, True)}


def test_a_power_cut_at_each_write_of_the_recovery_loses_nothing(count):
    with running(small_table(), files={"/mine.txt": b"precious" * 1000}) as robot:
        board = robot.board
        robot.arm()
        saved = checkpoint(robot)
        flash, before = bytes(board.flash.buffer), board.flash.operations
        switch_off_and_on(robot)
        for operations in range(0, board.flash.operations - before, count(3, 1)):
            board.flash.buffer[:] = flash
            board.flash.cut_power_after(operations)
            board.reset()
            boots = board.boots
            assert board.run_until(lambda: board.boots > boots, 5)  # noqa: B023
            assert cells(robot.download()) == saved and board.files["/mine.txt"] == b"precious" * 1000
            assert journal_of(board).used == 0


def test_a_journal_never_changes_another_upload_of_the_same_table():
    with running(small_table()) as robot:
        robot.arm()
        checkpoint(robot)
        stale = robot.board.files[PATH]
        robot.stop()
        robot.upload(small_table())
        robot.board.files[PATH] = stale
        assert switch_off_and_on(robot) == small_table()


def test_a_journal_that_was_copied_over_itself_is_made_anew():
    with running(small_table()) as robot:
        copied = robot.board.files[PATH] = robot.board.files[PATH]
        switch_off_and_on(robot)
        assert robot.board.files[PATH] != copied
        robot.arm()
        assert checkpoint(robot) == cells(switch_off_and_on(robot))


def test_a_full_journal_keeps_its_last_checkpoint_and_the_robot_stands():
    with running(grown(small_table(), 30_000)) as robot:
        robot.arm()
        saved, journal = checkpoint(robot), journal_of(robot.board)
        del journal._blocks[journal.used // 15 + 1 :]
        keeper_of(robot.board).table[20_000:28_000] = bytes(8000)  # more pieces than a block has pages
        journal.hurry()
        robot.wait(1)
        assert robot.status().armed and journal.used == 15 * len(journal._blocks)
        assert cells(switch_off_and_on(robot)) == saved


def test_most_of_the_improvement_outlasts_the_switch(trained, count):
    """A worn and loaded robot is switched off just before a checkpoint is due, which is the worst moment."""
    kit = load_robot("kit")

    def sway(table, physical):
        rollouts = (Rollout(table, calibrated_memory(kit, learn=False), physical, seed) for seed in range(8))
        return np.mean([stand(rollout, 0.0, 60).tilt for rollout in rollouts])

    sways = []
    for seed, seconds in enumerate(count([40], [40, 60, 90, 120, 180, 300])):
        physical = changed(randomised(kit.physical(), np.random.default_rng(seed)))
        rig = Rig(World(physical, seed))
        rig.stand_up()
        with board_with(trained().read_bytes(), rig=rig) as board, teeter.connect(board) as robot:
            robot.wait(0.1)
            robot.arm()
            board.run(seconds)
            journal = journal_of(board)
            board.run((journal._due_ms - journal._run_ms) / 1000)
            status, learned = robot.status(), Table.load(trained())
            assert (status.armed, status.late_ticks) == (True, 0)
            learned.buffer[:] = keeper_of(board).table[: len(learned)]
            kept = Table(switch_off_and_on(robot))
        sways.append([sway(table, physical) for table in (Table.load(trained()), kept, learned)])
    print(np.degrees(sways).round(3))
    start, kept, learned = np.mean(sways, axis=0)
    assert learned < 0.9 * start and start - kept > 0.8 * (start - learned)
