"""A task as a server offers it, with what all its sessions share."""

from worldstep.engine.encoding import Encoder
from worldstep.engine.simulation import Engine, Simulation
from worldstep.engine.task import Task
from worldstep.errors import UsageError
from worldstep.rsp.core.codec import array_head, encode, encode_action, encode_fact, opening
from worldstep.rsp.core.dialects import Dialect
from worldstep.rsp.core.messages import GET_ACTIONS, PERCEPTION, PROBLEM_SETUP

_FACTS_OPENING = opening(f"{PERCEPTION}-response")
_ACTIONS_OPENING = opening(f"{GET_ACTIONS}-response")


class ServedProblem:
    """Keep one for as long as the task is served: it remembers every fact and action that it has encoded."""

    def __init__(
        self,
        task: Task,
        *,
        name: str | None = None,
        max_steps: int | None = None,
        show_reveals: bool = False,
        show_failures: bool = False,
        engine: Engine = "auto",
    ) -> None:
        if max_steps is not None and max_steps < 0:
            raise UsageError(f"a step limit cannot be negative, found {max_steps}")
        self.task = task
        self.name = name or task.name
        self.max_steps = max_steps
        self.show_reveals = show_reveals
        self.show_failures = show_failures
        self.engine = engine
        self._encoder = Encoder(task, encode_fact, encode_action)
        self._text_responses: dict[Dialect, bytes] = {}

    def text_response(self, dialect: Dialect) -> bytes:
        if dialect not in self._text_responses:
            text = self.task.text(show_reveals=self.show_reveals, show_failures=self.show_failures, style=dialect.name)
            self._text_responses[dialect] = encode(f"{PROBLEM_SETUP}-response", text._asdict())
        return self._text_responses[dialect]

    def facts_response(self, simulation: Simulation) -> bytes:
        count, items = self._encoder.facts(simulation)
        return _FACTS_OPENING + array_head(count) + items

    def actions_response(self, simulation: Simulation, most: int | None) -> bytes | None:
        """None, and promptly, if there are more than `most`."""
        listing = self._encoder.actions(simulation, most)
        if listing is None:
            return None
        count, items = listing
        return _ACTIONS_OPENING + array_head(count) + items
