"""What the source of a viper function may contain, and of any function that is written out in one."""

import ast
from collections.abc import Iterator
from typing import Any

from teeter_lowering.scopes import Function, LoweringError
from teeter_lowering.trees import assigned

STATEMENTS = ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Expr | ast.Pass | ast.If | ast.While | ast.For
JUMPS = ast.Break | ast.Continue | ast.Return | ast.Try | ast.Raise
VALUES = ast.Constant | ast.Name | ast.Attribute | ast.Subscript | ast.Slice | ast.Tuple | ast.Call
OPERATIONS = ast.BinOp | ast.UnaryOp | ast.BoolOp | ast.Compare | ast.IfExp


def check(function: Function) -> None:
    nodes = [node for statement in function.node.body for node in ast.walk(statement)]
    for node in nodes:
        if cause := _objection(node):
            raise LoweringError(function.scope.path, node, cause)
    check_counters(function, set(assigned([node.target for node in nodes if isinstance(node, ast.For)])))


def _objection(node: ast.AST) -> str | None:
    match node:
        case ast.Compare(_, [_, _, *_]):
            return "join comparisons with `and`"
        case ast.stmt() | ast.expr() if not isinstance(node, STATEMENTS | JUMPS | VALUES | OPERATIONS):
            return f"viper code cannot contain `{ast.unparse(node).splitlines()[0]}`"
    return None


def check_counters(function: Function, counters: set[str]) -> None:
    """After a loop, its variable would not be what Python leaves in it."""
    for node in _misuses(function.node.body, counters, set()):
        cause = f"{node.id} is a loop's variable: only read it, and only inside that loop"
        raise LoweringError(function.scope.path, node, cause)


def _misuses(nodes: list[Any], counters: set[str], counting: set[str]) -> Iterator[ast.Name]:
    """`counting` are the variables of the loops around `nodes`."""
    for node in nodes:
        if isinstance(node, ast.For):
            yield from _misuses([node.target], counters & counting, counting)
            yield from _misuses([node.iter, *node.orelse], counters, counting)
            yield from _misuses(node.body, counters, counting | set(assigned([node.target])))
        elif isinstance(node, ast.Name) and node.id in counters:
            yield from [node] * (node.id not in counting or isinstance(node.ctx, ast.Store))
        else:
            yield from _misuses(list(ast.iter_child_nodes(node)), counters, counting)
