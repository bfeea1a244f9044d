"""Turns a network into the flat tables that the kernels read. `layout` says what each one is."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldstep.engine.core import Core
from worldstep.engine.ground.layout import CONSTANT, END, FLUENT, OPERATOR, OPERATORS, PLANES, TESTS, Kind, Slot
from worldstep.engine.ground.network import ALWAYS, Comparison, GroundExpression, Network, Op

Array = NDArray[Any]


class Packing:
    """Consumes the network's long columns as it goes, to keep the peak of memory low."""

    def __init__(self, core: Core, network: Network) -> None:
        self.tables: dict[Slot, Array] = {}
        self._network = network
        atom_count = len(network.atoms)
        # Each node's inputs: none for an atom, unless it is derived.
        self._inputs: list[Sequence[int]] = [*[()] * (atom_count + 1), *network.nodes]  # type: ignore[list-item]
        self.first_switch = len(self._inputs)
        self.switch_count = self._define_derived(core)
        needy, needed = self._fit_needs()
        self.node_count = len(self._inputs)
        self.word_count = -(-len(network.actions) // 64)
        self.planes = self._pack_planes(needy, needed)
        fluents_read = self._pack_expressions()
        self.missing = self._pack_circuit(np.unique(needed >> 1).tolist(), fluents_read)
        self._pack_code()

    def _define_derived(self, core: Core) -> int:
        """Makes each derived atom a gate. Gives the number of switches that this takes."""
        network = self._network
        for node, literal in network.definitions.items():
            self._inputs[node] = (literal,)
        for stratum in core.strata:
            if stratum.recursive:
                spans = [core.atom_keys.spans[predicate] for predicate in stratum.predicates]
                for node, literal in network.definitions.items():
                    if any(network.atoms[node - 1] in span for span in spans):
                        self._inputs[node] = (literal, 2 * len(self._inputs))
                self._inputs.append(())
        return len(self._inputs) - self.first_switch

    def _fit_needs(self) -> tuple[Array, Array]:
        """Each action's needs, in order of action. Those past the last plane are put behind one gate."""
        needy, needed = np.array(self._network.needy, np.int32), np.array(self._network.needed, np.int32)
        del self._network.needy[:], self._network.needed[:]
        open_needs = np.flatnonzero(needed != ALWAYS)
        order = open_needs[np.argsort(needy[open_needs], kind="stable")]
        needy, needed = needy[order], needed[order]
        starts = _starts(needy, len(self._network.actions))
        gates: dict[tuple[int, ...], int] = {}
        for action in np.flatnonzero(np.diff(starts) > PLANES).tolist():
            last = starts[action] + PLANES - 1
            inputs = tuple(needed[last : starts[action + 1]].tolist())
            needed[last] = 2 * gates.setdefault(inputs, len(self._inputs) + len(gates))
        self._inputs += gates
        kept = np.arange(len(needy), dtype=np.int32) - starts[needy] < PLANES
        return needy[kept], needed[kept]

    def _pack_planes(self, needy: Array, needed: Array) -> Array:
        """Gives the planes as they are while every node is false."""
        count = len(self._network.actions)
        words = (needy >> 6) * PLANES + np.arange(len(needy), dtype=np.int32) - _starts(needy, count)[needy]
        bits = np.uint64(1) << (needy & 63).astype(np.uint64)
        planes = np.full(self.word_count * PLANES, ~np.uint64(0))
        if count % 64:
            planes[-PLANES:] = (1 << count % 64) - 1
        positive = needed & 1 == 0
        np.bitwise_xor.at(planes, words[positive], bits[positive])
        pairs = (needed >> 1).astype(np.int64) << 32 | words
        order = np.argsort(pairs)
        pairs = pairs[order]
        firsts = np.flatnonzero(np.diff(pairs, prepend=-1))
        self.tables[Slot.PLANE_STARTS] = _starts(pairs[firsts] >> 32, self.node_count)
        self.tables[Slot.PLANE_WORDS] = (pairs[firsts] & 0xFFFFFFFF).astype(np.int32)
        self.tables[Slot.PLANE_MASKS] = np.bitwise_or.reduceat(bits[order], firsts)
        return planes

    def _pack_expressions(self) -> list[set[int]]:
        """Gives the fluents that each expression reads."""
        constants: list[float] = []

        def postfix(expression: GroundExpression) -> list[int]:
            if isinstance(expression, float):
                constants.append(expression)
                return [4 * (len(constants) - 1) + CONSTANT]
            first, *operands = expression
            if isinstance(first, int):
                return [4 * first + FLUENT]
            terms = postfix(operands[0])  # type: ignore[arg-type]
            for operand in operands[1:]:
                terms += (*postfix(operand), 4 * OPERATORS.index(first) + OPERATOR)  # type: ignore[arg-type]
            return terms

        programs = list(map(postfix, self._network.expressions))
        self.longest_expression = max(map(len, programs), default=0)
        self.tables[Slot.TERM_STARTS], self.tables[Slot.TERMS] = _flatten(programs)
        self.tables[Slot.CONSTANTS] = np.array(constants, np.float64)
        return [{term >> 2 for term in terms if term & 3 == FLUENT} for terms in programs]

    def _pack_circuit(self, needed_nodes: list[int], fluents_read: list[set[int]]) -> Array:
        """Gives each gate's number of false inputs while every node is false."""
        network, inputs = self._network, self._inputs
        watched = {*needed_nodes, *network.definitions, network.solved >> 1}
        pending = list(watched)
        while pending:
            if not isinstance(gate := inputs[pending.pop()], Comparison):
                pending += (fresh := {literal >> 1 for literal in gate} - watched)
                watched |= fresh
        kinds = np.zeros(self.node_count, np.int8)
        readers: list[list[int]] = [[] for _ in network.fluents]
        for node, definition in enumerate(network.nodes, len(network.atoms) + 1):
            if isinstance(definition, Comparison):
                kinds[node] = Kind.WATCHED_COMPARISON if node in watched else Kind.LAZY_COMPARISON
                inputs[node] = (TESTS.index(definition.test), definition.expression)
                for fluent in fluents_read[definition.expression] if node in watched else ():
                    readers[fluent].append(node)
            elif node not in watched:
                kinds[node] = Kind.LAZY_GATE
        starts, literals = self.tables[Slot.INPUT_STARTS], self.tables[Slot.INPUTS] = _flatten(inputs)
        gates = np.repeat(np.arange(self.node_count, dtype=np.int32), np.diff(starts))
        kept = kinds[gates] == Kind.KEPT
        gates, literals = gates[kept], literals[kept]
        self.tables[Slot.KINDS] = kinds
        self.tables[Slot.WATCHER_STARTS] = _starts(literals >> 1, self.node_count)
        self.tables[Slot.WATCHERS] = (2 * gates + (literals & 1))[np.argsort(literals >> 1, kind="stable")]
        self.tables[Slot.READER_STARTS], self.tables[Slot.READERS] = _flatten(readers)
        return np.bincount(gates[literals & 1 == 0], minlength=self.node_count).astype(np.int32)

    def _pack_code(self) -> None:
        network = self._network
        owners, ops, firsts, seconds = (
            np.frombuffer(column, np.int32) for column in (network.owners, network.ops, network.firsts, network.seconds)
        )
        kept = np.flatnonzero((ops > Op.ADD) | (firsts > 0)).astype(np.int32)
        kept = kept[np.argsort(owners[kept], kind="stable")]
        places = np.arange(len(kept), dtype=np.int32) + owners[kept]  # each earlier block adds its END
        code = np.full((len(kept) + network.block_count, 3), END, np.int32)
        for index, column in enumerate((ops, firsts, seconds)):
            code[places, index] = column[kept]
        self.tables[Slot.CODE] = code
        self.tables[Slot.BLOCK_STARTS] = _starts(owners[kept], network.block_count) + np.arange(
            network.block_count + 1, dtype=np.int32
        )
        writes = np.bincount(owners[(ops == Op.ASSIGN) | (ops == Op.INCREASE)], minlength=network.block_count)
        actions = len(network.actions)
        self.most_writes = int(writes[:actions].max(initial=0) + writes[actions:].sum())
        self.tables[Slot.SALTS] = np.array(network.salts, np.uint64)
        self.tables[Slot.ODDS] = np.array(network.odds, np.int32)
        self.tables[Slot.THRESHOLD_STARTS], self.tables[Slot.THRESHOLDS] = _flatten(network.thresholds, np.float64)


def _starts(owners: Array, count: int) -> Array:
    """Where each owner's entries start, once they are sorted by owner."""
    return np.concatenate(([0], np.cumsum(np.bincount(owners, minlength=count)))).astype(np.int32)


def _flatten(rows: Iterable[Sequence[float]], item: type = np.int32) -> tuple[Array, Array]:
    rows = list(rows)
    starts = np.concatenate(([0], np.cumsum(np.fromiter(map(len, rows), np.int64, len(rows))))).astype(np.int32)
    return starts, np.fromiter(chain.from_iterable(rows), item, starts[-1])
