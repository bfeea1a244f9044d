"""Runs under the peers' interpreter: walks tasks with plado, and prints each step's exact distribution.

Reads a JSON list of [domain path, problem path, steps]. Prints a JSON line a task: null if plado cannot load it.
"""

import json
import random
import sys
from collections import Counter
from contextlib import redirect_stdout

from plado.parser import parse_and_normalize
from plado.semantics.applicable_actions_generator import ApplicableActionsGenerator
from plado.semantics.successor_generator import SuccessorGenerator
from plado.semantics.task import Task


def atoms(task, state):
    return tuple(sorted(task.dump_fact(name, row).lower() for name, rows in enumerate(state.atoms) for row in rows))


def walk(task, steps):
    applicable, successors = ApplicableActionsGenerator(task), SuccessorGenerator(task)
    state, draws = task.initial_state, random.Random(0)
    for _ in range(steps):
        actions = {task.dump_action(*action).lower(): action for action in applicable(state)}
        if not actions:
            return
        name = draws.choice(sorted({text.split()[0] for text in actions}))
        taken = draws.choice(sorted(text for text in actions if text.split()[0] == name))
        # plado gives no successors at all for an action that changes nothing.
        outcomes = successors(state, actions[taken]) or [(state, 1)]
        chances = Counter()
        for successor, chance in outcomes:
            chances[atoms(task, successor)] += float(chance)
        state = draws.choice(sorted(outcomes, key=lambda outcome: atoms(task, outcome[0])))[0]
        yield {"actions": sorted(actions), "taken": taken, "outcomes": [*chances.items()], "next": atoms(task, state)}


def record(domain, problem, steps):
    try:
        task = Task(*parse_and_normalize(domain, problem))
        changing = [predicate.name.lower() for predicate in task.predicates[: task.num_fluent_predicates]]
        return {"changing": changing, "steps": list(walk(task, steps))}
    except Exception as error:
        print(f"{problem}: {error!r}", file=sys.stderr)
        return None


if __name__ == "__main__":
    for job in json.load(sys.stdin):
        with redirect_stdout(sys.stderr):
            result = record(*job)
        print(json.dumps(result))
