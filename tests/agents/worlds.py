"""Small worlds and a short way to play them."""

from importlib.resources import files

import worldstep
from worldstep.evaluation.episode import run_episode

EXAMPLES = files("worldstep") / "examples"

MAZE = """
(define (domain maze) (:requirements :adl)
  (:predicates (at ?x) (way ?x ?y) (lit) (switch-at ?x))
  (:action go :parameters (?x ?y)
    :precondition (and (at ?x) (or (way ?x ?y) (way ?y ?x))) :effect (and (not (at ?x)) (at ?y)))
  (:action press :parameters (?x) :precondition (and (at ?x) (switch-at ?x) (not (lit))) :effect (lit)))
"""


def paths(name, problem="problem"):
    return str(EXAMPLES / name / "domain.pddl"), str(EXAMPLES / name / f"{problem}.pddl")


def example(name, problem="problem"):
    return worldstep.load(*paths(name, problem))


def maze(init, rest):
    return worldstep.parse(
        MAZE, f"(define (problem p) (:domain maze) (:objects a b c d e) (:init (at a) {init}) {rest})"
    )


def task_of(domain, problem):
    return worldstep.parse(
        f"(define (domain d) (:requirements :adl) {domain})", f"(define (problem p) (:domain d) {problem})"
    )


def play(world, agent, seed=0, **options):
    """The episode and its actions, as text. `world` may be a task."""
    taken = []
    if isinstance(world, worldstep.Task):
        world = worldstep.PddlWorld.new(world, seed)
    episode = run_episode(
        world, agent, agent_seed=seed, observer=lambda action, _: taken.append(str(action)), **options
    )
    return episode, taken[1:]
