"""Kernels that find the nearest triangle at each sample.

Triangles stay in homogeneous coordinates, so those that cross the near plane need no cutting. Two triangles get
exactly opposite values along the edge that they share, so no sample falls between them: fast maths would spoil that.
"""

from math import ceil, floor, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldstep.jit import kernel
from worldstep.scene.rendering.layout import (
    AXIS,
    BALL,
    CLUSTER,
    EYE,
    FAR,
    FOCAL,
    LAYERS,
    NEAR,
    RADIUS,
    SAMPLE_REACH,
    SAMPLE_X,
    SAMPLE_Y,
    SPREAD,
    VIEW,
)

Array = NDArray[Any]
Triple = tuple[Any, Any, Any]
Box = tuple[int, int, int, int]  # left, right, top, bottom, all included

CORNERS = 3 * CLUSTER
# The parts of `work`: for each corner, then for each triangle.
XW, YW, W, X, Y = (part * CORNERS for part in range(5))
LEFT, RIGHT, TOP, BOTTOM, WORK_SIZE = (5 * CORNERS + part * CLUSTER for part in range(5))

SLACK = 1e-6  # pixels
NARROW = 6  # A wider box is worth cutting into a span for each row.
STEEP = 6.0  # Depth that changes by more than this many pixels' widths between neighbours makes an edge.

helper = kernel(error_model="numpy", forceinline=True)


@kernel(nogil=True, error_model="numpy")
def draw(corners: Array, bounds: Array, surface: Array, camera: Array, frame: tuple[Array, Array, Array]) -> None:
    """Fills the frame: at each sample the inverse depth and the triangle (or -1), and a summed table of edge pixels."""
    nearness, hits, edges = frame
    _, height, width = hits.shape
    for row in range(height):
        for column in range(width):
            nearness[0, row, column], hits[0, row, column] = 1 / camera[FAR], -1
    work = np.empty(WORK_SIZE)
    for along_edges in (False, True):
        if along_edges and not _find_edges(surface, camera, nearness, hits, edges):
            break
        reach = SAMPLE_REACH + SLACK if along_edges else SLACK
        for cluster in range(len(bounds)):
            box = _cluster_box(bounds, cluster, camera, width, height, reach)
            if box[0] > box[1] or box[2] > box[3] or (along_edges and not _count(edges, box)):
                continue
            _project(corners, cluster, camera, width, height, reach, work)
            for index in range(CLUSTER):
                if work[LEFT + index] > work[RIGHT + index]:
                    continue
                box = (
                    int(work[LEFT + index]),
                    int(work[RIGHT + index]),
                    int(work[TOP + index]),
                    int(work[BOTTOM + index]),
                )
                if not along_edges:
                    _fill_centres(work, index, cluster * CLUSTER + index, box, 1 / camera[NEAR], nearness, hits)
                elif _count(edges, box):
                    _fill_edges(work, index, cluster * CLUSTER + index, box, 1 / camera[NEAR], nearness, hits, edges)


@helper
def _cluster_box(bounds: Array, cluster: int, camera: Array, width: int, height: int, reach: float) -> Box:
    """The pixels that the cluster's ball may touch: none if all its triangles face away."""
    x, y, z = (
        bounds[cluster, BALL] - camera[EYE],
        bounds[cluster, BALL + 1] - camera[EYE + 1],
        bounds[cluster, BALL + 2] - camera[EYE + 2],
    )
    radius = bounds[cluster, RADIUS]
    away = x * bounds[cluster, AXIS] + y * bounds[cluster, AXIS + 1] + z * bounds[cluster, AXIS + 2]
    xw, yw, w = _view(camera, x, y, z)
    if w + radius < camera[NEAR] or away > bounds[cluster, SPREAD] * sqrt(x * x + y * y + z * z) + radius:
        return 1, 0, 1, 0
    most, least, spread = 1 / max(w - radius, camera[NEAR]), 1 / (w + radius), radius * camera[FOCAL]
    left, right = _samples(
        min((xw - spread) * most, (xw - spread) * least), max((xw + spread) * most, (xw + spread) * least), width, reach
    )
    top, bottom = _samples(
        min((yw - spread) * most, (yw - spread) * least),
        max((yw + spread) * most, (yw + spread) * least),
        height,
        reach,
    )
    return int(left), int(right), int(top), int(bottom)


