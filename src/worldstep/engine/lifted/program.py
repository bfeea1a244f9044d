"""One task's generated code, which all of its lifted executors share."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import filterfalse
from threading import Lock
from typing import Any, NamedTuple

from worldstep.engine.core.arithmetic import add
from worldstep.engine.core.language import TRUE, And, Condition, Exists, Phase, Put, Schema, Write
from worldstep.engine.core.logic import conjoin, conjuncts, leaf_effects, subconditions
from worldstep.engine.core.memo import Memo
from worldstep.engine.core.vocabulary import Vocabulary
from worldstep.engine.items import Action
from worldstep.engine.lifted.derivation import Derivation
from worldstep.engine.lifted.indexes import Store
from worldstep.engine.lifted.joins import Joins
from worldstep.engine.lifted.listers import FEW_SCHEMAS, Listers, ground_atoms
from worldstep.engine.lifted.planning import Domains
from worldstep.engine.lifted.source import STATE, Function, Generated, names_of
from worldstep.engine.lifted.stages import Stages
from worldstep.limits import DEFAULT_LIMITS, Limits

# A prepared action takes about a kilobyte.
MOST_MOVES = 1 << 16


class Taker(NamedTuple):
    """The code for one schema's actions."""

    take: Generated
    prepare: Generated | None  # from an action's objects to what `take` needs, or to None if it can never apply


def _take_ground(executor: Any, true: set[int], _: object, values: dict[int, float], action: Any) -> bool:
    required, forbidden, deletes, adds, increases = action
    if not (required <= true and true.isdisjoint(forbidden)):
        return False
    executor.steps += 1
    executor.commit(deletes, adds)
    for key, amount in increases:
        values[key] = add(values[key], amount)
    return True


