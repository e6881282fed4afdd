"""Decides whether what a table has learned is good, harmful or not yet known. The board and `Pilot` both ask it.

Each spell of 5 s gives one error: of standing, or of moving if there was a command. A spell is bad if that error is
over twice the best so far, plus a slack. Bad spells and falls add strikes, fair spells take them away, and enough
strikes mean harm. Nothing here allocates, since it runs while the robot balances.
"""

from ..dialect import const
from ..records import address, fixed, size
from ..units import Angle
from .faults import FALLEN, RUNAWAY, SHAKING
from .history import SPELL_US, SQUARE_BITS, TRIALS_KEPT, WRAP, Evidence, History, note_sway
from .memory import Memory

KEEP = const(0)  # the decisions: keep the learning, but do not trust it yet
PROMOTE = const(1)  # it is now the good table
ROLL_BACK = const(2)  # go back to the good table

STANDING = const(0)  # the skills
MOVING = const(1)

PROVED = const(3)  # good spells in a row
_DOUBT = const(20)  # more of them, for a table that began empty or whose parameters have changed
_FALL = const(4)  # strikes for a fall that nothing caused. A bad spell, or being knocked over, is one
_HARM = const(3 * _FALL)
_STANDING_SLACK = const(fixed(Angle, 0.012))  # 0.7 degrees
_MOVING_SLACK = const(128)  # half of the command, in 256ths


class Judge:
    def __init__(self, mem: Memory) -> None:
        self.mem: Memory = mem
        self.known: History = History()
        self._seen: Evidence = Evidence()  # the totals when the last spell ended
        self._spell: Evidence = Evidence()  # what that spell added to them
        self.restart()

    def restart(self) -> None:
        """Drop whatever was half measured."""
        self._take_spell()
        self._run_ticks = self._last_error = self._last_sway = self._upset = 0

    def decision(self) -> int:
        history = self.known
        if history.worse:
            return ROLL_BACK
        clean = max(history.strikes[STANDING], history.strikes[MOVING]) < _FALL
        return PROMOTE if clean and history.proof >= PROVED + _DOUBT * history.novice else KEEP

    def doubt(self) -> None:
        """A parameter has changed, or nothing is known of what was learned. Harm may take minutes to show."""
        self.known.proof = -_DOUBT

    def promoted(self) -> None:
        self.known.novice = 0

    def rolled_back(self) -> None:
        """The good table is measured afresh, since it may be the robot or the floor that has changed."""
        history = self.known
        history.rollbacks += 1
        history.worse = history.proof = history.trend = 0
        for skill in range(2):
            history.best[skill] = history.strikes[skill] = history.to_beat[skill] = 0
        self.restart()

    def review(self, period_us: int) -> None:
        """Call several times a second, and once the run has ended."""
        history, armed = self.known, self.mem.run.armed
        ticks = self.mem.evidence.ticks - self._seen.ticks & WRAP
        if not (ticks or self._run_ticks):
            return
        if not self._run_ticks:
            self._run_ticks = 1  # the tick in which it ends is not among the totals
            history.trials += 1
            history.fell &= ~(1 << (history.trials - 1) % TRIALS_KEPT)
        place = (history.trials - 1) % TRIALS_KEPT
        history.upright[place] = (self._run_ticks + ticks) // (100_000 // period_us)
        if armed and ticks < SPELL_US // period_us:
            return
        self._take_spell()
        self._run_ticks = self._run_ticks + ticks & WRAP
        if self.mem.learning and not self.mem.paused:
            history.learned += (ticks * period_us + 250_000) // 500_000
        upset_before, self._upset = self._upset, self._spell.pushed or self._spell.asked
        if armed:
            self._judge_spell()
            return
        fault = self.mem.run.fault
        if fault == FALLEN or fault == RUNAWAY:
            history.falls += 1
            history.fell |= 1 << place
            self._blame(STANDING, 1 if self._upset or upset_before else _FALL)
        elif fault == SHAKING:
            self._blame(STANDING, _FALL)
        self.restart()

    def _take_spell(self) -> None:
        for word in range(size(Evidence)):
            total = self.mem[address(self.mem.evidence) + word]
            self._spell[word] = total - self._seen[word] & WRAP
            self._seen[word] = total

    def _judge_spell(self) -> None:
        """Standing counts as the calmer of two undisturbed spells in a row, which leaves out the time to settle."""
        spell = self._spell
        error = sway = 0
        if spell.asked:
            self._judge(MOVING, 1 + spell.missed // (spell.asked >> 8), _MOVING_SLACK)
        elif not (spell.pushed or spell.jolted) and 2 * spell.held < spell.ticks:
            error, sway = _rms(spell.tilt + spell.stray, spell.ticks), _rms(spell.tilt, spell.ticks)
            if self._last_error:
                self._judge(STANDING, min(error, self._last_error), _STANDING_SLACK)
                note_sway(self.known, min(sway, self._last_sway))
        self._last_error, self._last_sway = error, sway

    def _judge(self, skill: int, error: int, slack: int) -> None:
        history = self.known
        in_doubt = history.proof < 0 or history.novice  # then even its first error may be the work of harm
        best = history.best[skill] = min(history.best[skill] or (slack if in_doubt else error), error)
        if error > best + best // 2 + slack // 4 and skill == STANDING:
            history.proof = min(history.proof, 0)
        elif skill == STANDING:
            history.proof += 1
        if error <= 2 * best + slack:
            history.strikes[skill], history.to_beat[skill] = max(0, history.strikes[skill] - 2), 0
        elif 5 * error < 4 * history.to_beat[skill]:  # it is learning to cope with a load, or with wear
            history.strikes[skill], history.to_beat[skill] = 0, error
        else:
            history.to_beat[skill] = history.to_beat[skill] or error
            self._blame(skill, 1)

    def _blame(self, skill: int, strikes: int) -> None:
        history = self.known
        history.proof = min(history.proof, 0)
        if self.mem.learning and not (self.mem.paused or history.novice):
            history.strikes[skill] += strikes
            history.worse |= history.strikes[skill] >= _HARM


def _rms(squares: int, ticks: int) -> int:
    """By Newton's method in whole numbers. It is at least 1."""
    square, root = 1 + squares // (ticks >> SQUARE_BITS), 4096
    while root * root > square:
        root = (root + square // root) // 2
    return root
