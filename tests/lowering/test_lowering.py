"""Lowered code does what its source does under CPython, or else it is refused with its file and line."""

import __future__

import ast
import random
import re
import traceback
from itertools import pairwise
from types import SimpleNamespace

import numba
import numpy as np
import pytest
from instruction_sets import TARGETS, run
from instruction_sets.image import Image
from support.dialect import FIRST_LINE, PRELUDE, buffers, program, statements

from teeter_lowering.cache import lowered
from teeter_lowering.modules import lower
from teeter_lowering.scopes import LoweringError, module_paths, read_scope
from teeter_lowering.thumb.linking import SHARED


@pytest.fixture
def scope_for(tmp_path):
    def read(source):
        path = tmp_path / f"sample{len(list(tmp_path.iterdir()))}.py"
        path.write_text(source)
        return read_scope("sample", path)

    return read


def defined(scope, compiler=lambda function: function):
    names = {"micropython": SimpleNamespace(viper=compiler)}
    exec(compile(lower([scope], "plain")["sample"], "sample.py", "exec", __future__.annotations.compiler_flag), names)
    return names


def under_cpython(source, seed):
    names, (mem, other, *rest) = {}, buffers(seed)
    exec(source, names)
    names["play"](names["Memory"](mem), names["Memory"](other), *rest)
    return b"".join(map(bytes, (mem, other, *rest)))


def on_each_target(scope, seed, folder, with_numba):
    """What `play` leaves in its buffers."""
    for name, compiler in {"sim": lambda function: function, **({"numba": numba.njit} if with_numba else {})}.items():
        arguments = buffers(seed)
        defined(scope, compiler)["play"](*(map(np.asarray, arguments) if name == "numba" else arguments))
        yield name, b"".join(map(bytes, arguments))
    for arch, own in TARGETS:
        if not own or not re.search(r"\..* [-+^]= .*called", scope.path.read_text()):  # which is left to viper
            yield (arch, own), run(Image(arch, [scope], own), folder, *map(bytes, buffers(seed)))


def test_random_programs_agree_on_every_target_or_are_refused(scope_for, tmp_path, count):
    translated = 0
    for seed in range(count(30, 300)):
        source = program(statements(random.Random(seed)))
        scope = scope_for(source)
        try:
            lower([scope], "plain")
        except LoweringError:
            continue
        expected = under_cpython(source, seed)
        for target, found in on_each_target(scope, seed, tmp_path, with_numba=translated % 10 == 0):
            assert found == expected, f"seed {seed} on {target}:{source[len(PRELUDE) :]}"
        translated += 1
    assert translated > count(30, 300) / 2


def test_what_once_changed_its_meaning_agrees(scope_for, tmp_path):
    lines = ["for item in mem.pairs[:9]:", "    a += item.one"]
    lines += ["for one, two in zip(mem.pairs, other.span):", "    b += one.one * two.two"]
    lines += ["for word in mem.words_of:", "    mem.words_of[3] += word", "    c += word"]
    lines += ["alias = cells", "if cells[0] - cells[1] < 0 or alias[1] - alias[0] < 0:", "    d += bump(mem, 5)"]
    lines += ["a, b, mem.x = b, mem.x, a", "f = (mem.x & 63) * (~mem.y % 50)", "e = a and larger(other.far, other.far)"]
    expected = under_cpython(program(lines), 0)
    assert {found for _, found in on_each_target(scope_for(program(lines)), 0, tmp_path, True)} == {expected}


def test_jumps_reach_across_a_long_function(scope_for, tmp_path):
    long = [f"        mem.far = mem.far + {12345 + 7 * line} * (a & 3) - other.far & MASK" for line in range(120)]
    source = program(["for n in range(4):", "    a += 1", "    if n & 1:", *long, "    else:", *long[:12]])
    assert {found for _, found in on_each_target(scope_for(source), 0, tmp_path, False)} == {under_cpython(source, 0)}


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("a = mem.z", "Memory has no field z"),
        ("a = mem.words_of[4]", "out of range"),
        ("mem.pair = 3", "only a word can be assigned to"),
        ("mem.x += bump(mem, 1)", "a line of its own"),
        ("a = bumped_plus(mem, mem.x)", "a line of its own"),
        ("a = bumped_one(mem, mem.pairs[mem.x])", "a line of its own"),
        ("a = b or bump(mem, 1)", "a line of its own"),
        ("a = mem.pairs[called(mem, 1, 2)].one", "a line of its own"),
        ("a, b = 1, 2, 3", "a line of its own"),
        ("a = half(value=b)", "every argument by position"),
        ("a = called(mem, 1, two=b)", "every argument by position"),
        ("for n, item in enumerate(mem.span, start=1): a += n", "every argument by position"),
        ("print(mem.pair)", "a part of a record cannot be"),
        ("part = other.pair", "another buffer"),
        ("mem = other", "another buffer"),
        ("a = cells[-1]", "count from the end"),
        ("a = [b for b in range(3)]", "cannot contain"),
        ("a = 1 < b < 3", "with `and`"),
        ("for item in mem.span: continue", "no `continue`"),
        ("for item in mem.pairs[:-1]: a += 1", "count from the end"),
        ("for word in mem.words_of[:2]: a += word", "a slice is of records"),
        ("for item in mem.span: pass|a = item.one", "only inside that loop"),
        ("for n, item in enumerate(mem.span): pass|a = n", "only inside that loop"),
        ("for n in range(3): n += 1", "only read it"),
    ],
)
@pytest.mark.parametrize("target", ["plain", "chip"])
def test_what_cannot_be_translated_is_refused_with_its_file_and_line(scope_for, lines, cause, target):
    with pytest.raises(LoweringError, match=rf"sample\d\.py, line {FIRST_LINE + lines.count('|')}: .*{cause}"):
        lower([scope_for(program(lines.split("|")))], target)


def test_a_bound_that_turns_out_negative_is_an_error_under_cpython():
    with pytest.raises(IndexError, match="count from the end"):
        under_cpython(program(["for item in mem.pairs[:b]: a += 1"]), 0)


def test_no_machine_code_looks_like_a_pointer_into_the_heap():
    halfwords = [
        int(each) for data in re.findall(r"data\(2, (.*)\)", lowered("thumb")[SHARED]) for each in data.split(",")
    ]
    words = [low | high << 16 for low, high in pairwise(halfwords)]
    assert len(words) > 1000 and not [word for word in words if 0x20000000 <= word < 0x20082000 and word % 16 == 0]


def test_a_traceback_gives_the_line_of_the_source(scope_for):
    source = PRELUDE + 'def share(mem: Memory) -> int:\n    """Two\n    lines."""\n\n    return MASK // mem.y\n'
    with pytest.raises(ZeroDivisionError) as raised:
        defined(scope_for(source))["share"](buffers(0)[3] * 2)
    assert traceback.extract_tb(raised.tb)[-1].lineno == source.count("\n")


def test_every_raise_in_the_firmware_stays_on_its_line():
    def lines(text):
        return [node.lineno for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Raise)]

    found = {name: lines(text) for name, text in lowered("chip").items()}
    assert sum(map(len, found.values())) > 20
    assert not [name for name in found if set(found[name]) - set(lines(module_paths()[name].read_text()))]
