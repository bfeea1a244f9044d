"""A ground task in memory, which all of its executors, batches and rollouts share."""

from bisect import bisect_left
from collections.abc import Mapping
from math import nan

import numpy as np

from worldstep.engine.ground.executor import GroundExecutor
from worldstep.engine.ground.layout import PLANES, Head, Slot
from worldstep.engine.ground.network import ALWAYS, NEVER, Network
from worldstep.engine.ground.packing import Array, Packing
from worldstep.engine.items import Action
from worldstep.engine.memo import Memo
from worldstep.engine.vocabulary import Vocabulary

CACHE_LINE = 64


class GroundProgram:
    def __init__(self, vocabulary: Vocabulary, network: Network) -> None:
        core = self.core = vocabulary.core
        self.vocabulary = vocabulary
        self.action_keys = network.actions
        self.atom_keys = [-1, *network.atoms]  # by node
        self.atom_nodes = {key: node for node, key in enumerate(network.atoms, 1)}
        self.fluents = network.fluents
        self.goals = network.goals
        self.actions: Memo[int, Action] = Memo(lambda number: vocabulary.action(self.action_keys[number]))
        self.numbers: Memo[Action, int | None] = Memo(self._number)

        packing = Packing(core, network)
        self.tables = packing.tables
        self.tables[Slot.ALLOWED] = _table(len(network.actions), NEVER, network.allowed)
        internal = [self.atom_nodes[key] for key in vocabulary.internal_atoms if key in self.atom_nodes]
        never_seen = dict.fromkeys([0, *internal], NEVER)
        self.tables[Slot.VISIBLE] = _table(len(self.atom_keys), ALWAYS, network.visible | never_seen)
        self.slots = np.zeros(len(Slot), np.int64)
        self.address = self.slots.ctypes.data
        self._describe(network, packing)
        self._lay_out(network, packing)
        for slot, table in self.tables.items():
            self.slots[slot] = table.ctypes.data
        self._build_template(packing)

    def executor(self) -> GroundExecutor:
        executor = GroundExecutor(self)
        executor.state[:] = self.tables[Slot.TEMPLATE]
        return executor

    def knows(self, atoms: frozenset[int], values: Mapping[int, float]) -> bool:
        """Whether this program can hold a state. It can hold any that the task reaches from its own start."""
        return self.atom_nodes.keys() >= atoms and self.fluents.keys() >= values.keys()

    def new_states(self, count: int) -> Array:
        """Rows of bytes, each a state."""
        return _aligned(count * self.state_bytes).reshape(count, self.state_bytes)

    def new_scratch(self) -> Array:
        return _aligned(self.scratch_bytes)

    def section(self, state: Array, slot: Slot, item: type, count: int) -> Array:
        return np.frombuffer(state, item, count, self.slots[slot])

    def _describe(self, network: Network, packing: Packing) -> None:
        core, blocks = self.core, self.tables[Slot.BLOCK_STARTS]
        for slot, number in {
            Slot.ATOM_COUNT: len(network.atoms),
            Slot.NODE_COUNT: packing.node_count,
            Slot.ACTION_COUNT: len(network.actions),
            Slot.WORD_COUNT: packing.word_count,
            Slot.GROUP_SHIFT: packing.word_count.bit_length() // 2,
            Slot.QUEUE_MASK: (1 << packing.node_count.bit_length()) - 1,
            Slot.FIRST_SWITCH: packing.first_switch,
            Slot.SWITCH_COUNT: packing.switch_count,
            Slot.SOLVED: network.solved,
            Slot.START: network.start,
            Slot.AFTER: network.after if blocks[network.after + 1] - blocks[network.after] > 1 else -1,
            Slot.COST: network.fluents[core.cost_key],
            Slot.REWARD: network.fluents[core.reward_key],
            Slot.RANDOM: core.random,
        }.items():
            self.slots[slot] = number

    def _lay_out(self, network: Network, packing: Packing) -> None:
        nodes, words = packing.node_count, packing.word_count
        self._group_count = (words >> int(self.slots[Slot.GROUP_SHIFT])) + 1
        self.state_bytes = self._place(
            CACHE_LINE,  # room for the `Head`
            {
                Slot.AT_PLANES: 8 * PLANES * words,
                Slot.AT_LISTED: 8 * words,
                Slot.AT_VALUES: 8 * len(network.fluents),
                Slot.AT_GROUPS: 4 * self._group_count,
                Slot.AT_MISSING: 4 * nodes,
                Slot.AT_SIGNALS: 4 * len(self.core.signals),
                Slot.AT_TRUTH: nodes,
            },
        )
        self.slots[Slot.STATE_WORDS] = self.state_bytes // 8
        self.scratch_bytes = self._place(
            0,
            {
                Slot.AT_WRITE_VALUES: 8 * packing.most_writes,
                Slot.AT_OPERANDS: 8 * packing.longest_expression,
                Slot.AT_WRITE_TARGETS: 4 * packing.most_writes,
                Slot.AT_QUEUE: 4 * (int(self.slots[Slot.QUEUE_MASK]) + 1),
                Slot.AT_TOUCHED: 4 * (len(network.atoms) + 1),
                Slot.AT_RETURNS: 4 * (network.block_count - len(network.actions)),
                Slot.AT_GATE_STACK: 8 * (len(network.nodes) + 1),
                Slot.AT_MARKS: nodes,
            },
        )

    def _place(self, offset: int, sizes: dict[Slot, int]) -> int:
        for slot, size in sizes.items():
            self.slots[slot] = offset
            offset += size + -size % 8
        return offset + -offset % CACHE_LINE

    def _build_template(self, packing: Packing) -> None:
        executor, words = GroundExecutor(self), packing.word_count
        state = self.tables[Slot.TEMPLATE] = executor.state
        self.slots[Slot.TEMPLATE] = state.ctypes.data
        listed = np.bitwise_and.reduce(packing.planes.reshape(words, PLANES), axis=1)
        counts, groups = np.bitwise_count(listed), np.arange(words) >> self.slots[Slot.GROUP_SHIFT]
        self.section(state, Slot.AT_PLANES, np.uint64, PLANES * words)[:] = packing.planes
        self.section(state, Slot.AT_LISTED, np.uint64, words)[:] = listed
        self.section(state, Slot.AT_GROUPS, np.int32, self._group_count)[:] = np.bincount(
            groups, counts, self._group_count
        )
        self.section(state, Slot.AT_MISSING, np.int32, packing.node_count)[:] = packing.missing
        self.section(state, Slot.AT_VALUES, np.float64, len(self.fluents))[:] = nan
        state.view(np.int64)[Head.LISTED_COUNT] = counts.sum()
        executor.initialise()
        executor.load(self.core.initial_atoms, self.core.initial_values, 0, 0)

    def _number(self, action: Action) -> int | None:
        if found := self.vocabulary.find(action):
            key = self.core.action_keys.key(*found)
            number = bisect_left(self.action_keys, key)
            if self.action_keys[number : number + 1] == [key]:
                return number
        return None


def _table(size: int, default: int, exceptions: Mapping[int, int]) -> Array:
    table = np.full(size, default, np.int32)
    table[list(exceptions)] = list(exceptions.values())
    return table


def _aligned(size: int) -> Array:
    """Zeroed bytes that start on a cache line, so that a word's planes share one."""
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    skip = -raw.ctypes.data % CACHE_LINE
    return raw[skip : skip + size]
