"""All that an agent is shown, and what it may answer."""

from collections.abc import Callable
from functools import cached_property
from random import Random
from typing import TYPE_CHECKING, Any

from worldstep.engine.items import Action, Fact, Goals
from worldstep.limits import Limits

if TYPE_CHECKING:
    from worldstep.agents.imagination import Imagination
    from worldstep.engine.readings import Observations, Proprioception
    from worldstep.engine.simulation import Simulation
    from worldstep.engine.task import Task
    from worldstep.pddl.loading import Definition
    from worldstep.pddl.redaction import ProblemText

NO_ACTION = "no action is listed"


class GiveUp(Exception):
    """Ends the episode. An agent may return it or raise it."""

    def __init__(self, reason: str = "") -> None:
        super().__init__(reason)
        self.reason = str(reason)


class Briefing:
    """The part of a view that lasts for the whole episode."""

    def __init__(self, read_problem: Callable[[], "ProblemText"], seed: int, limits: Limits) -> None:
        self._read_problem = read_problem
        self.limits = limits
        self.random = Random(seed)

    @cached_property
    def problem(self) -> "ProblemText":
        return self._read_problem()

    @cached_property
    def definition(self) -> "Definition":
        from worldstep.pddl.loading import parse_definition

        return parse_definition(*self.problem, limits=self.limits)

    @cached_property
    def model(self) -> "Task":
        from worldstep.engine.task import Task

        return Task(self.definition, self.limits)

    @cached_property
    def imagination(self) -> "Imagination":
        from worldstep.agents.imagination import Imagination

        return Imagination(self.model)


class View:
    """One step's sight of the world. Each part is fetched when it is first read, so read it during that step."""

    __slots__ = ("_actions", "_briefing", "_fact_set", "_facts", "_observations", "_proprioception", "steps")

    def __init__(
        self, briefing: Briefing, observations: "Observations", proprioception: "Proprioception", steps: int
    ) -> None:
        self._briefing = briefing
        self._observations = observations
        self._proprioception = proprioception
        # Plain lists of the agent's own, which it may sort or shuffle whatever kind of world is behind them.
        self._facts: list[Fact] | None = None
        self._actions: list[Action] | None = None
        self._fact_set: frozenset[Fact] | None = None
        self.steps = steps

    @property
    def facts(self) -> list[Fact]:
        """What is perceived now, in order."""
        if self._facts is None:
            self._facts = list(self._observations.facts or ())
        return self._facts

    @property
    def actions(self) -> list[Action]:
        """What the agent can see to be possible now, in order."""
        if self._actions is None:
            self._actions = list(self._proprioception.actions)
        return self._actions

    @property
    def goals(self) -> Goals:
        return Goals(tuple(self._proprioception.reached), tuple(self._proprioception.unreached))

    @property
    def problem(self) -> "ProblemText":
        """The `domain` and `problem` as PDDL, without whatever the world keeps to itself."""
        return self._briefing.problem

    @property
    def definition(self) -> "Definition":
        """That text as a syntax tree."""
        return self._briefing.definition

    @property
    def limits(self) -> Limits:
        """The run's limits, for the tasks that an agent builds."""
        return self._briefing.limits

    @property
    def model(self) -> "Task":
        """That text as a task of the agent's own."""
        return self._briefing.model

    @property
    def random(self) -> Random:
        """The agent's source of chance. It follows from the run's seed, apart from the world's draws."""
        return self._briefing.random

    def imagine(self) -> "Simulation":
        """A new simulation of the model, from what is perceived now. Its draws are not the world's."""
        facts = self._observations.facts or ()
        return self._briefing.imagination.simulation(facts, reached_goals(self), self.random.getrandbits(63))

    def holds(self, name: str | Fact, *objects: str) -> bool:
        """Whether a fact is perceived: `holds("in", "hall")`, `holds("(in hall)")` or `holds(fact)`."""
        if self._fact_set is None:
            self._fact_set = frozenset(self._observations.facts or ())
        text = " ".join((str(name), *objects)).lower()
        name, *words = text.replace("(", " ").replace(")", " ").split() or [""]
        return Fact(name, tuple(words)) in self._fact_set


def reached_goals(view: View) -> tuple[int, ...]:
    """A lone goal is unreached for as long as the episode lasts, so a server is asked only if there are several."""
    return view.goals.reached if len(view.definition.problem.goals) > 1 else ()


# Takes a view, and gives an action, its text, or `GiveUp`. A class is made anew for each episode, and its instance is
# called, or its `act` method.
Agent = Callable[..., Any]
