"""Failures, reveals, goals and hidden atoms, each with the value worked out by hand."""

import pytest

from tests.semantics.cases import action, after, distribution, facts, listed, read_action, refusal, task, written
from worldstep import WorldstepError

GO = action("go", "(on ?x)", parameters="?x")
WAIT, SET, DROP = action("wait"), action("set", "(p)"), action("drop", "(not (p))")


@pytest.mark.parametrize("keyword", [":fail", ":fails"])
@pytest.mark.parametrize(
    ("rules", "chances"),
    [
        ("(:action (go a) :on (and))", (1, 0)),
        ("(:action (go ?x) :on 0.25 (seen ?x))", (0, 0.25)),
        ("(:action (go ?x) :on 0.5 (p))", (0, 0)),
        ("(:action (go ?x) :on 0 (and))", (0, 0)),
        ("((seen b) (wait go) 0.3)", (0.3, 0.3)),
        ("((seen b) (wait) 1)", (0, 0)),
        ("(:action (go a) :on 0.5 (and)) ((and) (go) 0.5)", (0.75, 0.5)),
    ],
)
def test_chance_that_an_action_fails(start, keyword, rules, chances):
    simulation = start(GO, WAIT, init="(seen b)", more=f"({keyword} {rules})")
    for name, chance in zip("ab", chances, strict=True):
        expected = {"(seen b)": chance, f"(on {name}) (seen b)": 1 - chance}
        assert distribution(simulation, f"go {name}") == {state: p for state, p in expected.items() if p}


def test_a_failed_action_is_a_step_that_does_nothing(start):
    go = action("go", "(and (p) (increase (total-cost) 3))")
    simulation = start(go, more="(:fails ((q) (go) 1) ((and) (go) 1))")
    assert listed(simulation) == "(go)"
    assert simulation.step_report(read_action("go")) == ((), (), (1,), ())
    assert (facts(simulation), simulation.cost, simulation.steps) == ("", 0, 1)


def test_the_precondition_is_checked_before_a_failure_is_drawn(start):
    simulation = start(action("go", when="(p)"), more="(:fails ((and) (go) 1))")
    assert refusal(simulation, "go").false_conditions == ("(p)",)


def test_a_variable_repeated_in_a_failure_rule_matches_equal_objects(start):
    tie = action("tie", "(link ?x ?y)", parameters="?x ?y")
    simulation = start(tie, more="(:fails (:action (tie ?z ?z) :on (and)))")
    assert facts(after(simulation, "tie a a", "tie a b")) == "(link a b)"


@pytest.mark.parametrize("keyword", [":reveal", ":reveals"])
def test_a_permanent_reveal_fires_once_and_lasts(start, keyword):
    simulation = start(SET, DROP, action("wipe", "(not (q))"), more=f"({keyword} (when (p) (q)))")
    plan = "set", "drop", "wipe", "set"
    assert [facts(after(simulation, step)) for step in plan] == ["(p) (q)", "(q)", "", "(p)"]
    simulation.reset()
    assert facts(after(simulation, "set")) == "(p) (q)"


@pytest.mark.parametrize("keyword", [":reveal", ":reveals"])
def test_a_transient_reveal_follows_its_condition(start, keyword):
    simulation = start(SET, DROP, WAIT, init="(p)", more=f"({keyword} ((p) (and (q) (r)) 1))")
    assert facts(simulation) == "(p)"
    assert [facts(after(simulation, step)) for step in ("wait", "drop", "set")] == ["(p) (q) (r)", "", "(p) (q) (r)"]


def test_a_missed_transient_reveal_leaves_its_atoms(start):
    reveal = "(:reveal ((p) (q) 0.3))"
    assert distribution(start(SET, more=reveal), "set") == {"(p)": 0.7, "(p) (q)": 0.3}
    assert distribution(start(SET, init="(q)", more=reveal), "set") == {"(p) (q)": 1}


def test_reveals_chain_within_a_step(start):
    simulation = start(SET, more="(:reveals (when (r) (s)) (when (q) (r)) (when (p) (q)))")
    report = simulation.step_report(read_action("set"))
    assert (written(report.added), report.reveals) == ("(p) (q) (r) (s)", (2, 1, 0))


