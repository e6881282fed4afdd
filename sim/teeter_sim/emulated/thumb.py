"""The common ARMv6-M instructions, compiled with numba, on rp2040py's registers and memory and at its cycle counts.

Each function takes the registers `r` with the program counter already advanced, and returns the cycles taken. A return
of 0 means that nothing was done: the instruction is rare or touches a peripheral, and is left to rp2040py.
`memory` is the words of the ROM, the flash, the RAM and the hardware divider.
"""

from typing import Any

import numba
import numpy as np

from teeter_sim.jit import pointer

N, Z, C, V, MASKED, FLAG_COUNT = range(6)
SP, LR, PC = 13, 14, 15
EXCEPTION_RETURN = 0xF0000000
LSL, LSR, ASR = range(3)
WORD, OFFSET = 0xFFFFFFFF, 0x0FFFFFFF
FLASH, RAM = 0x10000000, 0x20000000
ROM_END, FLASH_END, RAM_END = 16 << 10, FLASH + (2 << 20), RAM + (264 << 10)

# MicroPython reads the core's number at every jump, divides for every look-up of a name, and takes many locks.
CPUID, DIVIDER, SPINLOCKS = 0xD0000000, 0xD0000060, 0xD0000100
DIVIDEND, DIVISOR, SIGNED_DIVIDEND, SIGNED_DIVISOR, QUOTIENT, REMAINDER, STATUS, DIVIDER_WORDS = range(8)
READY, DIRTY = 1, 2

# Everything is in this one file, so numba's own cache is sound. The calls are too short to give up the GIL for.
compiled: Any = numba.njit(cache=True, error_model="numpy", _nrt=False)  # type: ignore[call-overload]


@compiled
def get(r: Any, index: int) -> int:
    return np.int64(r[index]) + (2 if index == PC else 0)  # type: ignore[return-value]


@compiled
def signed(value: int, bits: int) -> int:
    sign = 1 << bits - 1
    return ((value & 2 * sign - 1) ^ sign) - sign


@compiled
def load(memory: Any, address: int, size: int) -> int:
    """An unsigned value, or -1 if the address is unaligned or not that of plain memory."""
    if address & size - 1 or not (FLASH <= address < FLASH_END or RAM <= address < RAM_END or address < ROM_END):
        return -1
    word = np.int64(memory[address >> 28][(address & OFFSET) >> 2])
    return word >> 8 * (address & 3) & (1 << 8 * size) - 1  # type: ignore[return-value]


@compiled
def in_ram(address: int, size: int, count: int) -> bool:
    return RAM <= address <= RAM_END - size * count and not address & size - 1


@compiled
def store(memory: Any, address: int, size: int, value: int) -> None:
    at, mask = (address & OFFSET) >> 2, (1 << 8 * size) - 1 << 8 * (address & 3)
    memory[2][at] = memory[2][at] & ~mask | value << 8 * (address & 3) & mask


@compiled
def read_divider(memory: Any, address: int) -> int:
    divider, register = memory[3], (address - DIVIDER) >> 2
    if register == QUOTIENT:
        divider[STATUS] = 0
    return divider[STATUS] | READY if register == STATUS else divider[register & 1 if register < QUOTIENT else register]


@compiled
def write_divider(memory: Any, address: int, value: int) -> None:
    """Section 2.3.1.5 of the RP2040 datasheet. The result is ready at once; the SDK waits its eight cycles anyway."""
    divider, register = memory[3], (address - DIVIDER) >> 2
    divider[register & 1 if register < QUOTIENT else register] = value
    divider[STATUS] = DIRTY
    if register < QUOTIENT:
        dividend, divisor = np.int64(divider[DIVIDEND]), np.int64(divider[DIVISOR])
        if register >= SIGNED_DIVIDEND:
            dividend, divisor = signed(dividend, 32), signed(divisor, 32)
        quotient = abs(dividend) // abs(divisor) if divisor else -1
        quotient = -quotient if (dividend < 0) != (divisor < 0) else quotient
        divider[QUOTIENT], divider[REMAINDER] = quotient, dividend - quotient * divisor


@compiled
def tested(flags: Any, value: int) -> int:
    flags[N], flags[Z] = value >> 31 & 1, value & WORD == 0
    return value


@compiled
def add(flags: Any, a: int, b: int, carry: int) -> int:
    total = a + (b & WORD) + carry
    flags[C], flags[V] = total >> 32, ((a ^ total) & (b ^ total)) >> 31 & 1
    return tested(flags, total)


@compiled
def shift(flags: Any, kind: int, value: int, places: int) -> int:
    if places:
        places = min(places, 33)
        value = signed(value, 32) if kind == ASR else value
        flags[C] = (value << places >> 32 if kind == LSL else value >> places - 1) & 1
        value = value << places if kind == LSL else value >> places
    return tested(flags, value)


