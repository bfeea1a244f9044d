"""Routes through a task that has no graph: one whose conditions read numbers, or that is too large to ground.

Best-first width search (Lipovetzky and Geffner, 2017) on the engine's own simulation: states that show something new
come first, then those with the fewest parts of the goal left.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Set
from heapq import heappop, heappush
from typing import cast

from worldstep.agents.planning.determinise import Determinised
from worldstep.agents.planning.solver import Budget, BudgetSpent, Route
from worldstep.engine.items import Action, Fact
from worldstep.engine.state import State
from worldstep.engine.task import Task

STEP_WORK = 20_000  # what one successor is charged
FACT_WORK = 600  # and for each of its facts that can change, which bounds the memory that states take


class LiftedSolver:
    def __init__(self, model: Determinised, budget: Budget) -> None:
        self._model = model
        self._budget = budget
        self._task = Task(model.definition, model.limits)
        self._simulation = self._task.simulation(engine="lifted")
        self.static: Set[str] = self._task.core.static_names()
        self._fixed = [fact for fact in self._simulation.facts() if fact.name in self.static]

    def locate(self, changing: Set[Fact], reached: Collection[int]) -> State:
        facts = [*self._fixed, *changing, *self._model.claims(reached)]
        return self._task.simulation(engine="lifted", facts=facts).state()

    def to_goal(self, state: Hashable, barred: Set[Action], briefly: bool = False) -> Route | None:
        route = self._search(cast(State, state), lambda _: self._simulation.solved, barred, briefly)
        return route and Route(route.actions, None)

    def to_unseen(self, state: Hashable, seen: Set[Fact], barred: Set[Action]) -> Route | None:
        start = cast(State, state)
        facts = start.vocabulary.facts

        def shows_something(found: State) -> bool:
            return any(facts[atom] not in seen for atom in found.atoms - start.atoms)

        return self._search(start, shows_something, barred, briefly=True)

    def _search(self, start: State, ends: Callable[[State], bool], barred: Set[Action], briefly: bool) -> Route | None:
        simulation = self._simulation
        price = STEP_WORK + FACT_WORK * (len(start.atoms) + len(start.values))
        allowance = self._budget.allowance(price, briefly)
        ways: dict[State, tuple[State, Action] | None] = {start: None}
        known: defaultdict[int, set[object]] = defaultdict(set)
        queue = [(False, 0, 0, start)]
        while queue:
            state = heappop(queue)[-1]
            simulation.set_state(state)
            for action in simulation.applicable():
                if (real := self._model.real_action(action)) in barred:
                    continue
                if (allowance := allowance - 1) < 0:
                    if briefly:
                        return None
                    raise BudgetSpent
                self._budget.charge(1, price)
                simulation.set_state(state)
                simulation.step(action)
                if (found := simulation.state()) in ways:
                    continue
                ways[found] = state, real
                if ends(found):
                    return _route(ways, found)
                left = len(simulation.goals().unreached)
                features, count = known[left], len(known[left])
                features.update(found.atoms, self._numbers(found))
                heappush(queue, (len(features) == count, left, len(ways), found))
        return None

    def _numbers(self, state: State) -> list[tuple[int, float]]:
        return [item for item in state.values.items() if item[0] not in self._task.core.tallies]


def _route(ways: dict[State, tuple[State, Action] | None], end: State) -> Route:
    actions: dict[Hashable, Action] = {}
    way = ways[end]
    while way is not None:
        state, actions[state] = way
        way = ways[state]
    return Route(actions, end)
