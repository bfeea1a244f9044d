"""Many episodes of one ground task, stepped together, with observations, masks and rewards as arrays."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from threading import Lock
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from worldstep.engine.core import draws
from worldstep.engine.ground.build.network import ALWAYS, NEVER
from worldstep.engine.ground.executor import GroundExecutor
from worldstep.engine.ground.kernels.arrays import Array
from worldstep.engine.ground.kernels.batch import (
    CLOCK_SLOTS,
    FLAG_COUNT,
    Clock,
    Row,
    Settings,
    Weight,
    load_advance,
    load_advance_one,
    load_fill_mask,
)
from worldstep.engine.ground.program import GroundProgram
from worldstep.engine.ground.threads import spread

# Waking another thread takes about this long, so each must have at least as much to do.
SECONDS_WORTH_A_THREAD = 150e-6
# A longer mask is written straight into a new array, which then takes less time than copying it.
LONGEST_COPIED_MASK = 8192


class Arrays(NamedTuple):
    """One step's results, a row for each environment; but `flags` has a row for each `Flag`."""

    facts: Array
    values: Array
    masks: Array
    rewards: Array
    flags: Array


@dataclass(frozen=True, slots=True)
class Stepper:
    """`step` takes an action's number or `RESET`, overwrites the arrays, and gives a bit for each `Flag`."""

    step: Callable[[int], int]
    facts: Array
    values: Array
    new_mask: Callable[[], Array]
    reward: Any  # a sequence of one number
    sample: Callable[[], int]
    memory: object  # keeps alive all that `step` has the address of


class Batch:
    def __init__(
        self,
        program: GroundProgram,
        size: int,
        max_steps: int | None,
        weights: Mapping[Weight, float],
        restarts: bool,
        threads: int,
    ) -> None:
        """With `restarts`, the step after an ending ignores its action and starts the next episode."""
        self.program = program
        self.size = size
        visible = program.machine.arrays["visible"]
        self.fact_nodes = np.flatnonzero(visible != NEVER).astype(np.int32)
        self.value_keys = sorted(key for key in program.fluents if program.vocabulary.fluents[key])
        # Spaces cannot be empty, so a task with no actions or no changing facts gets one column of zeros.
        self.action_count, self.fact_count = max(len(program.action_keys), 1), max(len(self.fact_nodes), 1)
        self._value_fluents = np.array([program.fluents[key] for key in self.value_keys], np.int32)
        self._weights = np.array([weights.get(weight, 0.0) for weight in Weight], np.float64)
        self._states = program.new_states(size)
        self._clocks = np.zeros((size, CLOCK_SLOTS), np.int64)
        self._samples = self._clocks[:, Clock.SAMPLE]
        self._scratch = [program.new_scratch() for _ in range(min(threads, size))]
        self._scratch_addresses = [scratch.ctypes.data for scratch in self._scratch]
        self._threads = 1
        self._lock = Lock()  # the kernel runs without the GIL, and two calls on one state would write out of bounds
        in_one_run = not np.any(np.diff(self.fact_nodes) > 1) and np.all(visible[self.fact_nodes] == ALWAYS)
        self._settings = Settings(
            program=program.machine.address,
            states=self._states.ctypes.data,
            max_steps=int(min(max_steps or 1 << 62, 1 << 62)),
            restarts=restarts,
            weights=self._weights,
            fact_count=len(self.fact_nodes),
            fact_nodes=self.fact_nodes,
            hides=not in_one_run,
            value_count=len(self.value_keys),
            value_fluents=self._value_fluents,
        )
        self._address = self._settings.address
        self._no_values = np.empty((size, 0), np.float32)

    def seed(self, environment: int, seed: int) -> None:
        """Its next reset starts episode 0 of `seed`."""
        clock = self._clocks[environment]
        clock.view(np.uint64)[Clock.SEED_KEY] = draws.seed_key(seed)
        clock[Clock.EPISODE], clock[Clock.PICKS] = -1, 0

    def new_arrays(self) -> Arrays:
        size = self.size
        return Arrays(
            np.empty((size, self.fact_count), np.int8) if len(self.fact_nodes) else np.zeros((size, 1), np.int8),
            np.empty((size, len(self.value_keys)), np.float32) if self.value_keys else self._no_values,
            np.empty((size, self.action_count), np.int8),
            np.empty(size),
            np.empty((FLAG_COUNT, size), np.bool_),
        )

    def advance(self, actions: Array, out: Arrays) -> None:
        """`actions` are int64: an action's number, `RESET`, or `SKIP`, which leaves its row of `out` alone."""
        with self._lock:
            if len(self._scratch) == 1:
                load_advance()(self._address, self._scratch_addresses[0], 0, self.size, self._clocks, actions, *out)
            else:
                self._advance_on_threads(actions, out)

    def _advance_on_threads(self, actions: Array, out: Arrays) -> None:
        def work(thread: int, first: int, stop: int) -> None:
            began = perf_counter()
            load_advance()(self._address, self._scratch_addresses[thread], first, stop, self._clocks, actions, *out)
            if thread == 0:
                whole = (perf_counter() - began) * self.size / stop
                self._threads = min(len(self._scratch), int(whole / SECONDS_WORTH_A_THREAD))

        spread(work, self.size, self._threads)

    def stepper(self) -> Stepper:
        """The quick way to step a batch of one."""
        out = Batch.new_arrays(self)
        row = Row(clock=self._clocks, facts=out.facts, values=out.values, mask=out.masks, reward=out.rewards)
        row.has_mask = self.action_count <= LONGEST_COPIED_MASK
        fill_mask, address, count = load_fill_mask(), self._address, self.action_count
        fill_mask(address, out.masks[0])

        def written_mask() -> Array:
            fill_mask(address, mask := np.empty(count, np.int8))
            return mask

        step = partial(load_advance_one(), address, self._scratch_addresses[0], row.address)
        new_mask = out.masks[0].copy if row.has_mask else written_mask
        sample = partial(self._clocks[0].data.__getitem__, int(Clock.SAMPLE))
        return Stepper(step, out.facts[0], out.values[0], new_mask, out.rewards.data, sample, (self, row))

    def samples(self) -> Array:
        """For each environment, one of its listed actions, drawn uniformly at its last step."""
        return self._samples.copy()

    def executor(self, environment: int) -> GroundExecutor:
        """A copy of one environment's state."""
        executor = GroundExecutor(self.program)
        with self._lock:
            executor.memory[:] = self._states[environment]
        executor.refresh()
        return executor

    def save(self) -> tuple[Array, Array]:
        with self._lock:
            return self._states.copy(), self._clocks.copy()

    def restore(self, saved: tuple[Array, Array]) -> None:
        self._states[:], self._clocks[:] = saved
