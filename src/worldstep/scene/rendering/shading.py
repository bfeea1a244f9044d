"""Kernels that turn a frame of triangles into images, under Monty's one light, which shines along -Z."""

from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldstep.jit import kernel
from worldstep.scene.rendering.layout import (
    BOTTOM,
    EYE,
    FOCAL,
    HEIGHT,
    LAST_LEVEL,
    LAYERS,
    LEFT,
    MISS,
    NORMAL,
    OWNER,
    PAINT,
    POSITION,
    SAMPLE_X,
    SAMPLE_Y,
    SCALE,
    START,
    TEXTURE,
    VIEW,
    WIDTH,
)

Array = NDArray[Any]
Triple = tuple[Any, Any, Any]

AMBIENT, DIFFUSE, SPECULAR = 0.5, 0.6, 0.05
OPAQUE = 0xFF000000
# A colour is kept in one integer, with 16 bits each for red, blue and green, so that one product scales all three.
LANES, ONE_EACH = 0xFF00FF00FF, 0x100010001

helper = kernel(error_model="numpy", fastmath={"contract", "nsz", "arcp"}, forceinline=True)


@kernel(nogil=True, error_model="numpy")
def shade(scenery: tuple[Array, ...], camera: Array, frame: tuple[Array, ...], images: tuple[Array, ...]) -> None:
    """Fills the depth, the RGBA image (as 32-bit pixels), and the semantic image unless that is empty."""
    surface, texels, levels, heights, grid, semantic_ids = scenery
    nearness, hits, edges = frame
    depth, pixels, semantic = images
    height, width = depth.shape
    prepared, owner = -1, 0
    triangle = _blank()
    for row in range(height):
        y = row - (height - 1) / 2
        for column in range(width):
            hit, x, colour = hits[0, row, column], column - (width - 1) / 2, 0
            if hit >= 0:
                if hit != prepared:
                    prepared, triangle = hit, _prepare(surface, hit, camera)
                    owner = semantic_ids[int(surface[hit, OWNER])]
                colour = _colour(triangle, x, y, texels, levels, heights, grid)
            depth[row, column] = 1 / nearness[0, row, column] if hit >= 0 else camera[MISS]
            if len(semantic):
                semantic[row, column] = owner if hit >= 0 else 0
            if edges[row + 1, column + 1] - edges[row, column + 1] > edges[row + 1, column] - edges[row, column]:
                colour = _blend(scenery, camera, nearness, hits, row, column, colour)
            pixels[row, column] = (colour | colour >> 24) & 0xFFFFFF | OPAQUE


@kernel(error_model="numpy")
def _blend(
    scenery: tuple[Array, ...], camera: Array, nearness: Array, hits: Array, row: int, column: int, colour: int
) -> int:
    """The mean of an edge pixel's four samples. Those at about the same depth share a colour."""
    surface, texels, levels, heights, grid, _ = scenery
    known, total = nearness[0, row, column], 2 * ONE_EACH
    for layer in range(1, LAYERS):
        hit, found = hits[layer, row, column], nearness[layer, row, column]
        if hit >= 0:
            if abs(found - known) * camera[FOCAL] > 3 * min(found, known):
                x = column - (hits.shape[2] - 1) / 2 + SAMPLE_X[layer]
                y = row - (hits.shape[1] - 1) / 2 + SAMPLE_Y[layer]
                known, colour = found, _colour(_prepare(surface, hit, camera), x, y, texels, levels, heights, grid)
            total += colour
    return total >> 2 & LANES


@helper
def _blank() -> Any:
    zeros = 0.0, 0.0, 0.0
    return zeros, (zeros, zeros, zeros), zeros, (zeros, zeros, zeros), 0


@helper
def _prepare(surface: Array, hit: int, camera: Array) -> Any:
    """A triangle's weight, position, light and paint, as coefficients of a sample's (x, y, 1), and its texture.

    Each quantity at a sample is its own sum over the weight's.
    """
    a, light_a = _corner(surface, hit, 0, camera)
    b, light_b = _corner(surface, hit, 3, camera)
    c, light_c = _corner(surface, hit, 6, camera)
    lines = _cross(c, b), _cross(a, c), _cross(b, a)
    position = (
        _spread(lines, surface, hit, POSITION),
        _spread(lines, surface, hit, POSITION + 1),
        _spread(lines, surface, hit, POSITION + 2),
    )
    paint = (
        _spread(lines, surface, hit, PAINT),
        _spread(lines, surface, hit, PAINT + 1),
        _spread(lines, surface, hit, PAINT + 2),
    )
    light = _mix(lines, light_a, light_b, light_c)
    return _mix(lines, 1.0, 1.0, 1.0), position, light, paint, int(surface[hit, TEXTURE])


