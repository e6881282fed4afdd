"""Writes a plain function out where a viper function calls it. A real call would cost 600 cycles."""

import ast
import copy
from typing import Any

from teeter_lowering.expressions import Expressions
from teeter_lowering.places import Place
from teeter_lowering.rules import check
from teeter_lowering.scopes import Function
from teeter_lowering.trees import READS, WRITES, assigned, assignment, effect, is_simple, leaves, names, variable

UNSIGNED = ("ptr8", "ptr16")
RESULT = "return"  # stands for the variable that takes the result; no real name can be this


class Inlining(Expressions):
    def write_out(self, call: ast.Call, function: Function) -> Any:
        node, job = function.node, self.job
        parameters = [argument.arg for argument in node.args.args]
        if len(call.args) != len(parameters) or node in job.stack:
            raise self.refuse(call, f"give {node.name} every argument by position, and do not let it call itself")
        check(function)
        job.inlined.add((function.scope.name, node.name))
        before, arguments = self._effect, [self.meaning(argument) for argument in call.args]
        touched = effect(*(each.index if isinstance(each, Place) else each for each in arguments))
        calls = touched == WRITES
        body = node.body[bool(ast.get_docstring(node)) :]
        is_formula = len(body) == 1 and isinstance(body[0], ast.Return)
        if self._conditional and (calls or not is_formula):
            raise self.refuse(call, f"{node.name} needs statements, so call it on a line of its own")

        inner = type(self)(function.scope, job, home=self.home)
        inner.writes, inner._conditional = assigned(body), self._conditional
        inner.local = {name: variable(job.new_name(name)) for name in inner.writes}
        for name, argument in zip(parameters, arguments, strict=True):
            in_place = is_formula and not calls and (self._conditional or names(*body)[name] <= 1)
            inner.bind(name, argument, in_place, name in inner.writes)
        inner.note_unsigned(node)
        job.stack.append(node)
        if is_formula:
            result = inner.meaning(body[0].value)  # type: ignore[attr-defined]
        else:
            result = inner.local[RESULT] = variable(job.new_name(f"{node.name}_result"))
            inner.out += inner.block(inner._without_returns(body, False))
        job.stack.pop()

        if is_formula:  # an argument that is written in place would be read after whatever the formula calls
            before = max(before, touched & READS)
        if before + effect(*inner.out) >= READS + WRITES:  # its statements run first, which would change the order
            raise self.refuse(
                call, f"{node.name} and the rest of this line both use memory, so give it a line of its own"
            )
        self.out += inner.out
        self._effect = max(before, effect(result.word() if isinstance(result, Place) else result))
        return result

    def note_unsigned(self, function: ast.FunctionDef) -> None:
        for argument in function.args.args:
            if self.viper_type(argument.annotation) in UNSIGNED:
                self.job.unsigned.add(ast.unparse(self.local[argument.arg]))

    def bind(self, name: str, meaning: Any, in_place: bool, changes: bool) -> None:
        """Give a name a meaning, with a variable to hold it unless it is as cheap without."""
        is_place = isinstance(meaning, Place)
        is_cheap = not meaning.index and is_simple(meaning.root) if is_place else is_simple(meaning)
        if not changes and (in_place or is_cheap):
            self.local[name] = meaning
            return
        held = self.local.get(name)
        held = (held.root if held.is_root else held.base) if isinstance(held, Place) else held
        holder = held.id if isinstance(held, ast.Name) else self.job.new_name(name)
        if is_place and meaning.is_root and not (changes and self.job.inlining):
            self.out.append(assignment(holder, meaning.root))
            self.local[name] = Place(meaning.shape, variable(holder), meaning.pointers)
        else:
            self.out.append(assignment(holder, meaning.position() if is_place else meaning))
            self.local[name] = meaning.held_in(holder) if is_place else variable(holder)

    def _without_returns(self, body: list[Any], in_loop: bool) -> list[ast.stmt]:
        """Each `return` assigns the result, and what it would have skipped moves into an `else`."""
        for index, statement in enumerate(body):
            if not any(isinstance(part, ast.Return) for part in ast.walk(statement)):
                continue
            earlier, changed, rest = body[:index], copy.copy(statement), body[index + 1 :]
            if isinstance(statement, ast.Return):
                last = [
                    assignment(RESULT, statement.value) if statement.value else ast.Pass(),
                    *[ast.Break()] * in_loop,
                ]
                return earlier + [ast.fix_missing_locations(ast.copy_location(each, statement)) for each in last]
            if isinstance(statement, ast.If):
                inside, outside = ([], rest) if in_loop else (rest, [])
                changed.body = self._without_returns(statement.body + inside, in_loop)
                changed.orelse = self._without_returns(statement.orelse + inside, in_loop)
                return [*earlier, changed, *self._without_returns(outside, in_loop)]
            if in_loop or not isinstance(statement, ast.For | ast.While) or leaves(statement.body, ast.Break):
                raise self.refuse(statement, "a `return` can be written out only from one loop, which has no `break`")
            changed.body = self._without_returns(statement.body, True)
            changed.orelse = self._without_returns(statement.orelse + rest, False)
            return [*earlier, changed]
        return body
