"""The phone page in headless Chromium, served by the firmware on the sim board."""

import http.server
import re
import threading
from math import degrees

from support.radio import KEY, call, on_the_air, request

from teeter.link.reasons import REASONS
from teeter.page import LOADER, PAGE, page_files
from teeter.rehearsal import attend

SIZES = [(320, 454), (568, 320), (568, 232), (390, 730), (780, 355), (1280, 800)]
CUT_OFF = """() => [...document.querySelectorAll("header *, nav *, footer *, #note, #ring, #why, #why *, .panel")]
    .filter(each => each.checkVisibility()).filter(each => {
        const box = each.getBoundingClientRect();
        const card = (each.closest("section") ?? document.body).getBoundingClientRect();
        const spills = each.scrollWidth > each.clientWidth + 1 && each.clientWidth;
        const tall = each.id == "why" && each.scrollHeight > each.clientHeight + 1;
        return spills || tall || box.left < Math.max(card.left, 0) - 1 || box.top < Math.max(card.top, 0) - 1
            || box.right > Math.min(card.right, innerWidth) + 1 || box.bottom > Math.min(card.bottom, innerHeight) + 1;
    }).map(each => each.id || each.tagName)"""


def test_the_page_is_small_and_asks_nothing_of_the_internet():
    files = page_files()
    assert sum(map(len, files.values())) <= 40_000
    assert not re.search(rb"https?://|src=|@import|url\(", files[LOADER] + files[PAGE])
    with on_the_air() as board:
        _, head, body = call(board, request())
    assert body == files[LOADER] and KEY.encode() not in body
    assert len(head) + len(body) <= 1400  # or five of them would not fit a Pico's network stack


def test_it_arms_drives_by_thumb_keys_and_gamepad_and_stops_under_a_second_finger(visit):
    page, fingers = visit.page, visit.fingers
    assert "11.1 V" in page.inner_text("#battery")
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


def test_it_stands_when_the_tab_is_hidden_and_the_stick_must_be_taken_afresh(visit):
    hide = "hidden => { Object.defineProperty(document, 'hidden', {value: hidden, configurable: true});"
    hide += "document.dispatchEvent(new Event('visibilitychange')) }"
    visit.arm()
    visit.fingers.push_stick(0, 40)
    visit.is_told(1, 0)
    visit.page.evaluate(hide, True)
    visit.is_told(0, 0)
    visit.page.evaluate(hide, False)
    visit.shows("armed")
    assert not visit.goals(0.5).any()  # though the thumb is still down


def test_arm_takes_a_tap_beside_a_resting_thumb_and_keeps_the_keyboards_focus(visit):
    page, fingers = visit.page, visit.fingers
    thumb, button = fingers.middle("#pad"), fingers.middle("#arm")
    fingers.touch("Start", thumb)
    fingers.touch("Start", thumb, button)
    fingers.lift(1, button)
    visit.shows("armed")
    fingers.touch("End")
    page.focus("#arm")
    page.keyboard.press("Escape")
    visit.shows("blocked")
    visit.board.rig.attended = True
    visit.shows("ready")
    page.keyboard.press("Enter")
    visit.shows("armed")


def test_an_arrow_turns_it_the_turn_is_shown_and_it_stops_turning_soon(visit):
    visit.arm()
    x, y = visit.fingers.middle("#ring")
    visit.fingers.touch("Start", (x - 0.4 * visit.page.locator("#ring").bounding_box()["width"], y))
    visit.says("#turning", "left")
    assert visit.goals(1)[1, -1] > 1.4
    visit.fingers.touch("End")
    heading = visit.board.rig.world.heading
    visit.board.run(1.5)
    assert degrees(visit.board.rig.world.heading - heading) < 45


def test_it_gives_the_cause_and_then_the_one_next_step(visit):
    page, rig = visit.page, visit.board.rig

    def lines(state, step):
        visit.shows(state)
        visit.says("#why strong", step)
        return page.inner_text("#why b")

    visit.arm()
    attend(visit.board, "hold", 1.2)
    assert lines("blocked", "Stand it up") == REASONS["fallen"].what and page.is_disabled("#arm")
    page.wait_for_function("Math.abs(document.getElementById('robot').transform.baseVal[0].angle - 69) < 3")
    attend(visit.board, "stand_up")
    assert lines("ready", "Tap Arm") == REASONS["fallen"].what
    visit.arm()
    rig.battery_v = 9.9
    visit.says("#note", "nearly flat")
    assert rig.live
    rig.battery_v = 8.5
    assert visit.board.run_until(lambda: abs(rig.world.tilt) > 1, 20)
    assert lines("blocked", "Charge it") == REASONS["low_battery"].what and "upright" not in page.inner_text("#why")
    rig.battery_v = 12
    attend(visit.board, "stand_up")
    assert "battery" not in lines("ready", "Tap Arm")


def test_nothing_is_cut_off_from_320_pixels_up(visit):
    page = visit.page
    longest = max(REASONS.values(), key=lambda reason: len(reason.what + reason.cure))
    for armed in (False, True):
        if armed:
            visit.arm()
            visit.link.round_trip_s = 0.2
            visit.says("#note", "Slow link")
        else:
            words = f"<b>{longest.what}</b><p>{longest.cure}</p><strong>Tap Arm, and let go.</strong>"
            page.evaluate("words => document.getElementById('why').innerHTML = words", words)
        for width, height in SIZES:
            page.set_viewport_size({"width": width, "height": height})
            for tab in ("learn", "program", "drive"):
                page.tap(f"#to-{tab}")
                page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
                assert page.evaluate(CUT_OFF) == [], (width, height, tab)
            for selector, least in (("#stop", 72), ("#ring", 120)):
                box = page.locator(selector).bounding_box()
                assert min(box["width"], box["height"]) >= least, (width, height, selector)


def test_another_sites_page_gets_no_link_even_with_the_key(visit):
    page = visit.page
    opens = """([address, key]) => new Promise(done => {
        const socket = new WebSocket("ws://" + address, ["teeter", key, "ticket"]);
        socket.onopen = () => done(true);
        socket.onerror = () => done(false);
    })"""
    assert page.evaluate(opens, [visit.link.address, KEY])
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        assert not page.evaluate(opens, [visit.link.address, KEY])
        other.shutdown()
