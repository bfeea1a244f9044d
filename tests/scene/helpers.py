"""Small worlds for the scene tests."""

from tests.scene.cases import AGENT, CENTRE, rig
from worldstep import SceneWorld

BALL = {"name": "sphere", "position": CENTRE, "scale": [0.03, 0.03, 0.03]}


def world_of(*objects, agent=None, **scene):
    return SceneWorld.new({"agents": [agent or rig()], "objects": objects, **scene})


def act(name, **fields):
    return {"action": name, "agent_id": AGENT, **fields}


def seen(world, *actions, sensor="view_finder"):
    return world.step(actions)[0][AGENT][sensor]


def pose(world, *actions):
    return world.step(actions)[1][AGENT]


def centre(image):
    return image[len(image) // 2, image.shape[1] // 2].tolist()
