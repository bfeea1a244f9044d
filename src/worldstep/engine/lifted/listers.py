"""Writes the code that lists actions. It keeps each schema's list until an atom that the schema reads changes."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache
from itertools import filterfalse

from worldstep.engine.core.language import TRUE, Atom, Compare, Condition, Core, Exists
from worldstep.engine.core.logic import binding_count, conjoin, conjuncts, reads, subconditions
from worldstep.engine.lifted.gates import Gated, Gates
from worldstep.engine.lifted.joins import Joins
from worldstep.engine.lifted.planning import Domains
from worldstep.engine.lifted.source import STATE, Function, Generated

# With more schemas than this, a listing visits only those whose gates are open, and compiles no others.
FEW_SCHEMAS = 48
# A join that cannot find more actions than this need not watch the length of the listing.
UNWATCHED_ACTIONS = 5_000
TOO_LONG = "if len(keys) > most: raise ListingTooLongError"


class Listers:
    """One task's listing code. An executor holds the lists, and a bit for each in `stale`."""

    def __init__(self, joins: Joins) -> None:
        self._joins, self._core = joins, joins.core
        self._gates: Gates | None = None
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
            out.line(f"{self._joins.module.constant(self._gates.add_listed)}({STATE}, keys, room, stale, lists)")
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
        return binding_count(self._core.types, self._core.schemas[index].parameters) > UNWATCHED_ACTIONS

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
        # Atoms that are true at the start tend to stay so, and make poor gates.
        slots = [self._slots(n, rest) if required <= initial else [] for n, (required, _, rest) in enumerate(splits)]
        sharing = Counter(slot for own in slots for slot in own)
        gated, behind_slots, kept = list[Gated](), defaultdict[int, list[Gated]](list), []
        for index, (required, forbidden, rest) in enumerate(splits):
            if not required and not slots[index]:
                kept.append(index)
                continue
            place, has_lister = self.list_count, bool(schemas[index].parameters) or rest != TRUE
            lister = cache(self._gated_lister(index, rest)) if has_lister else None
            bit = 0 if _reads_changing_values(self._core, rest) else 1 << place
            schema = Gated(required, forbidden, self._core.action_keys.offsets[index], lister, bit, place)
            if slots[index]:
                behind_slots[min(slots[index], key=sharing.__getitem__)].append(schema)
            else:
                gated.append(schema)
        if len(kept) < len(schemas):
            self._gates = Gates(gated, behind_slots, initial)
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
