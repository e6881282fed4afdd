"""A calibrated robot with a table, on a simulated board, and a stopwatch on its motor pins."""

import json
from contextlib import contextmanager

import teeter
from teeter.robot.board_file import board_for, load_board
from teeter.robot_file import load_robot
from teeter.simulated import simulated_board
from teeter_sim.rig import Rig
from teeter_sim.world import World

STILL_AND_WARNED_S = 2.5  # long enough for a robot that is held upright to arm itself
LEAN = 0.02  # rad: no hand holds it exactly upright


class Workbench:
    def __init__(self, board):
        self.board, self.rig, self.world = board, board.rig, board.rig.world
        self.connect()

    def connect(self):
        self.robot = teeter.connect(self.board)

    def balance(self):
        """Arm it, let go and see it stand."""
        self.rig.stand_up(LEAN)
        self.robot.arm()
        self.robot.wait(0.5)
        self.assert_standing()

    def assert_standing(self):
        status = self.robot.status()
        assert status.armed and abs(self.world.tilt) < 0.15, (status.last_stop, self.world.tilt)

    def seconds_to_off(self, since, limit_s):
        """How long after `since` the driver was last able to drive. A hand then catches the robot."""
        assert self.board.run_until(lambda: not self.live(), limit_s + 0.01)
        off = self.board.time
        assert off - since <= limit_s and not self.board.run_until(self.live, 0.1)
        self.world.block_wheels(False)
        self.world.release()
        self.world.hold(LEAN)
        return max(off - since, 0.0)

    def stays_off(self):
        return not self.arms_itself(STILL_AND_WARNED_S)

    def lay_down_and_stand_up(self):
        self.world.hold(1.4)
        self.robot.wait(1.8)
        self.rig.stand_up(LEAN)
        self.robot.wait(0.8)

    def arms_itself(self, within_s=STILL_AND_WARNED_S + 1):
        return self.board.run_until(self.live, within_s)

    def live(self):
        return self.rig.live


@contextmanager
def workbench(table, name="pico", kind="sim", imu="mpu6050", settings=None, files=None, prepare=None, **options):
    """`name` is a board file's chip, or "soft" for a Pico on the soft timer, or None for the robot's own board.

    `prepare(rig)` runs before power-on. `options` are the world's `robot` and `seed`, and those of `VirtualBoard`.
    """
    robot = load_robot(options.pop("robot", "kit"))
    board = load_board(f"{'pico' if name == 'soft' else name}-tb6612") if name else board_for(robot)
    config = board.config() | {"soft_timer": name == "soft"}
    rig = Rig(World(robot.physical(), options.pop("seed", 0)), imu=imu)
    rig.stand_up(LEAN)
    if prepare:
        prepare(rig)
    stored = {"version": 1, "values": {"calibrated": 1} | (settings or {})}
    files = {"/teeter/settings.json": json.dumps(stored).encode()} | (files or {})
    if table:
        files["/teeter/1-start.table"] = table.read_bytes()
    with simulated_board(kind, config=config, rig=rig, files=files, **options) as board:
        yield Workbench(board)
