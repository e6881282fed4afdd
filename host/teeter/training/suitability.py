"""Decides whether a table may be given to a robot."""

from teeter.agent.table import Table
from teeter.errors import TeeterError
from teeter.robot.identity import figures, identified
from teeter.robot_file import Robot

LEAST_SHARE = 0.75  # of the simulated runs in which a table must stand


def stands_often_enough(stood: int, runs: int) -> bool:
    return stood >= LEAST_SHARE * runs


def check_suits(table: Table, robot: Robot | None) -> None:
    """Refuse a table that would misread this robot's encoders, or that lets a simulation of it fall.

    A board that does not know its robot gives None, and the table is then tried on the robot that it was made for.
    The simulation is skipped if `train` has already tried the table on that very robot, if the robot's file is too
    short to simulate, or if the table is empty and so has yet to learn.
    """
    own = identified(table.about)
    if not (robot := robot or own):
        return
    is_own = own is not None and figures(own) == figures(robot)
    trained = table.about.get("trained", {})
    if is_own and "stood" in trained:
        stood, runs = trained["stood"], trained["runs"]
    else:
        from teeter.training.practice import CHECK_RUNS, check_stands
        from teeter.training.rollout import check_fit

        check_fit(table, robot)
        if robot.lacks or not table.values.any():
            return
        stood, runs = check_stands(robot, table), CHECK_RUNS
    if not stands_often_enough(stood, runs):
        other = f", trained for another robot ({own.name})," if own and not is_own else ""
        raise TeeterError(
            f"this table{other} stood in only {stood} of {runs} simulated runs of {robot.name}; "
            "run `teeter train` for this robot"
        )
