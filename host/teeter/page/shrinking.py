"""Makes the page's script a fifth smaller: it loses its spaces, and the names that it declares become short.

This is not for JavaScript in general. It relies on semicolons and on spaces around a division, and a declared name
must not also be one of the browser's.
"""

import re
from collections.abc import Iterator
from itertools import product
from string import ascii_letters, digits

TOKEN = re.compile(r"""\s*("(?:\\.|[^"])*"|'[^']*'|/\S[^/]*/g?|\.\.\.|\.?[\w$]+|\S)""")
TEMPLATE_TEXT = re.compile(r".(?:[^`$]|\$(?!\{))*(?:`|\$\{)", re.DOTALL)  # from ` or }, to the next ` or ${


def _tokens(script: str) -> Iterator[str]:
    """A property comes with its dot, so it never equals a name."""
    at, braces = 0, []  # for each open brace, whether it is a template's
    while match := TOKEN.match(script, at):
        token, at = match[1], match.end()
        if token == "{":
            braces.append(False)
        elif token == "`" or (token == "}" and braces.pop()):
            token = next(TEMPLATE_TEXT.finditer(script, at - 1))[0]
            at += len(token) - 1
            braces += [True] * token.endswith("{")
        yield token


def shrink(script: str) -> str:
    tokens = list(_tokens(script))
    names = set(re.findall(r"(?:\b(?:const|let|function) |, (?=\w+ = ))(\w{3,})", script))
    names -= {token[1:].strip('"') for token in tokens if token[0] in '."'}  # one that is also a key must stay
    names -= {name for keys in re.findall(r"\{ ([\w, ]+) \}", script) for name in keys.split(", ")}
    short = dict(zip(sorted(names), map("".join, product(ascii_letters, digits)), strict=False))
    text = "\0".join(short.get(token, token) for token in tokens)
    return re.sub(r"(?<=[\w$])\0(?=[\w$])", " ", text).replace(";\0}", "}").replace("\0", "")
