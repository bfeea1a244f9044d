"""The hash indexes that joins read, and the store that keeps the changing ones up to date."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import reduce
from operator import mul, or_
from typing import NamedTuple

from worldstep.engine.core.language import Core, Row
from worldstep.engine.core.memo import Memo

Domain = frozenset[int]
Member = int | Row  # the objects that a lookup finds: bare where there is only one


class Shape(NamedTuple):
    """A way to look a predicate up: by some of its arguments, for the others.

    Only atoms that a join would accept get in, so joins never test a type.
    """

    predicate: int
    given: tuple[int, ...]  # places
    found: tuple[tuple[int, Domain], ...]  # places, each with the objects that it may hold
    equal: tuple[tuple[int, int], ...]  # places that hold one variable


class Index(NamedTuple):
    """A lookup's slot is `offset + sum(given object * stride)`."""

    shape: Shape
    offset: int
    strides: tuple[int, ...]

    def slot(self, row: Row) -> int:
        """Reads only the given places of `row`."""
        return self.offset + sum(map(mul, [row[place] for place in self.shape.given], self.strides))

    def entries(self, rows: Iterable[Row]) -> Iterator[tuple[int, Member]]:
        _, _, found, equal = self.shape
        for row in rows:
            member = tuple([row[place] for place, domain in found if row[place] in domain])
            if len(member) == len(found) and (not equal or all(row[a] == row[b] for a, b in equal)):
                yield self.slot(row), member[0] if len(member) == 1 else member


class Indexes:
    """One task's indexes. The slots of all the changing ones lie apart, so that a store keeps them in one table."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._static: dict[Shape, tuple[Index, dict[int, list[Member]]]] = {}
        self._next_offset = 0
        self.changing: dict[Shape, Index] = {}
        self.of_predicate: defaultdict[int, list[Index]] = defaultdict(list)
        # For each atom: the watchers that it concerns, one bit each, and its place in every index.
        self.entries: Memo[int, tuple[int, tuple[tuple[int, Member], ...]]] = Memo(self._entries)
        self._watchers: dict[int, int] = {}
        self._watched: defaultdict[tuple[int, int], dict[Collection[int], int]] = defaultdict(dict)
        self._watchers_of_object: Memo[tuple[int, int, int], int] = Memo(self._find_watchers)

    def watch(self, predicate: int, arguments: Sequence[Collection[int]], bit: int) -> None:
        """Has stores set `bit` in their `stale` when an atom changes whose objects lie among these."""
        self._watchers[predicate] = self._watchers.get(predicate, 0) | bit
        for place, domain in enumerate(arguments):
            watched = self._watched[predicate, place]
            watched[domain] = watched.get(domain, 0) | bit

    def watchers(self, predicate: int, arguments: Sequence[Domain]) -> int:
        """The bits to set when any atom changes whose objects lie among these."""
        watchers = self._watchers.get(predicate, 0)
        for place, objects in enumerate(arguments):
            watched = self._watched.get((predicate, place), {}).items()
            watchers &= reduce(or_, (bits for domain, bits in watched if not objects.isdisjoint(domain)), 0)
        return watchers

    def static(self, shape: Shape) -> tuple[Index, dict[int, list[Member]]]:
        if shape not in self._static:
            index = Index(shape, 0, self._strides(shape))
            table: dict[int, list[Member]] = {}
            for slot, member in index.entries(self._core.rows[shape.predicate]):
                table.setdefault(slot, []).append(member)
            self._static[shape] = index, table
        return self._static[shape]

    def register(self, shape: Shape) -> Index:
        """Stores that already exist do not see a new index until they `fill` it."""
        if shape not in self.changing:
            index = self.changing[shape] = Index(shape, self._next_offset, self._strides(shape))
            self._next_offset += max(len(self._core.objects), 1) ** len(shape.given)
            self.of_predicate[shape.predicate].append(index)
            self.entries.clear()
        return self.changing[shape]

    def _strides(self, shape: Shape) -> tuple[int, ...]:
        return tuple(len(self._core.objects) ** power for power in range(len(shape.given)))

    def _entries(self, key: int) -> tuple[int, tuple[tuple[int, Member], ...]]:
        predicate, row = self._core.atom_keys.split(key)
        if watchers := self._watchers.get(predicate, 0):
            for place, item in enumerate(row):
                watchers &= self._watchers_of_object[predicate, place, item]
        indexes = self.of_predicate.get(predicate, ())
        return watchers, tuple([entry for index in indexes for entry in index.entries((row,))])

    def _find_watchers(self, argument: tuple[int, int, int]) -> int:
        predicate, place, item = argument
        return reduce(or_, (bits for domain, bits in self._watched[predicate, place].items() if item in domain), 0)


class Store:
    """True atoms that are not static, with their indexes, and the values of fluents."""

    __slots__ = ("_entries", "buckets", "lookup", "numbers", "stale", "true")

    def __init__(self, indexes: Indexes) -> None:
        self._entries = indexes.entries
        self.true: set[int] = set()
        self.buckets: defaultdict[int, set[Member]] = defaultdict(set)
        self.lookup = self.buckets.get
        self.numbers: dict[int, float] = {}
        self.stale = -1

    def commit(self, deletes: Iterable[int], adds: Iterable[int]) -> None:
        true, buckets, entries = self.true, self.buckets, self._entries
        stale = self.stale
        for key in deletes:
            if key in true:
                true.remove(key)
                watchers, own = entries[key]
                stale |= watchers
                for slot, member in own:
                    buckets[slot].remove(member)
        for key in adds:
            if key not in true:
                true.add(key)
                watchers, own = entries[key]
                stale |= watchers
                for slot, member in own:
                    buckets[slot].add(member)
        self.stale = stale

    def take_atoms(self, other: "Store") -> None:
        """Fills an empty store with another's atoms, which is quicker than adding them."""
        self.stale = -1
        self.true.update(other.true)
        self.buckets.update({slot: members.copy() for slot, members in other.buckets.items() if members})

    def fill(self, index: Index, rows: Collection[Row]) -> None:
        buckets = self.buckets
        for slot, member in index.entries(rows):
            buckets[slot].add(member)
