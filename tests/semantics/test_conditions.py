"""Names, types, conditions and derived predicates, each with the value worked out by hand."""

import pytest

import worldstep
from tests.semantics.cases import action, after, facts, listed, refusal, task
from worldstep import Action, WorldstepError

TYPED = """(:types crate pallet - surface area - object area - surface truck ghost - vehicle loose)
           (:constants home - pallet) (:predicates (p) (on ?x))"""
THINGS = "c1 - crate yard - area t1 - truck rock"


@pytest.mark.parametrize(
    ("kind", "members"),
    [
        ("crate", "c1"),
        ("surface", "c1 home yard"),
        ("vehicle", "t1"),
        ("(either truck pallet)", "home t1"),
        ("(either surface crate)", "c1 home yard"),
        ("object", "c1 home rock t1 yard"),
        ("ghost", ""),
        ("loose", ""),
    ],
)
def test_a_type_holds_its_subtypes_and_constants(start, kind, members):
    actions = action("take", parameters=f"?x - {kind}"), action("all", f"(forall (?x - {kind}) (on ?x))")
    simulation = start(*actions, vocabulary=TYPED, objects=THINGS)
    assert listed(simulation).split(") ") == " ".join(["(all)", *(f"(take {x})" for x in members.split())]).split(") ")
    assert facts(after(simulation, "all")) == " ".join(f"(on {name})" for name in members.split())


def test_over_an_empty_type_forall_is_true_and_exists_false(start):
    every, some = action("every", when="(forall (?g - ghost) (p))"), action("some", when="(exists (?g - ghost) (and))")
    assert listed(start(every, some, vocabulary=TYPED, objects=THINGS)) == "(every)"


def test_object_stays_the_root_when_it_is_listed_as_a_type(start):
    simulation = start(action("take", parameters="?x - object"), vocabulary="(:types object box)", objects="a - box b")
    assert listed(simulation) == "(take a) (take b)"


def test_a_constant_repeated_as_an_object_is_one_object(start):
    simulation = start(action("take", parameters="?x - pallet"), vocabulary=TYPED, objects="home - pallet")
    assert listed(simulation) == "(take home)"


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("(and)", "a b c"),
        ("()", "a b c"),
        ("(or)", ""),
        ("(p)", "a b c"),
        ("(or (on ?x) (link ?x b) (link ?x c))", "a b"),
        ("(imply (on ?x) (link ?x ?x))", "b c"),
        ("(link ?x ?x)", "b"),
        ("(not (or (on ?x) (link ?x ?x)))", "c"),
        ("(not (and (on ?x) (p)))", "b c"),
        ("(exists (?y) (link ?y ?x))", "b c"),
        ("(not (exists (?y) (link ?x ?y)))", "c"),
        ("(forall (?y) (imply (link ?y ?x) (on ?y)))", "a c"),
        ("(exists (?y) (and (link ?x ?y) (not (= ?x ?y))))", "a"),
        ("(and (not (on ?x)) (exists (?x) (on ?x)))", "b c"),
        ("(= ?x b)", "b"),
    ],
)
def test_each_action_that_meets_its_condition_is_listed_once(start, condition, expected):
    vocabulary = "(:constants b c) (:predicates (p) (on ?x) (link ?x ?y))"
    go = action("go", when=condition, parameters="?x")
    simulation = start(go, vocabulary=vocabulary, objects="a", init="(p) (on a) (link a b) (link a c) (link b b)")
    assert [action.grounding[0] for action in simulation.applicable()] == expected.split()


def test_an_action_may_omit_any_of_its_parts(start):
    simulation = start("(:action idle)", "(:action set :effect (p))", "(:action test :precondition (p) :effect ())")
    assert listed(simulation) == "(idle) (set)"
    assert facts(after(simulation, "idle", "set", "test")) == "(p)"


def test_namesakes_of_different_arity_are_listed_by_their_arguments(start):
    actions = action("go", "(p)", parameters="?x ?y"), action("go", "(q)", parameters="?x"), action("go", "(r)")
    simulation = start(*actions, objects="b a")
    assert listed(simulation) == "(go) (go a) (go a a) (go a b) (go b) (go b a) (go b b)"
    assert facts(after(simulation, "go b")) == "(q)"


def test_one_name_may_be_a_type_predicate_function_action_and_object(start):
    vocabulary = "(:types at) (:predicates (at ?at - at)) (:functions (at ?at - at))"
    at = action("at", "(and (at ?at) (increase (at ?at) 1))", "(not (at ?at))", "?at - at")
    simulation = start(at, vocabulary=vocabulary, objects="at - at start", init="(= (at at) 1)", goal="(at at)")
    assert listed(simulation) == "(at at)"
    assert facts(after(simulation, "at at")) == "(= (at at) 2) (at at)"
    assert simulation.solved


def test_a_declaration_that_repeats_a_variable_keeps_its_arity(start):
    go = action("go", when="(in ?x ?y)", parameters="?x ?y")
    assert listed(start(go, vocabulary="(:predicates (in ?o ?o))", init="(in a b)")) == "(go a b)"


