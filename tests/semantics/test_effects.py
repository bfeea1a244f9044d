"""Effects, certain and random, each with the value worked out by hand."""

import pytest

from tests.semantics.cases import action, after, distribution, facts, task, task_texts
from worldstep import Action, LimitError, Limits, parse


@pytest.mark.parametrize(
    ("effect", "init", "expected"),
    [
        ("(and (p) (not (p)))", "", "(p)"),
        ("(and (not (p)) (p))", "(p)", "(p)"),
        ("(and (when (q) (p)) (when (q) (not (p))))", "(q)", "(p) (q)"),
        ("(not (p))", "", ""),
        ("(and (when (p) (not (p))) (when (not (p)) (p)))", "(p)", ""),
        ("(and (p) (when (p) (q)))", "", "(p)"),
        ("(when (p) (and (not (p)) (when (p) (forall (?x) (on ?x)))))", "(p)", "(on a) (on b) (on c)"),
        ("(forall (?x) (when (on ?x) (forall (?x) (seen ?x))))", "(on b)", "(on b) (seen a) (seen b) (seen c)"),
        (
            "(forall (?x ?y) (when (link ?x ?y) (and (not (link ?x ?y)) (link ?y ?x))))",
            "(link a b) (link b a) (link b c)",
            "(link a b) (link b a) (link c b)",
        ),
        ("(and p (when q r))", "(q)", "(p) (q) (r)"),
    ],
)
def test_conditions_read_the_old_state_and_adds_beat_deletes(start, effect, init, expected):
    assert facts(after(start(action("go", effect), init=init), "go")) == expected


def test_a_move_to_the_same_place_stays_there(start):
    move = action("move", "(and (on ?to) (not (on ?from)))", "(on ?from)", "?from ?to")
    assert facts(after(start(move, init="(on a)"), "move a a")) == "(on a)"


def test_a_conditional_effect_reads_the_old_derived_atoms(start):
    simulation = start("(:derived (q) (p))", action("go", "(and (p) (when (q) (r)))"))
    assert facts(after(simulation, "go")) == "(p) (q)"
    assert facts(after(simulation, "go")) == "(p) (q) (r)"


@pytest.mark.parametrize(
    ("effect", "expected"),
    [
        ("(probabilistic 1/3 (p) 2/3 (q))", {"(p)": 1 / 3, "(q)": 2 / 3}),
        ("(probabilistic .2 (p) 0.3 (q))", {"(p)": 0.2, "(q)": 0.3, "": 0.5}),
        ("(probabilistic 0.962609835 (p) 0.03739016500000003 (q))", {"(p)": 0.962609835, "(q)": 0.037390165}),
        ("(probabilistic 0.962609835 (p) 0.03739016499999997 (q))", {"(p)": 0.962609835, "(q)": 0.037390165}),
        ("(probabilistic 0 (p) 1 (q))", {"(q)": 1}),
        ("(and (probabilistic 0.5 (p)) (probabilistic 0.2 (q)))", {"": 0.4, "(p)": 0.4, "(q)": 0.1, "(p) (q)": 0.1}),
        ("(and (probabilistic 0.5 (p)) (probabilistic 0.5 (p)))", {"": 0.25, "(p)": 0.75}),
        (
            "(forall (?x) (probabilistic 0.1 (on ?x)))",
            {"": 0.81, "(on a)": 0.09, "(on b)": 0.09, "(on a) (on b)": 0.01},
        ),
        ("(forall (?x) (probabilistic 0.5 (p)))", {"": 0.25, "(p)": 0.75}),
        ("(probabilistic 0.1 (forall (?x) (on ?x)))", {"": 0.9, "(on a) (on b)": 0.1}),
        ("(probabilistic 0.5 (and (p) (probabilistic 0.2 (q))))", {"": 0.5, "(p)": 0.4, "(p) (q)": 0.1}),
        ("(probabilistic 0.5 (and (p) (when (p) (q))))", {"": 0.5, "(p)": 0.5}),
        ("(and (p) (when (not (p)) (probabilistic 0.3 (q))))", {"(p)": 0.7, "(p) (q)": 0.3}),
        ("(oneof (p) (and))", {"(p)": 0.5, "": 0.5}),
        ("(oneof (p) (p) (q))", {"(p)": 2 / 3, "(q)": 1 / 3}),
        ("(oneof (p))", {"(p)": 1}),
        ("(and (oneof (p) (q)) (oneof (r) (s)))", dict.fromkeys(["(p) (r)", "(p) (s)", "(q) (r)", "(q) (s)"], 0.25)),
        ("(oneof (p) (oneof (q) (r)))", {"(p)": 0.5, "(q)": 0.25, "(r)": 0.25}),
        ("(oneof (when (q) (p)) (when (not (q)) (r)))", {"": 0.5, "(r)": 0.5}),
    ],
)
def test_distribution_of_a_random_effect(start, effect, expected):
    simulation = start(action("go", effect), objects="a b")
    assert distribution(simulation, "go") == expected
    assert facts(after(simulation, "go")) in expected


def test_a_random_initial_state_is_drawn_for_each_episode(start):
    simulation = start(action("go"), init="(s) (probabilistic 0.5 (p) 0.25 (and (q) (r)))")
    starts = []
    for _ in range(60):
        starts.append(facts(simulation))
        simulation.reset()
    assert set(starts) == {"(p) (s)", "(q) (r) (s)", "(s)"}
    simulation.reset(seed=0)
    assert facts(simulation) == starts[0]


def test_sampling_never_multiplies_independent_effects_out(engine):
    objects = " ".join(f"o{n}" for n in range(400))
    simulation = task(action("go", "(forall (?x) (probabilistic 0.5 (on ?x)))"), objects=objects).simulation(0, engine)
    assert 150 < len(after(simulation, "go").facts()) < 250


def test_the_limit_on_successors_can_be_set():
    texts = task_texts(action("go", "(forall (?x) (probabilistic 0.5 (on ?x)))"))
    assert len(parse(*texts, limits=Limits(successors=8)).simulation().successors(Action("go"))) == 8
    with pytest.raises(LimitError, match="successors"):
        parse(*texts, limits=Limits(successors=7)).simulation().successors(Action("go"))
