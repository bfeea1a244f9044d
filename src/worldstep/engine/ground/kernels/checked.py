"""The kernels' primitives in plain Python, on pointers that know their bounds. Hundreds of times slower, for tests."""

import ctypes
import struct
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from worldstep.engine.core.draws import MASK
from worldstep.engine.ground.kernels.arrays import Array
from worldstep.engine.ground.kernels.records import LINE, WORD_BYTES, Field, Home, Record

Function = TypeVar("Function", bound=Callable[..., Any])
_SIGN = 1 << 63


class KernelMemoryError(AssertionError):
    """A kernel did what would have gone unnoticed, or crashed, in machine code."""


def part(function: Function) -> Function:
    return function


inlined = part


def entry(signature: str, nogil: bool) -> Callable[[Function], Callable[[], Function]]:
    return lambda function: lambda: function


class _Pointer:
    def __init__(self, name: str, item: np.dtype[Any], address: int, length: int, read_only: bool = False) -> None:
        self._name, self._length, self._read_only = name, length, read_only
        self._wraps = item == np.int64
        self._of_lines = item == LINE
        if self._of_lines and length and address % LINE.itemsize:
            raise KernelMemoryError(f"`{name}` does not start on a cache line")
        kind: Any = ctypes.c_ubyte * LINE.itemsize if self._of_lines else np.ctypeslib.as_ctypes_type(item)
        self.items: Any = (kind * length).from_address(address)

    def check(self, start: int, count: int = 1) -> None:
        if start < 0 or count < 0 or start + count > self._length:
            raise KernelMemoryError(f"`{self._name}` has {self._length} items, and a kernel used {count} from {start}")

    def __getitem__(self, index: int) -> Any:
        self.check(index)
        return int.from_bytes(self.items[index], "little") if self._of_lines else self.items[index]

    def __setitem__(self, index: int, value: Any) -> None:
        self.check(index)
        if self._read_only:
            raise KernelMemoryError(f"a kernel wrote to `{self._name}`, which is read-only")
        if self._of_lines:
            self.items[index][:] = value.to_bytes(LINE.itemsize, "little")
            return
        self.items[index] = value
        if isinstance(value, int) and not self._wraps and self.items[index] != value:
            raise KernelMemoryError(f"{value} does not fit in an item of `{self._name}`")


class _OpenRecord:
    def __init__(self, record: type[Record], *addresses: int) -> None:
        vars(self).update(_record=record, _bases=dict(zip(Home, addresses, strict=True)))

    def _word(self, home: Home, slot: int) -> ctypes.c_int64:
        return ctypes.c_int64.from_address(self._bases[home] + WORD_BYTES * slot)

    def __getattr__(self, name: str) -> Any:
        field: Field = self._record.FIELDS[name]
        read_only = self._record.READ_ONLY and field.home is Home.RECORD
        if field.item is None:
            found = self._word(field.home, field.slot).value
        else:
            start, length = (self._word(Home.RECORD, slot).value for slot in (field.slot, field.slot + 1))
            start += 0 if field.home is Home.RECORD else self._bases[field.home]
            found = _Pointer(name, field.item, start, length, read_only)  # type: ignore[assignment]
        if read_only or field.item is not None:
            vars(self)[name] = found
        return found

    def __setattr__(self, name: str, value: int) -> None:
        field: Field = self._record.FIELDS[name]
        if field.item is not None or (self._record.READ_ONLY and field.home is Home.RECORD):
            raise KernelMemoryError(f"a kernel wrote to `{name}`, which is read-only")
        self._word(field.home, field.slot).value = value


def opener(record: type[Record]) -> Any:
    return lambda address, state, scratch: _OpenRecord(record, address, state, scratch)


def pointer_to(array: Array) -> Any:
    if not array.flags.c_contiguous:
        raise KernelMemoryError("a kernel was given an array with gaps")
    return _Pointer("an argument", array.dtype, array.ctypes.data, array.size)


def copy(target: Any, target_start: int, source: Any, source_start: int, count: int) -> None:
    target.check(target_start, count)
    source.check(source_start, count)
    target.items[target_start : target_start + count] = source.items[source_start : source_start + count]


def write_bits(target: Any, start: int, word: int) -> None:
    target.check(start, 64)
    target.items[start : start + 64] = [word >> bit & 1 for bit in range(64)]


def picked(kind: int, items: int, places: Any, count: int) -> Any:
    new, source = (ctypes.cast(address, ctypes.py_object).value for address in (kind, items))
    return new(source[places[rank]] for rank in range(count))


def unsigned(word: int) -> int:
    return int(word) & MASK


def ones(word: int) -> int:
    return (word & MASK).bit_count()


def lowest(word: int) -> int:
    if not word & MASK:
        raise KernelMemoryError("a kernel looked for the lowest bit of 0")
    return (word & -word).bit_length() - 1


def without_lowest(word: int) -> int:
    return _signed(word & word - 1)


def nth_one(word: int, rank: int) -> int:
    for _ in range(rank):
        word = without_lowest(word)
    return lowest(word)


def ones_in_line(line: int) -> int:
    return line.bit_count()


def filled_words(line: int) -> int:
    return _filled(line, np.uint64)


def filled_bytes(line: int) -> int:
    return _filled(line, np.uint8)


def _filled(line: int, item: type) -> int:
    filled = np.frombuffer(line.to_bytes(LINE.itemsize, "little"), item) != 0
    return _signed(int.from_bytes(np.packbits(filled, bitorder="little").tobytes(), "little"))


def _signed(word: int) -> int:
    return (word + _SIGN & MASK) - _SIGN


def bits_of(value: float) -> int:
    return int(struct.unpack("q", struct.pack("d", value))[0])


def double_of(word: int) -> float:
    return float(struct.unpack("d", struct.pack("q", word))[0])
