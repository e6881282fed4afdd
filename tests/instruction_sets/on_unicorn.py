"""Thumb and RISC-V. Each of MicroPython's helpers is a return instruction, with a hook that does its work."""

import unicorn
from unicorn import arm_const as arm
from unicorn import riscv_const as riscv

from instruction_sets import image as layout

THUMB = unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS
ARM_REGISTERS = arm.UC_ARM_REG_R0, arm.UC_ARM_REG_SP, arm.UC_ARM_REG_LR, arm.UC_ARM_REG_PC
RISCV_REGISTERS = riscv.UC_RISCV_REG_A0, riscv.UC_RISCV_REG_SP, riscv.UC_RISCV_REG_RA, riscv.UC_RISCV_REG_PC

# The kind of machine, its model, its registers (first argument, stack, link, counter) and its return instruction.
MACHINES = {
    "armv6m": (THUMB, arm.UC_CPU_ARM_CORTEX_M0, ARM_REGISTERS, b"\x70\x47"),
    "armv7emsp": (THUMB, arm.UC_CPU_ARM_CORTEX_M33, ARM_REGISTERS, b"\x70\x47"),
    "rv32imc": (
        (unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32),
        riscv.UC_CPU_RISCV32_SIFIVE_E31,
        RISCV_REGISTERS,
        b"\x82\x80",
    ),
}
HELPERS = {
    layout.TO_NATIVE: lambda value, _: value >> 1,
    layout.TO_OBJECT: lambda value, _: value << 1 | 1,
    layout.SWAP_GLOBALS: lambda *_: 0,
    layout.LOAD_GLOBAL: lambda name, _: name << 8,
    layout.IS_TRUE: lambda value, _: value >> 1 != 0,
    layout.DIVIDE: lambda a, b: a // b,
    layout.MODULO: lambda a, b: a % b,
}


def run(image, start, end):
    kind, model, (first, stack, link, counter), return_instruction = MACHINES[image.arch]
    machine = unicorn.Uc(*kind)
    machine.ctl_set_cpu_model(model)
    machine.mem_map(layout.BASE, layout.SIZE)
    machine.mem_write(layout.BASE, bytes(image.memory))
    helpers = return_instruction * (layout.HELPER_BYTES * layout.HELPER_COUNT // 2)
    machine.mem_write(layout.HELPERS, helpers)

    def argument(index):
        return (machine.reg_read(first + index) ^ 1 << 31) - (1 << 31)

    def prepare_call(function, count, arguments):
        for index, value in enumerate((function, count, 0, arguments)):
            machine.reg_write(first + index, value)
        return int.from_bytes(machine.mem_read(function + layout.CODE_OFFSET, 4), "little")

    def helper(_machine, address, _size, _data):
        number = (address - layout.HELPERS) // layout.HELPER_BYTES
        if number == layout.CALL:
            machine.reg_write(counter, prepare_call(argument(0), argument(1), argument(2)))
        else:
            machine.reg_write(first, HELPERS[number](argument(0), argument(1)) & 0xFFFFFFFF)

    machine.hook_add(unicorn.UC_HOOK_CODE, helper, begin=layout.HELPERS, end=layout.HELPERS + len(helpers) - 1)
    entry = image.entry if image.own else prepare_call(image.entry, 4, start)
    for index, address in enumerate(image.arguments if image.own else ()):
        machine.reg_write(first + index, address)
    machine.reg_write(stack, layout.BASE + layout.SIZE)
    machine.reg_write(link, layout.BASE | entry & 1)
    machine.emu_start(entry, layout.BASE)
    return bytes(machine.mem_read(start, end - start))
