"""Routes through a ground task."""

import sys
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Set
from functools import cached_property
from statistics import fmean
from typing import cast

from worldstep.agents.planning import kernel
from worldstep.agents.planning.determinise import Determinised
from worldstep.agents.planning.graph import GroundTask
from worldstep.agents.planning.kernel import WORD, Graph, Query
from worldstep.agents.planning.solver import Budget, BudgetSpent, Route
from worldstep.engine.items import Action, Fact
from worldstep.engine.origin import problem_starting_from
from worldstep.engine.task import Task

# Work is counted as expansions times the graph's size.
PLAIN_WORK = 3_000_000  # what plain Python does in the time that Numba takes to load
PLAIN_OVERHEAD = 300
COMPILED_OVERHEAD = 4_000
POLISH_WORK = 1_500_000  # for a cheaper plan, and again for a safer one; an episode gets ten times as much
COST_SCALE = 100  # the mean action's cost, as an integer

State = tuple[int, ...]


class GroundSolver:
    def __init__(self, model: Determinised, budget: Budget) -> None:
        self._model = model
        self._budget = budget
        self._ground = GroundTask(Task(model.definition, model.limits))
        self._graph = graph = self._ground.graph
        self._size = len(graph.watcher) + len(graph.gift) + graph.words * WORD
        self._atom_of = {fact: atom for atom, fact in enumerate(self._ground.atoms)}
        self._unreached = [kernel.UNREACHED] * (len(graph.watcher_start) - 1)
        self._unit_tally = self._tally([1] * (len(graph.rule_start) - 1))
        self._polish_left = 10 * POLISH_WORK
        self._risky: set[Action] = set()

    def locate(self, facts: frozenset[Fact], reached: Collection[int]) -> State | None:
        changing = facts - self._ground.fixed
        if len(facts) - len(changing) != len(self._ground.fixed):
            return None
        words = [0] * self._graph.atom_words
        for fact in changing | self._model.claims(reached):
            if (atom := self._atom_of.get(fact)) is not None:
                words[atom // WORD] |= 1 << atom % WORD
            elif fact.name not in self._ground.implied:
                return None
        return tuple(words)

    def to_goal(self, state: Hashable, barred: Set[Action], briefly: bool = False) -> Route | None:
        start = cast(State, state)
        status, plan = self._search(self._query(start, [self._ground.goal], barred), briefly)
        if status == kernel.OUT_OF_BUDGET and not briefly:
            plan = self._ask_downward(start)
        if not plan:
            return None
        plan = self._cheaper(start, plan, barred)
        if self._model.random:
            plan = self._safer(start, plan, barred)
        return Route(self._route(start, plan).actions, None)

    def to_unseen(self, state: Hashable, seen: Set[Fact], barred: Set[Action]) -> Route | None:
        start = cast(State, state)
        unseen = {atom for atom, fact in enumerate(self._ground.atoms) if fact not in seen}
        unseen.difference_update(kernel.true_atoms(list(start), 0, len(start)))
        for wanted in (unseen.intersection(self._graph.goal_part), unseen):
            if wanted and (plan := self._search(self._query(start, wanted, barred), briefly=True)[1]):
                return self._route(start, plan)
        return None

    def _search(self, query: Query, briefly: bool) -> tuple[int, list[int]]:
        """Plain Python first, unless Numba is loaded. Which of them runs changes neither the result nor the charge."""
        price, plain_price = self._size + COMPILED_OVERHEAD, self._size + PLAIN_OVERHEAD
        allowance = max(self._budget.allowance(price, briefly), 1)
        loaded = "worldstep.agents.planning.compiled" in sys.modules
        trial = min(allowance, 0 if loaded else max(PLAIN_WORK - self._budget.plain, 0) // plain_price)
        status, expansions, plan = kernel.search(self._graph, query, trial)
        self._budget.plain += expansions * plain_price
        if status == kernel.OUT_OF_BUDGET and trial < allowance:
            from worldstep.agents.planning import compiled

            status, expansions, plan = compiled.search(self._packed, query, allowance)
        self._budget.charge(expansions, price)
        return status, plan[::-1]

    def _ask_downward(self, start: State) -> list[int]:
        from worldstep.agents.planning import downward

        changing = [self._ground.atoms[atom] for atom in kernel.true_atoms(list(start), 0, len(start))]
        problem = problem_starting_from(self._model.definition, [*sorted(self._ground.fixed), *changing])
        actions = downward.solve(self._model.definition.domain, problem) if self._budget.downward else None
        if actions is None:
            raise BudgetSpent
        return [operator for operator in map(self._ground.operator, actions) if operator is not None]

    def _cheaper(self, start: State, plan: list[int], barred: Set[Action]) -> list[int]:
        if self._costs is None:
            return plan
        query = self._query(start, [self._ground.goal], barred, self._tally(self._costs))
        price = self._size + PLAIN_OVERHEAD
        allowance = min(self._polish_left // 2, POLISH_WORK) // price
        for greed in (3, 1):
            if allowance > len(plan):
                from worldstep.agents.planning.cheaper import cheaper_plan

                bound = sum(self._costs[operator] for operator in plan)
                better, expansions = cheaper_plan(self._graph, query, self._costs, bound, greed, allowance)
                plan = better or plan
                allowance -= expansions
                self._polish_left -= expansions * price
        return plan

    def _safer(self, start: State, plan: list[int], barred: Set[Action]) -> list[int]:
        """A plan without the actions that have been seen to risk a dead end, if there is one."""
        attempt = plan
        while attempt:
            risks = self._risks(start, attempt)
            if not risks:
                return attempt if attempt is plan else self._cheaper_but_safe(start, attempt, barred)
            self._risky |= risks
            attempt = self._search(self._query(start, [self._ground.goal], barred | self._risky), briefly=True)[1]
        return plan

    def _cheaper_but_safe(self, start: State, safe: list[int], barred: Set[Action]) -> list[int]:
        cheap = self._cheaper(start, safe, barred | self._risky)
        return safe if cheap is not safe and self._risks(start, cheap) else cheap

    def _risks(self, start: State, plan: list[int]) -> set[Action]:
        """The plan's actions of which another outcome is a dead end even with deletes ignored."""
        risks = set()
        query = self._query(start, [self._ground.goal], set())
        for state, action in self._route(start, plan).actions.items():
            siblings = self._operators_of[action]
            if len(siblings) > 1 and self._polish_left > 0:
                self._polish_left -= self._size * len(siblings)
                outcomes = (self._successor(cast(State, state), operator) for operator in siblings)
                if any(self._explore(outcome, query)[0] == kernel.DEAD_END for outcome in outcomes):
                    risks.add(action)
            elif action in self._risky:
                risks.add(action)
        return risks

    def _route(self, state: State, plan: list[int]) -> Route:
        actions: dict[Hashable, Action] = {}
        for operator in plan:
            actions[state] = self._model.real_action(self._ground.action(operator))
            state = self._successor(state, operator)
        return Route(actions, state)

    def _successor(self, state: State, operator: int) -> State:
        graph = self._graph
        conditional = graph.rule_start[operator + 1] - graph.rule_start[operator] > 1
        bits = self._explore(state, self._what_holds)[1] if conditional else self._bits(state)
        kernel.append_successor(graph, bits, 0, operator)
        return tuple(bits[graph.words : graph.words + graph.atom_words])

    def _explore(self, state: State, query: Query) -> tuple[int, list[int]]:
        bits = self._bits(state)
        return kernel.explore(self._graph, query, bits, 0, self._unreached.copy(), self._unreached.copy(), []), bits

    def _bits(self, state: State) -> list[int]:
        return [*state, *[0] * (self._graph.words - len(state))]

    def _query(
        self, start: State, targets: Iterable[int], barred: Set[Action], tally: list[int] | None = None
    ) -> Query:
        wanted, tally = [0] * len(self._unreached), (tally or self._unit_tally).copy()
        for node in targets:
            wanted[node] = 1
        for action in barred:
            for operator in self._operators_of[action]:
                tally[self._graph.rule_start[operator]] += 1  # a condition that is never met
        return Query(list(start), wanted, tally, self._unreached)

    def _tally(self, costs: list[int]) -> list[int]:
        starts = self._graph.condition_start
        tally = list(map(int.__sub__, starts[1:], starts))
        for rule, cost in zip(self._graph.rule_start, costs, strict=False):
            tally[rule] += cost << kernel.COUNT_BITS
        return tally

    @cached_property
    def _what_holds(self) -> Query:
        """Bars every operator, so that exploring ends with what is true."""
        query = self._query((), [], set())
        for rule in self._graph.rule_start[:-1]:
            query.tally[rule] += 1
        return query

    @cached_property
    def _costs(self) -> list[int] | None:
        """What each operator is expected to cost if tried until it works; None if that is the same for all."""
        costs = self._ground.costs if any(self._ground.costs) else [1.0] * len(self._ground.costs)
        if self._model.random:
            odds = (self._model.probability(self._ground.action(operator)) for operator in range(len(costs)))
            costs = [cost / max(chance, 0.001) for cost, chance in zip(costs, odds, strict=True)]
        if len(set(costs)) < 2:
            return None
        unit = fmean(costs) / COST_SCALE
        return [max(round(cost / unit), 1) for cost in costs]

    @cached_property
    def _operators_of(self) -> defaultdict[Action, list[int]]:
        operators = defaultdict(list)
        for operator in range(len(self._ground.costs)):
            operators[self._model.real_action(self._ground.action(operator))].append(operator)
        return operators

    @cached_property
    def _packed(self) -> Graph:
        from worldstep.agents.planning import compiled

        return compiled.pack(self._graph)