@compiled
def with_immediate(r: Any, flags: Any, op: int) -> int:
    """Shifts, and MOVS, CMP, ADDS and SUBS with an immediate or three registers."""
    kind, field, source = op >> 11, op >> 6 & 31, get(r, op >> 3 & 7)
    if kind <= ASR:
        r[op & 7] = shift(flags, kind, source, field if field or kind == LSL else 32)
    elif kind == 3:
        operand = field & 7 if op & 0x400 else get(r, field & 7)
        r[op & 7] = add(flags, source, ~operand, 1) if op & 0x200 else add(flags, source, operand, 0)
    elif kind == 4:
        r[op >> 8 & 7] = tested(flags, op & 255)
    elif kind == 6:
        r[op >> 8 & 7] = add(flags, get(r, op >> 8 & 7), op & 255, 0)
    else:
        difference = add(flags, get(r, op >> 8 & 7), ~(op & 255), 1)
        if kind == 7:
            r[op >> 8 & 7] = difference
    return 1


@compiled
def arithmetic(r: Any, flags: Any, op: int) -> int:
    """In order: AND EOR LSL LSR ASR ADC SBC ROR TST NEG CMP CMN ORR MUL BIC MVN."""
    kind, a, b = op >> 6 & 15, get(r, op & 7), get(r, op >> 3 & 7)
    if kind == 7:
        return 0
    if 2 <= kind <= 4:
        result = shift(flags, kind - 2, a, b & 255)
    elif kind == 5 or kind == 6:
        result = add(flags, a, b if kind == 5 else ~b, flags[C])
    elif kind == 9 or kind == 10:
        result = add(flags, a if kind == 10 else 0, ~b, 1)
    elif kind == 11:
        result = add(flags, a, b, 0)
    elif kind >= 12:
        result = tested(flags, (a | b, a * b, a & ~b, ~b)[kind - 12])
    else:
        result = tested(flags, a ^ b if kind == 1 else a & b)
    if kind != 8 and kind != 10 and kind != 11:
        r[op & 7] = result
    return 1


@compiled
def with_high_register(r: Any, flags: Any, op: int) -> int:
    """ADD, CMP, MOV, and BX or BLX."""
    kind, target, value = op >> 8 & 3, op >> 4 & 8 | op & 7, get(r, op >> 3 & 15)
    if kind == 3:
        if value >= EXCEPTION_RETURN or op & 7 or op >> 3 & 15 == PC:
            return 0
        if op & 0x80:
            r[LR] = r[PC] | 1
        r[PC] = value & ~1
        return 2
    if kind == 1:
        add(flags, get(r, target), ~value, 1)
        return 1
    value += get(r, target) if kind == 0 else 0
    r[target] = value & (~1 if target == PC else ~3 if target == SP else WORD)
    return 2 if target == PC else 1


@compiled
def transfer_local(r: Any, memory: Any, address: int, target: int, loads: bool) -> int:
    """The core's own registers. It is core 0, and with no other running it always gets a spinlock."""
    in_divider = DIVIDER <= address < DIVIDER + 4 * DIVIDER_WORDS
    if not (in_divider or address == CPUID or address >> 7 == SPINLOCKS >> 7):
        return 0
    if loads:
        r[target] = read_divider(memory, address) if in_divider else address != CPUID
    elif in_divider:
        write_divider(memory, address, get(r, target))
    return 1


@compiled
def transfer(r: Any, memory: Any, op: int) -> int:
    """Loads and stores of one register."""
    group, target, base = op >> 12, op & 7, get(r, op >> 3 & 7)
    size, loads, extends = 4, op & 0x800 != 0, False
    if group == 4:
        target, address = op >> 8 & 7, (get(r, PC) & ~3) + 4 * (op & 255)
    elif group == 9:
        target, address = op >> 8 & 7, get(r, SP) + 4 * (op & 255)
    elif group == 5:
        kind, address = op >> 9 & 7, base + get(r, op >> 6 & 7)
        size, loads, extends = (4, 2, 1, 1, 4, 2, 1, 2)[kind], kind >= 3, kind & 3 == 3
    else:
        size = (4, 1, 2)[group - 6]
        address = base + size * (op >> 6 & 31)
    address &= WORD
    if address >= CPUID:
        return transfer_local(r, memory, address, target, loads)
    value = load(memory, address, size) if loads else -1
    if value >= 0:
        r[target] = signed(value, 8 * size) if extends else value
        return 2
    if not loads and in_ram(address, size, 1):
        store(memory, address, size, get(r, target))
        return 2
    return 0


