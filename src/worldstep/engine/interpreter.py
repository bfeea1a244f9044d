"""A plain interpreter of the core's conditions and expressions, for the slow paths."""

from collections.abc import Iterator, Mapping, Set
from itertools import product
from math import nan

from worldstep.engine.arithmetic import TESTS, calculate
from worldstep.engine.core import (
    And,
    Atom,
    Compare,
    Condition,
    Core,
    Expression,
    Or,
    Read,
    Same,
    Term,
    Variable,
)

Binding = Mapping[Term, int]


class Interpreter:
    """Reads one state."""

    def __init__(self, core: Core, atoms: Set[int], values: Mapping[int, float]) -> None:
        self.core = core
        self.atoms = atoms
        self.values = values

    def holds(self, condition: Condition, binding: Binding) -> bool:
        if isinstance(condition, Atom):
            key = self.core.atom_keys.key(condition.predicate, objects(condition.terms, binding))
            return (key in self.atoms or key in self.core.static_atoms) == condition.positive
        if isinstance(condition, And):
            return all(self.holds(part, binding) for part in condition.parts)
        if isinstance(condition, Or):
            return any(self.holds(part, binding) for part in condition.parts)
        if isinstance(condition, Same):
            left, right = objects((condition.left, condition.right), binding)
            return (left == right) == condition.positive
        if isinstance(condition, Compare):
            return TESTS[condition.test](self.value(condition.value, binding)) == condition.positive
        witnesses = self.bindings(condition.variables, condition.body, binding)
        return (next(witnesses, None) is not None) == condition.positive

    def bindings(self, variables: tuple[Variable, ...], condition: Condition, outer: Binding) -> Iterator[Binding]:
        """The ways to extend `outer` under which the condition holds, in the order of their objects."""
        terms = [variable.term for variable in variables]
        for row in product(*(self.core.types[variable.type] for variable in variables)):
            binding = {**outer, **dict(zip(terms, row, strict=True))}
            if self.holds(condition, binding):
                yield binding

    def value(self, expression: Expression, binding: Binding) -> float:
        if isinstance(expression, float):
            return expression
        if isinstance(expression, Read):
            key = self.fluent(expression, binding)
            return self.values[key] if key in self.values else self.core.static_values.get(key, nan)
        return calculate(expression.operator, [self.value(operand, binding) for operand in expression.operands])

    def fluent(self, read: Read, binding: Binding) -> int:
        return self.core.fluent_keys.key(read.function, objects(read.terms, binding))


def objects(terms: tuple[Term, ...], binding: Binding) -> list[int]:
    return [binding.get(term, term) for term in terms]


def parameters_bound_to(row: tuple[int, ...]) -> Binding:
    return {~place: item for place, item in enumerate(row)}
