"""The page through a relay that delays and stalls, and beside other pages."""

import json

import pytest
from support.browser import Fingers

from teeter.install.radio import SECRETS


def test_it_drives_smoothly_with_a_round_trip_of_300_ms_and_says_that_600_is_too_slow(visit):
    visit.link.round_trip_s = 0.3
    visit.says("#note", "Slow link")
    visit.arm()
    visit.fingers.push_stick(0, 35)
    visit.is_told(1, 0)
    visit.board.run(1.5)
    speeds = visit.goals(3)[0]
    assert speeds.min() > 0.95 * speeds.max() > 0.15
    visit.fingers.touch("End")
    visit.link.round_trip_s = 0.6
    visit.says("#note", "too slow to drive")
    visit.is_told(0, 0)
    visit.fingers.push_stick(0, 35)
    assert not visit.goals(1.5).any()
    visit.page.keyboard.press("Space")
    assert visit.board.run_until(lambda: not visit.board.rig.live, 2)


@pytest.mark.accept_only("2")
@pytest.mark.parametrize("dropout_s", [0.8, 2])
def test_after_a_dropout_a_held_stick_does_not_drive(visit, dropout_s):
    visit.arm()
    visit.fingers.push_stick(0, 35)
    visit.is_told(1, 0)
    visit.link.stalled = True
    visit.board.run(dropout_s)
    visit.is_told(0, 0)
    visit.says("#why", "The link is lost")
    visit.link.stalled = False
    assert not visit.goals(1).any()
    visit.shows("armed")
    assert not visit.goals(1).any()


def test_tapping_stop_does_not_hold_the_stop_back(visit):
    visit.arm()
    for each in visit.board.stack.sockets:
        each.connection.vanished = True  # only a new connection gets through
    for _ in range(20):
        visit.page.keyboard.press("Space")
        assert visit.page.inner_text("#state") != "Balancing" or not visit.board.rig.live
        visit.page.wait_for_timeout(200)
    assert not visit.board.rig.live


def test_a_stop_waits_for_the_link_but_does_not_end_a_later_run(visit):
    board, cable = visit.board, visit.cable
    for later_run in (True, False):
        if later_run:
            visit.arm()
        visit.link.stalled = True
        visit.page.keyboard.press("Space")
        visit.says("#why", "motor switch")
        if later_run:
            cable.stop()
            board.rig.stand_up()
            board.run(2)
            cable.arm()
        visit.link.stalled = False
        visit.shows("armed" if later_run else "blocked")
        board.run(0.5)
        assert board.rig.live == later_run


@pytest.mark.accept_only
def test_a_stop_expires_and_the_page_says_so(visit):
    visit.arm()
    visit.link.stalled = True
    visit.page.keyboard.press("Space")
    visit.says("#note", "never reached")
    visit.board.run(1)
    visit.link.stalled = False
    visit.shows("armed")
    assert not visit.board.run_until(lambda: not visit.board.rig.live, 1)


def test_a_page_that_was_refused_does_not_take_over(visit, browser):
    visit.arm()
    with browser.new_page() as second:
        second.goto(visit.url)
        second.wait_for_selector("[data-state=armed]")
        visit.fingers.push_stick(0, 35)
        visit.is_told(1, 0)
        Fingers(second).push_stick(0, -35)
        second.wait_for_selector("text=Someone else is driving")
        visit.fingers.touch("End")
        visit.is_told(0, 0)
        assert not visit.goals(1).any()


@pytest.mark.accept_only("stall")
@pytest.mark.parametrize("trouble", ["cut", "stall"])
def test_it_loads_whole_in_spite_of_a_dropout(open_page, trouble):
    visit = open_page(load=False)
    visit.link.round_trip_s, visit.link.cut_after = 0.03, 20_000 if trouble == "cut" else None
    visit.page.goto(visit.url)
    visit.page.wait_for_selector("text=KB")
    visit.link.stalled = trouble == "stall"
    visit.page.wait_for_selector("text=Lost the robot")
    visit.link.stalled = False
    visit.shows("ready")


def test_a_refused_key_is_named_when_loading_and_later(visit):
    board = visit.board
    with board.lock:
        board.files[SECRETS] = json.dumps(json.loads(board.files[SECRETS]) | {"key": "n" * 20}).encode()
    board.reset()
    visit.says("#why", "refused this page's key")
    visit.page.reload()
    visit.page.wait_for_selector("text=Wrong key")
