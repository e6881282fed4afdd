"""Rewrites a lowered function's use of pointers, for a chip's compilers, which do not optimise."""

import ast
from typing import Any

from teeter_lowering.trees import assigned, assignment, expression, unshared, variable

ITEM_BYTES = {"ptr8": 1, "ptr16": 2, "ptr32": 4}
WINDOW_WORDS = 32  # one Thumb instruction reaches this many words from a pointer
WINDOW_USES = 3  # fewer would not pay for setting up a pointer
XTENSA_REACH = 255  # mpy-cross makes wrong Xtensa code of a constant index above this (py/asmxtensa.c)


def item_bytes(pointer: ast.expr, function: ast.FunctionDef) -> int:
    """The size of what an expression points at, or 0 if it is no pointer. A variable's first value settles its type."""
    if isinstance(pointer, ast.Call):
        return ITEM_BYTES.get(ast.unparse(pointer.func), 0)
    if not isinstance(pointer, ast.Name):
        return 0
    for argument in function.args.args:
        if argument.arg == pointer.id:
            return ITEM_BYTES.get(getattr(argument.annotation, "id", ""), 0)
    for node in ast.walk(function):
        if isinstance(node, ast.Assign) and getattr(node.targets[0], "id", "") == pointer.id:
            return item_bytes(node.value, function)
    return 0


def with_short_reaches(lowered: ast.FunctionDef) -> ast.FunctionDef:
    """A word far into a buffer takes several instructions to reach, so point near each group of them once."""
    function = unshared(lowered)
    fixed: list[Any] = [
        node
        for node in ast.walk(function)
        if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant) and type(node.slice.value) is int
    ]
    changing = assigned(function.body)
    for argument in function.args.args:
        if (name := argument.arg) not in changing and getattr(argument.annotation, "id", "") == "ptr32":
            _add_windows(function, name, [node for node in fixed if getattr(node.value, "id", "") == name])
    for node in fixed:
        if node.slice.value > XTENSA_REACH and (size := item_bytes(node.value, function)):
            node.value = expression(f"ptr{8 * size}(int({{}}) + {node.slice.value * size})", node.value)
            node.slice = ast.Constant(0)
    return function


def _add_windows(function: ast.FunctionDef, name: str, uses: list[Any]) -> None:
    far = sorted((node for node in uses if node.slice.value >= WINDOW_WORDS), key=lambda node: node.slice.value)
    while far:
        start = far[0].slice.value
        near = [node for node in far if node.slice.value < start + WINDOW_WORDS]
        if len(near) < WINDOW_USES:
            del far[0]
            continue
        del far[: len(near)]
        window = f"{name}__{start}"
        function.body.insert(0, assignment(window, expression(f"ptr32(int({name}) + {4 * start})")))
        for node in near:
            node.value, node.slice = variable(window), ast.Constant(node.slice.value - start)
