"""The robot moves only while someone means it, and any client can start, pause and end its program."""

import json

import pytest
from support import ROOT
from support.programs import balancing_with, program, run
from support.running import small_table
from support.workbench import workbench

import teeter as host
from teeter.errors import TeeterError
from teeter.link.channels import CHANNELS
from teeter.link.opening import open_simulated_radio
from teeter.link.program import program_prints, start_program
from teeter.link.requests import Refusal, pack
from teeter.rehearsal import trained_board
from teeter.simulated import radio_secrets, ready_files, simulated_board, wireless_config
from teeter_firmware.link import protocol
from teeter_sim.board.serve import Server

PATROL = program("""
cruise = robot.parameter("cruise", 0.3, 0, 0.5, "m/s")
await robot.standing()
for step in range(9999):
    robot.drive(cruise.value)
    print(step)
    await asyncio.sleep(0.1)
""")


def assert_still_within_a_second(bench):
    assert bench.world.speed > 0.15
    bench.board.run(1)
    assert abs(bench.world.speed) < 0.06 and bench.live() and abs(bench.world.tilt) < 0.15


def test_it_stands_still_once_main_is_cancelled(trained):
    with balancing_with(trained(), (ROOT / "tests/data/programs/cancelled.py").read_bytes()) as bench:
        bench.robot.wait(3)
        assert abs(bench.world.speed) < 0.05 and "CancelledError" in bench.robot.status().traceback


@pytest.mark.parametrize("blocks", ["await asyncio.sleep(0.1)", "time.sleep(0.45)\n    await asyncio.sleep(0.01)"])
def test_a_tried_program_ends_with_its_host_whoever_else_talks_to_the_board(blocks, trained):
    with workbench(trained(), scripts=True) as bench:
        bench.balance()
        tried = start_program(bench.robot.link, program(f"while True:\n    robot.drive(0.3)\n    {blocks}"), True)
        bench.robot.link.heartbeat = tried.read
        bench.robot.wait(3)
        assert_still_within_a_second(bench)
        bench.connect()
        for _ in range(10):
            program_prints(bench.robot.link)
            bench.robot.wait(0.1)
        assert bench.robot.status().program == "ended" and abs(bench.world.speed) < 0.06


@pytest.mark.parametrize("port", ["pico", "esp32"])
def test_it_is_paused_resumed_ended_and_started_again_while_it_balances(port, trained):
    files = {"/lib/driver.py": b"x = 1\n"}
    with balancing_with(trained(), b"import driver\n" + PATROL, port, files=files) as bench:
        robot = bench.robot
        for command, state in ((robot.pause_program, "paused"), (robot.end_program, "ended")):
            robot.wait(2)
            command()
            assert_still_within_a_second(bench)
            printed = program_prints(robot.link)
            robot.wait(0.3)
            assert robot.status().program == state and printed.startswith("0\n1\n")
            assert program_prints(robot.link) == printed
            robot.start_program()
        robot.wait(1.5)
        assert bench.world.speed > 0.15 and len(program_prints(robot.link)) < len(printed)


def test_a_stale_client_sets_a_parameter_by_its_name_or_not_at_all(trained):
    def declaring(*names):
        return program("".join(f"robot.parameter({name!r}, 0.0, 0, 1)\n" for name in names) + "await asyncio.sleep(99)")

    with workbench(trained(), scripts=True, files={"/program.py": declaring("gain")}) as bench:
        robot = bench.robot
        robot.await_program()
        assert robot.get("gain") == 0
        start_program(robot.link, declaring("cruise", "gain"))
        robot.wait(0.1)
        robot.set("gain", 0.4)
        assert (robot.get("cruise"), robot.get("gain")) == (0, 0.4)
        start_program(robot.link, declaring("cruise", "other"))
        robot.wait(0.1)
        with pytest.raises(TeeterError, match="no parameter called 'gain'"):
            robot.set("gain", 0.5)
        assert robot.get("other") == 0