class Program:
    """All code that reads an index is written up front, so that no executor ever lacks one. Compiling can wait."""

    def __init__(self, vocabulary: Vocabulary, limits: Limits = DEFAULT_LIMITS) -> None:
        core = self.core = vocabulary.core
        self.vocabulary = vocabulary
        self.limits = limits
        self._joins = Joins(core)
        self.strata = [Derivation(self._joins, stratum) for stratum in core.strata]
        self._stages = Stages(self._joins, self.strata, limits.effect_bindings)
        self._lock = Lock()
        self.indexes = self._joins.indexes
        self.busy_seconds = 0.0
        self.parts = Memo(core.atom_keys.split)

        self.listers = Listers(self._joins)
        # The atoms of `:init` with their derived ones and their indexes, once a second executor has had to start.
        self.first_store: Store | None = None
        self.first_atoms: frozenset[int] | None = None
        self.random_init = self._stages.compile_phases((Phase((core.random_init,)),))
        self.start = self._stages.compile_phases(core.start)
        self.after = self._stages.compile_phases(core.after)
        self.solved = self._tests("return True if {} else False", [core.solved])
        self.goals: Generated = lambda *state: [self.solved(*state)]
        if len(core.goals) != 1:
            self.goals = self._tests("return [*map(bool, [{}])]", core.goals)
        self.hidden = self._hidden()
        self._takers = [
            cache(self._general_taker(index) if self._joins_to_take(index) else partial(self._plain_taker, index))
            for index in range(len(core.schemas))
        ]
        # For each action: the function that takes it, and what to pass to that.
        self.moves: Memo[Action, tuple[Generated, object] | None] = Memo(self._move, room=MOST_MOVES)

    def _move(self, action: Action) -> tuple[Generated, object] | None:
        found = self.vocabulary.find(action)
        if found is None:
            return None
        take, prepare = self._takers[found[0]]()
        row = prepare(*found[1]) if prepare else found[1]
        return None if row is None else (take, row)

    def _joins_to_take(self, index: int) -> bool:
        schema = self.core.schemas[index]
        guards = {id(g): g for stage in schema.stages for _, path in leaf_effects(stage) for g in path.guards}.values()
        conditions = [schema.precondition, *(guard.condition for guard in guards)]
        quantified = (isinstance(part, Exists) for condition in conditions for part in subconditions(condition))
        return any(guard.variables for guard in guards) or any(quantified)

    def _general_taker(self, index: int) -> Callable[[], Taker]:
        schema = self.core.schemas[index]
        domains = self._joins.planner.domains(schema.parameters, {})
        out = self._joins.module.function(f"X, {STATE}, row")
        out.line(f"({names_of(domains)}) = row")
        self._write_step(out, schema, schema.precondition, domains, inline=False)
        build = self._joins.module.finish(out)
        return lambda: Taker(build(), None)

    def _plain_taker(self, index: int) -> Taker:
        """One that reads no index can be written late. What depends on the objects alone is done once an action."""
        schema, joins = self.core.schemas[index], self._joins
        with self._lock:
            if not schema.parameters:
                return self._ground_taker(schema) or self._general_taker(index)()
            if len(self.core.schemas) > FEW_SCHEMAS:  # each is taken too seldom to repay the longer code
                return self._general_taker(index)()
            domains = joins.planner.narrowed(schema.precondition, joins.planner.domains(schema.parameters, {}))
            parts = conjuncts(schema.precondition)
            out = joins.module.function(f"X, {STATE}, row")
            out.given = {}
            self._write_step(out, schema, conjoin(filterfalse(joins.planner.is_static, parts)), domains, inline=True)
            out.lines.insert(1, f" {names_of(domains)}{', '.join(out.given.values())} = row")
            prepare = joins.module.function(names_of(domains))
            prepare.open(f"if {joins.test(prepare, And(tuple(filter(joins.planner.is_static, parts))), domains)}")
            prepare.line(f"return {names_of(domains)}{', '.join(out.given)}")
            both = joins.module.function("")
            both.line(f"return {out.name}, {prepare.name}")
            return Taker(*joins.module.finish(both)()())

    def _ground_taker(self, schema: Schema) -> Taker | None:
        """A file of ground STRIPS actions has thousands, each taken too seldom to repay compiling."""
        core, (required, forbidden, rest) = self.core, ground_atoms(self.core, schema.precondition)
        puts = [effect for effect in schema.stages[0] if isinstance(effect, Put)]
        costs = [each for each in schema.stages[0] if isinstance(each, Write) and isinstance(each.value, float)]
        plain = len(schema.stages) == 1 and len(puts) + len(costs) == len(schema.stages[0])
        if not plain or rest != TRUE or core.strata or core.after or any(each.operator != "+" for each in costs):
            return None
        deletes, adds = (
            [core.atom_keys.key(put.predicate, put.terms) for put in puts if put.value == value]
            for value in (False, True)
        )
        increases = [(core.fluent_keys.key(each.target.function, each.target.terms), each.value) for each in costs]
        return Taker(_take_ground, lambda: (required, forbidden, deletes, adds, increases))

    def _write_step(self, out: Function, schema: Schema, condition: Condition, domains: Domains, inline: bool) -> None:
        out.line(f"if not ({self._joins.test(out, condition, domains)}): return False")
        out.line("X.steps += 1")
        if self.core.signals:
            out.line("X.fired = []")
        for stage in schema.stages:
            self._stages.write_stage(out, stage, domains, inline)
        if self.core.after:
            out.line(f"{self._joins.module.constant(self.after)}(X, {STATE})")
        out.line("return True")

    def _tests(self, statement: str, conditions: Iterable[Condition]) -> Generated:
        out = self._joins.module.function(STATE)
        out.line(statement.format(", ".join(self._joins.test(out, condition, {}) for condition in conditions)))
        return self._joins.module.finish(out)()

    def _hidden(self) -> list[tuple[range, Generated]]:
        """For each predicate that may be hidden: its keys, and a test of whether an atom of it is visible."""
        tests = []
        for index, predicate in enumerate(self.core.predicates):
            if predicate.visible != TRUE:
                domains = {~place: self._joins.planner.everything for place in range(predicate.arity)}
                out = self._joins.module.function(f"{STATE}, {names_of(domains)}")
                out.line(f"return {self._joins.test(out, predicate.visible, domains)}")
                tests.append((self.core.atom_keys.spans[index], self._joins.module.finish(out)()))
        return tests
