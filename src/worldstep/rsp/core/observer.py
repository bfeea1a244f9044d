"""Where traces and results attach to a server."""

from typing import Protocol

from worldstep.engine.items import Action, StepReport
from worldstep.engine.simulation import Simulation


class SessionObserver(Protocol):
    """Watches one session. Its calls never overlap, but may come from any thread, beside other sessions' calls."""

    @property
    def wants_reports(self) -> bool:
        """Whether `step` needs a report, which takes several times as long as the step."""

    def step(self, action: Action, report: StepReport | None, /) -> None:
        """After each action that was accepted."""

    def end(self, outcome: str, reason: str | None, /) -> None:
        """Exactly once, and before the agent is told, so that no ending it has seen can go unrecorded."""


class Observe(Protocol):
    def __call__(self, simulation: Simulation, /, *, problem: str, student: str | None) -> SessionObserver | None:
        """Called when a session has been set up, before any step."""
