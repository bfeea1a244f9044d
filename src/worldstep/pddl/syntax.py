"""The syntax tree. Names are in lower case, and a term is a variable if it starts with `?`.

Trees compare equal wherever they were read from: positions take no part.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal, NamedTuple

ROOT_TYPE = "object"
TOTAL_COST = "total-cost"
REWARD = "reward"
TOTAL_TIME = "total-time"


class Source(NamedTuple):
    name: str
    text: str


class Position(NamedTuple):
    source: Source
    offset: int


@dataclass(frozen=True, slots=True)
class Node:
    at: Position | None = field(default=None, compare=False, repr=False, kw_only=True)


class Parameter(NamedTuple):
    name: str
    types: tuple[str, ...]  # several for `either`


@dataclass(frozen=True, slots=True)
class Number(Node):
    value: float


@dataclass(frozen=True, slots=True)
class Fluent(Node):
    function: str
    terms: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Arithmetic(Node):
    """Folds from the left. A `-` with one operand negates it."""

    operator: Literal["+", "-", "*", "/"]
    operands: tuple[Expression, ...]


Expression = Number | Fluent | Arithmetic


@dataclass(frozen=True, slots=True)
class Atom(Node):
    predicate: str
    terms: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Equals(Node):
    left: str
    right: str


@dataclass(frozen=True, slots=True)
class Comparison(Node):
    operator: Literal["<", "<=", "=", ">=", ">"]
    left: Expression
    right: Expression


@dataclass(frozen=True, slots=True)
class Not(Node):
    part: Condition


@dataclass(frozen=True, slots=True)
class And(Node):
    parts: tuple[Condition, ...]


@dataclass(frozen=True, slots=True)
class Or(Node):
    parts: tuple[Condition, ...]


@dataclass(frozen=True, slots=True)
class Imply(Node):
    premise: Condition
    conclusion: Condition


@dataclass(frozen=True, slots=True)
class Quantified(Node):
    quantifier: Literal["exists", "forall"]
    parameters: tuple[Parameter, ...]
    body: Condition


Condition = Atom | Equals | Comparison | Not | And | Or | Imply | Quantified


@dataclass(frozen=True, slots=True)
class SetAtom(Node):
    atom: Atom
    value: bool


@dataclass(frozen=True, slots=True)
class Update(Node):
    operator: Literal["assign", "increase", "decrease", "scale-up", "scale-down"]
    fluent: Fluent
    value: Expression


@dataclass(frozen=True, slots=True)
class AllOf(Node):
    parts: tuple[Effect, ...]


@dataclass(frozen=True, slots=True)
class When(Node):
    condition: Condition
    effect: Effect


@dataclass(frozen=True, slots=True)
class ForEach(Node):
    parameters: tuple[Parameter, ...]
    effect: Effect


@dataclass(frozen=True, slots=True)
class Probabilistic(Node):
    """What the probabilities leave of 1 is the chance of no effect. Their sum may miss 1 by rounding."""

    branches: tuple[tuple[Fraction, Effect], ...]


@dataclass(frozen=True, slots=True)
class OneOf(Node):
    branches: tuple[Effect, ...]


Effect = SetAtom | Update | AllOf | When | ForEach | Probabilistic | OneOf


@dataclass(frozen=True, slots=True)
class Declaration(Node):
    """A predicate or a function."""

    name: str
    parameters: tuple[Parameter, ...]


@dataclass(frozen=True, slots=True)
class DerivedRule(Node):
    predicate: str
    parameters: tuple[Parameter, ...]
    body: Condition


@dataclass(frozen=True, slots=True)
class ActionSchema(Node):
    """Known by its name and its number of parameters."""

    name: str
    parameters: tuple[Parameter, ...]
    precondition: Condition
    effect: Effect


@dataclass(frozen=True, slots=True)
class Domain(Node):
    name: str
    requirements: tuple[str, ...]  # with their colons
    types: Mapping[str, tuple[str, ...]]  # every type but the root, to its parents
    constants: Mapping[str, tuple[str, ...]]  # to the types that it belongs to
    predicates: Mapping[str, Declaration]  # derived ones too
    functions: Mapping[str, Declaration]  # the three built-in ones only where the file declares them
    derived: tuple[DerivedRule, ...]
    actions: tuple[ActionSchema, ...]


@dataclass(frozen=True, slots=True)
class FailureRule(Node):
    actions: tuple[str, ...]
    arguments: tuple[str, ...] | None  # None matches every grounding
    condition: Condition
    probability: Fraction


@dataclass(frozen=True, slots=True)
class Reveal(Node):
    """The effect of a transient reveal is an atom, or a conjunction of atoms."""

    permanent: bool
    condition: Condition
    effect: Effect
    probability: Fraction


@dataclass(frozen=True, slots=True)
class Hidden(Node):
    atom: Atom
    unless: Condition | None


@dataclass(frozen=True, slots=True)
class Metric(Node):
    direction: Literal["minimize", "maximize"]
    expression: Expression


GroundAtom = tuple[str, ...]  # the predicate or function, then its objects: plain, as there may be millions


@dataclass(frozen=True, slots=True)
class Problem(Node):
    name: str
    domain_name: str
    requirements: tuple[str, ...]
    objects: Mapping[str, tuple[str, ...]]  # may repeat a constant
    facts: tuple[GroundAtom, ...]  # each once
    values: Mapping[GroundAtom, float]
    random_init: tuple[Effect, ...]  # applied together to `facts` and `values` as each episode starts
    goals: tuple[Condition, ...]
    goals_latch: bool  # true for `:goals`, false for `:goal`
    goal_reward: Expression | None
    metric: Metric | None
    failures: tuple[FailureRule, ...]
    reveals: tuple[Reveal, ...]  # both kinds, in file order
    hidden: tuple[Hidden, ...]


def conjuncts(condition: Condition) -> list[Condition]:
    """The parts that must all hold, through any depth of `and`."""
    if isinstance(condition, And):
        return [each for part in condition.parts for each in conjuncts(part)]
    return [condition]
