"""Makes textured meshes in the form of Monty's object folders. `python -m benchmarks.scene_meshes` remakes the mug."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from benchmarks.table import ROOT

MUG = ROOT / "src/worldstep/examples/scene/objects/mug"


def write_object(folder: Path, sheets: list[tuple[np.ndarray, np.ndarray]], texture: Image.Image, digits=7) -> None:
    """Each sheet is a grid of points and a grid of texture coordinates. Its outside faces along columns x rows."""
    lines, first = [], 1
    for points, uv in sheets:
        normals = np.cross(np.gradient(points, axis=1), np.gradient(points, axis=0))
        normals /= np.linalg.norm(normals, axis=2, keepdims=True)
        for word, grid, places in (("v", points, digits), ("vt", uv, digits - 1), ("vn", normals, digits - 3)):
            rows = (grid.reshape(-1, grid.shape[2]).round(places) + 0.0).tolist()
            lines += [" ".join([word, *(f"{value:.{places}f}" for value in row)]) for row in rows]
        at = first + np.arange(points[..., 0].size).reshape(points.shape[:2])
        a, b, c, d = at[:-1, :-1], at[:-1, 1:], at[1:, 1:], at[1:, :-1]
        faces = np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3).tolist()
        lines += ["f " + " ".join(f"{index}/{index}/{index}" for index in face) for face in faces]
        first += at.size
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "textured.obj").write_text("\n".join(lines) + "\n")
    texture.save(folder / "texture_map.png")


def write_pebble(folder: Path, triangles: int, seed: int = 0, texture_size: int = 1024) -> None:
    """A lumpy ball about 10 cm across, with a mottled texture."""
    rng, rows = np.random.default_rng(seed), round((triangles / 4) ** 0.5)
    u, v = np.meshgrid(np.linspace(0, 1, 2 * rows + 1), np.linspace(1e-4, 1 - 1e-4, rows + 1))
    turn, rise = 2 * np.pi * u, np.pi * (v - 0.5)
    outward = np.dstack([np.cos(rise) * np.sin(turn), np.sin(rise), np.cos(rise) * np.cos(turn)])
    lumps = sum(np.sin((outward * rng.normal(0, 2.5, 3)).sum(axis=2) + rng.uniform(0, 6)) for _ in range(5))
    noise = Image.fromarray(rng.integers(30, 230, (24, 24, 3), np.uint8))
    texture = noise.resize((texture_size, texture_size), Image.Resampling.BICUBIC)
    write_object(folder, [(outward * (0.047 + 0.003 * lumps[..., None]), np.dstack([u, v]))], texture)


def write_mug(folder: Path) -> None:
    # Radius and height in millimetres, then height in the texture: across the base, up the outside, down the inside.
    profile = np.array(
        [
            *[(0.01, -40, 0.13), (24, -40, 0.14), (28, -39.5, 0.15), (31, -37, 0.17), (32.5, -32, 0.2)],
            *[(33.5, -15, 0.35), (34, 5, 0.52), (34.5, 25, 0.69), (35, 37, 0.8), (34.7, 39.2, 0.82), (33.3, 40, 0.84)],
            *[
                (31.9, 39.2, 0.86),
                (31.5, 37, 0.88),
                (30, -28, 0.94),
                (28, -34, 0.95),
                (22, -36, 0.96),
                (0.01, -36, 0.98),
            ],
        ]
    )
    u = np.linspace(0, 1, 33)
    radius, height, v = profile.T[..., None]
    cup = np.broadcast_arrays(-radius * np.sin(2 * np.pi * u), height, -radius * np.cos(2 * np.pi * u), u, v)
    around, along = np.meshgrid(np.linspace(0, 2 * np.pi, 11), np.linspace(-np.pi / 2, np.pi / 2, 15))
    bend = 21 + 4.5 * np.cos(around)
    handle = np.dstack([33 + bend * np.cos(along), 2 + bend * np.sin(along), -5.5 * np.sin(around)])
    sheets = [(np.dstack(cup[:3]), np.dstack(cup[3:])), (handle, np.full((*around.shape, 2), 0.05))]
    write_object(folder, [(points / 1000, uv) for points, uv in sheets], _glaze(), digits=5)


def _glaze() -> Image.Image:
    image = Image.new("RGB", (2048, 1024), (28, 120, 140))
    pen = ImageDraw.Draw(image)
    for top, bottom, colour in ((0, 200, (228, 220, 198)), (250, 275, (230, 170, 60)), (745, 770, (230, 170, 60))):
        pen.rectangle((0, top, 2048, bottom), colour)
    pen.rectangle((0, 910, 2048, 1024), (215, 95, 60))
    for x in range(0, 2049, 256):
        pen.regular_polygon((x, 510, 120), 4, 45, (228, 220, 198))
        pen.circle((x, 510), 42, (215, 95, 60))
        for y in (370, 650):
            pen.circle((x + 128, y), 26, (230, 170, 60))
    return image.reduce(4)


if __name__ == "__main__":
    write_mug(MUG)
