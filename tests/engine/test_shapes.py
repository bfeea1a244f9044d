"""Tasks whose size or depth strains generated code and packed tables."""

import random
from itertools import product

import numpy as np
import pytest

from tests.engine.tasks import both_engines, example, listed, objects, task_of
from worldstep import Action, Fact
from worldstep.engine.core.numbering import Numbering
from worldstep.engine.ground import assembly


def test_keys_sort_by_name_then_arguments_and_split_back():
    signatures = [("a", 0), ("b", 0), ("b", 1), ("b", 3), ("c", 2)]
    numbering = Numbering(signatures, 3)
    items = [(n, row) for n, (_, arity) in enumerate(signatures) for row in product(range(3), repeat=arity)]
    items.sort(key=lambda item: (signatures[item[0]][0], item[1]))
    keys = [numbering.key(*item) for item in items]
    assert keys == sorted(set(keys))
    assert [numbering.split(key) for key in keys] == items


@both_engines
def test_a_join_of_fifty_parameters(engine):
    parameters = " ".join(f"?v{n}" for n in range(50))
    chain = " ".join(f"(next ?v{n} ?v{n + 1})" for n in range(49))
    links = " ".join(f"(next o{n} o{n + 1})" for n in range(50))
    task = task_of(
        f"(:predicates (next ?a ?b)) (:action go :parameters ({parameters}) :precondition (and {chain})"
        " :effect (not (next ?v0 ?v1)))",
        f"(:objects {objects(51)}) (:init {links}) (:goal (not (next o0 o1)))",
    )
    simulation = task.simulation(engine=engine)
    assert [action.grounding[0] for action in simulation.applicable()] == ["o0", "o1"]
    simulation.step(simulation.applicable()[0])
    assert simulation.solved
    assert [action.grounding[0] for action in simulation.applicable()] == ["o1"]


@both_engines
@pytest.mark.parametrize(
    "wrap",
    ["(or (never) (and (ready) {}))", "(exists (?x) (and (is ?x) {}))", "(forall (?x) (imply (is ?x) {}))"],
)
def test_conditions_nested_to_the_limit(engine, wrap):
    condition = "(ready)"
    for _ in range(47):
        condition = wrap.format(condition)
    task = task_of(
        f"(:predicates (never) (ready) (is ?x)) (:action go :precondition {condition} :effect (not (ready)))"
        "(:action spoil :parameters (?x) :precondition (never) :effect (and (never) (is ?x)))",
        "(:objects a) (:init (ready) (is a)) (:goal (never))",
    )
    simulation = task.simulation(engine=engine)
    assert listed(simulation) == ["(go)"]
    simulation.step(Action("go"))
    assert listed(simulation) == []


@both_engines
def test_effects_nested_to_the_limit(engine):
    effect = "(increase (count) 1)"
    for _ in range(23):
        effect = f"(forall (?x) (when (is ?x) (and (increase (count) 1) (oneof {effect}))))"
    task = task_of(
        f"(:predicates (is ?x)) (:functions (count)) (:action go :effect {effect})",
        "(:objects a b) (:init (is a) (= (count) 0))",
    )
    simulation = task.simulation(engine=engine)
    simulation.step(Action("go"))
    assert Fact("=", ("count", "24")) in simulation.facts()


@both_engines
def test_a_sum_of_five_thousand_terms(engine):
    task = task_of(f"(:functions (x)) (:action go :effect (assign (x) (+ {'(x) ' * 5000})))", "(:init (= (x) 2))")
    simulation = task.simulation(engine=engine)
    simulation.step(Action("go"))
    assert simulation.facts() == [Fact("=", ("x", "10000"))]


@both_engines
def test_thousands_of_ground_schemas_with_long_preconditions(engine):
    def action(n):
        needs = " ".join(f"(not (at{(n + far) % 2000}))" for far in range(1, 12))
        return f"(:action go{n} :precondition (and (at{n}) {needs}) :effect (and (not (at{n})) (at{n + 1})))"

    predicates = " ".join(f"(at{n})" for n in range(2001))
    task = task_of(f"(:predicates {predicates}) {' '.join(map(action, range(2000)))}", "(:init (at0) (at12))")
    simulation = task.simulation(engine=engine)
    assert listed(simulation) == ["(go0)", "(go12)"]
    simulation.step(Action("go0"))
    assert listed(simulation) == ["(go12)"]


@both_engines
def test_a_listing_outlives_the_step_after_it(engine):
    task = task_of(
        "(:predicates (used ?a)) (:action use :parameters (?a ?b) :precondition (not (used ?a)) :effect (used ?a))",
        f"(:objects {objects(40)})",
    )
    simulation = task.simulation(engine=engine)
    before = simulation.applicable()
    simulation.step(before[-1])
    names = sorted(objects(40).split())
    assert before == [Action("use", pair) for pair in product(names, names)]
    assert simulation.applicable() == before[:-40]


@both_engines
def test_names_never_reach_generated_code(engine):
    task = task_of(
        "(:predicates (import ?os)) (:action exec :parameters (?lambda) :effect (import ?lambda))",
        "(:objects v0 return) (:goal (import return))",
    )
    simulation = task.simulation(engine=engine)
    simulation.step(Action("exec", ("return",)))
    assert simulation.solved


@pytest.mark.parametrize("name", ["courier", "minefield", "river", "vault"])
def test_a_tree_lists_what_the_lifted_executor_does(name, monkeypatch):
    monkeypatch.setattr(assembly, "MANY_LONG_ACTIONS", -1)
    monkeypatch.setattr(assembly, "FEW_ENTRIES", 0)
    task = example(name, "city" if name == "courier" else "problem")
    tree, lifted = task.simulation(2, "ground"), task.simulation(2, "lifted")
    assert task.grounding.program.machine.branch_count
    choose = random.Random(0).choice
    for step in range(300):
        assert tree.applicable() == lifted.applicable()
        if step % 7 == 0:
            tree.reset()
            tree.restore(lifted.snapshot())
        action = choose(lifted.applicable() or [None])
        for simulation in (tree, lifted):
            simulation.step(action) if action else simulation.reset()
    np.testing.assert_array_equal(tree.rollouts(20, 30), lifted.rollouts(20, 30))


def test_a_tree_is_chosen_where_each_step_changes_what_most_actions_need():
    task = task_of(
        "(:predicates (left ?a) (middle ?a) (right ?a))"
        "(:action turn :parameters (?a ?b ?c) :precondition (and (left ?a) (middle ?b) (right ?c))"
        " :effect (and (not (left ?a)) (not (middle ?b)) (not (right ?c)) (left ?b) (middle ?c) (right ?a)))"
        "(:action jump :parameters (?a ?b) :precondition (right ?a) :effect (and (not (right ?a)) (right ?b)))",
        f"(:objects {objects(40)}) (:init (left o1) (middle o2) (right o3))",
    )
    ground, lifted = task.simulation(engine="ground"), task.simulation(engine="lifted")
    assert task.grounding.program.machine.branch_count
    np.testing.assert_array_equal(ground.rollouts(5, 30), lifted.rollouts(5, 30))
    assert ground.applicable() == lifted.applicable()
