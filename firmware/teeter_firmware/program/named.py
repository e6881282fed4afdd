"""A program's own parameters and values. The board describes them to its clients beside its own."""

from typing import Any

from ..dialect import const
from ..link.commands import Commands
from ..link.protocol import RESERVED_NAMES
from ..runtime.timer_state import OWN_PARAMETERS, OWN_VALUES, BoardMemory
from ..units import LIMIT

LONGEST_NAME = const(20)
MOST_STEPS = const(1 << 29)  # of a parameter. A larger word would be allocated
_LETTERS = const("abcdefghijklmnopqrstuvwxyz")


class Parameter:
    def __init__(self, words: Any, address: int, steps: int, figures: tuple) -> None:
        self._words, self._address, self._steps, self._figures = words, address, steps, figures

    @property
    def value(self) -> Any:
        word = self._words[self._address]
        for figure in self._figures:  # the default and the ends come back exactly as they were given
            if word == round(figure * self._steps):
                return figure
        return word if self._steps == 1 else word / self._steps


class Value:
    def __init__(self, words: Any, address: int, limit: float) -> None:
        self._words, self._address, self._limit = words, address, limit
        words[address] = 0

    def set(self, number: float) -> None:
        if number == number:  # some drivers give NaN for a failed reading
            self._words[self._address] = round(max(-1, min(number / self._limit, 1)) * LIMIT)


def add_parameter(commands: Commands, name: str, figures: tuple, unit: str) -> Parameter:
    """`figures` are the default, the lowest and the highest."""
    parameters = commands.parameters
    _check(commands, name, unit, len(parameters.own_rows), OWN_PARAMETERS, "parameters")
    default, low, high = figures
    if not -LIMIT <= low <= default <= high <= LIMIT:
        raise ValueError("%s needs low <= default <= high, all within %d of 0" % (name, LIMIT))
    bits = 0
    if isinstance(default, bool):
        figures, words = (False, True), (0, 1, (False, True))
    else:
        if any(isinstance(figure, float) for figure in figures):
            figures = tuple([float(figure) for figure in figures])
            while bits < 29 and max(-low, high) * (2 << bits) <= MOST_STEPS:
                bits += 1
        if bits and any(0 < abs(figure) * (1 << bits) < 16 for figure in figures):
            raise ValueError("%s has too wide a range to hold its smallest figure" % name)
        words = (round(low * (1 << bits)), round(high * (1 << bits)), unit, bits)  # type: ignore[assignment]
    address = BoardMemory.own_parameters[0] + len(parameters.own_rows)
    parameters.add_own((name, "program", address) + words, round(default * (1 << bits)))
    return Parameter(commands.timer.mem, address, 1 << bits, figures)


def add_value(commands: Commands, name: str, limit: float, unit: str) -> Value:
    description = commands.description
    _check(commands, name, unit, len(description.values), OWN_VALUES, "values")
    address = BoardMemory.own_values[0] + len(description.values)
    description.values += ((name, "value", address, unit, limit),)
    commands.parameters.list_rows()
    return Value(commands.timer.mem, address, limit)


def withdraw_all(commands: Commands) -> None:
    commands.description.values = commands.parameters.own_rows = ()
    commands.parameters.list_rows()


def _check(commands: Commands, name: str, unit: str, count: int, most: int, what: str) -> None:
    plain = name[:1] in _LETTERS and all(letter in _LETTERS + "_0123456789" for letter in name)
    if not (plain and 0 < len(name) <= LONGEST_NAME):
        raise ValueError("%r cannot be a name: use up to %d of a to z, digits and _" % (name, LONGEST_NAME))
    if len(unit) > 8 or not all(letter.lower() in _LETTERS + "/%^ 0123456789" for letter in unit):
        raise ValueError("%r cannot be a unit: use up to 8 letters, digits, / and %%" % unit)
    rows = commands.parameters.rows + commands.description.values
    if " %s " % name in RESERVED_NAMES or any(row[0] == name for row in rows):
        raise ValueError("the name %s is taken" % name)
    if count == most:
        raise ValueError("a program may have %d %s" % (most, what))
