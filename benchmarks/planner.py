"""The `planner` agent, without Fast Downward, against pyperplan's greedy best-first search with hFF.

Each gets 10 s of CPU a task, as a whole process. Ours also plays its plan in the world, which checks it.
`--all` runs the corpus's small and medium classical tasks. The default sample is every twelfth of them, and the domains
in which pyperplan solves anything: it reads neither ADL nor action costs.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from benchmarks.table import CORPUS, Row, corpus_records, peers_python, show
from worldstep import PddlWorld, load
from worldstep.agents.loading import warm_up
from worldstep.agents.planner import Planner
from worldstep.evaluation.episode import run_episode

SECONDS = 10
SAMPLE_STEP = 12
PYPERPLAN_DOMAINS = (
    *("airport", "blocks", "depot", "gripper", "logistics00", "logistics98", "movie", "mystery"),
    *("openstacks-strips", "rovers", "storage", "tpp", "trucks-strips", "zenotravel"),
)

# Under a CPU limit, `process_time` moves only in whole ticks, which is as long as a small task takes.
PYPERPLAN = """
import json, sys, time
from pyperplan.planner import HEURISTICS, SEARCHES, search_plan
start = time.thread_time()
plan = search_plan(*sys.argv[1:], SEARCHES["gbf"], HEURISTICS["hff"])
print(json.dumps({"outcome": "unsolved" if plan is None else "solved", "seconds": time.thread_time() - start}))
"""
OURS = """
import json, sys, time
from worldstep import PddlWorld, load
from worldstep.agents.planner import Planner
import worldstep.agents.planning.grounded
from worldstep.evaluation.episode import run_episode
start = time.thread_time()
episode = run_episode(PddlWorld.new(load(*sys.argv[1:])), Planner(downward=False))
print(json.dumps({"outcome": episode.outcome, "seconds": time.thread_time() - start}))
"""


class Timing(NamedTuple):
    process: float
    work: float  # after the imports; loading Numba, which only a long search does, counts as work


def finish(command: list) -> tuple[int, bytes, resource.struct_rusage]:
    """A command's status, output and use of resources, within the time allowed."""
    child = subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS)),
    )
    with child.stdout:
        output = child.stdout.read()
    _, child.returncode, usage = os.wait4(child.pid, 0)
    return child.returncode, output, usage


def attempt(python: str, script: str, task: dict) -> Timing | None:
    """None unless the task is solved in time."""
    status, output, usage = finish([python, "-c", script, CORPUS / task["domain"], CORPUS / task["problem"]])
    if status or (result := json.loads(output))["outcome"] != "solved":
        return None
    return Timing(usage.ru_utime + usage.ru_stime, result["seconds"])


def pyperplan_timings(tasks: list[dict], kept: Path | None) -> list[Timing | None]:
    known = json.loads(kept.read_text()) if kept and kept.exists() else {}
    for task in tasks:
        if task["problem"] not in known:
            known[task["problem"]] = attempt(peers_python(), PYPERPLAN, task)
            if kept:
                kept.write_text(json.dumps(known))
    return [known[task["problem"]] and Timing(*known[task["problem"]]) for task in tasks]


def classical_tasks() -> list[dict]:
    chosen = [task for task in corpus_records() if task["family"] == "classical" and task["size"] != "large"]
    return sorted(chosen, key=lambda task: task["size"])


def measure(every: bool = False, kept: Path | None = None) -> Iterator[Row]:
    yield from whole_run()
    warm_up("planner")
    yield from against_pyperplan(every, kept)
    yield on_pddlsim_tasks(seeds=9 if every else 3)


def whole_run() -> Iterator[Row]:
    """Comes before Numba is loaded here, as a child's peak memory starts from its parent's."""
    rooms = files("worldstep") / "examples" / "rooms"
    command = [sys.executable, "-m", "worldstep", "run", rooms / "domain.pddl", rooms / "problem.pddl"]
    usages = [finish([*command, "--agent", "planner"])[2] for _ in range(5)]
    seconds, megabytes = min(usage.ru_utime + usage.ru_stime for usage in usages), usages[0].ru_maxrss / 1024
    what = "`worldstep run --agent planner` on a small task, whole process"
    yield Row(what, "CPU s", seconds, "allowed", 0.3, 0.3 / seconds, 1)
    yield Row(what, "MB", megabytes, "allowed", 50, 50 / megabytes, 1)


def on_pddlsim_tasks(seeds: int) -> Row:
    entries, solved = [task for task in corpus_records() if task["family"] == "pddlsim"], 0
    for entry in entries:
        task = load(CORPUS / entry["domain"], CORPUS / entry["problem"])
        episodes = [run_episode(PddlWorld.new(task, n), Planner(downward=False), agent_seed=n) for n in range(seeds)]
        if failures := [episode.outcome for episode in episodes if not episode.solved]:
            print(entry["problem"], *failures, file=sys.stderr)
        solved += 2 * len(failures) < seeds
    what = f"planner: pddlsim tasks solved on most of {seeds} seeds"
    return Row(what, "tasks", solved, "all of them", len(entries), solved / len(entries), 1)


def against_pyperplan(every: bool, kept: Path | None) -> Iterator[Row]:
    tasks = [
        task
        for index, task in enumerate(classical_tasks())
        if every or index % SAMPLE_STEP == 0 or task["problem"].split("/")[1] in PYPERPLAN_DOMAINS
    ]
    theirs = pyperplan_timings(tasks, kept)
    ours = [attempt(sys.executable, OURS, task) for task in tasks]
    for task, *timings in zip(tasks, ours, theirs, strict=True):
        cells = (f"{timing.process:6.2f} ({timing.work:6.3f})" if timing else f"{'-':^15}" for timing in timings)
        print(*cells, task["size"], task["problem"], file=sys.stderr)

    solved, rival = (sum(timing is not None for timing in side) for side in (ours, theirs))
    what = f"planner: solved of {len(tasks)} small and medium classical tasks, {SECONDS} s each"
    yield Row(what, "tasks", solved, "pyperplan", rival, solved / rival, 1)
    small = [timing is not None for task, timing in zip(tasks, ours, strict=True) if task["size"] == "small"]
    share = 100 * sum(small) / len(small)
    yield Row(f"planner: share solved of the {len(small)} small ones", "%", share, "required", 80, share / 80, 1)

    both = [pair for pair in zip(ours, theirs, strict=True) if all(pair)]
    for label, combine, part, target in (
        ("whole processes, total", sum, "process", 2),
        ("whole processes, geometric mean", geometric_mean, "process", None),
        ("after start-up, geometric mean", geometric_mean, "work", None),
    ):
        mine, other = (combine([getattr(timing, part) for timing in side]) for side in zip(*both, strict=True))
        what = f"planner: time on the {len(both)} that both solve ({label})"
        yield Row(what, "CPU s", mine, "pyperplan", other, other / mine, target)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="run every task, not the sample")
    parser.add_argument("--keep", type=Path, metavar="FILE", help="keep pyperplan's timings here between runs")
    options = parser.parse_args()
    show(measure(options.all, options.keep))
