"""Records what Monty's MuJoCo simulator makes of `cases.py`.

$WORLDSTEP_MONTY_PYTHON -m tests.scene.record_mujoco
"""

import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from tbp.monty.frameworks.actions.actions import ActionJSONDecoder
from tbp.monty.frameworks.environment_utils.transforms import DepthTo3DLocations
from tbp.monty.frameworks.environments.positioning_procedures import GetGoodView
from tbp.monty.frameworks.models.motor_system_state import MotorSystemState
from tbp.monty.frameworks.sensors import Resolution2D, SensorConfig
from tbp.monty.simulators.mujoco import MuJoCoSimulator
from tbp.monty.simulators.mujoco.agents import DistantAgent, SurfaceAgent

from tests.scene import cases


def simulator_of(scene):
    def sensor_config(sensor):
        return SensorConfig(**{**sensor, "resolution": Resolution2D(*sensor["resolution"])})

    agents = [
        partial(
            SurfaceAgent if agent.get("kind") == "surface" else DistantAgent,
            agent_id=agent["id"],
            sensor_configs={name: sensor_config(sensor) for name, sensor in agent["sensors"].items()},
            **{key: tuple(agent[key]) for key in ("position", "rotation") if key in agent},
        )
        for agent in scene["agents"]
    ]
    simulator = MuJoCoSimulator(agents, scene.get("data_path"))
    for thing in scene["objects"]:
        simulator.add_object(
            **{key: tuple(value) if isinstance(value, list) else value for key, value in thing.items()}
        )
    simulator.reset()
    return simulator


def poses(state):
    return [
        [*pose.position, *pose.rotation.components]
        for agent in state.values()
        for pose in (agent, *agent.sensors.values())
    ]


def walk(scene, steps):
    arrays = {}
    with simulator_of(scene) as simulator:
        for actions in steps:
            observations, state = simulator.step([ActionJSONDecoder().decode(json.dumps(each)) for each in actions])
            arrays.setdefault("poses", []).append(poses(state))
            for name, image in cases.flat_images(observations).items():
                # Monty's semantic image has 32 bits, not 64, when its first pixel shows an object with a default id.
                arrays.setdefault(name, []).append(image.astype(np.int64 if "semantic" in name else image.dtype))
    return {name: np.array(array) for name, array in arrays.items()}


def positioned(scene):
    """The poses after Monty's own good-view procedures, with the transforms of its standard distant agent."""
    [agent] = scene["agents"]
    sensors, name = agent["sensors"], agent["id"]
    to_points = DepthTo3DLocations(
        agent_id=name,
        sensor_ids=list(sensors),
        resolutions=[sensor["resolution"][::-1] for sensor in sensors.values()],
        zooms=[sensor["zoom"] for sensor in sensors.values()],
        world_coord=True,
        get_all_points=True,
        use_semantic_sensor=sensors["patch"]["semantic"],
    )
    several = len(scene["objects"]) > 1
    with simulator_of(scene) as simulator:
        for sensor, may_walk, attempts in (("view_finder", True, 1), ("patch", False, 3)):
            procedure, actions = GetGoodView(name, 0.03, 0.5, several, sensor, 1, may_walk, attempts), []
            while True:
                observations, state = simulator.step(actions)
                result = procedure(to_points.call(observations, state), MotorSystemState(state))
                if result.terminated or result.truncated:
                    break
                actions = result.actions
    return np.array(poses(state))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        cases.write_objects(Path(folder))
        recorded = {
            f"{name}/{key}": array
            for name, (scene, steps) in cases.WALKS.items()
            for key, array in walk({**scene, "data_path": folder}, steps).items()
        }
        for name, scene in cases.GOOD_VIEWS.items():
            recorded[f"good view/{name}"] = positioned(cases.with_target_placed(scene) | {"data_path": folder})
    np.savez_compressed(cases.RECORDING, **recorded)
