"""Orders a conjunction into a join: which part finds each variable's objects, and when the others are tested."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from math import prod
from typing import NamedTuple

from worldstep.engine.core.language import And, Atom, Compare, Condition, Core, Exists, Or, Same, Term, Variable
from worldstep.engine.core.logic import conjuncts, free_variables, opened_disjuncts, reads
from worldstep.engine.lifted.indexes import Domain

Domains = Mapping[Term, Domain]

# Planning a disjunction or a quantifier as a source plans its parts too, which is exponential in their depth.
DEEPEST_SOURCE = 2
SCAN_COST = 0.1
LARGEST_TABLE_ENTRY = 100_000
MOST_TABLE_KEYS = 5_000


class Loop(NamedTuple):
    """Binds `terms` from `source`, or from their domain where it is None, then runs the tests that become possible."""

    terms: tuple[Term, ...]
    source: Condition | None
    fanout: float
    tests: tuple[Condition, ...] = ()
    tabled: tuple["Loop", ...] = ()  # static loops that this one stands for: their results are worked out once


class JoinOrder(NamedTuple):
    """Nested loops, outermost first."""

    tests: tuple[Condition, ...]  # before any loop
    loops: tuple[Loop, ...]
    domains: Domains
    work: float  # a guess at how many turns all the loops take


class JoinPlanner:
    """Orders joins greedily, by how many rows the initial state suggests that each loop will leave."""

    def __init__(self, core: Core, live: bool) -> None:
        """With `live`, `core.rows` are the very atoms that joins will meet, and they grow between plans."""
        self._core = core
        self._live = live
        self.members = cache(self._members)
        self._narrowed = cache(self._narrow)
        self._spread = cache(self._count_spread)
        self._counts = cache(self._count_objects)

    @cached_property
    def everything(self) -> Domain:
        return frozenset(range(len(self._core.objects)))

    def domains(self, variables: Iterable[Variable], outer: Domains) -> dict[Term, Domain]:
        return {**outer, **{variable.term: self.members(variable.type) for variable in variables}}

    def plan(self, terms: Iterable[Term], condition: Condition, domains: Domains, depth: int = 0) -> JoinOrder:
        """Finds `terms`. Every other variable of the condition is bound already."""
        unbound, domains = set(terms), dict(domains)
        pending = []
        for part in conjuncts(condition):
            free = free_variables(part)
            if not (len(free) == 1 and free <= unbound and self._absorb(part, min(free), domains)):
                pending.append((part, free))
        first = tuple(part for part, free in pending if unbound.isdisjoint(free))
        pending = [(part, free) for part, free in pending if not unbound.isdisjoint(free)]
        chances = {id(part): self._chance(part, domains) for part, _ in pending}
        loops, size, work = [], 1.0, 0.0
        while unbound:
            loop, survivors = self._best_loop(pending, unbound, domains, chances, depth)
            unbound.difference_update(loop.terms)
            tests = [part for part, free in pending if part is not loop.source and unbound.isdisjoint(free)]
            pending = [(part, free) for part, free in pending if not unbound.isdisjoint(free)]
            loops.append(loop._replace(tests=tuple(sorted(tests, key=lambda test: _urgency(test, chances)))))
            work += size * loop.fanout
            size *= survivors
        return JoinOrder(tuple(sorted(first, key=lambda test: _urgency(test, {}))), tuple(loops), domains, work)

    def narrowed(self, condition: Condition, domains: Domains) -> dict[Term, Domain]:
        """The domains without the objects that the condition rules out in every state."""
        domains = dict(domains)
        for part in conjuncts(condition):
            if len(free := free_variables(part)) == 1:
                self._absorb(part, min(free), domains)
        return domains

    def with_tables(self, plan: JoinOrder) -> JoinOrder:
        """Puts one loop over remembered results in place of each run of static loops, with their static tests."""
        loops: list[Loop] = []
        for loop in plan.loops:
            if loop.source is not None and not (isinstance(loop.source, Atom) and self.is_static(loop.source)):
                loops.append(loop)
                continue
            run: tuple[Loop, ...] = (loop._replace(tests=tuple(filter(self.is_static, loop.tests))),)
            if loops and loops[-1].tabled and not loops[-1].tests:
                earlier = loops[-1].terms
                size = prod(len(plan.domains[term]) for term in earlier + loop.terms)
                if size <= LARGEST_TABLE_ENTRY and not free_variables(_parts_of(run)).isdisjoint(earlier):
                    run = loops.pop().tabled + run
            terms = tuple(term for each in run for term in each.terms)
            tests = tuple(test for test in loop.tests if not self.is_static(test))
            loops.append(Loop(terms, _parts_of(run), prod(each.fanout for each in run), tests, run))
        return plan._replace(loops=tuple(part for loop in loops for part in _table_if_it_pays(loop, plan.domains)))

    def static_tail(self, plan: JoinOrder) -> tuple[Loop, ...]:
        """The innermost loops that read only what never changes, as far as their results fit in a table's entry."""
        first, size = len(plan.loops), 1
        for loop in reversed(plan.loops):
            size *= prod(len(plan.domains[term]) for term in loop.terms)
            parts = (part for part in (loop.source, *loop.tests) if part is not None)
            if size > LARGEST_TABLE_ENTRY or not all(map(self.is_static, parts)):
                break
            first -= 1
        return plan.loops[first:]

    def is_static(self, test: Condition) -> bool:
        """Whether it is a single test of what never changes."""
        if isinstance(test, Atom):
            return self._core.predicates[test.predicate].kind == "static"
        if isinstance(test, Compare):
            return all(self._core.functions[read.function].static for read in reads(test.value))
        return isinstance(test, Same)

    def alternatives(self, source: Condition, terms: tuple[Term, ...], domains: Domains, depth: int) -> list[JoinOrder]:
        """Joins whose results, cut down to `terms`, together make up those of `source`."""
        plans = []
        for variables, part in opened_disjuncts(source):
            sought = (*terms, *(variable.term for variable in variables))
            plans.append(self.plan(sought, part, self.domains(variables, domains), depth + 1))
        return plans

    def _best_loop(
        self,
        pending: list[tuple[Condition, frozenset[Term]]],
        unbound: set[Term],
        domains: Domains,
        chances: Mapping[int, float],
        depth: int,
    ) -> tuple[Loop, float]:
        """The loop that leaves the fewest rows for each row that enters it, with that number."""
        candidates = [Loop((term,), None, len(domains[term]) + 0.5) for term in sorted(unbound)]
        testers: dict[frozenset[Term], list[Condition]] = {}
        for part, free in pending:
            terms = tuple(sorted(free & unbound, reverse=True))
            if chances[id(part)] < 1:
                testers.setdefault(free & unbound, []).append(part)
            if (fanout := self._fanout(part, terms, domains, depth)) is not None:
                candidates.append(Loop(terms, part, fanout))

        def survivors(loop: Loop) -> float:
            tests = [test for needs, parts in testers.items() if needs.issubset(loop.terms) for test in parts]
            return loop.fanout * prod(chances[id(test)] for test in tests if test is not loop.source)

        best = min(candidates, key=lambda loop: survivors(loop) + SCAN_COST * loop.fanout)
        return best, survivors(best)

    def _fanout(self, part: Condition, terms: tuple[Term, ...], domains: Domains, depth: int) -> float | None:
        if isinstance(part, Atom) and part.positive:
            return self._matches(part, terms, domains)
        if isinstance(part, Same) and part.positive and len(terms) == 1:
            return 0.5
        if depth < DEEPEST_SOURCE and (isinstance(part, Or) or (isinstance(part, Exists) and part.positive)):
            return 1 + sum(plan.work for plan in self.alternatives(part, terms, domains, depth))
        return None

    def _chance(self, test: Condition, domains: Domains) -> float:
        return min(self._matches(test, (), domains), 1.0) if isinstance(test, Atom) and test.positive else 1.0

    def _matches(self, atom: Atom, sought: tuple[Term, ...], domains: Domains) -> float:
        """How many atoms to expect once all but the `sought` arguments are known."""
        rows, kind = (
            self._core.rows[atom.predicate],
            "static" if self._live else self._core.predicates[atom.predicate].kind,
        )
        sizes = [(term in sought, max(len(domains[term]), 1)) for term in atom.terms if term < 0]
        if kind == "derived":
            return _scaled(float(prod(min(size, 1e6) for _, size in sizes)) ** 0.8, sizes)
        expected = float(len(rows))
        for place, term in enumerate(atom.terms):
            domain = domains[term] if term < 0 else frozenset((term,))
            share, distinct = self._spread(atom.predicate, len(rows).bit_length(), place, domain)
            expected *= share
            if kind == "static" and term < 0 and term not in sought:
                expected /= max(distinct, 1)
        return expected if kind == "static" else _scaled(max(expected, 1.0), sizes)

    def _absorb(self, part: Condition, term: Term, domains: dict[Term, Domain]) -> bool:
        """Takes a fixed test of one variable into that variable's domain."""
        if isinstance(part, Same):
            chosen = frozenset((max(part.left, part.right),))
            domains[term] = domains[term] & chosen if part.positive else domains[term] - chosen
        elif isinstance(part, Atom) and self._core.predicates[part.predicate].kind == "static":
            pattern = tuple(max(each, -1) for each in part.terms)
            domains[term] = self._narrowed(domains[term], Atom(part.predicate, pattern, part.positive))
        else:
            return False
        return True

    def _narrow(self, domain: Domain, atom: Atom) -> Domain:
        keys, true = self._core.atom_keys, self._core.static_atoms
        offset = keys.key(atom.predicate, [max(term, 0) for term in atom.terms])
        stride = sum(stride for stride, term in zip(keys.strides[atom.predicate], atom.terms, strict=True) if term < 0)
        return frozenset([item for item in domain if (offset + item * stride in true) == atom.positive])

    def _members(self, type_id: int) -> Domain:
        return frozenset(self._core.types[type_id])

    def _count_objects(self, predicate: int, scale: int, place: int) -> Counter[int]:
        return Counter([row[place] for row in self._core.rows[predicate]])

    def _count_spread(self, predicate: int, scale: int, place: int, domain: Domain) -> tuple[float, int]:
        """What share of the atoms holds an object of `domain` at `place`, and how many different objects that is.

        `scale` only keys the caches, so that the atoms are counted again each time that they double.
        """
        counts = self._counts(predicate, scale, place)
        present = [counts[item] for item in domain if item in counts]
        return sum(present) / max(len(self._core.rows[predicate]), 1), len(present)


def _table_if_it_pays(loop: Loop, domains: Domains) -> tuple[Loop, ...]:
    """One loop with no static test is a table already, and a table with many keys would seldom meet one twice."""
    if not loop.tabled:
        return (loop,)
    *first, last = loop.tabled
    keys = prod(len(domains[term]) for term in free_variables(_parts_of(loop.tabled)).difference(loop.terms))
    if (first or last.tests) and keys <= MOST_TABLE_KEYS:
        return (loop,)
    return (*first, last._replace(tests=last.tests + loop.tests))


def _parts_of(loops: Iterable[Loop]) -> Condition:
    return And(tuple(part for loop in loops for part in (loop.source, *loop.tests) if part is not None))


def _scaled(total: float, sizes: list[tuple[bool, int]]) -> float:
    """The share of `total` atoms that agree with the known arguments, if they are spread evenly."""
    for sought, size in sizes:
        total /= 1 if sought else size
    return total


def _urgency(test: Condition, chances: Mapping[int, float]) -> tuple[bool, float]:
    return not isinstance(test, Atom | Same), chances.get(id(test), 1.0)
