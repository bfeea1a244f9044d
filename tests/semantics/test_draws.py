"""Draws have the stated probabilities, are independent of each other, and depend on nothing but the seed.

Every test is seeded, so none is flaky. The bounds are five standard deviations or more, so that a change
of hash function does not trip them either.
"""

import os
import subprocess
import sys
from collections import Counter
from itertools import combinations
from math import sqrt
from random import Random

import pytest

from tests.semantics.budget import batch_name, batches
from tests.semantics.cases import action, after, task
from tests.semantics.judge import Judge, generated, pick
from tests.shared import ROOT
from worldstep import Action, Fact

SAMPLES = 1000


def assert_frequencies(counts, chances):
    assert counts.keys() <= chances.keys()
    for outcome, chance in chances.items():
        expected = counts.total() * chance
        assert abs(counts[outcome] - expected) <= 5 * sqrt(expected * max(1 - chance, 0)) + 3, (outcome, chance)


def assert_fair_and_independent(rows):
    """Each column of coin tosses is fair, and so is the parity of any two or three."""
    columns = [int("".join("01"[bit] for bit in column), 2) for column in zip(*rows, strict=True)]
    for size in (1, 2, 3):
        for group in combinations(range(len(columns)), size):
            parity = 0
            for index in group:
                parity ^= columns[index]
            assert abs(parity.bit_count() - len(rows) / 2) < 5.5 * sqrt(len(rows)) / 2, group


@pytest.mark.parametrize("seeds", batches(2, 10), ids=batch_name)
def test_sampled_successors_have_their_exact_frequencies(seeds, engine):
    for seed in seeds:
        with generated(7_000_000 + seed, always=("probabilistic", "oneof", "forall")) as loaded:
            simulation = loaded.simulation(seed, engine)
            options = [pick(simulation.applicable(), Random(n)) for n in range(8)]
            chosen = max(options, key=lambda option: len(simulation.successors(option)))
            chances, counts = Counter(), Counter()
            for outcome in simulation.successors(chosen):
                chances[outcome.state] += outcome.probability
            for sample in range(400):
                fork = simulation.fork(sample)
                fork.step(chosen)
                counts[fork.state()] += 1
            assert_frequencies(counts, chances)


@pytest.mark.parametrize("seeds", batches(1, 8), ids=batch_name)
def test_initial_states_have_their_exact_frequencies(seeds, engine):
    for seed in seeds:
        with generated(8_000_000 + seed, always=("random init", "reveals")) as loaded:
            simulation = loaded.simulation(seed, engine)
            judge, chances, counts = Judge(loaded, simulation), Counter(), Counter()
            for ending, chance in judge.reference.start().items():
                chances[judge.truth(ending.state)] += chance
            for _ in range(300):
                counts[judge.shown(simulation.true_facts())] += 1
                simulation.reset()
            assert_frequencies(counts, chances)


def coin(atom):
    return f"(oneof {atom} (not {atom}))"


def test_draws_of_one_step_are_independent_across_sites_and_bindings(engine):
    effects = f"{coin('(p)')} {coin('(q)')} (forall (?x) (and {coin('(on ?x)')} (forall (?y) {coin('(link ?x ?y)')})))"
    sections = "(:reveal ((and) (r) 0.5) ((and) (s) 0.5))"
    simulation = task(action("toss", f"(and {effects} (not (r)) (not (s)))"), more=sections).simulation(0, engine)
    tosses = [set(after(simulation, "toss").facts()) for _ in range(SAMPLES)]
    coins = sorted(set().union(*tosses))
    assert len(coins) == 4 + 3 + 9
    assert_fair_and_independent([[fact in toss for fact in coins] for toss in tosses])


def test_draws_are_independent_across_steps_episodes_and_seeds(engine):
    """A sum of the three, in place of a hash, would make (seed + 1, episode) equal (seed, episode + 1)."""
    simulation = task(action("toss", coin("(p)")), init="(probabilistic 0.5 (p))").simulation(0, engine)

    def tosses(seed):
        simulation.reset(seed=seed)
        for _ in range(3):
            yield bool(simulation.facts())
            yield bool(after(simulation, "toss").facts())
            yield bool(after(simulation, "toss").facts())
            simulation.reset()

    assert_fair_and_independent([[*tosses(2 * n), *tosses(2 * n + 1)] for n in range(SAMPLES // 2)])


def test_a_failure_is_independent_of_the_effect_and_of_other_failures(engine):
    toss = action("toss", "(and (oneof (p) (q)))")
    simulation = task(toss, more="(:fails ((and) (toss) 0.5) ((and) (toss) 0.5))").simulation(0, engine)
    reports = Counter(simulation.fork(n).step_report(Action("toss")) for n in range(SAMPLES))
    counts = Counter({report.added or report.failures: count for report, count in reports.items()})
    assert_frequencies(counts, {(Fact("p"),): 1 / 8, (Fact("q"),): 1 / 8, (0,): 1 / 4, (1,): 1 / 4, (0, 1): 1 / 4})


def test_seeds_of_any_size_and_sign_differ(engine):
    loaded = task(action("toss", f"(forall (?x ?y) {coin('(link ?x ?y)')})"), objects="a b c d e f g h")
    seeds = (0, 1, -1, 2**32, 2**63, 2**64 - 1, 2**64, 2**64 + 1, -(2**64), 10**40)
    assert len({after(loaded.simulation(seed, engine), "toss").state() for seed in seeds}) == len(seeds)


def test_an_episode_can_be_started_by_its_number(engine):
    loaded = task(action("toss", f"(forall (?x ?y) {coin('(link ?x ?y)')})"), objects="a b c d e f g h")
    simulation = loaded.simulation(3, engine)
    for episode in range(3):
        assert after(simulation, "toss").facts() == after(loaded.simulation(3, episode=episode), "toss").facts()
        simulation.reset()


PLAY = """
from tests.semantics.episodes import play
from tests.semantics.judge import generated
for seed in range(12):
    with generated(seed, always=("probabilistic", "forall", "numbers")) as task:
        print(task.text(), play(task.simulation(seed, "lifted"), 10))
"""


def test_episodes_do_not_depend_on_the_hash_seed():
    def run(hash_seed):
        environment = {**os.environ, "PYTHONHASHSEED": hash_seed}
        return subprocess.check_output([sys.executable, "-c", PLAY], env=environment, cwd=ROOT).splitlines()

    first = run("0")
    assert len(first) == 12
    assert first == run("1") == run("4242")
