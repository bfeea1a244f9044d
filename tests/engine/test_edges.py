"""Tasks that are empty, or lie on a boundary of the packed tables, or are wide; and calls that make no sense."""

import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

import worldstep
from tests.engine.tasks import USE, both_engines, example, listed, objects, task_of
from worldstep import Action, Fact, InvalidActionError, Limits, PddlWorld, WorldstepError
from worldstep.engine.core import memo
from worldstep.engine.ground import assembly


@pytest.fixture(params=["planes", "tree"])
def either_matcher(request, monkeypatch):
    if request.param == "tree":
        monkeypatch.setattr(assembly, "MANY_LONG_ACTIONS", -1)
        monkeypatch.setattr(assembly, "FEW_ENTRIES", 0)


@pytest.mark.usefixtures("either_matcher")
@pytest.mark.parametrize(
    ("domain", "problem", "actions", "solved", "steps"),
    [
        ("", "", [], False, 0),
        ("", "(:goal (and))", [], True, 0),
        ("(:predicates (p))", "(:init (probabilistic 1/2 (p))) (:goal (or (p) (not (p))))", [], True, 0),
        ("(:action wait)", "", ["(wait)"], False, 5),
        (USE, "(:goal (exists (?a) (used ?a)))", [], False, 0),
    ],
)
def test_empty_tasks(domain, problem, actions, solved, steps):
    simulation = task_of(domain, problem).simulation(engine="ground")
    simulation.restore(simulation.fork(1).snapshot())
    assert (listed(simulation), simulation.solved) == (actions, solved)
    assert simulation.rollouts(2, 5).steps.tolist() == [steps] * 2


@pytest.mark.usefixtures("either_matcher")
@pytest.mark.parametrize("count", [63, 64, 65, 128, 511, 512, 513, 1025, 4096])
def test_action_counts_on_the_edges_of_words_lines_and_groups(count):
    simulation = task_of(USE, f"(:objects {objects(count)})").simulation(engine="ground")
    everything = [Action("use", (name,)) for name in sorted(objects(count).split())]
    assert simulation.applicable() == everything
    assert simulation.rollouts(2, count + 5).steps.tolist() == [count] * 2
    simulation.step(everything[-1])
    assert simulation.applicable() == everything[:-1]


@pytest.mark.usefixtures("either_matcher")
@pytest.mark.parametrize("count", [5, 23, 185])  # the last has more lines of actions than a word has bits
def test_rollouts_pick_the_same_actions_on_either_engine_however_many_lines_they_fill(count):
    task = task_of(
        "(:predicates (at ?a) (seen ?a)) (:functions (total-cost) (toll ?a))"
        "(:action go :parameters (?a ?b) :precondition (and (at ?a) (not (at ?b)) (not (seen ?b)))"
        " :effect (and (not (at ?a)) (at ?b) (seen ?a) (increase (total-cost) (toll ?b))))",
        f"(:objects {objects(count)}) (:init (at o1) (at o3) (at o{count - 1})"
        f" {' '.join(f'(= (toll o{n}) {n * n})' for n in range(count))})",
    )
    ground, lifted = (task.simulation(engine=engine).rollouts(7, 15) for engine in ("ground", "lifted"))
    assert [column.tolist() for column in ground] == [column.tolist() for column in lifted]
    assert len(set(ground.cost)) > 1 or count == 5


@pytest.mark.usefixtures("either_matcher")
@pytest.mark.parametrize(("needs", "short_actions"), [(8, 0), (9, 0), (9, 50), (24, 0), (25, 0), (70, 50)])
def test_each_need_counts_though_there_are_more_needs_than_planes(needs, short_actions):
    atoms = [f"(on o{n})" for n in range(needs)]
    task = task_of(
        f"(:constants {objects(needs)}) (:predicates (on ?a) (done))"
        f"(:action finish :precondition (and {' '.join(atoms)}) :effect (done))"
        "(:action clear :effect (forall (?a) (not (on ?a))))"
        + "".join(f"(:action idle{n} :precondition (done))" for n in range(short_actions)),
        f"(:init {' '.join(atoms)})",
    )
    facts = task.simulation().facts()
    for missing in (None, *facts):
        simulation = task.simulation(engine="ground", facts=[fact for fact in facts if fact != missing])
        assert ("(finish)" in listed(simulation)) == (missing is None)
        assert simulation.task is task


def test_threads_share_a_task_while_it_is_ground():
    def play(task, engine, seed):
        simulation, choose, seen = task.simulation(seed, engine), random.Random(seed).choice, []
        for step in range(600):
            if step == 100 * seed and engine == "auto":
                task.grounding.require()
            if simulation.solved or not simulation.applicable():
                simulation.reset()
            seen.append(simulation.step_report(choose(simulation.applicable())))
        return seen

    shared, alone = example("vault"), example("vault")
    with ThreadPoolExecutor(4) as pool:
        played = list(pool.map(lambda seed: play(shared, "auto", seed), range(1, 5)))
    assert played == [play(alone, "lifted", seed) for seed in range(1, 5)]


