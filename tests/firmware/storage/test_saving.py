"""The good table and the evidence for it, through saves, power cuts and a full flash."""

import numpy as np
import pytest
from support.running import cells, keeper_of, learn, running, small_table

from teeter.agent.table import Table
from teeter_firmware.control.history import History
from teeter_firmware.control.judge import PROVED, STANDING


@pytest.fixture
def robot():
    with running(small_table()) as client:
        yield client


def history(robot):
    """The tests write to it what the judge would take minutes to find."""
    return History(keeper_of(robot.board).judge.known)


def after_reset(robot):
    robot.board.reset()
    robot.board.rig.stand_up()
    return robot.download()


def spoiled():
    table = Table(small_table())
    table.values = np.negative(table.values)
    table.tune(alpha=0)  # or it would soon learn its way back
    return bytes(table)


def fill_flash(board):
    mounted = board.filesystem.mounted
    board.files["/ballast"] = bytes(4080 * (mounted.block_count - mounted.used_block_count - 1))
    for number in range(mounted.block_count - mounted.used_block_count):
        board.files[f"/ballast{number}"] = bytes(4000)


def test_harm_brings_back_the_last_good_table_once_the_motors_are_off(robot):
    history(robot).proof = PROVED
    good = learn(robot)
    history(robot).proof = 0
    unproved = learn(robot)
    assert robot.download("good") == good != unproved
    robot.wait(0.1)
    robot.arm()
    robot.wait(0.3)
    history(robot).worse = 1
    robot.wait(0.1)
    harmful, status = robot.peek_table(), robot.status()
    assert (status.armed, status.worse, status.rollbacks) == (True, True, 0)
    robot.stop()
    assert robot.download() == good
    assert (robot.status().worse, robot.status().rollbacks) == (False, 1)
    assert cells(robot.download("previous")) == cells(harmful)
    assert after_reset(robot) == good
    assert cells(learn(robot)) != cells(good)
    robot.upload(small_table())
    assert good in robot.board.files.values()


@pytest.mark.parametrize("saved", [True, False])
def test_a_changed_parameter_must_prove_itself_before_the_table_is_good(robot, saved):
    history(robot).proof = PROVED
    good = learn(robot)
    name = next(name for name in robot.parameters if name.startswith("stand."))
    before = robot.get(name)
    robot.set(name, 2)
    if saved:
        robot.save()
        after_reset(robot)
        assert robot.get(name) == 2 and history(robot).proof < 0
    else:
        learn(robot)
        history(robot).proof = PROVED  # but with a weight that would not be saved
    learn(robot)
    assert robot.download("good") == good
    history(robot).worse = 1
    assert learn(robot) == good and robot.get(name) == before


def test_a_table_that_keeps_falling_is_rolled_back_across_power_cycles():
    with running(small_table(), files={"/teeter/1-learned.table": spoiled()}) as robot:
        for fall in range(3):
            assert cells(after_reset(robot)) != cells(small_table())
            robot.board.rig.stand_up(0.03)
            robot.wait(1)
            assert robot.status().progress.falls == fall
            robot.arm()
            robot.wait(3)
        assert robot.status().rollbacks == 1 and after_reset(robot) == small_table()


def test_the_history_outlasts_a_power_cycle_but_not_an_upload(robot):
    history(robot).best[STANDING] = 77
    learn(robot)
    after_reset(robot)
    assert history(robot).best[STANDING] == 77
    for path in [path for path in robot.board.files if path.endswith(".table")]:
        del robot.board.files[path]
    robot.upload(small_table())
    assert history(robot).best[STANDING] == 0
    after_reset(robot)
    assert history(robot).best[STANDING] == 0


def test_harm_is_undone_even_if_the_robot_is_switched_off_while_it_balances(robot):
    learn(robot)
    robot.wait(0.1)
    robot.arm()
    history(robot).worse = 1
    robot.wait(0.5)
    assert after_reset(robot) == small_table()


def test_a_rollback_ends_on_a_full_flash(robot):
    learn(robot)
    fill_flash(robot.board)
    history(robot).worse = 1
    assert learn(robot) == small_table()
    operations = robot.board.flash.operations
    robot.wait(2)
    status = robot.status()
    assert (status.worse, status.rollbacks, robot.board.flash.operations) == (False, 1, operations)
    assert after_reset(robot) == small_table()
    robot.wait(0.5)
    robot.arm()


@pytest.mark.parametrize("verdict", ["worse", "proof"])
def test_a_power_cut_at_each_write_of_a_rollback_or_a_promotion(robot, verdict, count):
    """Once the history is on flash, a harmful table never runs again."""
    board, learned = robot.board, learn(robot)
    flash, outcomes, recorded = bytes(board.flash.buffer), [], []
    unrecorded = board.files.get("/teeter/history")
    for operations in range(0, 100, count(2, 1) if verdict == "worse" else 1):
        board.flash.buffer[:] = flash
        assert after_reset(robot) == learned
        robot.wait(0.3)
        setattr(history(robot), verdict, PROVED if verdict == "proof" else 1)
        keeper_of(board).unsaved, boots = True, board.boots
        board.flash.cut_power_after(operations)
        was_cut = board.run_until(lambda: board.boots > boots, 2)  # noqa: B023
        board.flash.cut_power_after(None)
        recorded.append(was_cut and board.files.get("/teeter/history") != unrecorded)
        outcomes.append(after_reset(robot))
        assert robot.download("good") in ((small_table(), learned) if verdict == "proof" else (small_table(),))
        assert robot.get("calibrated")
        if not was_cut:
            break
    expected = small_table() if verdict == "worse" else learned
    assert robot.download("good") == expected and not was_cut
    assert outcomes[0] == learned and set(outcomes[recorded.index(True) :]) == {expected}


def test_calibration_saves_no_parameter_that_was_only_being_tried(robot):
    before = robot.get()
    robot.update({"alpha": 0.9, "duty_limit": 0.5})
    with robot.calibration():
        robot.set("balance_point", 0.05)
        robot.save()
    after_reset(robot)
    assert [robot.get(name) for name in ("alpha", "duty_limit", "balance_point")] == [before["alpha"], 1, 0.05]


def test_the_code_that_saves_and_uploads_is_not_kept_in_memory(robot):
    robot.upload(small_table())
    learn(robot)
    robot.download("good")
    with robot.hil(small_table()):
        pass
    loaded = {name.rpartition(".")[2] for name in robot.board.loader.modules}
    assert "keeper" in loaded and not loaded & {
        "saving",
        "settings",
        "files",
        "table_check",
        "journal_file",
        "upload",
        "lockstep",
    }
