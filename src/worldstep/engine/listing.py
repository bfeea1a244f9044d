"""The list of actions that a simulation hands out."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NoReturn, overload

from worldstep.engine.items import Action, read_action

# Up to this length, a kernel fills a list in less time than a `Listing` takes to make and to read once.
LONGEST_SHORT_LISTING = 32


class _Actions(Iterable[Action]):
    """What a listing does in the same way, whether it is long or short."""

    __slots__ = ()

    def __contains__(self, action: object) -> bool:
        """Takes an action in any form that `step` does."""
        return (read := read_action(action)) is not None and read in iter(self)

    def __eq__(self, other: object) -> bool:
        return list(self) == list(other) if isinstance(other, Listing | list | tuple) else NotImplemented

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __repr__(self) -> str:
        return repr(list(self))

    def __reduce__(self) -> tuple[type[list[Action]], tuple[list[Action]]]:
        return list, (list(self),)

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("a listing cannot be changed: make a copy with `list(actions)`")

    append = clear = extend = insert = pop = remove = reverse = sort = _refuse
    __delitem__ = __iadd__ = __imul__ = __setitem__ = _refuse


class Listing(_Actions, Sequence[Action]):
    """Makes each `Action` only when it is read. Executors fill the two slots in, which is faster than `__init__`."""

    __slots__ = ("actions", "numbers")
    numbers: Sequence[int]
    actions: Mapping[int, Action] | list[Action]

    def __len__(self) -> int:
        return len(self.numbers)

    @overload
    def __getitem__(self, index: int) -> Action: ...

    @overload
    def __getitem__(self, index: slice) -> list[Action]: ...

    def __getitem__(self, index: int | slice) -> Action | list[Action]:
        try:
            return self.actions[self.numbers[index]]  # type: ignore[index]
        except TypeError:  # a slice gives a list or an array, which is no key
            return [self.actions[number] for number in self.numbers[index]]  # type: ignore[union-attr]

    def __iter__(self) -> Iterator[Action]:
        return map(self.actions.__getitem__, self.numbers)


class ShortListing(_Actions, list[Action]):
    """One that a kernel has filled, so that reading it runs no Python."""

    __slots__ = ()
    __iter__ = list.__iter__


class ListingTooLongError(Exception):
    """Stops a listing that has passed the length that its caller allows."""
