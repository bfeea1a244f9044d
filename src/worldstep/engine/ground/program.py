"""A ground task in memory, which all of its executors, batches and rollouts share."""

from array import array
from collections.abc import Callable, Iterable, Mapping
from math import nan
from struct import Struct
from typing import Any

import numpy as np

from worldstep.engine.core.memo import MOST_ENTRIES, Memo
from worldstep.engine.core.vocabulary import Vocabulary
from worldstep.engine.ground.build.network import ALWAYS, NEVER, Network
from worldstep.engine.ground.kernels.arrays import Array, aligned_bytes, starts_of
from worldstep.engine.ground.kernels.entry import Request, load_serve, load_short_listing, load_step
from worldstep.engine.ground.kernels.instructions import Instructions
from worldstep.engine.ground.kernels.layout import (
    LINE_BITS,
    LINE_WORDS,
    NO_BLOCK,
    WORD_BITS,
    WORD_SHIFT,
    Column,
    Handle,
    Machine,
    Upkeep,
)
from worldstep.engine.ground.kernels.matchers import Planes, Tree
from worldstep.engine.ground.kernels.records import WORD_BYTES, Home
from worldstep.engine.ground.kernels.wiring import Wiring
from worldstep.engine.hashing import HASH_MASK, KEY_MODULUS, key_weight
from worldstep.engine.items import Action
from worldstep.engine.listing import ShortListing
from worldstep.limits import Limits

FEW_ACTIONS = 20_000
# How `struct` reads each word of an outcome's row. Python has no use for its place.
_COLUMN_FORMATS = {
    Column.PROBABILITY: "d",
    Column.COST: "d",
    Column.REWARD: "d",
    Column.SOLVED: "?7x",
    Column.PLACE: "8x",
}