@helper
def _view(camera: Array, x: float, y: float, z: float) -> Triple:
    return (
        camera[VIEW] * x + camera[VIEW + 1] * y + camera[VIEW + 2] * z,
        camera[VIEW + 3] * x + camera[VIEW + 4] * y + camera[VIEW + 5] * z,
        camera[VIEW + 6] * x + camera[VIEW + 7] * y + camera[VIEW + 8] * z,
    )


@helper
def _samples(low: float, high: float, size: int, reach: float) -> tuple[float, float]:
    """The first and last pixel with a sample between two distances from the image's middle."""
    middle = (size - 1) / 2
    return np.ceil(min(max(low + middle - reach, 0.0), size)), np.floor(
        max(min(high + middle + reach, size - 1.0), -1.0)
    )


@kernel(error_model="numpy")
def _project(corners: Array, cluster: int, camera: Array, width: int, height: int, reach: float, work: Array) -> None:
    """Leaves each triangle's box of pixels in `work`, with left past right if it cannot show. These loops vectorise."""
    near = camera[NEAR]
    ex, ey, ez = camera[EYE], camera[EYE + 1], camera[EYE + 2]
    view = (camera[3], camera[4], camera[5], camera[6], camera[7], camera[8], camera[9], camera[10], camera[11])
    crossing = 0
    for at in range(CORNERS):
        x, y, z = corners[cluster, 0, at] - ex, corners[cluster, 1, at] - ey, corners[cluster, 2, at] - ez
        xw = view[0] * x + view[1] * y + view[2] * z
        yw = view[3] * x + view[4] * y + view[5] * z
        w = view[6] * x + view[7] * y + view[8] * z
        work[XW + at], work[YW + at], work[W + at] = xw, yw, w
        work[X + at], work[Y + at] = xw * (1 / w), yw * (1 / w)
        crossing += w < near
    if crossing:
        _pull_to_near_plane(near, work)
    for at in range(CLUSTER):
        left, right = _samples(_least(work, X + at), _most(work, X + at), width, reach)
        top, bottom = _samples(_least(work, Y + at), _most(work, Y + at), height, reach)
        shows = (_volume(work, at) > 0) & (top <= bottom) & (_most(work, W + at) >= near)
        work[LEFT + at], work[RIGHT + at] = left, right if shows else -1.0
        work[TOP + at], work[BOTTOM + at] = top, bottom


@kernel(error_model="numpy")
def _pull_to_near_plane(near: float, work: Array) -> None:
    """Gives each triangle that crosses the near plane the X and Y of a box round its visible part."""
    for at in range(CLUSTER):
        if _least(work, W + at) < near <= _most(work, W + at):
            furthest = _most(work, W + at)
            for source, target in ((XW, X), (YW, Y)):
                low, high = _least(work, source + at), _most(work, source + at)
                work[target + at] = work[target + at + CLUSTER] = min(low / near, low / furthest)
                work[target + at + 2 * CLUSTER] = max(high / near, high / furthest)


@helper
def _least(work: Array, at: int) -> Any:
    return min(work[at], work[at + CLUSTER], work[at + 2 * CLUSTER])


@helper
def _most(work: Array, at: int) -> Any:
    return max(work[at], work[at + CLUSTER], work[at + 2 * CLUSTER])


@helper
def _line(work: Array, a: int, b: int) -> Triple:
    """Coefficients of (x, y, 1) whose sum is positive on the inner side of the edge from corner `b` to corner `a`."""
    return (
        work[YW + a] * work[W + b] - work[W + a] * work[YW + b],
        work[W + a] * work[XW + b] - work[XW + a] * work[W + b],
        work[XW + a] * work[YW + b] - work[YW + a] * work[XW + b],
    )


@helper
def _lines(work: Array, at: int) -> Triple:
    return _line(work, at + 2 * CLUSTER, at + CLUSTER), _line(work, at, at + 2 * CLUSTER), _line(work, at + CLUSTER, at)


@helper
def _volume(work: Array, at: int) -> Any:
    """Positive if the triangle faces the eye. The sum of its three lines, over this, is the inverse depth."""
    line = _line(work, at + 2 * CLUSTER, at + CLUSTER)
    return line[0] * work[XW + at] + line[1] * work[YW + at] + line[2] * work[W + at]


