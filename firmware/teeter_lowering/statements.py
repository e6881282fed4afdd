"""Translates statements and whole functions."""

import ast
import copy
from typing import Any

from teeter_firmware.records import shape_of
from teeter_lowering.expressions import Job
from teeter_lowering.inlining import RESULT, Inlining
from teeter_lowering.places import Place, total
from teeter_lowering.rules import check, check_counters
from teeter_lowering.scopes import Function, is_record
from teeter_lowering.trees import READS, assigned, assignment, effect, expression, is_simple, leaves, names, variable


class Translator(Inlining):
    function: Function | None = None

    def block(self, body: list[Any]) -> list[ast.stmt]:
        """Whatever a statement becomes stands on its line."""
        before, self.out = (self.out, self._conditional, self._effect), []
        for statement in body:
            self._effect, self._conditional, first = 0, False, len(self.out)
            lowered = getattr(self, f"_{type(statement).__name__.lower()}", self._parts)(statement)
            self.out += [lowered] if lowered else []
            for each in self.out[first:]:
                ast.copy_location(each, statement)
        lowered, (self.out, self._conditional, self._effect) = self.out, before
        return lowered or [ast.copy_location(ast.Pass(), each) for each in body[:1]]

    def _expr(self, node: ast.Expr) -> Any:
        value = self.value(node.value)
        return None if is_simple(value) else ast.Expr(value)

    def _annassign(self, node: ast.AnnAssign) -> None:
        if node.value:
            kind, value = self.known(node.annotation), self.meaning(node.value)
            is_news = is_record(kind) and not isinstance(value, Place)
            self._store(node.target, Place(shape_of(kind), value, False) if is_news else value)

    def _assign(self, node: ast.Assign) -> Any:
        target = node.targets[0]
        if len(node.targets) == 1 and not isinstance(target, ast.Tuple):
            return self._store(target, self.meaning(node.value))
        if self.job.inlining and isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple):
            return self._together(node, target.elts, node.value.elts)
        value = self.value(node.value)
        self._effect = max(self._effect, READS)
        with self._conditionally():  # an earlier target may change what a later one means
            lowered = ast.Assign(list(map(self.value, node.targets)), value)
        for name, part in zip(getattr(target, "elts", ()), getattr(node.value, "elts", ()), strict=False):
            is_view = isinstance(part, ast.Call) and is_record(self.known(part.func))
            found = self.meaning(part) if is_view or isinstance(part, ast.Name | ast.Attribute) else None
            if isinstance(name, ast.Name) and isinstance(found, Place):
                self.local[name.id] = Place(found.shape, variable(self.value(name).id), found.pointers)
        return lowered

    def _together(self, node: ast.Assign, targets: list[Any], values: list[Any]) -> None:
        """`a, b = b, a` goes by way of two more variables, since viper might allocate the tuple."""
        if len(node.targets) > 1 or len(targets) != len(values):
            raise self.refuse(node, "give each assignment a line of its own")
        holders = [variable(self.job.new_name("held")) for _ in values]
        self.local |= {holder.id: holder for holder in holders}
        steps = map(assignment, [*holders, *targets], [*values, *holders])
        self.out += self.block([ast.fix_missing_locations(ast.copy_location(step, node)) for step in steps])

    def _store(self, target: Any, value: Any) -> None:
        if isinstance(value, Place) and isinstance(target, ast.Name):
            held = self.local.get(target.id)
            if target.id == RESULT:
                raise self.refuse(target, "only a function that is one `return` can give a record")
            if isinstance(held, Place) and (self.job.inlining or not (held.is_root and value.is_root)):
                same = ast.dump(held.root) == ast.dump(value.root) and held.shape.kind is value.shape.kind
                if not same or held.is_root != (value.is_root and not self.job.inlining):
                    raise self.refuse(target, f"{target.id} already names another buffer, or another kind of record")
            self.bind(target.id, value, False, self.writes[target.id] > 1 or value.base is not None)
        elif isinstance(self.local.get(getattr(target, "id", "")), Place) and self.job.inlining:
            raise self.refuse(target, f"{target.id} already names a record")
        elif isinstance(value, Place) and not value.is_root:
            raise self.refuse(target, "a part of a record can be kept only in a local variable")
        else:
            value = value.root if isinstance(value, Place) else value
            self._effect = max(self._effect, effect(value))
            self.out.append(assignment(lowered := self.value(target), value))
            if isinstance(lowered, ast.Name) and getattr(value, "id", "") in self.job.unsigned:
                self.job.unsigned.add(lowered.id)

    def _augassign(self, node: ast.AugAssign) -> Any:
        return ast.AugAssign(self.value(node.target), node.op, self.value(node.value))

    def _while(self, node: ast.While) -> Any:
        with self._conditionally():
            test = self.value(node.test)
        return ast.While(test, self.block(node.body), self.block(node.orelse))

    def _if(self, node: ast.If) -> Any:
        return None if ast.unparse(node.test) == "TYPE_CHECKING" else self._parts(node)

    def _for(self, node: Any) -> Any:
        """Also over a record's sequence, or several with `zip` or `enumerate`."""
        way = ast.unparse(node.iter.func) if isinstance(node.iter, ast.Call) else ""
        together, kept = way in ("zip", "enumerate"), len(self.out)
        runs = [self._run(source) for source in (node.iter.args if together else [node.iter])]
        if not any(runs):
            del self.out[kept:]
            self._effect = 0
            return self._parts(node)
        targets = getattr(node.target, "elts", [node.target])
        if not all(runs) or len(targets) != len(runs) + (way == "enumerate") or leaves(node.body, ast.Continue):
            raise self.refuse(node, "a loop over records takes one name for each sequence, and has no `continue`")
        if (together or runs[0][0].shape.kind is int) and not self.job.inlining:
            raise self.refuse(node, "outside viper, loop over `range` and index the record")
        if getattr(node.iter, "keywords", None):
            raise self.refuse(node, "give every argument by position")
        if self.function:
            check_counters(self.function, set(assigned(targets)))
        first_lines, last_lines, guards = [], [], []
        if way == "enumerate":
            counter = self.value(targets[0])
            self.out.append(assignment(counter, ast.Constant(0)))
            last_lines.append(assignment(counter, total(variable(counter.id), 1)))
        cursors = [self.job.new_name(f"{target.id}_at") for target in targets[-len(runs) :]]
        for target, cursor, (first, end) in zip(targets[-len(runs) :], cursors, runs, strict=True):
            item = first.held_in(cursor)
            if item.shape.kind is int:
                first_lines.append(assignment(self.value(target), item.word()))
            else:
                self.local[target.id] = item
            if cursor != cursors[0]:
                self.out += [assignment(cursor, first.position()), assignment(last := self.job.new_name("end"), end)]
                guards.append(expression(f"{cursor} < {last}"))
                last_lines.append(assignment(cursor, total(item.base, item.shape.words * item.unit)))
        first, end = runs[0]
        steps = expression(f"range({{}}, {{}}, {first.shape.words * first.unit})", first.position(), end)
        body = [*first_lines, *self.block(node.body), *last_lines]
        for guard in guards:  # `zip` ends with the shortest
            body = [ast.If(guard, body, [])]
        return ast.For(ast.Name(cursors[0], ast.Store()), steps, body, self.block(node.orelse))

    def _run(self, node: Any) -> Any:
        """The first item of a record's sequence, and the position after its last; None for anything else."""
        is_slice = isinstance(getattr(node, "slice", None), ast.Slice)
        bounds = node.slice if is_slice else ast.Slice()
        sequence = self.meaning(node.value if is_slice else node)
        if not (isinstance(sequence, Place) and sequence.shape.item):
            return None
        if bounds.step or (is_slice and sequence.shape.item.kind is int):
            raise self.refuse(node, "a slice is of records, and has no step. For words, loop over `range`")
        with self._conditionally():
            first, end = sequence.item(self.index(bounds.lower or ast.Constant(0))), sequence.end().position()
            if bounds.upper:
                wanted = variable(self.job.new_name("end"))
                self.out.append(assignment(wanted, sequence.item(self.index(bounds.upper)).position()))
                end = expression("{0} if {0} < {1} else {1}", wanted, end)
        return first, end

    def _functiondef(self, node: ast.FunctionDef) -> Any:
        job = Job(names=self.job.names.copy(), needs=self.job.needs)
        return translate(Function(self.scope, node), job, self.local)


