"""Translates expressions: constants become numbers, and a record's fields become indexing."""

import ast
import builtins
import copy
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import ModuleType
from typing import Annotated, Any, get_args, get_origin

from teeter_firmware import records
from teeter_firmware.records import Q, shape_of
from teeter_lowering.places import WORD, Place
from teeter_lowering.scopes import (
    PACKAGE,
    Function,
    LoweringError,
    Scope,
    firmware_function,
    is_record,
    record_attributes,
)
from teeter_lowering.trees import READS, WRITES, assigned, effect, expression, variable

UNKNOWN = object()
AT_BUILD_TIME = (records.size, records.declared, records.fixed, records.real, records.extra_bits)


@dataclass
class Job:
    """What one function of the output shares with all that are written out in it."""

    inlining: bool = False
    pointers: bool = False
    unsigned: set[str] = field(default_factory=set)  # the variables that point at bytes or 16-bit numbers
    names: Counter[str] = field(default_factory=Counter)  # those in use
    needs: dict[str, tuple[str, str]] = field(default_factory=dict)  # what it must import: its module and name there
    inlined: set[tuple[str, str]] = field(default_factory=set)
    calls: dict[str, str] = field(default_factory=dict)  # the full name of each viper function that it calls
    stack: list[ast.AST] = field(default_factory=list)  # the functions being written out

    def new_name(self, wish: str) -> str:
        self.names[wish] += 1
        return wish if self.names[wish] == 1 else self.new_name(f"{wish}_{self.names[wish]}")


