"""The program and the learning, on the page."""

import numpy as np
import pytest
from support import ROOT
from support.programs import program
from support.running import keeper_of

from teeter.agent.table import Table
from teeter.rehearsal import attend
from teeter.tuning.policy_map import VIEWS, survey
from teeter_firmware.control.history import History, note_sway
from teeter_sim.room import Room

PATROL = program("""
    cruise = robot.parameter("cruise", 0.1, 0, 0.5, "m/s")
    crash = robot.parameter("crash", False, 0, 1)
    doubled = robot.value("doubled", 2, "m/s")
    print("<i>héllo</i>")
    await robot.standing()
    while not crash.value:
        robot.drive(cruise.value)
        doubled.set(2 * cruise.value)
        await asyncio.sleep(0.05)
    raise ValueError("asked to crash")
""")
LISTED = ROOT / "tests/data/released/6c6f062/robot.table"  # it lists its actions, and has grids of several axes
PIXELS = "[...document.getElementById('policy').getContext('2d').getImageData(0, 0, 41, 25).data]"


def test_a_program_is_tuned_paused_ended_and_started_and_its_crash_is_shown(open_page):
    visit = open_page(files={"/program.py": PATROL}, room=Room())
    page = visit.page
    visit.arm()
    visit.says("#state", "Program running")
    page.tap("#to-program")
    visit.says("#prints", "<i>héllo</i>")
    page.fill("[name=cruise]", "0.2")
    visit.says("#values", "0.40 m/s")
    assert visit.cable.get("cruise") == pytest.approx(0.2)
    visit.cable.set("cruise", 0.15)
    visit.says("#parameters", "0.150 m/s")
    page.wait_for_function("document.querySelector('#room polyline').points.length > 5")
    for button, state, moving in (("pause", "paused", 0), ("start", "running", 1), ("end", "ended", 0)):
        page.tap(f"#{button}")
        visit.says("#program-state", state)
        visit.is_told(moving, 0)
    page.tap("#start")
    visit.is_told(1, 0)
    visit.says("#prints", "héllo")
    visit.says("#parameters", "0.100 m/s")
    page.tap("[name=crash]")
    visit.says("#traceback", "ValueError: asked to crash")
    page.tap("#to-drive")
    visit.says("#note", "The program crashed. ValueError: asked to crash")
    assert page.inner_text("#state") == "Program crashed" and visit.cable.status().armed


def picture(page):
    """The duty at each point."""
    red, _, blue, shown = np.reshape(page.evaluate(PIXELS), (25, 41, 4)).transpose(2, 0, 1)
    return np.sign(red - blue) * (shown / 255) ** 2


def test_the_policy_is_the_one_that_the_firmware_would_follow_whatever_the_grids(visit, trained):
    visit.page.tap("#to-learn")
    visit.page.wait_for_function(f"{PIXELS}.some(Boolean)")
    for data in (LISTED.read_bytes(), trained().read_bytes()):
        before = visit.page.evaluate(f"String({PIXELS})")
        visit.cable.upload(data)
        visit.page.wait_for_function(f"before => String({PIXELS}) != before", arg=before)
        table = Table(data)
        table.plan.blend = 0
        assert np.isclose(picture(visit.page)[::3, ::5], survey(table, VIEWS[0], 9), atol=0.02).mean() > 0.95


def test_it_starts_from_empty_after_a_confirmation_shows_the_trials_and_goes_back(visit):
    page, old = visit.page, visit.cable.download()
    page.tap("#to-learn")
    visit.says("#sway", "not yet measured")
    page.tap("#afresh")
    page.tap("#no")
    assert visit.cable.download() == old
    page.tap("#afresh")
    page.tap("#yes")
    visit.says("#verdict", "The table is empty")
    page.wait_for_function(f"!{PIXELS}.some(Boolean)")
    for count in ("1 trial, 1 fall", "2 trials, 2 falls"):
        attend(visit.board, "stand_up")
        visit.arm()
        attend(visit.board, "hold", 1.2)
        visit.says("#trials", count)
    page.wait_for_function(f"{PIXELS}.some(Boolean)")
    page.reload()
    page.tap("#to-learn")
    visit.says("#trials", "2 trials, 2 falls")
    assert page.locator("#trials rect.bad").count() == 2
    page.tap("#undo")
    page.tap("#yes")
    page.wait_for_function("!document.getElementById('verdict').innerText.includes('empty')")
    assert visit.cable.download() == old


def test_a_robot_that_got_worse_is_drawn_so_after_a_reload_too_and_a_rollback_is_told(visit):
    page, history = visit.page, History(keeper_of(visit.board).judge.known)
    with visit.board.lock:
        for sway in (50, 60, 200, 300, 400):
            note_sway(history, sway)
        history.rollbacks = 2
    for _ in range(2):
        page.tap("#to-learn")
        visit.says("#sway", "worse")
        heights = page.locator("#sway polyline.bad").evaluate("line => [...line.points].map(point => 28 - point.y)")
        assert heights[1:] == pytest.approx([26 * sway / 400 for sway in (50, 60, 200, 300, 400)], abs=0.01)
        assert "Rolled back to the last good table 2 times" in page.inner_text("#verdict")
        page.reload()
