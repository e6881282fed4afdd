"""A private `import` for one run of the firmware, and the rewriting that makes its statements take time."""

import __future__

import ast
import builtins
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib import import_module
from types import CodeType, ModuleType
from typing import Any

from teeter_lowering.cache import lowered
from teeter_lowering.scopes import module_paths
from teeter_sim.virtual.processor import Processor

PACKAGE = "teeter_firmware"
PACKAGE_FOLDER = f"/lib/{PACKAGE}"

# CPython's own stand in for these modules of MicroPython.
BORROWED = {"array", "binascii", "cmath", "collections", "hashlib", "heapq", "io", "json", "math", "re", "struct"}
LACKING = {"_thread", "bluetooth", "btree", "deflate", "dht", "ds18x20", "espnow", "onewire", "requests", "ssl", "vfs"}
LACKS = "the sim board has no `{}`, though a real one may. Try `--port emu`"
POINTERS = {"ptr8": "B", "ptr16": "H", "ptr32": "i"}


def _call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), list(arguments), [])


class _Instrument(ast.NodeTransformer):
    """Puts `__step__()` before each statement, and `__branch__()` where MicroPython's bytecode has a jump.

    Viper functions get neither. They see each buffer as their annotation says, as on the chip.
    """

    def __init__(self, step: str) -> None:
        self._step = step

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        decorators = " ".join(map(ast.unparse, node.decorator_list))
        if "viper" in decorators:
            for argument in node.args.args:
                if code := POINTERS.get(getattr(argument.annotation, "id", "")):
                    cast = ast.parse(f"{argument.arg} = memoryview({argument.arg}).cast('B').cast('{code}')").body[0]
                    node.body.insert(0, ast.increment_lineno(cast, node.lineno - 1))
            node.decorator_list = []
        return node if re.search("viper|asm_", decorators) else self.generic_visit(node)

    def generic_visit(self, node: ast.AST) -> ast.AST:
        super().generic_visit(node)
        if isinstance(node, ast.If | ast.While | ast.IfExp):
            node.test = _call("__branch__", node.test)
        if isinstance(node, ast.BoolOp):
            node.values[:-1] = [_call("__branch__", value) for value in node.values[:-1]]
        if isinstance(node, ast.stmt | ast.ExceptHandler):
            for block in filter(None, (getattr(node, name, None) for name in ("body", "orelse", "finalbody"))):
                block[:] = [part for statement in block for part in (ast.Expr(_call(self._step)), statement)]
        if isinstance(node, ast.For):
            node.body[0] = ast.Expr(_call("__branch__"))
        return node


def compile_timed(source: str | bytes, filename: str, step: str = "__step__") -> CodeType:
    """Compile as MicroPython does: annotations are never evaluated."""
    tree = ast.fix_missing_locations(_Instrument(step).visit(ast.parse(source, filename)))
    return compile(tree, filename, "exec", __future__.annotations.compiler_flag)


@cache
def _firmware_code(name: str) -> tuple[CodeType, bool] | None:
    """A firmware module's code, and whether it is a package."""
    if name not in lowered("plain"):
        return None
    path = module_paths()[name]
    return compile_timed(lowered("plain")[name], str(path)), path.name == "__init__.py"


def _is_subclass(kind: type, kinds: Any) -> bool:
    """In MicroPython a bool is not an int."""
    if kind is bool:
        return not {bool, object}.isdisjoint(kinds if isinstance(kinds, tuple) else [kinds])
    return issubclass(kind, kinds)


class Loader:
    """Modules come from `built_in`, from the firmware's source once it is installed, and from the board's files."""

    def __init__(self, processor: Processor, flash_files: Mapping[str, bytes], installed: Callable[[], bool]):
        self.modules: dict[str, Any] = {}
        self.built_in: dict[str, Any] = {}
        self.builtins = vars(builtins) | {
            "__import__": self._import,
            "__step__": processor.step,
            "__branch__": processor.branch,
            "const": lambda value: value,
            "isinstance": lambda value, kinds: _is_subclass(type(value), kinds),
            "issubclass": _is_subclass,
        }
        self.globals = {"__name__": "__main__", "__builtins__": self.builtins}
        self.path = ["", ".frozen", "/lib"]
        self._files, self._installed = flash_files, installed

    def load(self, name: str) -> Any:
        if name in self.modules:
            return self.modules[name]
        if name.removeprefix("u") in (*self.built_in, *BORROWED):  # older drivers import utime, ustruct and so on
            name = name.removeprefix("u")
        if name == "rp2":  # which takes its classes from this
            return self.load("_rp2")
        if name in self.built_in:
            return self.built_in[name]
        if name in BORROWED:
            return import_module(name)
        parent, _, last = name.rpartition(".")
        package = self.load(parent) if parent else None
        if name not in self.modules:
            self._execute(name, *self._find(name))
            if package:
                setattr(package, last, self.modules[name])
        return self.modules[name]

    def _find(self, name: str) -> tuple[CodeType, bool]:
        if name.split(".")[0] == PACKAGE and self._installed() and (found := _firmware_code(name)):
            return found
        stem = name.replace(".", "/")
        for path in (f"{folder}/{stem}{end}" for folder in self.path for end in (".py", "/__init__.py")):
            if path in self._files:
                return compile_timed(self._files[path], path), path.endswith("/__init__.py")
        raise ImportError(LACKS.format(name) if name in LACKING else f"no module named '{name}'", name=name)

    def _has_module(self, name: str) -> bool:
        return bool(_firmware_code(name)) or f"/lib/{name.replace('.', '/')}.py" in self._files

    def _execute(self, name: str, code: CodeType, is_package: bool) -> None:
        module = self.modules[name] = ModuleType(name)
        module.__package__ = name if is_package else name.rpartition(".")[0]
        vars(module)["__builtins__"] = self.builtins
        try:
            exec(code, vars(module))
        except BaseException:
            del self.modules[name]
            raise

    def _import(self, name: str, scope: Any = None, _: Any = None, names: Sequence[str] = (), level: int = 0) -> Any:
        if level:
            name = f"{scope['__package__'].rsplit('.', level - 1)[0]}.{name}".rstrip(".")
        module = self.load(name)
        for member in names or ():
            if not hasattr(module, member) and self._has_module(f"{name}.{member}"):
                self.load(f"{name}.{member}")
        return module if names else self.load(name.split(".")[0])
