"""Runs episodes on any world that speaks Monty's actions, here or behind a port."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from worldstep.scene.positioning import GoodView, position
from worldstep.world import World, positions_itself, primary_target, stop


class Moment(NamedTuple):
    """What a policy is shown. `step` counts the policy's own steps in this episode."""

    episode: int
    step: int
    observations: Mapping[str, Any]
    proprioception: Mapping[str, Any]
    target: Mapping[str, Any] | None


Policy = Callable[[Moment], Sequence[Any] | None]


def run_episodes(
    world: World, policy: Policy, *, episodes: int = 1, max_steps: int = 100, views: Sequence[GoodView] | None = None
) -> list[Moment]:
    """The last moment of each episode. One ends when the policy answers None, or after `max_steps` steps.

    Each episode is positioned exactly once: by the world if it `positions_itself`, else with `views` (see `position`).
    The world is stopped however the run ends.
    """
    endings = []
    try:
        for episode in range(episodes):
            world = world.reset()
            if not positions_itself(world):
                world = position(world, views)
            target, step = primary_target(world), 0
            actions: Sequence[Any] | None = []
            while actions is not None:
                observations, proprioception, world = world.step(actions)
                moment = Moment(episode, step, observations, proprioception, target)
                actions = policy(moment) if step < max_steps else None
                step += 1
            endings.append(moment)
    finally:
        stop(world)
    return endings
