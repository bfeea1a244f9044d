"""Runs a built-in agent's kernels once, which compiles them or loads them from Numba's cache."""

from importlib import import_module

from worldstep.agents.imagination import Imagination
from worldstep.engine.task import parse

DOMAIN = "(define (domain d) (:predicates (p)) (:action a :parameters () :effect (p)))"
PROBLEM = "(define (problem q) (:domain d) (:init) (:goal (p)))"


def warm_up(name: str) -> None:
    task = parse(DOMAIN, PROBLEM)
    simulation = Imagination(task).simulation([], (), seed=0)
    if name == "mcts":
        simulation.rollouts(1, 1, seed=0)
    elif name == "planner":
        from worldstep.agents.planning.determinise import Determinised
        from worldstep.agents.planning.solver import DEFAULT_BUDGET, Budget, make_solver

        for module in ("compiled", "lifted"):
            import_module(f"worldstep.agents.planning.{module}")
        solver = make_solver(Determinised(task.definition, (), (), task.limits), Budget(DEFAULT_BUDGET, downward=False))
        solver.to_goal(solver.locate(frozenset(), ()), set())
