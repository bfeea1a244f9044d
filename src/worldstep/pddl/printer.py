"""The syntax tree as PDDL text, which reads back as the same tree."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from types import MappingProxyType

from worldstep.pddl import syntax as s
from worldstep.pddl.numerals import print_number, print_probability
from worldstep.pddl.vocabulary import UNTYPED, Types, spell_types

Binding = Mapping[str, str]
_UNBOUND: Binding = MappingProxyType({})


def print_domain(domain: s.Domain) -> str:
    types = [(name, (parent,)) for name, parents in domain.types.items() for parent in parents]
    sections = [
        _line(":requirements", domain.requirements),
        _block(":types", _typed_runs(types)),
        _block(":constants", _typed_runs(list(domain.constants.items()))),
        _block(":predicates", map(_declaration, domain.predicates.values())),
        _block(":functions", (f"{_declaration(each)} - number" for each in domain.functions.values())),
        *(
            _block(f":derived {_signature(r.predicate, r.parameters)}", [print_condition(r.body)])
            for r in domain.derived
        ),
        *map(_action, domain.actions),
    ]
    return _define(f"(domain {domain.name})", sections)


def print_problem(problem: s.Problem) -> str:
    metric, goal_reward = problem.metric, problem.goal_reward
    goals = [print_condition(goal) for goal in problem.goals]
    sections = [
        _line(":domain", [problem.domain_name]),
        _line(":requirements", problem.requirements),
        _block(":objects", _typed_runs(list(problem.objects.items()))),
        _block(":fails", map(_failure, problem.failures)),
        _block(":reveals", map(_reveal, problem.reveals)),
        _block(":hidden", map(_hidden, problem.hidden)),
        _block(":init", _initial_entries(problem)) or "(:init)",
        (_block(":goals", goals) or "(:goals)") if problem.goals_latch else _line(":goal", goals),
        _line(":goal-reward", [print_expression(goal_reward)] if goal_reward else []),
        _line(":metric", [metric.direction, print_expression(metric.expression)] if metric else []),
    ]
    return _define(f"(problem {problem.name})", sections)


def print_condition(condition: s.Condition, binding: Binding = _UNBOUND) -> str:
    """`binding` gives objects to stand for free variables."""
    match condition:
        case s.Atom():
            return _call(condition.predicate, condition.terms, binding)
        case s.Not():
            return f"(not {print_condition(condition.part, binding)})"
        case s.And() | s.Or():
            parts = [print_condition(part, binding) for part in condition.parts]
            return _list("and" if isinstance(condition, s.And) else "or", *parts)
        case s.Equals():
            return _call("=", (condition.left, condition.right), binding)
        case s.Comparison():
            left, right = print_expression(condition.left, binding), print_expression(condition.right, binding)
            return _list(condition.operator, left, right)
        case s.Imply():
            premise = print_condition(condition.premise, binding)
            return _list("imply", premise, print_condition(condition.conclusion, binding))
        case s.Quantified():
            body = print_condition(condition.body, _shadowed(binding, condition.parameters))
            return _list(condition.quantifier, _list(*_typed_runs(condition.parameters)), body)


def print_expression(expression: s.Expression, binding: Binding = _UNBOUND) -> str:
    match expression:
        case s.Number():
            return print_number(expression.value)
        case s.Fluent():
            return _call(expression.function, expression.terms, binding)
        case s.Arithmetic():
            return _list(expression.operator, *[print_expression(each, binding) for each in expression.operands])


def print_effect(effect: s.Effect, binding: Binding = _UNBOUND) -> str:
    match effect:
        case s.SetAtom():
            atom = _call(effect.atom.predicate, effect.atom.terms, binding)
            return atom if effect.value else f"(not {atom})"
        case s.AllOf():
            return _list("and", *[print_effect(part, binding) for part in effect.parts])
        case s.When():
            return _list("when", print_condition(effect.condition, binding), print_effect(effect.effect, binding))
        case s.ForEach():
            body = print_effect(effect.effect, _shadowed(binding, effect.parameters))
            return _list("forall", _list(*_typed_runs(effect.parameters)), body)
        case s.Update():
            fluent = print_expression(effect.fluent, binding)
            return _list(effect.operator, fluent, print_expression(effect.value, binding))
        case s.Probabilistic():
            branches = [f"{print_probability(p)} {print_effect(branch, binding)}" for p, branch in effect.branches]
            return _list("probabilistic", *branches)
        case s.OneOf():
            return _list("oneof", *[print_effect(branch, binding) for branch in effect.branches])


def _list(*items: str) -> str:
    return f"({' '.join(items)})"


def _call(name: str, terms: Sequence[str], binding: Binding) -> str:
    return _list(name, *([binding.get(term, term) for term in terms] if binding else terms))


def _shadowed(binding: Binding, parameters: Sequence[s.Parameter]) -> Binding:
    bound = {parameter.name for parameter in parameters}
    return {variable: value for variable, value in binding.items() if variable not in bound}


def _typed_runs(names: Sequence[tuple[str, Types]]) -> list[str]:
    """`a b - type` for each run of names of one type. Where none has a type, none is written."""
    if all(types == UNTYPED for _, types in names):
        return [" ".join(name for name, _ in names)] if names else []
    runs = groupby(names, itemgetter(1))
    return [f"{' '.join(name for name, _ in run)} - {spell_types(types)}" for types, run in runs]


def _signature(name: str, parameters: Sequence[s.Parameter]) -> str:
    return _list(name, *_typed_runs(parameters))


def _declaration(declaration: s.Declaration) -> str:
    return _signature(declaration.name, declaration.parameters)


def _action(action: s.ActionSchema) -> str:
    parts = [
        f":parameters {_list(*_typed_runs(action.parameters))}",
        f":precondition {print_condition(action.precondition)}",
        f":effect {print_effect(action.effect)}",
    ]
    return _block(f":action {action.name}", parts)


def _initial_entries(problem: s.Problem) -> Iterator[str]:
    yield from (f"({' '.join(fact)})" for fact in problem.facts)
    yield from (f"(= ({' '.join(fluent)}) {print_number(value)})" for fluent, value in problem.values.items())
    yield from map(print_effect, problem.random_init)


def _failure(rule: s.FailureRule) -> str:
    condition, probability = print_condition(rule.condition), print_probability(rule.probability)
    if rule.arguments is None:
        return _list(condition, _list(*rule.actions), probability)
    return _list(":action", _list(*rule.actions, *rule.arguments), ":on", probability, condition)


def _reveal(reveal: s.Reveal) -> str:
    parts, probability = (print_condition(reveal.condition), print_effect(reveal.effect)), reveal.probability
    if reveal.permanent:
        return _list("when", print_probability(probability), *parts)
    return _list(*parts, print_probability(probability))


def _hidden(entry: s.Hidden) -> str:
    atom = print_condition(entry.atom)
    return atom if entry.unless is None else _list(atom, ":unless", print_condition(entry.unless))


def _line(keyword: str, items: Sequence[str]) -> str:
    return _list(keyword, *items) if items else ""


def _block(opening: str, lines: Iterable[str]) -> str:
    body = "\n    ".join(lines)
    return f"({opening}\n    {body})" if body else ""


def _define(header: str, sections: Iterable[str]) -> str:
    return "\n  ".join([f"(define {header}", *filter(None, sections)]) + ")\n"