class Expressions(ABC):
    """`local` gives each local name's meaning: a Place if it is a record, and otherwise an expression."""

    def __init__(self, scope: Scope, job: Job, local: dict[str, Any] | None = None, home: Scope | None = None) -> None:
        self.scope, self.job, self.local, self.home = scope, job, local or {}, home or scope
        self.writes: Counter[str] = Counter()
        self.out: list[ast.stmt] = []
        self._effect = 0  # on memory, of as much of this statement as has been translated
        self._conditional = False  # this expression may run never or often, so no statement can go before it

    def refuse(self, node: ast.AST, cause: str) -> LoweringError:
        return LoweringError(self.scope.path, node, cause)

    # Names.

    def known(self, node: Any) -> Any:
        """An expression's value at build time, or UNKNOWN."""
        if isinstance(node, ast.Name):
            return UNKNOWN if node.id in self.local else self.scope.known.get(node.id, UNKNOWN)
        if isinstance(node, ast.Attribute | ast.Subscript):
            owner = self.known(node.value)
            if is_record(owner) or isinstance(owner, records.Field | Q):
                if isinstance(node, ast.Attribute) or self._is_fixed(node.slice):
                    return self._evaluate(node)
            elif isinstance(owner, ModuleType) and isinstance(node, ast.Attribute):
                return getattr(owner, node.attr, UNKNOWN)
        elif isinstance(node, ast.Call) and any(self.known(node.func) is each for each in AT_BUILD_TIME):
            if not self._is_fixed(node):
                raise self.refuse(node, f"{ast.unparse(node.func)} takes only what is known at build time")
            return self._evaluate(node)
        return UNKNOWN

    def _is_fixed(self, node: ast.AST) -> bool:
        return all(self.known(name) is not UNKNOWN for name in ast.walk(node) if isinstance(name, ast.Name))

    def _evaluate(self, node: ast.expr) -> Any:
        try:
            return eval(ast.unparse(node), dict(self.scope.known))
        except (AttributeError, IndexError, TypeError) as error:
            raise self.refuse(node, str(error)) from None

    def viper_type(self, annotation: Any) -> str | None:
        kind = self.known(annotation)
        if is_record(kind):
            return "ptr32"
        if get_origin(kind) is Annotated:
            return "int" if isinstance(get_args(kind)[1], Q) else str(get_args(kind)[1])
        return annotation.id if isinstance(annotation, ast.Name) else None

    def _global(self, name: str, module: str) -> ast.Name:
        """A name of another module, which this one must import."""
        if module == self.home.name:
            return variable(name)
        if getattr(self.home.known.get(name), "__module__", "") == module and self.home.name.startswith(PACKAGE):
            return variable(name)  # it imports that already
        alias = f"{module.rpartition('.')[2]}_{name}"
        self.job.needs[alias] = module, name
        return variable(alias)

    # Expressions.

    def value(self, node: Any) -> Any:
        """The expression, lowered. A record can be a value only as its whole buffer."""
        found = self.meaning(node)
        if not isinstance(found, Place):
            return found
        if not found.is_root:
            raise self.refuse(
                node, "a part of a record cannot be kept, returned or passed to a function that is called"
            )
        return found.root

    def meaning(self, node: Any) -> Any:
        """A Place for a record or a sequence, and otherwise the lowered expression."""
        known = self.known(node)
        if isinstance(known, int) or (isinstance(known, str | float) and not isinstance(node, ast.Name)):
            return ast.Constant(int(known) if isinstance(known, records.Field) else known)
        if is_record(known) or isinstance(known, Q):
            raise self.refuse(node, f"{ast.unparse(node)} exists only at build time")
        found = getattr(self, f"_{type(node).__name__.lower()}", self._parts)(node)
        if isinstance(found, Place) and found.shape.kind is int:
            found = found.word()
            found.ctx = getattr(node, "ctx", ast.Load())
        self._effect = max(self._effect, min(READS, effect(found.index if isinstance(found, Place) else found)))
        return found

    def _parts(self, node: Any) -> Any:
        """Any node, with its parts lowered."""
        node = copy.copy(node)
        for name, part in ast.iter_fields(node):
            if isinstance(part, list) and part and isinstance(part[0], ast.stmt):
                setattr(node, name, self.block(part))
            elif isinstance(part, list):
                setattr(node, name, [self._part(each) for each in part])
            else:
                setattr(node, name, self._part(part))
        return node

    def _part(self, part: Any) -> Any:
        return (
            self.value(part) if isinstance(part, ast.expr) else self._parts(part) if isinstance(part, ast.AST) else part
        )

    def _name(self, node: ast.Name) -> Any:
        found = self.local.get(node.id)
        if isinstance(found, ast.Name):
            return ast.Name(found.id, node.ctx)
        if found is None and self.scope is not self.home and node.id not in vars(builtins):
            return self._global(node.id, self.scope.name)
        return found or node

    def _attribute(self, node: ast.Attribute) -> Any:
        owner = self.meaning(node.value)
        if not isinstance(owner, Place):
            lowered = ast.Attribute(owner, node.attr, node.ctx)
            kind = None if self.job.inlining else record_attributes().get(node.attr)
            return Place(shape_of(kind), lowered, False) if kind and isinstance(node.ctx, ast.Load) else lowered
        if node.attr == "words" and owner.is_root:
            return owner.root
        inner = getattr(owner.shape.kind, "fields", {}).get(node.attr)
        if inner is None:
            raise self.refuse(node, f"{owner.shape.kind.__name__} has no field {node.attr}")
        if isinstance(node.ctx, ast.Store) and shape_of(inner).kind is not int:
            raise self.refuse(node, "only a word can be assigned to")
        return owner.moved(shape_of(inner), int(inner))

    def _subscript(self, node: ast.Subscript) -> Any:
        owner = self.meaning(node.value)
        is_unsigned = getattr(owner, "id", "") in self.job.unsigned
        if not isinstance(owner, Place) and not is_unsigned:
            return ast.Subscript(owner, self.value(node.slice), node.ctx)
        index = self.index(node.slice)
        if is_unsigned:  # numba would take the difference of two of these as unsigned, but a sum with 0 is signed
            item = ast.Subscript(owner, index, node.ctx)
            return item if self.job.pointers or isinstance(node.ctx, ast.Store) else expression("{} + 0", item)
        if not owner.shape.item:
            return owner.moved(WORD, index)
        most = owner.shape.words // owner.shape.item.words if owner.shape.kind is records.Array else 2**31
        if isinstance(index, ast.Constant) and index.value not in range(most):
            raise self.refuse(node, "this index is out of range")
        return owner.item(index)

    def index(self, node: ast.expr) -> Any:
        """An index, an address or a slice's bound. The lowered code may work it out more than once."""
        lowered = self.value(node)
        if isinstance(lowered, ast.Slice):
            raise self.refuse(node, "a record can be sliced only in a `for`")
        if isinstance(lowered, ast.Constant) and lowered.value < 0:  # type: ignore[operator]
            raise self.refuse(node, "the chip cannot count from the end")
        if self.job.inlining and effect(lowered) == WRITES:
            raise self.refuse(node, "an index cannot call a viper function, so give the call a line of its own")
        return lowered

    def _unaryop(self, node: Any) -> Any:
        node = self._parts(node)
        operands = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
        if all(isinstance(part, ast.Constant) and type(part.value) is int for part in operands):
            return ast.Constant(eval(compile(ast.fix_missing_locations(ast.Expression(node)), "", "eval")))
        if self.job.pointers and isinstance(node.op, ast.Invert):  # on Xtensa, viper's ~ overwrites a register in use
            return expression("{} ^ -1", node.operand)
        return node

    _binop = _unaryop

    @contextmanager
    def _conditionally(self) -> Iterator[None]:
        before, self._conditional = self._conditional, True
        yield
        self._conditional = before

    def _boolop(self, node: ast.BoolOp) -> Any:
        first = self.value(node.values[0])
        with self._conditionally():
            return ast.BoolOp(node.op, [first, *map(self.value, node.values[1:])])

    def _ifexp(self, node: ast.IfExp) -> Any:
        test = self.value(node.test)
        with self._conditionally():
            return ast.IfExp(test, self.value(node.body), self.value(node.orelse))

    def _compare(self, node: ast.Compare) -> Any:
        left, first = self.value(node.left), self.value(node.comparators[0])
        with self._conditionally():
            return ast.Compare(left, node.ops, [first, *map(self.value, node.comparators[1:])])

    def _lambda(self, node: Any) -> Any:
        """And comprehensions, whose names are their own."""
        names = {part.arg for part in ast.walk(node) if isinstance(part, ast.arg)} | set(assigned([node]))
        before, self.local = self.local, self.local | {name: variable(name) for name in names}
        with self._conditionally():
            node = self._parts(node)
        self.local = before
        return node

    _listcomp = _setcomp = _dictcomp = _generatorexp = _lambda

    def _call(self, node: ast.Call) -> Any:
        called = self.known(node.func)
        if node.keywords and (is_record(called) or (self.job.inlining and firmware_function(called))):
            raise self.refuse(node, "give every argument by position")
        if is_record(called):
            return self._view(node, called)
        if called is records.address or called is records.after or ast.unparse(node.func) == "len":
            part = self.meaning(node.args[0])
            if not isinstance(part, Place):
                return ast.Call(node.func, [part], [])
            if called is records.after:
                return part.moved(part.shape, part.shape.words)
            return part.address() if called is records.address else part.length()
        function = firmware_function(called)
        if function and self.job.inlining and not function.is_viper:
            return self.write_out(node, function)
        if function and self.job.inlining:
            name = self._global(function.node.name, function.scope.name)
            self.job.calls[name.id] = f"{function.scope.name}.{function.node.name}"
            lowered = ast.Call(name, list(map(self.value, node.args)), [])
            result = type(self)(function.scope, self.job).viper_type(function.node.returns)
            lowered = expression(f"{result}({{}})", lowered) if result in ("int", "bool") else lowered
        else:
            lowered = self._parts(node)
        self._effect = max(self._effect, effect(lowered))
        result = function and function.scope.known.get(ast.unparse(function.node.returns or ast.Constant(None)))
        return Place(shape_of(result), lowered, False) if is_record(result) else lowered

    def _view(self, node: ast.Call, kind: Any) -> Place:
        if not node.args:
            made = expression(f"{{}}('i', bytes({4 * kind.word_count}))", self._global("array", "array"))
            return Place(shape_of(kind), made, False)
        buffer = self.meaning(node.args[0])
        if not isinstance(buffer, Place):
            buffer = Place(WORD, expression("ptr32({})", buffer) if self.job.pointers else buffer, self.job.pointers)
        return buffer.at(shape_of(kind), self.index(node.args[1]) if node.args[1:] else ast.Constant(0))

    @abstractmethod
    def write_out(self, call: ast.Call, function: Function) -> Any:
        """Put a function's statements before the present one, and return its result."""

    @abstractmethod
    def block(self, body: list[Any]) -> list[ast.stmt]: ...
