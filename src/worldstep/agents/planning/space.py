"""A ground task's state space: its successors, and searches through it on whichever kernel is quicker."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from functools import cached_property
from itertools import takewhile
from time import thread_time

from worldstep.agents.planning import kernel
from worldstep.agents.planning.determinise import Determinised
from worldstep.agents.planning.graph import GroundTask
from worldstep.agents.planning.kernel import WORD, Graph, Query
from worldstep.agents.planning.solver import Budget
from worldstep.engine.items import Action

PLAIN_SECONDS = 0.5  # what Numba takes to load
# Work is counted as expansions times the graph's size, with an overhead for each expansion.
PLAIN_OVERHEAD = 300
COMPILED_OVERHEAD = 4_000
COST_SCALE = 100  # the mean action's cost, as an integer

State = tuple[int, ...]
Plan = list[int]


class Space:
    def __init__(self, model: Determinised, budget: Budget) -> None:
        self._model = model
        self._budget = budget
        self.task = GroundTask(model.definition, model.limits)
        self.graph = graph = self.task.graph
        self._size = len(graph.watcher) + len(graph.gift) + graph.words * WORD
        self.plain_price = self._size + PLAIN_OVERHEAD
        self._unreached = [kernel.UNREACHED] * (len(graph.watcher_start) - 1)

    def query(self, start: State, targets: Iterable[int], barred: Set[Action], weighted: bool = False) -> Query:
        """The greedy search is quickest with costs ignored, but it must not count on unlikely outcomes."""
        tally = self._weighted_tally if weighted or self._model.random else self._unit_tally
        query = Query(list(start), [0] * len(self._unreached), tally.copy(), self._unreached)
        for node in targets:
            query.wanted[node] = 1
        for action in barred:
            for operator in self.operators_of[action]:
                query.tally[self.graph.rule_start[operator]] += 1  # a condition that is never met
        return query

    def search(self, query: Query, briefly: bool) -> tuple[int, Plan]:
        """Plain Python first, then Numba. The clock picks between them, which changes neither result nor charge."""
        budget, price = self._budget, self._size + COMPILED_OVERHEAD
        allowance = max(budget.allowance(price, briefly), 1)
        status, expansions, plan = kernel.OUT_OF_BUDGET, 0, Plan()
        if "worldstep.agents.planning.compiled" not in sys.modules:
            start = thread_time()
            deadline = start + PLAIN_SECONDS - budget.plain_seconds
            numbers = takewhile(lambda _: thread_time() < deadline, range(allowance))
            status, expansions, plan = kernel.search_while(self.graph, query, numbers)
            budget.plain_seconds += thread_time() - start
        if status == kernel.OUT_OF_BUDGET and expansions < allowance:
            from worldstep.agents.planning import compiled

            status, expansions, plan = compiled.search(self._packed, query, allowance)
        budget.charge(expansions, price)
        return status, plan[::-1]

    def is_dead_end(self, state: State, query: Query) -> bool:
        """Whether nothing that the query wants can be reached, even with deletes ignored."""
        return self._explore(self._bits(state), query) == kernel.DEAD_END

    def successor(self, state: State, operator: int) -> State:
        graph, bits = self.graph, self._bits(state)
        if graph.rule_start[operator + 1] - graph.rule_start[operator] > 1:
            self._explore(bits, self._what_holds)  # for its conditional effects
        kernel.append_successor(graph, bits, 0, operator)
        return tuple(bits[graph.words : graph.words + graph.atom_words])

    def walk(self, state: State, plan: Plan) -> Iterator[tuple[State, Action, State]]:
        """Each step's state, real action and next state."""
        for operator in plan:
            before, state = state, self.successor(state, operator)
            yield before, self._model.real_action(self.task.action(operator)), state

    def atoms(self, state: State) -> list[int]:
        return kernel.true_atoms(list(state), 0, len(state))

    @cached_property
    def costs(self) -> list[int]:
        costs = self.task.costs if any(self.task.costs) else [1.0] * len(self.task.costs)
        if self._model.random:
            costs = [cost * self._model.effort(self.task.action(operator)) for operator, cost in enumerate(costs)]
        unit = sum(self.task.costs) / max(len(costs), 1) or 1.0
        return [max(round(COST_SCALE * cost / unit), 1) for cost in costs]

    @cached_property
    def operators_of(self) -> defaultdict[Action, list[int]]:
        """A real action's outcomes."""
        operators = defaultdict(list)
        for operator in range(len(self.task.costs)):
            operators[self._model.real_action(self.task.action(operator))].append(operator)
        return operators

    def _explore(self, bits: list[int], query: Query) -> int:
        return kernel.explore(self.graph, query, bits, 0, self._unreached.copy(), self._unreached.copy(), [])

    def _bits(self, state: State) -> list[int]:
        return [*state, *[0] * (self.graph.words - len(state))]

    def _tally(self, costs: list[int]) -> list[int]:
        starts = self.graph.condition_start
        tally = list(map(int.__sub__, starts[1:], starts))
        for rule, cost in zip(self.graph.rule_start, costs, strict=False):
            tally[rule] += min(cost, kernel.UNREACHED) << kernel.COUNT_BITS
        return tally

    @cached_property
    def _unit_tally(self) -> list[int]:
        return self._tally([1] * len(self.task.costs))

    @cached_property
    def _weighted_tally(self) -> list[int]:
        return self._tally(self.costs)

    @cached_property
    def _what_holds(self) -> Query:
        """Bars every operator, so that exploring ends with what is true."""
        query = self.query((), [], set())
        for rule in self.graph.rule_start[:-1]:
            query.tally[rule] += 1
        return query

    @cached_property
    def _packed(self) -> Graph:
        from worldstep.agents.planning import compiled

        return compiled.pack(self.graph)
