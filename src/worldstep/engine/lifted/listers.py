"""Writes the code that lists actions. It keeps each schema's list until an atom that the schema reads changes."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from itertools import filterfalse
from typing import NamedTuple

from worldstep.engine.core.language import TRUE, Atom, Compare, Condition, Core, Exists
from worldstep.engine.core.logic import binding_count, conjoin, conjuncts, reads, subconditions
from worldstep.engine.lifted.joins import Joins
from worldstep.engine.lifted.planning import Domains
from worldstep.engine.lifted.source import STATE, Function, Generated

# With more schemas than this, a listing visits only those whose gates are open, and compiles no others.
FEW_SCHEMAS = 48
FEW_BEHIND_A_GATE = 6
MOST_GATES_DEEP = 4
# A join that cannot find more actions than this need not watch the length of the listing.
SHORT_LISTING = 5_000
TOO_LONG = "if len(keys) > most: raise ListingTooLongError"


class Gated(NamedTuple):
    """A schema with the ground atoms of its precondition. If that is all of it, there is no `lister`."""

    required: frozenset[int]
    forbidden: frozenset[int]
    key: int
    lister: Callable[[], Generated] | None
    bit: int  # set in `stale` when its list is out of date; 0 if it reads values, which nothing watches
    place: int  # of its list among an executor's


class Gates(NamedTuple):
    """Schemas to try, and further gates, each behind an atom that all of its schemas require."""

    schemas: list[Gated]
    atoms: frozenset[int]
    behind: dict[int, "Gates"]


class Listers:
    """One task's listing code. An executor holds the lists, and a bit for each in `stale`."""

    def __init__(self, joins: Joins) -> None:
        self._joins, self._core = joins, joins.core
        self._gates: Gates | None = None
        self._behind_slots: dict[int, Gates] = {}  # gates that are open while a slot of an index holds anything
        schemas = self._core.schemas
        self.list_count = 0
        kept = list(range(len(schemas))) if len(schemas) <= FEW_SCHEMAS else self._gate_schemas()
        # Takes an executor, its state and the most actions allowed, and gives the sorted keys of those listed.
        self.listed_keys = self._write_listing(kept)

    def _write_listing(self, kept: list[int]) -> Generated:
        out = self._joins.module.function(f"X, {STATE}, most")
        out.line("stale, lists, room = X.stale, X.lists, most")
        places = range(self.list_count, self.list_count + len(kept))
        self.list_count = places.stop
        for place, index in zip(places, kept, strict=True):
            mark, condition = out.mark(), self._core.schemas[index].listed
            if not _reads_changing_values(self._core, condition):
                out.open(f"if stale & {1 << place}")
            out.line("keys = []")
            inside = out.mark()
            self._watch(condition, self._join(out, index, condition), 1 << place)
            out.close(inside)
            out.line(f"keys.sort(); lists[{place}] = keys")
            out.close(mark)
            if self._may_be_long(index):
                out.line(f"most -= len(lists[{place}])")
        out.line(f"keys = [{', '.join(f'*lists[{place}]' for place in places)}]")
        if self._gates:
            out.line(f"{self._joins.module.constant(self._list_gated)}({STATE}, keys, room, stale, lists)")
        out.line("X.stale = 0")
        out.line("if len(keys) > room: raise ListingTooLongError")
        # Schemas come in the order of their keys, but those of one name interleave.
        if self._gates or len({self._core.schemas[index].name for index in kept}) < len(kept):
            out.line("keys.sort()")
        out.line("return keys")
        return self._joins.module.finish(out)()

    def _join(self, out: Function, index: int, condition: Condition) -> Domains:
        return self._joins.list_actions(out, index, condition, TOO_LONG if self._may_be_long(index) else "")

    def _may_be_long(self, index: int) -> bool:
        return binding_count(self._core.types, self._core.schemas[index].parameters) > SHORT_LISTING

    def _watch(self, condition: Condition, domains: Domains, bit: int) -> None:
        parts = list(subconditions(condition))
        quantified = [variable for part in parts if isinstance(part, Exists) for variable in part.variables]
        domains = self._joins.planner.domains(quantified, domains)
        for part in parts:
            if isinstance(part, Atom) and self._core.predicates[part.predicate].kind != "static":
                self._joins.indexes.watch(part.predicate, [domains.get(term, (term,)) for term in part.terms], bit)

    def _gate_schemas(self) -> list[int]:
        """Gives the schemas that have no gate, since no atom that they require is ground or names an object."""
        schemas, initial = self._core.schemas, self._core.initial_atoms
        splits = [ground_atoms(self._core, schema.listed) for schema in schemas]
        popularity = Counter(key for required, _, _ in splits for key in required)
        rarest_first = sorted(popularity, key=lambda key: (key in initial, popularity[key], key))
        # Atoms that are true at the start tend to stay so, and make poor gates.
        slots = [self._slots(n, rest) if required <= initial else [] for n, (required, _, rest) in enumerate(splits)]
        sharing = Counter(slot for own in slots for slot in own)
        gated, kept = list[Gated](), []
        for index, (required, forbidden, rest) in enumerate(splits):
            if not required and not slots[index]:
                kept.append(index)
                continue
            place, has_lister = self.list_count, bool(schemas[index].parameters) or rest != TRUE
            lister = cache(self._gated_lister(index, rest)) if has_lister else None
            bit = 0 if _reads_changing_values(self._core, rest) else 1 << place
            schema = Gated(required, forbidden, self._core.action_keys.offsets[index], lister, bit, place)
            if slots[index]:
                slot = min(slots[index], key=sharing.__getitem__)
                self._behind_slots.setdefault(slot, Gates([], frozenset(), {})).schemas.append(schema)
            else:
                gated.append(schema)
        if len(kept) < len(schemas):
            self._gates = _gates(gated, {key: rank for rank, key in enumerate(rarest_first)}, frozenset())
        return kept

    def _slots(self, index: int, condition: Condition) -> list[int]:
        """One for each atom that a schema requires, and that has both a parameter and an object, as `(at ?a hall)`."""
        planner = self._joins.planner
        # These are the join's domains too, so an atom that opens the gate also makes the schema's list stale.
        domains = planner.narrowed(condition, planner.domains(self._core.schemas[index].parameters, {}))
        atoms = [part for part in conjuncts(condition) if isinstance(part, Atom) and part.positive]
        changing = filterfalse(planner.is_static, atoms)
        return [self._joins.slot(atom, domains) for atom in changing if max(atom.terms) >= 0]

    def _gated_lister(self, index: int, condition: Condition) -> Callable[[], Generated]:
        out = self._joins.module.function(f"{STATE}, keys, most")
        # The gate is watched too: a list that went stale while that was shut is made again once it opens.
        self._watch(self._core.schemas[index].listed, self._join(out, index, condition), 1 << self.list_count)
        self.list_count += 1
        return self._joins.module.finish(out)

    def _list_gated(
        self,
        true: set[int],
        lookup: Callable[[int], object],
        numbers: object,
        keys: list[int],
        most: int,
        stale: int,
        lists: list[list[int]],
    ) -> None:
        assert self._gates
        opened = [self._gates]
        if slots := self._behind_slots:
            opened += map(slots.__getitem__, filter(lookup, slots))
        for schemas, atoms, behind in opened:
            if atoms:
                opened += map(behind.__getitem__, atoms & true)
            for required, forbidden, key, build, bit, place in schemas:
                if build is None:
                    if required <= true and true.isdisjoint(forbidden):
                        keys.append(key)
                    continue
                if not bit or stale & bit:
                    own: list[int] = []
                    if required <= true and true.isdisjoint(forbidden):
                        build()(true, lookup, numbers, own, most - len(keys))
                    lists[place] = own
                keys += lists[place]


