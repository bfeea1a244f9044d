"""A cache that is as fast to read as a dictionary."""

from collections.abc import Callable
from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

MOST_ENTRIES = 1 << 19


class Memo(dict[Key, Value]):
    """Computes what it lacks. When full it starts afresh, so that memory stays flat over a long run."""

    __slots__ = ("_compute",)

    def __init__(self, compute: Callable[[Key], Value]) -> None:
        self._compute = compute

    def __missing__(self, key: Key) -> Value:
        if len(self) >= MOST_ENTRIES:
            self.clear()
        value = self[key] = self._compute(key)
        return value
