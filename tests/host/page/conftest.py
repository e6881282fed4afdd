"""A page that is open in Chromium, on the firmware of a sim board, through a link that can be made poor."""

from contextlib import ExitStack

import numpy as np
import pytest
from support.browser import CHROMIUM, Fingers, phone
from support.poor_link import PoorLink
from support.radio import KEY, on_the_air

import teeter
from teeter_sim.board.relay import Relay


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("install Chromium")
    with phone() as context:
        context.set_default_timeout(30_000)
        yield context


class Visit:
    def __init__(self, board, link, page):
        self.board, self.link, self.page, self.url = board, link, page, f"http://{link.address}/#{KEY}"
        self.cable, self.fingers = teeter.connect(board), Fingers(page)

    def shows(self, state):
        self.page.wait_for_selector(f"[data-state={state}]")

    def says(self, selector, text):
        self.page.locator(selector).filter(has_text=text).wait_for()

    def arm(self):
        self.shows("ready")
        self.page.tap("#arm")
        self.shows("armed")

    def goals(self, seconds):
        """The speed and the turn that the robot is heading for, at each tick."""
        with self.cable.stream(["speed_goal", "turn_goal"]) as stream:
            while not len(batch := stream.read(seconds)):
                pass
        return np.array([batch["speed_goal"], batch["turn_goal"]])

    def is_told(self, speed, turn):
        """Wait until those have these signs."""
        end = self.board.time + 5
        while tuple(np.sign(self.goals(0.05)[:, -1])) != (speed, turn):
            assert self.board.time < end


@pytest.fixture
def open_page(browser, trained):
    """open_page(**options of the board) gives a Visit. No page may raise an error."""
    errors = []

    def open_one(load=True, **options):
        board = stack.enter_context(on_the_air(table=trained().read_bytes(), **options))
        link = stack.enter_context(PoorLink(stack.enter_context(Relay(board)).address))
        visit = Visit(board, link, stack.enter_context(browser.new_page()))
        visit.page.on("pageerror", errors.append)
        if load:
            visit.page.goto(visit.url)
            visit.shows("ready")
        return visit

    with ExitStack() as stack:
        yield open_one
    assert not errors


@pytest.fixture
def visit(open_page):
    return open_page()
