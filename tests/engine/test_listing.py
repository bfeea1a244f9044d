"""A listing acts the same whatever its length and its executor, though there are two classes behind it."""

import copy
import pickle
import random
import sys

import pytest

from tests.engine.tasks import USE, both_engines, objects, task_of
from worldstep import Action, LimitError, Limits, PddlWorld
from worldstep.engine.ground import program
from worldstep.engine.listing import LONGEST_SHORT_LISTING

on_both_sides = pytest.mark.parametrize("count", [3, LONGEST_SHORT_LISTING, LONGEST_SHORT_LISTING + 1])


def choices(count, **options):
    names = objects(count)
    task = task_of(USE, f"(:objects {names}) (:goal (forall (?a) (used ?a)))", **options)
    return task, [Action("use", (name,)) for name in sorted(names.split())]


@both_engines
@on_both_sides
def test_it_reads_as_a_list(engine, count):
    task, expected = choices(count)
    simulation = task.simulation(engine=engine)
    actions = simulation.applicable()
    simulation.step(actions[-1])
    assert (len(actions), actions[0], actions[1:], [*reversed(actions)]) == (
        count,
        expected[0],
        expected[1:],
        expected[::-1],
    )
    assert (actions == expected, expected == actions, actions == tuple(expected)) == (True, True, True)
    assert (actions != tuple(expected), actions != simulation.applicable()) == (False, True)
    assert (actions.index(expected[2]), actions.count(expected[2]), repr(actions)) == (2, 1, repr(expected))
    assert str(expected[1]).upper() in actions
    assert "(use nobody)" not in actions
    assert random.Random(0).sample(actions, 2) == random.Random(0).sample(expected, 2)
    for twin in pickle.loads(pickle.dumps(actions)), copy.copy(actions):
        assert (type(twin), twin) == (list, expected)


@both_engines
@on_both_sides
@pytest.mark.parametrize("change", [random.shuffle, lambda actions: actions.sort(), lambda actions: actions.pop()])
def test_a_change_is_refused_with_the_way_on(engine, count, change):
    task, expected = choices(count)
    actions = task.simulation(engine=engine).applicable()
    with pytest.raises(TypeError, match=r"list\(actions\)"):
        change(actions)
    assert actions == expected


@both_engines
@pytest.mark.parametrize("few_actions", [0, 100])
def test_a_world_lists_rightly_at_every_length_down_to_the_goal(engine, few_actions, monkeypatch):
    monkeypatch.setattr(program, "FEW_ACTIONS", few_actions)
    task, expected = choices(LONGEST_SHORT_LISTING + 3)
    _, body, world = PddlWorld.new(task, engine=engine).reset().step([])
    while expected:
        assert (body["actions"], body["solved"]) == (expected, False)
        _, body, world = world.step([expected.pop(len(expected) // 2)])
    assert dict(body) == {"actions": [], "reached": (0,), "unreached": (), "solved": True}


@both_engines
def test_a_limit_below_the_length_of_a_short_listing_holds(engine):
    task, expected = choices(4, limits=Limits(listed_actions=2))
    _, body, world = PddlWorld.new(task, engine=engine).reset().step(expected[:1])
    for read in task.simulation(engine=engine).applicable, lambda: body.actions:
        with pytest.raises(LimitError, match="listed_actions"):
            read()
    assert world.step(expected[1:2])[1].actions == expected[2:]


def test_the_kernel_holds_each_action_for_just_as_long_as_the_listing_lives():
    simulation = choices(3)[0].simulation(engine="ground")
    action, kind = simulation.applicable()[0], type(simulation.applicable())
    before = sys.getrefcount(action), sys.getrefcount(kind)
    kept = [simulation.applicable() for _ in range(1000)]
    assert sys.getrefcount(action) == before[0] + 1000
    del kept
    assert (sys.getrefcount(action), sys.getrefcount(kind)) == before
