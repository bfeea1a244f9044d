"""How close our images and poses must be to MuJoCo's."""

import json

import numpy as np

from tests.scene.cases import AGENT, flat_images
from worldstep import SceneWorld

COLOUR_LEVELS = {"patch": 3, "view_finder": 8}


def poses(proprioception):
    return [
        [*pose["position"], *pose["rotation"]]
        for agent in proprioception.values()
        for pose in (agent, *agent["sensors"].values())
    ]


def walk(world, steps):
    arrays = {}
    for actions in steps:
        observations, proprioception, world = world.step(actions)
        for name, array in {"poses": poses(proprioception), **flat_images(observations)}.items():
            arrays.setdefault(name, []).append(array)
    return {name: np.array(array) for name, array in arrays.items()}


def differences(ours, theirs, miss_tolerance=1e-4):
    """By sensor: the share of pixels with the same id and depth, and the mean colour error on objects."""
    for sensor in (name.removesuffix(".depth") for name in theirs if name.endswith(".depth")):
        seen = theirs[f"{sensor}.depth"] < 10
        same = np.abs(ours[f"{sensor}.depth"] - theirs[f"{sensor}.depth"]) <= np.where(seen, 1e-4, miss_tolerance)
        if f"{sensor}.semantic" in theirs:
            same &= ours[f"{sensor}.semantic"] == theirs[f"{sensor}.semantic"]
        error = np.abs(ours[f"{sensor}.rgba"].astype(int) - theirs[f"{sensor}.rgba"])[seen, :3]
        yield sensor, same.mean(), error.mean() if seen.any() else 0.0


def assert_alike(ours, theirs, miss_tolerance=1e-4):
    assert {name: (array.shape, array.dtype) for name, array in ours.items()} == {
        name: (array.shape, array.dtype) for name, array in theirs.items()
    }
    np.testing.assert_allclose(ours["poses"], theirs["poses"], rtol=0, atol=1e-9)
    for sensor, same, colour_error in differences(ours, theirs, miss_tolerance):
        assert same >= 0.995, sensor
        assert colour_error <= COLOUR_LEVELS[sensor.rpartition(".")[2]], sensor
        assert (ours[f"{sensor}.rgba"][..., 3] == 255).all()


def replay(recording):
    """Our arrays and MuJoCo's for one of the public recordings."""
    steps = json.loads(recording.with_suffix(".steps.json").read_text())
    with np.load(recording) as images:
        theirs = {f"{AGENT}.{name}": images[name] for name in images}
    theirs["poses"] = np.array([poses({AGENT: step}) for step in steps])
    return walk(SceneWorld.new(recording.with_suffix(".json")).reset(), [step["actions"] for step in steps]), theirs
