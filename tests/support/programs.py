"""A balancing robot with a user's program on it."""

import textwrap
from contextlib import contextmanager

from support.workbench import workbench
from teeter.link.program import start_program

IMPORTS = "import asyncio, time\n"


def program(body):
    """The source of a program whose `main` has this body, which begins on line 3."""
    return f"{IMPORTS}async def main(robot):\n{textwrap.indent(textwrap.dedent(body).strip(), '    ')}\n".encode()


@contextmanager
def balancing_with(table, source, name="pico", kind="sim", **options):
    """The program is on the board's flash, so it starts before the robot is armed."""
    files = {"/program.py": source} | options.pop("files", {})
    with workbench(table, name, kind, settings={"auto_arm": 0}, files=files, **options) as bench:
        bench.balance()
        yield bench


def run(bench, source, seconds=30):
    """Try a program as `teeter run` does. Returns what it printed."""
    started = start_program(bench.robot.link, source, leased=True)
    printed, end = b"", bench.board.time + seconds
    for piece in started.output():
        printed += piece
        assert bench.board.time < end, printed
    return printed.decode()