def test_reveals_run_in_file_order(start):
    simulation = start(SET, more="(:reveals (when (p) (and (q) (not (p)))) (when (p) (r)))")
    assert facts(after(simulation, "set")) == "(q)"


def test_a_reveal_is_drawn_once_a_step_however_long_the_chain(start):
    simulation = start(SET, more="(:reveals (when 0.5 (p) (s)) (when (q) (r)) (when (p) (q)) (when 0 (p) (on a)))")
    assert distribution(simulation, "set") == {"(p) (q) (r)": 0.5, "(p) (q) (r) (s)": 0.5}


def test_a_missed_reveal_is_drawn_again_at_the_next_step(start):
    simulation = start(SET, more="(:reveals (when 0.2 (p) (q)))")
    assert facts(after(simulation, *["set"] * 100)) == "(p) (q)"


def test_a_reveal_whose_effect_is_undefined_waits(start):
    simulation = start(WAIT, action("set", "(assign (f) 0)"), more="(:reveals (when (and) (and (p) (increase (f) 1))))")
    assert facts(after(simulation, "wait")) == ""
    assert facts(after(simulation, "set", "wait")) == "(= (f) 1) (p)"


def test_a_reveal_sees_and_feeds_derived_atoms(start):
    rules = "(:derived (q) (p)) (:derived (s) (r))"
    simulation = start(rules, SET, more="(:reveals (when (s) (on a)) (when (q) (r)))")
    assert facts(after(simulation, "set")) == "(on a) (p) (q) (r) (s)"


def test_after_a_failed_action_only_transient_reveals_run(start):
    sections = "(:fails ((and) (set) 1)) (:reveals ((and) (q) 1) (when (q) (r)))"
    simulation = start(SET, WAIT, more=sections)
    assert facts(after(simulation, "set")) == "(q)"
    assert facts(after(simulation, "wait")) == "(q) (r)"


def test_permanent_reveals_and_goals_run_on_the_initial_state(start):
    simulation = start(WAIT, init="(p)", goal="(q)", more="(:reveals (when (p) (q)))")
    assert (facts(simulation), simulation.solved, simulation.steps) == ("(p) (q)", True, 0)


def test_goals_are_judged_after_reveals(start):
    simulation = start(SET, more="(:goals (p) (q)) (:reveals (when (p) (and (not (p)) (q))))")
    assert after(simulation, "set").goals() == ((1,), (0,))


def test_a_single_goal_is_reached_only_while_it_holds(start):
    simulation = start(SET, DROP, goal="(p)")
    assert after(simulation, "set").goals() == ((0,), ())
    assert simulation.solved
    assert after(simulation, "drop").goals() == ((), (0,))
    assert not simulation.solved


@pytest.mark.parametrize("goals", ["(:goals (q) (p) (not (p)))", "(:goals (all (q) (p) (not (p))))"])
def test_several_goals_latch_in_any_order(start, goals):
    simulation = start(SET, action("other", "(q)"), more=goals)
    assert simulation.goals() == ((2,), (0, 1))
    assert after(simulation, "set").goals() == ((1, 2), (0,))
    assert not simulation.solved
    assert after(simulation, "other").solved


@pytest.mark.parametrize(
    ("goal", "solved"),
    [
        ("(forall (?x) (on ?x))", [False, False, True]),
        ("(exists (?x) (on ?x))", [False, True, True]),
        ("(not (on a))", [True, False, False]),
        ("(or (on b) (not (on a)))", [True, False, True]),
        ("(and)", [True, True, True]),
        (None, [False, False, False]),
    ],
)
def test_a_goal_is_a_formula(start, goal, solved):
    simulation = start(GO, objects="a b", goal=goal)
    assert [simulation.solved, after(simulation, "go a").solved, after(simulation, "go b").solved] == solved


