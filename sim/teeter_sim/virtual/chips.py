"""How the chips differ, as far as a MicroPython program can tell."""

from typing import NamedTuple


class Chip(NamedTuple):
    platform: str
    machine: str  # as sys.implementation._machine gives it
    architecture: int  # as a .mpy file numbers it
    pins: int
    free_heap: int
    filesystem_bytes: int
    program_bytes: int  # littlefs's unit of writing
    erase_us: int  # for one block
    chatter: bytes = b""  # what the boot loader prints
    stack_bytes: int = 15 * 1024


ESP32_CHATTER = (
    b"\x00\xff\xfe\x03\x7e\xc0ets Jul 29 2019 12:21:46\r\n\r\n"
    b"rst:0x1 (POWERON_RESET),boot:0x13 (SPI_FAST_FLASH_BOOT)\r\n"
    b"configsip: 0, SPIWP:0xee\r\nmode:DIO, clock div:2\r\nload:0x3fff0030,len:4892\r\nentry 0x400805b0\r\n"
)
KB = 1024

# The SDA and SCL that `I2C(0)` and `I2C(1)` take when they are given none, from each port's machine_i2c.h.
DEFAULT_I2C_PINS = {
    "rp2040": ((4, 5), (6, 7)),
    "rp2350": ((4, 5), (6, 7)),
    "esp32": ((19, 18), (26, 25)),
    "esp32s3": ((8, 9), (8, 9)),
}

CHIPS = {
    "rp2040": Chip("rp2", "Raspberry Pi Pico with RP2040", 4, 30, 225_000, 1408 * KB, 256, 45_000, b"", 7936),
    "rp2350": Chip("rp2", "Raspberry Pi Pico2 with RP2350", 7, 48, 490_000, 3072 * KB, 256, 45_000, b"", 12032),
    "esp32": Chip("esp32", "Generic ESP32 module with ESP32", 10, 40, 160_000, 2048 * KB, 32, 72_000, ESP32_CHATTER),
    "esp32s3": Chip(
        "esp32", "Generic ESP32S3 module with ESP32S3", 10, 49, 250_000, 2048 * KB, 32, 72_000, ESP32_CHATTER
    ),
}
