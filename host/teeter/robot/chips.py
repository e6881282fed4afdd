"""What each microcontroller and its pins can do."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Chip:
    name: str  # as MicroPython gives it
    board: str  # the bundled board file
    minimum_version: tuple[int, int]
    version_reason: str
    image: str  # the board's name at micropython.org/download
    table_limit: int  # bytes that its heap can give in one block
    gpios: Collection[int]
    taken: Mapping[int, str]  # pins that the board or the chip needs, and for what
    analog: Collection[int]
    analog_limit_v: float
    uarts: Collection[int]  # those that are free for the link
    variants: Mapping[str, Mapping[int, str]]  # further pins that are taken on a board with these words in its name
    input_only: Collection[int] = ()
    strapping: Mapping[int, int] = field(default_factory=dict)  # the level that each must have for the chip to boot
    flash_offset: str | None = None  # for esptool

    @property
    def is_rp2(self) -> bool:
        return self.name.startswith("RP2")


def _taken(pins: Iterable[int], use: str) -> dict[int, str]:
    return dict.fromkeys(pins, use)


def _pico(name: str, board: str, image: str, table_limit: int, gpios: int) -> Chip:
    return Chip(
        name=name,
        board=board,
        minimum_version=(1, 26),
        version_reason="earlier ones cannot run the tick in a hard interrupt",
        image=image,
        table_limit=table_limit,
        gpios=range(gpios),
        taken={},
        analog=[*range(26, 30), *range(40, gpios)],
        analog_limit_v=3.3,
        uarts=(0, 1),
        variants=dict.fromkeys(("Pico W", "Pico 2 W"), _taken([23, 24, 25, 29], "the radio"))
        | dict.fromkeys(("Pico2", "Pico 2 "), _taken(range(30, 48), "the RP2350B, which needs its own MicroPython")),
    )


_ESP32_VERSION = "the drivers that keep the motors safe were written from its source"

CHIPS = {
    "rp2040": _pico("RP2040", "pico-tb6612", "RPI_PICO", 160 * 1024, 30),
    "rp2350": _pico("RP2350", "pico2-tb6612", "RPI_PICO2", 350 * 1024, 48),
    "esp32": Chip(
        name="ESP32",
        board="esp32-tb6612",
        minimum_version=(1, 29),
        version_reason=_ESP32_VERSION,
        image="ESP32_GENERIC",
        table_limit=96 * 1024,
        gpios=[*range(20), 21, 22, 23, 25, 26, 27, *range(32, 40)],
        taken=_taken(range(6, 12), "the flash memory") | _taken((1, 3), "the USB serial port"),
        analog=[0, 2, 4, 12, 13, 14, 15, 25, 26, 27, *range(32, 40)],
        analog_limit_v=2.45,
        uarts=(1, 2),
        variants={"SPIRAM": _taken((16, 17), "the PSRAM")},
        input_only=range(34, 40),
        strapping={0: 1, 12: 0},  # 2, 5 and 15 matter only to esptool and to the boot log
        flash_offset="0x1000",
    ),
    "esp32s3": Chip(
        name="ESP32-S3",
        board="esp32s3-tb6612",
        minimum_version=(1, 29),
        version_reason=_ESP32_VERSION,
        image="ESP32_GENERIC_S3",
        table_limit=128 * 1024,
        gpios=[*range(22), *range(26, 49)],
        taken=_taken(range(26, 33), "the flash memory") | _taken((19, 20), "USB") | _taken((43, 44), "the serial port"),
        analog=range(1, 21),
        analog_limit_v=3.1,
        uarts=(1, 2),
        variants={"Octal-SPIRAM": _taken(range(33, 38), "the PSRAM")},
        strapping={0: 1, 45: 0},  # 3 and 46 matter only to JTAG and to esptool
        flash_offset="0",
    ),
}

_NO_COUNTER = "it has no pulse counter, so it cannot count the encoders"
_UNUSABLE = {"esp32c2": _NO_COUNTER, "esp32c3": _NO_COUNTER, "esp8266": _NO_COUNTER}


def why_unusable(chip: str) -> str:
    """For a chip that is not in CHIPS."""
    reason = _UNUSABLE.get(chip.lower().replace("-", ""), "Teeter has no drivers for it")
    return f"the {chip} cannot be used: {reason}. Use one of {', '.join(CHIPS)}"
