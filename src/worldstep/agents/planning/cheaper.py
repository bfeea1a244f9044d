"""Weighted A* for a cheaper plan than the greedy one, where actions differ in cost or in their odds."""

from heapq import heappop, heappush
from itertools import count

from worldstep.agents.planning import kernel
from worldstep.agents.planning.kernel import Graph, Query


def cheaper_plan(
    graph: Graph, query: Query, costs: list[int], bound: int, greed: int, budget: int
) -> tuple[list[int] | None, int]:
    """Operators that cost less than `bound` in all, if `budget` expansions find any; and how many it used."""
    bits = [*query.start, *[0] * (graph.words - graph.atom_words)]
    parents, operators, spent = [0], [-1], 0
    least = {tuple(query.start): 0}
    supporter, chosen = query.unreached.copy(), [-1] * len(graph.rule_start)
    queue: list[tuple[int, int, int, int, int, int]] = []
    order = count()
    for state in range(budget):
        base, cost = state * graph.words, query.unreached.copy()
        ready: list[int] = []
        target = kernel.explore(graph, query, bits, base, cost, supporter, ready)
        if target != kernel.DEAD_END:
            if cost[target] == 0:
                return kernel.path_to(state, parents, operators)[::-1], state + 1
            relaxed = kernel.relaxed_plan(graph, target, cost, supporter, chosen, state)
            estimate = sum(costs[operator] for operator in relaxed if operator >= 0)
            for operator in ready:
                left = estimate - costs[operator] if chosen[operator] == state else estimate
                if (total := spent + costs[operator]) < bound:
                    heappush(queue, (total + greed * left, left, next(order), total, state, operator))
        while True:
            if not queue:
                return None, state + 1
            *_, spent, parent, operator = heappop(queue)
            del bits[base + graph.words :]
            kernel.append_successor(graph, bits, parent * graph.words, operator)
            key = tuple(bits[base + graph.words :][: graph.atom_words])
            if spent < least.get(key, bound):
                break
        least[key] = spent
        parents.append(parent)
        operators.append(operator)
    return None, budget
