"""Packs the firmware into less memory, which leaves room for Wi-Fi, a program or a large table.

MicroPython keeps every module's tables and every name that it has seen in RAM, which comes to a quarter of the
firmware. So the modules that are always loaded are joined into one, and the support for programs into another. Names
that nothing outside can know become cheap ones. Functions that nothing names are left out, and constructors that run
only at start-up are dropped once they have.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from copy import deepcopy
from importlib.util import resolve_name
from keyword import iskeyword
from string import ascii_uppercase
from typing import Any

from teeter.install.names import cheap_names
from teeter.install.selection import Selection
from teeter_lowering.modules import text
from teeter_lowering.scopes import PACKAGE

ENTRY, JOINED = f"{PACKAGE}.app", f"{PACKAGE}.packed"
MAIN_LOOP = f"{PACKAGE}.main_loop"
LAUNCHER, JOINED_PROGRAM = f"{PACKAGE}.program.launcher", f"{PACKAGE}.packed_program"
LOAD_AFRESH = f"""
import sys
if sys.modules.pop("{JOINED}", None):  # it has run before, and has lost its constructors
    delattr(sys.modules["{PACKAGE}"], "packed")
    sys.modules.pop("{JOINED_PROGRAM}", None)
"""
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


def _walk_scope(node: ast.AST) -> Iterator[Any]:
    """The nodes of a scope, without the insides of its functions and classes."""
    for child in ast.iter_child_nodes(node):
        yield child
        if not isinstance(child, (*SCOPES, ast.ClassDef)):
            yield from _walk_scope(child)


def _defined(scope: ast.AST) -> list[str]:
    """The names that a module, class or function assigns or defines."""
    stored = (node for node in _walk_scope(scope) if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del))
    named = (node for node in _walk_scope(scope) if isinstance(node, (*SCOPES, ast.ClassDef, ast.ExceptHandler)))
    names = [getattr(node, "id", None) for node in stored] + [getattr(node, "name", None) for node in named]
    return [name for name in names if name]


def _attributes(tree: ast.Module) -> set[str]:
    """Those that a module defines."""
    nodes = list(ast.walk(tree))
    stored = {node.attr for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)}
    return stored | {name for node in nodes if isinstance(node, ast.ClassDef) for name in _defined(node)}


def _strings(tree: ast.AST) -> set[str]:
    return {node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str)}


def _imported(nodes: Iterable[ast.AST]) -> set[str]:
    """The full name of all that these import, and of where it comes from."""
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom)]
    return {
        name for node in imports for each in node.names for name in (f"{node.module}", f"{node.module}.{each.name}")
    }


def _import_members(scope: Any, modules: Collection[str]) -> None:
    """Turn `from package import module` and `module.name` into an import of that name, as `module_name`."""
    for statement in scope.body:
        if isinstance(statement, ast.ImportFrom) and f"{statement.module}.{statement.names[0].name}" in modules:
            (alias,) = statement.names
            local, members = alias.asname or alias.name, dict[str, str]()

            class Members(ast.NodeTransformer):
                def visit_Attribute(self, node: ast.Attribute, local: str = local, members: dict = members) -> Any:
                    if getattr(node.value, "id", None) != local:
                        return self.generic_visit(node)
                    return ast.Name(members.setdefault(node.attr, f"{local}_{node.attr}"), node.ctx)

            Members().visit(scope)
            statement.module = f"{statement.module}.{alias.name}"
            statement.names = [ast.alias(*names) for names in members.items()]


class Firmware:
    """What is known of all the modules together."""

    def __init__(self, texts: Mapping[str, str], selection: Selection) -> None:
        self.trees = {name: ast.parse(source) for name, source in texts.items()}
        for name, tree in self.trees.items():
            for node in ast.walk(tree):
                if isinstance(node, ast.ImportFrom):
                    node.module = resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])
                    node.level = 0
        self._leave_out(set(selection.absent))
        for scope in [node for node in self._nodes() if isinstance(node, ast.Module | ast.FunctionDef)]:
            _import_members(scope, texts)
        self.whole = _imported(self._nodes())  # which includes modules that are imported as such, inside an `if`
        self.homes: dict[str, str] = {}  # the module into which each is joined
        for name in (MAIN_LOOP, *selection.resident):
            self._join(name, JOINED)
        self._join(LAUNCHER, JOINED_PROGRAM)
        self.keywords = {node.arg for node in self._nodes() if isinstance(node, ast.keyword)}
        taken = set(re.findall(r"\w+", " ".join(texts.values())))
        self.attributes = dict(zip(sorted(self._own_attributes()), cheap_names(taken), strict=False))
        fresh = cheap_names(taken)
        self.globals: dict[tuple[str, str], str] = defaultdict(lambda: next(fresh))

    def _nodes(self) -> Iterator[ast.AST]:
        return (node for tree in self.trees.values() for node in ast.walk(tree))

    def _leave_out(self, absent: set[str]) -> None:
        """And the modules that only those import, and each branch that would import one."""
        importers = defaultdict(set)
        for name, tree in self.trees.items():
            for module in _imported(ast.walk(tree)):
                importers[module].add(name)
        while more := {name for name, users in importers.items() if users <= absent} - absent:
            absent |= more
        packages = {name.rpartition(".")[0] for name in self.trees}
        gone = absent & set(self.trees) - packages

        class Choices(ast.NodeTransformer):
            def visit_If(self, node: Any) -> Any:
                self.generic_visit(node)
                possible = [branch for branch in (node.body, node.orelse) if not _imported(branch) & gone]
                return (possible[0] or ast.Pass()) if len(possible) == 1 else node

        self.trees = {name: Choices().visit(tree) for name, tree in self.trees.items() if name not in gone}

    def _join(self, name: str, home: str) -> None:
        """With all that it imports at its top, which comes first."""
        if name not in self.homes:
            for node in self.trees[name].body:
                if isinstance(node, ast.ImportFrom) and node.module and node.module.startswith(PACKAGE):
                    self._join(node.module, home)
            self.homes[name] = home

    def _own_attributes(self) -> set[str]:
        """Private ones, and those of several words. A single word, such as `read`, may be MicroPython's too.

        What a module outside the joined ones offers may be meant for the user's program, and keeps its name.
        """
        others = [tree for name, tree in self.trees.items() if self.homes.get(name) != JOINED]
        offered = {name for tree in others for name in _attributes(tree)}
        defined = {name for tree in self.trees.values() for name in _attributes(tree) if "_" in name}
        spelled_out = self.keywords | {string for tree in self.trees.values() for string in _strings(tree)}
        own = {name for name in defined if (name.startswith("_") or name not in offered) and name[:2] != "__"}
        return own - spelled_out

    def origin(self, module: str, name: str) -> tuple[str, str]:
        """The module that will hold one of `module`'s global names, and what it will be called there."""
        tree = self.trees[module]
        for node in tree.body:
            if isinstance(node, ast.ImportFrom) and node.module in self.trees:
                for alias in node.names:
                    if name == (alias.asname or alias.name):
                        return self.origin(node.module, alias.name)
        home = self.homes.get(module, module)
        public = (module in self.whole or module == ENTRY) and not name.startswith("_")
        if name not in _defined(tree) or (public and home == module):
            return home, name
        return home, self.globals[module, name]


