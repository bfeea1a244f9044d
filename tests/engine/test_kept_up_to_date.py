"""What the lifted executor keeps from step to step equals what it would work out afresh."""

import math
from random import Random

import pytest

from tests.engine.tasks import task_of
from tests.semantics.budget import batch_name, batches
from tests.semantics.cases import action, after, listed, task
from tests.semantics.judge import Judge, generated
from worldstep.engine.core.arithmetic import TESTS, subtract
from worldstep.engine.lifted import gates, listers, source

ROADS = """(:predicates (road ?a ?b) (shut ?a) (reach ?a ?b) (cut-off ?a) (everywhere ?a))
  (:derived (reach ?a ?b) (and (not (shut ?b)) (or (road ?a ?b) (exists (?c) (and (reach ?a ?c) (road ?c ?b))))))
  (:derived (cut-off ?a) (not (reach ?a ?a)))
  (:derived (everywhere ?a) (forall (?b) (or (shut ?b) (reach ?a ?b))))"""


def test_recursive_derived_atoms_follow_cycles_that_break_and_mend():
    actions = (
        action("build", "(road ?a ?b)", parameters="?a ?b"),
        action("move", "(and (not (road ?a ?b)) (road ?b ?c))", "(road ?a ?b)", "?a ?b ?c"),
        action("clear", "(forall (?b) (not (road ?a ?b)))", parameters="?a"),
        action("toggle", "(and (when (shut ?a) (not (shut ?a))) (when (not (shut ?a)) (shut ?a)))", parameters="?a"),
    )
    world, random, sizes = task(*actions, vocabulary=ROADS, objects="a b c d e f"), Random(0), set()
    simulation = world.simulation(engine="lifted")
    for _ in range(400):
        name = random.choice(("build", "build", "build", "move", "clear", "toggle"))
        simulation.step(random.choice([each for each in simulation.applicable() if each.name == name] or ["(clear a)"]))
        assert simulation.facts() == world.simulation(engine="lifted", facts=simulation.facts()).facts()
        sizes.add(len(simulation.facts()))
    assert len(sizes) > 30


@pytest.mark.parametrize("seeds", batches(1, 20), ids=batch_name)
def test_gated_schemas_and_tables_that_overflow_agree_with_the_reference(seeds, monkeypatch):
    monkeypatch.setattr(listers, "FEW_SCHEMAS", 0)
    monkeypatch.setattr(gates, "FEW_BEHIND_A_GATE", 0)
    monkeypatch.setattr(gates, "SAMPLED_STATES", 4)
    monkeypatch.setattr(source, "MOST_ENTRIES", 3)
    for seed in seeds:
        with generated(16_000_000 + seed, ("numbers", "when", "derived", "namesakes")) as world:
            Judge(world, world.simulation(seed, "lifted")).walk(12, seed)


def test_a_list_that_went_stale_behind_a_shut_gate_is_made_again(monkeypatch):
    monkeypatch.setattr(listers, "FEW_SCHEMAS", 0)
    actions = action("open", "(p)"), action("shut", "(not (p))"), action("put", "(on ?x)", "(not (p))", "?x")
    simulation = task(*actions, action("use", when="(and (p) (on ?x))", parameters="?x"), init="(p)").simulation(
        0, "lifted"
    )
    assert [listed(after(simulation, *plan)).count("use") for plan in ([], ["shut"], ["put a"], ["open"])] == [
        0,
        0,
        0,
        1,
    ]


def test_a_list_that_went_stale_behind_a_gate_is_not_used_once_the_gates_are_chosen_again(monkeypatch):
    monkeypatch.setattr(listers, "FEW_SCHEMAS", 0)
    actions = action("open", "(p)"), action("shut", "(not (p))"), action("light", "(q)"), action("dim", "(not (q))")
    use, put = action("use", when="(and (p) (q) (on ?x))", parameters="?x"), action("put", "(on ?x)", parameters="?x")
    simulation = task(*actions, use, put, init="(p) (on a)").simulation(0, "lifted")
    after(simulation, "shut", "light")  # the first gate is `(q)`, but the sample will show that `(p)` is the rarer
    assert not any("use" in listed(simulation) for _ in range(gates.SAMPLED_STATES - 4))
    assert "use" in listed(after(simulation, "open"))
    after(simulation, "dim")
    assert not any("use" in listed(simulation) for _ in range(8))
    assert "use" in listed(after(simulation, "light"))


def test_schemas_behind_atoms_with_a_parameter_and_an_object_are_listed_as_on_the_ground_executor():
    rooms = [f"r{n}" for n in range(listers.FEW_SCHEMAS // 2)]
    schemas = (
        f"(:action leave-{here} :parameters (?a) :precondition (and (at ?a {here}) (open {there}))"
        f" :effect (and (not (at ?a {here})) (at ?a {there})))"
        # Only some who enter the room can do this.
        f"(:action lock-{here} :parameters (?a) :precondition (and (at ?a {here}) (warden ?a) (open {there}))"
        f" :effect (not (open {there})))"
        f"(:action unlock-{here} :parameters (?a ?b) :precondition (and (at ?a {here}) (not (open ?b)) (room ?b))"
        " :effect (open ?b))"
        for here, there in zip(rooms, rooms[1:] + rooms[:1], strict=True)
    )
    world = task_of(
        f"(:constants {' '.join(rooms)}) (:predicates (at ?a ?r) (open ?r) (warden ?a) (room ?r)) {' '.join(schemas)}",
        "(:objects ann bob cat) (:init (warden ann) (at ann r2) (at bob r0) (at cat r0)"
        f" {' '.join(f'(open {room}) (room {room})' for room in rooms)})",
    )
    lifted, ground, choose = world.simulation(engine="lifted"), world.simulation(engine="ground"), Random(0).choice
    for _ in range(1000):
        assert lifted.applicable() == ground.applicable()
        lifted.step(taken := choose(ground.applicable()))
        ground.step(taken)


@pytest.mark.parametrize("constant", [0.3, -7.0, 1e5, 99999.99999, 20000000.4, 9e11, 3e15])
def test_a_comparison_with_a_constant_turns_where_the_arithmetic_says(constant):
    probes = {"above": f"(> (f) {constant})", "below": f"(< (f) {constant})", "equal": f"(= {constant} (f))"}
    world = task(*(action(name, "(assign (f) 0)", when) for name, when in probes.items()))
    edges = [constant + sign * gap for sign in (1, -1) for gap in (1e-9, abs(constant) * 1e-14)]
    for value in (edge + steps * math.ulp(edge) for edge in edges for steps in range(-12, 13)):
        gap = subtract(value, constant)
        expected = "(equal)" if TESTS["="](gap) else "(above)" if gap > 0 else "(below)"
        assert listed(world.simulation(0, "lifted", facts=[("=", ("f", repr(value)))])) == expected
