"""Reads meshes with trimesh and textures with Pillow."""

import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from worldstep.errors import WorldstepError, needs_extra
from worldstep.limits import Limits
from worldstep.scene.errors import SceneError
from worldstep.scene.mesh import GREY, Floats, Mesh, Piece, Texture, face_normals
from worldstep.scene.values import LARGEST, check_size
from worldstep.text import printable

with needs_extra("scene"):
    import trimesh
    from PIL import Image

    from worldstep.scene.textures import WHITE, make_texture

SHARP = 0.8  # A face is not smoothed into a corner whose normal has a smaller cosine with its own.


class _RecordingResolver(trimesh.resolvers.FilePathResolver):
    """Notes the files that a mesh refers to, since trimesh passes over missing ones in silence."""

    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        self.asked: list[Path] = []
        self.missing: list[str] = []

    def get(self, name: str) -> bytes:
        self.asked.append(Path(self.parent, name.strip()))
        try:
            return bytes(super().get(name))
        except (OSError, ValueError):
            self.missing.append(name.strip())
            raise


def read_mesh(path: Path, texture_path: Path | None, limits: Limits) -> tuple[Mesh, list[Path]]:
    """The mesh, and the other files that it refers to. A `texture_path` takes the place of its own materials."""
    check_size(path, limits)
    resolver = _RecordingResolver(path)
    with _reading(path, "a mesh"):
        parts = list(_parts(path, resolver, skip_materials=texture_path is not None))
    count = sum(len(part.faces) for part, _ in parts)
    if count > limits.triangles:
        raise limits.refusal("triangles", f"{path} has {count:,} triangles")
    if not count:
        raise SceneError(f"{path}: it holds no triangles")
    for name in resolver.missing:
        fault = f"{path}: it refers to `{name}`, which is not in its folder"
        # Exporters name a material file whether or not there is anything to put in it.
        if not name.lower().endswith(".mtl"):
            raise SceneError(fault)
        logging.getLogger(__name__).warning("%s, so it is drawn grey", printable(fault))

    given = None
    if texture_path:
        check_size(texture_path, limits)
        with _reading(texture_path, "an image"), Image.open(texture_path) as image:
            given = make_texture(image, WHITE, texture_path, limits)
    textures: dict[int, Texture] = {}
    with _reading(path, "a mesh"):
        pieces = [
            Piece(
                *_surface(part, transform, creases=given is None),
                *_paint(part, transform, given, textures, path, limits),
            )
            for part, transform in parts
        ]
    if not all((np.abs(array) <= LARGEST).all() for piece in pieces for array in piece[:3]):
        raise SceneError(f"{path}: it holds a number that is not finite, or is larger than 1e9")
    return Mesh.of(pieces), resolver.asked


@contextmanager
def _reading(path: Path, what: str) -> Iterator[None]:
    """Both libraries answer a damaged file with whatever their parsers happen to raise."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (WorldstepError, MemoryError):
        raise
    except Exception as error:
        raise SceneError(f"{path}: cannot be read as {what}: {error}") from error


def _parts(path: Path, resolver: _RecordingResolver, *, skip_materials: bool) -> Iterator[tuple[Any, Floats]]:
    kind, data = path.suffix[1:].lower(), path.read_bytes()
    source: io.IOBase = io.BytesIO(data)
    if kind == "obj":
        # trimesh misreads a line that is indented, follows a byte-order mark, or holds a tab or a remark.
        lines = data.decode("utf-8-sig", errors="replace").replace("\t", " ").splitlines()
        source = io.StringIO("\n".join(line.partition(" #")[0].strip() for line in lines))
    scene = trimesh.load_scene(source, kind, resolver, process=False, skip_materials=skip_materials)
    for node in scene.graph.nodes_geometry:
        transform, name = scene.graph[node]
        if isinstance(part := scene.geometry[name], trimesh.Trimesh) and len(part.faces):
            yield part, transform


def _faces(part: Any, transform: Floats) -> Any:
    """A mirror turns triangles inside out, unless their corners are swapped too."""
    faces = np.asarray(part.faces)
    return faces[:, ::-1] if np.linalg.det(transform[:3, :3]) < 0 else faces


def _surface(part: Any, transform: Floats, *, creases: bool) -> tuple[Floats, Floats]:
    linear, faces = transform[:3, :3], _faces(part, transform)
    corners = (np.einsum("ij,vj->vi", linear, np.asarray(part.vertices)) + transform[:3, 3])[faces]
    # Only its cache tells the file's own normals from those that trimesh would make, for which it needs SciPy.
    if "vertex_normals" in part._cache:
        return corners, np.einsum("ji,vj->vi", np.linalg.pinv(linear), part.vertex_normals)[faces]
    return corners, _made_normals(corners, faces.ravel(), creases).reshape(-1, 3, 3)


def _made_normals(corners: Floats, vertices: Any, creases: bool) -> Floats:
    """As MuJoCo makes them: the mean of a vertex's faces, by area, leaving out those at a sharp angle to it."""
    flat = np.repeat(face_normals(corners), 3, axis=0)

    def summed(normals: Floats) -> Floats:
        return np.column_stack([np.bincount(vertices, component)[vertices] for component in normals.T])

    def smooth_with(normals: Floats) -> Any:
        lengths = np.linalg.norm(flat, axis=1) * np.linalg.norm(normals, axis=1)
        return (np.einsum("vi,vi->v", flat, normals) > SHARP * lengths)[:, None]

    normals = summed(flat * smooth_with(summed(flat)))
    return np.where(smooth_with(normals) if creases else normals.any(axis=1, keepdims=True), normals, flat)


def _paint(
    part: Any, transform: Floats, texture: Texture | None, known: dict[int, Texture], path: Path, limits: Limits
) -> tuple[Floats, Texture | None]:
    visual, faces = part.visual, _faces(part, transform)
    uv = getattr(visual, "uv", None)
    colour: Any = GREY
    if texture and uv is None:
        raise SceneError(f"{path}: its faces have no texture coordinates")
    if visual.kind == "texture" and not texture:
        image, colour = _material(visual.material)
        if image is not None and uv is not None:
            texture = known.get(id(visual.material)) or make_texture(image, colour, path, limits)
            known[id(visual.material)] = texture
    if texture:
        return np.pad(np.asarray(uv)[:, :2], ((0, 0), (0, 1)))[faces], texture
    if visual.kind == "vertex":
        return np.asarray(visual.vertex_colors)[faces, :3], None
    if visual.kind == "face":
        colour = np.asarray(visual.face_colors)[:, None, :3]
    return np.broadcast_to(colour, (len(faces), 3, 3)), None


def _material(material: Any) -> tuple[Image.Image | None, Any]:
    """A material's image, if any, and the colour that tints it or stands in for it."""
    if isinstance(material, trimesh.visual.material.PBRMaterial):
        factor = material.baseColorFactor
        return material.baseColorTexture, WHITE if factor is None else factor[:3]
    image = getattr(material, "image", None)
    return image, material.main_color[:3] if image is None else WHITE
