"""The contract suite passes a sound world, and each of its rules catches a world that breaks it."""

from dataclasses import dataclass, replace
from unittest import SkipTest

import numpy as np
import pytest

from worldstep.errors import StaleWorldError
from worldstep.testing import WorldContract, check_world


@dataclass(frozen=True)
class Line:
    """An agent on a line. `double` and `add` do not commute, so their order shows."""

    place: int = 1

    @classmethod
    def new(cls):
        return cls()

    def reset(self):
        return type(self)()

    def step(self, actions):
        world = self
        for action in actions:
            world = world.after(action)
        return world.see(), {"place": world.place}, world

    def after(self, action):
        return replace(self, place={"double": 2 * self.place, "add": self.place + 1}[action])

    def see(self):
        return {"eye": np.full((2, 2), self.place)}


class Handle:
    """The same line, kept as a process would keep it."""

    def __init__(self, shared=None):
        self.shared = shared or {"line": Line()}
        self.shared["newest"] = self

    @classmethod
    def new(cls):
        return cls()

    def reset(self):
        self.shared["line"] = Line()
        return type(self)(self.shared)

    def step(self, actions):
        self.check()
        observations, proprioception, self.shared["line"] = self.shared["line"].step(actions)
        return observations, proprioception, type(self)(self.shared)

    def check(self):
        if self.shared["newest"] is not self:
            raise StaleWorldError("stale")


def choose_action(observations, proprioception):
    return "add" if proprioception["place"] % 2 == 0 else "double"


def broken(base, **methods):
    return type("Broken", (base,), methods)


def counter():
    numbers = iter(range(10**6))
    return lambda: next(numbers)


def overwriting():
    image = np.zeros(2)
    return lambda self: {"eye": np.add(0, self.place, out=image)}


def sharing():
    image = np.zeros(2)
    return lambda self: {"eye": image}


def read_only(self):
    return {"eye": np.broadcast_to(self.place, (2, 2))}


def consuming(self, actions):
    answer = Line.step(self, actions)
    actions.clear()
    return answer


def jumping_when_refused(self, actions):
    if "no-such-action" in actions:
        self.shared["line"] = Line(99)
    return Handle.step(self, actions)


def resetting_in_place(self):
    object.__setattr__(self, "place", 1)
    return self


def one_shared_line():
    shared = {"line": Line()}
    return broken(Handle, new=classmethod(lambda cls: cls(shared)), check=lambda self: None)


def stopping_once(self):
    del self.shared["line"]


noise = counter()

BROKEN = {
    "the_class_has_new": [broken(Line, new=None)],
    "a_step_without_actions_only_looks": [
        broken(Line, step=lambda self, actions: Line.step(self, actions or ["add"])),
        broken(Line, step=lambda self, actions: Line.step(self, actions)[:2]),
        broken(Line, step=lambda self, actions: ([], {}, self)),
        broken(Line, step=lambda self, actions: ({}, {}, None)),
        broken(Line, reset=lambda self: None),
        broken(Line, reset=lambda self: self.step([])),
    ],
    "the_returned_world_is_the_one_after_the_actions": [
        broken(Line, step=lambda self, actions: (*Line.step(self, actions)[:2], self)),
        broken(Line, step=lambda self, actions: (self.see(), *Line.step(self, actions)[1:])),
        broken(Line, after=lambda self, action: self),
    ],
    "a_list_of_actions_applies_in_order": [
        broken(Line, step=lambda self, actions: Line.step(self, actions[::-1])),
        broken(Line, step=lambda self, actions: Line.step(self, actions[:1])),
        broken(Line, step=consuming),
    ],
    "worlds_built_alike_are_independent_and_give_the_same_episode": [
        broken(Line, reset=lambda self: type(self)(noise())),
        one_shared_line(),
    ],
    "every_step_reports_every_sensor": [broken(Line, see=lambda self: Line.see(self) if self.place < 4 else {})],
    "an_old_world_is_unchanged_or_says_that_it_is_stale": [
        broken(Handle, check=lambda self: None),
        broken(Line, reset=resetting_in_place),
    ],
    "a_reset_forgets_the_steps_before_it": [broken(Line, reset=lambda self: self)],
    "a_later_step_leaves_earlier_readings_alone": [broken(Line, see=overwriting())],
    "writing_into_readings_leaves_the_world_alone": [broken(Line, see=sharing()), broken(Line, see=read_only)],
    "an_invalid_action_is_an_error_and_changes_nothing": [
        broken(Line, after=lambda self, action: replace(self, place=self.place + 1)),
        broken(Handle, step=jumping_when_refused),
    ],
    "the_optional_parts_have_their_types": [
        broken(Line, positions_itself=True),
        broken(Line, positions_itself=lambda self: "yes"),
        broken(Line, primary_target=lambda self: "mug"),
        broken(Line, semantic_id_to_label=lambda self: {"1": "mug"}),
    ],
    "the_labels_agree_with_the_target": [
        broken(
            Line,
            primary_target=lambda self: {"object": "mug", "semantic_id": 1},
            semantic_id_to_label=lambda self: {1: "bowl"},
        )
    ],
    "the_optional_parts_hold_for_the_whole_episode": [
        broken(Line, primary_target=lambda self: {"object": "mug"} if self.place == 1 else None)
    ],
    "stopping_is_harmless_before_any_step_and_twice": [broken(Handle, stop=stopping_once)],
}


class TestAValue(WorldContract):
    make_world = staticmethod(Line.new)
    choose_action = staticmethod(choose_action)


class TestAHandle(TestAValue):
    make_world = staticmethod(Handle.new)


def test_every_rule_has_a_world_that_breaks_it():
    assert {f"test_{rule}" for rule in BROKEN} == {name for name in vars(WorldContract) if name.startswith("test_")}


@pytest.mark.parametrize(("rule", "kind"), [(rule, kind) for rule, kinds in BROKEN.items() for kind in kinds])
def test_a_broken_world_fails_the_rule_that_it_breaks(rule, kind):
    with pytest.raises(AssertionError, match=f"test_{rule}: "):
        check_world(kind.new or kind, choose_action)


def test_a_complaint_gives_the_path_and_both_values():
    with pytest.raises(AssertionError, match=r"proprioception\['place'\] should be 1, found 7"):
        check_world(broken(Line, reset=lambda self: self, see=lambda self: {}), choose_action)


def test_a_world_whose_actions_went_untested_does_not_pass():
    check_world(Line.new, choose_action)
    with pytest.raises(AssertionError, match="write `choose_action`"):
        check_world(Line.new)


def test_a_noisy_world_skips_the_comparisons():
    class Noisy(TestAValue):
        repeatable = False
        make_world = broken(Line, see=lambda self: {"eye": noise()}).new

    Noisy().test_a_later_step_leaves_earlier_readings_alone()
    with pytest.raises(SkipTest):
        Noisy().test_a_step_without_actions_only_looks()


def test_readings_may_be_any_objects():
    class Plain:
        def __init__(self, place):
            self.image = np.full(2, place)

    @dataclass
    class Pose:
        position: np.ndarray

    def see(self):
        return {"plain": Plain(self.place), "pose": Pose(np.ones(3)), "lost": float("nan"), "near": [{1}, {"a": 2}]}

    check_world(broken(Line, see=see), choose_action)


def test_every_world_is_stopped_even_when_a_test_fails():
    running = set()

    def make_world():
        world = broken(Handle, check=lambda self: None, stop=lambda self: running.discard(type(self)))()
        running.add(type(world))
        return world

    with pytest.raises(AssertionError):
        check_world(make_world, choose_action)
    assert not running
