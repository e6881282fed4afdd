"""Finds and changes the 16-bit cells.

Most changes are far smaller than one step of a cell, and plain rounding would lose them. So a change is rounded up with
a chance equal to its fraction, which is right on average.
"""

from ..dialect import const, ptr16
from ..records import Counted, declared, extra_bits
from ..units import Reward, Share, Value

_FINER = const(extra_bits(Reward, to=Value))


def edges_below(edges: Counted[int], value: int) -> int:
    """How many of the rising thresholds are at or below the value, by binary search."""
    below = 0
    bins = len(edges) + 1  # that it may still be in
    while bins >> 1:
        half = bins >> 1
        bins -= half
        if value >= edges[below + half - 1]:
            below += half
    return below


def dithered(number: int, bits: int, random: int) -> int:
    return number + (random & (1 << bits) - 1) >> bits


def step_for(error: int, alpha: int, random: int) -> int:
    """Alpha times the error, as a Value. The error is split in two, so that the product fits a word."""
    product = (error >> _FINER) * alpha + ((error & (1 << _FINER) - 1) * alpha >> _FINER)
    return dithered(product, declared(Share).bits, random)


def add(cells: ptr16, cell: int, change: int) -> None:
    """A cell saturates, and never wraps."""
    total = cells[cell] + change
    if total >> 16:
        total = 0 if total < 0 else 65535
    cells[cell] = total