class GroundProgram:
    """The tables that the kernels read, and the ways between their numbers and the core's keys.

    A packed state is two strings of bytes. Its `totals` are the tallies, as doubles. Its `body`, which is all that
    tells states apart, is a double for each other fluent and then a bit for each atom.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        limits: Limits,
        network: Network,
        instructions: Instructions,
        matcher: Planes | Tree,
    ) -> None:
        core = self.core = vocabulary.core
        self.vocabulary = vocabulary
        self.limits = limits
        self.action_keys = network.actions
        self.atom_keys = [-1, *network.atoms]  # by node
        self.atom_nodes = {key: node for node, key in enumerate(network.atoms, 1)}
        self.fluents = network.fluents
        self.goals = network.goals
        self.actions: list[Action] | Memo[int, Action] = Memo(self._action)
        self.numbers: dict[Action, int] = {}  # those met so far. A plain dictionary is quicker to read than a `Memo`
        self.serve, self.step = load_serve(), load_step()
        self.short_listing: Callable[[int], ShortListing] = load_short_listing()

        wiring = Wiring(network, matcher, instructions.fluents_read, any(each.recursive for each in core.strata))
        machine = self.machine = Machine(**instructions.tables, **matcher.tables, **wiring.tables)
        self._set_numbers(network, instructions, matcher, wiring)
        self._set_tables(network, matcher)
        self._lay_out()
        self.totals_bytes = WORD_BYTES * machine.tally_count
        self.body_bytes = WORD_BYTES * machine.packed_words - self.totals_bytes
        packed = f"{self.totals_bytes}s{self.body_bytes}s"
        between = machine.offset("packed") - machine.offset("hash") - WORD_BYTES
        self.packed_format = Struct(packed)
        self.state_format = Struct(f"={machine.offset('hash')}xq{between}x{packed}")  # hash, totals, body
        columns = "".join(_COLUMN_FORMATS.get(column, "q") for column in Column if column < Column.PACKED)
        self.outcome_format = Struct(f"={columns}{packed}")
        self._build_template(matcher.initial, wiring.false_inputs)

    def list_actions(self) -> None:
        """Makes every `Action` now, unless they are very many. A list is quicker to read than a `Memo`."""
        if len(self.action_keys) <= FEW_ACTIONS:
            self.actions = list(map(self._action, range(len(self.action_keys))))

    def number_of(self, action: Action) -> int | None:
        """None for an action that can never be applicable."""
        number = self.numbers.get(action)
        if number is None and (number := self.vocabulary.place_among(self.action_keys, action)) is not None:
            self._note(action, number)
        return number

    def can_represent(self, atoms: frozenset[int], values: Mapping[int, float]) -> bool:
        """Whether a state can be packed. Any can that the task reaches from its own start."""
        return self.atom_nodes.keys() >= atoms and self.fluents.keys() >= values.keys()

    def pack(self, atoms: Iterable[int], values: Mapping[int, float]) -> tuple[bytes, bytes]:
        """The totals and the body of a state that this program can represent."""
        numbers = [value + 0.0 if (value := values.get(key, nan)) == value else nan for key in self.fluents]
        truths = np.zeros(WORD_BITS * (self.machine.packed_words - len(numbers)), np.bool_)
        truths[list(map(self.atom_nodes.__getitem__, atoms))] = True
        packed = array("d", numbers).tobytes() + np.packbits(truths, bitorder="little").tobytes()
        return packed[: self.totals_bytes], packed[self.totals_bytes :]

    def atoms_in(self, body: bytes) -> frozenset[int]:
        bits = np.frombuffer(body, np.uint8, offset=WORD_BYTES * len(self.fluents) - self.totals_bytes)
        nodes = np.unpackbits(bits, bitorder="little").view(np.bool_).nonzero()[0]
        return frozenset(map(self.atom_keys.__getitem__, nodes.tolist()))

    def values_in(self, totals: bytes, body: bytes) -> dict[int, float]:
        return self.defined_values(array("d", totals + body[: WORD_BYTES * len(self.fluents) - len(totals)]))

    def defined_values(self, numbers: Iterable[float]) -> dict[int, float]:
        """By key, from a number for each fluent."""
        return {key: value for key, value in zip(self.fluents, numbers, strict=True) if value == value}

    def new_states(self, count: int) -> Array:
        """Rows of words, each a state."""
        return aligned_bytes(count * self.state_bytes).view(np.int64).reshape(count, -1)

    def new_scratch(self) -> Array:
        return aligned_bytes(self.scratch_bytes)

    def _action(self, number: int) -> Action:
        """An action that is read from a listing is likely to be taken, so its number is noted while it is at hand."""
        action = self.vocabulary.action(self.action_keys[number])
        self._note(action, number)
        return action

    def _note(self, action: Action, number: int) -> None:
        if len(self.numbers) >= MOST_ENTRIES:
            self.numbers.clear()
        self.numbers[action] = number

    def _set_numbers(
        self, network: Network, instructions: Instructions, matcher: Planes | Tree, wiring: Wiring
    ) -> None:
        core, blocks = self.core, instructions.tables["block_starts"]
        lines = -(-len(network.actions) // LINE_BITS)
        shift = min(lines.bit_length() // 2, WORD_SHIFT)  # a group's lines must fit the bits of `Machine.occupied`
        self.machine.update(
            atom_count=len(network.atoms),
            node_count=wiring.node_count,
            loop_node_count=wiring.loop_node_count,
            fluent_count=len(network.fluents),
            tally_count=len(core.tallies),
            action_count=len(network.actions),
            block_count=network.block_count,
            branch_count=len(matcher.tables["fan_starts"]) if isinstance(matcher, Tree) else 0,
            plane_count=matcher.plane_count,
            line_count=lines,
            group_shift=shift,
            group_count=-(-lines >> shift),
            queue_mask=(1 << wiring.node_count.bit_length()) - 1,
            signal_room=len(core.signals),
            most_writes=instructions.most_writes,
            longest_expression=instructions.longest_expression,
            packed_words=len(network.fluents) + (len(network.atoms) >> WORD_SHIFT) + 1,
            solved=network.solved,
            start_block=network.start,
            after_block=network.after if blocks[network.after + 1] - blocks[network.after] > 1 else NO_BLOCK,
            cost_fluent=network.fluents[core.cost_key],
            reward_fluent=network.fluents[core.reward_key],
            counts_cost=core.counts_cost,
            random=len(instructions.tables["salts"]) > 0,
            lookahead_upkeep=Upkeep.CIRCUIT if network.definitions else Upkeep.ATOMS,
        )

    def _set_tables(self, network: Network, matcher: Planes | Tree) -> None:
        internal = [self.atom_nodes[key] for key in self.vocabulary.internal_atoms if key in self.atom_nodes]
        weights = _weights(self.fluents)
        weights[: len(self.core.tallies)] = 0
        self.machine.update(
            plane_starts=starts_of(
                matcher.nodes[: None if isinstance(matcher, Planes) else 0], self.machine.node_count
            ),
            allowed=_table(len(network.actions), NEVER, network.allowed),
            visible=_table(len(self.atom_keys), ALWAYS, network.visible | dict.fromkeys([0, *internal], NEVER)),
            atom_terms=_weights(self.atom_keys) & HASH_MASK,
            fluent_weights=weights,
        )

    def _lay_out(self) -> None:
        machine = self.machine
        self.state_bytes, self.scratch_bytes = machine.lay_out(Home.STATE), machine.lay_out(Home.SCRATCH)
        machine.state_words = self.state_bytes // WORD_BYTES
        machine.overlay("packed", machine.offset("values"), machine.packed_words)
        machine.overlay("listed_lines", machine.offset("listed"), machine.line_count)
        machine.overlay("truth_lines", machine.offset("truth"), -(-machine.node_count // WORD_BITS))
        machine.overlay("whole", 0, machine.state_words)

    def _build_template(self, planes: Array, false_inputs: Array) -> None:
        """Starts from a state in which every node is false, and has the kernel take it to the problem's `:init`."""
        machine, state, scratch = self.machine, self.new_states(1)[0], self.new_scratch()
        machine.section(state, "support")[:] = false_inputs
        machine.section(state, "values")[:] = nan
        if len(planes):
            listed = np.bitwise_and.reduce(planes.reshape(-1, machine.plane_count, LINE_WORDS), axis=1)
            machine.section(state, "planes").view(np.uint64)[:] = planes.ravel()
            machine.section(state, "listed").view(np.uint64)[:] = listed.ravel()
            sizes = machine.section(state, "line_sizes")
            sizes[: len(listed)] = np.bitwise_count(listed).sum(axis=1)
            machine.section(state, "group_sizes")[:] = sizes.reshape(machine.group_count, -1).sum(axis=1)
            machine.section(state, "occupied")[:] = -1
            machine.section(state, "listed_count")[:] = sizes.sum()
        initial = self.pack(self.core.initial_atoms, self.core.initial_values)
        self.packed_format.pack_into(scratch.data, machine.offset("wanted"), *initial)
        handle = Handle(program=machine.address, state=state.ctypes.data, scratch=scratch.ctypes.data)
        self.serve(handle.address, Request.INITIALISE.value, 0)
        self.template = machine.template = state


def _weights(keys: Iterable[int]) -> Array:
    reduced: Any = np.array([key % KEY_MODULUS for key in keys], np.uint64)
    return np.asarray(key_weight(reduced)).view(np.int64)


def _table(size: int, default: int, exceptions: Mapping[int, int]) -> Array:
    table = np.full(size, default, np.int32)
    table[list(exceptions)] = list(exceptions.values())
    return table
