"""MuJoCo's primitives, cut into the same facets, so that a model learnt there finds the same surfaces here."""

from functools import lru_cache
from math import hypot
from typing import NamedTuple

import numpy as np

from worldstep.scene.mesh import GREY, Floats, Mesh, Piece, face_normals
from worldstep.scene.rotations import Vector

SLICES = 28
STACKS = 16
BOX_SQUARES = 4

SEMANTIC_IDS = {"sphere": 2, "capsule": 3, "ellipsoid": 4, "cylinder": 5, "box": 6}
# Habitat's names. They are a tenth of the size, and Monty stands a sphere in for the cone.
SOLIDS = {"cubeSolid": "box", "capsule3DSolid": "capsule", "cylinderSolid": "cylinder", "coneSolid": "sphere"}
NAMES = (*SEMANTIC_IDS, *SOLIDS)


class Primitive(NamedTuple):
    """`mesh`, stretched by `size`, has its axis along Z."""

    mesh: Mesh
    size: Vector
    radius: float
    semantic_id: int


def primitive(name: str, scale: Vector) -> Primitive | None:
    """Raises ValueError if a part of the scale that the shape uses is not positive."""
    kind = SOLIDS.get(name, name)
    x, y, z = (part * (0.1 if name in SOLIDS else 1.0) for part in scale)
    used = {"sphere": (x,), "capsule": (x, y), "cylinder": (x, y)}.get(kind, (x, y, z))
    if kind in SEMANTIC_IDS and min(used) < 1e-12:
        raise ValueError(f"the scale of `{name}` must be positive, found {list(scale)}")
    match kind:
        case "sphere":
            shape = _capsule(0.0), (x, x, x), x
        case "ellipsoid":
            shape = _capsule(0.0), (x, y, z), max(x, y, z)
        case "capsule":
            shape = _capsule(0.75 * y / x), (x, x, x), x + 0.75 * y
        case "cylinder":
            shape = _cylinder(), (x, x, y), hypot(x, y)
        case "box":
            shape = _box(), (x, y, z), hypot(x, y, z)
        case _:
            return None
    return Primitive(*shape, SEMANTIC_IDS[kind])


@lru_cache(maxsize=32)
def _capsule(half_length: float) -> Mesh:
    """Two unit half spheres with a tube between them, which may have no length."""
    latitudes = np.linspace(0, np.pi / 2, STACKS // 2 + 1)
    out, up = np.cos(latitudes).round(15), np.sin(latitudes)
    pieces = [
        _lathe(out, up + half_length, out, up),
        _lathe(out[::-1], -up[::-1] - half_length, out[::-1], -up[::-1]),
    ]
    return Mesh.of([*pieces, _tube(half_length)] if half_length else pieces)


@lru_cache(maxsize=1)
def _cylinder() -> Mesh:
    radii = np.linspace(0, 1, STACKS // 2 + 1)
    return Mesh.of([_lathe(radii, -1, 0, -1), _tube(1.0), _lathe(radii[::-1], 1, 0, 1)])


@lru_cache(maxsize=1)
def _box() -> Mesh:
    ticks = np.linspace(-1, 1, BOX_SQUARES + 1)
    across, up = np.meshgrid(ticks, ticks)
    pieces = []
    for side in (1, -1):
        points = np.dstack([across * side, up, np.full_like(up, side)])
        normals = np.broadcast_to([0.0, 0.0, side], points.shape)
        pieces += [_sheet(np.roll(points, axis, 2), np.roll(normals, axis, 2)) for axis in range(3)]
    return Mesh.of(pieces)


def _tube(half_length: float) -> Piece:
    return _lathe(1, np.linspace(-half_length, half_length, STACKS + 1), 1, 0)


def _lathe(*profile: Floats | float) -> Piece:
    """Spins a profile about Z. Its parts are the radius and height of each point, then of each point's normal."""
    radius, height, normal_out, normal_up = (part[:, None] for part in np.broadcast_arrays(*profile))
    angles = np.arange(SLICES + 1) % SLICES * (2 * np.pi / SLICES)

    def spun(out: Floats, up: Floats) -> Floats:
        return np.dstack(np.broadcast_arrays(out * np.cos(angles), out * np.sin(angles), up))

    return _sheet(spun(radius, height), spun(normal_out, normal_up))


def _sheet(points: Floats, normals: Floats) -> Piece:
    """Two triangles for each square of a grid, less those that a pole has squashed flat."""

    def triangles(grid: Floats) -> Floats:
        a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
        return np.stack([a, b, d, b, c, d], axis=2).reshape(-1, 3, 3)

    corners = triangles(points)
    kept = face_normals(corners).any(axis=1)
    return Piece(corners[kept], triangles(normals)[kept], np.broadcast_to(GREY, corners[kept].shape))
