"""A program cannot topple the robot: not by its memory, the flash, the pins or a wait in machine code."""

import pytest
from support import ROOT
from support.programs import balancing_with, program, run
from support.workbench import workbench

import teeter
from teeter.link.program import program_prints
from teeter.rehearsal import board_in_room

CASES = ROOT / "tests" / "data" / "programs"
ARMED = "while not robot.armed:\n    await asyncio.sleep(0.01)\n"


@pytest.fixture(params=["sim", pytest.param("emu", marks=pytest.mark.accept_only)])
def kind(request):
    if request.param == "emu":
        request.getfixturevalue("pico_image")
    return request.param


@pytest.mark.accept_only
def test_one_that_slowly_fills_a_real_heap_fails_and_leaves_room_to_save(trained, pico_image):
    with workbench(trained(), kind="emu") as bench:
        bench.balance()
        run(bench, (CASES / "fills_memory.py").read_bytes())
        assert "MemoryError" in bench.robot.status().traceback
        bench.assert_standing()
        bench.robot.stop()
        bench.robot.save()
        assert bench.robot.memory()[1] > 60_000


def test_one_that_catches_its_memory_error_and_keeps_the_memory_is_ended(trained, kind):
    source = """
    global kept
    kept = []
    while True:
        try:
            for _ in range(20):
                kept.append(bytearray(400))
        except MemoryError:
            pass
        await asyncio.sleep(0.01)
    """
    with workbench(trained(), kind=kind) as bench:
        bench.board.scripts = True
        bench.balance()
        run(bench, program(source), 3)
        assert "MemoryError" in bench.robot.status().traceback and bench.robot.memory()[1] > 60_000
        bench.assert_standing()


@pytest.mark.parametrize(
    ("line", "state"), [("kept = [bytearray(2000)]", "running"), ("kept.append(bytearray(2000))", "failed")]
)
def test_with_psram_neither_garbage_nor_a_growing_list_makes_a_collection_too_long(line, state, trained):
    source = program(f"kept = []\n{ARMED}while True:\n    {line}\n    await asyncio.sleep(0.002)")
    with workbench(trained(), "esp32s3", settings={"auto_arm": 0}, files={"/program.py": source}) as bench:
        bench.board.chip = bench.board.chip._replace(free_heap=4_000_000)
        bench.balance()
        bench.robot.wait(3)
        bench.assert_standing()
        assert bench.robot.status().program == state


WRITES = """
import io, os, uos
from helper import save
file = open("early.txt", "w")
file.write("before")
write = file.write
open("old.txt", "w").close()
while not robot.armed:
    await asyncio.sleep(0.01)
for attempt in (
    lambda: write("x" * 9000), file.flush, lambda: print(1, file=file), lambda: io.open("new.txt", "a"), save,
    lambda: os.remove("old.txt"), lambda: uos.mkdir("logs"), lambda: os.rename("old.txt", "new.txt"),
):
    try:
        attempt()
    except OSError as error:
        robot.log("refused", "robot.log" in str(error))
    await asyncio.sleep(0)
file.close()
"""


def test_every_write_to_flash_is_refused_or_put_off_while_the_motors_run(trained, kind):
    files = {"/lib/helper.py": b"def save():\n    open('other.txt', 'w')\n", "/program.py": program(WRITES)}
    with workbench(trained(), kind=kind, settings={"auto_arm": 0}, files=files) as bench:
        bench.robot.await_program()
        bench.balance()
        assert bench.robot.status().program == "finished" and "/log.csv" not in bench.board.files
        assert bench.robot.status().late_ticks == 0
        bench.robot.stop()
        bench.world.hold()
        assert bench.board.run_until(lambda: bench.board.time - bench.board.flash.last_write > 2.2, 9)
        assert bench.board.files["/log.csv"] == b"refused,True\n" * 8 and bench.board.files["/early.txt"] == b"before"
        assert "/old.txt" in bench.board.files


def test_a_file_that_was_opened_earlier_does_not_stop_the_motors(trained):
    with balancing_with(trained(), (CASES / "logs_to_a_file.py").read_bytes()) as bench:
        bench.robot.wait(2)
        bench.assert_standing()
        assert "robot.log" in bench.robot.status().traceback


def test_a_full_log_says_so_and_ctrl_c_writes_it_out(trained):
    source = program(f"{ARMED}print([robot.log(n, 'x' * 997) for n in range(10)].count(False))\nawait asyncio.sleep(9)")
    with balancing_with(trained(), source) as bench:
        bench.board.port.write(b"\x03")
        assert bench.board.run_until(lambda: bench.board.at_repl, 5)
        lines = bench.board.files["/log.csv"].splitlines()
        assert len(lines) == 9 and lines[-1] == b"# 2 lines did not fit in memory"


TAKING = {
    "pico": {
        "Pin(16, Pin.OUT)": "GPIO 16 is Teeter's `left_pwm`",
        "Pin('GP10')": "`left_a`",
        "Pin(4, Pin.OUT)": "`sda`",
        "PWM(22)": "`right_pwm`",
        "PWM(Pin(1))": "GPIO 1 shares its PWM with Teeter's `left_pwm`",
        "UART(1, 9600)": "`sda`",
        "SPI(0)": "is Teeter's",
        "ADC(26)": "`battery`",
        "SoftI2C(Pin(2), 19)": "`enable`",
        "rp2.StateMachine(0)": "use StateMachine(4)",
        "reset()": "would stop the tick",
    },
    "esp32": {"I2C(0)": "is Teeter's", "Timer(0)": "use Timer(1)"},
}


