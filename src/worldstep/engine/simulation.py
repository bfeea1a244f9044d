"""A mutable run of a task: the fast way to step."""

from collections.abc import Sequence
from time import perf_counter
from typing import TYPE_CHECKING, Literal, Self, cast, get_args

from worldstep.engine.arguments import whole
from worldstep.engine.compiled import CompiledTask
from worldstep.engine.core import draws
from worldstep.engine.executor import Executor, Lookahead
from worldstep.engine.interpreter.formulas import Interpreter
from worldstep.engine.interpreter.refusals import false_goal_conditions, refusal
from worldstep.engine.items import Action, Fact, Goals, StepReport, as_action
from worldstep.engine.lifted.executor import LiftedExecutor
from worldstep.engine.listing import Listing, ListingTooLongError
from worldstep.engine.origin import Origin
from worldstep.engine.reports import step_report
from worldstep.engine.state import Outcome, Snapshot, State
from worldstep.engine.successors import successors
from worldstep.errors import InvalidActionError, LimitError, UsageError

if TYPE_CHECKING:
    from worldstep.engine.ground.executor import GroundExecutor
    from worldstep.engine.rollouts import Rollouts

Engine = Literal["auto", "lifted", "ground"]

# What a lifted step costs beyond its listing, which is timed.
LIFTED_STEP_SECONDS = 3e-6