@pytest.mark.parametrize("kind", ["sim", "emu"])
def test_parameters_keep_their_values_alike_on_sim_and_emu(kind, request):
    source = """
    period, lamp = robot.parameter("period", 0.01, 0.01, 1000), robot.parameter("lamp", True, False, True)
    laps, dark = robot.parameter("laps", 2, 1, 9), robot.parameter("dark", False)
    robot.drive(0.1 * lamp.value, dark.value)
    robot.value("lit", 1).set(lamp.value)
    for _ in range(2):
        print("%.4g" % period.value, period.value >= 0.01, lamp.value, laps.value, dark.value)
        while lamp.value:
            await asyncio.sleep(0.01)
    robot.parameter("tiny", 1e-6, 0, 30000)
    """
    if kind == "emu":
        request.getfixturevalue("pico_image")
    with workbench(None, kind=kind, files={"/program.py": program(source)}) as bench:
        bench.robot.await_program()
        assert bench.robot.get("period") == 0.01
        bench.robot.update({"period": 0.02, "lamp": False, "laps": 5, "dark": True})
        bench.robot.wait(0.2)
        assert program_prints(bench.robot.link) == "0.01 True True 2 False\n0.02 True False 5 True\n"
        assert "too wide a range" in bench.robot.status().traceback


def test_no_channel_can_be_a_programs_name():
    assert {channel.name for channel in CHANNELS} <= set(protocol.RESERVED_NAMES.split())


def test_a_robot_that_is_rolling_is_not_armed(trained):
    with workbench(trained()) as bench:
        bench.balance()
        for _ in range(15):
            bench.robot.drive(0.7)
            bench.robot.wait(0.2)
        bench.robot.stop()
        with pytest.raises(TeeterError, match="wheels are turning fast"):
            bench.robot.arm()


def test_a_stop_that_was_pressed_before_this_run_began_is_refused(trained):
    with workbench(trained()) as bench:
        pressed = bench.robot.status().ticks
        bench.robot.wait(1.2)
        bench.balance()
        with pytest.raises(Refusal, match="held up"):
            bench.robot.link.ask(protocol.STOP, pack(pressed))
        pressed = bench.robot.status().ticks
        bench.robot.wait(2)
        bench.robot.link.ask(protocol.STOP, pack(pressed))
        assert not bench.robot.status().armed


def test_a_snapshot_for_which_there_is_no_memory_leaves_the_tick_running(trained, monkeypatch):
    def full_heap(_):
        raise MemoryError

    with workbench(trained()) as bench:
        monkeypatch.setattr(bench.board.module("link.transfers").Transfers, "take_snapshot", full_heap)
        with pytest.raises(TeeterError, match="out of memory"):
            bench.robot.stream(snapshot=True)
        ticks = bench.robot.status().ticks
        bench.robot.wait(0.1)
        assert bench.robot.status().ticks > ticks + 15


def test_code_comes_over_wi_fi_if_the_robot_file_allows_it():
    config = wireless_config("kit") | {"radio": {"programs": True}}
    with simulated_board("sim", config=config, files=ready_files(small_table()), scripts=True) as board:
        board.run(1)
        link = open_simulated_radio(board, radio_secrets(board).key).link
        assert b"".join(start_program(link, program("print('by air')"), True).output()) == b"by air\n"


def test_a_run_ends_only_itself_and_says_when_it_was_replaced(trained):
    with workbench(trained(), scripts=True) as bench:
        first = start_program(bench.robot.link, PATROL, True)
        start_program(bench.robot.link, PATROL)
        first.end()
        assert (first.read(), first.state, bench.robot.status().program) == (b"", "replaced", "running")
        assert run(bench, program("print(1)")) == "1\n"


def test_run_fails_when_the_robot_hits_a_wall_and_draws_its_path(teeter, trained, tmp_path):
    (tmp_path / "rash.py").write_bytes(program("robot.drive(0.7)\nawait asyncio.sleep(6)"))
    ran = teeter("run", "rash.py", "--port", "sim", "--table", trained(), "--json", "--path", "path.png")
    result = json.loads(ran.stdout)
    assert ran.returncode == 1 and "hit a wall" in ran.stderr and (tmp_path / "path.png").stat().st_size > 5000
    assert result["armed"] == ("fell" not in ran.stderr)


def test_the_program_command_ends_it_and_leaves_the_robot_standing(teeter, trained):
    with trained_board("sim", "kit", trained(), files={"/program.py": PATROL}) as board:
        host.connect(board).arm()
        board.run(1.5)
        with Server(board) as server:
            ended, shown = (teeter("program", *words, "--port", server.url) for words in (["end", "--json"], []))
    assert json.loads(ended.stdout).items() >= {"program": "ended", "armed": True}.items()
    assert shown.stdout.startswith("0\n1\n") and shown.stdout.endswith("Program: ended.\n")
