"""Lazy greedy best-first search with the relaxed-plan heuristic, on a graph of integers.

This file is run in two ways, with the same results: as it stands, on lists, which costs nothing to start; and compiled
by Numba, on arrays (see `compiled`). So it keeps to the Python that Numba knows, and to sums that fit 63 bits.

The heuristic is FF's (Hoffmann and Nebel, 2001) with additive supporters. The search alternates between queues, one of
them for preferred operators (Richter and Helmert, 2009) and one ordered by novelty (Lipovetzky and Geffner, 2017).
"""

from collections.abc import Iterable
from heapq import heappop, heappush
from typing import NamedTuple

WORD = 62  # a state is a run of words, with one bit for each node that holds in it
COUNT_BITS = 22  # a rule's tally is its cost so far, above the count of the conditions that it still lacks
COUNT_MASK = (1 << COUNT_BITS) - 1
INDEX_BITS = 28  # a heap entry is a priority, above the index of a node or a state
INDEX_MASK = (1 << INDEX_BITS) - 1
HASH_MASK = (1 << 62) - 1
UNREACHED = 1 << 27
MOST_ESTIMATE = (1 << 16) - 1
MOST_PARTS = (1 << 16) - 1
BOOST = 1000
MOST_NUMBERS = 50_000_000  # kept for states and their moves, which bounds the memory

FOUND, IMPOSSIBLE, OUT_OF_BUDGET = 0, 1, 2
DEAD_END = -1
EVERY, PREFERRED, NOVEL, QUEUES = 0, 1, 2, 3


class Graph(NamedTuple):
    """A node holds if any rule that gives it does, and a rule holds if all its conditions do.

    The first nodes are the atoms that actions change, padded to whole words. Next is one that always holds.
    Each `x_start` indexes `x` by node, rule or operator: item i has `x[x_start[i]:x_start[i + 1]]`.
    """

    atom_words: int
    words: int
    watcher_start: list[int]
    watcher: list[int]  # the rules that a node is a condition of
    condition_start: list[int]
    condition: list[int]
    gift_start: list[int]
    gift: list[int]  # the nodes that a rule gives, with deletes ignored
    change_start: list[int]
    change: list[int]  # what a rule really does: an atom to add, or the complement of one to delete
    rule_start: list[int]  # an operator's rules: first its precondition, then one for each conditional effect
    operator: list[int]  # of each rule; -1 for those that define a node
    negated_start: list[int]  # by stratum
    negated: list[int]
    negation: list[int]  # the node that holds if `negated` at the same index does not
    goal_part: list[int]


class Query(NamedTuple):
    start: list[int]  # the atoms' words
    wanted: list[int]  # by node: whether reaching it ends the search
    tally: list[int]  # each rule's, before anything holds
    unreached: list[int]  # UNREACHED for each node


