"""Two ways to know which actions are listed, as tables. Each can say what it would cost on a sample of states.

Planes cost time whenever an atom changes, in proportion to the lines of actions that need it. A tree is walked after
each step that changes anything, and costs time in proportion to the branches whose conditions hold.
"""

from collections import defaultdict
from itertools import count, pairwise
from typing import Any, NamedTuple

import numpy as np

from worldstep.engine.ground.build.network import ALWAYS, Gate, Network
from worldstep.engine.ground.kernels.arrays import Array, aligned_bytes, starts_of
from worldstep.engine.ground.kernels.layout import BIT_MASK, LINE_BITS, LINE_SHIFT, LINE_WORDS, WORD_SHIFT
from worldstep.engine.ground.kernels.records import LINE

USUAL_PLANES, MOST_PLANES = 8, 24
MASKS_AT_ONCE = 1 << 16
SAMPLED_STATES = 64
EVERY_OTHER_BIT = np.uint64(0x5555555555555555)
# Rough costs, in nanoseconds.
PLANE_UPDATE, GATE_UPDATE, TREE_TEST, TREE_VISIT = 3.0, 1.5, 3.0, 10.0


class Needs(NamedTuple):
    """Action `needy[i]` is listed only if literal `needed[i]` holds. In order of action."""

    needy: Array
    needed: Array
    starts: Array
    plane_count: int  # how many `Planes` would use

    @classmethod
    def of(cls, network: Network) -> "Needs":
        needy, needed = np.frombuffer(network.needy, np.int32), np.frombuffer(network.needed, np.int32)
        kept = np.flatnonzero(needed != ALWAYS)
        kept = kept[np.argsort(needy[kept], kind="stable")]
        starts = starts_of(needy[kept], len(network.actions))
        # Each plane slows every line, so a few actions with very many needs do not get one for each.
        lengths = np.append(np.diff(starts), 1)
        plane_count = int(min(lengths.max(), max(np.quantile(lengths, 0.9), USUAL_PLANES), MOST_PLANES))
        return cls(needy[kept], needed[kept], starts, plane_count)


