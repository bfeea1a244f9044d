"""The syntax tree. Names are in lower case, and a term is a variable if it starts with `?`.

Trees compare equal wherever they were read from: positions take no part.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from fractions import Fraction
from typing import Any, Literal, NamedTuple, Self, TypeVar

ROOT_TYPE = "object"
TOTAL_COST = "total-cost"
REWARD = "reward"
TOTAL_TIME = "total-time"
DURATION = "?duration"  # read as `Fluent(DURATION, ())`
IS_VIOLATED = "is-violated"  # read as `Fluent(IS_VIOLATED, (preference,))`

Time = Literal["at start", "over all", "at end"]
GroundAtom = tuple[str, ...]  # the predicate or function, then its objects: plain, as there may be millions


class Source(NamedTuple):
    """A file's text, with the name that messages give it."""

    name: str
    text: str


class Position(NamedTuple):
    """A character of a source."""

    source: Source
    offset: int


@dataclass(frozen=True, slots=True, repr=False)
class Node:
    """Has one `repr` for all its kinds: to generate one for each would slow every start."""

    at: Position | None = field(default=None, compare=False, repr=False, kw_only=True)

    def __repr__(self) -> str:
        shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
        return f"{type(self).__name__}({', '.join(shown)})"


AnyNode = TypeVar("AnyNode", bound=Node)


class Parameter(NamedTuple):
    """A variable, with its `?`, and its type."""

    name: str
    types: tuple[str, ...]  # several for `either`


class NestedTerm(str):
    """An object fluent used as a term, spelt as PDDL so that it can stand wherever a term does.

    Like `Undefined` and `AssignObject`, it is gone from the tree once `object_fluents` has run, as part of reading.
    """

    relation: str  # the predicate that stands for the function
    terms: tuple[str, ...]

    def __new__(cls, relation: str, terms: tuple[str, ...]) -> Self:
        term = super().__new__(cls, f"({' '.join((relation, *terms))})")
        term.relation, term.terms = relation, terms
        return term


class Undefined(str):
    """The term `undefined`, as opposed to an object of that name."""

    __slots__ = ()


UNDEFINED = Undefined("undefined")


@dataclass(frozen=True, slots=True, repr=False)
class Number(Node):
    """A literal."""

    value: float


@dataclass(frozen=True, slots=True, repr=False)
class Fluent(Node):
    """A numeric function with its arguments."""

    function: str
    terms: tuple[str, ...]


@dataclass(frozen=True, slots=True, repr=False)
class Arithmetic(Node):
    """Folds from the left. A `-` with one operand negates it."""

    operator: Literal["+", "-", "*", "/"]
    operands: tuple[Expression, ...]


Expression = Number | Fluent | Arithmetic


@dataclass(frozen=True, slots=True, repr=False)
class Atom(Node):
    """A predicate with its arguments."""

    predicate: str
    terms: tuple[str, ...]


@dataclass(frozen=True, slots=True, repr=False)
class Equals(Node):
    """Whether two terms are one object."""

    left: str
    right: str


@dataclass(frozen=True, slots=True, repr=False)
class Comparison(Node):
    """Of two numbers. It is unknown if either is undefined."""

    operator: Literal["<", "<=", "=", ">=", ">"]
    left: Expression
    right: Expression


@dataclass(frozen=True, slots=True, repr=False)
class Not(Node):
    """Unknown where its part is."""

    part: Condition


@dataclass(frozen=True, slots=True, repr=False)
class Untrue(Not):
    """Holds unless its part is true, so also where an undefined number leaves that unknown. Only passes write it."""


@dataclass(frozen=True, slots=True, repr=False)
class And(Node):
    """True if it has no parts."""

    parts: tuple[Condition, ...]


@dataclass(frozen=True, slots=True, repr=False)
class Or(Node):
    """False if it has no parts."""

    parts: tuple[Condition, ...]


@dataclass(frozen=True, slots=True, repr=False)
class Imply(Node):
    """The same as `(or (not premise) conclusion)`."""

    premise: Condition
    conclusion: Condition


@dataclass(frozen=True, slots=True, repr=False)
class Quantified(Node):
    """Over the objects of the parameters' types."""

    quantifier: Literal["exists", "forall"]
    parameters: tuple[Parameter, ...]
    body: Condition


Condition = Atom | Equals | Comparison | Not | And | Or | Imply | Quantified


@dataclass(frozen=True, slots=True, repr=False)
class SetAtom(Node):
    """Adds an atom or, with `value` false, deletes it."""

    atom: Atom
    value: bool


