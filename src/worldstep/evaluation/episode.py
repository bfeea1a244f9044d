"""One agent on one PDDL world, local or remote."""

import re
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from worldstep.agents.loading import describe_exception, load_agent
from worldstep.agents.view import NO_ACTION, Agent, Briefing, GiveUp, View
from worldstep.engine.items import Action
from worldstep.engine.readings import Proprioception
from worldstep.errors import InvalidActionError, LimitError
from worldstep.evaluation.outcomes import CRASHED, DEAD_END, GAVE_UP, INVALID_ACTION, SOLVED, STEP_LIMIT
from worldstep.limits import DEFAULT_LIMITS, Limits
from worldstep.rsp.errors import SessionEndedError
from worldstep.world import stop

DEFAULT_MAX_STEPS = 10_000

# Called with no action once the episode has started, then with each action that the world accepts.
Observer = Callable[[Action | None, Any], None]


@dataclass(frozen=True, slots=True)
class Episode:
    """How an episode went. A server keeps the cost, reward and metric to itself."""

    outcome: str
    steps: int
    reason: str | None = None
    details: str | None = None  # the traceback of an agent that raised an exception
    cost: float | None = None
    reward: float | None = None
    metric: float | None = None

    @property
    def solved(self) -> bool:
        return self.outcome == SOLVED


class _Ending(NamedTuple):
    outcome: str
    reason: str | None = None
    details: str | None = None


def run_episode(
    world: Any,
    agent: Agent | str,
    *,
    agent_seed: int = 0,
    max_steps: int | None = DEFAULT_MAX_STEPS,
    observer: Observer | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Episode:
    """Resets a `PddlWorld` or `RemoteWorld`, lets the agent play, and stops the world however that ends.

    `limits` apply to the agent's own model.
    """
    run = _Run(world, observer)
    try:
        try:
            ending = run.play(load_agent(agent) if isinstance(agent, str) else agent, agent_seed, max_steps, limits)
        except InvalidActionError as error:
            ending = _Ending(INVALID_ACTION, getattr(error, "reason", None) or str(error))
        except SessionEndedError as error:
            ending = _Ending(error.outcome, error.reason or str(error))
        if hasattr(run.world, "give_up"):
            (run.world.fail if ending.outcome == CRASHED else run.world.give_up)(ending.reason)
        scores = (getattr(run.world, name, None) for name in ("cost", "reward", "metric"))
        return Episode(ending.outcome, run.steps, ending.reason, ending.details, *scores)
    except Exception as error:
        if hasattr(run.world, "fail"):  # or the server would record that the agent gave up
            run.world.fail(describe_exception(error)[0])
        raise
    finally:
        stop(run.world)


class _Run:
    def __init__(self, world: Any, observer: Observer | None) -> None:
        self.world = world
        self.steps = 0
        self._observer = observer
        self._choose: Agent | None = None

    def play(self, agent: Agent, seed: int, max_steps: int | None, limits: Limits) -> _Ending:
        self.world = self.world.reset()
        observations, proprioception, self.world = self.world.step([])
        briefing = Briefing(lambda: self.world.problem_text(), seed, limits)
        action = None
        while True:
            if self._observer:
                self._observer(action, self.world)
            if proprioception.solved:
                return _Ending(SOLVED)
            if max_steps is not None and self.steps >= max_steps:
                return _Ending(STEP_LIMIT, f"the limit of {max_steps:,} was reached")
            answer = self._ask(agent, View(briefing, observations, proprioception, self.steps), proprioception)
            if isinstance(answer, _Ending):
                return answer
            action = answer
            observations, proprioception, self.world = self.world.step([action])
            self.steps += 1

    def _ask(self, agent: Agent, view: View, proprioception: Proprioception) -> Action | _Ending:
        try:
            if self._choose is None:
                made = agent() if isinstance(agent, type) else agent
                self._choose = getattr(made, "act", made)
            answer = self._choose(view)
        except (SessionEndedError, LimitError, KeyboardInterrupt):
            raise
        except GiveUp as surrender:
            answer = surrender
        except BaseException as error:
            # Choosing from an empty list is how most agents meet a dead end.
            if isinstance(error, IndexError | ValueError | StopIteration) and not proprioception.actions:
                return _Ending(DEAD_END, NO_ACTION)
            return _Ending(CRASHED, *describe_exception(error))
        if action := _as_action(answer):
            return action
        gave_up = isinstance(answer, GiveUp) or answer is GiveUp
        if (gave_up or answer is None) and not proprioception.actions:
            return _Ending(DEAD_END, NO_ACTION)
        if gave_up:
            return _Ending(GAVE_UP, getattr(answer, "reason", None) or None)
        return _Ending(CRASHED, _complaint(answer))


def _complaint(answer: object) -> str:
    if isinstance(answer, Coroutine):
        answer.close()
        return "an agent is a plain function: write `def`, not `async def`"
    shown = re.sub(r" at 0x\w+", "", f"{answer!r:.200}")  # an address would differ from run to run
    hint = " (is a `return` missing?)" if answer is None else ""
    return f"the agent must return an action or GiveUp, but returned {shown}{hint}"


def _as_action(answer: object) -> Action | None:
    """Reads `Action("walk", ("a", "b"))`, `"(walk a b)"`, `("walk", "a", "b")` and `("walk", ["a", "b"])`."""
    words: Sequence[object]
    match answer:
        case str():
            words = answer.strip().removeprefix("(").removesuffix(")").split()
        case [name, tuple() | list() as objects]:
            words = [name, *objects]
        case [*parts]:
            words = parts
        case _:
            return None
    folded = [word.lower() for word in words if isinstance(word, str)]
    return Action(folded[0], tuple(folded[1:])) if words and len(folded) == len(words) else None
