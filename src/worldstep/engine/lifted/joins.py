"""Writes conditions as Python: tests of bound variables, and nested loops that find unbound ones."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from math import prod

from worldstep.engine.core.language import (
    And,
    Atom,
    Compare,
    Condition,
    Core,
    Exists,
    Expression,
    Or,
    Read,
    Same,
    Term,
    Variable,
)
from worldstep.engine.core.logic import free_variables
from worldstep.engine.lifted import numbers
from worldstep.engine.lifted.indexes import Indexes, Shape
from worldstep.engine.lifted.planning import Domains, JoinOrder, JoinPlanner, Loop
from worldstep.engine.lifted.source import STATE, Function, Module, name_of, names_of

# CPython compiles at most 20 nested loops, and only so many nested brackets.
MOST_LOOPS = 17
MOST_BRACKETS = 30
UNGUARDED_BINDINGS = 20_000
BUSY_FANOUT = 1.5


class Joins:
    """Writes one task's tests and joins into a module, and registers the indexes that they read."""

    def __init__(self, core: Core, spend: Callable[[int], None] | None = None) -> None:
        """The grounder gives `spend`, which each loop then calls with its number of turns."""
        self.core = core
        self.module = Module()
        self.indexes = Indexes(core)
        self.planner = JoinPlanner(core, live=spend is not None)
        self._spend = spend and self.module.constant(spend)

    def join(
        self,
        out: Function,
        variables: Sequence[Variable],
        condition: Condition,
        domains: Domains,
        spend: str = "",
    ) -> Domains:
        """Opens blocks in `out` that run once for each binding of `variables` under which the condition holds.

        `spend` is called with each loop's number of turns.
        """
        terms = [variable.term for variable in variables]
        plan = self.planner.plan(terms, condition, self.planner.domains(variables, domains))
        self._follow(out, plan, 0, spend=spend)
        return plan.domains

    def list_actions(self, out: Function, schema: int, condition: Condition, guard: str) -> Domains:
        """Writes a join that adds to `keys` those of a schema's actions that meet the condition.

        It is run often, so the results of its static loops are remembered; for the innermost ones, as finished keys.
        `guard` is a statement to run every so many actions.
        """
        parameters, numbering = self.core.schemas[schema].parameters, self.core.action_keys
        terms = [parameter.term for parameter in parameters]
        plan = self.planner.plan(terms, condition, self.planner.domains(parameters, {}))
        key = partial(Function.linear, offset=numbering.offsets[schema], terms=terms, strides=numbering.strides[schema])
        tail = self.planner.static_tail(plan)
        head = self.planner.with_tables(plan._replace(loops=plan.loops[: len(plan.loops) - len(tail)]))
        self._follow(out, head, 0, "" if tail else guard)
        if tail:
            given = tuple(term for loop in head.loops for term in loop.terms)
            out.line(f"keys += {self._table(given, JoinOrder((), tail, plan.domains, 0), 0, key)}")
            if guard:
                out.line(guard)
        else:
            out.line(f"keys.append({key(out)})")
        return plan.domains

    def test(self, out: Function, condition: Condition, domains: Domains, brackets: int = 0) -> str:
        """An expression that is truthy when the condition holds."""
        if isinstance(condition, Atom):
            static = self.core.predicates[condition.predicate].kind == "static"
            true = self.module.constant(self.core.static_atoms) if static else "S"
            key = self.atom_key(out, condition.predicate, condition.terms)
            return f"{key} {'in' if condition.positive else 'not in'} {true}"
        if isinstance(condition, Same):
            return f"{name_of(condition.left)} {'==' if condition.positive else '!='} {name_of(condition.right)}"
        if isinstance(condition, Compare):
            return ("" if condition.positive else "not ") + numbers.test(out, condition, partial(self._read, out))
        if isinstance(condition, And | Or) and brackets < MOST_BRACKETS:
            word, empty = (" and ", "True") if isinstance(condition, And) else (" or ", "False")
            return f"({word.join([self.test(out, part, domains, brackets + 1) for part in condition.parts]) or empty})"
        arguments = f"{STATE}, {names_of(sorted(free_variables(condition)))}"
        helper = self.module.function(arguments)
        if not isinstance(condition, Exists):
            helper.line(f"return {self.test(helper, condition, domains)}")
            return f"{helper.name}({arguments})"
        self.join(helper, condition.variables, condition.body, domains)
        helper.line("return True")
        return f"{'' if condition.positive else 'not '}{helper.name}({arguments})"

    def value(self, out: Function, expression: Expression) -> str:
        """An expression for a number."""
        return numbers.source(out, expression, partial(self._read, out))

    def _read(self, out: Function, read: Read) -> str:
        values = self.module.constant(self.core.static_values) if self.core.functions[read.function].static else "V"
        return f"{values}.get({self.fluent_key(out, read)}, nan)"

    def atom_key(self, out: Function, predicate: int, terms: Iterable[Term]) -> str:
        return out.linear(self.core.atom_keys.offsets[predicate], terms, self.core.atom_keys.strides[predicate])

    def fluent_key(self, out: Function, read: Read) -> str:
        keys = self.core.fluent_keys
        return out.linear(keys.offsets[read.function], read.terms, keys.strides[read.function])

    def slot(self, atom: Atom, domains: Domains) -> int:
        """Where a store's lookup finds the true atoms that match this one, whatever its variables stand for."""
        return self.indexes.register(_shape(atom, tuple(sorted(free_variables(atom))), domains)).slot(atom.terms)

    def _follow(self, out: Function, plan: JoinOrder, depth: int, guard: str = "", spend: str = "") -> None:
        if len(plan.loops) > MOST_LOOPS - out.loops:
            plan = self._split(out, plan, depth, kept=MOST_LOOPS - out.loops - 1)
        sources: dict[int, str] = {}
        unbound = {term for loop in plan.loops for term in loop.terms}
        needs = [free_variables(loop.source) - set(loop.terms) if loop.source else set() for loop in plan.loops]
        tests = plan.tests
        for position in range(len(plan.loops) + 1):
            checks = [self.test(out, test, plan.domains) for test in tests]
            # Each lookup is made as soon as it can be: an empty one then ends the search at once.
            for later, loop in enumerate(plan.loops[position:], position):
                cheap = later == position or not isinstance(loop.source, Or | Exists)
                if later not in sources and cheap and unbound.isdisjoint(needs[later]):
                    sources[later] = out.temporary()
                    checks.append(f"({sources[later]} := {self._lookup(out, loop, plan.domains, depth)})")
            if checks:
                out.open(f"if {' and '.join(checks)}")
            if position < len(plan.loops):
                loop = plan.loops[position]
                left = prod(len(plan.domains[term]) for term in unbound)
                if guard and (position == len(plan.loops) - 1 or left <= UNGUARDED_BINDINGS):
                    out.line(guard)
                    guard = ""
                if spend or self._spend:
                    out.line(f"{spend or self._spend}(len({sources[position]}))")
                out.open_loop(
                    f"for {_target(loop.terms)} in {sources[position]}", loop.terms, loop.fanout > BUSY_FANOUT
                )
                unbound.difference_update(loop.terms)
                tests = loop.tests

    def _split(self, out: Function, plan: JoinOrder, depth: int, kept: int) -> JoinOrder:
        """Moves all but the last `kept` loops into a generator, and opens one loop over that."""
        head = plan._replace(loops=plan.loops[: len(plan.loops) - kept])
        terms = tuple(term for loop in head.loops for term in loop.terms)
        parts = [*head.tests, *(part for loop in head.loops for part in (loop.source, *loop.tests) if part)]
        arguments = f"{STATE}, {names_of(sorted(free_variables(And(tuple(parts))).difference(terms)))}"
        helper = self.module.function(arguments)
        self._follow(helper, head, depth)
        helper.line(f"yield {_target(terms)}")
        out.open_loop(f"for {_target(terms)} in {helper.name}({arguments})", terms)
        return plan._replace(tests=(), loops=plan.loops[len(head.loops) :])

    def _lookup(self, out: Function, loop: Loop, domains: Domains, depth: int) -> str:
        """An expression for the objects that a loop runs over. It is falsy if there are none."""
        source = loop.source
        if source is None:
            return self.module.constant(domains[loop.terms[0]])
        if loop.tabled:
            given = tuple(sorted(free_variables(source).difference(loop.terms)))
            return self._table(given, JoinOrder((), loop.tabled, domains, 0), depth, lambda _: _target(loop.terms))
        if isinstance(source, Atom):
            return self._index_lookup(out, source, loop.terms, domains)
        if isinstance(source, Same):
            known = name_of(source.left if source.right in loop.terms else source.right)
            return f"{known} in {self.module.constant(domains[loop.terms[0]])} and ({known},)"
        arguments = f"{STATE}, {names_of(sorted(free_variables(source).difference(loop.terms)))}"
        helper = self.module.function(arguments)
        helper.line("found = set()")
        for plan in self.planner.alternatives(source, loop.terms, domains, depth):
            mark = helper.mark()
            self._follow(helper, plan, depth + 1)
            helper.line(f"found.add({_target(loop.terms)})")
            helper.close(mark)
        helper.line("return found")
        return f"{helper.name}({arguments})"

    def _table(self, given: tuple[Term, ...], plan: JoinOrder, depth: int, result: Callable[[Function], str]) -> str:
        """An expression for the list of a static join's results, which is worked out once for the `given` objects."""
        helper = self.module.function("key")
        helper.line(f"{_target(given)} = key; found = []")
        mark = helper.mark()
        self._follow(helper, plan, depth)
        helper.line(f"found.append({result(helper)})")
        helper.close(mark)
        helper.line("found.sort(); return found")
        return f"{self.module.table(helper)}[{_target(given)}]"

    def _index_lookup(self, out: Function, atom: Atom, sought: tuple[Term, ...], domains: Domains) -> str:
        shape = _shape(atom, sought, domains)
        if self.core.predicates[atom.predicate].kind == "static":
            index, table = self.indexes.static(shape)
            lookup = f"{self.module.constant(table)}.get"
        else:
            index, lookup = self.indexes.register(shape), "G"
        return f"{lookup}({out.linear(index.offset, [atom.terms[place] for place in shape.given], index.strides)})"


def _shape(atom: Atom, sought: tuple[Term, ...], domains: Domains) -> Shape:
    places = list(enumerate(atom.terms))
    return Shape(
        atom.predicate,
        given=tuple(place for place, term in places if term not in sought),
        found=tuple((atom.terms.index(term), domains[term]) for term in sought),
        equal=tuple((at, first) for at, term in places if term in sought and (first := atom.terms.index(term)) < at),
    )


def _target(terms: tuple[Term, ...]) -> str:
    return name_of(terms[0]) if len(terms) == 1 else f"({names_of(terms)})"
