"""Turns an image into the renderer's texture."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from worldstep.limits import Limits
from worldstep.scene.mesh import Texture

WHITE = (255, 255, 255)
STRIP = 32  # Rows copied at a time. A scan's whole image would be copied three times over, each time to fresh memory.


def make_texture(image: Image.Image, tint: Sequence[float], source: Path, limits: Limits) -> Texture:
    if image.width * image.height > limits.texture_pixels:
        raise limits.refusal("texture_pixels", f"a texture in {source} has {image.width * image.height:,} pixels")
    if image.mode.startswith("I"):  # Converting 16-bit grey would clip it.
        image = image.point(lambda value: value / 257)
    if image.mode != "RGB":
        image = image.convert("RGB")
    if tuple(tint) != WHITE:
        image = image.point([value * int(part) // 255 for part in tint for value in range(256)])
    levels = [image]
    while levels[-1].size != (1, 1):
        levels.append(_halved(levels[-1]))
    texels, start = np.empty(sum(level.width * level.height for level in levels), np.uint32), 0
    for level in levels:
        rows = texels[start : start + level.width * level.height].reshape(level.height, level.width)[::-1]
        start += rows.size
        for top in range(0, level.height, STRIP):
            strip = level.crop((0, top, level.width, min(top + STRIP, level.height))).tobytes("raw", "RGBX")
            rows[top : top + STRIP] = np.frombuffer(strip, "<u4").reshape(-1, level.width)
    return Texture(texels, tuple(level.size for level in levels))


def _halved(image: Image.Image) -> Image.Image:
    """As OpenGL does it: each new texel blends the four old ones nearest to its centre."""
    size = max(image.width // 2, 1), max(image.height // 2, 1)
    if image.size == (2 * size[0], 2 * size[1]):
        return image.reduce(2)
    return image.transform(size, Image.Transform.EXTENT, (0, 0, *image.size), Image.Resampling.BILINEAR)
