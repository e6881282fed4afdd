"""Joins compiled functions into inline assembler, and puts that in their modules.

Inline assembler takes four arguments at most, and cannot call anything outside itself. So a function that calls no
other replaces its viper where it stands. Those that call each other are joined in the module SHARED, whose fourth
argument says which to run, and a line of bytecode replaces each.
"""

import ast
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from teeter_lowering.scopes import PACKAGE
from teeter_lowering.thumb.functions import ALWAYS, ARGUMENTS, CALL, COMPARE_BYTE, CONDITIONS, Compiler, Jump
from teeter_lowering.thumb.variables import Unsupported

SHARED = f"{PACKAGE}.machine_code"

# The collector would take two instructions that spell an address in the heap for a pointer, and keep the garbage there.
RAM_PAGES, HEAP_BLOCK = range(0x2000, 0x2009), 16
NOTHING = 0x4609  # MOV r1, r1, which goes between them

# The RP2040's divider would have to be saved and restored in an interrupt. Dividing by 0 gives nonsense, but ends.
ARITHMETIC = """
def divide(value: int, by: int) -> int:
    if by < 0:
        value = 0 - value
        by = 0 - by
    sign = value >> 31
    value ^= sign
    bit = quotient = 0
    while value >> bit >= by and bit < 32:
        bit += 4
    while bit:
        bit -= 1
        quotient += quotient
        if value >> bit >= by:
            value -= by << bit
            quotient += 1
    return quotient ^ sign

def modulo(value: int, by: int) -> int:
    return value - value // by * by
"""
ROUTINES = {node.name: Compiler(node, {}).code for node in ast.parse(ARITHMETIC).body}  # type: ignore[attr-defined, arg-type]


def _jump(condition: int, distance: int, size: int) -> list[int] | None:
    """`size` halfwords that go `distance` halfwords from their start, or None if so few cannot."""
    reach = distance - 2  # the program counter is two ahead
    if size == 0:
        return [] if distance == 0 and condition != CALL else None
    if condition < ALWAYS and size == 1:
        return [0xD000 | condition << 8 | reach & 255] if -128 <= reach < 128 else None
    if condition < ALWAYS:
        rest = _jump(ALWAYS, distance - 1, size - 1)
        return rest and [0xD000 | (condition ^ 1) << 8 | size - 2, *rest]
    if size == 1:
        return [0xE000 | reach & 0x7FF] if condition == ALWAYS and -1024 <= reach < 1024 else None
    return [0xF000 | reach >> 11 & 0x7FF, 0xF800 | reach & 0x7FF]  # BL: each function has saved its return address


def _lay_out(code: list[Any]) -> tuple[list[int], dict[Any, int]]:
    """The halfwords, and where each label is among them. Each jump is lengthened until it reaches."""
    sizes = [int(isinstance(item, int)) for item in code]
    while True:
        places, at = {}, 0
        for item, size in zip(code, sizes, strict=True):
            places[item], at = at, at + size
        halfwords, at, before = list[int](), 0, list(sizes)
        for index, (item, size) in enumerate(zip(code, before, strict=True)):
            if isinstance(item, Jump):
                made = _jump(item.condition, places[item.to] - at, size)
                halfwords += made or []
                sizes[index] += made is None
            elif size:
                halfwords += [NOTHING] * (size - 1) + [item]
                sizes[index] += item in RAM_PAGES and halfwords[-2] % HEAP_BLOCK == 0
            at += size
        if sizes == before:
            return halfwords, places


def _callees(code: list[Any]) -> list[str]:
    return [item.to for item in code if isinstance(item, Jump) and item.condition == CALL]


def assembler(name: str, parameters: int, result: str, entries: list[str], compiled: Mapping[str, list[Any]]) -> Any:
    """A function that runs one of `entries`, with a label at the start of each function inside it."""
    compiled, inside, code, end = {**compiled, **ROUTINES}, list(entries), list[Any](), object()
    for number, entry in enumerate(entries):
        following = object()
        code += [COMPARE_BYTE | 3 << 8 | number, Jump(CONDITIONS[ast.NotEq], following)] * (entry != entries[-1])
        code += [Jump(CALL, entry), Jump(ALWAYS, end), following]
    for label in inside:
        inside += [each for each in dict.fromkeys(_callees(compiled[label])) if each not in inside]
        code += [label, *compiled[label]]
    halfwords, places = _lay_out([*code, end])
    registers = ", ".join(f"r{number}" for number in range(parameters))
    lines = [f"@micropython.asm_thumb\ndef {name}({registers}) -> {result}:"]
    starts = [0, *(places[label] for label in inside), len(halfwords)]
    for label, start, stop in zip(["entry", *inside], starts, starts[1:], strict=False):
        lines += [f"    label({label.replace('.', '__')})", f"    data(2, {str(halfwords[start:stop])[1:-1]})"]
    return ast.parse("\n".join(lines)).body[0]


def compile_all(functions: Mapping[str, tuple[ast.FunctionDef, Mapping[str, str]]]) -> dict[str, list[Any]]:
    """The code of each that can be compiled and calls only others that can. Each comes with the names it calls."""
    compiled = {}
    for label, (function, callees) in functions.items():
        with suppress(Unsupported):
            compiled[label] = Compiler(function, callees).code
    while stuck := [label for label, code in compiled.items() if set(_callees(code)) - {*compiled, *ROUTINES}]:
        del compiled[stuck[0]]
    return compiled


def link(functions: Mapping[str, tuple[ast.FunctionDef, Mapping[str, str]]]) -> tuple[dict[str, Any], Any]:
    """What replaces each function that can be replaced, and the function `run_shared` for the module SHARED."""
    compiled = compile_all(functions)
    called = {callee for code in compiled.values() for callee in _callees(code)}
    replacements, entries = {}, list[str]()
    for label, code in compiled.items():
        function = functions[label][0]
        parameters, result = [argument.arg for argument in function.args.args], getattr(function.returns, "id", "")
        is_alone = set(_callees(code)) <= set(ROUTINES)
        if len(parameters) < ARGUMENTS and (label in called or not is_alone):
            call = f"run_shared({', '.join([*parameters, '0', '0', '0'][:3])}, {len(entries)})"
            line = {"": call, "int": f"return {call}", "bool": f"return bool({call})"}[result]
            replacements[label] = ast.parse(f"def {function.name}({', '.join(parameters)}): {line}").body[0]
            entries.append(label)
        elif is_alone:
            replacements[label] = assembler(function.name, len(parameters), result or "int", [label], compiled)
    return replacements, assembler("run_shared", ARGUMENTS, "int", entries, compiled)
