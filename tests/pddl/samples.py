"""Tasks for the reader's tests: a tiny one to vary, and one that uses every construct."""

import pytest

from worldstep.pddl.diagnostics import PddlError
from worldstep.pddl.loading import parse_definition


def domain(
    *sections,
    precondition="(at ?from)",
    effect="(and (not (at ?from)) (at ?to))",
    parameters="?from ?to - room",
    types="room key",
    predicates="",
):
    return f"""(define (domain house)
  (:types {types})
  (:predicates (at ?r - room) (door ?a ?b - room) (held ?k - key) (lit) {predicates})
  (:functions (fuel) (distance ?a ?b - room))
  (:action go
    :parameters ({parameters})
    :precondition {precondition}
    :effect {effect})
  {" ".join(sections)})
"""


def problem(*sections, objects="hall den - room brass - key", init="(at hall)", goal="(:goal (at den))"):
    return f"""(define (problem visit)
  (:domain house)
  (:objects {objects})
  (:init {init})
  {goal}
  {" ".join(sections)})
"""


def parse(domain_text=None, problem_text=None, **options):
    return parse_definition(domain_text or domain(), problem_text or problem(), **options)


def errors(domain_text=None, problem_text=None, **options):
    with pytest.raises(PddlError) as caught:
        parse(domain_text, problem_text, **options)
    return [each for each in caught.value.diagnostics if each.severity == "error"]


def trees(definition):
    return definition.domain, definition.problem


FULL_DOMAIN = """; Every construct, once.
(define (domain mine)
  (:requirements :adl :fluents :derived-predicates :mdp :non-deterministic)
  (:types cell tool - object drill - tool camp - cell)
  (:constants base - camp)
  (:predicates (at ?c - cell) (next ?a ?b - cell) (mine ?c - cell) (probed ?c - cell) (held ?t - (either tool drill))
               (reach ?a ?b - cell) (alarm) (ore ?c - cell))
  (:functions (fuel) (depth ?c - cell) - number (total-cost))
  (:derived (reach ?a ?b - cell) (or (next ?a ?b) (exists (?m - cell) (and (next ?a ?m) (reach ?m ?b)))))
  (:action move
    :parameters (?a ?b - cell)
    :precondition (and (at ?a) (next ?a ?b) (not (= ?a ?b)) (>= (fuel) (/ (depth ?b) 2))
                       (imply (alarm) (forall (?t - tool) (not (held ?t)))))
    :effect (and (not (at ?a)) (at ?b) (decrease (fuel) (* 0.5 (+ 1 (- (depth ?b))))) (increase (total-cost) 1)
                 (when (mine ?b) (probabilistic 1/3 (alarm) .25 (and (decrease reward 10) (scale-down (depth ?b) 2))))))
  (:action probe
    :parameters (?a - cell)
    :precondition (reach base ?a)
    :effect (forall (?b - cell) (when (next ?a ?b) (oneof (probed ?b) (and) (assign (depth ?b) 1e-3)))))
  (:action take :parameters (?t - tool) :effect (and (held ?t) (scale-up (fuel) 1.5))))
"""

FULL_PROBLEM = """(define (problem shift)
  (:domain mine)
  (:requirements :fallible-actions :revealables :multiple-goals)
  (:objects c1 c2 c3 - cell auger - drill)
  (:fails (:action (move ?from c2) :on 0.25 (not (probed ?from)))
          ((alarm) (probe take) 0.5))
  (:reveals (when 0.5 (at c1) (and (next c1 c3) (not (alarm))))
            ((at c2) (and (ore c2) (ore c3)) 0.75))
  (:hidden ((mine ?c) :unless (probed ?c)) (ore c1))
  (:init (at base) (next base c1) (next c1 c2) (next c2 c3) (next c3 base) (mine c2)
         (= (fuel) 20) (= (depth c1) 1) (= (depth c2) -2.5) (= (depth c3) 3) (= (depth base) 0)
         (probabilistic 0.5 (mine c3) 0.25 (and (ore c1) (alarm))))
  (:goals (at c3) (exists (?t - tool) (held ?t)))
  (:goal-reward 100)
  (:metric maximize (- (reward) (total-time))))
"""
