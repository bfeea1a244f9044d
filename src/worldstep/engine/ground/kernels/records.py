"""Records: how Python describes memory to a kernel.

A kernel takes a bare address, since each array passed to Numba costs more than a small step does. At that address
lies a record, a row of 64-bit slots. A number takes one slot. An array takes two: where it starts, and its length,
which only the checked mode reads. A record is declared once, as a class whose attributes give each field's place, type
and size, and Python and both kinds of kernel then use those same attributes.
"""

from array import array
from collections.abc import Callable
from enum import Enum, auto
from typing import Any, ClassVar, Protocol, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from worldstep.engine.ground.kernels.arrays import CACHE_LINE, Array

Item = TypeVar("Item")
WORD_BYTES = 8
# A cache line of bits, as one item. A kernel reads it as a whole number that allows only `&` and `^`.
LINE = np.dtype((np.void, CACHE_LINE))


class Pointer(Protocol[Item]):
    """An array as a kernel sees it. Negative indices mean nothing, and every integer is read as 64 bits."""

    def __getitem__(self, index: int) -> Item: ...

    def __setitem__(self, index: int, value: Item) -> None: ...


Integers = Pointer[int]
Floats = Pointer[float]
Lines = Pointer[int]


class Home(Enum):
    """Where a field lies."""

    RECORD = auto()  # a number in the record itself, or an array whose address is there
    STATE = auto()  # the record holds its offset into a state
    SCRATCH = auto()  # the record holds its offset into scratch memory


class Field:
    """`item` is None for a number. `size` works an array's length out from the record's numbers."""

    def __init__(self, home: Home, item: DTypeLike | None, size: Callable[[Any], int] | None = None) -> None:
        self.home = home
        self.item = None if item is None else np.dtype(item)
        self.size = size
        self.name = ""
        self.slot = 0  # in the record; but for a number in a state, in that state

    def __get__(self, record: "Record | None", _: type) -> Any:
        if record is None:
            return self
        return record.slots[self.slot] if self.item is None else record.arrays[self.name]

    def __set__(self, record: "Record", value: Any) -> None:
        if self.item is None:
            record.slots[self.slot] = value
            return
        if self.home is not Home.RECORD or value.dtype != self.item or not value.flags.c_contiguous:
            raise TypeError(f"`{self.name}` cannot be set to this array of {value.dtype}")
        record.arrays[self.name] = value
        record.slots[self.slot], record.slots[self.slot + 1] = value.ctypes.data, value.size


def number() -> Any:
    return Field(Home.RECORD, None)


def table(item: DTypeLike) -> Any:
    """An array of its own, as long as the one that is assigned to it. Until then it is empty."""
    return Field(Home.RECORD, item)


def counter() -> Any:
    """A number at the head of a state."""
    return Field(Home.STATE, None)


def in_state(item: DTypeLike, size: Callable[[Any], int] | None) -> Any:
    """With no `size`, it takes no room, and is laid over other fields by `Record.overlay`."""
    return Field(Home.STATE, item, size)


def in_scratch(item: type, size: Callable[[Any], int]) -> Any:
    return Field(Home.SCRATCH, item, size)


class Record:
    """Keeps the arrays that it points to alive."""

    FIELDS: ClassVar[dict[str, Field]]
    SLOT_COUNT: ClassVar[int]
    COUNTER_COUNT: ClassVar[int]
    READ_ONLY: ClassVar[bool] = False  # no kernel writes its numbers or tables, so they can stay in registers

    def __init_subclass__(cls) -> None:
        cls.FIELDS = {name: field for name, field in vars(cls).items() if isinstance(field, Field)}
        cls.SLOT_COUNT = cls.COUNTER_COUNT = 0
        for name, field in cls.FIELDS.items():
            field.name = name
            if field.home is Home.STATE and field.item is None:
                field.slot = cls.COUNTER_COUNT
                cls.COUNTER_COUNT += 1
            else:
                field.slot = cls.SLOT_COUNT
                cls.SLOT_COUNT += 1 if field.item is None else 2

    def __init__(self, **fields: Any) -> None:
        self.slots = array("q", (0,)) * self.SLOT_COUNT
        self.address = self.slots.buffer_info()[0]
        self.arrays: dict[str, Array] = {}
        self.update(**fields)

    def update(self, **fields: Any) -> None:
        for name, value in fields.items():
            self.FIELDS[name].__set__(self, value)

    def lay_out(self, home: Home) -> int:
        """Places a home's arrays one after another, as declared. Gives its size in bytes: whole cache lines."""
        offset = whole_lines(WORD_BYTES * self.COUNTER_COUNT) if home is Home.STATE else 0
        for field in self.FIELDS.values():
            if field.home is home and field.item is not None and field.size:
                length, offset = field.size(self), offset + -offset % field.item.itemsize
                self.overlay(field.name, offset, length)
                offset += -(-length * field.item.itemsize // WORD_BYTES) * WORD_BYTES
        return whole_lines(offset)

    def overlay(self, name: str, offset: int, length: int) -> None:
        slot = self.FIELDS[name].slot
        self.slots[slot], self.slots[slot + 1] = offset, length

    def offset(self, name: str) -> int:
        """In bytes, from the start of a state or of scratch memory."""
        field = self.FIELDS[name]
        return WORD_BYTES * field.slot if field.item is None else self.slots[field.slot]

    def section(self, memory: Array, name: str) -> Array:
        """A view of one field in a state or in scratch memory."""
        field = self.FIELDS[name]
        length = 1 if field.item is None else self.slots[field.slot + 1]
        return np.frombuffer(memory, np.int64 if field.item is None else field.item, length, self.offset(name))


def whole_lines(size: int) -> int:
    return size + -size % CACHE_LINE
