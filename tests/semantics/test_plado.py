"""Exact distributions agree with those of plado, an independent PPDDL simulator.

plado 0.1.6 has faults of its own, which the tasks here keep clear of. It lists actions that a negated literal with
a repeated variable rules out. Where an action has a `when` or a `forall`, it can drop or repeat a branch.
"""

import json
import os
import subprocess
from collections import Counter
from pathlib import Path

import pytest

import worldstep
from tests.reference.generator import generate, texts
from tests.semantics.budget import THOROUGH, batch_name, batches
from tests.shared import CORPUS, corpus_tasks, needs_shared

PEERS_PYTHON = os.environ.get("WORLDSTEP_PEERS_PYTHON")
pytestmark = pytest.mark.skipif(not PEERS_PYTHON, reason="WORLDSTEP_PEERS_PYTHON (an interpreter with plado) is unset")


def plado_records(pairs, steps):
    jobs = json.dumps([[str(domain), str(problem), steps] for domain, problem in pairs])
    script = Path(__file__).with_name("plado_peer.py")
    output = subprocess.check_output([PEERS_PYTHON, script], input=jobs, text=True)
    return [json.loads(line) for line in output.splitlines()]


def follow(task, record):
    """Takes plado's walk. Returns the number of its steps that had several outcomes."""
    simulation = task.simulation(engine="lifted")
    for step in record["steps"]:
        assert sorted(map(str, simulation.applicable())) == step["actions"], task.name
        chances, states = Counter(), {}
        for outcome in simulation.successors(step["taken"]):
            atoms = tuple(sorted(str(fact) for fact in outcome.state.facts() if fact.name in record["changing"]))
            chances[atoms] += outcome.probability
            states[atoms] = outcome.state
        theirs = {tuple(atoms): chance for atoms, chance in step["outcomes"] if chance > 1e-12}
        assert dict(chances) == pytest.approx(theirs, abs=1e-9), (task.name, step["taken"])
        simulation.set_state(states[tuple(step["next"])])
    return sum(len(step["outcomes"]) > 1 for step in record["steps"])


def compare(pairs, steps):
    records = zip(pairs, plado_records(pairs, steps), strict=True)
    return [follow(worldstep.load(*pair), record) for pair, record in records if record]


@needs_shared
def test_corpus_distributions():
    entries = [
        entry
        for entry in corpus_tasks()
        if entry["family"] == "ppddl" and entry["size"] == "small" and entry["domain"] != entry["problem"]
        # Here plado leaves a block in the hand 8 times in 10, though `put-on-block` always lets go of it.
        if "ex-blocksworld" not in entry["domain"]
    ]
    pairs = [(CORPUS / entry["domain"], CORPUS / entry["problem"]) for entry in entries]
    assert sum(map(bool, compare(pairs, 60 if THOROUGH else 20))) >= 8


@pytest.mark.parametrize("seeds", batches(1, 60), ids=batch_name)
def test_generated_distributions(seeds, tmp_path):
    pairs = [(tmp_path / f"domain-{seed}.pddl", tmp_path / f"problem-{seed}.pddl") for seed in seeds]
    for seed, pair in zip(seeds, pairs, strict=True):
        forms = generate(seed, (), always=("probabilistic",))
        for section in forms[0]:
            if section[0] == ":action":
                section[section.index(":precondition") + 1] = ["and"]
        for path, text in zip(pair, texts(forms), strict=True):
            path.write_text(text)
    assert sum(map(bool, compare(pairs, 12))) >= 5
