"""One state of a ground task, stepped by the kernels.

A step takes a fraction of a microsecond, so the methods that searches and walks call avoid every lookup they can.
They call a function in a slot through a local variable, since Python speeds `self.f()` up only for methods.
"""

from array import array
from collections.abc import Collection, Iterable, Sequence
from math import nan
from operator import itemgetter
from typing import Any, Self

import numpy as np

from worldstep.engine.executor import Lookahead
from worldstep.engine.ground.kernels.arrays import Array, aligned_bytes
from worldstep.engine.ground.kernels.entry import REFUSED, Request, load_walk
from worldstep.engine.ground.kernels.layout import Column, Handle, Machine
from worldstep.engine.ground.kernels.lookahead import EVERY_LISTED, NO_ROOM
from worldstep.engine.ground.packed import PackedState, packed
from worldstep.engine.ground.program import GroundProgram
from worldstep.engine.ground.threads import core_count, spread
from worldstep.engine.items import Action
from worldstep.engine.listing import LONGEST_SHORT_LISTING, Listing, ListingTooLongError, ShortListing
from worldstep.engine.state import Outcome, State

FIRST_LISTING_ROOM = 256
FIRST_OUTCOME_ROOM = 4
MOST_OUTCOME_BYTES = 1 << 26
# Handing rollouts to another thread costs about as much as this many steps.
STEPS_WORTH_A_THREAD = 5_000
# Two rollouts that take turns gain nothing if their states crowd each other out of the processor's cache.
MOST_PAIRED_BYTES = 1 << 16

# Reading a member of an enumeration takes as long as a tenth of a step.
_OUTCOMES, _LOAD = int(Request.OUTCOMES), int(Request.LOAD)
_START, _HOLDS, _PERCEIVE = int(Request.START), int(Request.HOLDS), int(Request.PERCEIVE)
_STEPS, _EPISODE_KEY, _SIGNAL_COUNT = (Machine.FIELDS[name].slot for name in ("steps", "episode_key", "signal_count"))
_PROBABILITY, _ACTION = itemgetter(int(Column.PROBABILITY)), itemgetter(int(Column.ACTION))
_new_tuple: Any = tuple.__new__  # twice as fast as a named tuple's own constructor


