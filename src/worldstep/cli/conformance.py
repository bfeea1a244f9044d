"""`worldstep conformance`"""

import asyncio
import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer

from worldstep.cli import options
from worldstep.engine.items import Action
from worldstep.pddl.plans import read_plan
from worldstep.rsp.conformance.case import Case
from worldstep.rsp.conformance.running import Verdict, run_cases, select
from worldstep.rsp.conformance.subject import Subject
from worldstep.rsp.core.dialects import dialect_named
from worldstep.rsp.transports.channels import destination
from worldstep.text import printable


def command(
    url: Annotated[str, typer.Argument(metavar="URL", help="The server, such as tcp://127.0.0.1:4000.")],
    case: Annotated[
        list[str] | None, typer.Option(metavar="NUMBER", help="Runs only this case or group. Repeatable.")
    ] = None,
    dialect: Annotated[Literal["spec", "pddlsim"], typer.Option(help="Whose names to expect.")] = "spec",
    plan: Annotated[Path | None, typer.Option(metavar="FILE", help="A plan that solves the server's problem.")] = None,
    steps: Annotated[int, typer.Option(min=1, help="How far to explore for the goal without one.")] = 1000,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="The wait for each reply.")] = 5.0,
    idle_timeout: Annotated[
        float | None, typer.Option(min=0, metavar="SECONDS", help="The server's idle limit, to wait out and test.")
    ] = None,
    ca_file: Annotated[Path | None, typer.Option(help="Trusts the certificates in this PEM file.")] = None,
    token: Annotated[str | None, typer.Option(envvar="WORLDSTEP_TOKEN", help="For a server that asks.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Prints a JSON object a case.")] = False,
    limit: options.LimitSettings = None,
) -> None:
    """Test any RSP server against the specification. Exits with 1 if a case fails."""
    cases = select(case or [])
    target = destination(url, ca_file, token, timeout, options.read_limits(limit))
    actions = [Action(step.name, step.arguments) for step in read_plan(plan)] if plan else []
    expected = target.address.dialect or dialect_named(dialect)
    subject = Subject(target, expected, steps=steps, plan=actions, idle_seconds=idle_timeout)
    counts = asyncio.run(_run(subject, cases, as_json))
    if not as_json:
        print(f"{counts['pass']} passed, {counts['fail']} failed, {counts['warn']} warned, {counts['skip']} skipped")
    if counts["fail"]:
        raise typer.Exit(options.NEGATIVE_ANSWER)


async def _run(subject: Subject, cases: Sequence[Case], as_json: bool) -> Counter[str]:
    counts: Counter[str] = Counter()
    async for verdict in run_cases(subject, cases):
        counts[verdict.result] += 1
        print(json.dumps(verdict._asdict()) if as_json else _line(verdict), flush=True)
    return counts


def _line(verdict: Verdict) -> str:
    result = verdict.result.upper() if verdict.result == "fail" else verdict.result
    line = f"{verdict.number:<5} {result}  {verdict.rule}"
    return printable(f"{line}\n{'':12}{' '.join(verdict.detail.split())}") if verdict.detail else line
