"""Compiles the firmware's viper functions, and the loops around them, with numba.

numba's own cache looks only at the file that defines a function, so it would serve a caller compiled against an old
callee. Ours gives each kernel a folder that is named for its code, and for all the code and constants that it uses.
"""

import hashlib
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any
from unittest.mock import patch

import numba
import numpy as np
from llvmlite.binding import set_option
from numba.core.caching import FunctionCache, NullCache
from numba.core.compiler import Compiler
from numba.extending import intrinsic

from teeter_lowering.cache import cache_folder
from teeter_lowering.kernels import lower_function, uses_firmware


def _contents(thing: Any, seen: set[FunctionType], names: tuple[str, ...] = ()) -> Any:
    """All that numba reads of a kernel, or of a thing that it uses. `names` are those that the user's code mentions."""
    if (function := getattr(thing, "py_func", None)) and function not in seen:
        seen.add(function)
        names = function.__code__.co_names
        used = [*map(function.__globals__.get, names), *(cell.cell_contents for cell in function.__closure__ or ())]
        return [_contents(each, seen, names) for each in (function.__code__, function.__defaults__, *used)]
    if isinstance(thing, CodeType):
        return thing.co_code, thing.co_names, [_contents(each, seen) for each in thing.co_consts]
    if isinstance(thing, ModuleType):
        return [_contents(vars(thing).get(name), seen) for name in names]
    if isinstance(thing, np.ndarray):
        return thing.dtype, thing.shape, thing.tobytes()
    return getattr(thing, "_fields", ()), getattr(thing, "__name__", thing)


class _Cache(NullCache):
    """A cache that is damaged or full costs only the time to compile."""

    def __init__(self, compiled: Any) -> None:
        self._compiled = compiled

    @cached_property
    def _files(self) -> FunctionCache:
        """Made at the first call, when all that the kernel uses has been defined."""
        contents = repr(_contents(self._compiled, set())).encode() + Path(__file__).read_bytes()
        folder = cache_folder() / hashlib.sha256(contents).hexdigest()[:16]
        with _CONFIGURING, patch.object(numba.config, "CACHE_DIR", str(folder)):
            return FunctionCache(self._compiled.py_func)

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return self._files.load_overload(*arguments)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self._files.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError):
            self._files.save_overload(*arguments)


# The agent's loops go round only a few times, on data that no branch predictor can guess. So they are quicker, to
# compile and to run, if LLVM neither unrolls nor vectorises them, and does not turn their choices into branches.
set_option("teeter", "-unroll-runtime=false")
set_option("teeter", "-x86-cmov-converter=false")


class _ScalarCompiler(Compiler):
    def compile_extra(self, func: Any) -> Any:
        with patch.object(numba.config, "LOOP_VECTORIZE", 0):
            return super().compile_extra(func)


class _ThoroughCompiler(_ScalarCompiler):
    def compile_extra(self, func: Any) -> Any:
        self.state.flags.noalias = True
        set_option("teeter", "-unroll-threshold=3000")  # enough to write out the loop over the actuators
        try:
            return super().compile_extra(func)
        finally:
            set_option("teeter", "-unroll-threshold=300")  # LLVM's own


_CONFIGURING = threading.Lock()
_OPTIONS: Any = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True, "pipeline_class": _ScalarCompiler}
_INLINED: Any = {"forceinline": True, "no_cpython_wrapper": True}  # no fastmath: results would vary by compile order


_compile_inlined = numba.njit(**_INLINED, **_OPTIONS)


def _lowered(function: Any) -> Any:
    return lower_function(function, _compile_inlined) if uses_firmware(function) else function


def inlined(function: Callable[..., Any]) -> Any:
    """A function that only kernels call. It is written out in each, and so is quicker to compile and to run."""
    return _compile_inlined(_lowered(function))


def kernel(function: Callable[..., Any], thorough: bool = False) -> Any:
    """`numba.njit` for a function that allocates nothing: without reference counts, and cached safely.

    It may use records and call the firmware, as in `step(Memory(pointer(words)), ...)`. What it calls must then be
    defined above it. A `thorough` one takes longer to compile, and must never reach through one array what it
    writes through another.
    """
    options = _OPTIONS | ({"pipeline_class": _ThoroughCompiler} if thorough else {})
    compiled = numba.njit(nogil=True, **options)(_lowered(function))
    compiled._cache = _Cache(compiled)
    return compiled


def _pointer(typing_context: Any, array: Any) -> Any:
    """In a kernel: an array's bare address, which like viper's pointers is indexed with no checks."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    return numba.types.CPointer(array.dtype)(array), generate


pointer: Any = intrinsic(_pointer)
