"""One state of a ground task, stepped by the kernels."""

from array import array
from collections.abc import Collection, Mapping, Sequence
from math import nan
from typing import TYPE_CHECKING, Self

from worldstep.engine.ground.kernels import REFUSED, Handle, Request, serve
from worldstep.engine.ground.layout import Head, Slot
from worldstep.engine.items import Action
from worldstep.engine.listing import Listing, ListingTooLongError

if TYPE_CHECKING:
    from worldstep.engine.ground.program import GroundProgram

FIRST_LISTING_ROOM = 256
_START, _ARGUMENT, _STEPS = int(Request.START), int(Handle.ARGUMENT), int(Head.STEPS)


class GroundExecutor:
    __slots__ = (
        "_actions",
        "_address",
        "_handle",
        "_head",
        "_listing",
        "_nodes",
        "_numbers",
        "_scratch",
        "_status",
        "_values",
        "program",
        "state",
    )

    def __init__(self, program: "GroundProgram") -> None:
        self.program = program
        self._actions, self._numbers = program.actions, program.numbers
        self.state, self._scratch = program.new_states(1)[0], program.new_scratch()
        self._head: memoryview[int] = self.state.data.cast("q")
        self._values: memoryview[float] = self.state.data[program.slots[Slot.AT_VALUES] :].cast("d")[
            : len(program.fluents)
        ]
        self._nodes = array("i", (0,)) * len(program.atom_keys)
        self._handle = array("Q", (0,)) * len(Handle)
        self._address = self._handle.buffer_info()[0]
        self._handle[Handle.PROGRAM] = program.address
        self._handle[Handle.STATE] = self.state.ctypes.data
        self._handle[Handle.SCRATCH] = self._scratch.ctypes.data
        self._handle[Handle.NODES] = self._nodes.buffer_info()[0]
        self._make_room(FIRST_LISTING_ROOM)
        self._status = 0  # the kernel's last answer: twice the number of listed actions, plus 1 if solved

    @property
    def steps(self) -> int:
        return self._head[_STEPS]

    def initialise(self) -> None:
        self._status = serve(self._address, Request.INITIALISE.value)

    def start(self, episode_key: int) -> None:
        self._handle[_ARGUMENT] = episode_key
        self._status = serve(self._address, _START)

    def load(self, atoms: frozenset[int], values: Mapping[int, float], episode_key: int, steps: int) -> None:
        self._nodes[: len(atoms)] = array("i", map(self.program.atom_nodes.__getitem__, atoms))
        self._values[:] = array("d", [values.get(key, nan) for key in self.program.fluents])
        self._head[Head.STEPS], self._head[Head.SIGNAL_COUNT] = steps, 0
        self._set_key(episode_key)
        self._handle[_ARGUMENT] = len(atoms)
        self._status = serve(self._address, Request.LOAD.value)

    def copy(self, episode_key: int) -> Self:
        twin = type(self)(self.program)
        twin.state[:] = self.state
        twin._set_key(episode_key)
        twin.refresh()
        return twin

    def refresh(self) -> None:
        """To be called after writing to `state`."""
        self._status = serve(self._address, Request.LIST.value)

    def step(self, action: Action) -> bool:
        number = self._numbers[action]
        if number is None or (status := serve(self._address, number)) == REFUSED:
            return False
        self._status = status
        return True

    def applicable(self, most: int) -> Sequence[Action]:
        count = self._status >> 1
        if count > most:
            raise ListingTooLongError
        if count > len(self._listing):
            self._make_room(2 * count)
            self.refresh()
        listing = Listing()
        listing.numbers = self._listing[:count]
        listing.actions = self._actions
        return listing

    def listed_keys(self, most: int) -> list[int]:
        listing = self.applicable(most)
        assert isinstance(listing, Listing)
        keys = self.program.action_keys
        return [keys[number] for number in listing.numbers]

    def solved(self) -> bool:
        return self._status & 1 == 1

    def goals(self) -> Sequence[bool]:
        return [self._holds(literal) for literal in self.program.goals]

    def signals(self) -> Sequence[int]:
        count = self._head[Head.SIGNAL_COUNT]
        return self.state.data[self.program.slots[Slot.AT_SIGNALS] :].cast("i")[:count].tolist() if count else ()

    def atoms(self) -> frozenset[int]:
        return frozenset(self._atoms(Request.ATOMS))

    def visible_atoms(self) -> Collection[int]:
        return self._atoms(Request.VISIBLE_ATOMS)

    def values(self) -> dict[int, float]:
        return {key: value for key, value in zip(self.program.fluents, self._values, strict=True) if value == value}

    def value(self, key: int) -> float:
        return self._values[self.program.fluents[key]]

    def _atoms(self, request: int) -> list[int]:
        keys = self.program.atom_keys
        return [keys[node] for node in self._nodes[: serve(self._address, request)]]

    def _holds(self, literal: int) -> bool:
        self._handle[_ARGUMENT] = literal
        return bool(serve(self._address, Request.HOLDS))

    def _set_key(self, episode_key: int) -> None:
        self.state.data.cast("Q")[Head.EPISODE_KEY] = episode_key

    def _make_room(self, count: int) -> None:
        self._listing = array("i", (0,)) * count
        self._handle[Handle.LISTING], self._handle[Handle.LISTING_ROOM] = self._listing.buffer_info()