@helper
def _corner(surface: Array, hit: int, at: int, camera: Array) -> tuple[Triple, Any]:
    """Where a corner is in the image, and the light that it throws at the eye, which OpenGL finds for corners only."""
    x = surface[hit, POSITION + at] - camera[EYE]
    y = surface[hit, POSITION + at + 1] - camera[EYE + 1]
    z = surface[hit, POSITION + at + 2] - camera[EYE + 2]
    seen = (
        camera[VIEW] * x + camera[VIEW + 1] * y + camera[VIEW + 2] * z,
        camera[VIEW + 3] * x + camera[VIEW + 4] * y + camera[VIEW + 5] * z,
        camera[VIEW + 6] * x + camera[VIEW + 7] * y + camera[VIEW + 8] * z,
    )
    facing = surface[hit, NORMAL + at + 2]
    if facing <= 0:
        return seen, 0.0
    half_z = sqrt(x * x + y * y + z * z) - z
    along = max(facing * half_z - surface[hit, NORMAL + at] * x - surface[hit, NORMAL + at + 1] * y, 0.0)
    gloss = max(along * along / (x * x + y * y + half_z * half_z + 1e-300), 0.01)  # the cosine, squared
    for _ in range(5):
        gloss *= gloss
    # Paint scales the gleam of a texture, but the gleam of a plain colour is white, and twice that of mid grey.
    return seen, DIFFUSE * facing + SPECULAR * gloss * (1 if surface[hit, TEXTURE] >= 0 else 2)


@helper
def _cross(a: Triple, b: Triple) -> Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@helper
def _mix(lines: Triple, a: float, b: float, c: float) -> Triple:
    return (
        lines[0][0] * a + lines[1][0] * b + lines[2][0] * c,
        lines[0][1] * a + lines[1][1] * b + lines[2][1] * c,
        lines[0][2] * a + lines[1][2] * b + lines[2][2] * c,
    )


@helper
def _spread(lines: Triple, surface: Array, hit: int, at: int) -> Triple:
    return _mix(lines, surface[hit, at], surface[hit, at + 3], surface[hit, at + 6])


@helper
def _at(plane: Triple, x: float, y: float) -> Any:
    return plane[0] * x + plane[1] * y + plane[2]


@helper
def _whole(value: float, most: float) -> Any:
    """Rounded down, and within 0 and `most` whatever a sliver of a triangle has made of it."""
    return np.uint32(min(value, most) if value > 0 else 0.0)


@helper
def _colour(triangle: Any, x: float, y: float, texels: Array, levels: Array, heights: Array, grid: Array) -> Any:
    weight, position, light, paint, texture = triangle
    scale = 1 / _at(weight, x, y)
    row = _whole(_at(position[1], x, y) * scale * grid[SCALE] + grid[BOTTOM], heights.shape[0] - 1.0)
    column = _whole(_at(position[0], x, y) * scale * grid[SCALE] + grid[LEFT], heights.shape[1] - 1.0)
    lit = _at(position[2], x, y) * scale >= heights[row, column]
    brightness = AMBIENT + (_at(light, x, y) * scale if lit else 0.0)
    u, v = _at(paint[0], x, y) * scale, _at(paint[1], x, y) * scale
    if texture < 0:
        red, green, blue = u, v, _at(paint[2], x, y) * scale
    else:
        width, height = levels[texture, WIDTH] * scale, levels[texture, HEIGHT] * scale
        across = ((paint[0][0] - u * weight[0]) * width) ** 2 + ((paint[1][0] - v * weight[0]) * height) ** 2
        down = ((paint[0][1] - u * weight[1]) * width) ** 2 + ((paint[1][1] - v * weight[1]) * height) ** 2
        texel = _filtered(texels, levels, texture, u, v, max(across, down))
        red, green, blue = texel & 0xFF, texel >> 32, texel >> 16 & 0xFF
    return (
        np.int64(_whole(red * brightness + 0.5, 255.0))
        | np.int64(_whole(blue * brightness + 0.5, 255.0)) << 16
        | np.int64(_whole(green * brightness + 0.5, 255.0)) << 32
    )


@helper
def _filtered(texels: Array, levels: Array, texture: int, u: float, v: float, footprint: float) -> Any:
    """Blends the two sizes of the texture whose texels are nearest to a pixel's `footprint`, an area in texels."""
    u, v = u - np.floor(u), v - np.floor(v)
    # A float's bits are close to its logarithm: this is the level, in 256ths.
    fine = max(np.int64(np.float32(footprint).view(np.int32)) - (127 << 23), 0) >> 16
    last = levels[texture, LAST_LEVEL]
    level = min(texture + (fine >> 8), last)
    texel = _bilinear(texels, levels, level, u, v)
    if fine and level < last:
        return _between(texel, _bilinear(texels, levels, level + 1, u, v), fine & 0xFF)
    return texel


@helper
def _bilinear(texels: Array, levels: Array, level: int, u: float, v: float) -> Any:
    at = np.uint32(level)
    start, width, height = levels[at, START], levels[at, WIDTH], levels[at, HEIGHT]
    # In 256ths of a texel, from half a texel before the first.
    x = np.int64(_whole(u * width * 256, width * 256.0)) + 128
    y = np.int64(_whole(v * height * 256, height * 256.0)) + 128
    right, above = x >> 8, y >> 8
    left, below = (right or width) - 1, start + ((above or height) - 1) * width
    right, above = right if right < width else 0, start + (above if above < height else 0) * width
    lower = _between(_texel(texels, below + left), _texel(texels, below + right), x & 0xFF)
    upper = _between(_texel(texels, above + left), _texel(texels, above + right), x & 0xFF)
    return _between(lower, upper, y & 0xFF)


@helper
def _texel(texels: Array, at: int) -> Any:
    texel = np.int64(texels[np.uint64(at)])
    return texel & 0xFF00FF | (texel & 0xFF00) << 24


@helper
def _between(first: int, second: int, part: int) -> int:
    return (first * (256 - part) + second * part + 128 * ONE_EACH) >> 8 & LANES
