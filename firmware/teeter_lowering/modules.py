"""Lowers whole modules, and prints them with the source's line numbers.

The target "chip" is for mpy-cross, and "thumb" is the same with smaller machine code for a Pico. The target "plain"
only indexes its buffers, and is for numba and the `sim` board.
"""

import ast
import copy
from collections.abc import Iterator
from types import FunctionType
from typing import Any

from teeter_lowering.expressions import Job
from teeter_lowering.scopes import BUILD_ONLY, Function, LoweringError, Scope, module_paths, scope_of
from teeter_lowering.statements import Translator, translate
from teeter_lowering.thumb.linking import SHARED, link
from teeter_lowering.trees import assignment, expression, names, variable
from teeter_lowering.viper import with_short_reaches


class Module:
    """`body` keeps its lines. Viper functions outgrow theirs, so they follow it; a chip has no lines for them."""

    def __init__(self, scope: Scope, target: str) -> None:
        self.scope, self.needs, self.inlined = scope, dict[str, tuple[str, str]](), set[tuple[str, str]]()
        self.vipers: list[ast.stmt] = []
        self.callable: dict[str, tuple[ast.FunctionDef, dict[str, str]]] = {}  # the vipers, with what each calls
        self.plain: dict[str, ast.FunctionDef] = {}  # not yet lowered, since they may only ever be written out
        self.body: list[ast.stmt] = []
        for statement in scope.tree.body:
            if isinstance(statement, ast.FunctionDef) and Function(scope, statement).is_viper:
                self._add_viper(statement, target, "")
            elif isinstance(statement, ast.FunctionDef):
                self.plain[statement.name] = statement
            elif scope.declares(statement):
                self._add_constant(statement)
            elif isinstance(statement, ast.ClassDef):
                members = [each for each in statement.body if isinstance(each, ast.FunctionDef)]
                methods = [each for each in members if Function(scope, each).is_viper]
                for method in methods:
                    self._add_viper(method, target, statement.name)
                rest = copy.copy(statement)
                rest.body = [each for each in statement.body if each not in methods]
                self.add(rest)
            else:
                self.add(statement)

    def add(self, statement: ast.stmt) -> None:
        lowered = Translator(self.scope, Job(needs=self.needs)).block([statement])
        self.body += [each for each in lowered if not isinstance(each, ast.Pass)]

    def _add_viper(self, node: ast.FunctionDef, target: str, owner: str) -> None:
        job = Job(inlining=True, pointers=target != "plain", needs=self.needs, inlined=self.inlined)
        lowered = translate(Function(self.scope, node), job)
        if job.pointers:
            lowered = with_short_reaches(lowered)
        self.callable[f"{self.scope.name}.{node.name}"] = lowered, job.calls
        self.vipers.append(lowered)
        if owner:
            self.vipers += [assignment(expression(f"{owner}.{node.name}"), variable(node.name))]

    def _add_constant(self, statement: Any) -> None:
        """A whole number is written wherever it is used. Any other constant stays in its module."""
        if isinstance(statement, ast.ClassDef) or not ast.unparse(statement.value).startswith("const("):
            return
        name = ast.unparse(getattr(statement, "target", None) or statement.targets[0])
        if not isinstance(value := self.scope.known[name], int):
            try:
                ast.literal_eval(repr(value))
            except (ValueError, SyntaxError):
                raise LoweringError(
                    self.scope.path, statement, "a constant is made of numbers, strings and tuples"
                ) from None
            self.body.append(
                ast.copy_location(
                    assignment(name, expression(repr(value).replace("{", "{{").replace("}", "}}"))), statement
                )
            )

    def replace_vipers(self, replacements: dict[str, Any]) -> None:
        self.vipers = [replacements.get(f"{self.scope.name}.{getattr(each, 'name', '')}", each) for each in self.vipers]
        self.needs["run_shared"] = SHARED, "run_shared"

    def tree(self) -> ast.Module:
        """With the imports that are still needed, and no others."""
        body = sorted(self.body, key=lambda statement: statement.lineno)
        early = [each for each in body if not isinstance(each, ast.FunctionDef | ast.ClassDef)]
        for statement in early:
            if late := {each.name for each in self.vipers if isinstance(each, ast.FunctionDef)} & set(names(statement)):
                raise LoweringError(
                    self.scope.path, statement, f"{late.pop()} is viper, so use it only inside a function"
                )
        used, scope = names(*body, *self.vipers), self.scope

        class Imports(ast.NodeTransformer):
            def visit_ImportFrom(self, node: ast.ImportFrom) -> Any:
                kept = [each for each in node.names if (each.asname or each.name) in used]
                if scope.home_of(node) in BUILD_ONLY or not kept:
                    return ast.copy_location(ast.Pass(), node)
                return ast.copy_location(ast.ImportFrom(node.module, kept, node.level), node)

        body = [each for each in map(Imports().visit, body) if not isinstance(each, ast.Pass)]
        for alias, (home, name) in self.needs.items():
            body += [ast.ImportFrom(home, [ast.alias(name, alias)], 0)] * (alias in used)
        return ast.Module(body + self.vipers, [])


