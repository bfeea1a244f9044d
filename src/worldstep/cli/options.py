"""Arguments and options that several commands share."""

import dataclasses
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from worldstep.errors import UsageError, suggestion
from worldstep.limits import DEFAULT_LIMITS, Limits
from worldstep.text import printable

if TYPE_CHECKING:
    from worldstep.engine.task import Task

NEGATIVE_ANSWER = 1

DomainFile = Annotated[Path | None, typer.Argument(help="A PDDL domain, or a file that holds the problem too.")]
ProblemFile = Annotated[Path | None, typer.Argument(help="A PDDL problem.")]
ProblemName = Annotated[str | None, typer.Option(help="Picks a problem from a file that holds several.")]
LimitSettings = Annotated[
    list[str] | None, typer.Option("--limit", metavar="NAME=VALUE", help="Changes a size or time limit. Repeatable.")
]


def read_limits(settings: list[str] | None) -> Limits:
    limits = DEFAULT_LIMITS
    names = [field.name for field in dataclasses.fields(Limits)]
    for setting in settings or ():
        name, _, text = setting.replace("-", "_", setting.partition("=")[0].count("-")).partition("=")
        if name not in names:
            raise UsageError(f"no limit is called `{name}`{suggestion(name, names) or ': use ' + ', '.join(names)}")
        try:
            value = type(getattr(DEFAULT_LIMITS, name))(text)
        except ValueError:
            value = 0
        if not value > 0:
            raise UsageError(f"the limit `{name}` takes a positive number, found `{text}`")
        limits = dataclasses.replace(limits, **{name: value})
    return limits


def load_task(domain: Path | None, problem: Path | None, name: str | None, limits: Limits) -> "Task":
    """Loads a task and shows its warnings."""
    from worldstep.engine.task import load

    if domain is None:
        raise UsageError("give a PDDL domain and problem")
    task = load(domain, problem, name=name, limits=limits)
    for warning in task.definition.warnings:
        print(printable(str(warning)), file=sys.stderr)
    return task
