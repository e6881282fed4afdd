"""The page in WebKit, the engine of every browser on an iPhone. This build of it has a mouse, and no touch."""

import json
import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import suppress
from urllib.request import Request, urlopen

import pytest
from support.poor_link import PoorLink
from support.programs import program
from support.radio import KEY, on_the_air

from teeter_sim.board.relay import Relay


def until(condition):
    end = time.monotonic() + 60
    while True:
        with suppress(OSError):
            if result := condition():
                return result
        assert time.monotonic() < end
        time.sleep(0.1)


@pytest.fixture
def webkit():
    """webkit(command, **arguments), as the WebDriver standard names them."""
    if not (shutil.which("WebKitWebDriver") and shutil.which("xvfb-run")):
        pytest.skip("install webkit2gtk-driver and xvfb")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]

    def post(path, **arguments):
        request = Request(f"http://127.0.0.1:{port}/session{path}", json.dumps(arguments).encode())
        return json.load(urlopen(request, timeout=60))["value"]

    with subprocess.Popen(["xvfb-run", "-a", "WebKitWebDriver", f"--port={port}"], start_new_session=True) as driver:
        try:
            session = until(lambda: post("", capabilities={}))["sessionId"]
            yield lambda command, **arguments: post(f"/{session}/{command}", **arguments)
        finally:
            os.killpg(driver.pid, signal.SIGTERM)


@pytest.mark.accept_only
def test_it_loads_through_a_dropout_drives_and_stops_on_a_slow_link(webkit, trained):
    def value(expression):
        return webkit("execute/sync", script=f"return {expression}", args=[])

    def says(element, text):
        until(lambda: text in (value(f"document.getElementById('{element}')?.textContent") or ""))

    def mouse(element, *actions):
        move = {"type": "pointerMove", "origin": value(f"document.getElementById('{element}')"), "x": 0, "y": 0}
        webkit("actions", actions=[{"type": "pointer", "id": "mouse", "actions": [move, *actions]}])

    down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
    files = {"/program.py": program('robot.parameter("gain", 0.5, 0, 1)\nprint("hello")\nawait asyncio.sleep(999)')}
    with (
        on_the_air(table=trained().read_bytes(), files=files) as board,
        Relay(board) as relay,
        PoorLink(relay.address) as link,
    ):
        link.cut_after = 20_000
        webkit("url", url=f"http://{link.address}/#{KEY}")
        says("state", "Ready")
        says("parameters", "0.50")
        says("prints", "hello")
        mouse("to-learn", down, up)
        until(lambda: value("document.getElementById('policy').getContext('2d').getImageData(0, 0, 1, 1).data[3]"))
        mouse("to-drive", down, up)
        link.round_trip_s = 0.25
        says("note", "Slow link")
        mouse("arm", down, up)
        says("arm", "Armed")
        mouse("stick", down, {"type": "pointerMove", "origin": "pointer", "x": 0, "y": -40})
        until(lambda: board.rig.world.speed > 0.15)
        link.stalled = True
        says("why", "The link is lost")
        mouse("stop", up, down, up)
        link.stalled = False
        until(lambda: not board.rig.live)