def explore(
    graph: Graph, query: Query, bits: list[int], base: int, cost: list[int], supporter: list[int], ready: list[int]
) -> int:
    """The cheapest wanted node with deletes ignored, from the state at `bits[base]`, or DEAD_END.

    What costs nothing is what holds, so the same pass sets the state's other bits and lists its operators in `ready`.
    """
    watcher_start, watcher, gift_start, gift = graph.watcher_start, graph.watcher, graph.gift_start, graph.gift
    operator, rule_start, wanted = graph.operator, graph.rule_start, query.wanted
    tally = query.tally.copy()
    heap = true_atoms(bits, base, graph.atom_words)
    heap.append(graph.atom_words * WORD)
    for node in heap:
        cost[node] = 0
    stratum = 0
    while True:
        if stratum < len(graph.negated_start) - 1 and (stratum == 0 or not heap or heap[0] > INDEX_MASK):
            release_negations(graph, stratum, cost, supporter, heap)
            stratum += 1
            continue
        if not heap:
            return DEAD_END
        entry = heappop(heap)
        node, spent = entry & INDEX_MASK, entry >> INDEX_BITS
        if spent > cost[node]:
            continue
        if wanted[node]:
            return node
        if spent == 0:
            bits[base + node // WORD] |= 1 << node % WORD
        credit = (spent << COUNT_BITS) - 1
        for index in range(watcher_start[node], watcher_start[node + 1]):
            rule = watcher[index]
            left = tally[rule] = tally[rule] + credit
            if left & COUNT_MASK:
                continue
            if spent == 0 and operator[rule] >= 0 and rule_start[operator[rule]] == rule:
                ready.append(operator[rule])
            total = min(left >> COUNT_BITS, UNREACHED - 1)
            for place in range(gift_start[rule], gift_start[rule + 1]):
                given = gift[place]
                if total < cost[given]:
                    cost[given], supporter[given] = total, rule
                    heappush(heap, total << INDEX_BITS | given)


def true_atoms(bits: list[int], base: int, words: int) -> list[int]:
    atoms = []
    for index in range(words):
        word, atom = bits[base + index], index * WORD
        while word:
            if word & 255:
                if word & 1:
                    atoms.append(atom)
                word, atom = word >> 1, atom + 1
            else:
                word, atom = word >> 8, atom + 8
    return atoms


def release_negations(graph: Graph, stratum: int, cost: list[int], supporter: list[int], heap: list[int]) -> None:
    """Once a stratum is settled, what does not hold in it is false. A derived atom is guessed to be cheap to undo."""
    for index in range(graph.negated_start[stratum], graph.negated_start[stratum + 1]):
        node, holds = graph.negation[index], cost[graph.negated[index]] == 0
        if not holds or stratum > 0:
            cost[node], supporter[node] = int(holds), -1
            heappush(heap, int(holds) << INDEX_BITS | node)


def relaxed_plan(
    graph: Graph, target: int, cost: list[int], supporter: list[int], chosen: list[int], mark: int
) -> list[int]:
    """The operators that support `target`, each marked in `chosen`; -1 for each guess. Uses `cost` up."""
    plan, stack = [], [target]
    while stack:
        node = stack.pop()
        if cost[node] == 0:
            continue
        cost[node], rule = 0, supporter[node]
        if rule < 0:
            plan.append(-1)
            continue
        operator = graph.operator[rule]
        if operator >= 0 and chosen[operator] != mark:
            chosen[operator] = mark
            plan.append(operator)
        for index in range(graph.condition_start[rule], graph.condition_start[rule + 1]):
            stack.append(graph.condition[index])
    return plan


def append_successor(graph: Graph, bits: list[int], parent: int, operator: int) -> None:
    """Adds the state that an operator leads to from the explored one at `bits[parent]`."""
    base = len(bits)
    for index in range(graph.words):
        bits.append(bits[parent + index] if index < graph.atom_words else 0)
    first = graph.rule_start[operator]
    for adding in range(2):
        for rule in range(first, graph.rule_start[operator + 1]):
            fires = True
            # A conditional effect's first condition stands for the precondition.
            for index in range(graph.condition_start[rule] + 1, graph.condition_start[rule + 1] if rule > first else 0):
                node = graph.condition[index]
                fires = fires and bits[parent + node // WORD] >> node % WORD & 1 == 1
            for index in range(graph.change_start[rule], graph.change_start[rule + 1] if fires else 0):
                atom = graph.change[index]
                if atom >= 0 and adding:
                    bits[base + atom // WORD] |= 1 << atom % WORD
                elif atom < 0 and not adding:
                    bits[base + ~atom // WORD] &= ~(1 << ~atom % WORD)


def scramble(value: int) -> int:
    """Mixes 62 bits. The masks make wrapping and unbounded integers agree."""
    value = (value ^ value >> 31) * 0x2545F4914F6CDD1D & HASH_MASK
    value = (value ^ value >> 29) * 0x1CE4E5B9BF58476D & HASH_MASK
    return value ^ value >> 32


def fingerprint(bits: list[int], base: int, words: int) -> int:
    value = 1
    for index in range(words):
        value = scramble(value ^ bits[base + index])
    return value


def novelty(graph: Graph, bits: list[int], base: int, parent: int, kind: int, table: list[int]) -> int:
    """0 if the state has an atom that is new among states of its kind, 1 if a pair with a just added atom, else 2."""
    atoms = true_atoms(bits, base, graph.atom_words)
    salt, slots, result = scramble(kind + 1), len(table) * 32 - 1, 2
    for atom in atoms:
        added = not bits[parent + atom // WORD] >> atom % WORD & 1
        for index in range(-1, len(atoms) if added else 0):
            other = atom if index < 0 else atoms[index]
            slot = (salt + min(atom, other) * 0x9E3779B1 + max(atom, other)) & slots
            if not table[slot >> 5] >> (slot & 31) & 1:
                table[slot >> 5] |= 1 << (slot & 31)
                result = min(result, int(index >= 0))
    return result


def search(graph: Graph, query: Query, budget: int) -> tuple[int, int, list[int]]:
    """FOUND, IMPOSSIBLE or OUT_OF_BUDGET; how many states it expanded; and the plan's operators, last first."""
    return search_while(graph, query, range(budget))


def search_while(graph: Graph, query: Query, numbers: Iterable[int]) -> tuple[int, int, list[int]]:
    """Expands a state for each of `numbers`, which count from 0."""
    bits = [query.start[index] if index < graph.atom_words else 0 for index in range(graph.words)]
    closed = {fingerprint(bits, 0, graph.atom_words)}
    parents, operators = [0], [-1]
    # A queue holds states. A state has a run of `moves`, the preferred ones first, and each queue's place in it.
    queues = [[0] * 0 for _ in range(QUEUES)]
    moves, places, ends, turns = [0] * 0, [0] * 0, [0] * 0, [0] * QUEUES
    supporter, chosen = query.unreached.copy(), [-1] * len(graph.rule_start)
    table = [0] * (1 << 12 if graph.atom_words < 3 else 1 << 19)
    best_estimate = UNREACHED
    for state in numbers:
        base, cost, ready = state * graph.words, query.unreached.copy(), [0] * 0
        target = explore(graph, query, bits, base, cost, supporter, ready)
        if target != DEAD_END and cost[target] == 0:
            return FOUND, state + 1, path_to(state, parents, operators)
        first = preferred = len(moves)
        if target != DEAD_END:
            parts = 0
            for node in graph.goal_part:
                parts += cost[node] > 0
            estimate = min(len(relaxed_plan(graph, target, cost, supporter, chosen, state)), MOST_ESTIMATE)
            preferred = append_moves(moves, ready, chosen, state)
            if estimate < best_estimate:
                turns[PREFERRED] -= BOOST
                best_estimate = estimate
            parts = min(parts, MOST_PARTS)
            rank = novelty(graph, bits, base, parents[state] * graph.words, parts << 16 | estimate, table)
            heappush(queues[EVERY], estimate << INDEX_BITS | state)
            heappush(queues[PREFERRED], estimate << INDEX_BITS | state)
            heappush(queues[NOVEL], (rank << 32 | parts << 16 | estimate) << INDEX_BITS | state)
        for queue in range(QUEUES):
            places.append(first)
            ends.append(preferred if queue == PREFERRED else len(moves))
        while True:
            parent, move = next_move(queues, turns, places, ends)
            if parent < 0:
                return IMPOSSIBLE, state + 1, [0] * 0
            append_successor(graph, bits, parent * graph.words, moves[move])
            key = fingerprint(bits, base + graph.words, graph.atom_words)
            if key not in closed:
                break
            for _ in range(graph.words):
                bits.pop()
        closed.add(key)
        parents.append(parent)
        operators.append(moves[move])
        if len(bits) + len(moves) > MOST_NUMBERS:
            break
    return OUT_OF_BUDGET, len(parents) - 1, [0] * 0


def append_moves(moves: list[int], ready: list[int], chosen: list[int], mark: int) -> int:
    """Adds the chosen operators, then the others. Gives the index between them."""
    for operator in ready:
        if chosen[operator] == mark:
            moves.append(operator)
    middle = len(moves)
    for operator in ready:
        if chosen[operator] != mark:
            moves.append(operator)
    return middle


def next_move(queues: list[list[int]], turns: list[int], places: list[int], ends: list[int]) -> tuple[int, int]:
    """The best state of the queue that has had the fewest turns, and the index of its next move; or -1."""
    while True:
        queue = -1
        for other in range(QUEUES):
            if len(queues[other]) > 0 and (queue < 0 or turns[other] < turns[queue]):
                queue = other
        if queue < 0:
            return -1, -1
        state = queues[queue][0] & INDEX_MASK
        slot = state * QUEUES + queue
        if places[slot] < ends[slot]:
            turns[queue] += 1
            places[slot] += 1
            return state, places[slot] - 1
        heappop(queues[queue])


def path_to(state: int, parents: list[int], operators: list[int]) -> list[int]:
    path = []
    while state > 0:
        path.append(operators[state])
        state = parents[state]
    return path
