import shutil
import subprocess
import sys

import numpy as np
import pytest
import trimesh
from PIL import Image
from pytest import approx

from tests.scene.cases import CENTRE, EXAMPLE
from tests.scene.helpers import centre, seen, world_of
from worldstep import Limits
from worldstep.scene import errors
from worldstep.scene.library import load_shape

SQUARE = """v -0.05 -0.05 0
v 0.05 -0.05 0
v 0.05 0.05 0
v -0.05 0.05 0
vt 0 0
vt 1 0
vt 1 1
vt 0 1
f 1/1 2/2 3/3 4/4
"""
RED, GREEN, BLUE, GREY = (200, 0, 0), (0, 200, 0), (0, 0, 200), (100, 100, 100)


def quarters():
    return Image.fromarray(np.array([[RED, GREEN], [BLUE, GREY]], np.uint8).repeat(16, 0).repeat(16, 1))


def look(folder, name, **placing):
    return seen(world_of({"name": name, "position": CENTRE, **placing}, data_path=folder))


def assert_quarters(images):
    """Facing the light, a texel is 1.1 times as bright, and a little more where it gleams."""
    found = images["rgba"][[12, 12, 19, 19], [12, 19, 12, 19], :3]
    np.testing.assert_allclose(found, 1.1 * np.array([RED, GREEN, BLUE, GREY]), atol=6)
    assert centre(images["depth"]) == approx(0.12)


@pytest.fixture
def card(tmp_path):
    folder = tmp_path / "carte é"
    folder.mkdir()
    (folder / "textured.obj").write_text(SQUARE)
    quarters().save(folder / "texture_map.png")
    return folder


@pytest.mark.parametrize(
    "text",
    [
        SQUARE,
        "\ufeff" + SQUARE,
        SQUARE.replace("\n", "\r\n"),
        SQUARE.replace("\n", "\r"),
        SQUARE.replace(" ", "\t"),
        SQUARE.replace("\n", " \n  "),
        SQUARE.replace("\n", " # note 1\n"),
        SQUARE.rstrip(),
        "# créé\nmtllib absent.mtl\nusemtl paint\n" + SQUARE,
        SQUARE.replace("1/1 2/2 3/3 4/4", "-4/-4 -3/-3 -2/-2 -1/-1"),
    ],
    ids=["plain", "bom", "crlf", "cr", "tabs", "indented", "remarks", "unended", "material", "relative"],
)
def test_an_object_folder_however_its_model_was_saved(card, text):
    (card / "textured.obj").write_bytes(text.encode())
    assert_quarters(look(card.parent, card.name))


@pytest.mark.parametrize("mode", ["RGBA", "P"])
def test_texture_modes(card, mode):
    (quarters().quantize() if mode == "P" else quarters().convert(mode)).save(card / "texture_map.png")
    assert_quarters(look(card.parent, card.name))


def test_a_grey_texture_of_16_bits(card):
    Image.fromarray(np.full((3, 5), 100 * 257, np.uint16)).save(card / "texture_map.png")
    assert centre(look(card.parent, card.name)["rgba"])[:3] == approx([110] * 3, abs=3)


def test_a_mesh_file_brings_its_own_texture(card, caplog):
    (card / "card.OBJ").write_text("mtllib card.mtl\nusemtl paint\n" + SQUARE)
    assert len(set(centre(look(card, "card.OBJ")["rgba"])[:3])) == 1
    assert "`card.mtl`, which is not in its folder, so it is drawn grey" in caplog.text
    (card / "card.mtl").write_text("newmtl paint\nKd 0.5 0.5 0.5\nmap_Kd texture_map.png\n")
    assert_quarters(look(card, "card.OBJ"))
    (card / "texture_map.png").unlink()
    with pytest.raises(errors.SceneError, match=r"refers to `texture_map\.png`"):
        look(card, "card.OBJ")


def test_several_textures_in_one_scene(card):
    shutil.copytree(card, card.with_name("green"))
    Image.new("RGB", (7, 3), GREEN).save(card.with_name("green") / "texture_map.png")
    objects = {"name": "green", "position": [0.1, 1.5, 0]}, {"name": card.name, "position": CENTRE}
    images = seen(world_of(*objects, data_path=card.parent))
    assert_quarters(images)
    assert images["rgba"][16, 29, :3].tolist() == approx([0, 220, 0], abs=6)


