"""The odd things that real files do, each beside the clean text that means the same."""

from fractions import Fraction

import pytest

import worldstep
from tests.pddl.samples import FULL_DOMAIN, FULL_PROBLEM, domain, parse, problem, trees
from worldstep.pddl import syntax as s
from worldstep.pddl.printer import print_condition, print_domain, print_problem
from worldstep.pddl.strata import components, stratify

SAME_DOMAINS = {
    "upper case": (domain().upper(), domain()),
    "glued variable": (domain(precondition="(door?from?to)"), domain(precondition="(door ?from ?to)")),
    "glued type": (domain(parameters="?from ?to -room"), domain()),
    "either of one": (domain(parameters="?from ?to - (either room)"), domain()),
    "empty precondition": (domain(precondition="()"), domain(precondition="(and)")),
    "empty effect": (domain(effect="()"), domain(effect="(and)")),
    "bare action": (domain("(:action wait)"), domain("(:action wait :parameters () :precondition (and) :effect ())")),
    "keys in any order": (
        domain("(:action a :effect (at ?r) :parameters (?r))"),
        domain("(:action a :parameters (?r) :effect (at ?r))"),
    ),
    "bare atom": (domain(precondition="(not lit)", effect="lit"), domain(precondition="(not (lit))", effect="(lit)")),
    "bare fluent": (domain(effect="(decrease reward fuel)"), domain(effect="(decrease (reward) (fuel))")),
    "number type": (domain().replace("(fuel)", "(fuel) - number"), domain()),
    "glued number type": (domain().replace("(fuel)", "(fuel) -number"), domain()),
    "root among the types": (domain(types="room object key - object"), domain()),
    "late sections": (domain("(:predicates (wet))", effect="(wet)"), domain(predicates="(wet)", effect="(wet)")),
    "comments": (domain("; (:action ghost (( caf\u00e9\n", precondition="(at ;)\n ?from)"), domain()),
    "space after the parenthesis": (domain().replace("(", "(\n "), domain()),
    "no space between lists": (domain().replace(") (", ")(").replace(" (", "("), domain()),
    "typographic dashes": (
        domain(effect="(assign (fuel) \u22121)").replace("-", "\u2013"),
        domain(effect="(assign (fuel) -1)"),
    ),
    "no-break spaces": (domain().replace(" ", "\u00a0"), domain()),
}
SAME_PROBLEMS = {
    "repeated fact": (problem(init="(at hall) (AT Hall)"), problem()),
    "negative literal": (problem(init="(at hall) (not (at den))"), problem()),
    "conjunction": (problem(init="(and (at hall) (and))"), problem()),
    "bare fact": (problem(init="lit (= fuel 3)"), problem(init="(lit) (= (fuel) 3)")),
    "repeated value": (problem(init="(= (fuel) 3) (= (fuel) 3.0)"), problem(init="(= (fuel) 3)")),
    "two inits": (problem("(:init (lit))"), problem(init="(at hall) (lit)")),
    "no init": (problem().replace("(:init (at hall))", ""), problem(init="")),
    "no domain name": (problem().replace("(:domain house)", ""), problem()),
    "type with no names": (problem(objects="hall den - room - key brass - key"), problem()),
    "all": (problem(goal="(:goals (all (lit) (at den)))"), problem(goal="(:goals (lit) (at den))")),
    "singular": (problem("(:fail ((lit) (go) 1))"), problem("(:fails ((lit) (go) 1))")),
    "plural": (problem("(:reveals ((at den) (lit) 1))"), problem("(:reveal ((at den) (lit) 1))")),
    "sure failure": (
        problem("(:fails (:action (go hall ?x) :on (at ?x)))"),
        problem("(:fails (:action (go hall ?x) :on 1 (at ?x)))"),
    ),
    "failure by name": (problem("(:fails (:action go :on .5 (lit)))"), problem("(:fails ((lit) (go) 1/2))")),
    "failure with no key": (problem("(:fails (go :on (lit)))"), problem("(:fails ((lit) (go) 1))")),
    "sure reveal": (problem("(:reveal (when (at den) (lit)))"), problem("(:reveals (when 1.0 (at den) (lit)))")),
}
WARNINGS = {
    "`?hall` is read as the object `hall`": (
        (domain(), problem(objects="?hall ?den - room ?brass - key", init="(at ?hall)", goal="(:goal (at ?den))")),
        (domain(), problem()),
    ),
    "`?den` is read as the object `den`": ((domain(), problem(goal="(:goal (at ?den))")), (domain(), problem())),
    "`den` is declared twice": ((domain(), problem(objects="hall den den - room brass - key")), (domain(), problem())),
    "it is both room and key": (
        (domain(), problem(objects="hall den - room den - key")),
        (domain(), problem(objects="hall - room den - (either room key)")),
    ),
    "the type `room` is declared twice": ((domain(types="room key room"),), (domain(),)),
    "the predicate `lit` is declared twice": ((domain(predicates="(lit)"),), (domain(),)),
    "the action `a` is declared twice": ((domain("(:action a) (:action a)"),), (domain("(:action a)"),)),
    "`?to-` is read as `?to -`": ((domain(parameters="?from ?to- room"),), (domain(),)),
    "`brass-` is read as `brass -`": ((None, problem(objects="hall den - room brass- key")), ()),
    "`=` is built in": ((domain(predicates="(= ?a ?b)"),), (domain(),)),
    "`:vars` are read as further parameters": ((domain(parameters="?from - room) :vars (?to - room"),), (domain(),)),
    "`in-package` is Lisp": (('(in-package "PDDL")\n' + domain(),), (domain(),)),
    "`dark` is not in `:predicates`": (
        (domain("(:derived (dark) (not (lit)))"),),
        (domain("(:derived (dark) (not (lit)))", predicates="(dark)"),),
    ),
    "`fule` is not declared, so its values are dropped; did you mean `fuel`?": (
        (domain(), problem(init="(at hall) (= (fule) 3)")),
        (domain(), problem()),
    ),
    "`:horizon` has no effect": ((domain(), problem("(:horizon 40)")), (domain(), problem())),
    "`:goal` is given twice": ((domain(), problem("(:goal (at den))")), (domain(), problem())),
    "read as `a-visit`": (
        (domain(), problem().replace("visit", "a visit")),
        (domain(), problem().replace("visit", "a-visit")),
    ),
}


