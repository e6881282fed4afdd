"""Names that take little or none of a board's memory."""

from collections.abc import Collection, Iterator
from itertools import chain, product
from string import ascii_letters, ascii_uppercase

# MicroPython has these in its ROM, and never looks for one on an object by itself. Any other name takes about 12 bytes.
IN_ROM = """
ARRAY AUTO ArithmeticError AssertionError BFINT16 BFINT32 BFINT8 BFUINT16 BFUINT32 BFUINT8 BF_LEN BF_POS BIG_ENDIAN
BytesIO DeflateIO EACCES EADDRINUSE EAGAIN EALREADY EBADF ECONNABORTED ECONNREFUSED ECONNRESET EEXIST EHOSTUNREACH
EINPROGRESS EINVAL EIO EISDIR ENOBUFS ENODEV ENOENT ENOMEM ENOTCONN EOFError EOPNOTSUPP EPERM ETIMEDOUT Ellipsis
FLOAT32 FLOAT64 FrameBuffer FrameBuffer1 GS2_HMSB GS4_HMSB GS8 GZIP IndentationError LITTLE_ENDIAN LockType LookupError
MONO_HLSB MONO_HMSB MONO_VLSB MVLSB NATIVE NoneType NotImplemented OrderedDict PTR RGB565 RingIO StopAsyncIteration
UINT UINT64 ULONG ULONGLONG USHORT VOID ViperTypeError ZLIB ZeroDivisionError a2b_base64 abs_tol acos acosh acquire
addressof allocate_lock appendleft argv asin asinh atan atan2 atanh bin blit bound_method bytearray_at byteorder
bytes_at calcsize ceil center chr closure cmath complex copysign deflate degrees deque dict_view discard divmod doc
ellipse erf erfc errorcode execfile exit expm1 fabs fill_rect fmod framebuf frexp fromhex fromkeys frozenset generator
get_ident getrandbits gmtime group groups heapify heappop heappush heapq help hline imag implementation indices insert
intersection intersection_update isalpha isclose isdisjoint isfinite isinf islower isnan isspace issubset issuperset
isupper kbd_intr keepends ldexp lgamma libc_ver localtime log10 log2 lstrip maxsize mem_info mktime modf newline oct
opt_level peek pi polar poly popitem popleft pow ps1 ps2 python_compiler qstr_info randint randrange rel_tol rfind
rindex rpartition rsplit rstrip scroll search setdefault sizeof sort span stack_size start_new_thread sub
symmetric_difference symmetric_difference_update tau ticks_cpu time_ns trunc uctypes unhexlify uniform union usys
version_info vline
"""


def cheap_names(taken: Collection[str]) -> Iterator[str]:
    pairs = map("".join, product(ascii_uppercase, ascii_letters))
    return (name for name in chain(IN_ROM.split(), pairs) if name not in taken)
