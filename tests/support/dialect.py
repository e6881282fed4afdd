"""Seeded random programs, in the dialect and at its edges."""

import random
from array import array

PRELUDE = """\
from teeter_firmware.dialect import const, micropython, ptr16, ptr32
from teeter_firmware.records import Array, Counted, Record, Span, address, after, field

MASK = const(1023)

class Pair(Record):
    one: int
    two: int

class Memory(Record):
    x: int
    y: int
    pair: Pair
    words_of: Array[int] = field(length=4)
    pairs: Array[Pair] = field(length=4)
    span: Span[Pair]
    counted: Counted[int]
    near: int = field(at=40)
    far: int = field(at=300)

def half(value: int) -> int:
    return value >> 1

def larger(one: int, two: int) -> int:
    return one if one > two else two

def gap(numbers: ptr16, at: int) -> int:
    return numbers[at & 3] - numbers[1]

def bump(mem: Memory, by: int) -> int:
    mem.x = mem.x + by & MASK
    by += 1
    return mem.x - by

def bumped_plus(mem: Memory, value: int) -> int:
    return bump(mem, 1) + value

def bumped_one(mem: Memory, pair: Pair) -> int:
    return bump(mem, 1) + pair.one

def first_above(mem: Memory, limit: int) -> int:
    for pair in mem.span:
        if pair.one > limit:
            return address(pair)
    return -1

def swap(pair: Pair) -> int:
    if pair.one == pair.two:
        return 0
    kept = pair.one
    pair.one = pair.two
    pair.two = kept
    return kept

@micropython.viper
def called(mem: Memory, one: int, two: int) -> int:
    mem.x = mem.x + 1 & MASK
    return one - (two >> 1) & MASK
"""
START = """
@micropython.viper
def run(mem: Memory, other: Memory, cells: ptr16) -> int:
    a = 1
    b = -2
    c = 3
    d = e = f = mem.y
    part = mem.pair
"""
END = """\
    return a + 3 * b + 9 * c + (d ^ e) - f + part.two

@micropython.viper
def play(mem: Memory, other: Memory, cells: ptr16, result: ptr32) -> None:
    result[0] = run(mem, other, cells)
"""
FIRST_LINE = (PRELUDE + START).count("\n") + 1

VARIABLES = [*"abcdef", "mem.x", "mem.y", "other.x", "mem.pair.two", "other.far", "mem.near", "part.one"]
READ_ONLY = ["0", "7", "-3", "200", "-300", "len(mem.span)", "mem.counted[1]", "(cells[0] - cells[1] >> 6)"]
FORMS = ["({} + {})", "({} - {})", "({} ^ {})", "({} | {})", "({} & {})", "(({} & 63) * ({} % 50))", "(4 * {})"]
FORMS += ["({} // ({} | 1))", "({} % ({} | 1))", "({} >> ({} & 7))", "(({} & 63) << ({} & 3))", "(-{})", "(~{})"]
FORMS += ["half({})", "larger({}, {})", "mem.words_of[{} & 3]", "mem.pairs[{} & 3].one", "(gap(cells, {}) >> 8)"]
FORMS += ["({} if {} < 0 else {})", "({} if {} == {} else 1)", "({} or {})", "({} and {})", "int({} >= {})"]
WITH_EFFECTS = ["bump(mem, {})", "bump(other, {})", "bumped_plus(mem, {})", "first_above(mem, {})", "swap(mem.pair)"]
WITH_EFFECTS += ["called(mem, {}, {})", "called(other, {}, {})", "bumped_one(mem, mem.pairs[mem.x & 3])"]
SEQUENCES = ["mem.span", "other.pairs", "mem.pairs[a & 1 : 3]", "mem.span[: b & 7]", "mem.pairs[c & 7 :]"]
EDGES = [
    "a, b = b, a",
    "mem.x, a = bump(mem, 1), mem.x",
    "part = other.pair",
    "mem = other",
    "part = mem.pairs[a & 3]",
    "a = mem.words_of[a & 3] = 2",
]
EDGES += ["mem.words_of[mem.x & 3] += called(mem, 1, 2)", "b = mem.pairs[called(mem, a, b) & 3].two"]
EDGES += ["a = mem.words_of[bump(other, a) & 3] = 2", "part = after(mem.pairs[mem.x & 1])"]