def _gates(schemas: list[Gated], ranks: dict[int, int], passed: frozenset[int]) -> Gates:
    """Puts each schema behind the atom that it requires and that is least likely to be true, until few share a gate."""
    if passed and (len(schemas) <= FEW_BEHIND_A_GATE or len(passed) == MOST_GATES_DEEP):
        return Gates(schemas, frozenset(), {})
    groups: dict[int | None, list[Gated]] = {}
    for schema in schemas:
        groups.setdefault(min(schema.required - passed, key=ranks.__getitem__, default=None), []).append(schema)
    behind = {atom: _gates(group, ranks, passed | {atom}) for atom, group in groups.items() if atom is not None}
    return Gates(groups.get(None, []), frozenset(behind), behind)


def _reads_changing_values(core: Core, condition: Condition) -> bool:
    tests = [part for part in subconditions(condition) if isinstance(part, Compare)]
    return any(not core.functions[read.function].static for test in tests for read in reads(test.value))


def ground_atoms(core: Core, condition: Condition) -> tuple[frozenset[int], frozenset[int], Condition]:
    """The ground atoms that a conjunction requires, those that it forbids, and the rest of it."""
    keys: dict[bool, list[int]] = {True: [], False: []}
    rest = []
    for part in conjuncts(condition):
        if isinstance(part, Atom) and min(part.terms, default=0) >= 0:
            keys[part.positive].append(core.atom_keys.key(part.predicate, part.terms))
        else:
            rest.append(part)
    return frozenset(keys[True]), frozenset(keys[False]), conjoin(rest)
