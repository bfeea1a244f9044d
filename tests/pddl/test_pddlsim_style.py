"""The text for PDDLSIM's clients: the released parser takes it, and it plays as the task does."""

import json
import os
import random
import subprocess
from pathlib import Path

import pytest

import worldstep
from tests.pddl.samples import FULL_DOMAIN, FULL_PROBLEM, domain, parse, problem
from tests.shared import CORPUS, corpus_tasks, needs_shared
from worldstep.pddl.loading import load_definition
from worldstep.pddl.redaction import agent_text
from worldstep.pddl.summary import summarise

PEERS_PYTHON = os.environ.get("WORLDSTEP_PEERS_PYTHON")
needs_pddlsim = pytest.mark.skipif(not PEERS_PYTHON, reason="WORLDSTEP_PEERS_PYTHON (with pddlsim) is unset")

UNTYPED = """(define (domain walk) (:predicates (at ?a) (in ?a ?a))
  (:action go :parameters (?a ?b) :precondition (or (at ?a) (in ?a ?b)) :effect (and (at ?b) (not (at ?a)))))"""
FITTING = {
    "untyped": (UNTYPED, "(define (problem p) (:domain other) (:objects a b c) (:init (at a)) (:goal (at c)))"),
    "imply": (domain(precondition="(imply (at ?to) (not (= ?from ?to)))"), problem()),
    "costs": (
        domain(effect="(and (at ?to) (increase (total-cost) (fuel)))"),
        problem("(:metric minimize (total-cost))", init="(at hall) (= (fuel) 2)"),
    ),
    "quantifiers": (
        domain(
            precondition="(exists (?to - room) (and (at ?to) (= ?to ?from)))",
            effect="(and (at ?to) (forall (?r - room) (not (at ?r))))",
        ),
        problem(goal="(:goal (forall (?r - room) (imply (at ?r) (= ?r den))))"),
    ),
    "wide argument": (domain(parameters="?from ?to"), problem(init="(at brass)")),
    "either": (domain(types="room key - object room - place", predicates="(near ?x - (either room key))"), problem()),
    "repeated constant": (domain("(:constants hall)", precondition="(not (at den))"), problem()),
    "no goal": (domain("(:action wait)"), problem(goal="")),
    "goals": (domain(), problem(goal="(:goals (all (at den) (not (at den))))")),
    "rules": (domain(), problem("(:fails ((lit) (go) 1/3)) (:reveal (when (at den) (lit)))")),
}
BEYOND = {"conditional effects", "derived predicates", "numeric fluents", "probabilistic effects"}
BEYOND |= {"non-deterministic effects"}


def styled(definition):
    return agent_text(definition, style="pddlsim", show_failures=True, show_reveals=True)


def assert_pddlsim_reads(texts):
    script = Path(__file__).with_name("pddlsim_reader.py")
    verdicts = json.loads(subprocess.check_output([PEERS_PYTHON, script], input=json.dumps(texts), text=True))
    ours = [parse(*text) for text in texts]
    assert verdicts == [{"actions": len(each.domain.actions), "facts": len(each.problem.facts)} for each in ours]


@needs_pddlsim
def test_pddlsim_reads_what_can_be_made_to_fit():
    assert_pddlsim_reads([styled(parse(*texts)) for texts in FITTING.values()])


@needs_pddlsim
@needs_shared
def test_pddlsim_reads_a_small_task_of_each_corpus_domain_that_fits():
    texts = {}
    for task in corpus_tasks():
        paths = CORPUS / task["domain"], CORPUS / task["problem"]
        if paths[0].parent not in texts and sum(path.stat().st_size for path in paths) < 30_000:
            definition = load_definition(*paths, name=task.get("name"))
            fits = BEYOND.isdisjoint(summarise(definition.domain, definition.problem)["features"])
            texts[paths[0].parent] = fits and agent_text(definition, style="pddlsim")
    fitting = list(filter(None, texts.values()))
    assert len(fitting) > 40
    assert_pddlsim_reads(fitting)


@pytest.mark.parametrize("name", [name for name in FITTING if name != "rules"])
def test_the_rewritten_task_plays_as_the_original(name):
    task = worldstep.parse(*FITTING[name])
    original, rewritten = task.simulation(), worldstep.parse(*styled(task.definition)).simulation()
    draws = random.Random(0)
    for _ in range(20):
        actions = list(original.applicable())
        assert (actions, original.facts()) == (list(rewritten.applicable()), rewritten.facts())
        assert original.solved == rewritten.solved
        if actions:
            original.step(action := draws.choice(actions))
            rewritten.step(action)


def test_deletes_are_written_first():
    assert "(and (not (at ?from)) (at ?to))" in styled(parse(domain(effect="(and (at ?to) (not (at ?from)))"))).domain


def test_a_task_that_cannot_fit_is_left_as_it_is():
    huge = domain(precondition=f"(forall ({' '.join(f'?v{n}' for n in range(30))}) (lit))")
    for definition in (parse(FULL_DOMAIN, FULL_PROBLEM), parse(huge)):
        assert agent_text(definition, style="pddlsim") == agent_text(definition)
