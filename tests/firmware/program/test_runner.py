"""Whatever a program does wrong, the robot stands or has its motors off, says why, and lets mpremote in."""

from itertools import cycle

import pytest
from support.programs import balancing_with, program, run
from support.running import small_table
from support.workbench import workbench

from teeter.errors import TeeterError
from teeter.link.opening import open_simulated_radio
from teeter.link.program import start_program
from teeter.simulated import radio_secrets, ready_files, simulated_board, wireless_config

DRIVES = "await robot.standing()\nrobot.drive(0.1)\nawait asyncio.sleep(0.3)\n"
SUBTASK = "async def task():\n    1 / 0\nasyncio.create_task(task())\nawait asyncio.sleep(9)"
FAILURES = {
    "raises": (program(DRIVES + "1 / 0"), "line 6, in main\nZeroDivisionError"),
    "raises in a task": (program(DRIVES + SUBTASK), "ZeroDivisionError"),
    "runs out of memory": (program(DRIVES + "kept = []\nwhile True:\n    kept.append(bytearray(500))"), "MemoryError"),
    "recurses": (program("def deeper():\n    deeper()\ndeeper()"), "maximum recursion depth"),
    "does not compile": (b"async def main(robot):\n    if\n", "line 2\nSyntaxError"),
    "has no main": (b"x = 1\n", "async def main"),
    "lacks a module": (b"import vl53l0x\n", "ImportError"),
    "drives at nan": (program("robot.drive(float('nan'))"), "speed must be a number"),
    "writes a file": (program(DRIVES + "open('log', 'a').write('x' * 9000)"), "would stop the tick"),
    "tries to arm": (program("robot.arm()"), "AttributeError"),
}


def assert_stands_still(bench):
    bench.robot.wait(1.5)
    bench.assert_standing()
    assert abs(bench.world.speed) < 0.05


@pytest.mark.parametrize(("failure", "port"), list(zip(FAILURES, cycle(["pico", "esp32"]))))
def test_a_program_that_fails_leaves_it_standing_and_status_shows_the_traceback(failure, port, trained):
    source, words = FAILURES[failure]
    with balancing_with(trained(), source, port) as bench:
        bench.robot.wait(1)
        assert_stands_still(bench)
        status = bench.robot.status()
        assert status.program == "failed" and words in status.traceback
        assert "teeter" not in status.traceback and "asyncio" not in status.traceback


@pytest.mark.accept_only
def test_real_micropython_survives_them_one_after_another(trained, pico_image):
    with workbench(trained(), kind="emu") as bench:
        bench.balance()
        for source, words in FAILURES.values():
            run(bench, source)
            status = bench.robot.status()
            assert status.armed and status.late_ticks < 2 and words in status.traceback
        assert run(bench, program("print('né', 1, sep='-', end='!')")) == "né-1!"
        assert bench.robot.status().program == "finished"


@pytest.mark.parametrize("port", ["pico", "esp32"])
def test_a_blocking_sleep_makes_it_stand_still_and_then_go_on(port, trained):
    with balancing_with(trained(), program(DRIVES + "time.sleep(3)\nawait asyncio.sleep(9)"), port) as bench:
        bench.robot.wait(1.5)
        assert_stands_still(bench)
        bench.robot.wait(2.5)
        assert bench.robot.status().program == "running" and bench.world.speed > 0.05


@pytest.mark.parametrize("port", ["pico", "esp32"])
def test_one_that_never_awaits_is_broken_off_and_the_traceback_says_where(port, trained):
    with balancing_with(trained(), program(DRIVES + "while True:\n    time.sleep(0.1)"), port) as bench:
        bench.robot.wait(4.5)
        assert_stands_still(bench)
        assert "line 7, in main\nTimeoutError" in bench.robot.status().traceback


@pytest.mark.parametrize("kind", ["sim", "emu"])
@pytest.mark.accept_only("emu")
def test_sleeping_ever_deeper_in_calls_is_broken_off_before_the_tick_runs_out_of_stack(kind, trained, request):
    if kind == "emu":
        request.getfixturevalue("pico_image")
    with workbench(trained(), kind=kind) as bench:
        bench.board.scripts = True
        bench.balance()
        run(bench, program("def deeper():\n    time.sleep_ms(25)\n    deeper()\ndeeper()"))
        assert "nest too deep" in bench.robot.status().traceback
        bench.assert_standing()


