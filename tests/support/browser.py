"""Headless Chromium as a phone. Run this module to draw docs/images/page.png."""

import io
import shutil
import time
from contextlib import contextmanager

from PIL import Image
from playwright.sync_api import sync_playwright

import teeter
from support import ROOT
from teeter.install.program_files import program_files
from teeter.rehearsal import trained_board, with_ordinary_flaws
from teeter.robot_file import load_robot
from teeter.simulated import radio_secrets, wireless_config
from teeter_sim.board.relay import Relay
from teeter_sim.room import Room

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
UPRIGHT = {"width": 390, "height": 730}


@contextmanager
def phone(**options):
    """A browser that can find no address but this computer's own."""
    with sync_playwright() as playwright:
        arguments = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        with playwright.chromium.launch(executable_path=CHROMIUM, args=arguments) as browser:
            yield browser.new_context(viewport=UPRIGHT, has_touch=True, is_mobile=True, **options)


class Fingers:
    def __init__(self, page):
        self._page, self._session = page, page.context.new_cdp_session(page)

    def middle(self, selector):
        box = self._page.locator(selector).bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def touch(self, kind, *points):
        touches = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(points)]
        self._session.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": touches})

    def lift(self, number, point):
        touch = {"x": point[0], "y": point[1], "id": number}
        self._session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": [touch]})

    def push_stick(self, right, forward):
        x, y = self.middle("#ring")
        self.touch("Start", (x, y))
        self.touch("Move", end := (x + right, y - forward))
        return end


def draw_picture():
    """The three tabs: while a program roams the room, and then while the robot learns from an empty table."""
    options = {"config": wireless_config("kit"), "physical": with_ordinary_flaws(load_robot("kit").physical())}
    options |= {"files": program_files(ROOT / "examples" / "avoid_walls.py"), "room": Room()}
    with trained_board("sim", "kit", **options) as board, Relay(board) as relay, phone() as browser:
        page, shots, cable = browser.new_page(), [], teeter.connect(board)
        page.goto(f"http://{relay.address}/#{radio_secrets(board).key}")
        page.tap("#arm")
        while board.time < 40:
            time.sleep(1)
        for tab in ("program", "learn"):
            shots.append(page.screenshot())
            page.tap(f"#to-{tab}")
        for button in ("#to-program", "#end", "#to-learn", "#stop"):
            page.tap(button)
        page.wait_for_selector("[data-state=blocked]")
        page.tap("#afresh")
        page.tap("#yes")
        page.wait_for_selector("text=The table is empty")
        board.rig.attended, start = True, board.time
        while board.time < start + 60:
            if not (status := cable.status()).armed and not status.blockers and abs(status.tilt_rad) < 0.03:
                cable.arm()
            time.sleep(0.2)
        shots.append(page.screenshot())
    picture = Image.new("RGBA", (3 * UPRIGHT["width"] + 40, UPRIGHT["height"]))
    for place, shot in enumerate(shots):
        picture.paste(Image.open(io.BytesIO(shot)), (place * (UPRIGHT["width"] + 20), 0))
    picture.save(ROOT / "docs" / "images" / "page.png", optimize=True)


if __name__ == "__main__":
    draw_picture()