def translate(function: Function, job: Job, outer: dict[str, Any] | None = None) -> ast.FunctionDef:
    """The function with no records in it. Only a viper function keeps its annotations, as viper spells them."""
    node = copy.copy(function.node)
    translator = Translator(function.scope, job, dict(outer or {}))
    if any("asm_" in ast.unparse(decorator) for decorator in node.decorator_list):  # another language
        return node
    if function.is_viper:
        check(function)

    def spelled(annotation: Any) -> Any:
        name = function.is_viper and translator.viper_type(annotation)
        return variable(name) if name else None

    node.args = copy.deepcopy(node.args)
    node.args.defaults = list(map(translator.value, node.args.defaults))
    node.args.kw_defaults = list(map(translator._part, node.args.kw_defaults))
    node.returns, translator.writes = spelled(node.returns), assigned(node.body)
    local: dict[str, Any] = {name: variable(name) for name in translator.writes}
    for argument in [each for each in ast.walk(node.args) if isinstance(each, ast.arg)]:
        kind, name = translator.known(argument.annotation), variable(argument.arg)
        local[argument.arg] = Place(shape_of(kind), name, job.pointers) if is_record(kind) else name
        argument.annotation = spelled(argument.annotation)
    job.names.update({*local, *names(*node.body), *function.scope.known} - set(job.names))
    translator.local |= local
    translator.function = function
    if job.inlining:
        translator.note_unsigned(function.node)
    node.body = translator.block(node.body)
    return node
