"""The PIO programs that count the edges of one phase of an encoder, in X. X may be read at any moment."""

# The assembler supplies these names while it runs the function.
# ruff: noqa: F821
# mypy: disable-error-code="name-defined"

from rp2 import asm_pio

from ..dialect import const

REPORT = const(0x4020)  # `in x, 32`, which pushes X


@asm_pio(autopush=True, push_thresh=32)
def count_down() -> None:
    wait(1, pin, 0)
    jmp(x_dec, "high")
    label("high")
    wait(0, pin, 0)
    jmp(x_dec, "low")
    label("low")
    nop()


@asm_pio(autopush=True, push_thresh=32)
def count_both_ways() -> None:
    """The input pin is this phase and the jump pin the other, so any two pins will do.

    X goes up when the phase moves away from the other's level and down when it moves to it, so a bounce cancels itself.
    A wheel's count is the difference between the machines of its two phases.
    """
    label("low")
    wait(1, pin, 0)
    jmp(pin, "rose_second")
    mov(y, invert(x))  # PIO can only count down: x + 1 is ~(~x - 1)
    jmp(y_dec, "rose_first")
    label("rose_first")
    mov(x, invert(y))
    jmp("high")
    label("rose_second")
    jmp(x_dec, "high")

    label("high")
    wait(0, pin, 0)
    jmp(pin, "fell_first")
    jmp(x_dec, "low")
    jmp("low")
    label("fell_first")
    mov(y, invert(x))
    jmp(y_dec, "counted")
    label("counted")
    mov(x, invert(y))
