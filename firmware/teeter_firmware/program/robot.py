"""The robot as a program sees it. The program sets a speed and a turn, and each round passes them to the tick."""

import asyncio
from time import ticks_diff, ticks_ms  # type: ignore[attr-defined]

from ..control.limits import TOP_SPEED, TOP_TURN
from ..control.memory import Memory
from ..dialect import const
from ..link.commands import DRIVE_US, Commands
from ..records import declared
from ..runtime.states import IDLE
from ..units import Angle, FineHeading, FineLength, Millivolts, Rate, Speed
from .files import Files
from .moves import STRAIGHT, TURN, Approach
from .named import Parameter, Value, add_parameter, add_value
from .shared_bus import SharedBus

LOOK_MS = const(20)  # how often a wait or a move looks at the robot
LET_GO_MS = const(1000)  # after arming, for the hand to get clear
HOLD_SPEED = 0.05  # the most m/s that a turn uses to keep its place
HOLD_TURN = 0.5  # the most rad/s that a straight uses to keep its heading
_SPEED_STEPS = const(declared(Speed).scale)
_RATE_STEPS = const(declared(Rate).scale)
_ANGLE_STEPS = const(declared(Angle).scale)
_METRE_STEPS = const(declared(FineLength).scale)
_RADIAN_STEPS = const(declared(FineHeading).scale)
_VOLT_STEPS = const(declared(Millivolts).scale)


class Robot:
    def __init__(self, commands: Commands, bus: SharedBus, files: Files) -> None:
        self._commands, self._files = commands, files
        self._arming, self._timer = commands.arming, commands.timer
        self._sums = [self._timer.mem.estimate.rolled, self._timer.mem.estimate.turned]  # the estimator's, which wrap
        self._totals = [0, 0]
        self._busy = False  # with a job, in the last round
        self._speed = self._turn = 0  # the program's command, in fixed point
        self._armed_ms = LET_GO_MS if self.armed else 0
        self._followed_ms = ticks_ms()
        self._moves = 0  # each new command ends the move before it
        self._interrupted = False  # the motors have been off, or a person has driven
        self.i2c = bus

    @property
    def armed(self) -> bool:
        return self._arming.armed

    @property
    def overridden(self) -> bool:
        return self._timer.shared.command_us != 0 and not self._timer.shared.program_drives

    @property
    def tilt(self) -> float:
        return self._timer.mem.state.tilt / _ANGLE_STEPS

    @property
    def tilt_rate(self) -> float:
        return self._timer.mem.state.rate / _RATE_STEPS

    @property
    def speed(self) -> float:
        return self._timer.mem.estimate.ground_speed / _SPEED_STEPS

    @property
    def turn_rate(self) -> float:
        return self._timer.mem.estimate.turn_rate / _RATE_STEPS

    @property
    def distance(self) -> float:
        return self._total(0, self._timer.mem.estimate.rolled) / _METRE_STEPS

    @property
    def heading(self) -> float:
        return self._total(1, self._timer.mem.estimate.turned) / _RADIAN_STEPS

    @property
    def battery(self) -> float:
        return self._timer.mem.sample.battery / _VOLT_STEPS

    def drive(self, speed: float, turn: float = 0.0) -> None:
        self._want(_finite("speed", speed), _finite("turn", turn))
        self._moves += 1

    def stop(self) -> None:
        self.drive(0, 0)

    async def standing(self) -> None:
        await asyncio.sleep(0)
        while self._armed_ms < LET_GO_MS or self.overridden:
            await asyncio.sleep_ms(LOOK_MS)  # type: ignore[attr-defined]

    async def straight(self, metres: float, speed: float = 0.25) -> bool:
        return await self._move(_finite("metres", metres), _positive("speed", speed), 0, HOLD_TURN)

    async def turn(self, radians: float, rate: float = 1.5) -> bool:
        return await self._move(0, HOLD_SPEED, _finite("radians", radians), _positive("rate", rate))

    def parameter(self, name: str, default: float, low: float = 0, high: float = 1, unit: str = "") -> Parameter:
        figures = _finite("default", default), _finite("low", low), _finite("high", high)
        return add_parameter(self._commands, name, figures, unit)

    def value(self, name: str, limit: float, unit: str = "") -> Value:
        return add_value(self._commands, name, _positive("limit", limit), unit)

    def log(self, *values: object) -> bool:
        return self._files.log((",".join([str(value) for value in values]) + "\n").encode())

    async def _move(self, metres: float, speed: float, radians: float, rate: float) -> bool:
        self.stop()
        move = self._moves
        await self.standing()
        self._interrupted = False
        rolling, turning = (
            Approach(STRAIGHT, self.distance + metres, speed),
            Approach(TURN, self.heading + radians, rate),
        )
        try:
            while not self._interrupted and self._moves == move:
                self._want(rolling.command(self.distance, self.speed), turning.command(self.heading, self.turn_rate))
                if rolling.arrived() and turning.arrived():
                    return True
                await asyncio.sleep_ms(LOOK_MS)  # type: ignore[attr-defined]
            return False
        finally:
            if self._moves == move:
                self._want(0, 0)

    def _want(self, speed: float, turn: float) -> None:
        if self.armed:
            self._speed = round(max(-TOP_SPEED, min(speed * _SPEED_STEPS, TOP_SPEED)))
            self._turn = round(max(-TOP_TURN, min(turn * _RATE_STEPS, TOP_TURN)))

    def _total(self, which: int, word: int) -> int:
        self._totals[which] += ticks_diff(word, self._sums[which])
        self._sums[which] = word
        return self._totals[which]

    def _follow(self, may_drive: bool, renew: bool) -> None:
        """Called on every round. The program's command holds for half a second from each that will `renew` it."""
        now_ms, timer = ticks_ms(), self._timer
        elapsed_ms, self._followed_ms = ticks_diff(now_ms, self._followed_ms), now_ms
        if self._busy:  # an upload clears the estimator's sums, and calibration spins the wheels
            self._sums = [timer.mem.estimate.rolled, timer.mem.estimate.turned]
        self._busy = self._arming.job != IDLE
        self._total(0, timer.mem.estimate.rolled)
        self._total(1, timer.mem.estimate.turned)
        self._armed_ms = min(self._armed_ms + elapsed_ms, LET_GO_MS)
        if not self.armed:
            self._speed = self._turn = self._armed_ms = 0
        if not self.armed or self.overridden:
            self._interrupted = True
        elif renew or not may_drive:
            timer.shared.program_drives = 1
            timer.shared.command_us = DRIVE_US
            self._commands.parameters.change(Memory.command.speed, self._speed if may_drive else 0)
            self._commands.parameters.change(Memory.command.turn, self._turn if may_drive else 0)
            timer.commit()


def _finite(name: str, number: float) -> float:
    if not isinstance(number, (bool, int, float)) or number - number != 0:
        raise ValueError("%s must be a number, not %r" % (name, number))
    return number


def _positive(name: str, number: float) -> float:
    if _finite(name, number) <= 0:
        raise ValueError("%s must be more than 0, not %r" % (name, number))
    return number
