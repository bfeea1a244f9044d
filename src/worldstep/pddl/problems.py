"""Reads a problem, once its domain is read."""

from collections.abc import Callable
from typing import TypeVar

from worldstep.pddl.diagnostics import Fault
from worldstep.pddl.formulas import FormulaParser
from worldstep.pddl.initial import InitialState
from worldstep.pddl.keywords import FAILURE_SECTIONS, REVEAL_SECTIONS
from worldstep.pddl.outline import Define
from worldstep.pddl.reader import Group
from worldstep.pddl.requirements import FAILURES_FLAG, GOALS_FLAG, REVEALS_FLAG
from worldstep.pddl.rules import read_failure, read_hidden, read_reveal
from worldstep.pddl.strata import literals
from worldstep.pddl.syntax import ActionSchema, Condition, Domain, Expression, Hidden, Metric, Problem
from worldstep.pddl.vocabulary import Types, Vocabulary

T = TypeVar("T")


def read_problem(
    define: Define, requirements: tuple[str, ...], objects: dict[str, Types], domain: Domain, names: Vocabulary
) -> Problem:
    initial = InitialState(names)
    for section in define.named(":init"):
        with names.report.recovering("`:init`"):
            initial.read(section)
    initial.finish()

    actions: dict[str, list[ActionSchema]] = {}
    for action in domain.actions:
        actions.setdefault(action.name, []).append(action)
    parser = FormulaParser(names, "rule")
    # Rules about an action that could not be read would only repeat its error.
    failure_sections = () if names.lost_action else FAILURE_SECTIONS
    failures = _entries(define, failure_sections, lambda entry: read_failure(entry, actions, parser), parser)
    reveals = _entries(define, REVEAL_SECTIONS, lambda entry: read_reveal(entry, parser), parser)
    hidden = _entries(define, (":hidden",), lambda entry: read_hidden(entry, parser), parser)
    _check_hiding(hidden, domain, names)
    for flag, keywords in (
        (FAILURES_FLAG, FAILURE_SECTIONS),
        (REVEALS_FLAG, REVEAL_SECTIONS),
        (GOALS_FLAG, [":goals"]),
    ):
        for section in define.named(*keywords):
            names.needed.setdefault(flag, section.at)

    return Problem(
        name=define.name,
        domain_name=_only(define, (":domain",), lambda section: _domain_name(section, domain, names), names)
        or domain.name,
        requirements=requirements,
        objects=objects,
        facts=tuple(initial.facts),
        values=initial.values,
        random_init=tuple(initial.random),
        goals=_only(define, (":goal", ":goals"), lambda section: _goals(section, names), names) or (),
        goals_latch=bool(define.named(":goals")),
        goal_reward=_only(define, (":goal-reward",), lambda section: _goal_reward(section, parser), names),
        metric=_only(define, (":metric",), lambda section: _metric(section, names), names),
        failures=failures,
        reveals=reveals,
        hidden=hidden,
        at=define.at,
    )


def _entries(
    define: Define, keywords: tuple[str, ...], read: Callable[[Group], T], parser: FormulaParser
) -> tuple[T, ...]:
    entries = []
    for section in define.groups(parser.report, *keywords):
        for index in range(1, len(section)):
            with parser.report.recovering(f"`{section.head}`"):
                entries.append(read(parser.as_group(section, index, "an entry in parentheses")))
    return tuple(entries)


def _only(define: Define, keywords: tuple[str, ...], read: Callable[[Group], T], names: Vocabulary) -> T | None:
    """Reads a section of which there can be one. A repeat that agrees does no harm."""
    found: list[tuple[str, T]] = []
    for section in define.groups(names.report, *keywords):
        with names.report.recovering(f"`{section.head}`"):
            found.append((section.head, read(section)))
            if found[-1] != found[0]:
                raise Fault(f"the problem already has a different `{found[0][0]}` section", section.at)
            if len(found) > 1:
                names.report.warn(f"`{section.head}` is given twice", section.at)
    return found[0][1] if found else None


def _domain_name(section: Group, domain: Domain, names: Vocabulary) -> str:
    if len(section) != 2:
        raise section.malformed("(:domain NAME)")
    name = section.word(1, "the domain's name")
    if name != domain.name:
        names.report.warn(
            f"the problem is for the domain `{name}`, but the domain is `{domain.name}`", section.where(1)
        )
    return name


def _goals(section: Group, names: Vocabulary) -> tuple[Condition, ...]:
    parser = FormulaParser(names, "goal")
    if section.head == ":goal":
        if len(section) > 2 and isinstance(section[1], Group) and isinstance(section[2], Group):
            raise Fault("this is a second condition: join them with `and`, or use `:goals`", section.where(2))
        if len(section) != 2:
            raise section.malformed("(:goal CONDITION)")
    elif len(section) == 2 and isinstance(only := section[1], Group) and only.head == "all":
        is_atom = "all" in names.predicates and all(isinstance(item, str) for item in only)
        section = section if is_atom else only
    if len(section) == 1:
        names.report.warn("`:goals` is empty, so the problem is never solved", section.at)
    return tuple(parser.condition(section, index, {}) for index in range(1, len(section)))


def _goal_reward(section: Group, parser: FormulaParser) -> Expression:
    if len(section) != 2:
        raise section.malformed("(:goal-reward EXPRESSION)")
    return parser.expression(section, 1, {})


def _metric(section: Group, names: Vocabulary) -> Metric:
    if len(section) != 3:
        raise section.malformed("(:metric minimize|maximize EXPRESSION)")
    if section[1] not in ("minimize", "maximize"):
        raise section.expected(1, "`minimize` or `maximize`")
    expression = FormulaParser(names, "metric").expression(section, 2, {})
    return Metric("minimize" if section[1] == "minimize" else "maximize", expression, at=section.at)


def _check_hiding(hidden: tuple[Hidden, ...], domain: Domain, names: Vocabulary) -> None:
    readers = {atom.predicate: rule.predicate for rule in domain.derived for atom, _ in literals(rule.body)}
    for entry in hidden:
        if reader := readers.get(entry.atom.predicate):
            names.report.error(
                f"`{entry.atom.predicate}` cannot be hidden: the derived predicate `{reader}` reads it, "
                "and would give it away",
                entry.at,
            )
        # Gymnasium has an index for each hidden atom of the right types, so one more would show.
        if at := names.mistyped_at_start.pop(entry.atom.predicate, None):
            names.report.error(f"`{entry.atom.predicate}` is hidden, so its arguments must be of the right types", at)
