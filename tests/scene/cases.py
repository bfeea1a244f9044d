"""Scenes of our own whose images and poses were recorded in Monty 0.55 with MuJoCo 3.10 (see `record_mujoco.py`)."""

import json
import random
import shutil
from pathlib import Path

import worldstep
from worldstep.scene.actions import ACTIONS, MUJOCO_ACTIONS
from worldstep.scene.rotations import from_euler

RECORDING = Path(__file__).with_name("mujoco.npz")
EXAMPLE = Path(worldstep.__file__).parent / "examples/scene"
AGENT = "agent_id_0"
CENTRE = [0, 1.5, 0]


def write_objects(folder):
    for name in ("mug", "shifted"):
        shutil.copytree(EXAMPLE / "objects/mug", folder / name)
    metadata = {"refpos": [0.01, -0.02, 0.005], "refquat": [0.9, 0.1, -0.5, 0.3], "scale": [1.1, 0.9, 1.3]}
    (folder / "shifted/metadata.json").write_text(json.dumps(metadata))


def flat_images(observations):
    return {
        f"{agent}.{sensor}.{field}": image
        for agent, sensors in observations.items()
        for sensor, images in sensors.items()
        for field, image in images.items()
    }


def rig(kind="distant", position=(0, 1.5, 0.12), size=(32, 32), semantic=True, name=AGENT, **patch):
    sensor = {"resolution": list(size), "semantic": semantic}
    sensors = {"patch": {**sensor, "zoom": 10, **patch}, "view_finder": {**sensor, "zoom": 1}}
    return {"id": name, "kind": kind, "position": list(position), "sensors": sensors}


def thing(name, scale=(1, 1, 1), angles=(20, 35, 10), position=CENTRE, **more):
    return {"name": name, "position": position, "rotation": list(from_euler(*angles)), "scale": list(scale), **more}


def random_actions(rng, agent, count, angle=3.0, distance=0.004):
    """Actions that MuJoCo has for the agent. Poses are set near its start, with quaternions of any length."""

    def value(field):
        if field == "rotation_quat":
            return [1.7 * part for part in from_euler(*(rng.uniform(-angle, angle) for _ in range(3)))]
        if field in ("location", "direction"):
            start, spread = (agent["position"], distance) if field == "location" else ((0, 0, 0), 1)
            return [part + rng.uniform(-spread, spread) for part in start]
        return (
            rng.uniform(0, angle)
            if "constraint" in field
            else rng.uniform(-1, 1) * (angle if "degrees" in field else distance)
        )

    return [
        {
            "action": name,
            "agent_id": agent["id"],
            **{field: value(field) for field in ACTIONS[name].__struct_fields__[1:]},
        }
        for name in rng.choices(sorted(MUJOCO_ACTIONS[agent["kind"]]), k=count)
    ]


def _walk(objects, *agents, steps=2, **sizes):
    rng, agents = random.Random(0), agents or [rig()]
    moves = [[action for agent in agents for action in random_actions(rng, agent, 4, **sizes)] for _ in range(steps)]
    return {"agents": list(agents), "objects": objects}, moves


SIZE = (0.03, 0.04, 0.02)
BLIND = {"size": (1, 1), "semantic": False}
WALKS = {
    **{name: _walk([thing(name, SIZE)]) for name in ("sphere", "ellipsoid", "capsule", "cylinder", "box")},
    **{
        name: _walk([thing(name, (0.3, 0.4, 0.2))], steps=1)
        for name in ("cubeSolid", "capsule3DSolid", "cylinderSolid", "coneSolid")
    },
    "mug": _walk([thing("mug", angles=(50, 20, 0), semantic_id=9)]),
    "metadata and scale": _walk([thing("shifted", (0.8, 1.2, 0.7))]),
    "mirrored": _walk([thing("mug", (-1, 1, 1))]),
    "wide and odd": _walk([thing("mug")], rig(size=(47, 21))),
    "tall": _walk([thing("mug")], rig(size=(20, 44))),
    "mounted askew": _walk([thing("mug")], rig(position=(0, 1.5, 0.15)) | {"rotation": list(from_euler(3, -4, 30))}),
    "sensor offset": _walk([thing("mug")], rig("surface", rotation=list(from_euler(5, -4, 40)))),
    "cut by the near plane": _walk(
        [thing("box", SIZE, (0, 50, 0))], rig("surface", (0.004, 1.5, 0.046)), distance=0.001
    ),
    "inside the mug": _walk([thing("mug", angles=(80, 10, 0))], rig(position=(0, 1.5, 0.01))),
    "inside a sphere": _walk([thing("sphere", (0.3, 0.3, 0.3))], steps=1),
    "shadow on a wall": _walk(
        [thing("mug"), thing("box", (0.1, 0.005, 0.1), (0, 20, 0), [0, 1.5, -0.1])], rig(position=(0.05, 1.5, 0.12))
    ),
    "two agents": _walk([thing("mug")], rig(), rig("surface", (0.01, 1.51, 0.07), (24, 16), name="finger")),
    "at the origin": _walk([thing("mug", position=[0, 0, 0])], rig(position=(0, 0, 0.12))),
    "empty": _walk([], steps=1),
    "distant poses": _walk([], rig(**BLIND), steps=40, angle=170, distance=0.5),
    "surface poses": _walk([], rig("surface", **BLIND), steps=40, angle=170, distance=0.5),
}
for _name in ("sensor offset", "distant poses", "surface poses"):
    WALKS[_name][0]["agents"][0]["sensors"]["patch"]["position"] = [0.01, -0.005, 0.02]


def _episode(target, angles, position=CENTRE, others=(), semantic=False, scale=(1, 1, 1)):
    agent = rig(position=(0, 1.5, 0.2), size=(64, 64), semantic=semantic)
    episodes = {"objects": [target], "rotations": [list(angles)], "position": position, "scale": list(scale)}
    return {"agents": [agent], "objects": list(others), "episodes": episodes}


def with_target_placed(scene):
    episodes = scene["episodes"]
    [name], [angles] = episodes["objects"], episodes["rotations"]
    target = thing(name, episodes["scale"], angles, episodes["position"], semantic_id=1)
    return {"agents": scene["agents"], "objects": [*scene["objects"], target]}


GOOD_VIEWS = {
    "head on": _episode("mug", (0, 0, 0)),
    "down into the mug": _episode("mug", (90, 0, 0)),
    "large": _episode("box", (10, 20, 0), scale=(0.08, 0.05, 0.08)),
    "off centre": _episode("mug", (35, 45, 0), [0.05, 1.53, 0]),
    "thin": _episode("capsule", (0, 0, 40), [0.012, 1.5, 0], scale=(0.004, 0.08, 1)),
    "among others": _episode(
        "mug", (0, 30, 0), [-0.08, 1.47, 0], [thing("sphere", (0.03, 1, 1), semantic_id=2)], semantic=True
    ),
}
