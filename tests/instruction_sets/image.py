"""Links viper functions into one block of memory, with the structures that their code looks at.

Integers and pointers become objects as small integers do, so a value that MicroPython would have to allocate for loses
its top bit here, and shows as a mismatch. A global's name is its function object's address over 256.
"""

import ast
import itertools
import struct

from instruction_sets.mpy import Mpy
from teeter.install.compiler import compile_module
from teeter_lowering.modules import Module, lower
from teeter_lowering.thumb.linking import assembler, compile_all

BASE, SIZE = 1 << 20, 1 << 20
HELPERS, HELPER_BYTES, HELPER_COUNT = BASE + 0x10000, 64, 64  # MicroPython's mp_fun_table points at these
CODE, DATA = BASE + 0x12000, BASE + 0x60000

# The entries of that table which the agent may use, numbered as in py/nativeglue.h.
TO_NATIVE, TO_OBJECT, SWAP_GLOBALS, LOAD_GLOBAL, IS_TRUE, CALL, DIVIDE, MODULO = 3, 4, 5, 7, 16, 27, 46, 47
CONSTANTS = (1, 1, 3)  # None, False, True
CODE_OFFSET = 12  # in a function object


def viper_functions(source):
    """Their names, in the order of the lowered source, which is that of the .mpy file."""
    definitions = [node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)]
    return [node.name for node in definitions if "micropython.viper" in map(ast.unparse, node.decorator_list)]


def imported_names(source):
    """What each name that it imports is called in its own module."""
    imports = [node for node in ast.parse(source).body if isinstance(node, ast.ImportFrom)]
    return {alias.asname or alias.name: alias.name for node in imports for alias in node.names}


class Image:
    """Its entry is the last module's `play`, which takes four buffers. With `own`, the code is ours and not viper's."""

    def __init__(self, arch, scopes, own=False):
        self.memory = bytearray(SIZE)
        self.arch, self.own, self._end = arch, own, CODE
        self._thumb = arch.startswith("arm")
        self._objects, self._linked = {}, set()
        helpers = [HELPERS + HELPER_BYTES * number + self._thumb for number in range(HELPER_COUNT)]
        self._helpers = self._place("I", [*CONSTANTS, *helpers[len(CONSTANTS) :]])
        if own:
            functions = {label: each for scope in scopes for label, each in Module(scope, "thumb").callable.items()}
            play = assembler("play", 4, "int", [f"{scopes[-1].name}.play"], compile_all(functions))
            self.entry = self._place("B", self._compile(ast.unparse(play)).functions[0]) + 1
        else:
            for source in lower(scopes, "chip").values():
                self._link(source)
            self.entry = self._object("play")

    def write(self, address, data):
        self.memory[address - BASE : address - BASE + len(data)] = data

    def load(self, *buffers):
        """Place the arguments of `play`; an empty one is the next again. Returns where their list is, and their end."""
        *self.arguments, end = itertools.accumulate(map(len, buffers), initial=DATA + 16)
        assert end < BASE + SIZE - 0x8000
        self.write(DATA, struct.pack("<4I", *(address << 1 | 1 for address in self.arguments)) + b"".join(buffers))
        return DATA, end

    def _place(self, kind, values):
        address, data = self._end, struct.pack(f"<{len(values)}{kind}", *values)
        self.write(address, data)
        self._end += len(data) + -len(data) % 4
        return address

    def _object(self, function):
        return self._objects.setdefault(function, BASE + 256 * (1 + len(self._objects)))

    def _compile(self, source):
        return Mpy(compile_module(source, "module.py", self.arch))

    def _link(self, source):
        compiled, own = self._compile(source), viper_functions(source)
        if not own:
            return
        callable_here = imported_names(source) | {name: name for name in own}
        spelled = self._compile("\n".join(f"{name}()" for name in callable_here)).names
        by_spelling = dict(zip(spelled[-len(callable_here) :], callable_here.values(), strict=True))
        names = [self._object(by_spelling[name]) >> 8 if name in by_spelling else 0 for name in compiled.names]
        tables = self._place("H", names), self._place("I", [self._helpers] * compiled.object_count)
        context = self._place("I", [0, 0, *tables])
        for function, code in zip(own, compiled.functions, strict=True):
            assert function not in self._linked, f"two viper functions are called {function}"
            self._linked.add(function)
            self.write(self._object(function), struct.pack("<4I", 0, context, 0, self._place("B", code) + self._thumb))
