"""All that the kernels are built from, beyond arithmetic.

They come from `native`, which Numba compiles. With `WORLDSTEP_CHECKED_KERNELS=1` in the environment they come from
`checked`, and the same kernels run as Python, where any access out of bounds raises.
"""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from worldstep.engine import hashing
from worldstep.engine.core import arithmetic, draws
from worldstep.engine.ground.kernels.arrays import Array
from worldstep.engine.ground.kernels.layout import Handle, Machine
from worldstep.engine.ground.kernels.records import Pointer, Record

CHECKED = os.environ.get("WORLDSTEP_CHECKED_KERNELS") == "1"
if CHECKED or TYPE_CHECKING:
    from worldstep.engine.ground.kernels import checked as _chosen
else:
    from worldstep.engine.ground.kernels import native as _chosen

Opened = TypeVar("Opened", bound=Record)

part, inlined, entry = _chosen.part, _chosen.inlined, _chosen.entry

pointer_to: Callable[[Array], Pointer[Any]] = _chosen.pointer_to  # to the items of a contiguous array
# `copy(target, target_start, source, source_start, count)`, in items of one type. The two must not overlap.
copy: Callable[[Pointer[Any], int, Pointer[Any], int, int], None] = _chosen.copy
# `write_bits(target, start, word)` sets 64 bytes to 0 or 1, one for each bit.
write_bits: Callable[[Pointer[int], int, int], None] = _chosen.write_bits
# `picked(kind, items, places, count)` makes a Python list of the `items` at the first `count` of the `places`. `kind`
# is the `id` of a subclass of `list`, and `items` that of a list. The kernel must hold the GIL, and return the result.
picked: Callable[[int, int, Pointer[int], int], Any] = _chosen.picked
unsigned: Callable[[int], int] = _chosen.unsigned  # for `draws`. Mixed with a signed integer, it would give a float
ones: Callable[[int], int] = _chosen.ones  # how many bits of a word are set
lowest: Callable[[int], int] = _chosen.lowest  # the place of the lowest of those; there must be one
without_lowest: Callable[[int], int] = _chosen.without_lowest
ones_in_line: Callable[[int], int] = _chosen.ones_in_line
filled_words: Callable[[int], int] = _chosen.filled_words  # a bit for each word of a line that is not zero
filled_bytes: Callable[[int], int] = _chosen.filled_bytes  # and for each byte
nth_one: Callable[[int, int], int] = _chosen.nth_one  # the place of the set bit of this rank, from 0
bits_of: Callable[[float], int] = _chosen.bits_of
double_of: Callable[[int], float] = _chosen.double_of


def opener(record: type[Opened]) -> Callable[[int, int, int], Opened]:
    """A primitive that opens such a record, from its address and those of a state and scratch memory (or zeros)."""
    opened: Callable[[int, int, int], Opened] = _chosen.opener(record)
    return opened


open_machine, open_handle = opener(Machine), opener(Handle)

for _shared in (draws.mix, draws.fraction, draws.step_key, hashing.value_term):
    inlined(_shared)
for _operation in arithmetic.SHARED_WITH_KERNELS:
    part(_operation)
