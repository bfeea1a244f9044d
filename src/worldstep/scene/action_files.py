"""Reads a list of steps from a file."""

from pathlib import Path
from typing import Any

from worldstep.errors import InvalidActionError
from worldstep.limits import Limits
from worldstep.scene.actions import Action, read_action
from worldstep.scene.values import read_json


def read_steps(path: Path, limits: Limits) -> list[list[Action]]:
    """A JSON list with an entry for each step: an action, a list of actions, or an object with `actions`.

    A .jsonl file, as Monty's predefined policy reads, has an entry on each line.
    """
    try:
        entries = read_json(path, limits, lines=path.suffix.lower() == ".jsonl")
    except ValueError as error:
        raise InvalidActionError(f"{path}: {error}") from None
    if not isinstance(entries, list):
        raise InvalidActionError(f"{path}: expected a list of actions, in square brackets")
    steps = []
    for number, entry in enumerate(entries, 1):
        actions: Any = entry.get("actions", entry) if isinstance(entry, dict) else entry
        try:
            steps.append([read_action(action) for action in (actions if isinstance(actions, list) else [actions])])
        except InvalidActionError as error:
            raise InvalidActionError(f"{path}: step {number}: {error}") from None
    return steps
