"""Loads the table, saves it, empties it and rolls it back. The motors are off and the tick is paused.

The table's check and the journal's file are each imported only in their turn, to need less memory at once.
"""

import os
import struct
from array import array
from typing import Any

from ..agent.plan import ROBOT, ZERO_CELL, Plan
from ..control.history import History
from ..control.judge import PROMOTE, ROLL_BACK
from ..control.memory import Memory, clear
from ..control.robot_plan import RobotPlan
from ..control.writes import PLAN, RELOAD, apply
from ..records import size
from ..runtime.timer import IDLE_PERIOD_US, NO_TASK
from . import files
from .on_demand import release
from .settings import offer_parameters, save_settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .keeper import Keeper


class NotARobot(ValueError):
    pass


def inspect(keeper: "Keeper", path: str) -> None:
    """Raise ValueError unless this file may drive the robot."""
    if os.stat(path)[6] > len(keeper.table):
        raise ValueError("it is too large")
    from .table_check import check

    release("storage.table_check")
    with open(path, "rb") as file:
        check(file)
        file.seek(4 * Plan.task)
        if file.read(1)[0] != ROBOT:
            raise NotARobot


def _first_sound(keeper: "Keeper", paths: list[str]) -> str | None:
    for path in paths:
        try:
            inspect(keeper, path)
            return path
        except (OSError, ValueError):
            pass
    return None


def unload(keeper: "Keeper") -> None:
    """Pause the tick, and forget the table and all of the memory but the settings."""
    timer = keeper.timer
    timer.pause()
    keeper.size, keeper.journal = 0, None
    keeper.arming.has_table = keeper.unsaved = False
    offer_parameters(keeper.parameters, None)
    timer.set_task(NO_TASK, IDLE_PERIOD_US)
    timer.shared.command_us = timer.mem.command.speed = timer.mem.command.turn = 0
    clear(timer.mem, Memory.outcome, size(Memory) - Memory.outcome)
    keeper.judge.restart()
    timer.post(RELOAD)
    timer.commit()


def adopt(keeper: "Keeper", size: int, sensing: bool = True) -> None:
    """Make the tick run the table that is now in the buffer."""
    keeper.size = size
    keeper.timer.set_task(keeper.timer.value(PLAN + Plan.task), keeper.timer.value(PLAN + Plan.period_us), sensing)


def load(keeper: "Keeper", inspected: str | None = None) -> None:
    """Also finishes what a power cut interrupted: a run that is only in the journal, or a rollback."""
    path = inspected or _first_sound(keeper, files.current())
    from .journal_file import create, recover

    unload(keeper)
    history = keeper.judge.known
    keeper.stored_history = files.read_history() if path else b""
    for word in range(size(History)):
        stored = keeper.stored_history[4 * word : 4 * word + 4]
        history[word] = struct.unpack("<i", stored)[0] if len(stored) == 4 else 0
    if not path:
        _attempt(create)
        return
    _read(keeper, path)
    if not keeper.stored_history:
        history.generation, history.novice = files.generation(), int(files.is_empty((files.fallbacks() or [path])[0]))
        if path.endswith("learned.table"):
            keeper.judge.doubt()
        keeper.stored_history = bytes(history.words)
    try:
        keeper.unsaved = recover(keeper.table, keeper.size, history, _seed(keeper))
        if _migrate(keeper) or keeper.unsaved or history.worse:
            keeper.flash_failed = True
            store(keeper)
        _open_journal(keeper)
    except (OSError, MemoryError):  # the flash is full, and the table runs as it is
        pass
    keeper.parameters.revert(False, PLAN)
    keeper.parameters.table_edited = False


def _read(keeper: "Keeper", path: str) -> None:
    with open(path, "rb") as file:
        adopt(keeper, file.readinto(keeper.table))
    table = memoryview(keeper.table)[: keeper.size]
    keeper.path, keeper.stored_checksum = path, bytes(table[-4:])
    offer_parameters(keeper.parameters, table)
    keeper.arming.has_table = True


def _migrate(keeper: "Keeper") -> bool:
    """Bring a table of an earlier release up to date in RAM. Returns whether it changed."""
    if not keeper.timer.value(PLAN + RobotPlan.calming):
        return False
    from .migration import fold_calming

    plan_bytes = 2 * keeper.timer.value(PLAN + Plan.first_cell)
    words: Any = array("i", keeper.table[:plan_bytes])
    fold_calming(RobotPlan(words))
    keeper.table[:plan_bytes] = bytes(words)
    return True


