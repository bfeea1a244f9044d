"""Gives a duration that looks up an object fluent, such as `(distance (loc ?t) ?to)`, a numeric fluent of its own.

A duration has no place for the variable that a nested term becomes. So `(distance-of-loc ?t ?to)` is set at the start,
and again by every effect that assigns `(loc ?t)`.
"""

from collections.abc import Iterator, Mapping, Set
from dataclasses import replace
from itertools import count, product
from typing import NamedTuple

from worldstep.pddl import syntax as s
from worldstep.pddl.vocabulary import Vocabulary


class _Lookup(NamedTuple):
    name: str
    parameters: tuple[s.Parameter, ...]
    value: s.Fluent  # as written, with a parameter in place of each plain term
    changing: s.NestedTerm | None  # the one term in it that actions assign


class DurationLookups:
    """Call `duration` on each bound, and then `domain` and `problem`."""

    def __init__(self, domain: s.Domain, problem: s.Problem | None, names: Vocabulary, taken: Set[str]) -> None:
        self._names = names
        self._relations = {each.name: each for each in names.object_functions.values()}
        self._variables = (name for number in count(1) if (name := f"?key-{number}") not in taken)
        self._lookups: list[_Lookup] = []
        self._functions = dict(domain.functions)
        timed = list(s.nodes(problem.timed if problem else ()))
        nodes = [*s.nodes(domain.all_actions), *timed]
        self._assigned = {node.atom.predicate for node in nodes if isinstance(node, s.AssignObject)}
        self._timed = {node.atom.predicate for node in timed if isinstance(node, s.AssignObject)}
        self._updated = {node.fluent.function for node in nodes if isinstance(node, s.Update | s.ContinuousEffect)}

    def duration(self, value: s.Expression, defined: list[s.Condition]) -> s.Expression:
        """`value` with a fluent for each lookup that can have one. `defined` gains what makes those trustworthy."""
        if isinstance(value, s.Arithmetic):
            return replace(value, operands=tuple([self.duration(each, defined) for each in value.operands]))
        if not isinstance(value, s.Fluent) or not any(_nested(value.terms)) or value.function in self._updated:
            return value
        arguments: dict[s.Parameter, str] = {}
        general = replace(value, terms=self._general(value.terms, self._functions[value.function], arguments))
        changing = [term for term in _nested(general.terms) if term.relation in self._assigned]
        if len(changing) > 1 or any(any(_nested(term.terms)) or term.relation in self._timed for term in changing):
            return value
        name = "-of-".join((value.function, *(term.relation for term in _nested(value.terms))))
        while name in self._functions:
            name += "_"
        self._functions[name] = s.Declaration(name, tuple(arguments), at=value.at)
        self._lookups.append(_Lookup(name, tuple(arguments), general, changing[0] if changing else None))
        defined.append(_has_value(value))  # nothing can undefine a number, so the new fluent may be stale
        return s.Fluent(name, tuple(arguments.values()), at=value.at)

    def _general(
        self, terms: tuple[str, ...], owner: s.Declaration, arguments: dict[s.Parameter, str]
    ) -> tuple[str, ...]:
        general: list[str] = []
        for term, (_, types) in zip(terms, owner.parameters, strict=False):
            if isinstance(term, s.NestedTerm):
                inner = self._general(term.terms, self._relations[term.relation], arguments)
                general.append(s.NestedTerm(term.relation, inner))
            else:
                general.append(next(self._variables))
                arguments[s.Parameter(general[-1], types)] = term
        return tuple(general)

    def domain(self, domain: s.Domain) -> s.Domain:
        """The domain with the new fluents, and with the effects that keep them up to date."""
        if not self._lookups:
            return domain
        durative = tuple(
            replace(each, start_effect=self._effect(each.start_effect), end_effect=self._effect(each.end_effect))
            for each in domain.durative_actions
        )
        actions = tuple(replace(each, effect=self._effect(each.effect)) for each in domain.actions)
        return replace(domain, functions=self._functions, actions=actions, durative_actions=durative)

    def _effect(self, node: s.Effect) -> s.Effect:
        return s.replace_changes(node, self._with_updates)

    def _with_updates(self, change: s.SetAtom | s.Update) -> s.Effect:
        if isinstance(change, s.AssignObject) and change.value:
            return s.AllOf((change, *self._updates(change.atom)), at=change.at)
        return change

    def _updates(self, assigned: s.Atom) -> Iterator[s.Effect]:
        for name, parameters, value, changing in self._lookups:
            if changing and changing.relation == assigned.predicate:
                given = dict(zip((*changing.terms, changing), assigned.terms, strict=True))
                new = replace(value, terms=_substituted(value.terms, given), at=assigned.at)
                fluent = s.Fluent(name, _substituted(tuple(dict(parameters)), given), at=assigned.at)
                update = s.When(_has_value(new), s.Update("assign", fluent, new, at=assigned.at), at=assigned.at)
                rest = tuple(each for each in parameters if each.name not in given)
                yield s.ForEach(rest, update, at=assigned.at) if rest else update

    def problem(self, problem: s.Problem) -> s.Problem:
        """The problem with the first values of the new fluents."""
        if not self._lookups:
            return problem
        objects = {fact[:-1]: fact[-1] for fact in problem.facts if fact[0] in self._relations}

        def meaning(term: str, binding: Mapping[str, str]) -> str:
            if not isinstance(term, s.NestedTerm):
                return binding[term]
            return objects.get((term.relation, *(meaning(each, binding) for each in term.terms)), "")

        values = dict(problem.values)
        for name, parameters, value, _ in self._lookups:
            for row in product(*(sorted(self._names.members(types)) for _, types in parameters)):
                binding = dict(zip(dict(parameters), row, strict=True))
                key = (value.function, *(meaning(term, binding) for term in value.terms))
                if key in problem.values:
                    values[name, *row] = problem.values[key]
        return replace(problem, values=values)


def _has_value(fluent: s.Fluent) -> s.Condition:
    return s.Comparison("=", fluent, fluent, at=fluent.at)


def _nested(terms: tuple[str, ...]) -> Iterator[s.NestedTerm]:
    for term in terms:
        if isinstance(term, s.NestedTerm):
            yield term
            yield from _nested(term.terms)


def _substituted(terms: tuple[str, ...], given: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(
        s.NestedTerm(term.relation, _substituted(term.terms, given))
        if isinstance(term, s.NestedTerm) and term not in given
        else given.get(term, term)
        for term in terms
    )