@pytest.mark.parametrize(("odd", "clean"), SAME_DOMAINS.values(), ids=SAME_DOMAINS)
def test_a_domain_variant_means_the_same(odd, clean):
    assert parse(odd) == parse(clean)


@pytest.mark.parametrize(("odd", "clean"), SAME_PROBLEMS.values(), ids=SAME_PROBLEMS)
def test_a_problem_variant_means_the_same(odd, clean):
    assert parse(None, odd) == parse(None, clean)


@pytest.mark.parametrize("message", WARNINGS)
def test_a_doubtful_variant_means_the_same_with_one_warning(message):
    odd, clean = (parse(*texts) for texts in WARNINGS[message])
    assert trees(odd) == trees(clean)
    assert [message in warning.message for warning in odd.warnings] == [True]
    assert not clean.warnings


@pytest.mark.parametrize(
    ("domain_text", "problem_text", "message"),
    [
        (domain("(:constants hall - room)"), None, "`hall` is already a constant"),
        (domain(precondition="(at hall)"), None, "the domain uses `hall`, which only the problem declares"),
        (None, problem().replace("house", "flat"), "is for the domain `flat`, but the domain is `house`"),
        (domain("(:requirements :fluents)"), None, "this needs `:typing`"),
        (domain("(:requirements :fluents :adl :strip)"), None, "`:strip`; did you mean `:strips`?"),
        (None, problem(init="(at brass)"), "argument 1 of `at` should be of type room, but `brass` is of type key"),
        (domain(effect="(held ?to)"), None, "should be of type key, but `?to` is of type room"),
        (None, problem(goal="(:goals)"), "never solved"),
    ],
)
def test_a_warning_leaves_a_task_that_prints_and_reads_back(domain_text, problem_text, message):
    definition = parse(domain_text, problem_text)
    assert [message in warning.message for warning in definition.warnings] == [True]
    assert trees(parse(print_domain(definition.domain), print_problem(definition.problem))) == trees(definition)


def test_requirements_of_the_problem_count_for_the_domain():
    texts = (
        domain("(:requirements :typing)", effect="(probabilistic 1 (lit))"),
        problem("(:requirements :mdp :fluents)"),
    )
    assert not parse(*texts).warnings


