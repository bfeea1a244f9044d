"""A worker's end of the line to a keeper."""

import os
from contextlib import suppress

from worldstep.errors import WorldstepError
from worldstep.evaluation.helper_process import HelperProcess
from worldstep.evaluation.keeper.family import kill_group
from worldstep.evaluation.keeper.messages import Exit, Finish, Launch

# Sets iterate in one order, what was printed survives a kill, and each agent keeps to its share of the cores.
AGENT_ENVIRONMENT = {
    "PYTHONHASHSEED": "0",
    "PYTHONUNBUFFERED": "1",
    "PYTHONUTF8": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


class KeeperLostError(WorldstepError):
    def __str__(self) -> str:
        return "the process that watched over the agent was killed"


class Keeper:
    """Runs one agent at a time. It starts again by itself if its process is lost."""

    def __init__(self) -> None:
        self._helper: HelperProcess | None = None
        self._agent = 0

    def start(self) -> HelperProcess:
        """Starting early lets the process warm up beside other work."""
        if self._helper is not None and self._helper.process.poll() is not None:
            self.close()
        if self._helper is None:
            self._helper = HelperProcess("worldstep.evaluation.keeper", {**os.environ, **AGENT_ENVIRONMENT})
        return self._helper

    def launch(self, launch: Launch) -> None:
        """Returns as the agent's clock starts."""
        line = self.start().line
        try:
            line.send(launch)
            self._agent = line.recv().pid
        except (EOFError, OSError):
            raise KeeperLostError from None

    def has_news(self) -> bool:
        return self._helper is None or self._helper.line.poll()

    def finish(self) -> Exit:
        """Returns when the agent and all that it started are gone."""
        assert self._helper is not None
        with suppress(OSError):
            self._helper.line.send(Finish())
        try:
            ended: Exit = self._helper.line.recv()
        except (EOFError, OSError):
            kill_group(self._agent)
            raise KeeperLostError from None
        return ended

    def close(self) -> None:
        if self._helper is not None:
            self._helper.close()
            self._helper = None