def _value(pick: random.Random, variables: list[str], size: int = 3) -> str:
    if size == 0 or pick.random() < 0.3:
        return pick.choice([*variables, *READ_ONLY])
    large = pick.choice([1, -1]) * (pick.getrandbits(pick.randint(1, 14)) << pick.randint(0, 15)) - pick.randint(0, 1)
    forms = WITH_EFFECTS if pick.random() < 0.03 else [*FORMS, f"(({{}} + {large}) % 1021)"]
    return pick.choice(forms).format(*(_value(pick, variables, size - 1) for _ in range(3)))


def _test(pick: random.Random, variables: list[str]) -> str:
    one, two = (f"{_value(pick, variables, 2)} {pick.choice(['<', '<=', '>', '>=', '==', '!='])}" for _ in range(2))
    one, two = f"{one} {pick.choice(['0', _value(pick, variables, 1)])}", f"{two} 5"
    return pick.choice([one, one, f"not {one}", f"{one} and {two}", f"{one} or not {two}", "cells[0] - cells[1] < 0"])


def _loop(pick: random.Random, variables: list[str], n: str, item: str) -> tuple[str, list[str], str]:
    """Its first line, the words that its body may use, and a line that reads its variable."""
    one, two = (pick.choice(SEQUENCES) if pick.random() < 0.97 else "mem.pairs[:-1]" for _ in range(2))
    loops = [
        (f"for {n} in range({_value(pick, variables, 1)} & 3):", [], f"c += {n}"),
        (f"for {n} in range(4, a & 3, -2):", [], f"d ^= {n}"),
        (f"for {item} in {one}:", [f"{item}.one"], f"b = swap({item})"),
        (f"for {n}, {item} in enumerate({one}):", [f"{item}.two"], f"a ^= {n}"),
        (f"for {item}, {item}b in zip({one}, {two}):", [f"{item}.one", f"{item}b.two"], f"e += {item}b.one"),
        (f"for {n} in mem.words_of:", ["mem.words_of[2]", "mem.words_of[3]"] * 4, f"f += {n}"),
    ]
    return pick.choice(loops)


def statements(pick: random.Random, variables: list[str] = VARIABLES, depth: int = 0) -> list[str]:
    def block(*own: str) -> list[str]:
        return ["    " + line for line in statements(pick, [*variables, *own], depth + 1)]

    lines = []
    for _ in range(pick.randint(1, 3)):
        kind, target = pick.randrange(10 if depth < 2 else 4), pick.choice(variables)
        if pick.random() < 0.04:
            lines.append(pick.choice(EDGES))
        elif kind < 3:
            lines.append(f"{pick.choice([target, target, f'cells[{kind}]'])} = {_value(pick, variables)} & MASK")
        elif kind == 3:
            lines.append(f"{target} {pick.choice('+-^')}= {_value(pick, variables)} & 15")
        elif kind < 6:
            ending = pick.choice([[], ["else:", *block()], [f"    return {_value(pick, variables, 1)}"]])
            lines += [f"if {_test(pick, variables)}:", *block(), *ending]
        elif kind == 6:
            count = f"count{depth}"
            lines += [
                f"{count} = 3",
                f"while {count} > 0 and ({_test(pick, variables)}):",
                f"    {count} -= 1",
                *block(),
            ]
        else:
            first, own, reading = _loop(pick, variables, f"n{depth}", f"item{depth}")
            lines += [first, *block(*own), f"    {reading}", *[reading] * (pick.random() < 0.05)]
            if not lines[-1].startswith(reading) and pick.random() < 0.2:
                lines += [f"    if {_test(pick, variables)}:", "        break", "else:", "    d += 1"]
    return lines


def program(lines: list[str]) -> str:
    return PRELUDE + START + "".join(f"    {line}\n" for line in lines) + END


def buffers(seed: int) -> list[array]:
    """The arguments of `play`. `span` is the last three pairs, and `counted` the last three words."""
    pick = random.Random(seed)
    memories = [array("i", [pick.randint(-9, 9) for _ in range(301)]) for _ in range(2)]
    for each in memories:
        each[16:20] = array("i", [10, 16, 5, 3])
    return [*memories, array("H", [pick.getrandbits(16) for _ in range(4)]), array("i", [0])]
