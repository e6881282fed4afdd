"""Boards that run the firmware, and tables for them."""

import gc
import json
import struct
import sys
import traceback
from contextlib import contextmanager
from functools import cache
from random import Random

import teeter
from support import ROOT
from teeter.agent.design import Design
from teeter.agent.table import seal
from teeter.robot.board_file import load_board
from teeter.robot_file import load_robot
from teeter.simulated import SIMULATED_SETTINGS, simulated_board
from teeter.toml_file import read_toml
from teeter.training.practice import train
from teeter_firmware.agent.plan import Plan

SETTINGS = "/teeter/settings.json"


@cache
def small_table():
    """A few kilobytes that keep the kit robot up, for tests that move tables about."""
    design = read_toml(ROOT / "examples" / "subgoals.toml", Design)
    return bytes(train(load_robot("kit"), design, seconds=2000))


def board_with(table=None, kind="sim", board="pico-tb6612", config=(), files=(), **options):
    """A calibrated kit robot that is held upright and does not arm itself."""
    stored = {SETTINGS: json.dumps(SIMULATED_SETTINGS).encode()} | ({"/teeter/1-start.table": table} if table else {})
    wiring = load_board(board).config() | dict(config)
    return simulated_board(kind, config=wiring, files=stored | dict(files), **options)


@contextmanager
def running(table=None, kind="sim", **options):
    with board_with(table, kind, **options) as board, teeter.connect(board) as robot:
        robot.wait(0.05)
        yield robot
        assert not getattr(board, "exceptions", None)


def ticker_of(board):
    """The one that is running on a sim board."""
    kind = board.module("runtime.timer").TickTimer
    return next(each for each in gc.get_referrers(kind) if type(each) is kind)


def keeper_of(board):
    """Likewise. It is found on the stack of the board's thread, which is quicker."""
    for frame in sys._current_frames().values():
        for each, _ in traceback.walk_stack(frame):
            if each.f_code.co_name == "run" and each.f_globals is vars(board.module("main_loop")):
                return each.f_locals["self"].keeper
    return None


def word(table, index):
    return struct.unpack_from("<i", table, 4 * index)[0]


def edited(table, words):
    """A sound table with these words of its plan changed."""
    data = bytearray(table[:-4])
    for index, value in words.items():
        struct.pack_into("<i", data, 4 * index, value)
    return seal(bytes(data))


def grown(table, size, seed=0):
    """The same agent, with unused random cells that bring the table to at least this size."""
    extra, end = max(0, size - len(table)), 2 * word(table, Plan.end_cell)
    data = table[:end] + Random(seed).randbytes(extra) + table[end:]
    return edited(data, {Plan.size: len(data), Plan.end_cell: (end + extra) // 2})


def cells(table):
    return table[2 * word(table, Plan.first_cell) : 2 * word(table, Plan.end_cell)]


def learn(robot, seconds=0.3):
    """Stand it up, let it balance and stop it. Returns its table."""
    robot.board.rig.stand_up()
    robot.wait(0.1)
    robot.arm()
    robot.wait(seconds)
    robot.stop()
    robot.board.rig.stand_up()
    return robot.download()