def test_auto_moves_to_ground_though_a_rule_fires_in_every_step():
    task = task_of(USE, "(:objects a b) (:fails (:action (use a) :on (and))) (:reveal ((and) (used b) 1))")
    simulation = task.simulation()
    task.grounding.require()
    report = simulation.step_report(Action("use", ("a",)))
    assert (simulation.engine, simulation.failed, report.failures, report.reveals) == ("ground", True, (0,), (0,))


def test_quantifiers_follow_the_true_atoms_where_scanning_would_never_end():
    """Each of these quantifiers has 8e9 bindings."""
    links = " ".join(f"(link o{n} o{n + 1} o{n})" for n in range(1999))
    task = task_of(
        "(:predicates (link ?a ?b ?c) (lit ?a) (done))"
        "(:action spread :effect (and (oneof (done) (and))"
        " (forall (?a ?b ?c) (when (and (link ?a ?b ?c) (lit ?a)) (lit ?b)))))"
        "(:action stop :precondition (exists (?a ?b ?c) (and (link ?a ?b ?c) (lit ?a) (lit ?b))) :effect (done))",
        f"(:objects {objects(2000)}) (:init (lit o7) {links})"
        "(:goal (forall (?a ?b ?c) (imply (link ?a ?b ?c) (not (done)))))",
    )
    simulation = task.simulation(engine="lifted")
    with pytest.raises(InvalidActionError, match=r"\(exists .* is false"):
        simulation.step("stop")
    outcomes = simulation.successors("spread")
    assert {(each.probability, each.solved) for each in outcomes} == {(0.5, True), (0.5, False)}
    assert [str(fact) for fact in outcomes[0].state.facts() if fact.name == "lit"] == ["(lit o7)", "(lit o8)"]


def test_rules_that_each_name_one_atom_or_action_ground_in_linear_work():
    """The limit allows ten million cells, and a pass over the actions for each rule would take more."""
    count = 2400
    hidden = " ".join(f"(used o{n})" for n in range(1, count))
    failures = " ".join(f"(:action (use o{n}) :on (and))" for n in range(2, count))
    task = task_of(
        USE.replace("(used ?a))", "(used ?a) (pair ?a ?b))", 1),
        f"(:objects {objects(count)}) (:init (pair o1 o2)) (:hidden {hidden} (pair o1 o2) (pair ?a ?a))"
        f"(:fails {failures})",
        limits=Limits(ground_actions=count),
    )
    simulation = task.simulation(engine="ground")
    assert listed(simulation) == ["(use o0)"]
    assert [simulation.step_report(f"use o{n}").failures for n in (0, 1, 9)] == [(), (), (7,)]
    assert simulation.facts() == [Fact("used", ("o0",))]


@both_engines
def test_refused_actions_are_not_kept(engine):
    task = task_of(USE, "(:objects a)")
    with pytest.raises(InvalidActionError):
        task.simulation(engine=engine).step(Action("x" * 1000))
    assert not (task.lifted.moves if engine == "lifted" else len(task.grounding.program.numbers) > 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda simulation: simulation.set_state(simulation.snapshot()), "expected a state"),
        (lambda simulation: simulation.restore(simulation.state()), "expected a snapshot"),
        (lambda simulation: simulation.rollouts(9, 9, threads=1.5), "`threads` must be a whole number"),
        (lambda simulation: simulation.rollouts(-1, 9), "the count must be at least 0"),
        (lambda simulation: simulation.task.simulation(facts=simulation.state()), "expected a list of facts"),
        (lambda simulation: simulation.task.simulation(facts=[("=", ("f", 3, "1"))]), "expected a fact"),
        (lambda simulation: simulation.task.simulation(facts=[("=", ("f", "a", None))]), "must be a number"),
        (lambda simulation: PddlWorld.new(simulation.task).step(None), "a list of actions"),
        (lambda _: worldstep.load(None), "expected the path of a file"),
    ],
)
def test_calls_that_make_no_sense_say_why(call, message):
    with pytest.raises(WorldstepError, match=message):
        call(task_of("(:functions (f ?a))", "(:objects a)").simulation())


@both_engines
def test_hundreds_of_reveals_chain_in_both_directions(engine):
    links = [(n, n + 1) for n in range(150, 249)] + [(n, n - 1) for n in range(1, 151)]
    reveals = " ".join(f"(when (used o{one}) (used o{other}))" for one, other in links)
    simulation = task_of(USE, f"(:objects {objects(250)}) (:reveals {reveals})").simulation(engine=engine)
    assert simulation.step_report("use o150").reveals == (*range(99), *range(248, 98, -1))
    assert len(simulation.facts()) == 250


def test_a_state_larger_than_the_caches_is_not_named_afresh_each_time(monkeypatch):
    monkeypatch.setattr(memo, "MOST_ENTRIES", 4)
    facts = " ".join(f"(used o{n})" for n in range(20))
    simulation = task_of(USE, f"(:objects {objects(20)}) (:init {facts})").simulation()
    assert simulation.facts()[0] is simulation.facts()[0]


def test_a_simulation_is_pickled_though_a_condition_holds_an_undefined_number():
    task = task_of(
        f"(:functions (unset) (size ?a)) {USE}",
        "(:objects a) (:hidden ((used ?a) :unless (> (size ?a) (unset))))",
    )
    simulation = task.simulation()
    simulation.step("use a")
    assert pickle.loads(pickle.dumps(simulation)).true_facts() == [Fact("used", ("a",))]
