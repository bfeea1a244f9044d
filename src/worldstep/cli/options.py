"""Arguments and options that several commands share."""

import dataclasses
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from worldstep.errors import UsageError, suggestion
from worldstep.limits import DEFAULT_LIMITS, Limits
from worldstep.text import printable

if TYPE_CHECKING:
    from worldstep.engine.task import Task

NEGATIVE_ANSWER = 1
BAD_INPUT = 2
INTERRUPTED = 130

domain_file = click.argument("domain", type=Path, required=False)
problem_file = click.argument("problem", type=Path, required=False)
problem_name = click.option("--problem-name", metavar="NAME", help="Picks a problem from a file that holds several.")
limit_settings = click.option(
    "--limit", multiple=True, metavar="NAME=VALUE", help="Changes a size or time limit. Repeatable."
)
engine = click.option(
    "--engine", type=click.Choice(["auto", "lifted", "ground"]), default="auto", help="What runs a local world."
)
connect = click.option("--connect", metavar="URL", help="Plays on a server: tcp://HOST:PORT.")
dialect = click.option(
    "--dialect", type=click.Choice(["spec", "pddlsim"]), default="spec", help="What the server speaks."
)
ca_file = click.option("--ca-file", type=Path, metavar="FILE", help="Trusts the certificates in this PEM file.")
token = click.option("--token", envvar="WORLDSTEP_TOKEN", show_envvar=True, help="For a server that asks.")


def read_limits(settings: Sequence[str]) -> Limits:
    limits = DEFAULT_LIMITS
    names = [field.name for field in dataclasses.fields(Limits)]
    for setting in settings:
        name, _, text = setting.partition("=")
        name = name.replace("-", "_")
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
