"""How an episode can end: as a session can, and in the ways that only the watcher of a process can see."""

from worldstep.rsp.core.outcomes import CRASHED as CRASHED
from worldstep.rsp.core.outcomes import DISCONNECTED as DISCONNECTED
from worldstep.rsp.core.outcomes import GAVE_UP as GAVE_UP
from worldstep.rsp.core.outcomes import INVALID_ACTION as INVALID_ACTION
from worldstep.rsp.core.outcomes import PROTOCOL_ERROR as PROTOCOL_ERROR
from worldstep.rsp.core.outcomes import SIMULATOR_ERROR as SIMULATOR_ERROR
from worldstep.rsp.core.outcomes import SOLVED as SOLVED
from worldstep.rsp.core.outcomes import STEP_LIMIT as STEP_LIMIT
from worldstep.rsp.core.outcomes import STOPPED
from worldstep.rsp.core.outcomes import TIME_LIMIT as TIME_LIMIT

DEAD_END = "dead-end"
MEMORY_LIMIT = "memory-limit"
OUTPUT_LIMIT = "output-limit"
NOT_STARTED = "not-started"

# An agent that passes one of these loses its episode, even if it reached the goal.
VOIDING = (MEMORY_LIMIT, OUTPUT_LIMIT)
# These say nothing of the agent, so the next run tries again.
UNGRADED = (SIMULATOR_ERROR, NOT_STARTED)
OUTCOMES = (
    *(SOLVED, GAVE_UP, DEAD_END, INVALID_ACTION, STEP_LIMIT, TIME_LIMIT),
    *VOIDING,
    *(CRASHED, DISCONNECTED, PROTOCOL_ERROR, STOPPED),
    *UNGRADED,
)
