"""Runs the machine code that `teeter flash` installs, on each instruction set, without the rest of MicroPython."""

import shutil

import pytest

from instruction_sets import on_qemu, on_unicorn

# An architecture of mpy-cross, and whether the code is our own Thumb in place of viper's.
TARGETS = [("armv6m", True), ("armv7emsp", True), ("armv6m", False), ("armv7emsp", False)]
TARGETS += [("rv32imc", False), ("xtensawin", False)]


def run(image, folder, *buffers):
    """What is in the buffers after the image has run."""
    start, end = image.load(*buffers)
    if image.arch != "xtensawin":
        return on_unicorn.run(image, start, end)[16:]
    if not shutil.which(on_qemu.QEMU):
        pytest.skip("install qemu-user-static")
    return on_qemu.run(folder, image, start, end)[16:]