class Shortener(ast.NodeTransformer):
    """Rewrites one module."""

    def __init__(self, firmware: Firmware, module: str) -> None:
        self._firmware, self._module = firmware, module
        self._home = firmware.homes.get(module, module)
        self._locals: dict[str, str] = {}
        self._in_function = False
        self._parameters = 0  # of the functions around this place

    def _name(self, name: str) -> str:
        return self._locals.get(name) or self._firmware.origin(self._module, name)[1]

    def visit_Name(self, node: ast.Name) -> ast.AST:
        node.id = self._name(node.id)
        return node

    def visit_Global(self, node: ast.Global | ast.Nonlocal) -> ast.AST:
        node.names = list(map(self._name, node.names))
        return node

    visit_Nonlocal = visit_Global

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        node.attr = self._firmware.attributes.get(node.attr, node.attr)
        return self.generic_visit(node)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> Any:
        imports: list[ast.stmt] = []
        for alias in node.names:
            home, name, local = node.module or "", alias.name, alias.asname or alias.name
            if home in self._firmware.trees and f"{home}.{name}" not in self._firmware.trees:
                home, name = self._firmware.origin(home, name)
                local = local if self._in_function else name
            if home != self._home or self._in_function:
                imports.append(ast.ImportFrom(home, [ast.alias(name, local if local != name else None)], 0))
        return imports

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        node.name, outer = self._name(node.name), self._locals
        members = outer | {name: self._firmware.attributes.get(name, name) for name in _defined(node)}
        node.bases = [self.visit(base) for base in node.bases]
        for statement in node.body:
            if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
                self._locals = outer
                self._function(statement, keep_parameters=self._home != JOINED and not statement.name.startswith("_"))
                statement.name = members[statement.name]
            else:
                self._locals = members
                self.visit(statement)
        self._locals = outer
        return node

    def visit_FunctionDef(self, node: Any) -> ast.AST:
        if not isinstance(node, ast.Lambda):
            node.name = self._name(node.name)
        if "micropython.asm_thumb" not in map(ast.unparse, getattr(node, "decorator_list", ())):
            self._function(node, keep_parameters=False)
        return node

    visit_AsyncFunctionDef = visit_Lambda = visit_FunctionDef

    def _function(self, node: Any, keep_parameters: bool) -> None:
        before = self._locals, self._in_function, self._parameters
        node.args = self.visit(node.args)
        inside = list(_walk_scope(node))
        declared = {name for each in inside if isinstance(each, ast.Global | ast.Nonlocal) for name in each.names}
        imported = [each.asname or each.name for each in inside if isinstance(each, ast.alias)]
        self._locals = self._locals | {name: name for name in (*_defined(node), *imported) if name not in declared}
        for parameter in (each for each in ast.walk(node.args) if isinstance(each, ast.arg)):
            keep = keep_parameters or parameter.arg == "self" or parameter.arg in self._firmware.keywords
            self._locals[parameter.arg] = parameter.arg = parameter.arg if keep else ascii_uppercase[self._parameters]
            self._parameters += not keep
        self._in_function = True
        node.body = (
            self.visit(node.body) if isinstance(node, ast.Lambda) else self.visit(ast.Module(node.body, [])).body
        )
        self._locals, self._in_function, self._parameters = before


