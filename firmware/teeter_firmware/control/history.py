"""What is known of a table: the totals that the tick adds to, and the history that the judge makes of them."""

from typing import Annotated

from ..dialect import const
from ..records import Array, Q, Record, field, fixed
from ..units import Angle, FineLength, Flag

WRAP = const(0x3FFFFFFF)  # the totals wrap here, so that reading one allocates nothing
SQUARE_BITS = const(4)  # dropped from each square
SPELL_US = const(5_000_000)  # the robot is measured in spells of this length
CURVE_POINTS = const(16)
TRIALS_KEPT = const(16)

STEADIER = const(1)  # the trends; 0 is none yet
THE_SAME = const(2)
WORSE = const(3)
_SPELLS_AVERAGED = const(4)
_NOISE = const(fixed(Angle, 0.001))  # a trend needs one sway to be 1.5 times the other, plus this

Tenths = Annotated[int, Q(0, "s", times=10)]
HalfSeconds = Annotated[int, Q(1, "s")]


class Evidence(Record):
    """Totals over the armed ticks."""

    worse: Flag  # not a total: the judge has found harm, so learning is frozen
    ticks: int
    tilt: int  # squared
    stray: int  # the error in place and heading, squared. 7 cm, or 16 degrees of heading, count as a degree of tilt
    held: int  # ticks for which the wheels have long been still, as in a steady hand
    pushed: int  # ticks on which the estimator felt a push or a hand
    jolted: int  # ticks on which the slip changed far faster than usual, as after a light push
    asked: int  # the size of the commands
    missed: int  # the size of the errors in speed and turn, while there is a command

    # These two are averages, by which a jolt is found.
    slow_slip: FineLength  # the estimator's slip, over 16 ticks
    usual_change: int  # 256 times the slip's mean distance from that, over 256 ticks


class History(Record):
    """It is stored beside the table, so no field moves, and new ones go at the end. A pair is standing, then moving."""

    generation: int  # of the stored table that it belongs to
    worse: Flag  # learning has done harm
    novice: Flag  # the table began empty and has never been proved, so falling is how it learns
    rollbacks: int
    proof: int  # good spells in a row; below zero while it owes some
    best: Array[int] = field(length=2)  # the least error of any spell; 0 until the first
    strikes: Array[int] = field(length=2, at=8)
    to_beat: Array[int] = field(length=2, at=11)  # the error of the first bad spell since the last fair one

    learned: HalfSeconds  # for which learning has been on
    falls: int
    first_sway: Angle  # sway is the RMS tilt in undisturbed standing
    recent_sway: Angle
    spells: int  # of undisturbed standing
    point_spells: int  # in one point of the curve
    curve: Array[Angle] = field(length=CURVE_POINTS)
    trend: int  # of the recent sway against the first

    trials: int  # runs that have begun. Trial n, from 0, has place n % TRIALS_KEPT in the next two
    fell: int  # one bit for each place
    upright: Array[Tenths] = field(length=TRIALS_KEPT)


def note_sway(history: History, sway: int) -> None:
    """Add a spell. When the curve is full its points are joined in pairs, and each then covers twice the time."""
    if not history.spells:
        history.point_spells = 1
    elif history.spells == CURVE_POINTS * history.point_spells:
        for point in range(CURVE_POINTS // 2):
            history.curve[point] = (history.curve[2 * point] + history.curve[2 * point + 1]) // 2
        history.point_spells *= 2
    point, earlier = history.spells // history.point_spells, history.spells % history.point_spells
    history.curve[point] = (2 * (history.curve[point] * earlier + sway) + earlier + 1) // (2 * earlier + 2)
    history.spells += 1
    count = min(history.spells, _SPELLS_AVERAGED)
    recent = history.recent_sway = ((count - 1) * history.recent_sway + sway + count // 2) // count
    if history.spells < _SPELLS_AVERAGED:
        history.first_sway = recent
    first = history.first_sway
    if history.spells > 1:
        clear = abs(recent - first) > min(recent, first) // 2 + _NOISE
        history.trend = (STEADIER if recent < first else WORSE) if clear else THE_SAME
