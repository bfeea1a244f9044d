"""Copies of a world's readings, which can be compared, and complaints that say where two differ."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

Readings = Mapping[str, Any]
Record = dict[tuple[object, ...], object]


class _Array(NamedTuple):
    dtype: str
    shape: tuple[int, ...]
    content: bytes

    def __repr__(self) -> str:
        return f"{self.dtype}{list(self.shape)} with checksum {hash(self.content) & 0xFFFF:04x}"


def record_of(readings: Readings) -> Record:
    """A copy of every reading by its path. It reads the lazy parts, which a server gives only before the next step."""
    return {path: _frozen(value) for path, value in leaves(readings)}


def array_paths(record: Record) -> set[tuple[object, ...]]:
    return {path for path, value in record.items() if isinstance(value, _Array)}


def leaves(node: object, path: tuple[object, ...] = ()) -> Iterator[tuple[tuple[object, ...], object]]:
    if isinstance(node, Mapping):
        for key, value in node.items():
            yield from leaves(value, (*path, key))
    else:
        yield path, node


def _frozen(value: Any) -> object:
    if isinstance(value, np.ndarray):
        return _Array(str(value.dtype), value.shape, value.tobytes())
    if isinstance(value, Mapping):
        return {key: _frozen(item) for key, item in value.items()}
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return tuple(map(_frozen, value))
    if isinstance(value, set):
        return frozenset(value)
    equal_only_to_itself = not any("__eq__" in vars(kind) for kind in type(value).__mro__[:-1])
    if equal_only_to_itself and hasattr(value, "__dict__") and not isinstance(value, Enum | type):
        return _frozen(vars(value))
    if is_dataclass(value):
        return tuple(_frozen(getattr(value, field.name)) for field in fields(value))
    return "NaN" if value != value else value


def path_name(path: tuple[object, ...]) -> str:
    return f"{path[0]}{''.join(f'[{key!r}]' for key in path[1:])}"


def require_same(expected: Record, found: Record, complaint: str) -> None:
    for path in expected | found:
        was, now = expected.get(path, "nothing"), found.get(path, "nothing")
        require(was == now, f"{complaint}: {path_name(path)} should be {was!r:.200}, found {now!r:.200}")


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise AssertionError(complaint)
