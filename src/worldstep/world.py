"""The world contract, and the defaults of its optional parts."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, Self


class World(Protocol):
    """Something that a step can be taken against.

    Each world also has a class method `new(what)`, and says what it is built from. It may have
    `positions_itself()`, `primary_target()`, `semantic_id_to_label()` and `stop()`: ask through this module's
    functions of the same names, which supply the defaults.

    Always go on with the world that a call returns. An old world kept in a value stays valid, so search can branch
    from it. An old handle of a process or a server raises `StaleWorldError` when stepped.
    """

    def reset(self) -> Self:
        """The world that a fresh episode starts in. Step with no actions to see it."""

    def step(self, actions: Sequence[Any], /) -> tuple[Mapping[str, Any], Mapping[str, Any], Self]:
        """Observations, proprioception and the world after `actions`, which need not apply as a whole."""


def positions_itself(world: object) -> bool:
    """Whether an episode starts with the agent already placed, so that a run must not position it again."""
    return bool(_optional(world, "positions_itself"))


def primary_target(world: object) -> Mapping[str, Any] | None:
    """The object that this episode is about, where the world chose one."""
    target: Mapping[str, Any] | None = _optional(world, "primary_target")
    return target


def semantic_id_to_label(world: object) -> Mapping[int, str]:
    """The name of the object behind each semantic id that a sensor can read."""
    return _optional(world, "semantic_id_to_label") or {}


def stop(world: object) -> None:
    """Closes whatever stands behind the world. Stopping twice is harmless."""
    _optional(world, "stop")


def _optional(world: object, name: str) -> Any:
    method = getattr(world, name, None)
    return None if method is None else method()
