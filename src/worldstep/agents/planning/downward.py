"""Fast Downward, from the `planner` extra. It is GPL, so it is only ever run as a program."""

import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from worldstep.engine.items import Action
from worldstep.pddl import syntax
from worldstep.pddl.plans import read_plan
from worldstep.pddl.printer import print_domain, print_problem

MEMORY = "2G"


def driver() -> Path | None:
    """Its script, if it is installed. Importing the package would need unified-planning."""
    spec = find_spec("up_fast_downward")
    return Path(spec.origin).parent / "downward" / "fast-downward.py" if spec and spec.origin else None


def solve(domain: syntax.Domain, problem: syntax.Problem) -> list[Action] | None:
    """A plan for a deterministic task whose conditions read no numbers, if Fast Downward is there and finds one."""
    script = driver()
    if script is None:
        return None
    domain = replace(
        domain,
        requirements=(":adl", ":derived-predicates"),
        functions={},
        actions=tuple(replace(schema, effect=_without_numbers(schema.effect)) for schema in domain.actions),
    )
    objects = {name: types for name, types in problem.objects.items() if name not in domain.constants}
    problem = replace(
        problem,
        domain_name=domain.name,
        requirements=(),
        objects=objects,
        values={},
        goals=(syntax.And(problem.goals),),
        goal_reward=None,
        metric=None,
    )
    with TemporaryDirectory(prefix="worldstep-") as folder:
        Path(folder, "domain.pddl").write_text(print_domain(domain), encoding="utf-8")
        Path(folder, "problem.pddl").write_text(print_problem(problem), encoding="utf-8")
        # Only Linux lets it limit its memory.
        limit = ["--overall-memory-limit", MEMORY] if sys.platform == "linux" else []
        arguments = [*limit, "--plan-file", "plan", "--alias", "lama-first", "domain.pddl", "problem.pddl"]
        done = subprocess.run([sys.executable, script, *arguments], cwd=folder, capture_output=True, check=False)
        if done.returncode != 0:
            return None
        return [Action(step.name, step.arguments) for step in read_plan(Path(folder, "plan"))]


def _without_numbers(effect: syntax.Effect) -> syntax.Effect:
    match effect:
        case syntax.AllOf(parts):
            return syntax.AllOf(tuple(map(_without_numbers, parts)))
        case syntax.When() | syntax.ForEach():
            return replace(effect, effect=_without_numbers(effect.effect))
        case syntax.Update():
            return syntax.AllOf(())
        case _:
            return effect