@pytest.mark.parametrize(("port", "kind"), [("pico", "sim"), ("esp32", "sim"), ("pico", "emu")], indirect=["kind"])
@pytest.mark.accept_only("emu")
def test_teeters_own_pins_and_timers_are_refused_by_name(port, kind, trained):
    attempts = ", ".join(f"lambda: {call}" for call in TAKING[port])
    body = f"{ARMED}for attempt in ({attempts}):\n    try:\n        attempt()\n    except Exception as error:\n        print(error)"  # noqa: E501
    imports = b"from machine import *\n" + b"import rp2\n" * (port == "pico")
    with balancing_with(trained(), imports + program(body), port, kind) as bench:
        bench.robot.wait(0.2)
        bench.assert_standing()
        said = program_prints(bench.robot.link).splitlines()
        assert len(said) == len(TAKING[port]) and all(map(str.__contains__, said, TAKING[port].values())), said


def test_the_imus_bus_is_shared_however_it_is_opened_and_free_pins_work(trained, kind):
    source = """
    from machine import I2C, PWM, UART, Pin, SoftI2C, Timer
    for bus in (I2C(0), I2C(0, sda=Pin(4), scl=Pin(5), freq=100_000), SoftI2C(Pin(5), Pin(4))):
        assert bus is robot.i2c
    I2C(0, sda=Pin(0), scl=Pin(1))
    pin = Pin(2, Pin.OUT)
    assert isinstance(pin, Pin) and isinstance(pin, (int, Pin)) and not isinstance(2, Pin)
    PWM(pin, freq=50, duty_u16=4000)
    UART(1, 9600, tx=Pin(8), rx=Pin(9))
    Timer(-1, mode=Timer.PERIODIC, period=50, callback=lambda timer: missing_once_it_has_ended)
    """
    with workbench(trained(), kind=kind) as bench:
        bench.board.scripts = True
        bench.balance()
        run(bench, program(source))
        bench.robot.wait(0.2)
        status = bench.robot.status()
        assert (status.traceback, status.imu_errors, status.armed) == (None, 0, True)
        assert not getattr(bench.board, "exceptions", None)


@pytest.mark.parametrize("port", ["pico", "esp32s3"])
def test_an_ultrasonic_sensor_that_hears_no_echo_does_not_stop_the_motors(port, trained):
    source = (CASES / "sonar.py").read_bytes().replace(b"Pin(7", b"Pin(7" if port == "pico" else b"Pin(42")
    with balancing_with(trained(), source, port) as bench:
        bench.robot.wait(0.5)
        status = bench.robot.status()
        assert (status.program, status.armed, status.late_ticks) == ("running", True, 0)


def test_a_hobbyists_sonar_display_and_pixels_run_in_the_room(trained):
    source = """
    import framebuf, machine, neopixel
    trigger, echo = machine.Pin(6, machine.Pin.OUT), machine.Pin(7, machine.Pin.IN)
    readings = []
    for _ in range(7):
        trigger.on()
        time.sleep_us(10)
        trigger.off()
        readings.append(machine.time_pulse_us(echo, 1, 30000) * 343 / 2e6)
        await asyncio.sleep(0.061)
    print(sorted(readings)[3])
    picture = bytearray(1024)
    framebuf.FrameBuffer(picture, 128, 64, framebuf.MONO_VLSB).text("hello", 0, 0)
    machine.I2C(0).writevto(0x3C, [b"\\x40", picture])
    pixels = neopixel.NeoPixel(machine.Pin(2), 8)
    pixels.fill((0, 9, 0))
    pixels.write()
    import dht
    """
    with board_in_room("sim", "kit", trained(), 0, {"/program.py": program(source)}) as board:
        robot = teeter.connect(board)
        robot.arm()
        robot.wait(1)
        metres = float(program_prints(robot.link))
        assert metres == pytest.approx(board.rig.room.distance_ahead(), abs=0.05)
        assert board.rig.sensors[-1].received == 1024 + 16
        assert "the sim board has no `dht`" in robot.status().traceback and robot.status().armed


@pytest.mark.parametrize("port", ["pico", "esp32"])
def test_a_late_tick_does_not_hold_up_a_program_that_reads_a_sensor(port, trained):
    source = program(
        "while True:\n    robot.i2c.readfrom_mem(0x68, 0x75, 1)\n    print(1)\n    await asyncio.sleep(0.02)"
    )
    with balancing_with(trained(), source, port) as bench:
        before = program_prints(bench.robot.link)
        bench.board.stall(0.02)
        bench.robot.wait(0.5)
        assert len(program_prints(bench.robot.link)) - len(before) > 2 * 12


def test_an_esp32_compiles_no_module_while_it_balances(trained):
    files = {"/lib/large.py": b"x = 1\n"}
    with balancing_with(trained(), program(ARMED + "import math, large"), "esp32", files=files) as bench:
        assert "import at the top" in bench.robot.status().traceback


def test_one_that_catches_every_exception_is_left_standing_still(trained):
    body = f"{ARMED}while True:\n    try:\n        robot.drive(0.2)\n        time.sleep(9)\n    except:\n        pass"
    with balancing_with(trained(), program(body)) as bench:
        bench.robot.wait(9)
        bench.assert_standing()
        assert abs(bench.world.speed) < 0.05
