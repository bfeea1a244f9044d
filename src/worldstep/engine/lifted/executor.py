"""One state of a task, stepped by its generated code."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from math import nan
from time import perf_counter
from typing import Self

from worldstep.engine.core.logic import too_many_bindings
from worldstep.engine.items import Action
from worldstep.engine.lifted.derivation import Atoms
from worldstep.engine.lifted.indexes import Store
from worldstep.engine.lifted.program import Program
from worldstep.engine.listing import Listing
from worldstep.engine.state import State


class LiftedExecutor(Store):
    __slots__ = (
        "_derived",
        "_moves",
        "_program",
        "actions",
        "bindings_left",
        "episode_key",
        "fired",
        "lister",
        "lists",
        "steps",
        "test_goal",
    )

    def __init__(self, program: Program) -> None:
        super().__init__(program.indexes)
        self._program, self.actions = program, program.vocabulary.actions
        self.lister: Callable[..., list[int]] = program.listers.listed_keys
        self.test_goal: Callable[..., bool] = program.solved
        self._moves = program.moves
        self.lists: list[list[int]] = [[]] * program.listers.list_count  # each is replaced whole, never changed
        self._derived: list[set[int] | None] = [None] * len(program.strata)
        self.episode_key = 0
        self.steps = 0
        self.bindings_left = 0
        self.fired: list[int] = []

    def start(self, episode_key: int) -> None:
        core = self._program.core
        self.start_from(core.initial_atoms, core.initial_values, episode_key, random_init=True)

    def start_from(
        self,
        atoms: frozenset[int],
        values: Mapping[int, float],
        episode_key: int,
        random_init: bool = False,
    ) -> None:
        """Sets an episode up in a state that has no derived or internal atoms yet."""
        program = self._program
        if atoms is program.core.initial_atoms and values is program.core.initial_values:
            self._go_to_first(episode_key)
        else:
            self._go_to(atoms, values, episode_key, 0)
            self.derive(range(len(program.strata)))
        if random_init:
            program.random_init(self, self.true, self.lookup, self.numbers)
        program.start(self, self.true, self.lookup, self.numbers)

    def load(self, state: State, episode_key: int, steps: int) -> bool:
        self._go_to(state.atoms, state.values, episode_key, steps)
        return True

    def _go_to_first(self, episode_key: int) -> None:
        """Goes to `:init`, from what earlier starts have left on the program."""
        program, core, is_new = self._program, self._program.core, not self.true
        if program.first_atoms is None:
            self._go_to(core.initial_atoms, core.initial_values, episode_key, 0)
            self.derive(range(len(program.strata)))
            program.first_atoms = frozenset(self.true) if program.strata else core.initial_atoms
            return
        if is_new and program.first_store is None:
            store = Store(program.indexes)
            store.commit((), program.first_atoms)
            program.first_store = store
        if is_new and program.first_store:
            self.take_atoms(program.first_store)
        self._go_to(self.true if is_new else program.first_atoms, core.initial_values, episode_key, 0)

    def _go_to(self, atoms: Set[int], values: Mapping[int, float], episode_key: int, steps: int) -> None:
        if atoms is not self.true:
            self.commit(self.true - atoms, atoms - self.true)
        self.numbers = dict(values)
        self._derived = [None] * len(self._derived)
        self.episode_key, self.steps, self.fired = episode_key, steps, []

    def copy(self, episode_key: int) -> Self:
        twin = type(self)(self._program)
        twin.take_atoms(self)
        twin.numbers.update(self.numbers)
        twin.stale, twin.lists = self.stale, self.lists.copy()
        twin.episode_key, twin.steps, twin.fired = episode_key, self.steps, self.fired.copy()
        return twin

    def step(self, action: Action) -> bool:
        move = self._moves[action]
        return move is not None and move[0](self, self.true, self.lookup, self.numbers, move[1])

    def applicable(self, most: int) -> Sequence[Action]:
        listing = Listing()
        listing.numbers, listing.actions = self.listed_keys(most), self.actions
        return listing

    def listed_keys(self, most: int) -> list[int]:
        began = perf_counter()
        keys = self.lister(self, self.true, self.lookup, self.numbers, most)
        self._program.busy_seconds += perf_counter() - began
        return keys

    def solved(self) -> bool:
        return self.test_goal(self.true, self.lookup, self.numbers)

    def goals(self) -> Sequence[bool]:
        goals: list[bool] = self._program.goals(self.true, self.lookup, self.numbers)
        return goals

    def signals(self) -> Sequence[int]:
        return self.fired

    def state(self) -> State:
        return State(self._program.vocabulary, frozenset(self.true), self.values())

    def visible_atoms(self) -> Collection[int]:
        program, true = self._program, self.true
        visible = true - program.vocabulary.internal_atoms
        split = program.core.atom_keys.split
        for span, is_visible in program.hidden:
            own = [key for key in visible if key in span]
            visible.difference_update([k for k in own if not is_visible(true, self.lookup, self.numbers, *split(k)[1])])
        return visible

    def values(self) -> dict[int, float]:
        return {key: value for key, value in self.numbers.items() if value == value}

    def set_value(self, key: int, value: float) -> None:
        self.numbers[key] = value

    def value(self, key: int) -> float:
        return self.numbers.get(key, nan)

    def afford(self, bindings: int) -> None:
        """Refuses the step if its effects may not go through this many more bindings."""
        if bindings > self.bindings_left:
            self.steps = max(self.steps - 1, 0)
            raise too_many_bindings(self._program.limits)

    def spend(self, bindings: int) -> None:
        self.afford(bindings)
        self.bindings_left -= bindings

    def derive(self, strata: Iterable[int]) -> None:
        """Derives these strata afresh, after a change that was made from outside."""
        for index in strata:
            self._derived[index] = set(self._program.strata[index].afresh(self, self._atoms_of(index)))

    def commit_and_derive(
        self, deletes: Iterable[int], adds: Collection[int], strata: Iterable[int], afresh: Collection[int]
    ) -> None:
        """Changes atoms, and follows the change through `strata`. Those in `afresh` read a value that has changed."""
        true, program = self.true, self._program
        lost, gained = true.intersection(deletes).difference(adds), [key for key in adds if key not in true]
        self.commit(lost, gained)
        deleted: Atoms = defaultdict(dict)
        added: Atoms = defaultdict(dict)
        for index in strata:
            for keys, changes in ((lost, deleted), (gained, added)):
                for key in keys:
                    predicate, row = program.parts[key]
                    changes[predicate][key] = row
            derivation, lost, gained = program.strata[index], set(), []
            changed = derivation.inputs.intersection([*deleted, *added])
            if index in afresh or not changed <= derivation.followed:
                old = self._atoms_of(index)
                new = self._derived[index] = set(derivation.afresh(self, old))
                lost, gained = old - new, list(new - old)
            elif changed:
                lost, gained = derivation.update(self, deleted, added)
                if (atoms := self._derived[index]) is not None:
                    atoms -= lost
                    atoms.update(gained)

    def _atoms_of(self, stratum: int) -> set[int]:
        atoms = self._derived[stratum]
        if atoms is None:
            atoms = {key for span in self._program.strata[stratum].spans for key in self.true if key in span}
        return atoms
