"""The shadow map: how high, towards the light on +Z, the objects stand over each cell of a grid in X and Y."""

from math import ceil, floor
from typing import Any

import numpy as np

from worldstep.jit import kernel
from worldstep.scene.rendering.layout import BOTTOM, LEFT, POSITION, SCALE, Array

# MuJoCo spreads 4096 cells over twice the extent, and draws into all but the outermost.
CELLS = 4096
# A surface is lowered, or it would shadow itself: by its rise over this many cells, and by this many more for ridges.
SLOPE_BIAS, RIDGE_BIAS = 2.0, 1.5
SLACK = 1e-6  # cells


def shadow_map(surface: Array, corners: Array, origin: Array, extent: float) -> tuple[Array, Array]:
    """The part of MuJoCo's map that the objects cover, and the `grid` that finds a point's cell in it."""
    if not len(corners):
        return np.zeros((1, 1), np.float32), np.zeros(3)
    drawn, read = (CELLS - 2) / (2 * extent), CELLS / (2 * extent)
    low = np.floor((corners.min(axis=0).min(axis=1) + origin)[:2] * drawn) - 2
    high = np.ceil((corners.max(axis=0).max(axis=1) + origin)[:2] * drawn) + 2
    heights = np.full((high - low).astype(int)[::-1], -np.inf, np.float32)
    _draw(surface, np.array([drawn, *(origin[:2] * drawn - low)]), RIDGE_BIAS / drawn, heights)
    # So it reads a little to one side of where it drew. We follow it up to the one cell that its map has room for.
    aside = np.clip(origin[:2] * (read - drawn), -1, 1)
    return heights, np.array([drawn, *(origin[:2] * drawn + aside - low)])


@kernel(nogil=True, error_model="numpy")
def _draw(surface: Array, grid: Array, bias: float, heights: Array) -> None:
    rows, columns = heights.shape
    for triangle in range(len(surface)):
        x0, y0, z0 = _corner(surface, triangle, POSITION, grid)
        x1, y1, z1 = _corner(surface, triangle, POSITION + 3, grid)
        x2, y2, z2 = _corner(surface, triangle, POSITION + 6, grid)
        area = (x1 - x0) * (y2 - y0) - (x2 - x0) * (y1 - y0)
        if area == 0:
            continue
        rise_x = ((z1 - z0) * (y2 - y0) - (z2 - z0) * (y1 - y0)) / area
        rise_y = ((z2 - z0) * (x1 - x0) - (z1 - z0) * (x2 - x0)) / area
        base = z0 - bias - SLOPE_BIAS * (abs(rise_x) + abs(rise_y))
        for y in range(max(ceil(min(y0, y1, y2)), 0), min(floor(max(y0, y1, y2)), rows - 1) + 1):
            a, b, c = _crossing(x0, y0, x1, y1, y), _crossing(x1, y1, x2, y2, y), _crossing(x2, y2, x0, y0, y)
            left, right = min(a[0], b[0], c[0], columns), max(a[1], b[1], c[1], -1.0)
            for x in range(max(ceil(left - SLACK), 0), min(floor(right + SLACK), columns - 1) + 1):
                heights[y, x] = max(heights[y, x], base + rise_x * (x - x0) + rise_y * (y - y0))


@kernel(error_model="numpy")
def _crossing(x0: float, y0: float, x1: float, y1: float, y: int) -> tuple[float, float]:
    """The least and greatest X at which an edge meets a row."""
    if y0 == y1 or not min(y0, y1) <= y <= max(y0, y1):
        return np.inf, -np.inf
    x = x0 + (x1 - x0) * (y - y0) / (y1 - y0)
    return x, x


@kernel()
def _corner(surface: Array, triangle: int, at: int, grid: Array) -> tuple[Any, Any, Any]:
    """In cells, with their centres on whole numbers."""
    return (
        surface[triangle, at] * grid[SCALE] + grid[LEFT] - 0.5,
        surface[triangle, at + 1] * grid[SCALE] + grid[BOTTOM] - 0.5,
        np.float64(surface[triangle, at + 2]),
    )