@pytest.mark.parametrize(
    ("word", "value"),
    [("-370", -370), (".8", 0.8), ("5.", 5), ("+2", 2), ("1e3", 1000), ("2.5E-2", 0.025), ("1/4", 0.25), ("007", 7)],
)
def test_numbers(word, value):
    definition = parse(domain(effect=f"(assign (fuel) {word})"), problem(init=f"(= (fuel) {word})"))
    assert definition.problem.values == {("fuel",): value}
    assert definition.domain.actions[0].effect.value == s.Number(value)


def test_probabilities_are_exact_and_may_pass_one_by_rounding():
    text = domain(effect="(probabilistic 0.962609835 (lit) 0.03739016500000003 (and) 0/3 (and))")
    branches = parse(text).domain.actions[0].effect.branches
    assert [chance for chance, _ in branches] == [Fraction("0.962609835"), Fraction("0.03739016500000003"), 0]


def test_equality_of_objects_is_told_from_that_of_numbers():
    text = domain("(:constants 1 2)", precondition="(and (= ?from ?to) (= 1 2) (= fuel 1) (= 3 4))")
    kinds = [type(part) for part in parse(text).domain.actions[0].precondition.parts]
    assert kinds == [s.Equals, s.Equals, s.Comparison, s.Comparison]


def test_types_keep_every_parent_and_parents_need_no_declaration():
    types = parse(domain(types="room - place room - surface key")).domain.types
    assert types == {"room": ("place", "surface"), "key": ("object",), "place": ("object",), "surface": ("object",)}


def test_each_kind_of_name_has_its_own_space_and_keywords_are_not_reserved():
    text = """(define (domain domain) (:types at) (:constants at - at)
      (:predicates (at ?at - at) (assign ?a ?b) (when ?a ?a) (preference ?a) (all ?a) (clear? ?a) (define ?a))
      (:functions (at))
      (:action at :precondition (and (at at) (when at at) (preference at) (clear? at) (define at))
                  :effect (and (assign at at) (assign (at) 2) (when (at at) (all at))))
      (:action at :parameters (?start)))
    (define (problem problem) (:domain domain) (:init (at at) (when at at) (preference at) (clear? at) (define at))
      (:goals (all at)))"""
    simulation = worldstep.parse(text).simulation()
    first, second = simulation.applicable()
    assert [tuple(first.grounding), tuple(second.grounding)] == [(), ("at",)]
    simulation.step(first)
    assert simulation.solved
    assert {("assign", ("at", "at")), ("=", ("at", "2"))} <= set(map(tuple, simulation.facts()))


def test_a_quantifier_in_a_goal_keeps_its_variable_from_an_object_of_that_name():
    definition = parse(None, problem(goal="(:goal (and (at ?den) (exists (?den) (at ?den))))"))
    assert print_condition(definition.problem.goals[0]) == "(and (at den) (exists (?den) (at ?den)))"


def test_problem_sections_are_told_apart_by_shape():
    task = parse(FULL_DOMAIN, FULL_PROBLEM)
    assert not task.warnings
    failures = [(rule.actions, rule.arguments, rule.probability) for rule in task.problem.failures]
    assert failures == [(("move",), ("?from", "c2"), 0.25), (("probe", "take"), None, 0.5)]
    assert [(each.permanent, each.probability) for each in task.problem.reveals] == [(True, 0.5), (False, 0.75)]
    assert task.problem.hidden == (
        s.Hidden(s.Atom("mine", ("?c",)), s.Atom("probed", ("?c",))),
        s.Hidden(s.Atom("ore", ("c1",)), None),
    )
    assert (len(task.problem.goals), task.problem.goals_latch, task.problem.goal_reward) == (2, True, s.Number(100))


def test_strata_come_after_what_they_read():
    rules = "(:derived (a) (not (b))) (:derived (b) (c)) (:derived (c) (or (b) (d))) (:derived (d) (lit))"
    assert stratify(parse(domain(rules)).domain) == [["d"], ["b", "c"], ["a"]]


def test_a_chain_of_rules_may_be_longer_than_the_stack():
    assert components({f"p{n}": [f"p{n + 1}"] for n in range(5000)}) == [[f"p{n}"] for n in reversed(range(5000))]
