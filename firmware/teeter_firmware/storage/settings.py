"""Reads and writes the settings file, and finds the parameters of a table. The motors are off."""

import json

from ..agent.plan import Plan, Subgoal, Term
from ..control.writes import PLAN
from ..dialect import const
from ..records import size
from .files import read_json, replace
from .parameters import ADDRESS, HIGH, LOW, NAME, OF_A_TABLE, OWN, SETTINGS, UNIT, Parameters, allows, row_of

PATH = "/teeter/settings.json"
VERSION = const(1)
MAX_WEIGHTS = const(48)  # with the other parameters, they fit the mailbox
_WEIGHT = const(row_of("", "", Term.weight)[LOW:])


def load_settings(parameters: Parameters) -> None:
    """A name that is no longer a setting is ignored. If any value is impossible, no setting is taken at all."""
    timer = parameters.timer
    timer.mem.settings.auto_arm = 1
    parameters.saved = {row[ADDRESS]: timer.value(row[ADDRESS]) for row in SETTINGS}
    try:
        file = read_json(PATH)
        stored = dict(file["values"]) if file["version"] == VERSION else {}
    except (OSError, ValueError, KeyError, TypeError):
        stored = {}
    for name, value in stored.items():
        if name.startswith(OWN) and isinstance(value, list) and all(isinstance(each, int) for each in value):
            parameters.own_saved[name] = value
    values = {row: stored[row[NAME]] for row in SETTINGS if row[NAME] in stored}
    if all(isinstance(value, int) and allows(row, value) for row, value in values.items()):
        parameters.saved.update({row[ADDRESS]: value for row, value in values.items()})
    parameters.revert(True)


def save_settings(parameters: Parameters) -> None:
    """Write the settings, and take every parameter's present value as its saved one."""
    values = {address: parameters.timer.value(address) for address in parameters.saved}
    for row in parameters.own_rows:
        parameters.own_saved[OWN + row[NAME]] = [row[LOW], row[HIGH]] + list(row[UNIT + 1 :]) + [values[row[ADDRESS]]]
    stored: dict = {row[NAME]: values[row[ADDRESS]] for row in SETTINGS}
    stored.update(parameters.own_saved)
    replace(PATH, json.dumps({"version": VERSION, "values": stored}).encode())
    parameters.saved = values


def offer_parameters(parameters: Parameters, table: memoryview | None) -> None:
    """Offer the parameters of the table that was just loaded, if any."""
    rows = OF_A_TABLE + _weights(parameters, table) if table else ()
    parameters.rows = rows + SETTINGS + parameters.own_rows
    parameters.saved = {row[ADDRESS]: parameters.saved[row[ADDRESS]] for row in SETTINGS + parameters.own_rows}
    parameters.saved.update({row[ADDRESS]: parameters.timer.value(row[ADDRESS]) for row in rows})


def _weights(parameters: Parameters, table: memoryview) -> tuple:
    """A row for each reward weight, under the name that the table's description gives it."""
    value = parameters.timer.value
    try:
        names = [str(name) for name in json.loads(bytes(table[2 * value(PLAN + Plan.end_cell) : -4]))["weights"]]
    except (ValueError, KeyError, TypeError, MemoryError):
        names = []
    rows: list[tuple] = []
    for subgoal in range(value(PLAN + Plan.subgoals.start), value(PLAN + Plan.subgoals.end), size(Subgoal)):
        at = PLAN + subgoal
        for term in range(value(at + Subgoal.weights.start), value(at + Subgoal.weights.end), size(Term)):
            name = names[len(rows)] if len(rows) < len(names) else "weight_%d" % (len(rows) + 1)
            rows.append((name, "reward", PLAN + term + Term.weight) + _WEIGHT)
    return tuple(rows[:MAX_WEIGHTS])
