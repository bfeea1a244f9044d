"""`python -m worldstep.monty experiment=NAME [overrides]` runs one of Monty's experiments on worldstep."""

import sys

from worldstep.errors import WorldstepError
from worldstep.monty.conf import SEARCH_PATH, USE_WORLDSTEP
from worldstep.monty.errors import needs_monty
from worldstep.text import printable

BAD_INPUT = 2


def main() -> None:
    try:
        with needs_monty():
            from tbp.monty.frameworks.run_env import setup_env

            setup_env()  # Monty reads these variables as it is imported
            from tbp.monty.frameworks.run import main as run_monty
    except WorldstepError as error:
        print(printable(f"error: {error}"), file=sys.stderr)
        sys.exit(BAD_INPUT)
    # Hydra wants the overrides in one run, so ours go next to the first of the user's.
    first = next((index for index, word in enumerate(sys.argv) if index and "=" in word and word[0] != "-"), 1)
    sys.argv[first:first] = [override for override in (SEARCH_PATH, USE_WORLDSTEP) if override not in sys.argv]
    run_monty()


if __name__ == "__main__":
    main()
