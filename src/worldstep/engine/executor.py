"""What a `Simulation` asks of whatever runs it."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Any, Protocol, Self

from worldstep.engine.items import Action
from worldstep.engine.state import Outcome, State


class Executor(Protocol):
    """One mutable state of a task's core. Atoms, fluents and actions go by their keys."""

    @property
    def steps(self) -> int: ...

    def start(self, episode_key: int) -> None:
        """Sets an episode up: the initial state, then the `start` phases."""

    def load(self, state: State, episode_key: int, steps: int) -> bool:
        """Goes to a state of any executor. False, with nothing changed, if this one cannot hold it."""

    def state(self) -> State: ...

    def copy(self, episode_key: int) -> Self:
        """An independent executor in the same state, which draws from another key."""

    def step(self, action: Action) -> bool:
        """Takes an action, spelt as listed. False, with nothing changed, if it is unknown or inapplicable."""

    def applicable(self, most: int) -> Sequence[Action]:
        """The listed actions, in order, valid after later steps too. Past `most`, raises `ListingTooLongError`."""

    def listed_keys(self, most: int) -> list[int]:
        """The keys of `applicable`."""

    def solved(self) -> bool: ...

    def goals(self) -> Sequence[bool]: ...

    def signals(self) -> Sequence[int]:
        """Those of the last step, in order."""

    def visible_atoms(self) -> Collection[int]:
        """The true atoms that are not static and that the agent perceives, in any order."""

    def values(self) -> dict[int, float]:
        """A new dictionary of every defined fluent that is not static."""

    def value(self, key: int) -> float:
        """One of `values()`."""


class Lookahead(ABC):
    """An executor with quick ways of its own to look ahead, which the ground one is.

    Where a method declines, by giving False or None, nothing has changed and the caller takes the general way.
    """

    __slots__ = ()

    @abstractmethod
    def go_to(self, state: State) -> bool:
        """As `Executor.load`, but keeps the episode's key and the step count. Declines a state of another executor."""

    @abstractmethod
    def successors(self, action: Action) -> list[Outcome] | None:
        """Likeliest first. Declines an action that `step` would refuse, or that has too many outcomes."""

    @abstractmethod
    def expand(self, most: int) -> list[tuple[Action, Outcome]] | None:
        """The `successors` of each listed action. Past `most` actions, raises `ListingTooLongError`."""

    @abstractmethod
    def walk(self, key: int, horizon: int, first: int, out: Any, threads: int | None) -> None:
        """Random walks, numbered from `first`. Each fills a row of the array `out`: solved, steps, reward, cost."""