@pytest.mark.parametrize("kind", ["sim", "emu"])
@pytest.mark.accept_only("emu")
def test_a_busy_loop_gives_way_to_the_host_and_to_ctrl_c(kind, trained, request):
    if kind == "emu":
        request.getfixturevalue("pico_image")
    busy = program("while True:\n    pass")
    with workbench(trained(), kind=kind) as bench:
        bench.board.scripts = True
        bench.balance()
        start_program(bench.robot.link, busy)
        bench.robot.end_program()
        bench.robot.wait(0.7)
        bench.assert_standing()
        assert bench.robot.status().program == "ended"
        start_program(bench.robot.link, busy)
        bench.board.port.write(b"\x03")
        bench.seconds_to_off(bench.board.time, 0.05)
        bench.board.port.timeout = 5
        assert bench.board.port.read_until(b">>> ").endswith(b">>> ")


@pytest.mark.parametrize("port", ["pico", "esp32"])
def test_ctrl_c_reaches_the_prompt_wherever_it_lands(port, trained, count):
    source = program("while True:\n    time.sleep_ms(30)\n    await asyncio.sleep_ms(5)")
    for branches in range(0, 300, count(110, 1)):
        with balancing_with(trained(), source, port) as bench:
            bench.board.interrupt(branches)
            assert bench.board.run_until(lambda: bench.board.at_repl, 3) and not bench.live()


@pytest.mark.parametrize("hang", ["swallows", "machine code"])
def test_one_that_cannot_be_broken_off_ends_in_a_reset_and_is_not_started_again(hang, trained):
    source = program("while True:\n    try:\n        time.sleep(9)\n    except BaseException:\n        pass")
    with workbench(trained(), files={"/program.py": source}) as bench:
        if hang == "machine code":
            bench.robot.wait(0.1)
            bench.board.hang(native=True)
        assert bench.board.run_until(lambda: bench.board.boots == 2, 15)
        bench.connect()
        status = bench.robot.status()
        assert status.last_stop == "watchdog_reset" and "It was not started" in status.traceback


@pytest.mark.accept_only
def test_with_no_room_for_a_program_the_robot_works_without_it(trained):
    with workbench(trained(), settings={"auto_arm": 0}, files={"/program.py": program("pass")}) as bench:
        bench.board.chip = bench.board.chip._replace(free_heap=30_000)
        bench.board.reset()
        bench.connect()
        bench.balance()
        assert "no room to load it" in bench.robot.status().traceback


def test_every_print_arrives_and_ending_it_runs_its_finally(trained):
    with workbench(trained(), "esp32", scripts=True) as bench:
        assert run(bench, program("for n in range(1000):\n    print(n)")).split() == list(map(str, range(1000)))
        start_program(bench.robot.link, program("try:\n    await asyncio.sleep(99)\nfinally:\n    open('/tidy', 'w')"))
        bench.robot.wait(0.1)
        assert run(bench, program("print(robot.armed)")) == "False\n" and "/tidy" in bench.board.files
        bench.balance()
        with pytest.raises(TeeterError, match="stop it first"):
            run(bench, program("pass"))


def test_code_is_refused_over_the_radio_past_its_size_and_by_a_sim_board_that_takes_none():
    with simulated_board("sim", config=wireless_config("kit"), files=ready_files(small_table())) as board:
        board.run(1)
        with pytest.raises(TeeterError, match="radio takes no code"):
            start_program(open_simulated_radio(board, radio_secrets(board).key).link, program("pass"))
    with workbench(None) as bench:
        assert not any("program" in name for name in bench.board.loader.modules)
        with pytest.raises(TeeterError, match="takes 16384"):
            run(bench, bytes(16385))
        assert run(bench, program("print(1)")) == "" and "runs no code" in bench.robot.status().traceback
