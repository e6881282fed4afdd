"""Small questions about syntax trees, and ways to make them."""

import ast
import copy
from collections import Counter
from typing import Any

READS, WRITES = 1, 2
PURE = ("int", "bool", "ptr8", "ptr16", "ptr32", "range", "len")


def expression(text: str, *parts: ast.expr) -> Any:
    """`text` with each {} filled by a part."""
    return ast.parse(text.format(*(f"({ast.unparse(part)})" for part in parts)), mode="eval").body


def unshared(function: ast.FunctionDef) -> Any:
    """A copy that is safe to change, as no node is in two places. It has no line numbers."""
    made = ast.parse(ast.unparse(function)).body[0]
    for node in ast.walk(made):
        node.lineno = 0  # type: ignore[attr-defined]
    return made


def variable(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def assignment(target: Any, value: ast.expr) -> ast.stmt:
    target = variable(target) if isinstance(target, str) else copy.copy(target)
    target.ctx = ast.Store()
    return ast.Assign([target], value, lineno=0)


def names(*nodes: ast.AST, how: type = ast.expr_context) -> Counter[str]:
    """How often each name occurs."""
    parts = [part for node in nodes for part in ast.walk(node)]
    return Counter(part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, how))


def assigned(body: list[Any]) -> Counter[str]:
    return names(*body, how=ast.Store)


def effect(*nodes: ast.AST | None) -> int:
    """What lowered code may do to memory: 0, READS or WRITES. A call could do anything."""
    found = 0
    for part in (part for node in nodes if node for part in ast.walk(node)):
        if isinstance(part, ast.Subscript):
            found = max(found, WRITES if isinstance(part.ctx, ast.Store) else READS)
        elif isinstance(part, ast.Call) and ast.unparse(part.func) not in PURE:
            found = WRITES
    return found


def is_simple(node: Any) -> bool:
    return isinstance(node, ast.Name | ast.Constant)


def leaves(body: list[Any], how: type) -> bool:
    """Whether a loop's body has its own `break` or `continue`."""
    return any(
        isinstance(each, how)
        or leaves(getattr(each, "orelse", []), how)
        or (not isinstance(each, ast.For | ast.While) and leaves(list(ast.iter_child_nodes(each)), how))
        for each in body
        if not isinstance(each, ast.expr)
    )
