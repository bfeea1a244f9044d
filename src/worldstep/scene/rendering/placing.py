"""Kernels that put a mesh in the world and bound its clusters."""

from math import sqrt
from typing import Any

import numpy as np

from worldstep.jit import kernel
from worldstep.scene.rendering.layout import AXIS, BALL, CLUSTER, NORMAL, PAINT, POSITION, RADIUS, SPREAD, Array


@kernel(nogil=True, error_model="numpy")
def place(corners: Array, normals: Array, paint: Array, transform: Array, mirrored: bool, surface: Array) -> None:
    """`transform` has the matrix for positions, their offset, and the matrix for normals, side by side."""
    for triangle in range(len(surface)):
        # The last cluster is filled up with triangles of no size.
        source, filling = min(triangle, len(corners) - 1), triangle >= len(corners)
        for corner in range(3):
            old = 0 if filling else 2 - corner if mirrored else corner
            length = 1e-300
            for axis in range(3):
                position, normal = transform[axis, 3], 0.0
                for other in range(3):
                    position += transform[axis, other] * corners[source, old, other]
                    normal += transform[axis, 4 + other] * normals[source, old, other]
                surface[triangle, POSITION + 3 * corner + axis] = position
                surface[triangle, NORMAL + 3 * corner + axis] = normal
                surface[triangle, PAINT + 3 * corner + axis] = paint[source, old, axis]
                length += normal * normal
            for axis in range(3):
                surface[triangle, NORMAL + 3 * corner + axis] *= 1 / sqrt(length)


@kernel(nogil=True, error_model="numpy")
def gather_clusters(surface: Array, corners: Array, bounds: Array) -> None:
    normals = np.empty((CLUSTER, 3))
    for cluster in range(len(bounds)):
        for axis in range(3):
            low, high = np.inf, -np.inf
            for index in range(3 * CLUSTER):
                value = surface[cluster * CLUSTER + index % CLUSTER, POSITION + index // CLUSTER * 3 + axis]
                corners[cluster, axis, index] = value
                low, high = min(low, value), max(high, value)
            bounds[cluster, BALL + axis] = (low + high) / 2
        radius = 0.0
        for index in range(3 * CLUSTER):
            distance = 0.0
            for axis in range(3):
                distance += (corners[cluster, axis, index] - bounds[cluster, BALL + axis]) ** 2
            radius = max(radius, distance)
        bounds[cluster, RADIUS] = sqrt(radius) * (1 + 1e-6)
        _bound_normals(corners, cluster, normals, bounds)


@kernel(error_model="numpy")
def _bound_normals(corners: Array, cluster: int, normals: Array, bounds: Array) -> None:
    count, sum_x, sum_y, sum_z = 0, 0.0, 0.0, 0.0
    for first in range(CLUSTER):
        ax, ay, az = _edge(corners, cluster, first, first + CLUSTER)
        bx, by, bz = _edge(corners, cluster, first, first + 2 * CLUSTER)
        x, y, z = ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
        length = sqrt(x * x + y * y + z * z)
        if length > 0:
            x, y, z = x / length, y / length, z / length
            normals[count, 0], normals[count, 1], normals[count, 2] = x, y, z
            count, sum_x, sum_y, sum_z = count + 1, sum_x + x, sum_y + y, sum_z + z
    length = sqrt(sum_x * sum_x + sum_y * sum_y + sum_z * sum_z) + 1e-300
    x, y, z, cosine = sum_x / length, sum_y / length, sum_z / length, 1.0
    for index in range(count):
        cosine = min(cosine, x * normals[index, 0] + y * normals[index, 1] + z * normals[index, 2])
    bounds[cluster, AXIS], bounds[cluster, AXIS + 1], bounds[cluster, AXIS + 2] = x, y, z
    bounds[cluster, SPREAD] = sqrt(1 - cosine * cosine) + 1e-6 if cosine > 0 else 2.0


@kernel()
def _edge(corners: Array, cluster: int, start: int, end: int) -> tuple[Any, Any, Any]:
    return (
        np.float64(corners[cluster, 0, end]) - corners[cluster, 0, start],
        np.float64(corners[cluster, 1, end]) - corners[cluster, 1, start],
        np.float64(corners[cluster, 2, end]) - corners[cluster, 2, start],
    )
