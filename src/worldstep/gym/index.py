"""Which action, fact and fluent stands behind each place of an environment's arrays.

A learner sees those names and sizes. So where a task keeps secrets, they come from the text that an agent may read.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from worldstep.engine.ground.batch import Arrays, Batch, Stepper
from worldstep.engine.ground.kernels.arrays import Array
from worldstep.engine.ground.kernels.batch import SKIP, Weight
from worldstep.engine.items import Action, Fact
from worldstep.engine.listing import Listing
from worldstep.engine.task import Task
from worldstep.errors import LimitError
from worldstep.pddl import syntax
from worldstep.pddl.loading import parse_definition


class Index:
    """The places of a task's own ground program."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self._shape = Batch(task.grounding.require(), 1, None, {}, False, 1)

    @cached_property
    def actions(self) -> Sequence[Action]:
        listing = Listing()
        listing.numbers, listing.actions = self._shape.program.action_keys, self.task.vocabulary.actions
        return listing

    @cached_property
    def facts(self) -> list[Fact]:
        keys = self._shape.program.atom_keys
        return [self.task.vocabulary.facts[keys[node]] for node in self._shape.fact_nodes.tolist()]

    @cached_property
    def fluents(self) -> list[tuple[str, ...]]:
        return [self.task.vocabulary.fluents[key] for key in self._shape.value_keys]

    def number(self, action: Action) -> int | None:
        return self._shape.program.number_of(action)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.task,)


def public_index(task: Task, show_reveals: bool) -> Index:
    """An index that has a place for all that can happen in the task, and that depends on none of its secrets."""
    problem = task.definition.problem
    secret_reveals = bool(problem.reveals) and not show_reveals
    if not problem.hidden and not secret_reveals:
        return Index(task)
    served = parse_definition(*task.text(show_reveals=show_reveals), limits=task.limits)
    # A reveal could add any atom and set any fluent, so the index is that of a start at which any may be so.
    anything = _anything(served.domain) if secret_reveals else ()
    public = replace(served.problem, hidden=problem.hidden, random_init=(*served.problem.random_init, *anything))
    try:
        return Index(Task(replace(served, problem=public), task.limits))
    except LimitError as error:
        if not secret_reveals:
            raise
        raise LimitError(
            f"{error}. The index has room for whatever a reveal could add; `show_reveals=True` gives a smaller one,"
            " which shows what they do add"
        ) from None


def _anything(domain: syntax.Domain) -> list[syntax.Effect]:
    derived = {rule.predicate for rule in domain.derived}
    effects: list[syntax.Effect] = []
    for name, declared in [*domain.predicates.items(), *domain.functions.items()]:
        if name in derived or name in (syntax.TOTAL_COST, syntax.REWARD, syntax.TOTAL_TIME):
            continue
        parameters = tuple(syntax.Parameter(f"?{n}", each.types) for n, each in enumerate(declared.parameters))
        terms = tuple(parameter.name for parameter in parameters)
        change: syntax.Effect = syntax.SetAtom(syntax.Atom(name, terms), True)
        if declared is not domain.predicates.get(name):
            change = syntax.Update("assign", syntax.Fluent(name, terms), syntax.Number(0.0))
        effects.append(syntax.Probabilistic(((Fraction(1, 2), syntax.ForEach(parameters, change)),)))
    return effects


class ReindexedBatch(Batch):
    """A batch of a task whose actions, observations and masks go by another index than its own."""

    def __init__(
        self, task: Task, index: Index, size: int, max_steps: int | None, weights: Mapping[Weight, float], *rest: Any
    ) -> None:
        super().__init__(task.grounding.require(), size, max_steps, weights, *rest)
        own, core = Index(task), task.core
        static_facts = dict.fromkeys(task.vocabulary.true_facts(core.static_atoms, {}), 1)
        static_values = task.definition.problem.values
        self._own = super().new_arrays()
        self._columns = (
            _Columns(own.facts, index.facts, static_facts, np.int8, least=1),
            _Columns(own.fluents, index.fluents, static_values, np.float32, least=0),
            _Columns(own.actions, index.actions, {}, np.int8, least=1),
        )
        actions = self._columns[2]
        self._public_numbers = np.zeros(self._own.masks.shape[1], np.int64)
        self._public_numbers[actions.sources] = actions.targets
        # The kernel refuses a number past its last action, as it should an action that this task can never take.
        self._own_numbers = np.full(len(actions.constants), len(own.actions), np.int64)
        self._own_numbers[actions.targets] = actions.sources

    def new_arrays(self) -> Arrays:
        facts, values, masks = (np.empty((self.size, len(c.constants)), c.constants.dtype) for c in self._columns)
        return Arrays(facts, values, masks, np.empty_like(self._own.rewards), np.empty_like(self._own.flags))

    def advance(self, actions: Array, out: Arrays) -> None:
        own = super().new_arrays()._replace(rewards=out.rewards, flags=out.flags)
        super().advance(np.where(actions < 0, actions, self._own_numbers[np.maximum(actions, 0)]), own)
        stepped = (actions != SKIP)[:, None]
        for columns, source, target in zip(self._columns, own, out, strict=False):
            np.copyto(target, columns.laid_out(source), where=stepped)

    def stepper(self) -> Stepper:
        own, out = super().stepper(), self.new_arrays()

        def step(number: int) -> int:
            flags = own.step(number if number < 0 else int(self._own_numbers[number]))
            for columns, source, target in zip(self._columns, (own.facts, own.values), out, strict=False):
                target[:] = columns.laid_out(source[None])
            return flags

        def new_mask() -> Array:
            mask: Array = self._columns[2].laid_out(own.new_mask()[None])[0]
            return mask

        def sample() -> int:
            return int(self._public_numbers[own.sample()])

        return replace(own, step=step, facts=out.facts[0], values=out.values[0], new_mask=new_mask, sample=sample)

    def samples(self) -> Array:
        return self._public_numbers[super().samples()]


class _Columns:
    """Where the columns of one of the task's own arrays go. The others hold what never changes in this task."""

    def __init__(
        self, own: Sequence[Any], public: Sequence[Any], constants: Mapping[Any, float], dtype: type, least: int
    ) -> None:
        places = {name: place for place, name in enumerate(public)}
        pairs = [(source, places[name]) for source, name in enumerate(own) if name in places]
        self.sources, self.targets = np.array(pairs, np.int64).reshape(-1, 2).T
        self.constants: Array = np.array([constants.get(name, 0) for name in places] or [0] * least, dtype)

    def laid_out(self, own: Array) -> Array:
        public = np.tile(self.constants, (len(own), 1))
        public[:, self.targets] = own[:, self.sources]
        return public