@compiled
def transfer_many(r: Any, memory: Any, op: int) -> int:
    """PUSH, POP, STM and LDM."""
    loads, on_stack = op & 0x800 != 0, op >> 12 == 11
    base = SP if on_stack else op >> 8 & 7
    listed = op & 255 | ((op >> 8 & 1) << (PC if loads else LR) if on_stack else 0)
    count = 0
    for index in range(16):
        count += listed >> index & 1
    pushes = on_stack and not loads
    address = start = get(r, base) - (4 * count if pushes else 0)
    if not count or not in_ram(start, 4, count):
        return 0
    if listed >> PC and load(memory, start + 4 * count - 4, 4) >= EXCEPTION_RETURN:
        return 0
    for index in range(16):
        if listed >> index & 1:
            if loads:
                r[index] = load(memory, address, 4) & (~1 if index == PC else WORD)
            else:
                store(memory, address, 4, get(r, index))
            address += 4
    if not listed >> base & 1:
        r[base] = start if pushes else address
    return 1 + count + (listed >> PC) - (listed >> LR & 1)


@compiled
def miscellaneous(r: Any, memory: Any, op: int) -> int:
    """ADR, moves of the stack pointer, and sign and zero extension."""
    if op >> 12 == 10:
        r[op >> 8 & 7] = (get(r, SP) if op & 0x800 else get(r, PC) & ~3) + 4 * (op & 255)
    elif op >> 8 == 0xB0:
        r[SP] = get(r, SP) + (-4 if op & 0x80 else 4) * (op & 127)
    elif op >> 8 == 0xB2:
        value, bits = get(r, op >> 3 & 7), 8 if op & 0x40 else 16
        r[op & 7] = value & (1 << bits) - 1 if op & 0x80 else signed(value, bits)
    else:
        return transfer_many(r, memory, op) if op & 0x600 == 0x400 else 0
    return 1


@compiled
def branch(r: Any, flags: Any, memory: Any, op: int) -> int:
    """B with or without a condition, and BL within 4 MB."""
    if op >> 11 == 28:
        r[PC] = get(r, PC) + 2 * signed(op, 11)
        return 2
    second = load(memory, get(r, PC) - 2, 2)
    if op >> 11 == 30 and second >> 11 == 31:
        r[LR] = get(r, PC) | 1
        r[PC] = get(r, PC) + 2 * signed(op << 11 | second & 0x7FF, 22)
        return 3
    if op >= 0xDE00:
        return 0
    n, z, c, v = flags[N] != 0, flags[Z] != 0, flags[C] != 0, flags[V] != 0
    if (z, c, n, v, c and not z, n == v, n == v and not z)[op >> 9 & 7] == (op & 0x100 != 0):
        return 1
    r[PC] = get(r, PC) + 2 * signed(op, 8)
    return 2


@compiled
def mask(r: Any, flags: Any, op: int, second: int) -> int:
    """Barriers and PRIMASK. MASKED is 1 if it was set on entry, and 2 if only since: then no interrupt is waiting."""
    if op == 0xB672:
        flags[MASKED] = flags[MASKED] or 2
        return 1
    if op == 0xF3EF and second & 0xF0FF == 0x8010:
        r[second >> 8 & 15] = flags[MASKED] != 0
    elif op >> 4 == 0xF38 and second == 0x8810 and flags[MASKED] != 1:
        flags[MASKED] = 2 * (r[op & 15] & 1)
    elif op != 0xF3BF or second >> 8 != 0x8F:
        return 0
    r[PC] = get(r, PC)
    return 3


@compiled
def execute(r: Any, flags: Any, memory: Any, op: int) -> int:
    if op < 0x4000:
        return with_immediate(r, flags, op)
    if op < 0x4400:
        return arithmetic(r, flags, op)
    if op < 0x4800:
        return with_high_register(r, flags, op)
    if op < 0xA000:
        return transfer(r, memory, op)
    if op < 0xC000:
        return miscellaneous(r, memory, op)
    return transfer_many(r, memory, op) if op < 0xD000 else branch(r, flags, memory, op)


@compiled
def run(
    registers: Any, status: Any, rom: Any, flash: Any, ram: Any, divider: Any, stops: Any, budget: float
) -> tuple[int, bool]:
    """Execute for about `budget` cycles. Returns the cycles spent, and whether the next instruction is rp2040py's.

    For profiling it also stops before the address `stops[0]`, and before a PUSH whose address is a later entry.
    """
    r, flags, spent = pointer(registers), pointer(status), 0
    memory = pointer(rom), pointer(flash), pointer(ram), pointer(divider)
    while not spent or spent < budget:
        address = np.int64(r[PC])
        op = load(memory, address, 2)
        if spent and (address == stops[0] or (len(stops) > 1 and op >> 8 == 0xB5 and address in stops[1:])):
            break
        r[PC] = address + 2
        cycles = (execute(r, flags, memory, op) or mask(r, flags, op, load(memory, address + 2, 2))) if op >= 0 else 0
        if not cycles:
            r[PC] = address
            return spent, True
        spent += cycles
    return spent, False
