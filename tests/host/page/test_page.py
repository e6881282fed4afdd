"""The phone page in headless Chromium, served by the firmware on the sim board."""

import http.server
import re
import threading

import numpy as np
import pytest
from support.browser import CHROMIUM, SIDEWAYS, UPRIGHT, Fingers, phone
from support.radio import KEY, call, on_the_air, request
from support.running import ticker_of

import teeter
from teeter.page import LOADER, PAGE, page_files
from teeter.rehearsal import attend
from teeter_firmware.control.memory import Memory
from teeter_sim.board.relay import Relay


def test_the_page_is_small_and_asks_nothing_of_the_internet():
    files = page_files()
    assert sum(map(len, files.values())) <= 40_000
    assert not re.search(rb"https?://|src=|@import|url\(", files[LOADER] + files[PAGE])
    with on_the_air() as board:
        _, head, body = call(board, request())
    assert body == files[LOADER] and KEY.encode() not in body
    assert len(head) + len(body) <= 1400  # or five of them would not fit a Pico's network stack


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("install Chromium")
    with phone() as context:
        context.set_default_timeout(60_000)
        yield context


class Visit:
    """A page that is open on a robot, and a cable by which to check on it."""

    def __init__(self, board, relay, page):
        self.board, self.page, self.address = board, page, relay.address
        self.cable, self.fingers = teeter.connect(board), Fingers(page)

    def shows(self, state):
        self.page.wait_for_selector(f"[data-state={state}]")

    def is_told(self, speed, turn):
        """Wait until the robot's commands have these signs."""
        command = Memory(ticker_of(self.board).mem).command
        assert self.board.run_until(lambda: (np.sign(command.speed), np.sign(command.turn)) == (speed, turn), 5)


@pytest.fixture
def visit(browser, trained):
    errors = []
    with on_the_air(table=trained().read_bytes()) as board, Relay(board) as relay, browser.new_page() as page:
        page.on("pageerror", errors.append)
        page.goto(f"http://{relay.address}/#{KEY}")
        opened = Visit(board, relay, page)
        opened.shows("ready")
        yield opened
    assert not errors


def test_it_arms_drives_by_thumb_keys_and_gamepad_and_stops_under_a_second_finger(visit):
    page, fingers = visit.page, visit.fingers
    assert "11.1 V" in page.inner_text("#battery") and "not yet measured" in page.inner_text("#sway")
    page.tap("#arm")
    visit.shows("armed")
    for key, signs in (("ArrowDown", (-1, 0)), ("a", (0, 1))):
        page.keyboard.down(key)
        visit.is_told(*signs)
        page.keyboard.up(key)
        visit.is_told(0, 0)
    page.evaluate("window.pad = {axes: [0, 0], buttons: []}; navigator.getGamepads = () => [null, pad]; 0")
    page.wait_for_timeout(150)
    page.evaluate("pad.axes = [-0.5, -0.5]")
    visit.is_told(1, 1)
    page.evaluate("pad.axes = [0, 0]")
    thumb = fingers.push_stick(30, 30)
    visit.is_told(1, -1)
    fingers.touch("Start", thumb, fingers.middle("#stop"))
    assert visit.board.run_until(lambda: not visit.board.rig.live, 5)
    assert visit.cable.status().last_stop == "stopped"


def test_it_stands_when_the_tab_is_hidden_or_the_link_is_lost_and_a_stop_waits_for_the_link(visit):
    page, board = visit.page, visit.board
    hide = "hidden => { Object.defineProperty(document, 'hidden', {value: hidden, configurable: true});"
    hide += "document.dispatchEvent(new Event('visibilitychange')) }"
    page.tap("#arm")
    visit.shows("armed")
    visit.fingers.push_stick(0, 40)
    visit.is_told(1, 0)
    page.evaluate(hide, True)
    visit.is_told(0, 0)
    page.evaluate(hide, False)
    visit.shows("armed")
    board.run(0.3)
    visit.is_told(0, 0)  # though the thumb is still down
    visit.fingers.touch("End")
    board.air.in_range = False
    visit.shows("offline")
    page.keyboard.press("Space")
    assert "motor switch" in page.inner_text("#why") and board.rig.live
    board.air.in_range = True
    assert board.run_until(lambda: not board.rig.live, 20)


def test_it_draws_the_tilt_names_the_cure_and_keeps_stop_in_reach_at_any_size(visit):
    page = visit.page
    attend(visit.board, "hold", 0.7)
    visit.shows("blocked")
    page.wait_for_function("Math.abs(document.getElementById('robot').transform.baseVal[0].angle - 40) < 3")
    assert re.search(r"(?s)not upright.*Stand it up", page.inner_text("#why")) and page.is_disabled("#arm")
    for size in (UPRIGHT, SIDEWAYS, {"width": 320, "height": 500}, {"width": 568, "height": 270}):
        page.set_viewport_size(size)
        box = page.locator("#stop").bounding_box()
        assert min(box["width"], box["height"]) >= 72
        assert box["x"] + box["width"] <= size["width"] and box["y"] + box["height"] <= size["height"]


def test_another_sites_page_gets_no_link_even_with_the_key_and_a_wrong_key_gets_advice(visit):
    page = visit.page
    opens = """([address, key]) => new Promise(done => {
        const socket = new WebSocket("ws://" + address, ["teeter", key, "ticket"]);
        socket.onopen = () => done(true);
        socket.onerror = () => done(false);
    })"""
    assert page.evaluate(opens, [visit.address, KEY])
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        assert not page.evaluate(opens, [visit.address, KEY])
        other.shutdown()
    page.goto(f"http://{visit.address}/#wrong")
    page.wait_for_selector("text=needs its key")