@helper
def _test(lines: Triple, scale: float, x: float, y: float, nearest: float) -> Any:
    """The triangle's inverse depth at a sample, or 0 if it does not show there."""
    a = lines[0][0] * x + (lines[0][1] * y + lines[0][2])
    b = lines[1][0] * x + (lines[1][1] * y + lines[1][2])
    c = lines[2][0] * x + (lines[2][1] * y + lines[2][2])
    nearness = (a + b + c) * scale
    return np.float32(nearness if (a >= 0) & (b >= 0) & (c >= 0) & (nearness <= nearest) else 0.0)


@helper
def _span(lines: Triple, box: Box, middle: float, y: float, reach: float) -> tuple[int, int]:
    """The columns of the box, from first to past the last, where the triangle may touch a row."""
    if box[1] - box[0] < NARROW:
        return box[0], box[1] + 1
    low, high = float(box[0]), float(box[1])
    for line in lines:
        crossing = middle - (line[1] * y + line[2] + abs(line[1]) * reach) / line[0]
        if line[0] > 0:
            low = max(low, crossing - reach)
        elif line[0] < 0:
            high = min(high, crossing + reach)
    return (ceil(low), floor(high) + 1) if low <= high else (0, 0)


@helper
def _fill_centres(work: Array, at: int, triangle: int, box: Box, nearest: float, nearness: Array, hits: Array) -> None:
    lines, scale = _lines(work, at), 1 / _volume(work, at)
    middle_x, middle_y = (hits.shape[2] - 1) / 2, (hits.shape[1] - 1) / 2
    for row in range(np.uint32(box[2]), np.uint32(box[3] + 1)):
        first, end = _span(lines, box, middle_x, row - middle_y, SLACK)
        for column in range(np.uint32(first), np.uint32(end)):
            found, known = _test(lines, scale, column - middle_x, row - middle_y, nearest), nearness[0, row, column]
            hits[0, row, column] = triangle if found > known else hits[0, row, column]
            nearness[0, row, column] = max(found, known)


@helper
def _fill_edges(
    work: Array, at: int, triangle: int, box: Box, nearest: float, nearness: Array, hits: Array, edges: Array
) -> None:
    lines, scale = _lines(work, at), 1 / _volume(work, at)
    middle_x, middle_y = (hits.shape[2] - 1) / 2, (hits.shape[1] - 1) / 2
    for row in range(np.uint32(box[2]), np.uint32(box[3] + 1)):
        first, end = _span(lines, box, middle_x, row - middle_y, SAMPLE_REACH + SLACK)
        for column in range(np.uint32(first), np.uint32(end)):
            if _count(edges, (column, column, row, row)):
                for layer in range(1, LAYERS):
                    x, y = column - middle_x + SAMPLE_X[layer], row - middle_y + SAMPLE_Y[layer]
                    found, known = _test(lines, scale, x, y, nearest), nearness[layer, row, column]
                    hits[layer, row, column] = triangle if found > known else hits[layer, row, column]
                    nearness[layer, row, column] = max(found, known)


@helper
def _count(edges: Array, box: Box) -> Any:
    left, right, top, bottom = np.uint32(box[0]), np.uint32(box[1] + 1), np.uint32(box[2]), np.uint32(box[3] + 1)
    return edges[bottom, right] - edges[top, right] - edges[bottom, left] + edges[top, left]


@kernel(error_model="numpy")
def _find_edges(surface: Array, camera: Array, nearness: Array, hits: Array, edges: Array) -> Any:
    """Counts the pixels whose depth jumps beside them, and clears their other samples."""
    _, height, width = hits.shape
    jump = np.float32(1 + STEEP / camera[FOCAL])
    for row in range(height):
        above, below, total = max(row - 1, 0), min(row + 1, height - 1), 0
        for column in range(width):
            here = nearness[0, row, column]
            a, b = nearness[0, above, column], nearness[0, below, column]
            c, d = nearness[0, row, max(column - 1, 0)], nearness[0, row, min(column + 1, width - 1)]
            if max(a, b, c, d) > here * jump or here > min(a, b, c, d) * jump:
                total += 1
                for layer in range(1, LAYERS):
                    nearness[layer, row, column], hits[layer, row, column] = 1 / camera[FAR], -1
            edges[row + 1, column + 1] = edges[row, column + 1] + total
    return edges[height, width]
