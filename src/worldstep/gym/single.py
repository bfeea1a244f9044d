"""One PDDL task as a Gymnasium environment."""

from math import inf
from operator import index
from typing import Any

import numpy as np
from gymnasium import Env
from numpy.typing import NDArray

from worldstep.engine.arguments import whole
from worldstep.engine.ground.kernels.batch import FLAG_COUNT, RESET
from worldstep.engine.task import Task
from worldstep.errors import InvalidActionError, UsageError
from worldstep.gym.common import Environments, File, chosen_task
from worldstep.gym.options import DEFAULT_MAX_STEPS, RENDER_MODES, Reward, check_reset_options

# For each set of bits that the kernel gives: terminated, truncated, solved and refused.
_FLAGS = [tuple(bool(bits >> flag & 1) for flag in range(FLAG_COUNT)) for bits in range(1 << FLAG_COUNT)]


class PddlEnv(Environments, Env[Any, Any]):
    """`reset(seed=S)` plays the same episodes as `task.simulation(S)`.

    An episode terminates at the goal or where no action is listed, and is truncated after `max_steps`.
    An inapplicable action changes nothing, counts towards `max_steps`, and earns `invalid_action_reward`.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": 4}  # noqa: RUF012

    def __init__(
        self,
        task: Task | None = None,
        *,
        domain: File | None = None,
        problem: File | None = None,
        reward: Reward = "auto",
        invalid_action_reward: float = -1.0,
        max_steps: int | None = DEFAULT_MAX_STEPS,
        render_mode: str | None = None,
        show_reveals: bool = False,
    ) -> None:
        task = chosen_task(task, domain, problem)
        self._open(task, 1, reward, invalid_action_reward, max_steps, render_mode, show_reveals)
        self.observation_space, self.action_space = self._spaces()
        self._stepper = self._batch.stepper()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Starts the next episode, or episode 0 of `seed`. Gives the observation and an info with the `action_mask`."""
        check_reset_options(options)
        seed = None if seed is None else whole(seed, "the seed", 0)
        super().reset(seed=seed)
        if seed is not None or not self._begun:
            self._batch.seed(0, int(self.np_random.integers(1 << 63)) if seed is None else seed)
        self._begun = True
        observation, _, _, _, info = self._advance(RESET)
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Takes `actions[action]`. The info has `action_mask`, `is_success` and `invalid_action`."""
        if not self._begun:
            self._require_reset()
        try:
            number = index(action)
        except TypeError:
            number = -1
        if not 0 <= number < self._action_count:
            raise InvalidActionError(f"an action is a whole number below {self._action_count}, found {action!r}")
        return self._advance(number)

    def action_masks(self) -> NDArray[np.bool_]:
        """Which actions are listed now."""
        self._require_reset()
        return self._stepper.new_mask().view(np.bool_)

    def sample_action(self) -> int:
        """A listed action, drawn uniformly once a step; 0 if there is none."""
        if not self._begun:
            self._require_reset()
        return self._stepper.sample()

    def render(self) -> Any:
        if self.render_mode == "human":
            print(self._text(0))
        return self._text(0) if self.render_mode == "ansi" else None

    def _advance(self, number: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        stepper = self._stepper
        terminated, truncated, solved, refused = _FLAGS[stepper.step(number)]
        if self.render_mode == "human":
            self.render()
        facts = stepper.facts.copy()
        observation = {"facts": facts, "values": stepper.values.copy()} if self._value_count else facts
        info = {"action_mask": stepper.new_mask(), "is_success": solved, "invalid_action": refused}
        return observation, stepper.reward[0], terminated, truncated, info

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_stepper": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._stepper = self._batch.stepper()


def made_by_id(**options: Any) -> PddlEnv:
    """What `gymnasium.make` builds. It ends episodes itself, after `max_episode_steps`, and does not tell us that."""
    if "max_steps" in options and not (options["max_steps"] or inf) <= DEFAULT_MAX_STEPS:
        raise UsageError(
            f"`gymnasium.make` ends an episode after {DEFAULT_MAX_STEPS:,} steps unless told otherwise:"
            " give `max_episode_steps=` (-1 for no limit) in place of `max_steps=`"
        )
    options.setdefault("max_steps", None)
    return PddlEnv(**options)
