"""Short ways to write a tiny task and to read it."""

from collections import Counter

import pytest

import worldstep
from worldstep import Action, InvalidActionError

VOCABULARY = "(:predicates (p) (q) (r) (s) (on ?x) (seen ?x) (link ?x ?y)) (:functions (f) (g) (h ?x) (total-cost))"


def action(name, effect="(and)", when="(and)", parameters=""):
    return f"(:action {name} :parameters ({parameters}) :precondition {when} :effect {effect})"


def task_texts(*actions, init="", goal=None, objects="a b c", vocabulary=VOCABULARY, more=""):
    goal = f"(:goal {goal})" if goal else ""
    return (
        f"(define (domain d) {vocabulary} {' '.join(actions)})",
        f"(define (problem t) (:domain d) (:objects {objects}) (:init {init}) {goal} {more})",
    )


def task(*actions, **parts):
    return worldstep.parse(*task_texts(*actions, **parts))


def read_action(text):
    name, *objects = text.split()
    return Action(name, tuple(objects))


def written(items):
    return " ".join(map(str, items))


def facts(simulation):
    return written(simulation.facts())


def listed(simulation):
    return written(simulation.applicable())


def after(simulation, *plan):
    for step in plan:
        simulation.step(read_action(step))
    return simulation


def refusal(simulation, step):
    with pytest.raises(InvalidActionError) as caught:
        simulation.step(read_action(step))
    return caught.value


def distribution(simulation, step):
    """From the changing facts of each successor to its probability, ready to compare."""
    static = set(simulation.state().facts()) - set(simulation.facts())
    chances = Counter()
    for outcome in simulation.successors(read_action(step)):
        shown = (fact for fact in outcome.state.facts() if fact.name != "=" or fact not in static)
        chances[written(fact for fact in shown if fact.assignment[:1] not in (("reward",), ("total-cost",)))] += (
            outcome.probability
        )
    return pytest.approx(dict(chances))