class Simulation:
    """Make one with `Task.simulation`. The same seed gives the same episodes on every engine."""

    # `applicable`, `step` and `solved` do an executor's usual work themselves. Calling it would add a tenth.

    __slots__ = (
        "_asked",
        "_lifted",
        "_most",
        "_origin",
        "_scratch",
        "_waiting",
        "episode",
        "executor",
        "ground",
        "seed",
        "task",
    )

    def __init__(
        self, task: CompiledTask, seed: int, engine: Engine, episode: int, origin: Origin | None = None
    ) -> None:
        if engine not in get_args(Engine):
            raise UsageError(f"the engine is one of {', '.join(get_args(Engine))}, found `{engine}`")
        self.task = task
        self.seed, self.episode = whole(seed, "the seed"), whole(episode, "the episode")
        self._asked, self._origin = engine, origin
        self._most = task.limits.listed_actions
        self._scratch: LiftedExecutor | None = None
        self._use(self._first_executor(engine))
        self._waiting = engine == "auto" and type(self.executor) is LiftedExecutor
        self._begin()

    def applicable(self) -> Sequence[Action]:
        """The actions that the agent can tell are applicable, by name and then arguments."""
        ground = self.ground
        if ground is not None:
            if ground.status < ground.short_status:
                kernel = ground.short_listing
                return kernel(ground.address)
            if (count := ground.status >> 1) <= ground.listing_room and count <= self._most:
                listing = Listing()
                listing.numbers = ground.listing[:count]
                listing.actions = ground.actions
                return listing
        try:
            if (lifted := self._lifted) is not None and not self._waiting:  # `auto` has the executor time its listings
                listing, lister = Listing(), lifted.lister
                listing.numbers = lister(lifted, lifted.true, lifted.lookup, lifted.numbers, self._most)
                listing.actions = lifted.actions
                return listing
            return self.executor.applicable(self._most)
        except ListingTooLongError:
            raise self.listing_refusal() from None

    def listed_keys(self) -> list[int]:
        """The keys of `applicable()`, for adapters that keep tables by key."""
        try:
            return self.executor.listed_keys(self._most)
        except ListingTooLongError:
            raise self.listing_refusal() from None

    def step(self, action: Action | str | Sequence[str]) -> None:
        """Takes an action, or raises `InvalidActionError` and changes nothing."""
        ground = self.ground
        if ground is not None:
            try:
                kernel = ground.step_kernel
                status = kernel(ground.address, ground.numbers[action])  # type: ignore[index]
                if status >= 0:
                    ground.status = status
                    return
            except (KeyError, TypeError):  # a new action, or one in another form
                pass
        try:
            taken = self.executor.step(action)  # type: ignore[arg-type]
        except (TypeError, ValueError):  # not even the shape of an action
            taken = False
        if not taken and not self.executor.step(read := as_action(action)):
            raise self._refusal(read)
        if self._waiting:
            self._consider_grounding()

    def step_report(self, action: Action | str | Sequence[str]) -> StepReport:
        """As `step`, and says what changed and which rules fired."""
        before = self.state()
        self.step(action)
        return step_report(before, self.state(), self.executor.signals())

    def reset(self, seed: int | None = None) -> None:
        """Starts the next episode, or episode 0 of `seed`."""
        if seed is None:
            self.episode += 1
        else:
            self.seed, self.episode = whole(seed, "the seed"), 0
        self._begin()

    @property
    def solved(self) -> bool:
        """Whether every goal is reached."""
        if (ground := self.ground) is not None:
            return ground.status & 1 == 1
        if (lifted := self._lifted) is not None:
            test_goal = lifted.test_goal
            return test_goal(lifted.true, lifted.lookup, lifted.numbers)
        return self.executor.solved()

    def goals(self) -> Goals:
        """The indices of the problem's goals that are reached, and of those that are not."""
        truths = list(enumerate(self.executor.goals()))
        return Goals(tuple(n for n, true in truths if true), tuple(n for n, true in truths if not true))

    def false_goal_conditions(self) -> tuple[str, ...]:
        """The parts of the unreached goals that are not true now, but for those that would name a hidden atom."""
        return false_goal_conditions(self._interpreter(), self.goals().unreached)

    def facts(self) -> list[Fact]:
        """What the agent perceives, in order."""
        return self.task.perception.lay_out(self.executor.visible_atoms(), self.executor.values)[1]

    def true_facts(self) -> list[Fact]:
        """As `facts`, with the hidden ones."""
        return self.state().facts()

    @property
    def steps(self) -> int:
        """How many actions this episode has taken."""
        return self.executor.steps

    @property
    def failed(self) -> bool:
        """Whether a failure rule stopped the last action. Failures are signalled first."""
        signals = self.executor.signals()
        return bool(signals) and self.task.core.signals[signals[0]][0] == "failure"

    @property
    def cost(self) -> float:
        """`total-cost`, or the number of steps where the task has no costs."""
        core = self.task.core
        return self.executor.value(core.cost_key) if core.counts_cost else float(self.steps)

    @property
    def reward(self) -> float:
        """The `reward` that this episode has earned."""
        return self.executor.value(self.task.core.reward_key)

    @property
    def metric(self) -> float | None:
        """The value of `:metric` now. None where there is none, or it is undefined."""
        core = self.task.core
        if core.metric is None:
            return None
        if self.task.timing:
            return self.task.timing.metric(self._interpreter(), self.executor.values(), float(self.steps))
        values = {core.time_key: float(self.steps), **self.executor.values()}
        value = Interpreter(core, frozenset(), values).value(core.metric, {})
        return value if value == value else None

    @property
    def dead_end(self) -> str | None:
        """What has gone wrong for good: a hard constraint, or a running action's condition. Nothing is listed then."""
        return self.task.timing.dead_end(self._interpreter()) if self.task.timing else None

    def violations(self) -> dict[str, int]:
        """How often each preference is violated if the episode ends now, by name. Those that are met are left out."""
        return self.task.timing.trajectory.violations(self._interpreter()) if self.task.timing else {}

    @property
    def engine(self) -> Literal["lifted", "ground"]:
        """The executor that is running now."""
        return "lifted" if isinstance(self.executor, LiftedExecutor) else "ground"

    def state(self) -> State:
        """The true state, as a hashable value that `set_state` takes."""
        return self.executor.state()

    def set_state(self, state: State) -> None:
        """Goes to a state of this task. The seed, the episode and the step count stay."""
        if self.ground is not None and self.ground.go_to(state):
            return
        if not isinstance(state, State):
            raise UsageError(f"expected a state, as `state()` gives, found {type(state).__name__}")
        self.restore(Snapshot(state, self.seed, self.episode, self.steps))

    def snapshot(self) -> Snapshot:
        """The state with the seed, episode and step count, for `restore`."""
        return Snapshot(self.executor.state(), self.seed, self.episode, self.executor.steps)

    def restore(self, snapshot: Snapshot) -> None:
        """Goes back to a snapshot. The same actions then have the same outcomes again."""
        if not isinstance(snapshot, Snapshot):
            raise UsageError(f"expected a snapshot, as `snapshot()` gives, found {type(snapshot).__name__}")
        state = snapshot.state
        if not state.belongs_to(self.task.vocabulary):
            raise UsageError("the state belongs to another task")
        self.seed, self.episode = snapshot.seed, snapshot.episode
        self._load(state, snapshot.steps)

    def fork(self, seed: int) -> Self:
        """An independent copy with fresh draws, so that looking ahead cannot foresee this simulation's luck."""
        # Real episodes count up from 0 and forks count down, so no seed gives a fork its parent's draws.
        return self._twin(whole(seed, "the seed"), min(self.episode, 0) - 1)

    def successors(self, action: Action | str | Sequence[str]) -> list[Outcome]:
        """Every way that an action can turn out, likeliest first. Past `Limits.successors`, raises `LimitError`."""
        if self.ground is not None:
            try:
                outcomes = self.ground.successors(action)  # type: ignore[arg-type]
            except (TypeError, ValueError):  # not even the shape of an action
                outcomes = None
            if outcomes or (outcomes := self.ground.successors(as_action(action))):
                return outcomes
        began = perf_counter()
        outcomes = successors(self.task, self._scratch_executor(), self.state(), as_action(action))
        if self._waiting:
            self.task.lifted.busy_seconds += perf_counter() - began
            self._consider_grounding()
        return outcomes

    def expand(self) -> list[tuple[Action, Outcome]]:
        """Each listed action with each of its `successors`, in their order. Quicker than asking for one at a time."""
        try:
            if self.ground is not None and (pairs := self.ground.expand(self._most)) is not None:
                return pairs
        except ListingTooLongError:
            raise self.listing_refusal() from None
        return [(action, outcome) for action in self.applicable() for outcome in self.successors(action)]

    def rollouts(self, count: int, horizon: int, seed: int = 0, *, threads: int | None = None) -> "Rollouts":
        """Plays `count` random walks from here, each to the goal, a dead end or `horizon` steps."""
        from worldstep.engine.rollouts import rollouts

        count, horizon = whole(count, "the count", 0), whole(horizon, "the horizon", 0)
        threads = None if threads is None else whole(threads, "`threads`", 1)
        try:
            return rollouts(self.task, self.executor, self._waiting, count, horizon, whole(seed, "the seed"), threads)
        except ListingTooLongError:
            raise self.listing_refusal() from None

    def listing_refusal(self) -> LimitError:
        """The error for a listing that is past `Limits.listed_actions`."""
        return self.task.limits.refusal("listed_actions", "too many actions are applicable to list them")

    def __repr__(self) -> str:
        where = f"seed {self.seed}, episode {self.episode}, step {self.steps}{', solved' * self.solved}"
        return f"<Simulation of {self.task.name}: {where}>"

    def _repr_html_(self) -> str:
        from worldstep.engine.showing import state_html  # only a notebook needs it

        return state_html(self)

    def __copy__(self) -> Self:
        return self._twin(self.seed, self.episode)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.task, self.seed, self._asked, self.episode, self._origin), self.snapshot()

    __setstate__ = restore

    def _first_executor(self, engine: Engine) -> Executor:
        grounding = self.task.grounding
        ground = engine == "ground" or (engine == "auto" and grounding.program is not None)
        return grounding.executor() if ground else LiftedExecutor(self.task.lifted)

    def _use(self, executor: Executor) -> None:
        self.executor = executor
        self._lifted = executor if type(executor) is LiftedExecutor else None
        self.ground = cast("GroundExecutor", executor) if isinstance(executor, Lookahead) else None

    def _refusal(self, action: Action) -> InvalidActionError:
        if reason := self.dead_end:
            return InvalidActionError(f"cannot take {str(action)[:200]}: this is a dead end: {reason}")
        return refusal(self.task.vocabulary, self._interpreter(), action)

    def _twin(self, seed: int, episode: int) -> Self:
        twin = object.__new__(type(self))
        twin.task, twin.seed, twin.episode, twin._scratch = self.task, seed, episode, None
        twin._asked, twin._most, twin._origin, twin._waiting = self._asked, self._most, self._origin, self._waiting
        twin._use(self.executor.copy(twin._episode_key()))
        return twin

    def _begin(self) -> None:
        if self._origin is None:
            self.executor.start(self._episode_key())
        else:
            scratch = self._scratch_executor()
            scratch.start_from(*self._origin, self._episode_key(), False)
            self._load(scratch.state(), 0)

    def _load(self, state: State, steps: int) -> None:
        if not self.executor.load(state, self._episode_key(), steps):
            # Only given facts lead here: to a state that the problem's own start could never reach.
            self._use(LiftedExecutor(self.task.lifted))
            self.executor.load(state, self._episode_key(), steps)

    def _episode_key(self) -> int:
        return draws.episode_key(self.seed, self.episode) if self.task.core.random else 0

    def _consider_grounding(self) -> None:
        task = self.task
        task.lifted.busy_seconds += LIFTED_STEP_SECONDS
        if task.lifted.busy_seconds < task.grounding.due_seconds:
            return
        if task.grounding.program is None:
            task.grounding.consider(task.lifted.busy_seconds, task.ground_in_background)
            return
        self._waiting = False
        self._move_to(task.grounding.executor())

    def _move_to(self, ground: "GroundExecutor") -> None:
        if ground.load(self.state(), self._episode_key(), self.steps):
            ground.set_signals(self.executor.signals())
            self._use(ground)

    def _scratch_executor(self) -> LiftedExecutor:
        if self._scratch is None:
            self._scratch = LiftedExecutor(self.task.lifted)
        return self._scratch

    def _interpreter(self) -> Interpreter:
        state = self.state()
        return Interpreter(self.task.core, state.atoms, state.values)
