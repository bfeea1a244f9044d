"""States as the ground executor saves them."""

from array import array
from math import nan
from typing import TYPE_CHECKING, Any

import numpy as np

from worldstep.engine.state import State

if TYPE_CHECKING:
    from worldstep.engine.ground.program import GroundProgram


class PackedState(State):
    """A byte for each atom and a double for each fluent. Most are never read, so they are unpacked only then."""

    __slots__ = ("numbers", "program", "truths")

    def __init__(self, program: "GroundProgram", truths: bytes, numbers: bytes) -> None:
        self.vocabulary = program.vocabulary
        self.program = program
        self.truths = truths
        self.numbers = numbers
        self._identity = None

    @classmethod
    def of(cls, program: "GroundProgram", state: State) -> "PackedState | None":
        """None if the program cannot hold the state."""
        if not program.knows(state.atoms, state.values):
            return None
        truths, nodes = bytearray(len(program.atom_keys)), program.atom_nodes
        for key in state.atoms:
            truths[nodes[key]] = 1
        return cls(
            program, bytes(truths), array("d", [state.values.get(key, nan) for key in program.fluents]).tobytes()
        )

    def __getattr__(self, name: str) -> Any:
        """Reached only while the slot is empty."""
        if name == "atoms":
            keys = self.program.atom_keys
            self.atoms = frozenset([keys[node] for node in np.frombuffer(self.truths, np.bool_).nonzero()[0].tolist()])
            return self.atoms
        if name == "values":
            self.values = self.program.defined_values(array("d", self.numbers))
            return self.values
        raise AttributeError(name)
