"""A simulated person, who follows the prompts about as carefully as a real one."""

import math
import random
from collections.abc import Callable
from functools import partial
from typing import Any

from teeter.calibration.prompts import Person, Prompt, Wait
from teeter.link.served import Attendant
from teeter_sim.parts.known_imus import IMUS
from teeter_sim.physics.figures import LYING_DOWN, Physical
from teeter_sim.rig import Rig, Room, Wiring
from teeter_sim.world import World

TURN_STEPS = 40


def miswired_rig(physical: Physical, seed: int, room: Room | None = None) -> Rig:
    """A robot lying on the table, with any IMU, mounted any way up, and each pair of wires either way round."""
    pick = random.Random(f"parts {seed}").choice
    return Rig(World(physical, seed, LYING_DOWN), Wiring.random(seed), pick(list(IMUS)), pick((False, True)), room)


class ServedWorld:
    """The world of `teeter serve`, as far as a hand needs it."""

    def __init__(self, attendant: Attendant) -> None:
        self._attendant = attendant

    def __getattr__(self, name: str) -> Any:
        return self._attendant(name) if name in ("tilt", "wheel_angles") else partial(self._attendant, name)


class Hand(Person):
    def __init__(self, world: World | ServedWorld, seed: int = 0) -> None:
        self.world = world
        self.random = random.Random(seed)

    def act(self, prompt: Prompt, wait: Wait) -> None:
        match prompt:
            case Prompt.LIE:
                self.move(self.random.uniform(0.6, LYING_DOWN), wait)  # many come to rest on a bumper
            case Prompt.BALANCE:
                self.move(math.radians(self.random.uniform(-1, 1)), wait)
            case Prompt.LIFT | Prompt.SPIN:
                self.world.lift(self.world.tilt)
                self.world.block_wheels(prompt is Prompt.LIFT)  # the fingers keep them from running on
                wait(0.2)
            case Prompt.TURN_LEFT | Prompt.TURN_RIGHT:
                self.turn(int(prompt is Prompt.TURN_RIGHT), self.random.uniform(0.98, 1.02), wait)
            case Prompt.HANG:
                wait(0.2)
                self.world.hang(self.random.uniform(-0.2, 0.2))
            case Prompt.FINISH:
                self.move(LYING_DOWN, wait)

    def watch_wheels(self, turn: Callable[[], None], wait: Wait) -> tuple[int, int] | None:
        before = list(self.world.wheel_angles)
        turn()
        turned = [now - was for now, was in zip(self.world.wheel_angles, before, strict=True)]
        wheel = int(abs(turned[1]) > abs(turned[0]))
        return (wheel, 1 if turned[wheel] > 0 else -1) if abs(turned[wheel]) > 0.5 else None

    def move(self, tilt: float, wait: Wait) -> None:
        self.world.hold(tilt)
        while abs(self.world.tilt - tilt) > 0.001:
            wait(0.1)

    def turn(self, side: int, turns: float, wait: Wait) -> None:
        for _ in range(TURN_STEPS):
            self.world.turn_wheel(side, turns / TURN_STEPS)
            wait(0.02)
