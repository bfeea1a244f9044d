"""How much the tests of the semantics cover. `WORLDSTEP_THOROUGH=1` asks for the long run."""

import os

THOROUGH = bool(os.environ.get("WORLDSTEP_THOROUGH"))
ENGINES = ("lifted", "ground")


def batches(count, size):
    """Seeds of generated tasks, in batches that can run side by side."""
    count *= 25 if THOROUGH else 1
    return [range(first, first + size) for first in range(0, count * size, size)]


def batch_name(seeds):
    return f"seeds {seeds[0]}-{seeds[-1]}"
