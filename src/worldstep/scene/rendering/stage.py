"""An episode's objects as one heap of triangles in the world, with their textures and shadows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from worldstep.scene.description import Scene, SceneObject
from worldstep.scene.extent import Range, scene_range
from worldstep.scene.library import Shape
from worldstep.scene.mesh import NO_TEXTURE, Texture
from worldstep.scene.rendering.layout import BOUNDS_SIZE, CLUSTER, OWNER, SURFACE_SIZE, TEXTURE, Array
from worldstep.scene.rendering.placing import gather_clusters, place
from worldstep.scene.rendering.shadows import shadow_map
from worldstep.scene.rotations import Vector, matrix


class Stage(NamedTuple):
    """See `layout` for the arrays. Positions count from `origin`, among the objects, so that 32 bits are enough."""

    origin: Vector
    range: Range
    corners: Array
    bounds: Array
    surface: Array
    texels: Array
    levels: Array
    heights: Array
    grid: Array
    semantic_ids: Array


def build_stage(scene: Scene, objects: Sequence[SceneObject], shapes: Sequence[Shape]) -> Stage:
    turns = [np.array(matrix(thing.rotation)) for thing in objects]
    placed = list(zip(objects, shapes, turns, strict=True))
    balls = [(turn @ shape.ball_centre + thing.position, shape.ball_radius) for thing, shape, turn in placed]
    origin = min(balls, key=lambda ball: ball[1])[0] if balls else np.zeros(3)
    depths = scene_range(balls, scene.agents, scene.near)
    texels, levels, first_levels = _atlas([texture for shape in shapes for texture in shape.mesh.textures])

    starts = np.cumsum([0, *(-(-len(shape.mesh.corners) // CLUSTER) * CLUSTER for shape in shapes)])
    surface = np.empty((starts[-1], SURFACE_SIZE), np.float32)
    for owner, (thing, shape, turn) in enumerate(placed):
        mesh, rows, linear = shape.mesh, surface[starts[owner] : starts[owner + 1]], turn @ shape.linear
        for_normals = turn @ shape.for_normals
        offset = turn @ shape.offset + thing.position - origin
        transform = np.column_stack([linear, offset, for_normals / np.abs(for_normals).max()])
        place(mesh.corners, mesh.normals, mesh.paint, np.ascontiguousarray(transform), np.linalg.det(linear) < 0, rows)
        level_of = np.array([*(first_levels[id(texture)] for texture in mesh.textures), NO_TEXTURE])
        rows[:, TEXTURE], rows[:, OWNER] = NO_TEXTURE, owner
        rows[: len(mesh.corners), TEXTURE] = level_of[mesh.texture_numbers]

    corners = np.empty((len(surface) // CLUSTER, 3, 3 * CLUSTER), np.float32)
    bounds = np.empty((len(corners), BOUNDS_SIZE))
    gather_clusters(surface, corners, bounds)
    heights, grid = shadow_map(surface, corners, origin, depths.extent)
    semantic_ids = np.array([thing.semantic_id for thing in objects], np.int64)
    x, y, z = origin.tolist()
    return Stage((x, y, z), depths, corners, bounds, surface, texels, levels, heights, grid, semantic_ids)


def _atlas(textures: Sequence[Texture]) -> tuple[Array, Array, dict[int, int]]:
    """All texels end to end, the `levels` that divide them, and each texture's first level by its `id`."""
    distinct = {id(texture): texture for texture in textures}
    levels: list[tuple[int, int, int, int]] = []
    first_levels, start = {}, 0
    for key, texture in distinct.items():
        first_levels[key] = len(levels)
        for width, height in texture.sizes:
            levels.append((start, width, height, first_levels[key] + len(texture.sizes) - 1))
            start += width * height
    arrays = [texture.texels for texture in distinct.values()] or [np.zeros(1, np.uint32)]
    texels = arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
    return texels, np.array(levels, np.int64).reshape(-1, 4), first_levels
