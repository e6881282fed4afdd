"""What the person is asked to do, and a person at a terminal."""

import sys
import textwrap
import threading
from collections.abc import Callable
from enum import Enum

from teeter.errors import TeeterError

Wait = Callable[[float], None]  # lets so many seconds pass, while the robot is watched


class Mistake(TeeterError):
    """Something that the person may be able to put right at once, so the step is tried again."""


class Prompt(Enum):
    LIE = "Switch the motors' power on. Lay the robot on its front, the side that is to go forward, and let go."
    BALANCE = "Stand it on its wheels. Find where it falls neither way, and steady it there with your fingertips."
    LIFT = "Put it on a box, so that both wheels are in the air."
    TURN_LEFT = (
        "Turn the left wheel (on your left as you stand behind the robot) exactly once round by hand, the way it "
        "would roll forward. A mark on the tyre helps."
    )
    TURN_RIGHT = "Do the same with the right wheel."
    SPIN = "The motors will now turn the wheels, fast. Check that both are in the air, and hold the body still."
    HANG = (
        "After pressing Enter, take one wheel in each hand and let the body hang upside down between them, clear of "
        "everything. Grip so that the wheels cannot turn: the motors will rock the body for about 10 seconds."
    )
    FINISH = "Lay the robot down."


SIGHTINGS = {"lf": (0, 1), "lb": (0, -1), "rf": (1, 1), "rb": (1, -1), "n": None}
WHICH_WHEEL = (
    "Which wheel turned, and which way would it roll the robot? Left is on your left as you stand behind it. "
    "Type lf, lb, rf or rb for left or right and forward or backward, n for neither, or nothing to see it again."
)


class Person:
    """Reads the prompts on standard error, which leaves standard output to the result."""

    def tell(self, text: str) -> None:
        print(textwrap.fill(text, 100, initial_indent="     ", subsequent_indent="     "), file=sys.stderr)

    def ask(self, prompt: Prompt, wait: Wait) -> None:
        """Returns once the person says that it is done."""
        print(textwrap.fill(prompt.value, 100, initial_indent="  *  ", subsequent_indent="     "), file=sys.stderr)
        self.act(prompt, wait)

    def act(self, prompt: Prompt, wait: Wait) -> None:
        if prompt is not Prompt.FINISH:
            self._read_line(wait)

    def watch_wheels(self, turn: Callable[[], None], wait: Wait) -> tuple[int, int] | None:
        """Which wheel `turn` moves, 0 for the left, and which way."""
        while True:
            turn()
            self.tell(WHICH_WHEEL)
            if (answer := self._read_line(wait).lower().replace(" ", "")) in SIGHTINGS:
                return SIGHTINGS[answer]

    def _read_line(self, wait: Wait) -> str:
        print("     [Enter] ", end="", file=sys.stderr, flush=True)
        lines: list[str] = []
        keyboard = threading.Thread(target=lambda: lines.append(sys.stdin.readline()), daemon=True)
        keyboard.start()
        while keyboard.is_alive():
            wait(0.05)
        if not any(lines):
            raise TeeterError("calibration needs a person at the keyboard, and standard input has ended")
        return lines[0].strip()
