from importlib.resources import files

import pytest

import worldstep

both_engines = pytest.mark.parametrize("engine", ["lifted", "ground"])
USE = "(:predicates (used ?a)) (:action use :parameters (?a) :precondition (not (used ?a)) :effect (used ?a))"


def example(name, problem="problem", **options):
    folder = files("worldstep") / "examples" / name
    return worldstep.load(folder / "domain.pddl", folder / f"{problem}.pddl", **options)


def task_of(domain, problem, **options):
    return worldstep.parse(f"(define (domain d) {domain})", f"(define (problem p) (:domain d) {problem})", **options)


def objects(count):
    return " ".join(f"o{n}" for n in range(count))


def listed(simulation):
    return [str(action) for action in simulation.applicable()]
