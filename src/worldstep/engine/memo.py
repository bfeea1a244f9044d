"""A cache that is as fast to read as a dictionary."""

from collections.abc import Callable
from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

MOST_ENTRIES = 1 << 19


class Memo(dict[Key, Value]):
    """Computes what it lacks. When full it starts afresh, so that memory stays flat over a long run.

    None is not kept: it answers a key that makes no sense, which anyone can send, in any size.
    """

    __slots__ = ("_compute",)

    def __init__(self, compute: Callable[[Key], Value]) -> None:
        self._compute = compute

    def __missing__(self, key: Key) -> Value:
        if len(self) >= MOST_ENTRIES:
            self.clear()
        value = self._compute(key)
        if value is not None:
            self[key] = value
        return value