class Planes:
    """Each action has a bit in each plane, set while its nth need holds, and is listed while all of those are set.

    A changed atom so updates up to 512 actions at once. Needs past the last plane go behind one more gate.
    """

    def __init__(self, needs: Needs, first_free_node: int) -> None:
        needy, needed, starts = needs.needy, needs.needed.copy(), needs.starts
        lengths, gates = np.diff(starts), dict[Gate, int]()
        depth = self.plane_count = needs.plane_count
        for action in np.flatnonzero(lengths > depth).tolist():
            last = starts[action] + depth - 1
            needed[last] = 2 * gates.setdefault(
                tuple(needed[last : starts[action + 1]].tolist()), first_free_node + len(gates)
            )
        self.gates = list(gates)
        planes = np.arange(len(needy), dtype=np.int32) - starts[needy]
        needy, needed, planes = (column[planes < depth] for column in (needy, needed, planes))
        places = (needy >> LINE_SHIFT) * depth + planes

        # While every node is false, only the negated needs hold.
        exists = np.arange(len(lengths) + -len(lengths) % LINE_BITS) < len(lengths)
        self.initial = np.packbits(exists, bitorder="little").view(np.uint64).reshape(-1, LINE_WORDS).repeat(depth, 0)
        _toggle(self.initial, places[needed & 1 == 0], needy[needed & 1 == 0])

        pairs = (needed >> 1).astype(np.int64) << 32 | places
        order = np.argsort(pairs)
        firsts = np.flatnonzero(np.diff(pairs[order], prepend=-1))
        self.nodes, places = pairs[order[firsts]] >> 32, places[order[firsts]]
        masks, numbers = _masks(needy[order], np.append(firsts, len(order)))
        entries = np.stack((places // depth, places, numbers), axis=1)
        self.tables: dict[str, Array] = {"plane_entries": entries, "plane_masks": masks}

    def cost(self, truths: Array) -> float:
        """`truths` has a bit for each node in each sampled state. The states come in pairs, one step apart."""
        flips = np.bitwise_count((truths ^ truths >> np.uint64(1)) & EVERY_OTHER_BIT) / (SAMPLED_STATES // 2)
        gate_inputs = [literal >> 1 for gate in self.gates for literal in gate]
        return float(PLANE_UPDATE * flips[self.nodes].sum() + GATE_UPDATE * flips[gate_inputs].sum())


class Tree:
    """Actions share the needs that they start with, so one false need rules a whole branch out.

    Branches are numbered level by level from the root, 0, which puts each one's children side by side. A fan is those
    children whose needs have one sign and lie in one line of `Machine.truth`. They are all tested at once.
    """

    def __init__(self, needs: Needs, truths: Array | None) -> None:
        """Each action's needs are ordered by how many actions they rule out, on the sample `truths` if there is one."""
        self.gates: list[Gate] = []
        self.plane_count, self.initial = 0, np.empty(0, np.uint64)
        literals, popularity = np.unique(needs.needed, return_counts=True)
        false = (
            1.0 - literals % 2 / 2
            if truths is None
            else 1 - np.bitwise_count(_holding(truths, literals)) / SAMPLED_STATES
        )
        ranks = np.zeros(literals.max(initial=0) + 1, np.int64)
        ranks[literals[np.argsort(-popularity * false, kind="stable")]] = np.arange(len(literals))
        needed = needs.needed[np.argsort(needs.needy.astype(np.int64) << 32 | ranks[needs.needed], kind="stable")]
        # Each need becomes its fan's literal and then its node's bit, so that a fan's children sort side by side.
        needed = (needed >> 1 + WORD_SHIFT << 1 | needed & 1) << WORD_SHIFT | needed >> 1 & BIT_MASK

        lengths = np.diff(needs.starts)
        ends = np.zeros(len(lengths), np.int64)  # each action's branch so far
        going, size = np.flatnonzero(lengths), 1
        self._levels: list[Array] = []  # each branch's parent and need
        while len(going):
            depth = len(self._levels)
            level, places = np.unique(ends[going] << 32 | needed[needs.starts[going] + depth], return_inverse=True)
            ends[going] = size + places
            size += len(level)
            self._levels.append(level)
            going = going[lengths[going] > depth + 1]
        children = np.concatenate([np.zeros(0, np.int64), *self._levels])
        firsts = _fan_firsts(children)
        fans, bits = children[firsts], np.uint64(1) << (children & BIT_MASK).astype(np.uint64)
        self.nodes = literals >> 1
        self.tables: dict[str, Array] = {
            "fan_starts": starts_of(fans >> 32, size),
            "fan_literals": (fans & 0xFFFFFFFF).astype(np.int32) >> WORD_SHIFT,
            "fan_masks": np.bitwise_or.reduceat(bits, firsts).view(np.int64),
            "fan_children": firsts.astype(np.int32) + 1,
            "leaf_starts": starts_of(ends, size),
            "leaves": np.argsort(ends, kind="stable").astype(np.int32),
        }

    def cost(self, truths: Array) -> float:
        reached, first, total = np.array([~np.uint64(0)]), 0, 0.0
        for level in self._levels:
            tested = reached[(level >> 32) - first]
            first += len(reached)
            fan_literals = (level & 0xFFFFFFFF) >> WORD_SHIFT
            nodes = fan_literals >> 1 << WORD_SHIFT | level & BIT_MASK
            reached = tested & _holding(truths, nodes << 1 | fan_literals & 1)
            total += TREE_TEST * np.bitwise_count(tested[_fan_firsts(level)]).sum()
            total += TREE_VISIT * np.bitwise_count(reached).sum()
        changes = np.bitwise_or.reduce(truths ^ truths >> np.uint64(1)) & EVERY_OTHER_BIT
        return total / SAMPLED_STATES * int(changes).bit_count() / (SAMPLED_STATES // 2)


def _fan_firsts(children: Array) -> Array:
    return np.flatnonzero(np.diff(children >> WORD_SHIFT, prepend=-1))


def _toggle(lines: Array, rows: Array, actions: Array) -> None:
    """Changes each action's bit, in the row of `lines` that goes with it."""
    bits = np.uint64(1) << (actions & BIT_MASK).astype(np.uint64)
    np.bitwise_xor.at(lines.reshape(-1), rows * LINE_WORDS + (actions >> WORD_SHIFT) % LINE_WORDS, bits)


def _masks(actions: Array, starts: Array) -> tuple[Array, Array]:
    """The distinct masks of these runs of actions, and each run's number among them.

    Most masks recur, since actions are in the order of their arguments. Unshared, they could take 64 bytes a need.
    """
    known: dict[Any, int] = defaultdict(count().__next__)
    numbers = np.empty(len(starts) - 1, np.int32)
    for first, stop in pairwise((*range(0, len(numbers), MASKS_AT_ONCE), len(numbers))):
        lines = np.zeros((stop - first, LINE_WORDS), np.uint64)
        rows = np.arange(len(lines)).repeat(np.diff(starts[first : stop + 1]))
        _toggle(lines, rows, actions[starts[first] : starts[stop]])
        numbers[first:stop] = list(map(known.__getitem__, lines.view(LINE).ravel().tolist()))
    masks = aligned_bytes(len(known) * LINE.itemsize)
    masks[:] = np.frombuffer(b"".join(known), np.uint8)
    return masks.view(LINE), numbers


def _holding(truths: Array, literals: Array) -> Array:
    holding: Array = np.where(literals & 1, ~truths[literals >> 1], truths[literals >> 1])
    return holding
