"""Compiles one lowered function to ARMv6-M, which an RP2350 runs too.

Arguments come in r0 to r3 and the result leaves in r0. Expressions are worked out in r0 to r3, and variables live in r4
to r7 and on the stack. The encodings are those of the ARMv6-M Architecture Reference Manual, section A5.2.
"""

import ast
from collections.abc import Mapping
from typing import Any, NamedTuple

from teeter_lowering.thumb.variables import Simplifier, Unsupported, homes
from teeter_lowering.trees import is_simple, unshared
from teeter_lowering.viper import ITEM_BYTES, item_bytes

ARGUMENTS = FIRST_HOME = HOMES = 4
ALWAYS, CALL = 14, 15  # in place of a jump's condition
CONDITIONS = {ast.Eq: 0, ast.NotEq: 1, ast.GtE: 10, ast.Lt: 11, ast.Gt: 12, ast.LtE: 13}  # `^ 1` gives the opposite
ROUTINES = {ast.FloorDiv: "divide", ast.Mod: "modulo"}

# The result's register goes in bits 0 to 2, the next in 3 to 5, and a third or a small number from bit 6.
SHIFT_BY = {ast.LShift: 0x0000, ast.RShift: 0x1000}
SUM = {ast.Add: 0x1800, ast.Sub: 0x1A00}
SMALL_SUM = 0x0400  # added to those, for a number up to 7 in place of the third register
IN_PLACE = {ast.BitAnd: 0x4000, ast.BitXor: 0x4040, ast.BitOr: 0x4300, ast.Mult: 0x4340}
IN_PLACE_SHIFT = {ast.LShift: 0x4080, ast.RShift: 0x4100}
NEGATE, COMPARE, MOVE, LOAD = 0x4240, 0x4280, 0x4600, 0x0800  # LOAD is added to a store
STORE = {1: 0x7000, 2: 0x8000, 4: 0x6000}
# The register goes in bits 8 to 10, and a number below it.
SET_BYTE, COMPARE_BYTE, STORE_SLOT = 0x2000, 0x2800, 0x9000
BYTE_SUM = {ast.Add: 0x3000, ast.Sub: 0x3800}
# A bit for each register, and bit 8 for the return address; or a number of words.
PUSH, POP, GROW_STACK, SHRINK_STACK = 0xB400, 0xBC00, 0xB080, 0xB000


class Jump(NamedTuple):
    condition: int
    to: Any  # a label, which is anything in the code that is neither a Jump nor an instruction


def constant(register: int, value: int) -> list[int]:
    """Built up from bytes, so that the code needs no table of numbers."""
    if value < 0:
        return [*constant(register, -value), NEGATE | register << 3 | register]
    if value < 256:
        return [SET_BYTE | register << 8 | value]
    zeros, low = (value & -value).bit_length() - 1, value & 255
    if value >> zeros < 256 or not low:
        return [*constant(register, value >> zeros), SHIFT_BY[ast.LShift] | zeros << 6 | register << 3 | register]
    below = [*constant(register, value - low), BYTE_SUM[ast.Add] | register << 8 | low]
    above = [*constant(register, value - low + 256), BYTE_SUM[ast.Sub] | register << 8 | 256 - low]
    return min(below, above, key=len)


def _bare(node: Any) -> Any:
    """Without its casts, which change no bit."""
    match node:
        case ast.Call(ast.Name(cast), [inner]) if cast == "int" or cast in ITEM_BYTES:
            return _bare(inner)
    return node


