import numpy as np
import pytest

from tests.scene import cases, parity
from tests.shared import SHARED, needs_shared
from worldstep import SceneWorld
from worldstep.scene.positioning import position


@pytest.fixture(scope="module")
def recorded():
    with np.load(cases.RECORDING) as arrays:
        return dict(arrays)


@pytest.fixture(scope="module")
def data_path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("objects")
    cases.write_objects(folder)
    return folder


@needs_shared
@pytest.mark.parametrize(
    "recording", sorted((SHARED / "scenes").glob("*.npz")) or [None], ids=lambda path: path and path.stem
)
def test_public_recordings(recording):
    parity.assert_alike(*parity.replay(recording))


@pytest.mark.parametrize("name", cases.WALKS)
def test_own_recordings(name, recorded, data_path):
    scene, steps = cases.WALKS[name]
    theirs = {key.partition("/")[2]: array for key, array in recorded.items() if key.startswith(f"{name}/")}
    # A miss reads about 800 m, and depends on a mesh's axes of inertia, which MuJoCo finds only roughly.
    parity.assert_alike(
        parity.walk(SceneWorld.new(scene | {"data_path": data_path}), steps), theirs, miss_tolerance=0.01
    )


@pytest.mark.parametrize("name", cases.GOOD_VIEWS)
def test_positioning_ends_where_montys_does(name, recorded, data_path):
    world = position(SceneWorld.new(cases.GOOD_VIEWS[name] | {"data_path": data_path}))
    np.testing.assert_allclose(parity.poses(world.step([])[1]), recorded[f"good view/{name}"], rtol=0, atol=1e-9)
