"""Wi-Fi under real MicroPython on `emu`: with stand-ins for its network modules, and on a Pico W with its own."""

from dataclasses import replace

import numpy as np
import pytest
from support.radio import call, load_page, message, request, upgrade

import teeter
from teeter.install.flashing import flash
from teeter.link.opening import open_simulated_radio
from teeter.page import LOADER, PAGE, page_files
from teeter.recording import read_recording
from teeter.recording.recorder import record
from teeter.robot.board_file import board_for
from teeter.robot_file import Radio, load_robot
from teeter.simulated import radio_secrets, ready_files, simulated_board
from teeter_firmware.link import protocol
from teeter_sim.board.serve import Server


@pytest.fixture(params=["stand-ins", "pico w"], autouse=True)
def image(request, monkeypatch, pico_image):
    if request.param == "pico w":
        request.getfixturevalue("pico_w_image")
    else:
        monkeypatch.delenv("TEETER_PICO_W_IMAGE", raising=False)


def test_flashed_by_mpremote_it_is_driven_and_recorded_over_wi_fi_with_no_missed_tick(trained, tmp_path, count):
    kit = load_robot("kit").model_copy(update={"board": "picow-tb6612", "radio": Radio()})
    with simulated_board("emu", kit, installed=False, files=ready_files(trained().read_bytes())) as board:
        board.run(0.5)
        with Server(board) as cable:
            flashed = flash(board_for(kit), cable.url)
        access = flashed.radio
        assert flashed.free_bytes > 30_000 and flashed.memory_advice is None
        assert board.air.access_point == (access.network, access.password)
        assert call(board, request())[2] == page_files()[LOADER]
        secrets = replace(radio_secrets(board), network="home")
        files = dict(board.files) | secrets.files()
    with simulated_board("emu", kit, installed=False, files=files) as board:  # not paced, so the run repeats exactly
        board.air.networks["home"] = secrets.password
        assert teeter.connect(board).ip_address() == "10.0.0.2"
        robot = open_simulated_radio(board, secrets.key)
        robot.status()  # which has the board describe itself, and that allocates
        robot.arm()
        heap = robot.heap_bytes()
        summary = record(robot, tmp_path / "run.mcap", 2, each_batch=lambda batch: robot.drive(0.15, 0.3))
        assert robot.heap_bytes() == heap  # nothing was allocated
        run = read_recording(tmp_path / "run.mcap")
        assert (summary.samples, summary.lost) == (400, 0)
        assert np.diff(run.time_s) == pytest.approx(0.005, abs=1e-4)
        assert board.rig.world.position > 0.1

        assert load_page(board, secrets.key, 0.01) == page_files()[PAGE]
        assert " 403 " in call(board, upgrade(key="wrong"))[1]
        vanishing, _, _ = call(board, upgrade(secrets.key))
        vanishing.send(message(protocol.BEGIN, 1) + message(protocol.STREAM, 2, *range(15)))
        robot.wait(0.1)
        vanishing.vanished = True  # with no limit on unanswered writes, this would hang the main loop
        robot.wait(1.8)
        for _ in range(count(0, 1)):  # the network changes to WPA3, and the robot joins it again
            board.air.wpa3_only.add("home")
            board.run(1)
            assert teeter.connect(board).ip_address() is None
            board.run(17)
        status = robot.status()
        assert (status.armed, status.late_ticks) == (True, 0)
        robot.stop()
        assert not board.rig.live
