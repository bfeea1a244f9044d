"""A PDDL task as a world kept in a value."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from operator import methodcaller
from typing import Any, Self, TypeVar

from worldstep.engine.items import Action, Fact, Goals, StepReport
from worldstep.engine.readings import Observations, Proprioception
from worldstep.engine.reports import step_report
from worldstep.engine.simulation import Engine, Simulation
from worldstep.engine.state import Snapshot, State
from worldstep.engine.task import Task
from worldstep.errors import InvalidActionError, UsageError
from worldstep.pddl.redaction import ProblemText
from worldstep.world import require_action_list

Answer = TypeVar("Answer")

# The fields of a `Snapshot`. To make a step quicker, this is a plain tuple, and a ground state stays bytes until read.
_Place = tuple[State | bytes, int, int, int]

# Objects that are made this way, with their slots then filled in, take a third of the time.
_blank: Any = object.__new__
_new_tuple: Any = tuple.__new__
_APPLICABLE, _FACTS, _GOALS = map(methodcaller, ("applicable", "facts", "goals"))


class _Cursor:
    """A simulation that moves only when it is asked about another value than the last."""

    __slots__ = ("at", "has_signals", "most", "simulation")

    def __init__(self, simulation: Simulation) -> None:
        self.simulation = simulation
        self.has_signals, self.most = bool(simulation.task.core.signals), simulation.task.limits.listed_actions
        self.at: _Place | None = None  # None while the simulation is in no value's state

    def seek(self, world: "PddlWorld") -> None:
        self.at = None
        _, seed, episode, steps = world._place
        self.simulation.restore(_new_tuple(Snapshot, (world.state, seed, episode, steps)))
        self.at = world._place


class _Family:
    """What the values that come from one world share.

    A call takes a cursor out of `idle`, and puts it back when it is done. If other threads have them all, it makes one
    more. That is safe without a lock, which would slow each step.
    """

    def __init__(self, task: Task, engine: Engine) -> None:
        self.task, self.engine = task, engine
        self.idle: list[_Cursor] = []

    def borrow(self) -> _Cursor:
        try:
            return self.idle.pop()
        except IndexError:
            return _Cursor(self.task.simulation(engine=self.engine))

    def state_of(self, saved: State | bytes) -> State:
        return self._unpack(saved) if isinstance(saved, bytes) else saved

    @cached_property
    def _unpack(self) -> Callable[[bytes], State]:
        from worldstep.engine.ground.packed import saved_state  # a task that stays lifted never needs NumPy

        return partial(saved_state, self.task.grounding.require())

    def __reduce__(self) -> tuple[type[Self], tuple[Task, Engine]]:
        return type(self), (self.task, self.engine)


class PddlWorld:
    """A PDDL task as a world. Every value stays valid after it is stepped, so search can branch from it."""

    __slots__ = ("_before", "_begun", "_family", "_place", "_signals", "_solved", "_state")

    def __init__(self, family: _Family, place: _Place, solved: bool, begun: bool = True) -> None:
        self._family, self._place, self._solved, self._begun = family, place, solved, begun
        self._state: State | None = None  # once it has been read
        self._before: State | bytes | None = None  # the state before the last action
        self._signals: Sequence[int] = ()

    @classmethod
    def new(cls, task: Task, seed: int = 0, engine: Engine = "auto", episode: int = 0) -> Self:
        """A world whose first `reset()` starts `episode` of `seed`."""
        if not isinstance(task, Task):
            raise UsageError(
                f"a PddlWorld is built from a Task, as `worldstep.load` gives; found {type(task).__name__}"
            )
        return cls._founded(_Family(task, engine), task.simulation(seed, engine, episode=episode), begun=False)

    def reset(self, seed: int | None = None) -> Self:
        """The start of the next episode, or of episode 0 of `seed`."""
        family = self._family
        if seed is None and not self._begun:
            return type(self)(family, self._place, self._solved)
        cursor = family.borrow()
        try:
            simulation, cursor.at = cursor.simulation, None
            _, simulation.seed, simulation.episode, _ = self._place
            simulation.reset(seed)
            saved = simulation.state() if simulation.ground is None else simulation.ground.head.tobytes()
            cursor.at = saved, simulation.seed, simulation.episode, 0
            return type(self)(family, cursor.at, simulation.solved)
        finally:
            family.idle.append(cursor)

    def step(self, actions: Sequence[Action] = (), /) -> tuple[Observations, Proprioception, Self]:
        """Observations, proprioception and the world after `actions`. This world stays as it is."""
        if type(actions) is not list:
            require_action_list(actions)
        listed: Sequence[Action] | None
        world, family, listed = self, self._family, None
        for action in actions:
            if world._solved:
                raise InvalidActionError("the problem is solved, so this episode is over: `reset()` starts the next")
            try:
                cursor = family.idle.pop()
            except IndexError:
                cursor = family.borrow()
            try:
                if cursor.at is not (place := world._place):
                    cursor.seek(world)
                simulation, cursor.at = cursor.simulation, None
                simulation.step(action)
                world, ground = _blank(type(self)), simulation.ground
                saved: State | bytes
                if ground is None:
                    saved, world._solved, listed = simulation.executor.state(), simulation.solved, None
                else:
                    saved, status, short_listing = ground.head.tobytes(), ground.status, ground.short_listing
                    world._solved = status & 1 == 1
                    # Listing now costs less than coming back for it. One that is too long is refused when it is read.
                    if status < ground.short_status:
                        listed = short_listing(ground.address)
                    else:
                        listed = simulation.applicable() if status >> 1 <= cursor.most else None
                world._signals = tuple(simulation.executor.signals()) if cursor.has_signals else ()
                world._before, seed, episode, steps = place
                world._place = cursor.at = saved, seed, episode, steps + 1
            finally:
                family.idle.append(cursor)
            world._family, world._begun, world._state = family, True, None
        proprioception: _Proprioception
        if listed is None or world._solved:
            proprioception = _Unlisted()
            proprioception.listed = None
        else:
            proprioception = _Listed()
            proprioception.actions, proprioception.solved = listed, False
        observations = _Observations()
        observations.world = proprioception.world = world
        observations.known = proprioception.goals = None
        return observations, proprioception, world

    def fork(self, seed: int) -> Self:
        """The same state with fresh draws, so that looking ahead cannot foresee this world's luck."""
        family = _Family(self.task, self._family.engine)
        return self._founded(family, self.ask(lambda simulation: simulation.fork(seed)), begun=True)

    def ask(self, question: Callable[[Simulation], Answer]) -> Answer:
        """Reads a simulation that is in this world's state. `question` must not change it."""
        cursor = self._family.borrow()
        try:
            if cursor.at is not self._place:
                cursor.seek(self)
            return question(cursor.simulation)
        finally:
            self._family.idle.append(cursor)

    def problem_text(self) -> ProblemText:
        return self.task.text()

    @property
    def task(self) -> Task:
        return self._family.task

    @property
    def state(self) -> State:
        if self._state is None:
            self._state = self._family.state_of(self._place[0])
        return self._state

    @property
    def seed(self) -> int:
        return self._place[1]

    @property
    def episode(self) -> int:
        return self._place[2]

    @property
    def steps(self) -> int:
        return self._place[3]

    @property
    def cost(self) -> float:
        return self.ask(lambda simulation: simulation.cost)

    @property
    def reward(self) -> float:
        return self.ask(lambda simulation: simulation.reward)

    @property
    def metric(self) -> float | None:
        return self.ask(lambda simulation: simulation.metric)

    @property
    def dead_end(self) -> str | None:
        """What has gone wrong for good: a hard constraint, or a running action's condition."""
        return self.ask(lambda simulation: simulation.dead_end)

    @property
    def report(self) -> StepReport | None:
        """What the last action changed. None at the start of an episode."""
        if self._before is None:
            return None
        return step_report(self._family.state_of(self._before), self.state, self._signals)

    def __getstate__(self) -> tuple[object, dict[str, object]]:
        """Saved bytes mean something only to the ground program that made them, so a pickle holds states."""
        slots = {name: getattr(self, name) for name in PddlWorld.__slots__}
        slots["_place"] = self.state, *self._place[1:]
        slots["_before"] = None if self._before is None else self._family.state_of(self._before)
        return getattr(self, "__dict__", None), slots

    def __repr__(self) -> str:
        where = f"seed {self.seed}, episode {self.episode}, step {self.steps}{', solved' * self._solved}"
        return f"<PddlWorld of {self.task.name}: {where}>"

    def _repr_html_(self) -> str:
        from worldstep.engine.showing import state_html  # only a notebook needs it

        return self.ask(state_html)

    @classmethod
    def _founded(cls, family: _Family, simulation: Simulation, begun: bool) -> Self:
        cursor = _Cursor(simulation)
        cursor.at = simulation.snapshot()
        family.idle.append(cursor)
        return cls(family, cursor.at, simulation.solved, begun)


class _Observations(Observations):
    __slots__ = ("known", "world")
    world: PddlWorld
    known: list[Fact] | None

    @property
    def facts(self) -> Sequence[Fact]:
        if self.known is None:
            self.known = self.world.ask(_FACTS)
        return self.known


class _Proprioception(Proprioception):
    __slots__ = ("goals", "world")
    world: PddlWorld
    goals: Goals | None

    @property
    def reached(self) -> tuple[int, ...]:
        return self._goals().reached

    @property
    def unreached(self) -> tuple[int, ...]:
        return self._goals().unreached

    def _goals(self) -> Goals:
        if self.goals is None:
            self.goals = self.world.ask(_GOALS)
        return self.goals


class _Listed(_Proprioception):
    """Has what an agent reads at every step in slots, which are quicker than properties."""

    __slots__ = ("actions", "solved")
    actions: Sequence[Action]
    solved: bool


class _Unlisted(_Proprioception):
    __slots__ = ("listed",)
    listed: Sequence[Action] | None

    @property
    def actions(self) -> Sequence[Action]:
        if self.listed is None:
            self.listed = [] if self.world._solved else self.world.ask(_APPLICABLE)
        return self.listed

    @property
    def solved(self) -> bool:
        return self.world._solved
