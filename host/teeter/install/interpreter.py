"""The MicroPython that is on a board: whether it will do, and how to install one that will."""

import re
from dataclasses import dataclass

from teeter.errors import TeeterError
from teeter.robot.board_file import PICO_PINS, Board
from teeter.robot.chips import CHIPS, why_unusable

# An expression for the board, whose value is the fields of `Interpreter`.
QUESTION = (
    "(lambda about, os: (about.name, tuple(about.version), getattr(about, '_mpy', 0), os.uname().machine))"
    "(__import__('sys').implementation, __import__('os'))"
)
# The top bit of APB_CTRL_DATE, which esptool reads too.
IS_REVISION_3 = "__import__('machine').mem32[0x3FF6607C] >> 31 & 1"
OLD_PSRAM = "this ESP32 is older than revision 3, so machine code can lose writes to its PSRAM: use no SPIRAM image"
MPY_FORMAT = 6 | 3 << 8  # what mpy-cross 1.29 writes
VARIANTS = {"esp32s3": ' (for octal PSRAM, as on an N8R8 or N16R8, the "spiram-oct" one: "Support for Octal-SPIRAM")'}
ARCHITECTURES = {4: "armv6m", 7: "armv7emsp", 10: "xtensawin", 11: "rv32imc"}


@dataclass(frozen=True)
class Interpreter:
    name: str
    version: tuple  # major, minor, patch, and then "preview" in a build made before that release
    mpy: int
    machine: str  # such as "Raspberry Pi Pico with RP2040"

    @property
    def release(self) -> str:
        return ".".join(map(str, self.version[:3])) + ("-preview" if "preview" in self.version else "")

    @property
    def chip(self) -> str:
        """Its name in board files."""
        part = self.machine.rpartition(" with ")[2]
        family = re.match(r"rp2\d{3}|esp32(?:[chps]\d+)?", part.lower().replace("-", ""))
        return family[0] if family else part

    @property
    def architecture(self) -> str:
        return ARCHITECTURES[self.mpy >> 10 & 15]

    @property
    def needs_revision_3(self) -> bool:
        return self.chip == "esp32" and "SPIRAM" in self.machine

    def check(self, board: Board) -> None:
        """Raise, with what to do, unless the firmware will run here with this wiring."""
        if self.chip not in CHIPS:
            raise TeeterError(f"this board is a {self.machine}, and {why_unusable(self.chip)}")
        chip = CHIPS[self.chip]
        if self.chip != board.chip:
            raise TeeterError(
                f"this board has an {chip.name}, and the robot file's has an {CHIPS[board.chip].name}. "
                f'Set board = "{chip.board}" there, or give the --port of the right board'
            )
        if problem := self._why_unfit():
            raise TeeterError(f"{problem}. {installation_steps(board)}")
        taken = {
            pin: use for words, pins in chip.variants.items() if words in self.machine for pin, use in pins.items()
        }
        for role, pin in board.all_pins().items():
            if pin in taken:
                free = next(
                    each for each in sorted(chip.gpios, reverse=True) if _is_free(board, each) and each not in taken
                )
                key = f"link = {{ {role[5:]} = {free} }}" if "." in role else f"pins = {{ {role} = {free} }}"
                raise TeeterError(
                    f"{role} cannot be GPIO {pin} on a {self.machine}: it belongs to {taken[pin]}. "
                    f"In the robot file, give it a free pin under [wiring], as in: {key}"
                )

    def _why_unfit(self) -> str | None:
        chip = CHIPS[self.chip]
        if self.name != "micropython":
            return f"this board runs {self.name}, not MicroPython"
        if (*self.version[:3], "preview" not in self.version) < (*chip.minimum_version, 0, True):
            return f"MicroPython {self.release} is too old for the {chip.name}: {chip.version_reason}"
        if self.mpy & 0x3FF != MPY_FORMAT or self.mpy >> 10 & 15 not in ARCHITECTURES:
            return f"this MicroPython {self.release} cannot load the machine code that mpy-cross 1.29 makes"
        return None


def _is_free(board: Board, pin: int) -> bool:
    chip = CHIPS[board.chip]
    kept = (*PICO_PINS, *range(30, 48)) if board.pico else ()
    return pin not in (*board.all_pins().values(), *kept, *chip.taken, *chip.input_only, *chip.strapping)


def installation_steps(board: Board) -> str:
    chip = CHIPS[board.chip]
    page = f"https://micropython.org/download/{chip.image}{'_W' if chip.is_rp2 and board.wireless else ''}/"
    if chip.is_rp2:
        steps = [
            f"Download the .uf2 file from {page} (a board with Wi-Fi has its own page).",
            "Unplug the board, hold its BOOTSEL button and plug it in again: a drive appears.",
            "Copy the file to that drive. The board restarts by itself.",
        ]
    else:
        steps = [
            f"Download the .bin file from {page}{VARIANTS.get(board.chip, '')}",
            "Copy off whatever you want to keep (mpremote cp, teeter download): the next step erases the board.",
            f"pip install esptool, then: esptool --chip {board.chip} erase-flash (hold BOOT if it cannot connect)",
            f"esptool --chip {board.chip} write-flash {chip.flash_offset} FILE.bin, then press the reset button.",
        ]
    lines = [f"  {number}. {step}" for number, step in enumerate([*steps, "Run teeter flash again."], 1)]
    return "\n".join(["To install MicroPython {}.{} or later:".format(*chip.minimum_version), *lines])
