"""Starts `worldstep serve` on a free loopback port, and shows the planner solving the vault example over the wire."""

import subprocess
import sys
from importlib.resources import files

from worldstep import RemoteWorld
from worldstep.agents.planner import Planner
from worldstep.evaluation.episode import run_episode

VAULT = files("worldstep") / "examples" / "vault"
SEED = 0

STORY = """\
The planner has two goals: to hold the atlas, and to bring the crown to the porch.
The server keeps two secrets from it: things show only when their room is entered, and the vault's lock sticks.
"""


class Narrated:
    """The planner, with a word on whatever its model did not foresee."""

    def __init__(self):
        self._planner = Planner()
        self._before = self._expected = None
        self._reached = ()

    def __call__(self, view):
        facts = set(view.facts)
        if facts == self._before:
            note("it failed: nothing changed")
        elif self._expected is not None:
            for fact in sorted(facts - self._expected):
                note(f"revealed: {fact}")
        for goal in view.goals.reached:
            if goal not in self._reached:
                note(f"goal {goal} reached")
        action = self._planner(view)
        print(f"{view.steps + 1:3}. {action}", flush=True)
        simulation = view.imagine()
        simulation.step(action)
        self._before, self._expected, self._reached = facts, set(simulation.facts()), view.goals.reached
        return action


def note(text):
    print(f"       {text}")


def main():
    paths = [str(VAULT / "domain.pddl"), str(VAULT / "problem.pddl")]
    command = [sys.executable, "-m", "worldstep", "serve", *paths, "--port", "0", "--seed", str(SEED)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            announcement = server.stdout.readline()
            if not announcement:
                sys.exit(f"the server did not start:\n{server.stderr.read()}")
            print(f"worldstep serve vault/domain.pddl vault/problem.pddl: {announcement}\n{STORY}")
            episode = run_episode(RemoteWorld.new(announcement.split()[-1]), Narrated)
        finally:
            server.terminate()
            server.communicate()
    print(f"\n{episode.outcome} after {episode.steps} steps, over the wire")
    if not episode.solved:
        sys.exit(episode.details or episode.reason)


if __name__ == "__main__":
    main()