@pytest.mark.parametrize("suffix", ["stl", "off", "ply", "glb", "obj"])
def test_other_formats(tmp_path, suffix):
    box = trimesh.creation.box((0.06, 0.06, 0.04))
    coloured = suffix in ("ply", "glb", "obj")
    if coloured:
        box.visual.vertex_colors = (0, 0, 200, 255)
    box.export(tmp_path / f"box.{suffix}")
    images = look(tmp_path, f"box.{suffix}")
    assert (centre(images["depth"]), centre(images["semantic"])) == (approx(0.1), 7)
    assert centre(images["rgba"])[:3] == approx([0, 0, 220] if coloured else [140] * 3, abs=6)


def test_a_scene_graph_is_placed_mirrors_included(tmp_path):
    points = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]])
    material = trimesh.visual.material.PBRMaterial(
        baseColorTexture=quarters().transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    )
    visual = trimesh.visual.TextureVisuals((points[:, :2] + 1) / 2, material)
    scene = trimesh.Scene()
    scene.add_geometry(
        trimesh.Trimesh(points, [[0, 1, 2], [0, 2, 3]], visual=visual), transform=np.diag([-0.05, 0.05, 1, 1])
    )
    scene.export(tmp_path / "card.glb")
    assert_quarters(look(tmp_path, "card.glb"))


def test_a_mesh_is_read_once_until_its_files_change(card):
    def mesh(limits=Limits()):  # noqa: B008
        return load_shape(card.name, (1, 1, 1), str(card.parent), limits).mesh

    old_world, first = world_of({"name": card.name, "position": CENTRE}, data_path=card.parent), mesh()
    assert mesh() is first
    Image.new("RGB", (2, 2), GREEN).save(card / "texture_map.png")
    (card / "metadata.json").write_text('{"refpos": [0, 0, 0.02]}')
    images = look(card.parent, card.name)
    assert (centre(images["rgba"])[0], centre(images["depth"])) == (0, approx(0.14))
    assert_quarters(seen(old_world))
    assert mesh(Limits(mesh_cache_bytes=1)) is not mesh(Limits(mesh_cache_bytes=1))


@pytest.mark.parametrize(
    ("name", "content", "error", "message"),
    [
        ("texture_map.png", None, errors.MissingTextureError, "has no texture_map.png"),
        ("textured.obj", None, errors.MissingModelError, "has no textured.obj"),
        ("metadata.json", '{"refpso": [0, 0, 0]}', errors.MetadataError, "`refpso`; did you mean `refpos`"),
        ("metadata.json", "{", errors.MetadataError, "not JSON"),
        ("metadata.json", '{"scale": [1, 0, 1]}', errors.SceneError, "must not be zero"),
        ("texture_map.png", "version https://git-lfs", errors.SceneError, "cannot be read as an image"),
        ("textured.obj", "", errors.SceneError, "no triangles"),
        ("textured.obj", SQUARE.replace("4/4", "9/4"), errors.SceneError, "cannot be read as a mesh"),
        ("textured.obj", SQUARE.replace("v 0.05 0.05", "v nan 0.05"), errors.SceneError, "not finite"),
        ("textured.obj", SQUARE.replace("1/1 2/2 3/3 4/4", "1 2 3"), errors.SceneError, "no texture coordinates"),
    ],
)
def test_a_faulty_folder(card, name, content, error, message):
    (card / name).unlink() if content is None else (card / name).write_text(content)
    with pytest.raises(error, match=message):
        look(card.parent, card.name)


def test_unknown_objects():
    with pytest.raises(errors.UnknownObjectError, match="did you mean `mug`"):
        look(EXAMPLE / "objects", "mugg")
    with pytest.raises(errors.UnknownObjectError):
        look(EXAMPLE, "a\0" + "b" * 5000)
    with pytest.raises(errors.NoDataPathError):
        look(None, "mug")
    with pytest.raises(errors.SceneError, match="cannot be read as a mesh"):
        look(EXAMPLE, "scene.json")


def test_primitives_need_no_extra_and_meshes_name_it():
    scene = {"agents": [{"id": "a", "sensors": {"s": {}}}], "objects": [{"name": "box"}]}
    script = f"""
import sys
sys.modules["trimesh"] = sys.modules["PIL"] = None
import worldstep
world = worldstep.SceneWorld.new({scene})
print(world.step([])[0]["a"]["s"]["depth"].shape)
try:
    worldstep.SceneWorld.new({str(EXAMPLE / "scene.json")!r})
except worldstep.WorldstepError as error:
    print(error)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.startswith("(64, 64)\nthis needs the `scene` extra")