def start_over(keeper: "Keeper", undo: bool) -> bool:
    """Either way the present table stays on flash, as a copy. One that cannot learn gives way to the flashed one."""
    store(keeper)
    value = keeper.timer.value
    own = not undo and keeper.size and not value(PLAN + RobotPlan.frozen)
    source = None if own else files.previous() if undo else files.EMPTY
    if not (own or (source and _first_sound(keeper, [source]))):
        return False
    try:
        if source and undo:
            files.restore(source)
        else:
            if source:
                _read(keeper, source)
            _swap(keeper, keeper.parameters.saved)
            for cell in range(value(PLAN + Plan.first_cell), value(PLAN + Plan.end_cell)):
                struct.pack_into("<H", keeper.table, 2 * cell, ZERO_CELL)
            keeper.seal()
            files.begin_generation(files.draft(memoryview(keeper.table)[: keeper.size]))
            files.forget_history()
    finally:
        load(keeper)
    return True


def _seed(keeper: "Keeper") -> int:
    """A number that ties the journal to this stored table."""
    return (int.from_bytes(keeper.stored_checksum[:3], "little") + 7919 * keeper.judge.known.generation) & 0xFFFFFF


def _open_journal(keeper: "Keeper") -> None:
    """The journal holds changes from the stored table, so it starts with the saved parameters in place."""
    keeper.journal = None
    tried = _swap(keeper, keeper.parameters.saved)
    try:
        from .journal_file import prepare

        keeper.journal = prepare(keeper.table, keeper.size, _seed(keeper))
    except (OSError, MemoryError):  # it is then saved only after each run
        pass
    finally:
        _swap(keeper, tried)


def save(keeper: "Keeper", parameters_too: bool) -> None:
    if parameters_too:
        save_settings(keeper.parameters)
    checksum = keeper.stored_checksum
    store(keeper)
    if keeper.arming.has_table and (checksum != keeper.stored_checksum or not keeper.journal or keeper.journal.used):
        _open_journal(keeper)


def store(keeper: "Keeper") -> None:
    """Act on the judge's decision. The history goes first, so that no power cut leaves harm without its evidence."""
    if keeper.arming.has_table:
        keeper.review()
        decision = keeper.judge.decision()
        if decision == ROLL_BACK:
            _roll_back(keeper)
            return
        proved = decision == PROMOTE and not _is_trying(keeper)
        if proved:
            keeper.judge.promoted()
        written = _write_history(keeper)
        if _write_table(keeper, keeper.judge.known.generation) or written:
            keeper.writes += 1
        if proved:
            keeper.path = files.promote(keeper.path)
    keeper.flash_failed = keeper.unsaved = False


def _is_trying(keeper: "Keeper") -> bool:
    """Whether any of the table's parameters differs from its saved value."""
    return any(at >= PLAN and keeper.timer.value(at) != value for at, value in keeper.parameters.saved.items())


def _roll_back(keeper: "Keeper") -> None:
    """The good table comes back even if the flash is too full to record that, or to keep the harmful one as a copy."""
    history, good = keeper.judge.known, _first_sound(keeper, files.fallbacks())
    harmful = history.generation
    keeper.flash_failed = keeper.unsaved = False
    if good:
        _attempt(_write_history, keeper)
        good = _attempt(files.begin_generation, good) or good
        history.generation = files.generation()
        if history.generation != harmful:
            _attempt(_write_table, keeper, harmful)
        elif keeper.path != good:
            _attempt(os.remove, keeper.path)
        unload(keeper)
        _read(keeper, good)
        if _migrate(keeper):
            _attempt(_write_table, keeper, history.generation)
        keeper.rollbacks += 1
    keeper.timer.post(Memory.evidence.worse, 0)
    keeper.timer.commit()
    keeper.judge.rolled_back()
    _attempt(_write_history, keeper)


def _attempt(write: Any, *arguments: Any) -> Any:
    try:
        return write(*arguments)
    except OSError:
        return None


def _write_history(keeper: "Keeper") -> bool:
    """If only the list of trials has changed, it waits for the next save, to spare the flash."""
    data = bytes(keeper.judge.known.words)
    if data[: 4 * History.trials] == keeper.stored_history[: 4 * History.trials]:
        return False
    files.replace(files.HISTORY, data)
    keeper.stored_history = data
    return True


def _write_table(keeper: "Keeper", generation: int) -> bool:
    """With the saved parameters in it, and not those that are only being tried."""
    tried = _swap(keeper, keeper.parameters.saved)
    try:
        checksum = keeper.seal()
        if checksum == keeper.stored_checksum:
            return False
        keeper.path = files.keep_learned(generation, memoryview(keeper.table)[: keeper.size])
        keeper.stored_checksum, keeper.journal = checksum, None
        return True
    finally:
        _swap(keeper, tried)


def _swap(keeper: "Keeper", values: dict) -> dict:
    """Put these values of its parameters into the table, and return those that it had."""
    timer = keeper.timer
    before = {address: timer.value(address) for address in values if address >= PLAN}
    for address in before:
        apply(timer.mem, timer.plan, address, values[address])
    return before
