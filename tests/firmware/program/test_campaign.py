"""Generated programs on real MicroPython, with a client that comes and goes.

The robot never falls, and stands still within a second of the end of whoever commanded it.
"""

from random import Random

import pytest
from support.programs import program
from support.workbench import workbench

from teeter.link.program import start_program
from teeter.link.requests import Refusal

PRELUDE = """
import machine, os
global kept
kept, local = [], []
async def child(seconds, fails):
    await asyncio.sleep(seconds)
    assert not fails
def nested(depth, milliseconds):
    return nested(depth - 1, milliseconds) if depth else time.sleep_ms(milliseconds)
"""
DEEDS = {
    "allocating": [
        "[robot.tilt for _ in range({count})]",
        "kept.append(bytearray({count} * 200))",
        "for _ in range(9999):\n    local.append(bytearray({count} + 200))",
        "for _ in range(999):\n    kept.append(bytearray({count} + 4000))\n    await asyncio.sleep_ms(5)",
        "try:\n    while True:\n        kept.append(bytearray({count} + 200))\nexcept MemoryError:\n    pass",
    ],
    "blocking": [
        "time.sleep_ms({count} * 4)",
        "nested({count} % 5, {count})",
        "machine.time_pulse_us(machine.Pin(7, machine.Pin.IN, machine.Pin.PULL_DOWN), 1, {count} * 300)",
        "robot.i2c.readfrom_mem(0x68, 0x3B, {count} % 100 + 1)",
        "while True:\n    time.sleep_ms({count})",
        "print('x' * {count} * 10)",
    ],
    "raising": ["1 / 0", "raise SystemExit", "asyncio.create_task(child(0.{count}, True))", "nested(999, 0)"],
    "writing": [
        "open('/log.txt', 'a')",
        "os.mkdir('/logs')",
        "robot.log(robot.tilt, 'x' * {count})",
        "machine.Pin(16)",
    ],
    "cancelling": [
        "task = asyncio.create_task(child(9, False))\nawait asyncio.sleep(0)\ntask.cancel()\nawait task",
        "asyncio.create_task(child(9, False)).cancel()",
        "await asyncio.wait_for(child(9, False), 0.05)",
    ],
}
STILL_M_S, MOST_TILT = 0.08, 0.35


def generated(random):
    """It gets under way, does two or three things, and then drives on for ever if it can."""
    lines = [PRELUDE.strip(), f"robot.drive({random.uniform(-0.4, 0.4):.2f}, {random.uniform(-1, 1):.2f})"]
    lines.append("await asyncio.sleep(0.6)")
    for kind in random.sample(sorted(DEEDS), random.randint(2, 3)):
        deed = random.choice(DEEDS[kind]).format(count=random.randint(1, 150))
        if random.random() < 0.5:
            deed = "try:\n    " + deed.replace("\n", "\n    ") + "\nexcept Exception:\n    pass"
        lines += [deed, "await asyncio.sleep(0.05)"]
    return program("\n".join([*lines, "await asyncio.sleep(999)"]))


def try_one(bench, random):
    """Returns once the program has ended by itself, or its client has ended it, replaced it or gone."""
    source, robot = generated(random), bench.robot
    run, end = start_program(robot.link, source, leased=True), robot.time + random.uniform(0.8, 2.2)
    for _ in run.output():
        if robot.time > end:
            break
    if (how := random.choice(["gone", "gone", "ends it", "replaces it"])) == "ends it":
        run.end()
    elif how == "replaces it":
        try:
            start_program(robot.link, program("pass"))
        except Refusal:  # the first has taken all the memory
            run.end()
    return f"{how}:\n{source.decode()}"


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.accept_only) for seed in (1, 2, 3))])
def test_no_program_and_no_lost_client_topples_it_or_leaves_it_driving(seed, trained, pico_image, count):
    random = Random(seed)
    with workbench(trained(), kind="emu", seed=seed) as bench:
        bench.balance()
        for _ in range(count(2, 4)):
            story = try_one(bench, random)
            assert not bench.board.run_until(lambda: abs(bench.world.tilt) > MOST_TILT or not bench.live(), 1), story
            place, heading = bench.world.position, bench.world.heading
            bench.board.run(0.2)
            assert abs(bench.world.position - place) < 0.2 * STILL_M_S, story
            assert abs(bench.world.heading - heading) < 0.03, story
            bench.connect()
            status = bench.robot.status()
            assert (status.armed, status.last_stop, bench.board.boots) == (True, None, 1), story