@dataclass(frozen=True, slots=True, repr=False)
class AssignObject(SetAtom):
    """`(assign (f a) b)`, with `(f a b)` as its atom. `value` is false where `b` is `undefined`."""


@dataclass(frozen=True, slots=True, repr=False)
class Update(Node):
    """Changes a numeric fluent."""

    operator: Literal["assign", "increase", "decrease", "scale-up", "scale-down"]
    fluent: Fluent
    value: Expression


@dataclass(frozen=True, slots=True, repr=False)
class AllOf(Node):
    """An `and` of effects, which happen together."""

    parts: tuple[Effect, ...]


@dataclass(frozen=True, slots=True, repr=False)
class When(Node):
    """The condition is read in the state before the action."""

    condition: Condition
    effect: Effect


@dataclass(frozen=True, slots=True, repr=False)
class ForEach(Node):
    """A `forall` effect."""

    parameters: tuple[Parameter, ...]
    effect: Effect


@dataclass(frozen=True, slots=True, repr=False)
class Probabilistic(Node):
    """What the probabilities leave of 1 is the chance of no effect. Their sum may miss 1 by rounding."""

    branches: tuple[tuple[Fraction, Effect], ...]


@dataclass(frozen=True, slots=True, repr=False)
class OneOf(Node):
    """Each branch is as likely as the others."""

    branches: tuple[Effect, ...]


Effect = SetAtom | Update | AllOf | When | ForEach | Probabilistic | OneOf


@dataclass(frozen=True, slots=True, repr=False)
class Declaration(Node):
    """A predicate or a function."""

    name: str
    parameters: tuple[Parameter, ...]


@dataclass(frozen=True, slots=True, repr=False)
class DerivedRule(Node):
    """One `:derived` section. A predicate may have several."""

    predicate: str
    parameters: tuple[Parameter, ...]
    body: Condition


TrajectoryOperator = Literal[
    "at end",
    "always",
    "sometime",
    "within",
    "at-most-once",
    "sometime-after",
    "sometime-before",
    "always-within",
    "hold-during",
    "hold-after",
]


@dataclass(frozen=True, slots=True, repr=False)
class Constraint(Node):
    """`(forall PARAMETERS (OPERATOR TIME... CONDITION...))`. Any `and` or `forall` above it is flattened."""

    parameters: tuple[Parameter, ...]
    operator: TrajectoryOperator
    times: tuple[float, ...]
    conditions: tuple[Condition, ...]


@dataclass(frozen=True, slots=True, repr=False)
class Preference(Node):
    """A preference in a goal or a precondition. It counts once for each binding of `parameters` that fails."""

    name: str  # empty where the file gives none
    parameters: tuple[Parameter, ...]  # of each `forall` around it
    condition: Condition
    time: Time = "at start"  # matters in a durative action only


@dataclass(frozen=True, slots=True, repr=False)
class ConstraintPreference(Node):
    """A preference in `:constraints`. It counts once for each binding of `parameters` that breaks any of them."""

    name: str  # empty where the file gives none
    parameters: tuple[Parameter, ...]
    constraints: tuple[Constraint, ...]


@dataclass(frozen=True, slots=True, repr=False)
class Observation(Node):
    """An atom in `:observe`. A noisy sensor is written `(probabilistic ACCURACY ATOM)`."""

    atom: Atom
    accuracy: Fraction = Fraction(1)


@dataclass(frozen=True, slots=True, repr=False)
class ActionSchema(Node):
    """Known by its name and its number of parameters."""

    name: str
    parameters: tuple[Parameter, ...]
    precondition: Condition
    effect: Effect
    preferences: tuple[Preference, ...] = ()  # taken out of the precondition
    observations: tuple[Observation, ...] = ()


@dataclass(frozen=True, slots=True, repr=False)
class DurationConstraint(Node):
    """`(OPERATOR ?duration VALUE)`, with the value read at `time`."""

    operator: Literal["<=", "=", ">="]
    value: Expression
    time: Literal["at start", "at end"] = "at start"


@dataclass(frozen=True, slots=True, repr=False)
class ContinuousEffect(Node):
    """`(forall PARAMETERS (OPERATOR FLUENT (* #t RATE)))`."""

    parameters: tuple[Parameter, ...]
    operator: Literal["increase", "decrease"]
    fluent: Fluent
    rate: Expression


