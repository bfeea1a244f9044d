"""A `PddlWorld` is a value, though its family shares simulations and a ground step saves only bytes."""

import copy
import pickle
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.engine.tasks import both_engines, example, objects, task_of
from worldstep import InvalidActionError, LimitError, Limits, PddlWorld

each_kind = pytest.mark.parametrize("name", ["courier", "river", "vault", "minefield"])


def seen(world):
    observations, body, _ = world.step([])
    return world.state, world.steps, world.episode, world.cost, world.report, observations.facts, list(body.actions)


def wander(start, seed, count):
    """Steps from the newest value, or now and then from an earlier one. Gives each with the listing of its step."""
    chance, found = random.Random(seed), [start.step([])]
    for _ in range(count):
        _, body, world = chance.choice(found) if chance.random() < 0.3 else found[-1]
        found.append(world.step([chance.choice(body.actions)]) if body.actions else world.reset().step([]))
    return [(seen(world), list(body.actions), body.solved) for _, body, world in found]


@each_kind
def test_branches_are_the_same_on_either_engine(name):
    ground, lifted = (PddlWorld.new(example(name), 3, engine).reset() for engine in ("ground", "lifted"))
    assert wander(ground, 0, 300) == wander(lifted, 0, 300)


@each_kind
@both_engines
def test_threads_can_share_a_world(name, engine):
    start, interval = PddlWorld.new(example(name), 3, engine).reset(), sys.getswitchinterval()
    alone = [wander(start, seed, 150) for seed in range(4)]
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(lambda seed: wander(start, seed, 150), range(4))) == alone
    finally:
        sys.setswitchinterval(interval)


@each_kind
@pytest.mark.parametrize("twin_of", [copy.copy, copy.deepcopy, lambda world: pickle.loads(pickle.dumps(world))])
def test_a_copy_made_in_mid_episode_has_the_same_past_and_future(name, twin_of):
    _, body, world = PddlWorld.new(example(name), 3, "ground").reset().step([])
    for _ in range(3):
        if not body.actions:
            _, body, world = world.reset().step([])
        _, body, world = world.step([body.actions[0]])
    assert wander(twin_of(world), 1, 40) == wander(world, 1, 40)


def test_a_question_may_ask_about_another_value():
    start = PddlWorld.new(example("courier"), engine="ground").reset()
    later = start.step([start.step([])[1].actions[0]])[2]
    assert start.ask(lambda outer: (later.ask(lambda inner: inner.steps), outer.steps)) == (1, 0)


@pytest.mark.parametrize("bad", ["(walk study study)", ["walk", "nowhere"], {"walk": 1}, None])
def test_a_refused_action_leaves_a_ground_world_as_it_was(bad):
    world = PddlWorld.new(example("rooms"), engine="ground").reset().step(["walk hall kitchen", "walk kitchen hall"])[2]
    before = seen(world)
    with pytest.raises(InvalidActionError):
        world.step([bad])
    assert seen(world) == before
    assert world.step([["WALK", "hall", "study"]])[2].steps == 3


@both_engines
@pytest.mark.parametrize(("most", "allowed"), [(1000, True), (302, True), (301, False)])
def test_a_listing_that_grows_is_whole_or_refused_when_it_is_read(engine, most, allowed):
    task = task_of(
        "(:predicates (open)) (:action wait) (:action open :effect (open))"
        "(:action take :parameters (?a) :precondition (open))",
        f"(:objects {objects(300)})",
        limits=Limits(listed_actions=most),
    )
    world = PddlWorld.new(task, engine=engine).reset().step([("wait", ())])[2]
    for action in ("open", "wait"):
        _, body, world = world.step([(action, ())])
        if allowed:
            assert len(body.actions) == 302
        else:
            with pytest.raises(LimitError, match="listed_actions"):
                _ = body.actions
