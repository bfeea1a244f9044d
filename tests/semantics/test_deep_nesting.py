"""Formulas as deep as the limit allows, which is far deeper than Python lets generated code nest its loops."""

from random import Random

import pytest

from tests.semantics.cases import action, task
from tests.semantics.judge import Judge

DEPTH = 44
TOGGLE = action("toggle", "(and (when (on ?x) (not (on ?x))) (when (not (on ?x)) (on ?x)))", parameters="?x")
# `?o` ranges over one object, or the reference would take 2 ** DEPTH steps.
VOCABULARY = "(:types one) (:predicates (p) (q) (on ?x) (seen ?x)) (:functions (f))"
CONDITIONS = (
    "(and (on ?x) {})",
    "(or (seen ?x) {})",
    "(not (and (not (p)) {}))",
    "(imply (on ?o) {})",
    "(exists (?o - one) (and (not (seen ?o)) {}))",
    "(forall (?o - one) (or (seen ?o) {}))",
)
EFFECTS = (
    "(when (on ?x) (and (increase (f) 1) {}))",
    "(forall (?o - one) (and (increase (f) 0.1) {}))",
    "(forall (?o - one) (when (not (seen ?o)) {}))",
    "(probabilistic 0.99 (and (increase (f) 2) {}))",
)
EXPRESSIONS = ("(+ 1 (* 1.5 {}))", "(- (/ {} 2))")


def nested(wrappers, core, seed):
    """Seed 0, 1, ... repeats one wrapper; later seeds mix them."""
    chosen = [wrappers[seed]] * DEPTH if seed < len(wrappers) else Random(seed).choices(wrappers, k=DEPTH)
    for wrapper in chosen:
        core = wrapper.format(core)
    return core


def judge(engine, *parts):
    loaded = task(TOGGLE, *parts, vocabulary=VOCABULARY, objects="a - one b", init="(on b) (= (f) 0)")
    Judge(loaded, loaded.simulation(0, engine)).walk(6, 0)


@pytest.mark.parametrize("seed", range(8))
def test_deep_conditions(engine, seed):
    condition, parameters = nested(CONDITIONS, "(on ?o)", seed), "?x - object ?o - one"
    rule = f"(:derived (q) (exists ({parameters}) {condition}))"
    judge(
        engine,
        rule,
        action("go", "(p)", condition, parameters),
        action("try", f"(when {condition} (p))", "(and)", parameters),
    )


@pytest.mark.parametrize("seed", range(6))
def test_deep_effects(engine, seed):
    judge(engine, action("go", nested(EFFECTS, "(p)", seed), parameters="?x"))


@pytest.mark.parametrize("seed", range(3))
def test_deep_expressions(engine, seed):
    value = nested(EXPRESSIONS, "(f)", seed)
    judge(engine, action("go", f"(assign (f) {value})", f"(> {value} -1)"))
