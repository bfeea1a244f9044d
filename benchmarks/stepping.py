"""Random walks through each of our interfaces, beside the other PDDL simulators, on one core.

python -m benchmarks.stepping [--each] [--sample SEED]
"""

import argparse
import random
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from statistics import geometric_mean

from benchmarks.table import CORES, CORPUS, SHARED, Row, corpus_records, peers_python, pin, run_json, show

SECONDS = 0.4
SAMPLED = 10
SMALL_TASK_ACTIONS = 5_000
LIFTED_PEERS = ("plado", "mimir-lifted", "tyr-lifted")
GROUND_PEERS = ("mimir-grounded", "tyr-grounded")

Files = tuple[Path, Path]


@cache
def ours(interface: str, files: Files) -> dict | None:
    return run_json(sys.executable, "-m", "benchmarks.walker", interface, *files, SECONDS)


@cache
def theirs(engine: str, files: Files) -> dict | None:
    result = run_json(peers_python(), SHARED / "peers/walk.py", engine, *files, SECONDS, timeout=30)
    return result if result and result["steps_per_s"] else None


def results(engines: tuple[str, ...], files: Files) -> list[tuple[str, dict]]:
    return [(engine, result) for engine in engines if (result := theirs(engine, files))]


def timed_tasks() -> list[Files]:
    folders = sorted((CORPUS / "timed").iterdir())
    return [(each / "domain.pddl", next(p for p in each.iterdir() if p.name != "domain.pddl")) for each in folders]


def corpus_tasks(family: str, size: str, seed: int) -> list[Files]:
    """One task from each domain, shuffled."""
    chosen = {Path(t["domain"]).parent: t for t in corpus_records() if (t["family"], t["size"]) == (family, size)}
    files = [(CORPUS / task["domain"], CORPUS / task["problem"]) for task in chosen.values()]
    random.Random(seed).shuffle(files)
    return files


def sample(tasks: list[Files], engines: tuple[str, ...], count: int) -> list[Files]:
    """The first tasks that a peer can run."""
    runnable = (files for files in tasks if results(engines, files))
    return [files for _, files in zip(range(count), runnable, strict=False)]


def compare(
    what: str, interface: str, engines: tuple[str, ...], tasks: list[Files], targets: tuple, each: bool
) -> Iterator[Row]:
    """Against the best peer for each task. `targets` are for the geometric mean and for the worst task."""
    rows = []
    for files in tasks:
        engine, best = max(results(engines, files), key=lambda found: found[1]["steps_per_s"])
        rate, peer = ours(interface, files)["steps_per_s"], best["steps_per_s"]
        rows.append(Row(f"{what}: {files[0].parent.name}", "steps/s", rate, engine, peer, rate / peer, targets[1]))
    if each:
        yield from rows
    rate, peer = geometric_mean(row.ours for row in rows), geometric_mean(row.theirs for row in rows)
    name = engines[0] if len(engines) == 1 else "best of " + ", ".join(engines)
    yield Row(f"{what}, mean of {len(rows)} tasks", "steps/s", rate, name, peer, rate / peer, targets[0])
    worst = min(rows, key=lambda row: row.ratio)
    yield worst._replace(what=worst.what.replace(": ", ", worst task: "))


def grounding(tasks: list[Files], each: bool) -> Iterator[Row]:
    """From the files to the first listing, imports included, against 3 times the faster peer's time plus a second."""
    rows = []
    for files in tasks:
        engine, best = min(results(GROUND_PEERS, files), key=lambda found: found[1]["load_s"])
        seconds, allowed = ours("ground", files)["load_s"], 3 * best["load_s"] + 1
        what = f"Load and ground{'' if each else ', worst task'}: {files[0].parent.name}"
        rows.append(Row(what, "s", seconds, f"3 x {engine} + 1 s", allowed, allowed / seconds, 1))
    yield from rows if each else [min(rows, key=lambda row: row.ratio)]


def two_cores(tasks: list[Files]) -> Iterator[Row]:
    for what, interface, target in (("Rollouts", "rollouts", 1.7), ("`PddlVectorEnv`", "vector", None)):
        rates = {}
        for cores in (1, 2):
            pin(cores)
            rates[cores] = geometric_mean(ours.__wrapped__(interface, files)["steps_per_wall_s"] for files in tasks)
        yield Row(f"{what} on two cores", "steps/s", rates[2], "ours on one", rates[1], rates[2] / rates[1], target)
    pin()


def measure(each: bool = False, seed: int = 0) -> Iterator[Row]:
    pin()
    timed = timed_tasks()
    for interface in ("rollouts", "vector"):
        ours.__wrapped__(interface, timed[0])  # fills Numba's cache
    yield from compare("`Simulation`, lifted", "lifted", LIFTED_PEERS, timed, (3, None), each)
    names = {domain.parent.name.split("-")[0] for domain, _ in timed}
    others = [f for f in corpus_tasks("classical", "medium", seed) if f[0].parent.name.split("-")[0] not in names]
    tasks = timed + sample(others, GROUND_PEERS, SAMPLED)
    yield from compare("`Simulation`, ground", "ground", GROUND_PEERS, tasks, (2, 1), each)
    small = [files for files in tasks if ours("ground", files)["ground_actions"] <= SMALL_TASK_ACTIONS]
    yield from compare("`PddlVectorEnv`, 256 environments", "vector", GROUND_PEERS, small, (5, None), each)
    yield from compare("Rollouts in the kernel", "rollouts", GROUND_PEERS, tasks, (15, None), each)
    yield from compare("`PddlEnv`", "env", GROUND_PEERS, timed, (None, None), each)
    yield from compare("`PddlWorld`", "world", GROUND_PEERS, timed, (None, None), each)
    yield from grounding(tasks, each)
    if len(CORES) > 1:
        yield from two_cores(timed)
    for family, label in (("ppddl", "Probabilistic"), ("numeric", "Numeric")):
        tasks = sample(corpus_tasks(family, "small", seed), ("plado",), SAMPLED)
        yield from compare(f"{label}, lifted", "lifted", ("plado",), tasks, (3, 3), each)
        yield from compare(f"{label}, ground", "ground", ("plado",), tasks, (3, 3), each)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--each", action="store_true", help="a row for each task")
    parser.add_argument("--sample", type=int, default=0, help="picks the corpus tasks")
    arguments = parser.parse_args()
    show(measure(arguments.each, arguments.sample))
