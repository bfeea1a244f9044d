"""Many copies of one PDDL task as a native Gymnasium vector environment."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from worldstep.engine.arguments import whole
from worldstep.engine.ground.batch import Arrays
from worldstep.engine.ground.kernels.batch import RESET, SKIP
from worldstep.engine.ground.threads import core_count
from worldstep.engine.task import Task
from worldstep.errors import InvalidActionError, UsageError
from worldstep.gym.common import Environments, File, chosen_task
from worldstep.gym.options import DEFAULT_MAX_STEPS, RENDER_MODES, Reward, check_reset_options


class PddlVectorEnv(Environments, VectorEnv[Any, Any, Any]):
    """Behaves as `SyncVectorEnv` over `PddlEnv` does: after `reset(seed=S)`, environment n has seed S + n."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": 4, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    _last: Arrays

    def __init__(
        self,
        task: Task | None = None,
        num_envs: int = 1,
        *,
        domain: File | None = None,
        problem: File | None = None,
        reward: Reward = "auto",
        invalid_action_reward: float = -1.0,
        max_steps: int | None = DEFAULT_MAX_STEPS,
        render_mode: str | None = None,
        show_reveals: bool = False,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int | None = None,
    ) -> None:
        modes = {mode.value: mode for mode in AutoresetMode}
        if (mode := modes.get(getattr(autoreset_mode, "value", str(autoreset_mode)))) is None:
            raise UsageError(f"the autoreset mode is one of {', '.join(modes)}, found `{autoreset_mode}`")
        self.metadata = {**self.metadata, "autoreset_mode": mode}
        self.num_envs = num_envs
        restarts, threads = mode is AutoresetMode.NEXT_STEP, core_count() if threads is None else threads
        task = chosen_task(task, domain, problem)
        self._open(
            task, num_envs, reward, invalid_action_reward, max_steps, render_mode, show_reveals, restarts, threads
        )
        self._everyone = np.ones(num_envs, np.bool_)
        self.single_observation_space, self.single_action_space = self._spaces()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """`options={"reset_mask": booleans}` resets only some of the environments."""
        check_reset_options(options, "reset_mask")
        chosen = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs)), np.bool_)
        seeds: Sequence[int | None] = [None] * self.num_envs
        if isinstance(seed, Iterable):
            seeds = [None if own is None else whole(own, "a seed", 0) for own in seed]
        elif seed is not None:
            super().reset(seed=(first := whole(seed, "the seed", 0)))
            seeds = range(first, first + self.num_envs)
        if chosen.shape != (self.num_envs,) or len(seeds) != self.num_envs:
            raise UsageError(f"a list of seeds or a `reset_mask` needs {self.num_envs} entries")
        if not chosen.all():
            self._require_reset()
        out = self._batch.new_arrays() if chosen.all() else Arrays(*(array.copy() for array in self._last))
        for n, own in enumerate(seeds):
            if chosen[n] and (own is not None or not self._begun):
                self._batch.seed(n, int(self.np_random.integers(1 << 63)) if own is None else own)
        self._restart(chosen, out)
        return _observations(out), _infos(out.masks, out.flags, self._everyone.copy())

    def step(
        self, actions: Any
    ) -> tuple[Any, NDArray[np.float64], NDArray[np.bool_], NDArray[np.bool_], dict[str, Any]]:
        self._require_reset()
        try:
            numbers = np.asarray(actions)
        except ValueError:  # ragged
            numbers = np.empty(0)
        count = self._action_count
        fits = numbers.shape == (self.num_envs,) and numbers.dtype.kind in "iu"
        # Read as unsigned, a negative number is too large. `argmax` takes a third of the time of `max`.
        if not fits or not 0 <= (numbers := numbers.astype(np.int64))[numbers.view(np.uint64).argmax()] < count:
            raise InvalidActionError(f"expected {self.num_envs} whole numbers from 0 to {count - 1}, found {actions!r}")
        out = self._last = self._batch.new_arrays()
        self._batch.advance(numbers, out)
        rewards, terminated, truncated, endings = out.rewards, out.flags[0], out.flags[1], {}
        if self.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP and (ended := terminated | truncated).any():
            endings = _endings(out, ended)
            out = out._replace(rewards=rewards.copy(), flags=out.flags.copy())
            self._restart(ended, out)
        if self.render_mode == "human":
            self.render()
        infos = _infos(out.masks, out.flags, self._everyone.copy())
        infos.update(endings)
        return _observations(out), rewards, terminated, truncated, infos

    def action_masks(self) -> NDArray[np.bool_]:
        """Which actions are listed now, a row for each environment."""
        self._require_reset()
        return self._last.masks.astype(np.bool_)

    def sample_actions(self) -> NDArray[np.int64]:
        """For each environment a listed action, drawn uniformly once a step; 0 where there is none."""
        self._require_reset()
        return self._batch.samples()

    def render(self) -> Any:
        texts = tuple(map(self._text, range(self.num_envs))) if self.render_mode else None
        if texts and self.render_mode == "human":
            print(*texts, sep="\n")
        return texts if self.render_mode == "ansi" else None

    def _restart(self, chosen: NDArray[np.bool_], out: Arrays) -> None:
        self._batch.advance(np.where(chosen, RESET, SKIP), out)
        self._last, self._begun = out, True


def made_by_id(max_episode_steps: int | None = None, **options: Any) -> PddlVectorEnv:
    """What `gymnasium.make_vec` builds. It passes the caller's `max_episode_steps`, or else the registered default."""
    limit = None if max_episode_steps == -1 else max_episode_steps
    if "max_steps" in options and max_episode_steps != DEFAULT_MAX_STEPS:
        raise UsageError("give `max_episode_steps=` or `max_steps=`, not both")
    return PddlVectorEnv(**{"max_steps": limit, **options})


def _observations(out: Arrays) -> Any:
    return {"facts": out.facts, "values": out.values} if out.values.size else out.facts


def _infos(masks: NDArray[np.int8], flags: NDArray[np.bool_], present: NDArray[np.bool_]) -> dict[str, Any]:
    """In Gymnasium's form, where `_key` says which environments have `key`."""
    return {
        "action_mask": masks,
        "is_success": flags[2],
        "invalid_action": flags[3],
        "_action_mask": present,
        "_is_success": present,
        "_invalid_action": present,
    }


def _endings(out: Arrays, ended: NDArray[np.bool_]) -> dict[str, Any]:
    """The last observations and infos of the episodes that have just ended."""
    observations = np.full(len(ended), None, object)
    masks = np.zeros(out.masks.shape, np.int8)
    masks[ended] = out.masks[ended]
    for n in np.flatnonzero(ended):
        observations[n] = _observations(out._replace(facts=out.facts[n].copy(), values=out.values[n].copy()))
    infos = _infos(masks, out.flags & ended, ended)
    return {"final_obs": observations, "_final_obs": ended, "final_info": infos, "_final_info": ended}