@dataclass(frozen=True, slots=True, repr=False)
class SpanningEffect(Node):
    """A conditional effect that outlasts the instant of its condition, so each run of the action must remember it.

    For each binding of `parameters`, `end_effect` happens if all three conditions held, and `continuous` runs if
    `at_start` held. With `continuous`, the other two conditions are empty.
    """

    parameters: tuple[Parameter, ...]
    at_start: Condition
    over_all: Condition
    at_end: Condition
    end_effect: Effect
    continuous: tuple[ContinuousEffect, ...] = ()


@dataclass(frozen=True, slots=True, repr=False)
class DurativeAction(Node):
    """Conditions and effects are sorted by their time. A `when` within one instant is a `When` in that effect."""

    name: str
    parameters: tuple[Parameter, ...]
    duration: tuple[DurationConstraint, ...]  # all must hold; none allows any duration
    at_start: Condition
    over_all: Condition
    at_end: Condition
    start_effect: Effect
    end_effect: Effect
    spanning: tuple[SpanningEffect, ...] = ()
    continuous: tuple[ContinuousEffect, ...] = ()
    preferences: tuple[Preference, ...] = ()


@dataclass(frozen=True, slots=True, repr=False)
class Domain(Node):
    """A checked domain."""

    name: str
    requirements: tuple[str, ...]  # with their colons
    types: Mapping[str, tuple[str, ...]]  # every type but the root, to its parents
    constants: Mapping[str, tuple[str, ...]]  # to the types that it belongs to
    predicates: Mapping[str, Declaration]  # derived ones too
    functions: Mapping[str, Declaration]  # the three built-in ones only where the file declares them
    derived: tuple[DerivedRule, ...]
    actions: tuple[ActionSchema, ...]
    durative_actions: tuple[DurativeAction, ...] = ()
    constraints: tuple[Constraint, ...] = ()
    constraint_preferences: tuple[ConstraintPreference, ...] = ()

    @property
    def all_actions(self) -> tuple[ActionSchema | DurativeAction, ...]:
        return self.actions + self.durative_actions


@dataclass(frozen=True, slots=True, repr=False)
class FailureRule(Node):
    """While the condition holds, a matching action does nothing with this probability."""

    actions: tuple[str, ...]
    arguments: tuple[str, ...] | None  # None matches every grounding
    condition: Condition
    probability: Fraction


@dataclass(frozen=True, slots=True, repr=False)
class Reveal(Node):
    """The effect of a transient reveal is an atom, or a conjunction of atoms."""

    permanent: bool
    condition: Condition
    effect: Effect
    probability: Fraction


@dataclass(frozen=True, slots=True, repr=False)
class Hidden(Node):
    """Atoms that match the pattern are not perceived, unless the condition holds."""

    atom: Atom
    unless: Condition | None


@dataclass(frozen=True, slots=True, repr=False)
class Metric(Node):
    """The figure by which plans are compared, read in the last state."""

    direction: Literal["minimize", "maximize"]
    expression: Expression


@dataclass(frozen=True, slots=True, repr=False)
class TimedEffect(Node):
    """A timed initial literal, or a timed assignment of a number."""

    time: float
    effect: SetAtom | Update


@dataclass(frozen=True, slots=True, repr=False)
class UnknownStart(Node):
    """What a contingent or conformant problem says of the atoms that the agent does not know at the start.

    Those are the atoms named in the first three fields, but for any that `Problem.facts` makes true. All the
    conditions are ground, and made of `Atom`, `Not`, `And` and `Or`.
    """

    unknown: tuple[GroundAtom, ...]  # declared with `unknown`
    one_of: tuple[tuple[Condition, ...], ...]  # each `oneof`, as its branches: a literal, or an `And` of literals
    required: tuple[Condition, ...]  # each `or`; a `(not ATOM)` about an uncertain atom is an `or` of one part
    true_start: tuple[GroundAtom, ...] | None  # the uncertain atoms that hold, where `:hidden` lists them


@dataclass(frozen=True, slots=True, repr=False)
class Problem(Node):
    """A checked problem."""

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
    timed: tuple[TimedEffect, ...] = ()  # in file order
    goal_preferences: tuple[Preference, ...] = ()  # taken out of the goal
    constraints: tuple[Constraint, ...] = ()
    constraint_preferences: tuple[ConstraintPreference, ...] = ()
    unknown_start: UnknownStart | None = None  # set in every contingent or conformant task, and only there


def nodes(*roots: object) -> Iterator[Node]:
    """Every node at or below these, each before its parts and in written order. Tuples are looked into."""
    waiting = list(reversed(roots))
    while waiting:
        item = waiting.pop()
        if isinstance(item, tuple):
            waiting += reversed(item)
        elif isinstance(item, Node):
            yield item
            if not isinstance(item, Atom | Fluent):
                waiting += [getattr(item, each.name) for each in reversed(fields(item)) if each.compare]


