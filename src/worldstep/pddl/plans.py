"""Reads plan files as planners write them."""

import re
from typing import NamedTuple

from worldstep.limits import DEFAULT_LIMITS, Limits
from worldstep.pddl.diagnostics import Report
from worldstep.pddl.files import FilePath, read_source, text_source
from worldstep.pddl.syntax import Position, Source

_NUMBER = r"[0-9]+(?:\.[0-9]*)?(?:e[-+]?[0-9]+)?"
_LINE = re.compile(r"^[^\S\n]*([^\s;#][^\n;]*)", re.MULTILINE)
_LABEL = re.compile(rf"(?:step\s*)?(?:{_NUMBER}\s*[:.)](?![0-9])|{_NUMBER}\s+(?=\())\s*")
_COST = re.compile(rf"\s*(?:\[[^\[\]]*\]|\(\s*-?{_NUMBER}\s*\))?\s*")
_LISP_STEP = re.compile(r"\(\s*([^\s(),]+(?:\s+[^\s(),]+)*)\s*\)")
_CALL_STEP = re.compile(rf"([^\s()\[\],:]+)\((?!{_NUMBER}\)\s)([^()]*)\)")
_BARE_STEP = re.compile(r"[^\s()\[\],:=]+(?:\s+[^\s()\[\],:=]+)*")
# What planners put around the steps, outside comments.
_REMARK = re.compile(
    r"(?:(?:plan|total)[ -])?(?:cost|length)\s*[:=].*|ff: found legal plan as follows|sequentialplan:|time spent:.*"
    rf"|{_NUMBER} seconds .*|reach-goal"
)


class PlanStep(NamedTuple):
    name: str
    arguments: tuple[str, ...]
    at: Position


def read_plan(path: FilePath, *, limits: Limits = DEFAULT_LIMITS) -> list[PlanStep]:
    """The steps in written order. A line that is neither a step nor a comment raises `PddlError`."""
    return _steps(read_source(path, limits))


def parse_plan(text: str, *, limits: Limits = DEFAULT_LIMITS) -> list[PlanStep]:
    return _steps(text_source("<plan>", text, limits))


def _steps(source: Source) -> list[PlanStep]:
    report = Report(Position(source, 0))
    text = source.text.lower()
    steps: list[PlanStep] = []
    for line in _LINE.finditer(text):
        offset, end = line.start(1), line.start(1) + len(line[1].rstrip())
        while offset < end:
            if label := _LABEL.match(text, offset, end):
                offset = label.end()
            if _REMARK.fullmatch(text, offset, end):
                break
            step = _step(text, offset, end, first=not steps or steps[-1].at.offset < line.start())
            if step is None:
                found = source.text[offset:end][:60]
                report.error(f"expected a step such as `(move a b)`, found `{found}`", Position(source, offset))
                break
            words, after = step
            steps.append(PlanStep(words[0], tuple(words[1:]), Position(source, offset)))
            cost = _COST.match(text, after, end)
            offset = cost.end() if cost else after
    report.raise_errors()
    return steps


def _step(text: str, offset: int, end: int, first: bool) -> tuple[list[str], int] | None:
    """The words of the step at `offset`, and where it ends. Only a line's first step can do without parentheses."""
    if match := _LISP_STEP.match(text, offset, end):
        return match[1].split(), match.end()
    if match := _CALL_STEP.match(text, offset, end):
        return [match[1], *match[2].replace(",", " ").split()], match.end()
    if first and (match := _BARE_STEP.match(text, offset, end)) and _COST.fullmatch(text, match.end(), end):
        return match[0].split(), match.end()
    return None
