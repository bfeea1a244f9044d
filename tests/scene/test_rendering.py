"""The renderer against a slow ray caster, which tests every triangle at every pixel."""

import os
import subprocess
import sys

import numpy as np
import pytest
import trimesh

from tests.scene.cases import AGENT, CENTRE, EXAMPLE, rig, thing
from tests.scene.helpers import BALL, act, seen, world_of
from worldstep.scene.rotations import matrix

NEAR = 0.02


def ray_cast(triangles, eye, rotation, width, height, zoom):
    columns, rows = np.meshgrid(np.arange(width), np.arange(height))
    rays = np.dstack(
        [(2 * columns + 1 - width) / width / zoom, (height - 2 * rows - 1) / width / zoom, -np.ones_like(rows)]
    )
    rays = np.einsum("ij,rcj->rci", matrix(rotation), rays)
    a, b, c = (triangles - eye).transpose(1, 0, 2)
    sides = np.einsum("rci,eti->rcte", rays, [np.cross(c, b), np.cross(a, c), np.cross(b, a)])
    depth = np.einsum("ti,ti->t", np.cross(c, b), a) / sides.sum(axis=3)
    return np.where((sides > 0).all(axis=3) & (depth >= NEAR), depth, np.inf).min(axis=2)


@pytest.fixture(scope="module")
def clutter(tmp_path_factory):
    """Small, large and needle-like triangles all round the origin, and a finely cut ball."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("clutter")
    loose = rng.normal(0, 0.1, (150, 1, 3)) + rng.normal(0, 1, (150, 3, 3)) * 10 ** rng.uniform(-3, -1, (150, 3, 1))
    triangles = np.concatenate([loose, trimesh.creation.icosphere(2, 0.08).triangles]).astype(np.float32)
    trimesh.Trimesh(triangles.reshape(-1, 3), np.arange(triangles.size // 3).reshape(-1, 3), process=False).export(
        folder / "a.stl"
    )
    return folder, triangles.astype(float)


@pytest.mark.parametrize("seed", range(40))
def test_any_camera_sees_what_rays_do(clutter, seed):
    rng, (folder, triangles) = np.random.default_rng(seed), clutter
    size, zoom = rng.integers(1, 36, 2), 10 ** rng.uniform(-0.7, 0.5)
    eye, rotation = rng.normal(0, 0.07, 3), rng.normal(size=4)
    agent = {
        "id": AGENT,
        "position": eye,
        "rotation": rotation,
        "sensors": {"view_finder": {"resolution": size, "zoom": zoom}},
    }
    world = world_of({"name": "a.stl"}, agent=agent, data_path=folder, near=NEAR)
    expected = ray_cast(triangles, eye, rotation, *size, zoom)
    np.testing.assert_allclose(seen(world)["depth"], np.minimum(expected, world.miss_depth), rtol=1e-4)


@pytest.mark.parametrize("size", [(31, 31), (32, 32), (33, 64)])
@pytest.mark.parametrize("name", ["box", "sphere", "cylinder"])
@pytest.mark.parametrize("pitch", [0, 90])
def test_no_pixel_falls_between_triangles(name, size, pitch):
    world = world_of(thing(name, (0.06, 0.06, 0.06), (pitch, 0, 0)), agent=rig(size=size))
    images = seen(world, sensor="patch")
    assert images["semantic"].all()
    assert images["rgba"][..., 0].min() > 120


def test_an_object_behind_the_camera_casts_its_shadow_in_view():
    wall = thing("box", (0.2, 0.01, 0.2), (0, 0, 0), [0, 1.5, -0.1])
    images = seen(world_of(wall, BALL | {"position": [0.1, 1.5, 0.5]}))
    assert set(images["semantic"].flat) == {0, 6}
    assert images["rgba"][16, [23, 8], 0].tolist() == [64, pytest.approx(141, abs=4)]


def test_a_smooth_surface_does_not_shadow_itself():
    patch = seen(world_of(BALL, agent=rig(position=(0, 1.5, 0.5), size=(128, 128))), sensor="patch")
    inner = patch["depth"] < 0.49
    assert inner.sum() > 3000 and patch["rgba"][inner, 0].min() > 80


def test_a_thin_ridge_does_not_shadow_itself():
    agent = rig(position=(0.054, 1.5, 0.1), size=(256, 256), zoom=3)
    mug = seen(world_of(thing("mug", angles=(0, 0, 0)), agent=agent, data_path=EXAMPLE / "objects"), sensor="patch")
    red, depth = mug["rgba"][:, 100:, 0].astype(int), mug["depth"][:, 100:]  # the handle
    on_top = (depth[1:] < 0.0975) & (depth[:-1] < 0.0975)
    assert on_top.sum() > 1000 and np.abs(np.diff(red, axis=0))[on_top].max() < 20


def test_an_edge_is_smoothed_in_colour_only():
    images = seen(world_of(thing("box", (0.04, 0.04, 0.04), (0, 0, 10))))
    assert {round(level / 36) for level in images["rgba"][..., 0].flat} == {0, 1, 2, 3, 4}
    assert len(set(images["depth"].round(5).flat)) == 2


@pytest.mark.parametrize("extreme", [1e-9, 1e9])
def test_extreme_numbers_still_give_images(extreme):
    for objects in (
        [thing("box", (extreme,) * 3)],
        [thing("capsule", (extreme, 1, 1)), BALL],
        [BALL | {"position": [extreme] * 3}, BALL],
    ):
        world = world_of(*objects, agent=rig(position=CENTRE, zoom=extreme))
        for sensor in ("patch", "view_finder"):
            for distance in (0, -0.1, -extreme):
                assert (seen(world, act("move_forward", distance=distance), sensor=sensor)["depth"] > 0).all()


def test_kernels_run_where_no_cache_can_be_kept(tmp_path):
    (tmp_path / "__pycache__").touch()  # A file in a folder's place stops even the superuser.
    (tmp_path / "double.py").write_text("from worldstep.jit import kernel\nprint(kernel()(lambda x: 2 * x)(21))")
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    for cache in (tmp_path / "__pycache__/cache", tmp_path / "cache"):
        homeless = environment | {"XDG_CACHE_HOME": str(cache), "HOME": str(cache)}
        assert subprocess.check_output([sys.executable, "double.py"], cwd=tmp_path, env=homeless) == b"42\n"
    assert list((tmp_path / "cache").rglob("*.nbi"))