def substituted(node: AnyNode, binding: Mapping[str, str]) -> AnyNode:
    """A condition, an expression or an effect with objects in place of free variables."""
    bound = {name for name, _ in getattr(node, "parameters", ())}
    binding = {name: value for name, value in binding.items() if name not in bound}

    def fill(item: Any) -> Any:
        if isinstance(item, Node):
            return substituted(item, binding)
        if isinstance(item, str):
            return binding.get(item, item)
        return tuple(map(fill, item)) if type(item) is tuple else item

    return replace(node, **{each.name: fill(getattr(node, each.name)) for each in fields(node) if each.compare})


def with_ancestors(types: Iterable[str], domain: Domain) -> set[str]:
    """These types and every type above them."""
    found = set(types)
    waiting = list(found)
    while waiting:
        fresh = set(domain.types.get(waiting.pop(), ())) - found
        found |= fresh
        waiting += fresh
    return found


def objects_of_type(types: tuple[str, ...], domain: Domain, problem: Problem) -> list[str]:
    """The constants and objects that belong to any of these types, in order."""
    below = {name for name in (*domain.types, ROOT_TYPE) if not with_ancestors([name], domain).isdisjoint(types)}
    declared = (*domain.constants.items(), *problem.objects.items())
    return sorted({name for name, own in declared if not below.isdisjoint(own)})


def changes(*effects: Effect) -> Iterator[SetAtom | Update]:
    """Every change that these effects may make, however deep it stands, in written order."""
    waiting = list(reversed(effects))
    while waiting:
        effect = waiting.pop()
        if isinstance(effect, SetAtom | Update):
            yield effect
        elif isinstance(effect, AllOf):
            waiting += reversed(effect.parts)
        elif isinstance(effect, Probabilistic):
            waiting += [branch for _, branch in reversed(effect.branches)]
        elif isinstance(effect, OneOf):
            waiting += reversed(effect.branches)
        else:
            waiting.append(effect.effect)


class NestedChange(NamedTuple):
    """A leaf of an effect, with the `when` and `forall` above it and the branches that lead to it."""

    leaf: SetAtom | Update
    above: tuple[When | ForEach, ...]
    branches: Mapping[int, int]  # by the identity of each choice that is drawn only once

    def fires_with(self, condition: Condition) -> Condition:
        """Holds if the leaf can fire for some binding under which `condition` is true."""
        for outer in reversed(self.above):
            if isinstance(outer, When):
                condition = And((outer.condition, condition))
            else:
                condition = Quantified("exists", outer.parameters, condition)
        return condition

    @property
    def is_quantified(self) -> bool:
        return any(isinstance(outer, ForEach) for outer in self.above)


def nested_changes(effect: Effect) -> Iterator[NestedChange]:
    """Every change with what it stands under, in written order. A branch that has no chance is left out."""

    def walk(effect: Effect, above: tuple[When | ForEach, ...], branches: Mapping[int, int]) -> Iterator[NestedChange]:
        match effect:
            case SetAtom() | Update():
                yield NestedChange(effect, above, branches)
            case AllOf():
                for part in effect.parts:
                    yield from walk(part, above, branches)
            case When() | ForEach():
                yield from walk(effect.effect, (*above, effect), branches)
            case Probabilistic() | OneOf():
                possible = effect.branches if isinstance(effect, OneOf) else [each for p, each in effect.branches if p]
                once = not any(isinstance(outer, ForEach) for outer in above)
                for index, branch in enumerate(possible):
                    yield from walk(branch, above, {**branches, id(effect): index} if once else branches)

    return walk(effect, (), {})


def replace_changes(effect: Effect, by: Callable[[SetAtom | Update], Effect]) -> Effect:
    """The same effect, with what `by` makes of each change in its place."""
    match effect:
        case SetAtom() | Update():
            return by(effect)
        case AllOf():
            return replace(effect, parts=tuple(replace_changes(part, by) for part in effect.parts))
        case Probabilistic():
            return Probabilistic(tuple((chance, replace_changes(branch, by)) for chance, branch in effect.branches))
        case OneOf():
            return OneOf(tuple(replace_changes(branch, by) for branch in effect.branches))
    return replace(effect, effect=replace_changes(effect.effect, by))


def conjuncts(condition: Condition) -> list[Condition]:
    """The parts that must all hold, through any depth of `and`."""
    if isinstance(condition, And):
        return [each for part in condition.parts for each in conjuncts(part)]
    return [condition]
