"""Reads plan files as planners write them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from worldstep.collector import collector_paused
from worldstep.limits import DEFAULT_LIMITS, Limits
from worldstep.pddl.diagnostics import Fault, Report
from worldstep.pddl.files import FilePath, read_source, text_source
from worldstep.pddl.syntax import Position, Source

_NUMBER = r"[0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?"
_LINE = re.compile(r"^[^\S\n]*([^\s;#][^\n;]*)", re.MULTILINE)
_LABEL = re.compile(rf"(?:step\s*)?({_NUMBER})(?:\s*[:)]|\.(?![0-9])|\s+(?=\())\s*")
# `[1]`, `(1)` or a last number. A bracket may be cut short by a `;` inside it, as in `[D:1; C:2]`.
_COST = re.compile(rf"\s*(?:\[[^\[\]()]*(?:\]|$)|\(\s*-?{_NUMBER}\s*\)|-?{_NUMBER}$)?\s*")
_LISP_STEP = re.compile(r"\(\s*([^\s(),]+(?:\s+[^\s(),]+)*)\s*\)")
_CALL_STEP = re.compile(r"([^\s()\[\],:]+\([^()]*)\)")
_BARE_STEP = re.compile(r"([^\s()\[\],:=]+(?:\s+[^\s()\[\],:=]+)*)")
# What planners put around the steps, outside comments.
_REMARK = re.compile(r"(?:(?:plan|total)[ -])?(?:cost|length)\s*[:=][^()]*(?:\(\w+ cost\))?|(?:sequential)?plan:")
_FF_OPENING = re.compile(r"^ff: found legal plan as follows", re.MULTILINE)
_FF_CLOSING = re.compile(r"^ *[0-9]+: reach-goal$|^time spent:", re.MULTILINE)  # `reach-goal` is a step of FF's own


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
    latest = 0.0
    with collector_paused():
        for start, end in _lines(text):
            try:
                for number, step in _line_steps(source, text, start, end):
                    steps.append(step)
                    earlier, latest = latest, latest if number is None else number
                    if latest < earlier:
                        message = f"step number {latest:g} comes after {earlier:g}: put the steps in order"
                        raise Fault(message, Position(source, start))
            except Fault as fault:
                report.error(fault.message, fault.at)
    report.raise_errors()
    return steps


def _lines(text: str) -> Iterator[tuple[int, int]]:
    """Where each line's text starts and ends, comments apart. FF writes its plan in the middle of its log."""
    start, end = 0, len(text)
    if opening := _FF_OPENING.search(text):
        start = opening.end()
        end = closing.start() if (closing := _FF_CLOSING.search(text, start)) else end
    for line in _LINE.finditer(text, start, end):
        yield line.start(1), line.start(1) + len(line[1].rstrip())


def _line_steps(source: Source, text: str, start: int, end: int) -> Iterator[tuple[float | None, PlanStep]]:
    """Each step, with its number or time if it has one."""
    offset = start
    while offset < end:
        is_first = offset == start
        if label := _LABEL.match(text, offset, end):
            offset = label.end()
        if _REMARK.fullmatch(text, offset, end):
            return
        step = _LISP_STEP.match(text, offset, end) or _CALL_STEP.match(text, offset, end)
        if step is None and is_first:
            bare = _BARE_STEP.match(text, offset, end)
            step = bare if bare and _COST.fullmatch(text, bare.end(), end) else None
        if step is None:
            found = f"`{source.text[offset:end][:60]}`" if offset < end else "nothing"
            raise Fault(f"expected a step such as `(move a b)`, found {found}", Position(source, offset))
        name, *arguments = step[1].replace("(", " ").replace(",", " ").split()
        yield float(label[1]) if label else None, PlanStep(name, tuple(arguments), Position(source, offset))
        cost = _COST.match(text, step.end(), end)
        offset = cost.end() if cost else step.end()
