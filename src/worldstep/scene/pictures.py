"""What the sensors see, laid out as a picture: a row for each sensor, with its colour, depth and semantic images."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldstep.errors import needs_extra

with needs_extra("scene"):
    from PIL import Image, ImageDraw, ImageFont

TILE = 192  # Smaller images are enlarged by a whole factor, to about this size.
GAP, LINE = 8, 20
PAPER, INK = (32, 35, 42), (226, 229, 235)
NEAR_TO_FAR = np.array([(255, 240, 170), (240, 130, 70), (150, 50, 120), (45, 35, 110)])
ID_COLOURS = np.array(
    [(86, 180, 233), (230, 159, 0), (0, 158, 115), (240, 228, 66), (204, 121, 167), (213, 94, 0), (0, 114, 178)],
    np.uint8,
)


def sheet(observations: Mapping[str, Any], miss_depth: float, caption: str) -> Image.Image:
    rows = [
        _tiles(f"{agent_id}.{sensor_id}" if len(observations) > 1 else sensor_id, images, miss_depth)
        for agent_id, sensors in observations.items()
        for sensor_id, images in sensors.items()
    ]
    pitch = GAP + max(TILE, *(tile.width for row in rows for _, tile in row))
    height = LINE + GAP + sum(LINE + GAP + row[0][1].height for row in rows)
    picture = Image.new("RGB", (GAP + pitch * max(map(len, rows)), height), PAPER)
    pen, font, top = ImageDraw.Draw(picture), ImageFont.load_default(13), GAP + LINE
    pen.text((GAP, GAP), _one_line(caption), INK, font)
    for row in rows:
        for column, (label, tile) in enumerate(row):
            pen.text((GAP + column * pitch, top + 2), _one_line(label), INK, font)
            picture.paste(tile, (GAP + column * pitch, top + LINE))
        top += LINE + GAP + row[0][1].height
    return picture


def _tiles(name: str, images: Mapping[str, NDArray[Any]], miss_depth: float) -> list[tuple[str, Image.Image]]:
    tiles = [(name, images["rgba"][..., :3]), _depth(images["depth"], miss_depth)]
    if (semantic := images.get("semantic")) is not None:
        tiles.append(("semantic", ID_COLOURS[(semantic - 1) % len(ID_COLOURS)] * (semantic != 0)[..., None]))
    factor = max(TILE // max(images["depth"].shape), 1)
    return [(label, Image.fromarray(pixels.repeat(factor, 0).repeat(factor, 1))) for label, pixels in tiles]


def _depth(depth: NDArray[Any], miss_depth: float) -> tuple[str, NDArray[np.uint8]]:
    pixels, hit = np.zeros((*depth.shape, 3), np.uint8), depth != np.float32(miss_depth)
    if not hit.any():
        return "depth: nothing in view", pixels
    nearest, furthest = float(depth[hit].min()), float(depth[hit].max())
    stops = np.linspace(nearest, max(furthest, nearest * 1.001), len(NEAR_TO_FAR))
    pixels[hit] = np.column_stack([np.interp(depth[hit], stops, channel) for channel in NEAR_TO_FAR.T])
    return f"depth: {nearest:.3f} to {furthest:.3f} m", pixels


def _one_line(text: str) -> str:
    return " ".join(text[:200].split())
