"""The words for how a session ended, as logs, traces and results have them."""

from typing import NamedTuple

SOLVED = "solved"
GAVE_UP = "gave-up"
STEP_LIMIT = "step-limit"
TIME_LIMIT = "time-limit"
INVALID_ACTION = "invalid-action"
CRASHED = "crashed"  # the agent reported an error of its own
DISCONNECTED = "disconnected"
PROTOCOL_ERROR = "protocol-error"
STOPPED = "stopped"  # the server chose to end it: a shutdown, or no room
SIMULATOR_ERROR = "simulator-error"

# A `custom` termination has only free text, so its first words are how a client tells a step limit from the rest.
STEP_LIMIT_REASON = "step limit reached"


class Ending(NamedTuple):
    outcome: str
    reason: str | None = None