def test_the_initial_state_is_a_set(start):
    simulation = start(action("drop", "(not (p))"), init="(p) (p) (not (q))")
    assert facts(simulation) == "(p)"
    assert facts(after(simulation, "drop")) == ""


def test_names_fold_to_lower_case_in_files_and_requests(start):
    simulation = start("(:ACTION Go :Parameters (?X) :EFFECT (AND (On ?x)))", objects="A", goal="(ON a)")
    assert listed(simulation) == "(go a)"
    assert after(simulation, "GO A").solved


def test_an_object_written_with_a_question_mark_is_that_object(start):
    goal = "(and (on ?b) (exists (?a) (seen ?a)))"
    simulation = start(action("go", "(on ?x)", parameters="?x"), objects="?a ?b", init="(seen ?b)", goal=goal)
    assert listed(simulation) == "(go a) (go b)"
    assert after(simulation, "go b").solved


def test_many_parameters_are_joined_and_not_multiplied_out(engine):
    variables, objects = [f"?v{n}" for n in range(31)], [f"o{n}" for n in range(32)]
    chain = " ".join(f"(link ?v{n} ?v{n + 1})" for n in range(30))
    init = " ".join(f"(link o{n} o{n + 1})" for n in range(31))
    go = action("go", "(on ?v30)", f"(and {chain})", " ".join(variables))
    simulation = task(go, objects=" ".join(objects), init=init).simulation(0, engine)
    assert list(simulation.applicable()) == [Action("go", tuple(objects[:31])), Action("go", tuple(objects[1:]))]
    simulation.step(simulation.applicable()[1])
    assert facts(simulation).endswith("(on o31)")


def test_hundreds_of_schemas(engine):
    vocabulary = f"(:predicates {' '.join(f'(p{n})' for n in range(601))})"
    actions = [action(f"a{n}", f"(and (not (p{n})) (p{n + 1}))", f"(p{n})") for n in range(600)]
    simulation = task(*actions, vocabulary=vocabulary, init="(p0)", goal="(p600)").simulation(0, engine)
    for n in range(600):
        assert listed(simulation) == f"(a{n})"
        after(simulation, f"a{n}")
    assert simulation.solved


@pytest.mark.parametrize(
    ("step", "named"),
    [("fly c1", "fly"), ("take", "take"), ("take c1 c1", "take"), ("take c9", "c9"), ("take t1", "t1")],
)
def test_an_action_must_exist_with_known_objects_of_the_right_types(start, step, named):
    simulation = start(action("take", "(p)", parameters="?x - crate"), vocabulary=TYPED, objects=THINGS)
    assert named in str(refusal(simulation, step))
    assert (facts(simulation), simulation.steps) == ("", 0)


def test_a_refusal_names_the_first_false_condition(start):
    simulation = start(action("go", "(s)", "(and (p) (on ?x) (not (q)))", "?x"), init="(p) (q)")
    error = refusal(simulation, "go b")
    assert "(on b)" in str(error)
    assert "(p)" not in str(error)
    assert error.false_conditions == ("(on b)", "(not (q))")


GRAPH = "(:predicates (link ?x ?y) (path ?x ?y) (stuck ?x))"
RULES = """(:derived (stuck ?x) (not (exists (?y) (path ?x ?y))))
           (:derived (path ?x ?y) (link ?x ?y))
           (:derived (path ?x ?y) (exists (?z) (and (path ?x ?z) (path ?z ?y))))"""


def test_derived_atoms_are_a_stratified_fixpoint_at_the_start_and_after_each_step(start):
    cut = action("cut", "(not (link ?x ?y))", "(link ?x ?y)", "?x ?y")
    simulation = start(RULES, cut, vocabulary=GRAPH, init="(link a b) (link b c)", goal="(stuck b)")
    assert facts(simulation) == "(link a b) (link b c) (path a b) (path a c) (path b c) (stuck c)"
    assert facts(after(simulation, "cut b c")) == "(link a b) (path a b) (stuck b) (stuck c)"
    assert simulation.solved


def test_derived_atoms_do_not_hold_each_other_up(start):
    rules = "(:derived (q) (or (p) (r))) (:derived (r) (q))"
    simulation = start(rules, action("drop", "(not (p))"), init="(p)")
    assert facts(simulation) == "(p) (q) (r)"
    assert facts(after(simulation, "drop")) == ""


def test_a_derived_predicate_cannot_rest_on_its_own_negation():
    with pytest.raises(WorldstepError, match="`q`"):
        task("(:derived (q) (not (q)))")


def test_sections_come_in_any_order_and_comments_are_dropped(engine):
    text = """(define (problem t) (:goal (on k)) (:init) (:domain other)) ; (:action ghost :effect (on k)
              (define (domain d) (:action go :parameters (?x -box) :effect (on?x)) ; ))
                (:predicates (on ?x)) (:constants k - box) (:types box))""".replace("\n", "\r\n")
    simulation = worldstep.parse(text).simulation(0, engine)
    assert listed(simulation) == "(go k)"
    assert after(simulation, "go k").solved
