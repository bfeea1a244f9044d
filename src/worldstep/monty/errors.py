"""What can go wrong between worldstep and Monty."""

from collections.abc import Iterator
from contextlib import contextmanager

from worldstep.errors import MissingExtraError, WorldstepError


class MontyConfigError(WorldstepError):
    """An experiment's configuration cannot be run."""


@contextmanager
def needs_monty() -> Iterator[None]:
    """Wraps the imports of Monty, which is no extra of ours: worldstep is installed into Monty's environment."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"this needs Monty 0.55 (`{error.name}` is not installed): "
            "install worldstep into Monty's environment and run it from there, as docs/monty.md shows"
        ) from error
