import json

import pytest
from pytest import approx

from tests.scene.cases import AGENT, EXAMPLE, rig
from tests.scene.helpers import BALL, act, centre, pose, seen, world_of
from worldstep import InvalidActionError, SceneWorld
from worldstep.scene.errors import PositioningError
from worldstep.scene.positioning import GoodView, position
from worldstep.scene.runner import run_episodes

ASIDE = BALL | {"position": [0.04, 1.53, 0]}


class Elsewhere:
    """A world that offers nothing but the contract, in JSON, and logs what is asked of it."""

    def __init__(self, world, placed=False):
        self.world, self.placed, self.log = world, placed, []

    def reset(self):
        self.log.append("reset")
        self.world = self.world.reset()
        return self

    def step(self, actions):
        self.log += [action["action"] for action in json.loads(json.dumps(actions))]
        *readings, self.world = self.world.step(actions)
        return *json.loads(json.dumps(readings, default=lambda array: array.tolist())), self

    def positions_itself(self):
        return self.placed

    def stop(self):
        self.log.append("stop")


def test_positioning_needs_only_the_contract():
    world = world_of(ASIDE)
    positioned = position(world)
    assert centre(seen(world, sensor="patch")["semantic"]) == 0
    assert centre(seen(positioned, sensor="patch")["semantic"]) == 2
    assert pose(position(Elsewhere(world)).world) == pose(positioned)


def test_each_distant_agent_is_positioned_whatever_its_sensors_are_called():
    eye = {"id": "eye", "position": [0, 1.5, 0.2], "sensors": {"fovea": {"zoom": 5}, "wide": {"zoom": 0.8}}}
    world = SceneWorld.new({"agents": [eye, rig("surface")], "objects": [ASIDE]})
    observations, proprioception, _ = position(world).step([])
    assert centre(observations["eye"]["fovea"]["depth"]) < 0.1
    assert proprioception[AGENT] == pose(world)
    with pytest.raises(PositioningError, match="give `views`"):
        position(Elsewhere(world))


def test_a_view_says_how_near_to_come():
    world = position(world_of(BALL), [GoodView(AGENT, "patch", 10, distance=0.055, share=1.1)])
    assert pose(world)["position"] == approx((0, 1.5, 0.08))


@pytest.mark.parametrize(
    ("objects", "views", "message"),
    [
        ([], None, "`view_finder` of `agent_id_0` does not see any object"),
        ([ASIDE], [GoodView(AGENT, "patch", 10, False)], "cannot be centred on"),
        ([BALL], [GoodView(AGENT, "pach")], "no sensor `pach`; did you mean `patch`"),
    ],
)
def test_a_failed_positioning_says_why_and_stops_the_world(objects, views, message):
    world = Elsewhere(world_of(*objects))
    with pytest.raises(PositioningError, match=message):
        run_episodes(world, lambda moment: None, views=views)
    assert world.log == ["reset", "stop"]


def test_a_run_positions_each_episode_exactly_once():
    once = position(Elsewhere(world_of(ASIDE))).log
    assert "move_forward" in once and "turn_left" in once
    world = Elsewhere(world_of(ASIDE))
    run_episodes(world, lambda moment: [act("turn_right", rotation_degrees=1)], episodes=2, max_steps=3)
    assert world.log == ["reset", *once, "turn_right", "turn_right", "turn_right"] * 2 + ["stop"]


def test_a_run_leaves_alone_a_world_that_positions_itself():
    world = Elsewhere(world_of(ASIDE), placed=True)
    run_episodes(world, lambda moment: None, episodes=2, views=[GoodView(AGENT, "view_finder")])
    assert world.log == ["reset", "reset", "stop"]


def test_a_policy_sees_each_target_and_may_end_the_episode():
    def policy(moment):
        assert centre(moment.observations[AGENT]["patch"]["semantic"]) == moment.target["semantic_id"]
        return None if moment.step == moment.episode else []

    endings = run_episodes(SceneWorld.new(EXAMPLE / "scene.json"), policy, episodes=4, max_steps=2)
    assert [(end.target["object"], end.step) for end in endings] == [("mug", 0), ("box", 1), ("capsule", 2), ("mug", 2)]


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt, InvalidActionError])
def test_the_world_is_stopped_however_the_run_ends(error):
    def policy(moment):
        if error is InvalidActionError:
            return [act("fly")]
        raise error

    world = Elsewhere(world_of(BALL), placed=True)
    with pytest.raises(error):
        run_episodes(world, policy)
    assert world.log.count("stop") == 1 and world.log[-1] == "stop"
