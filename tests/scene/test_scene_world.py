import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pytest import approx

import worldstep
from tests.scene.cases import AGENT, CENTRE, EXAMPLE, rig
from tests.scene.helpers import BALL, act, centre, pose, seen, world_of
from worldstep import SceneWorld
from worldstep.scene.description import Agent, Scene, SceneObject, Sensor
from worldstep.scene.errors import SceneError, UnknownObjectError
from worldstep.scene.rotations import from_euler

FORWARD = act("move_forward", distance=0.02)
EPISODES = {"objects": ["sphere", "box", "sphere"], "rotations": [[0, 0, 0], [0, 0, 2, 0]], "scale": [0.02, 0.03, 0.04]}


def test_an_old_world_stays_valid():
    start = world_of(BALL)
    _, _, moved = start.step([FORWARD])
    assert (pose(start)["position"], pose(moved)["position"]) == (approx((0, 1.5, 0.12)), approx((0, 1.5, 0.1)))
    assert pose(moved.reset()) == pose(start)


def test_what_a_step_returns_is_the_callers_to_change():
    world = world_of(BALL)
    first, state, _ = world.step([])
    expected = {name: image.copy() for name, image in first[AGENT]["patch"].items()}
    for image in first[AGENT]["patch"].values():
        assert image.flags.owndata and image.flags.c_contiguous
        image.fill(77)
    state[AGENT]["sensors"].clear()
    np.testing.assert_equal(seen(world, sensor="patch"), expected)
    assert (first[AGENT]["patch"]["depth"] == 77).all()
    assert list(pose(world)["sensors"]) == ["patch", "view_finder"]


def test_a_world_can_be_built_in_python_and_pickled():
    agent = Agent("eye", {"camera": Sensor(resolution=np.array([5, 3]))}, position=[0, 0, 1])
    world = SceneWorld.new(Scene([agent], [SceneObject("box", scale=np.full(3, 0.25))]))
    world.step([])
    images = pickle.loads(pickle.dumps(world)).step([])[0]["eye"]["camera"]
    assert {name: image.shape for name, image in images.items()} == {"depth": (3, 5), "rgba": (3, 5, 4)}
    assert centre(images["depth"]) == 0.75


def test_a_scene_may_have_no_agents():
    assert SceneWorld.new({"agents": [], "objects": [BALL]}).step([])[:2] == ({}, {})


def test_threads_can_share_a_world():
    world = world_of(BALL)
    turns = [act("turn_left", rotation_degrees=angle % 20) for angle in range(200)]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_equal(
            list(pool.map(lambda turn: seen(world, turn), turns)), [seen(world, turn) for turn in turns]
        )


def test_objects_come_and_go_while_agents_stay_put():
    _, _, empty = world_of().step([FORWARD])
    full = empty.with_object(BALL).with_object(SceneObject("cubeSolid", (0, 1.5, -0.3), semantic_id=40))
    assert [thing.semantic_id for thing in full.objects] == [2, 40]
    assert set(seen(full)["semantic"].flat) == set(seen(full.reset())["semantic"].flat) == {0, 2, 40}
    assert pose(full) == pose(empty) == pose(full.without_objects())
    assert (seen(full.without_objects())["depth"] == np.float32(empty.miss_depth)).all()
    with pytest.raises(SceneError, match="unknown key `positon`"):
        full.with_object({"name": "box", "positon": CENTRE})
    with pytest.raises(SceneError, match="did you mean `sphere`"):
        full.with_object({"name": "spere"})


def test_a_world_without_episodes_has_no_target():
    world = world_of(BALL).reset()
    assert worldstep.primary_target(world) is None
    assert worldstep.semantic_id_to_label(world) == {2: "sphere"}
    assert not worldstep.positions_itself(world)


def test_each_reset_picks_the_next_object_and_each_round_the_next_rotation():
    world, shown = world_of(episodes=EPISODES), []
    assert world.primary_target() == world.reset().primary_target()
    for episode in range(7):
        world = world.reset()
        target = world.primary_target()
        assert (world.episode, target) == (episode, world.in_episode(episode).reset().primary_target())
        assert centre(seen(world)["semantic"]) == target["semantic_id"]
        shown.append((world.semantic_id_to_label()[target["semantic_id"]], target["rotation"]))
        world = world.step([FORWARD])[2]
    unturned, turned = (1, 0, 0, 0), (0, 0, 1, 0)
    assert shown == [(name, turn) for turn in (unturned, turned, unturned) for name in EPISODES["objects"]][:7]


def test_the_target_is_where_it_is_said_to_be():
    world = SceneWorld.new(EXAMPLE / "scene.json").reset().reset()
    target = world.primary_target()
    assert (target["object"], target["euler_rotation"]) == ("box", (25, -20, 0))
    assert target["rotation"] == target["quat_rotation"] == from_euler(25, -20, 0)
    placed = {key: target[key] for key in ("position", "rotation", "scale", "semantic_id")}
    np.testing.assert_equal(seen(world), seen(world.without_objects().with_object({"name": "box", **placed})))
    assert world.without_objects().primary_target() is None


def test_labels_tell_targets_from_the_objects_round_them():
    others = BALL | {"semantic_id": 1}, BALL | {"name": "box", "semantic_id": 3}, BALL | {"name": "capsule"}
    assert world_of(*others, episodes=EPISODES).semantic_id_to_label() == {
        1: "sphere",
        2: "sphere",
        3: "box | capsule",
        4: "box",
    }


def test_a_wrong_target_is_found_before_its_turn(tmp_path):
    with pytest.raises(UnknownObjectError, match="`teapot`"):
        world_of(episodes={"objects": ["box", "teapot"]}, data_path=tmp_path)
    with pytest.raises(SceneError, match="must be positive"):
        world_of(episodes={"objects": ["box", {"name": "sphere", "scale": [0, 1, 1]}]})


def test_near_overrides_the_plane_that_a_large_scene_would_get():
    floor = {"name": "box", "scale": [20, 20, 0.1]}
    assert centre(seen(world_of(BALL, floor, agent=rig()))["semantic"]) != 2
    assert centre(seen(world_of(BALL, floor, agent=rig(), near=0.01))["semantic"]) == 2


def test_an_added_object_is_not_taken_for_a_target():
    start = world_of(episodes=EPISODES).in_episode(1)
    assert start.primary_target()["semantic_id"] == 2  # which is also a sphere's own id
    world = start.with_object(BALL)
    assert [(thing.name, thing.semantic_id) for thing in world.objects] == [("sphere", 2), ("box", 3)]
    assert world.primary_target() == world_of(BALL, episodes=EPISODES).in_episode(1).primary_target()
    assert world.semantic_id_to_label() == {1: "sphere", 2: "sphere", 3: "box"}