class Compiler:
    """`code` is the result. `callees` gives the label for each name that the function may call."""

    def __init__(self, function: ast.FunctionDef, callees: Mapping[str, Any]) -> None:
        kinds = [getattr(argument.annotation, "id", "") for argument in function.args.args]
        result = getattr(function.returns, "id", None)
        if len(kinds) > ARGUMENTS or {*kinds} - {"int", *ITEM_BYTES} or result not in ("int", "bool", None):
            raise Unsupported
        self._function = Simplifier().visit(unshared(function))
        self._callees, self._homes = callees, homes(self._function)
        self._pushed, self._end = 0, object()
        count = max(self._homes.values(), default=-1) + 1
        saved, slots = 256 | ((1 << min(count, HOMES)) - 1) << FIRST_HOME, max(count - HOMES, 0)
        if slots > 127:
            raise Unsupported
        self.code: list[Any] = [PUSH | saved, *[GROW_STACK | slots] * bool(slots)]
        for register, argument in enumerate(function.args.args):
            self._keep(argument.arg, register)
        self._block(self._function.body, None)
        self.code += [self._end, *constant(0, 0) * (not result), *[SHRINK_STACK | slots] * bool(slots), POP | saved]

    def _block(self, body: list[Any], at_break: object) -> None:
        for statement in body:
            other, end = object(), object()
            match statement:
                case ast.Assign([ast.Name(name)], value):
                    home = self._homes[name]
                    self._keep(name, self._value(value, 0, FIRST_HOME + home if home < HOMES else 0))
                case ast.Assign([ast.Subscript() as target], value):
                    address, store = self._access(target)
                    source, pointer = self._pair(value, address, 0)
                    self.code.append(store | pointer << 3 | source)
                case ast.If(test, body, orelse):
                    self._jump_if(False, test, other, 0)
                    self._block(body, at_break)
                    self.code += [Jump(ALWAYS, end), other]
                    self._block(orelse, at_break)
                case ast.While(test, body, orelse):
                    top = object()
                    self.code += [Jump(ALWAYS, other), top]
                    self._block(body, end)
                    self.code.append(other)
                    self._jump_if(True, test, top, 0)
                    self._block(orelse, at_break)
                case ast.Return(value) if bool(value) == bool(self._function.returns):
                    self._put(value or ast.Constant(0), 0, 0)
                    self.code.append(Jump(ALWAYS, self._end))
                case ast.Break():
                    self.code.append(Jump(ALWAYS, at_break))
                case ast.Expr(value):
                    self._value(value, 0, 0)
                case _ if not isinstance(statement, ast.Pass):
                    raise Unsupported
            self.code.append(end)

    def _move(self, to: int, source: int) -> int:
        self.code += [MOVE | source << 3 | to] * (to != source)
        return to

    def _keep(self, name: str, register: int) -> None:
        if (home := self._homes[name]) < HOMES:
            self._move(FIRST_HOME + home, register)
        else:
            self.code.append(STORE_SLOT | register << 8 | home - HOMES)

    def _push(self, register: int) -> None:
        self.code.append(PUSH | 1 << register)
        self._pushed += 1

    def _pop(self, register: int) -> int:
        self.code.append(POP | 1 << register)
        self._pushed -= 1
        return register

    def _access(self, node: ast.Subscript) -> tuple[ast.expr, int]:
        """An address, and the instruction that stores a little way beyond it."""
        size = item_bytes(node.value, self._function)
        if not size:
            raise Unsupported
        match node.slice:
            case ast.Constant(int(number)):
                address = node.value
            case ast.BinOp(index, ast.Add(), ast.Constant(int(number))):
                address = ast.BinOp(ast.BinOp(index, ast.Mult(), ast.Constant(size)), ast.Add(), node.value)
            case index:
                number, address = 0, ast.BinOp(ast.BinOp(index, ast.Mult(), ast.Constant(size)), ast.Add(), node.value)
        return ast.BinOp(address, ast.Add(), ast.Constant((number & ~31) * size)), STORE[size] | (number & 31) << 6

    # In what follows, registers below `free` are in use. It is 0 for anything that makes a call, and 3 only for a name
    # or a number.

    def _put(self, node: Any, free: int, to: int) -> int:
        return self._move(to, self._value(node, free, to))

    def _value(self, node: Any, free: int, to: int) -> int:
        """Returns the register that has the value: `to`, or a variable's own."""
        other, end = object(), object()
        match node := _bare(node):
            case ast.Constant(int(number)):
                self.code += constant(to, (number + 2**31) % 2**32 - 2**31)
            case ast.Name(name) if name in self._homes:
                if self._homes[name] < HOMES:
                    return FIRST_HOME + self._homes[name]
                self.code.append(STORE_SLOT | LOAD | to << 8 | self._homes[name] - HOMES + self._pushed)
            case ast.Subscript():
                address, store = self._access(node)
                pointer = self._value(address, free, free)
                self.code.append(store | LOAD | pointer << 3 | to)
            case ast.BinOp(left, op, right) if type(op) in ROUTINES:
                self._call(ROUTINES[type(op)], [left, right], to)
            case ast.BinOp(left, op, right):
                return self._binary(left, type(op), right, free, to)
            case ast.UnaryOp(ast.USub(), operand):
                source = self._value(operand, free, free)
                self.code.append(NEGATE | source << 3 | to)
            case ast.Call(ast.Name("bool"), [test]) | (ast.Compare() | ast.UnaryOp(ast.Not()) as test):
                return self._value(ast.IfExp(test, ast.Constant(1), ast.Constant(0)), free, to)
            case ast.Call(ast.Name(name), arguments) if name in self._callees:
                self._call(self._callees[name], arguments, to)
            case ast.IfExp(test, body, orelse):
                self._jump_if(False, test, other, free)
                self._put(body, free, to)
                self.code += [Jump(ALWAYS, end), other]
                self._put(orelse, free, to)
                self.code.append(end)
            case ast.BoolOp(op, [*earlier, last]):
                for each in earlier:
                    self._put(each, free, free)
                    settled = CONDITIONS[ast.Eq if isinstance(op, ast.And) else ast.NotEq]
                    self.code += [COMPARE_BYTE | free << 8, Jump(settled, end)]
                self._put(last, free, free)
                self.code.append(end)
                self._move(to, free)
            case _:
                raise Unsupported
        return to

    def _binary(self, left: Any, op: Any, right: Any, free: int, to: int) -> int:
        if op in (ast.Add, *IN_PLACE) and isinstance(left, ast.Constant):
            left, right = right, left
        number = right.value if isinstance(right, ast.Constant) and isinstance(right.value, int) else -1
        if op is ast.Mult and number > 0 and number.bit_count() == 1:
            op, number = ast.LShift, number.bit_length() - 1
        if number == 0 and op in (*SUM, *SHIFT_BY):
            return self._value(left, free, to)
        if (op in SHIFT_BY and 0 < number < 32) or (op in SUM and 0 < number < 8):
            source = self._value(left, free, free)
            self.code.append((SHIFT_BY[op] if op in SHIFT_BY else SUM[op] | SMALL_SUM) | number << 6 | source << 3 | to)
        elif op in SUM and 0 < number < 256:
            self._put(left, free, to)
            self.code.append(BYTE_SUM[op] | to << 8 | number)
        elif op in SUM:
            first, second = self._pair(left, right, free)
            self.code.append(SUM[op] | second << 6 | first << 3 | to)
        elif op in (*IN_PLACE, *IN_PLACE_SHIFT):
            first, second = self._pair(left, right, free)
            if op in IN_PLACE and second == to:
                first, second = second, first
            work = self._move(to if to != second else free + (second == free), first)
            self.code.append((IN_PLACE | IN_PLACE_SHIFT)[op] | second << 3 | work)
            self._move(to, work)
        else:
            raise Unsupported
        return to

    def _pair(self, left: Any, right: Any, free: int) -> tuple[int, int]:
        """The registers of two values. Each is `free`, the one after it, or a variable's own."""
        first = self._value(left, free, free)
        if first != free:
            return first, self._value(right, free, free)
        calls = any(type(each) in ROUTINES or getattr(each, "id", "") in self._callees for each in ast.walk(right))
        if not calls and (free < 2 or is_simple(_bare(right))):
            return first, self._value(right, free + 1, free + 1)
        self._push(first)
        second = self._value(right, free, free)
        return self._pop(free + (second == free)), second

    def _call(self, label: Any, arguments: list[Any], to: int) -> None:
        worked_out = [number for number, each in enumerate(arguments) if not is_simple(_bare(each))]
        for number in worked_out[:-1]:
            self._push(self._value(arguments[number], 0, 0))
        for number in worked_out[-1:]:
            self._put(arguments[number], 0, number)
        for number in reversed(worked_out[:-1]):
            self._pop(number)
        for number, each in enumerate(arguments):
            if number not in worked_out:
                self._put(each, number, number)
        self.code.append(Jump(CALL, label))
        self._move(to, 0)

    def _jump_if(self, truth: bool, test: Any, label: object, free: int) -> None:
        match test:
            case ast.UnaryOp(ast.Not(), operand):
                self._jump_if(not truth, operand, label, free)
            case ast.BoolOp(op, [*earlier, last]):
                settling, end = isinstance(op, ast.Or), object()
                for each in earlier:
                    self._jump_if(settling, each, label if settling == truth else end, free)
                self._jump_if(truth, last, label, free)
                self.code.append(end)
            case ast.Compare(left, [op], [right]) if type(op) in CONDITIONS:
                if isinstance(right, ast.Constant) and isinstance(right.value, int) and 0 <= right.value < 256:
                    register = self._value(left, free, free)
                    self.code.append(COMPARE_BYTE | register << 8 | right.value)
                else:
                    first, second = self._pair(left, right, free)
                    self.code.append(COMPARE | second << 3 | first)
                self.code.append(Jump(CONDITIONS[type(op)] ^ (not truth), label))
            case ast.Compare():
                raise Unsupported
            case _:
                self._jump_if(truth, ast.Compare(test, [ast.NotEq()], [ast.Constant(0)]), label, free)
