"""The public corpus: every task loads and walks, recorded walks match, and both executors play the same episodes."""

from hashlib import sha256
from math import prod
from random import Random

import pytest

import worldstep
from tests.reference.logic import Universe
from tests.semantics.budget import THOROUGH
from tests.semantics.episodes import assert_same_episodes
from tests.semantics.judge import Judge
from tests.shared import CORPUS, corpus_tasks, needs_shared
from worldstep import LimitError, Limits

pytestmark = needs_shared
TASKS = corpus_tasks()
# Their quantifiers or independent draws take the reference minutes, however few their actions.
BEYOND_THE_REFERENCE = ("assembly", "psr-", "doors", "faults-new", "tidyup", "zenotravel", "colored", "sys", "life")
UNRECORDED = [
    entry
    for entry in TASKS
    if "walk" not in entry and entry["size"] != "large" and entry["family"] != "htg"
    if not any(name in entry["problem"] for name in BEYOND_THE_REFERENCE)
]


def load(entry, **options):
    return worldstep.load(CORPUS / entry["domain"], CORPUS / entry["problem"], name=entry.get("name"), **options)


def follow_record(simulation, walk):
    for count, digest, taken in walk["steps"]:
        actions = {" ".join((action.name, *action.grounding)): action for action in simulation.applicable()}
        assert len(simulation.applicable()) == count
        assert sha256("\n".join(sorted(actions)).encode()).hexdigest()[:12] == digest
        assert simulation.solved == (taken is None and walk["goal"])
        if taken is not None:
            simulation.step(actions[taken])


def wander(simulation, steps):
    random = Random(0)
    for step in range(steps):
        actions = simulation.applicable()
        assert simulation.steps == step
        if not actions:
            return
        index = random.randrange(len(actions))
        assert index == 0 or actions[index - 1] < actions[index]
        simulation.step(actions[index])


def test_the_corpus_is_whole():
    assert (len(TASKS), sum("walk" in entry for entry in TASKS)) == (453, 160)


@pytest.mark.parametrize("entry", TASKS, ids=lambda entry: entry["problem"])
def test_task_loads_and_walks(entry):
    simulation = load(entry).simulation(engine="lifted")
    if "walk" in entry:
        follow_record(simulation, entry["walk"])
    else:
        wander(simulation, 100 if THOROUGH else 10)


@pytest.mark.parametrize(
    "entry",
    TASKS if THOROUGH else [entry for entry in TASKS if entry["size"] == "small" and entry["family"] != "htg"],
    ids=lambda entry: entry["problem"],
)
def test_both_executors_play_the_same_episodes(entry):
    task = load(entry, limits=Limits() if THOROUGH else Limits(ground_actions=20_000))
    try:
        ground = task.simulation(5, "ground")
    except LimitError:
        pytest.skip("the task is past the grounding budget")
    if "walk" in entry:
        follow_record(task.simulation(5, "ground"), entry["walk"])
    assert_same_episodes([task.simulation(5, "lifted"), ground], episodes=2, steps=40 if THOROUGH else 12)


@pytest.mark.parametrize("family", ["classical", "fond", "numeric", "pddlsim", "ppddl"])
def test_tasks_with_no_recorded_walk_agree_with_the_reference(family):
    judged = 0
    for entry in UNRECORDED:
        if entry["family"] == family and (THOROUGH or entry["size"] == "small"):
            task = load(entry)
            universe = Universe(task.definition.domain, task.definition.problem)
            sizes = ([len(universe.objects(each)) for each in schema.parameters] for schema in universe.domain.actions)
            if sum(map(prod, sizes)) <= (20_000 if THOROUGH else 1_000):
                Judge(task, task.simulation(0, "lifted")).walk(8 if THOROUGH else 4, 0)
                judged += 1
    assert judged