class GroundExecutor(Lookahead):
    """An `Executor`. It starts in the problem's `:init`, before any draw, until `start` or `load` is called."""

    __slots__ = (
        "_counters",
        "_most_outcomes",
        "_outcome_bytes",
        "_outcomes",
        "_perceived",
        "_read_outcome",
        "_read_rows",
        "_read_state",
        "_serve",
        "_values",
        "_wanted",
        "_write_packed",
        "actions",
        "address",
        "handle",
        "head",
        "listing",
        "listing_room",
        "memory",
        "numbers",
        "program",
        "scratch",
        "short_listing",
        "short_status",
        "status",
        "step_kernel",
    )

    def __init__(self, program: GroundProgram) -> None:
        machine = program.machine
        self.program = program
        self.actions, self.numbers = program.actions, program.numbers
        self._serve, self.step_kernel, self.short_listing = program.serve, program.step, program.short_listing
        # A status below `short_status` means that `short_listing` can be called. It picks from a list of every action.
        longest = min(LONGEST_SHORT_LISTING, program.limits.listed_actions) if type(self.actions) is list else -1
        self.short_status = 2 * (longest + 1)
        self._read_state, self._read_outcome = program.state_format.unpack_from, program.outcome_format.unpack_from
        self._read_rows, self._write_packed = program.outcome_format.iter_unpack, program.packed_format.pack_into
        # One allocation, since forks make executors by the thousand.
        block = aligned_bytes(program.state_bytes + program.scratch_bytes)
        self.memory, self.scratch = block[: program.state_bytes].view(np.int64), block[program.state_bytes :]
        self.memory[:] = program.template
        state, scratch, address = block.data, self.scratch.data, block.ctypes.data
        self._counters: memoryview[int] = state.cast("Q")
        self.head = state[: program.state_format.size]  # all that `saved_state` reads
        self._values: Any = state[machine.offset("values") :].cast("d")[: len(program.fluents)]
        self._wanted = scratch[machine.offset("wanted") :]
        self._perceived = scratch[machine.offset("perceived") :].cast("i")
        self.handle = Handle(program=machine.address, state=address, scratch=address + program.state_bytes)
        self.handle.actions, self.handle.listing_class = id(self.actions), id(ShortListing)
        self.address = self.handle.address
        self._outcomes = memoryview(b"")
        self._outcome_bytes, self._most_outcomes = program.outcome_format.size, program.limits.successors
        self.make_listing_room(FIRST_LISTING_ROOM)
        self.status = 0  # the kernel's last answer: twice the number of listed actions, plus 1 if solved

    @property
    def steps(self) -> int:
        return self._counters[_STEPS]

    def start(self, episode_key: int) -> None:
        self._counters[_EPISODE_KEY] = episode_key
        self.status = self._serve(self.address, _START, 0)

    def load(self, state: State, episode_key: int, steps: int) -> bool:
        if not self.go_to(state) and not ((same := packed(self.program, state)) and self.go_to(same)):
            return False
        self._counters[_STEPS], self._counters[_EPISODE_KEY] = steps, episode_key
        return True

    def go_to(self, state: State) -> bool:
        if type(state) is not PackedState or state.program is not self.program:
            return False
        write, serve = self._write_packed, self._serve
        write(self._wanted, 0, state.totals, state.body)
        self.status = serve(self.address, _LOAD, 0)
        return True

    def set_value(self, key: int, value: float) -> None:
        _, totals, body = self._read_state(self._counters)
        self._write_packed(self._wanted, 0, totals, body)
        self._wanted.cast("d")[self.program.fluents[key]] = value + 0.0 if value == value else nan
        self.status = self._serve(self.address, _LOAD, self._counters[_SIGNAL_COUNT])

    def state(self) -> PackedState:
        state, read = PackedState(), self._read_state
        state.program = self.program
        state._hash, state.totals, state.body = read(self._counters)
        return state

    def copy(self, episode_key: int) -> Self:
        twin = type(self)(self.program)
        twin.memory[:] = self.memory
        twin._counters[_EPISODE_KEY] = episode_key
        twin.refresh()
        return twin

    def refresh(self) -> None:
        """To be called after writing to `memory`."""
        self.status = self._serve(self.address, Request.LIST.value, 0)

    def step(self, action: Action) -> bool:
        number, step = self.program.number_of(action), self.step_kernel
        if number is None or (status := step(self.address, number)) == REFUSED:
            return False
        self.status = status
        return True

    def applicable(self, most: int) -> Listing:
        count = self.status >> 1
        if count > most:
            raise ListingTooLongError
        if count > self.listing_room:
            self.make_listing_room(2 * count)
            self.refresh()
        listing = Listing()
        listing.numbers = self.listing[:count]
        listing.actions = self.actions
        return listing

    def listed_keys(self, most: int) -> list[int]:
        return list(map(self.program.action_keys.__getitem__, self.applicable(most).numbers))

    def solved(self) -> bool:
        return self.status & 1 == 1

    def goals(self) -> Sequence[bool]:
        return [self._serve(self.address, _HOLDS, literal) == 1 for literal in self.program.goals]

    def signals(self) -> Sequence[int]:
        count = self._counters[_SIGNAL_COUNT]
        return self.program.machine.section(self.memory, "signals")[:count].tolist() if count else ()

    def set_signals(self, signals: Sequence[int]) -> None:
        """Takes over those of a step that another executor made."""
        self.program.machine.section(self.memory, "signals")[: len(signals)] = signals
        self._counters[_SIGNAL_COUNT] = len(signals)

    def visible_atoms(self) -> Collection[int]:
        keys = self.program.atom_keys
        return [keys[node] for node in self._perceived[: self._serve(self.address, _PERCEIVE, 0)].tolist()]

    def values(self) -> dict[int, float]:
        return self.program.defined_values(self._values)

    def value(self, key: int) -> float:
        value: float = self._values[self.program.fluents[key]]
        return value

    def successors(self, action: Action) -> list[Outcome] | None:
        serve, read = self._serve, self._read_outcome
        try:
            number = self.numbers[action]
        except KeyError:
            if (found := self.program.number_of(action)) is None:
                return None
            number = found
        count = serve(self.address, _OUTCOMES, number)
        if count == 1:  # as `_read_outcomes`, without the cost of a call and a loop
            state = PackedState()
            state.program = self.program
            chance, cost, reward, state._hash, solved, _, state.totals, state.body = read(self._outcomes)
            return [_new_tuple(Outcome, (chance, state, cost, reward, solved))]
        if not 0 < count <= self._most_outcomes and (count := self._ask_again(number, count)) < 0:
            return None
        outcomes = self._read_outcomes(count)
        if count > 2 or outcomes[0][0] < outcomes[-1][0]:
            outcomes.sort(key=_PROBABILITY, reverse=True)
        return outcomes

    def expand(self, most: int) -> list[tuple[Action, Outcome]] | None:
        if (listed := self.status >> 1) > most or listed > self.listing_room:
            self.applicable(most)  # raises, or makes room
        count = self._serve(self.address, _OUTCOMES, EVERY_LISTED)
        if not 0 <= count <= self._most_outcomes and (count := self._ask_again(EVERY_LISTED, count)) < 0:
            return None
        rows: Iterable[tuple[Any, ...]] = self._read_rows(self._outcomes[: count * self._outcome_bytes])
        if count > listed:
            rows = sorted(rows, key=_PROBABILITY, reverse=True)
            rows.sort(key=_ACTION)
        program, actions, pairs = self.program, self.actions, []
        for row in rows:
            state = PackedState()
            state.program = program
            chance, cost, reward, state._hash, solved, number, state.totals, state.body = row
            pairs.append((actions[number], _new_tuple(Outcome, (chance, state, cost, reward, solved))))
        return pairs

    def walk(self, key: int, horizon: int, first: int, out: Array, threads: int | None) -> None:
        program, walk = self.program, load_walk()
        paired = program.state_bytes <= MOST_PAIRED_BYTES

        def work(_: int, begin: int, end: int) -> None:
            states, scratch = program.new_states(1 + paired), program.new_scratch()
            state = states.ctypes.data
            addresses = (
                program.machine.address,
                state,
                state + program.state_bytes if paired else 0,
                scratch.ctypes.data,
            )
            walk(*addresses, self.memory, key, horizon, first + begin, out[begin:end])

        spread(work, len(out), min(threads or core_count(), len(out), len(out) * horizon // STEPS_WORTH_A_THREAD))

    def make_listing_room(self, count: int) -> None:
        self.listing = array("i", (0,)) * count  # quicker to slice than a NumPy array
        self.listing_room = count
        self.handle.listing, self.handle.listing_room = np.frombuffer(self.listing, np.int32), count

    def make_outcome_room(self, count: int) -> None:
        room = 1 << (count - 1).bit_length()
        rows = np.empty((room, Column.PACKED + self.program.machine.packed_words), np.int64)
        self.handle.update(outcomes=rows, outcome_index=np.zeros(2 * room, np.int32), outcome_room=room)
        self._outcomes = rows.data.cast("B")

    def double_outcome_room(self) -> bool:
        """False, with nothing changed, once there is room for more outcomes than the kernel should be asked for."""
        room = self.handle.outcome_room
        if room > self.program.limits.successors or len(self._outcomes) > MOST_OUTCOME_BYTES:
            return False
        self.make_outcome_room(max(2 * room, FIRST_OUTCOME_ROOM))
        return True

    def _ask_again(self, action: int, count: int) -> int:
        """For as long as `Request.OUTCOMES` needs more room. Gives the number of outcomes, or -1 to decline."""
        while count == NO_ROOM and self.double_outcome_room():
            count = self._serve(self.address, _OUTCOMES, action)
        return count if 0 <= count <= self._most_outcomes else -1

    def _read_outcomes(self, count: int) -> list[Outcome]:
        program, outcomes = self.program, []
        for row in self._read_rows(self._outcomes[: count * self._outcome_bytes]):
            state = PackedState()
            state.program = program
            chance, cost, reward, state._hash, solved, _, state.totals, state.body = row
            outcomes.append(_new_tuple(Outcome, (chance, state, cost, reward, solved)))
        return outcomes
