"""Switching the robot off while it balances."""

from functools import partial
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from support.running import cells, grown, keeper_of, running, small_table

import teeter
from teeter.agent.table import Table, seal
from teeter.learning import run_trials
from teeter.rehearsal import attend
from teeter.robot_file import load_robot
from teeter.training.rollout import Rollout, calibrated_memory
from teeter.training.trials import stand
from teeter_firmware.control.history import History
from teeter_firmware.storage.journal import BLOCK_RECORDS, LEAST_GAP_MS, Journal
from teeter_firmware.storage.journal_file import BLOCKS, PATH


def journal_of(board):
    return keeper_of(board).journal


def checkpoint(robot):
    """Learn for a moment, and then freeze the table and have it saved. Returns its cells."""
    robot.set("learning", True)
    robot.wait(0.3)
    robot.set("learning", False)
    robot.wait(0.02)
    saved, journal = cells(bytes(keeper_of(robot.board).table)), journal_of(robot.board)
    journal._due_ms = 0  # a call from this thread could disturb the simulated tick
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
        robot.wait(LEAST_GAP_MS / 1000 + 0.5)
        assert journal_of(robot.board).used > 1
        saved, status = checkpoint(robot), robot.status()
        assert (status.armed, status.late_ticks, robot.board.flash.erases) == (True, 0, erases)
        assert cells(switch_off_and_on(robot)) == saved != cells(small_table())
        assert robot.get("epsilon") != 0.01  # it was only being tried
        assert LEAST_GAP_MS / 1000 < robot.status().progress.trials[0].seconds <= robot.time
        assert journal_of(robot.board).used == 0 and cells(switch_off_and_on(robot)) == saved


@pytest.mark.accept_only
@pytest.mark.parametrize("soft_timer", [False, True])
def test_on_real_micropython_it_allocates_nothing_and_misses_no_tick(pico_image, soft_timer):
    """The run is long enough for the judge to measure a sway."""
    with running(small_table(), "emu", config={"soft_timer": soft_timer}) as robot:
        robot.arm()
        robot.wait(0.1)
        assert robot.status().armed  # the first status also reads the description, which allocates
        heap, late = robot.heap_bytes(), robot.status().late_ticks  # counting the heap can hold up a soft tick
        robot.wait(16.5)
        status = robot.status()
        assert robot.board.flash.last_write > robot.time - 2
        assert (status.armed, status.late_ticks, robot.heap_bytes()) == (True, late, heap)
        assert cells(switch_off_and_on(robot)) != cells(small_table())
        assert robot.status().progress.curve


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
            journal_of(board)._due_ms = 0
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
        journal._due_ms = 0
        robot.wait(1)
        assert robot.status().armed and journal.used == 15 * len(journal._blocks)
        assert cells(switch_off_and_on(robot)) == saved


def test_what_an_empty_table_has_learned_outlasts_the_switch(count):
    """It is switched off just before a checkpoint is due, which is the worst moment."""
    kit = load_robot("kit")

    def sway(table):
        rollouts = (Rollout(table, calibrated_memory(kit, learn=False), kit.physical(), seed) for seed in range(8))
        return np.mean([stand(rollout, 0.0, 30).tilt for rollout in rollouts])

    for seed, seconds in enumerate(count([20], [20, 60, 180])):
        with running(bytes(teeter.empty_table(kit)), seed=seed) as robot:
            *_, lesson = run_trials(robot, seconds, partial(attend, robot.board), seed)
            journal, erases = journal_of(robot.board), robot.board.flash.erases
            robot.board.run((journal._due_ms - journal._run_ms) / 1000 - 0.1)
            assert lesson.standing and (robot.status().late_ticks, robot.board.flash.erases) == (0, erases)
            learned = Table(seal(robot.peek_table()[:-4]))
            kept = Table(switch_off_and_on(robot))
        print(seconds, np.degrees([sway(kept), sway(learned)]).round(3))
        assert sway(kept) < 1.25 * sway(learned) < np.radians(1)


def test_a_table_of_8_kb_that_changes_all_over_has_checkpoints_for_most_of_an_hour(monkeypatch):
    """Only the schedule is real: each piece is always new, and the flash only counts its pages."""
    monkeypatch.setattr("teeter_firmware.storage.journal.fill", lambda *_: shared.ticks)
    shared, pages, checkpoints = SimpleNamespace(ticks=0, period_us=5000), [], []
    timer = SimpleNamespace(shared=shared, await_tick=lambda: None, spare_us=lambda: 5000)
    flash = SimpleNamespace(writeblocks=lambda block, page, offset: pages.append((block, offset)))
    journal = Journal(flash, list(range(BLOCKS)), bytearray(8192), 8192, 0)
    for step in range(144_000):
        shared.ticks, due_ms = 5 * step, journal._due_ms
        journal.poll(timer, History(), 25)
        checkpoints += [step / 40] * (journal._due_ms != due_ms)
    print(checkpoints)
    assert checkpoints[0] < 15 and checkpoints[-1] > 2000 and len(set(pages)) == len(pages) <= BLOCK_RECORDS * BLOCKS
    assert all(later < 3 * earlier for earlier, later in pairwise(checkpoints))