def _interning(tree: ast.Module) -> list[ast.stmt]:
    """A string in a constant tuple is an object of its own, unless MicroPython already knows it as a name."""
    tuples = (node for node in ast.walk(tree) if isinstance(node, ast.Tuple))
    names = sorted(name for name in {string for node in tuples for string in _strings(node)} if name.isidentifier())
    mentions = ", ".join(f"self.{name}" for name in names if not iskeyword(name))
    return ast.parse(f"lambda self: [{mentions}]").body


def _drop_constructors(joined: ast.Module, others: Iterable[ast.Module], runtime: str) -> None:
    """Make the main loop's `run` begin by deleting each constructor that can never be called again."""
    classes = {node.name: node for node in joined.body if isinstance(node, ast.ClassDef)}
    methods: dict[tuple[str, str], Any] = {
        (name, getattr(member, "name", "")): member for name, node in classes.items() for member in node.body
    }
    imported = {node.name for tree in others for node in ast.walk(tree) if isinstance(node, ast.alias)}
    mentions: dict[Any, str] = {node: node.id for node in ast.walk(joined) if isinstance(node, ast.Name)}
    mentions |= {node: node.name for node in ast.walk(joined) if isinstance(node, ast.alias)}
    once = {name for name in classes if (name, "__init__") in methods} - imported
    while True:
        at_start = [node for name in once for node in classes[name].bases]
        for name in (*once, runtime):
            at_start += _walk_scope(methods[name, "__init__"])
        called_later = {mentions[node] for node in set(mentions).difference(at_start)} & once
        if not called_later:
            break
        once -= called_later
    methods[runtime, "run"].body[:0] = ast.parse("\n".join(f"del {name}.__init__" for name in sorted(once))).body


def _drop_unused(trees: Collection[ast.Module], private: Collection[str]) -> None:
    """Only functions with `private` names, which nothing outside the firmware can know."""
    nodes = [node for tree in trees for node in ast.walk(tree)]
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    used |= {node.name for node in nodes if isinstance(node, ast.alias)}
    for tree in trees:
        functions = [node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name in private]
        if unused := [node for node in functions if node.name not in used]:
            tree.body = [node for node in tree.body if node not in unused]
            return _drop_unused(trees, private)


def pack(texts: Mapping[str, str], selection: Selection) -> dict[str, str]:
    """From the text of each lowered module, by its name, to the same for the packed firmware."""
    firmware = Firmware(texts, selection)
    trees = {name: Shortener(firmware, name).visit(deepcopy(tree)) for name, tree in firmware.trees.items()}
    for name, home in firmware.homes.items():
        trees.setdefault(home, ast.Module([], [])).body += trees.pop(name).body
    _drop_unused(trees.values(), set(firmware.globals.values()))
    joined = trees.pop(JOINED)
    _drop_constructors(joined, trees.values(), firmware.origin(MAIN_LOOP, "Runtime")[1])
    joined.body += _interning(joined)
    run: Any = next(node for node in trees[ENTRY].body if getattr(node, "name", "") == "run")
    run.body[:0] = ast.parse(LOAD_AFRESH).body
    return {name: text(tree) for name, tree in (trees | {JOINED: joined}).items()}
