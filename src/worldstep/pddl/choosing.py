"""Picks the domain and the problem from what one or two files define."""

from collections.abc import Sequence
from typing import NoReturn

from worldstep.pddl.diagnostics import Fault, PddlError, Report
from worldstep.pddl.outline import Define


def choose(
    files: Sequence[list[Define]], name: str | None, need_problem: bool, report: Report
) -> tuple[Define, Define | None]:
    """The domain comes from the first file that has one, and the problem from the last."""
    domains = next(filter(None, (_of_kind(file, "domain") for file in files)), [])
    problems = next(filter(None, (_of_kind(file, "problem") for file in reversed(files))), [])
    if not (all(files) and domains and problems):
        report.raise_errors()  # a `define` that could not be read is why something is missing
    if not domains:
        _stop("there is a problem here but no domain: give the domain's file too", problems[0], report)
    if not problems and (need_problem or name is not None or len(files) > 1):
        _stop("there is a domain here but no problem: give the problem's file too", domains[0], report)
    if len(files) > 1 and _of_kind(files[0], "problem") and not _of_kind(files[1], "problem"):
        domains = _of_kind(files[1], "domain")
    problem = _problem(problems, name, report) if problems else None
    return _domain(domains, problem, report), problem


def _of_kind(file: list[Define], kind: str) -> list[Define]:
    return [define for define in file if define.kind == kind]


def _problem(problems: list[Define], name: str | None, report: Report) -> Define:
    chosen = [problem for problem in problems if name is None or problem.name == name.lower()]
    if not chosen:
        _stop(f"no problem is called `{name}`; the file holds {_names(problems)}", problems[0], report)
    if len(chosen) > 1 and name is None:
        how = "pick one with `--problem-name` (in Python, `name=`)"
        _stop(f"the file holds {len(chosen)} problems, {_names(chosen)}: {how}", chosen[1], report)
    if len(chosen) > 1:
        _stop(f"two problems are called `{name}`", chosen[1], report)
    return chosen[0]


def _domain(domains: list[Define], problem: Define | None, report: Report) -> Define:
    if len(domains) == 1:
        return domains[0]
    try:
        wanted = [section.read()[1:] for section in problem.named(":domain")] if problem else []
    except Fault:
        wanted = []
    chosen = [domain for domain in domains if [domain.name] in wanted]
    if len(chosen) != 1:
        _stop(f"the file holds the domains {_names(domains)}: a problem must name exactly one", domains[1], report)
    return chosen[0]


def _names(defines: list[Define]) -> str:
    return ", ".join(f"`{define.name}`" for define in defines[:10]) + (", ..." if len(defines) > 10 else "")


def _stop(message: str, define: Define, report: Report) -> NoReturn:
    report.error(message, define.at)
    raise PddlError(report.diagnostics())
