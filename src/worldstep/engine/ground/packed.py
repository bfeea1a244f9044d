"""States as the ground executor saves them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from worldstep.engine.core.vocabulary import Vocabulary
from worldstep.engine.ground.program import GroundProgram
from worldstep.engine.state import State


class PackedState(State):
    """See `GroundProgram` for `totals` and `body`. Most states are never read, so they are unpacked only then.

    Whoever makes one fills its slots in, which is faster than an `__init__`.
    """

    __slots__ = ("body", "program", "totals")
    program: GroundProgram
    totals: bytes
    body: bytes

    if TYPE_CHECKING:

        def __init__(self) -> None: ...

    else:
        __init__ = object.__init__

    @property
    def vocabulary(self) -> Vocabulary:
        return self.program.vocabulary

    @property
    def atoms(self) -> frozenset[int]:
        try:
            return self._atoms
        except AttributeError:
            self._atoms = self.program.atoms_in(self.body)
            return self._atoms

    @property
    def values(self) -> Mapping[int, float]:
        try:
            return self._values
        except AttributeError:
            self._values = self.program.values_in(self.totals, self.body)
            return self._values

    def __eq__(self, other: object) -> bool:
        if type(other) is PackedState and other.program is self.program:
            return self.body == other.body
        return super().__eq__(other)

    def __hash__(self) -> int:
        return self._hash or super().__hash__()


def saved_state(program: GroundProgram, saved: bytes) -> PackedState:
    """From a copy of `GroundExecutor.head`."""
    state = PackedState()
    state.program = program
    state._hash, state.totals, state.body = program.state_format.unpack(saved)
    return state


def packed(program: GroundProgram, state: State) -> PackedState | None:
    """The same state in this program's form. None if the program cannot represent it."""
    if type(state) is PackedState and state.program is program:
        return state
    if not program.can_represent(state.atoms, state.values):
        return None
    same = PackedState()
    same._hash = None
    same.program, (same.totals, same.body) = program, program.pack(state.atoms, state.values)
    return same
