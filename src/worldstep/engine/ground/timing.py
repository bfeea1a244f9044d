"""When a task is ground: at once if asked, or under `auto` on a thread of its own, once that will repay itself."""

import os
import sys
from contextlib import nullcontext, suppress
from math import inf
from threading import Lock, Thread, main_thread
from typing import TYPE_CHECKING
from weakref import WeakSet

from worldstep import jit
from worldstep.collector import collector_paused
from worldstep.engine.core.vocabulary import Vocabulary
from worldstep.engine.ground.build.allowance import WORK_PER_SECOND, Allowance
from worldstep.errors import LimitError
from worldstep.limits import Limits

# Whatever imports NumPy or Numba is imported only once it is needed, since a short run needs neither.
if TYPE_CHECKING:
    from worldstep.engine.ground.executor import GroundExecutor
    from worldstep.engine.ground.program import GroundProgram

# The seconds of lifted stepping after which grounding is first tried. The first figure holds until the kernels are
# loaded, as loading them takes about that long, and the second from then on.
FIRST_LOAD_SECONDS = 0.5
LATER_LOAD_SECONDS = 0.03
RETRY_FACTOR = 4
# A thread that reads files must win the GIL back thousands of times, and beside a busy one each time takes 5 ms.
# So during an attempt, a simulation steps for a while and then waits for a while.
STEPPING_TURN_SECONDS = 0.005
GROUNDING_TURN_SECONDS = 0.015


def _load_kernels() -> None:
    from worldstep.engine.ground import assembly  # noqa: F401  # so that nothing is left to import afterwards
    from worldstep.engine.ground.kernels.entry import load_serve, load_short_listing, load_step, load_walk

    load_serve()
    load_short_listing()
    load_step()
    load_walk()


KERNELS = jit.Kernels(_load_kernels)  # all that a `Simulation` runs: steps, successors and rollouts


class Grounding:
    """One task's ground program, made at most once. `program` is None until then."""

    def __init__(self, vocabulary: Vocabulary, limits: Limits) -> None:
        self._vocabulary = vocabulary
        self._limits = limits
        self._refusal: LimitError | None = None
        self._retry_seconds = 0.0
        self.program: GroundProgram | None = None
        self.due_seconds = LATER_LOAD_SECONDS  # how much lifted stepping calls for the next `consider`
        self._lock = Lock()
        self._attempt: Thread | None = None

    def require(self) -> "GroundProgram":
        """Grounds the task now, if that is still to do. Raises `LimitError` for a task past the limit."""
        self._vocabulary.core.refuse_if_contingent("the ground executor")
        if self.program is None:
            with self._lock:
                self._build(Allowance(self._limits), in_background=False)
        assert self.program
        return self.program

    def executor(self) -> "GroundExecutor":
        """A new one, on the program that `require` gives."""
        program = self.require()
        from worldstep.engine.ground.executor import GroundExecutor

        return GroundExecutor(program)

    def consider(self, busy_seconds: float, on_event_loop: bool) -> None:
        """Starts or furthers an attempt, which may do about as much work as lifted stepping has: `busy_seconds`.

        It returns within `GROUNDING_TURN_SECONDS`. An event loop leaves the GIL free enough, so there it never waits.
        """
        attempt = self._attempt
        if attempt is None:
            self.due_seconds = max(self._retry_seconds, 0.0 if KERNELS.ready else FIRST_LOAD_SECONDS)
            if self.program or busy_seconds < self.due_seconds:
                return
            # A fork in the middle of another thread's import would leave the child unable to import that module.
            from worldstep.engine.ground.build import grounder  # noqa: F401

            attempt = self._attempt = Thread(target=self._try, args=(busy_seconds,), name="grounding", daemon=True)
            _attempted.add(self)
            try:
                attempt.start()
            except RuntimeError:  # the process may have no more threads
                self._attempt, self._retry_seconds = None, inf
                return
        self.due_seconds = busy_seconds + STEPPING_TURN_SECONDS
        if not on_event_loop and not KERNELS.compiling_elsewhere and attempt.is_alive():
            attempt.join(GROUNDING_TURN_SECONDS)
        if self.program:
            self.due_seconds = 0.0

    def _try(self, busy_seconds: float) -> None:
        allowance = Allowance(self._limits, int(busy_seconds * WORK_PER_SECOND), show_progress=False)
        self._retry_seconds = inf
        try:
            with self._lock, suppress(MemoryError):
                self._build(allowance, in_background=True)
        except LimitError:
            self._retry_seconds = inf if self._refusal else busy_seconds * RETRY_FACTOR
        except RuntimeError:
            if main_thread().is_alive():  # otherwise Python is shutting down, and refuses some imports
                raise
        finally:
            self._attempt = None

    def _build(self, allowance: Allowance, in_background: bool) -> None:
        from worldstep.engine.ground.build.grounder import ground

        if self._refusal:
            raise LimitError(*self._refusal.args)
        if self.program:
            return
        # The collector serves the whole process, so it is not taken away from a thread that goes on running.
        pause = nullcontext if in_background else collector_paused
        try:
            with pause():
                network = ground(self._vocabulary.core, allowance)
        except LimitError as error:
            self._refusal = LimitError(*error.args) if allowance.final else None
            raise
        if in_background:
            KERNELS.load_in_background()
        else:
            KERNELS.load()
        if KERNELS.ready:
            from worldstep.engine.ground.assembly import assemble

            with pause():
                self.program = assemble(self._vocabulary, self._limits, network)
            self.due_seconds = self._retry_seconds = 0.0

    def forget_attempt(self) -> None:
        """For a forked child, which has none of its parent's other threads."""
        if self._attempt:
            self._lock, self._attempt, self._retry_seconds = Lock(), None, 0.0


_attempted: WeakSet[Grounding] = WeakSet()


def _after_fork() -> None:
    KERNELS.compiling_elsewhere = False
    for grounding in _attempted:
        grounding.forget_attempt()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
