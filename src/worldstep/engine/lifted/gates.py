"""Lists the actions of a task with very many schemas, by visiting only those whose gates are open.

A gate is an atom that all the schemas behind it require. The best gates are atoms that are seldom true.
"""

from collections import Counter
from collections.abc import Callable, Set
from typing import NamedTuple

from worldstep.engine.lifted.source import Generated

FEW_BEHIND_A_GATE = 6
MOST_GATES_DEEP = 4
SAMPLED_STATES = 64


class Gated(NamedTuple):
    """A schema with the ground atoms of its precondition. If that is all of it, there is no `lister`."""

    required: frozenset[int]
    forbidden: frozenset[int]
    key: int
    lister: Callable[[], Generated] | None
    bit: int  # set in `stale` when its list is out of date; 0 if it reads values, which nothing watches
    place: int  # of its list among an executor's


class _Gate(NamedTuple):
    """Schemas to try, and further gates, by their atoms."""

    schemas: list[Gated]
    atoms: frozenset[int]
    behind: dict[int, "_Gate"]


class Gates:
    """Chosen at first by a guess, and once more when a sample of states shows which atoms are seldom true."""

    def __init__(self, schemas: list[Gated], behind_slots: dict[int, list[Gated]], initial: Set[int]) -> None:
        """The gates of `behind_slots` are open while that slot of an index holds anything."""
        self._schemas, self._initial = schemas, initial
        self._behind_slots = {slot: _Gate(own, frozenset(), {}) for slot, own in behind_slots.items()}
        self._times_true = Counter[int]()
        # Choosing takes about as long as one listing for each four schemas, so the sample is spread over that many.
        self._interval = 1 + len(schemas) // (4 * SAMPLED_STATES)
        self._listings_left = SAMPLED_STATES * self._interval
        self._choose()

    def add_listed(
        self,
        true: set[int],
        lookup: Callable[[int], object],
        numbers: object,
        keys: list[int],
        most: int,
        stale: int,
        lists: list[list[int]],
    ) -> None:
        if self._listings_left > 0:
            self._sample(true)
        opened = [self._first]
        if slots := self._behind_slots:
            opened += map(slots.__getitem__, filter(lookup, slots))
        for schemas, atoms, behind in opened:
            if atoms:
                opened += map(behind.__getitem__, atoms & true)
            for required, forbidden, key, build, bit, place in schemas:
                if build is None:
                    if required <= true and true.isdisjoint(forbidden):
                        keys.append(key)
                elif not bit or stale & bit:
                    own: list[int] = []
                    if required <= true and true.isdisjoint(forbidden):
                        build()(true, lookup, numbers, own, most - len(keys))
                    lists[place] = own
                    keys += own
                elif lists[place] and required <= true:  # it may have gone stale behind a gate that is no longer used
                    keys += lists[place]

    def _sample(self, true: set[int]) -> None:
        left = self._listings_left = self._listings_left - 1
        if left % self._interval == 0:
            self._times_true.update(true)
        if left == 0:
            self._choose()

    def _choose(self) -> None:
        popularity = Counter(key for schema in self._schemas for key in schema.required)
        times_true, initial = self._times_true, self._initial
        rarest_first = sorted(popularity, key=lambda key: (times_true[key], key in initial, popularity[key], key))
        self._first = _gate(self._schemas, {key: rank for rank, key in enumerate(rarest_first)}, frozenset())


def _gate(schemas: list[Gated], ranks: dict[int, int], passed: frozenset[int]) -> _Gate:
    """Puts each schema behind the atom that it requires and that is least likely to be true, until few share a gate."""
    if passed and (len(schemas) <= FEW_BEHIND_A_GATE or len(passed) == MOST_GATES_DEEP):
        return _Gate(schemas, frozenset(), {})
    groups: dict[int | None, list[Gated]] = {}
    for schema in schemas:
        groups.setdefault(min(schema.required - passed, key=ranks.__getitem__, default=None), []).append(schema)
    behind = {atom: _gate(group, ranks, passed | {atom}) for atom, group in groups.items() if atom is not None}
    return _Gate(groups.get(None, []), frozenset(behind), behind)
