"""Simplifies a function's statements, and gives each variable a register or a stack slot."""

import ast
import itertools
from collections import Counter, defaultdict
from typing import Any

from teeter_lowering.trees import WRITES, assigned, assignment, effect, expression, names, variable


class Unsupported(Exception):
    """The function must stay viper."""


class Simplifier(ast.NodeTransformer):
    """Leaves no `for`, no `+=` and no `a = b = c`."""

    def visit_For(self, node: Any) -> Any:
        """The dialect lets nothing else set a loop's variable, or read it after the loop."""
        match node.iter:
            case ast.Call(ast.Name("range"), bounds):
                first, end, step = [*[ast.Constant(0)] * (len(bounds) == 1), *bounds, ast.Constant(1)][:3]
            case _:
                raise Unsupported
        if not ast.unparse(step).lstrip("-").isdecimal():
            raise Unsupported
        self.generic_visit(node)
        name, before = node.target.id, [assignment(node.target, first)]
        if not isinstance(end, ast.Constant):
            before.append(assignment(f"{name}__end", end))
            end = variable(f"{name}__end")
        test = expression(f"{name} {'<' if ast.literal_eval(step) > 0 else '>'} {{}}", end)
        count = assignment(name, ast.BinOp(variable(name), ast.Add(), ast.Constant(ast.literal_eval(step))))
        return [*before, ast.While(test, [*node.body, count], node.orelse)]

    def visit_AugAssign(self, node: Any) -> Any:
        old = expression("{}", node.target)
        if isinstance(old, ast.Subscript) and effect(old, node.value) == WRITES:
            raise Unsupported
        return assignment(node.target, ast.BinOp(old, node.op, node.value))

    def visit_Assign(self, node: Any) -> Any:
        if len(node.targets) == 1:
            return node
        return [assignment("__each", node.value), *(assignment(each, variable("__each")) for each in node.targets)]


def _live(body: list[Any], after: set[str], at_break: set[str], clashes: dict[str, set[str]]) -> set[str]:
    """The variables whose values are needed before `body`. Two clash if one is set while the other is needed."""
    live = after
    for statement in reversed(body):
        if isinstance(statement, ast.If):
            live = _live(statement.body, live, at_break, clashes) | _live(statement.orelse, live, at_break, clashes)
            live |= set(names(statement.test))
        elif isinstance(statement, ast.While):
            top = _live(statement.orelse, live, at_break, clashes) | set(names(statement.test))
            top |= _live(statement.body, top, live, defaultdict(set))
            live = top | _live(statement.body, top, live, clashes)
        elif isinstance(statement, ast.Break):
            live = at_break
        else:
            written = set(assigned([statement]))
            for name in written:
                clashes[name] |= live
            live = live - written | set(names(statement, how=ast.Load))
    return live


def homes(function: ast.FunctionDef) -> dict[str, int]:
    """A number for each variable, the lowest for the most used. Those that are never needed together share one."""
    parameters = [argument.arg for argument in function.args.args]
    clashes: dict[str, set[str]] = defaultdict(set, {name: set(parameters) for name in parameters})
    _live(function.body, set(), set(), clashes)
    uses = Counter(parameters) + names(*function.body)
    found: dict[str, int] = {}
    for name in sorted({*parameters, *assigned(function.body)}, key=lambda name: (-uses[name], name)):
        taken = {home for other, home in found.items() if other in clashes[name] or name in clashes[other]}
        found[name] = next(home for home in itertools.count() if home not in taken)
    return found
