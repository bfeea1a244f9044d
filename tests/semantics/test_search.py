"""What planners rely on: snapshots, forks, hashable states, starting from facts, and worlds as values."""

from random import Random

import pytest

from tests.reference.generator import FEATURES
from tests.semantics.budget import ENGINES, batch_name, batches
from tests.semantics.cases import action, after, facts, listed, task
from tests.semantics.episodes import play, reading
from tests.semantics.judge import Judge, generated, pick
from worldstep import Action, Fact, PddlWorld, WorldstepError

over_generated_tasks = pytest.mark.parametrize("seeds", batches(2, 10), ids=batch_name)
COINS = action("toss", "(forall (?x) (oneof (on ?x) (not (on ?x))))")
MANY = " ".join(f"o{n}" for n in range(64))


@over_generated_tasks
def test_a_restored_snapshot_plays_the_same_future_on_either_executor(seeds, engine):
    for seed in seeds:
        with generated(2_000_000 + seed) as loaded:
            simulation = loaded.simulation(seed, engine)
            play(simulation, 4)
            snapshot = simulation.snapshot()
            future = play(simulation, 6, seed=1)
            simulation.reset()
            for other in (simulation, simulation, *(loaded.simulation(seed + 1, name) for name in ENGINES)):
                other.restore(snapshot)
                assert play(other, 6, seed=1) == future


@over_generated_tasks
def test_a_fork_obeys_the_rules_and_leaves_the_original_alone(seeds, engine):
    for seed in seeds:
        with generated(3_000_000 + seed) as loaded:
            judge, twin = Judge(loaded, loaded.simulation(seed, engine)), loaded.simulation(seed, engine)
            original = judge.simulation
            judge.simulation = original.fork(99)
            assert judge.simulation.state() == original.state()
            judge.walk(4, seed)
            assert play(original, 6) == play(twin, 6)


@over_generated_tasks
def test_a_sampled_state_is_one_of_the_successors_and_can_be_set(seeds, engine):
    for seed in seeds:
        with generated(4_000_000 + seed) as loaded:
            simulation, other, random = loaded.simulation(seed, engine), loaded.simulation(0, engine), Random(seed)
            for _ in range(6):
                chosen = pick(simulation.applicable(), random)
                outcomes = simulation.successors(chosen)
                other.set_state(simulation.state())
                assert [outcome[:2] for outcome in other.successors(chosen)] == [outcome[:2] for outcome in outcomes]
                simulation.step(chosen)
                assert simulation.solved == {outcome.state: outcome.solved for outcome in outcomes}[simulation.state()]
                other.set_state(next(outcome.state for outcome in outcomes if outcome.state == simulation.state()))
                for what in ("actions", "facts", "goals"):
                    assert reading(other)[what] == reading(simulation)[what]


@over_generated_tasks
def test_a_simulation_started_from_perceived_facts_is_in_that_state(seeds, engine):
    memoryless = [feature for feature in FEATURES if feature not in ("hidden", "reveals", "goals", "costs")]
    for seed in seeds:
        with generated(5_000_000 + seed, memoryless) as loaded:
            last = play(loaded.simulation(seed, "lifted"), 5)[-1]
            restarted = loaded.simulation(seed + 1, engine, facts=last["facts"])
            for _ in range(2):
                for what in ("actions", "facts", "goals"):
                    assert reading(restarted)[what] == last[what]
                play(restarted, 2)
                restarted.reset()


@over_generated_tasks
def test_a_world_plays_the_episode_of_a_simulation_and_old_values_stay_valid(seeds, engine):
    for seed in seeds:
        with generated(6_000_000 + seed) as loaded:
            simulation, random = loaded.simulation(seed, "lifted"), Random(seed)
            world, trail = PddlWorld.new(loaded, seed, engine).reset(), []
            while simulation.steps < 6 and not simulation.solved:
                chosen = pick(simulation.applicable(), random)
                simulation.step(chosen)
                trail.append((world, chosen, reading(simulation)))
                world = world.step([chosen])[2]
            for old, chosen, expected in random.sample(trail, len(trail)):
                observations, proprioception, _ = old.step([chosen])
                assert list(observations.facts) == expected["facts"]
                assert list(proprioception.actions) == ([] if proprioception.solved else expected["actions"])
                assert proprioception.solved == expected["goals"][1]


def test_facts_may_name_atoms_that_the_problem_could_never_reach(engine):
    move = action("move", "(and (not (on ?x)) (on ?y))", "(and (on ?x) (link ?x ?y))", "?x ?y")
    loaded = task(move, init="(on a) (link a a) (link b c)")
    given = [Fact("on", ("b",)), Fact("link", ("a", "a")), Fact("link", ("b", "c"))]
    simulation = loaded.simulation(0, engine, facts=given)
    assert listed(simulation) == "(move b c)"
    assert facts(after(simulation, "move b c")) == "(link a a) (link b c) (on c)"


@pytest.mark.parametrize("fact", [Fact("fly"), Fact("on", ("z",)), Fact("on"), Fact("=", ("f", "many")), Fact("=")])
def test_facts_that_the_task_cannot_hold_are_refused(fact):
    with pytest.raises(WorldstepError):
        task(COINS, action("add", "(increase (f) 1)")).simulation(facts=[fact])


def test_a_fork_does_not_foresee_the_draws(engine):
    simulation = task(COINS, objects=MANY).simulation(7, engine)
    tosses = [facts(after(simulation.fork(seed), "toss")) for seed in (1, 1, 2, 7)]
    assert tosses[0] == tosses[1]
    assert len({*tosses, facts(after(simulation, "toss"))}) == 4


def test_states_are_equal_however_they_were_reached(engine):
    go = action("go", "(and (on ?x) (increase (total-cost) 1))", parameters="?x")
    loaded = task(go)
    one, other = (
        after(loaded.simulation(0, engine), "go a", "go b"),
        after(loaded.simulation(1), "go b", "go a", "go a"),
    )
    assert len({one.state(), other.state()}) == 1
    assert one.state() != after(other, "go c").state()


@pytest.mark.parametrize("section", ["(:goals (p) (q))", "(:reveals (when (p) (not (q))))"])
def test_a_latched_goal_or_a_spent_reveal_tells_states_apart(engine, section):
    simulation = task(action("set", "(p)"), action("drop", "(not (p))"), more=section).simulation(0, engine)
    first = simulation.state()
    assert facts(after(simulation, "set", "drop")) == ""
    assert simulation.state() != first


def test_a_listing_outlives_later_steps(engine):
    simulation = task(action("go", "(on ?x)", "(not (on ?x))", "?x")).simulation(0, engine)
    first = simulation.applicable()
    assert listed(after(simulation, "go a", "go c")) == "(go b)"
    assert list(first) == [Action("go", (name,)) for name in "abc"]