def test_hidden_atoms_are_true_but_not_perceived(start):
    init = "(on a) (link a a) (link a b) (seen a) (seen b)"
    simulation = start(WAIT, init=init, goal="(on a)", more="(:hidden (on ?x) (link ?x ?x) (seen b))")
    assert facts(simulation) == "(link a b) (seen a)"
    assert written(simulation.true_facts()).endswith("(link a a) (link a b) (on a) (seen a) (seen b)")
    assert simulation.solved


@pytest.mark.parametrize(
    ("condition", "is_listed", "applies"),
    [
        ("(p)", False, True),
        ("(not (q))", False, True),
        ("(or (p) (not (p)))", False, True),
        ("(or (q) (r))", True, True),
        ("(not (and (p) (s)))", True, True),
        ("(q)", False, False),
    ],
)
def test_listing_takes_hidden_atoms_as_unknown_but_a_step_takes_the_truth(start, condition, is_listed, applies):
    simulation = start(action("go", "(s)", condition), init="(p) (r)", more="(:hidden (p) (q))")
    assert listed(simulation) == ("(go)" if is_listed else "")
    if applies:
        assert facts(after(simulation, "go")) == "(r) (s)"
    else:
        assert "(q)" not in str(refusal(simulation, "go"))


def test_unless_shows_an_atom_while_its_condition_holds(start):
    actions = (
        action("look", "(seen ?x)", parameters="?x"),
        action("forget", "(forall (?x) (not (seen ?x)))"),
        action("walk", when="(not (on ?x))", parameters="?x"),
    )
    simulation = start(*actions, objects="a b", init="(on a)", more="(:hidden ((on ?x) :unless (seen ?x)))")
    assert (facts(simulation), listed(simulation)) == ("", "(forget) (look a) (look b)")
    assert facts(after(simulation, "look a", "look b")) == "(on a) (seen a) (seen b)"
    assert listed(simulation) == "(forget) (look a) (look b) (walk b)"
    assert facts(after(simulation, "forget")) == ""


@pytest.mark.parametrize(("pattern", "expected"), [("(link a ?y)", "(go b b)"), ("(link ?x ?x)", "(go a b)")])
def test_a_pattern_that_hides_some_atoms_hides_just_their_actions(start, pattern, expected):
    go = action("go", "(p)", "(link ?x ?y)", "?x ?y")
    assert listed(start(go, init="(link a a) (link a b) (link b b)", more=f"(:hidden {pattern})")) == expected


def test_an_atom_stays_hidden_while_any_entry_hides_it(start):
    simulation = start(WAIT, init="(p) (on a) (on b)", more="(:hidden ((on ?x) :unless (p)) (on b))")
    assert facts(simulation) == "(on a) (p)"


def test_an_effect_of_a_hidden_atom_is_fair_to_see(start):
    simulation = start(action("probe", "(when (p) (q))"), init="(p)", more="(:hidden (p))")
    assert facts(after(simulation, "probe")) == "(q)"


@pytest.mark.parametrize("init", ["", "(p)"])
def test_the_listing_does_not_tell_whether_a_hidden_atom_spoils_an_effect(start, init):
    assert listed(start(action("go", "(when (p) (increase (f) 1))"), init=init, more="(:hidden (p))")) == ""


def test_a_derived_rule_cannot_read_a_hidden_predicate():
    with pytest.raises(WorldstepError, match="derived"):
        task("(:derived (q) (p))", more="(:hidden (p))")


def test_the_problem_text_keeps_the_secrets():
    sections = """(:requirements :fallible-actions :revealables) ; a remark
        (:fails ((q) (wait) 0.125)) (:reveals (when 0.375 (r) (s))) (:hidden ((on ?x) :unless (p)))"""
    loaded = task(WAIT, init="(p) (on a) (seen b)", more=sections)
    problem = loaded.text().problem
    assert "(seen b)" in problem
    for secret in ("remark", "fail", "fallible", "reveal", "hidden", "(on a)", "0.125", "0.375"):
        assert secret not in problem
    assert ":fail" in loaded.text(show_failures=True).problem
    assert ":reveal" in loaded.text(show_reveals=True).problem
    assert "(on a)" not in loaded.text(show_reveals=True, show_failures=True).problem
