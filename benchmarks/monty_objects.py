"""Three textured meshes of 16,384 triangles each, the size of Monty's scanned objects, in Monty's folder layout."""

from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.scene_meshes import write_object

AROUND, ALONG = 128, 64
TEXTURE_PIXELS = 1024


def pear(around, along):
    """Wide below and narrow above, with a lean and a dent, so that it has no symmetry."""
    radius = 0.04 * np.sin(along / 2) * (1 + 0.35 * np.cos(along / 2)) * (1 + 0.08 * np.cos(3 * around + along))
    height = -0.05 * np.cos(along / 2)
    return radius * np.cos(around) + 3 * height**2, height, -radius * np.sin(around)


def horn(around, along):
    """A bent tube that thins towards one end."""
    bend = 0.9 * -np.cos(along / 2)
    radius = 0.024 * np.sin(along / 2) ** 0.7 * (1 - 0.3 * bend)
    reach = 0.065 + radius * np.cos(around)
    return reach * np.cos(bend) - 0.055, reach * np.sin(bend), -radius * np.sin(around)


def wreath(around, along):
    """A warped ring of uneven thickness. It shades itself."""
    radius = 0.017 * (1 + 0.25 * np.cos(around))
    reach = 0.035 + radius * np.cos(along)
    return reach * np.cos(around), reach * np.sin(around), radius * np.sin(along) + 0.006 * np.sin(2 * around)


# The colours overlap, so that colour alone does not tell the objects apart.
OBJECTS = {
    pear: ((190, 200, 60), (200, 110, 50)),
    horn: ((200, 110, 50), (70, 130, 190)),
    wreath: ((70, 130, 190), (190, 200, 60)),
}


def write_objects(data_path: Path) -> list[str]:
    """Returns the objects' names."""
    # Stopping just short of the poles leaves no triangle without area.
    u, v = np.meshgrid(np.linspace(0, 1, AROUND + 1), np.linspace(1e-4, 1 - 1e-4, ALONG + 1))
    x, y = np.meshgrid(*[np.linspace(0, 2 * np.pi, TEXTURE_PIXELS)] * 2)
    blend = np.clip(0.5 + 2 * np.sin(2 * x + np.sin(y)) * np.sin(1.5 * y), 0, 1)[..., None]
    for surface, (one, other) in OBJECTS.items():
        sheet = np.dstack(surface(2 * np.pi * u, 2 * np.pi * v)), np.dstack([u, v])
        texture = Image.fromarray((blend * one + (1 - blend) * other).astype(np.uint8))
        write_object(data_path / surface.__name__, [sheet], texture)
    return [surface.__name__ for surface in OBJECTS]
