import json
import random
from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx

from tests.scene.cases import AGENT, random_actions, rig
from tests.scene.helpers import BALL, act, centre, pose, seen, world_of
from worldstep import InvalidActionError
from worldstep.scene import actions
from worldstep.scene.rotations import from_euler, matrix, to_euler


def euler(entry):
    return approx(to_euler(entry["rotation"]), abs=1e-9)


def test_a_distant_agent_clamps_its_pitch_and_walks_level():
    world = world_of(agent=rig(position=(0, 1.5, 0.2)))
    moves = (
        act("look_up", rotation_degrees=120),
        act("turn_left", rotation_degrees=30),
        act("move_forward", distance=0.1),
    )
    agent = pose(world, *moves)
    assert agent["position"] == approx((-0.05, 1.5, 0.113397460))
    assert agent["rotation"] == approx((0.965925826, 0, 0.258819045, 0))
    assert agent["sensors"]["patch"]["rotation"] == approx((0.707106781, 0.707106781, 0, 0))


def test_a_surface_agent_orbits_and_slides_in_the_worlds_frame():
    agent = pose(
        world_of(agent=rig("surface", (0, 1.5, 0.1))),
        actions.OrientHorizontal(AGENT, 30, 0.01, 0.02),
        actions.OrientVertical(AGENT, 20, 0.01, 0.02),
        actions.MoveTangentially(AGENT, 0.01, (0, 2, 0)),
    )
    assert agent["position"] == approx((0.009396926, 1.516840403, 0.066403538))
    assert agent["rotation"] == approx((0.951251243, 0.167731259, -0.254887002, 0.044943456))


def test_no_constraint_means_no_clamp():
    agent = pose(world_of(), act("look_down", rotation_degrees=120, constraint_degrees=None))
    assert euler(agent["sensors"]["patch"]) == (-120, 0, 0)


def test_setting_yaw_or_pitch_keeps_the_other_angles():
    world = world_of(agent=rig() | {"rotation": from_euler(10, 20, 30)})
    assert euler(pose(world, act("set_yaw", rotation_degrees=-45))) == (10, -45, 30)
    assert euler(pose(world, act("set_agent_pitch", pitch_degrees=-45))) == (-45, 20, 30)
    twice = act("set_yaw", rotation_degrees=90), act("set_yaw", rotation_degrees=30)
    assert euler(pose(world_of(), *twice)) == (0, 30, 0)


def test_set_sensor_pose_places_every_sensor_and_their_images():
    world = world_of(BALL, agent=rig(position=(0, 1.5, 0)))
    placing = act("set_sensor_pose", location=[0.2, 0, 0], rotation_quat=from_euler(0, 90, 0))
    for sensor in pose(world, placing)["sensors"].values():
        assert sensor["position"] == approx((0.2, 0, 0))
        assert sensor["rotation"] == approx(from_euler(0, 90, 0))
    assert centre(seen(world, placing, sensor="patch")["depth"]) == approx(0.17, abs=2e-4)


def test_set_sensor_pitch_turns_sensors_where_they_are():
    placing = act("set_sensor_pose", location=[0.1, 0.2, 0.3], rotation_quat=from_euler(5, 20, 30))
    sensor = pose(world_of(), placing, act("set_sensor_pitch", pitch_degrees=-40))["sensors"]["patch"]
    assert euler(sensor) == (-40, 20, 30)
    assert sensor["position"] == approx((0.1, 0.2, 0.3))


def test_set_sensor_rotation_keeps_only_the_pitch():
    placing = act("set_sensor_pose", location=[0, 0, 0], rotation_quat=from_euler(5, 20, 30))
    turning = act("set_sensor_rotation", rotation_quat=from_euler(15, 25, 35))
    assert euler(pose(world_of(), placing, turning)["sensors"]["patch"]) == (15, 0, 0)


def test_euler_angles_give_back_the_rotation_even_at_the_poles():
    rng = random.Random(0)
    for yaw in (90, -90, *(rng.uniform(-180, 180) for _ in range(50))):
        rotation = from_euler(rng.uniform(-180, 180), yaw, rng.uniform(-180, 180))
        np.testing.assert_allclose(matrix(from_euler(*to_euler(rotation))), matrix(rotation), atol=1e-9)


def test_there_are_fourteen_actions_and_the_json_form_reads_back():
    assert len(actions.ACTIONS) == 14
    for kind in actions.MUJOCO_ACTIONS:
        for given in random_actions(random.Random(0), rig(kind), 40):
            action = actions.read_action(given)
            assert action.name == given["action"]
            assert json.loads(json.dumps(actions.action_json(action))) == given


def test_montys_own_objects_and_numpy_values_are_actions():
    quaternion = SimpleNamespace(components=np.array([0.0, 0, 2, 0]))
    given = SimpleNamespace(name="set_agent_pose", agent_id=AGENT, location=np.arange(3), rotation_quat=quaternion)
    agent = pose(world_of(), given, act("move_forward", distance=np.float32(0.5), note="ignored"))
    assert agent["position"] == approx((0, 1, 2.5))
    assert agent["rotation"] == (0, 0, 2, 0)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (act("move_froward", distance=1), "unknown action `move_froward`; did you mean `move_forward`"),
        (act("fly"), "the actions are move_forward, "),
        (act("move_forward"), "missing key `distance`"),
        (act("move_forward", distance="far"), "in `distance`: expected `float`, got `str`"),
        (act("move_forward", distance=float("nan")), "a finite number"),
        (act("move_forward", distance=float("inf")), "a finite number"),
        (actions.MoveForward(AGENT, None), "expected `float`"),
        (act("look_up", rotation_degrees=1, constraint_degree=5), "did you mean `constraint_degrees`"),
        (act("set_agent_pose", location=[0, 0], rotation_quat=[1, 0, 0, 0]), "in `location`.*length 3"),
        (act("set_sensor_rotation", rotation_quat=[0, 0, 0, 0]), "all zeros"),
        (actions.TurnLeft("agent_id_1", 5), "unknown agent `agent_id_1`; did you mean `agent_id_0`"),
        ("turn_left", "expected an action"),
        ({"action": ["turn_left"]}, "expected an action"),
    ],
)
def test_a_bad_action_is_named_and_leaves_the_world_as_it_was(action, message):
    world = world_of(BALL)
    before = pose(world)
    with pytest.raises(InvalidActionError, match=message):
        world.step([act("move_forward", distance=0.01), action])
    assert pose(world) == before


@pytest.mark.parametrize("given", [act("move_forward", distance=1), actions.TurnLeft(AGENT, 1), None])
def test_a_step_takes_a_list(given):
    with pytest.raises(InvalidActionError, match="expected a list of actions"):
        world_of().step(given)