def _statements(node: ast.AST) -> Iterator[ast.stmt]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield child
        yield from _statements(child)


def text(tree: ast.Module) -> str:
    """Each statement is on the line that it had in the source, or else on the next free one."""

    class Negatives(ast.NodeTransformer):
        def visit_Constant(self, node: Any) -> Any:
            return expression(repr(node.value)) if type(node.value) is int and node.value < 0 else node

    lines = [line for line in ast.unparse(Negatives().visit(tree)).splitlines() if line]
    printed = _statements(ast.parse("\n".join(lines)))
    wanted = {}
    for old, new in zip(_statements(tree), printed, strict=True):
        above = len(getattr(new, "decorator_list", ()))
        wanted[new.lineno - above] = getattr(old, "lineno", 0) - above
        if isinstance(new, ast.Assign) and isinstance(new.value, ast.Tuple) and len(new.value.elts) > 1:
            # MicroPython allocates a tuple for `a, b = (x, y)`, but not for `a, b = x, y`.
            lines[new.lineno - 1] = lines[new.lineno - 1].replace(" = (", " = ", 1)[:-1]
    spaced: list[str] = []
    for number, line in enumerate(lines, 1):
        spaced += [""] * (wanted.get(number, 0) - len(spaced) - 1) + [line]
    return "\n".join(spaced) + "\n"


def lower(scopes: list[Scope], target: str) -> dict[str, str]:
    """The text of each module that has anything left in it, by its name."""
    modules = [Module(scope, target) for scope in scopes]
    written_out = {name for module in modules for name in module.inlined}
    for module in modules:
        in_constants = names(*filter(module.scope.declares, module.scope.tree.body))
        for name in [
            name for name in module.plain if (module.scope.name, name) not in written_out and name not in in_constants
        ]:
            module.add(module.plain.pop(name))
    while True:  # the rest go on the board only if bytecode calls them
        mentioned = {name for module in modules for name in _called(module)}
        due = [(module, name) for module in modules for name in module.plain if (module.scope.name, name) in mentioned]
        if not due:
            break
        for module, name in due:
            module.add(module.plain.pop(name))
    texts = {}
    if target == "thumb":
        replacements, shared = link({label: each for module in modules for label, each in module.callable.items()})
        texts[SHARED] = ast.unparse(shared)
        for module in modules:
            module.replace_vipers(replacements)
    for module in modules:
        if (tree := module.tree()).body or module.scope.path.name == "__init__.py":
            texts[module.scope.name] = text(tree)
    return texts


def _called(module: Module) -> Iterator[tuple[str, str]]:
    """The module and name of each function that this module's lowered code names."""
    for node in (part for statement in (*module.body, *module.vipers) for part in ast.walk(statement)):
        if isinstance(node, ast.Name | ast.Attribute):
            found = (
                module.scope.known.get(node.id)
                if isinstance(node, ast.Name)
                else getattr(module.scope.known.get(getattr(node.value, "id", "")), node.attr, None)
            )
            if isinstance(found, FunctionType):
                yield found.__module__, found.__name__


def lower_firmware(target: str) -> dict[str, str]:
    return lower([scope_of(name) for name in module_paths()], target)
