"""Agents that walk at random."""

from collections.abc import Iterator
from contextlib import suppress
from random import Random

from worldstep.agents.view import NO_ACTION, GiveUp, View
from worldstep.engine.items import Action, Fact
from worldstep.errors import InvalidActionError


def random_agent(view: View) -> Action | GiveUp:
    actions = view.actions
    return view.random.choice(actions) if actions else GiveUp(NO_ACTION)


class Avoider:
    """Walks at random, but goes straight back to where it just was only if there is no other way."""

    def __init__(self) -> None:
        self._here: list[Fact] | None = None
        self._before: list[Fact] | None = None

    def __call__(self, view: View) -> Action | GiveUp:
        simulation = view.imagine()
        if (here := simulation.facts()) != self._here:
            self._before, self._here = self._here, here
        start = simulation.snapshot()
        for index in _shuffled(len(view.actions), view.random):
            simulation.restore(start)
            with suppress(InvalidActionError):
                simulation.step(view.actions[index])
            if simulation.facts() != self._before:
                return view.actions[index]
        return random_agent(view)


def _shuffled(count: int, random: Random) -> Iterator[int]:
    """Draws one index at a time, as the first will nearly always do."""
    drawn: set[int] = set()
    while len(drawn) < count:
        if (index := random.randrange(count)) not in drawn:
            drawn.add(index)
            yield index
