"""The kernels keep within their buffers, as the checked mode shows. It is chosen at import, so it runs in a child."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# Plays a task that uses every buffer, then again with each one shrunk to nothing.
SHRINKING = """
import sys
from tests.engine.tasks import task_of
from worldstep.engine.ground import assembly
from worldstep.engine.ground.kernels.checked import KernelMemoryError
from worldstep.engine.ground.kernels.layout import Machine

DOMAIN = '''(:predicates (link ?a ?b) (fed ?a) (source ?a) (seen)) (:functions (x))
    (:derived (fed ?b) (or (source ?b) (exists (?a) (and (fed ?a) (link ?a ?b)))))
    (:action cut :parameters (?a ?b) :precondition (link ?a ?b) :effect (and (not (link ?a ?b))
        (when (or (fed ?b) (> (x) 1)) (probabilistic 1/2 (increase (x) (+ 1 (* 2 (x))))))))'''
PROBLEM = '''(:objects a b c) (:init (= (x) 0) (source a) (link a b) (link a c) (link b c) (link c b))
    (:reveals (when (not (link a b)) (seen)))'''
FILLED_IN_PYTHON = "values", "planes", "listed", "line_sizes", "group_sizes", "support", "wanted"

def play():
    for assembly.MANY_LONG_ACTIONS in (100, -1):
        simulation = task_of(DOMAIN, PROBLEM).simulation(engine="ground")
        while pairs := simulation.expand():
            simulation.step(pairs[0][0])
            simulation.facts()

play()
for name, field in Machine.FIELDS.items():
    if (size := field.size) and name not in FILLED_IN_PYTHON:
        field.size = lambda m: 0
        try:
            play()
            print(name, "went unnoticed")
        except KernelMemoryError as error:
            print(name, "was caught" if f"`{name}`" in str(error) or name == "bits" else error)
        field.size = size
"""


def checked(*arguments):
    environment = {**os.environ, "WORLDSTEP_CHECKED_KERNELS": "1"}
    done = subprocess.run([sys.executable, *arguments], cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_buffer_that_is_too_small_is_caught():
    lines = checked("-c", SHRINKING).splitlines()
    assert len(lines) >= 20
    assert [line for line in lines if not line.endswith("was caught")] == []


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_generated_tasks_batches_and_rollouts_keep_within_bounds():
    files = "semantics/test_generated", "engine/test_lookahead", "engine/test_state_space", "engine/test_states"
    lifted_only = "lifted_executor_agrees or interpreters_indexes or meant_to_test"
    checked(
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        "-k",
        f"not ({lifted_only})",
        *(f"tests/{name}.py" for name in files),
    )
