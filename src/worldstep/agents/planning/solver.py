"""What the planner asks of a search, and which search suits a task."""

from collections.abc import Collection, Hashable, Mapping, Set
from dataclasses import dataclass
from typing import Protocol

from worldstep.agents.planning.determinise import Determinised
from worldstep.engine.items import Action, Fact

DEFAULT_BUDGET = 10_000_000_000
BRIEF_SHARE = 200  # a search that the planner can do without gets this fraction of the budget


class BudgetSpent(Exception):
    """The search for the goal neither found a plan nor ruled one out."""


@dataclass(frozen=True, slots=True)
class Route:
    actions: Mapping[Hashable, Action]  # for each state on the way
    end: Hashable  # where exploring should lead; None on the way to the goal


class Budget:
    """An episode's allowance for searching. An expansion is charged by the size of its task, never by the clock."""

    def __init__(self, work: int, downward: bool) -> None:
        self.work = work
        self.downward = downward
        self.spent = 0
        self.expansions = 0
        self.plain_seconds = 0.0  # of searching before Numba was worth loading
        self.for_cheaper = 5_000_000
        self.for_safer = 20_000_000

    def allowance(self, size: int, briefly: bool) -> int:
        left = max(self.work - self.spent, 0)
        return (min(left, self.work // BRIEF_SHARE) if briefly else left) // size

    def charge(self, expansions: int, size: int) -> None:
        self.expansions += expansions
        self.spent += expansions * size


class Solver(Protocol):
    static: Set[str]  # the predicates that no action changes

    def locate(self, changing: Set[Fact], reached: Collection[int]) -> Hashable | None:
        """The state with these other facts, or None if the model cannot hold them, as after a reveal."""

    def to_goal(self, state: Hashable, barred: Set[Action], briefly: bool = False) -> Route | None:
        """None if there is no way. Raises `BudgetSpent` if it cannot tell, unless it was to look briefly."""

    def to_unseen(self, state: Hashable, seen: Set[Fact], barred: Set[Action]) -> Route | None:
        """A way to a fact that has not been seen, a part of the goal by preference."""


def make_solver(model: Determinised, budget: Budget) -> Solver:
    from worldstep.agents.planning.graph import NotPropositional
    from worldstep.agents.planning.grounded import GroundSolver
    from worldstep.errors import LimitError

    try:
        return GroundSolver(model, budget)
    except (NotPropositional, LimitError):
        from worldstep.agents.planning.lifted import LiftedSolver

        return LiftedSolver(model, budget)
