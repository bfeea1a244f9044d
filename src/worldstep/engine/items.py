"""Actions and facts as agents see them."""

from typing import NamedTuple


class Action(NamedTuple):
    name: str
    grounding: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"({' '.join((self.name, *self.grounding))})"


class Fact(NamedTuple):
    """A true atom, or a fluent's value as `Fact("=", (function, *objects, value))`."""

    name: str
    assignment: tuple[str, ...] = ()

    def __str__(self) -> str:
        if self.name == "=":
            return f"(= ({' '.join(self.assignment[:-1])}) {self.assignment[-1]})"
        return f"({' '.join((self.name, *self.assignment))})"


class Goals(NamedTuple):
    """Indices into the problem's goals."""

    reached: tuple[int, ...]
    unreached: tuple[int, ...]


class StepReport(NamedTuple):
    """What one step did to the true state, hidden facts included. A changed value is deleted, then added."""

    added: tuple[Fact, ...]
    deleted: tuple[Fact, ...]
    failures: tuple[int, ...]  # indices into the problem's failure rules
    reveals: tuple[int, ...]  # indices into its reveals, in the order that they fired
