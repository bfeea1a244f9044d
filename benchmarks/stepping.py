"""Random walks through each of our interfaces, beside the other PDDL simulators, on one core.

python -m benchmarks.stepping [--each] [--sample SEED | --all] [--size small|medium|large]
"""

import argparse
import random
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from statistics import geometric_mean

from benchmarks.table import CORPUS, SHARED, Row, corpus_records, peers_python, pin, run_json, show

SECONDS = 0.2
SAMPLED = 10
PEER_SECONDS = 10  # a peer that needs longer, loading included, does not count on that task
LIFTED_PEERS = ("plado", "mimir-lifted", "tyr-lifted")
GROUND_PEERS = ("mimir-grounded", "tyr-grounded")
INTERFACES = "ground,rollouts,world,env,vector,lifted"

Files = tuple[Path, Path]


@cache
def ours(interfaces: str, files: Files) -> dict:
    return run_json(sys.executable, "-m", "benchmarks.walker", interfaces, *files, SECONDS) or sys.exit(
        f"{files} failed"
    )


@cache
def theirs(engine: str, files: Files) -> dict | None:
    result = run_json(peers_python(), SHARED / "peers/walk.py", engine, *files, SECONDS, timeout=PEER_SECONDS)
    return result if result and result["steps_per_s"] else None


def results(engines: tuple[str, ...], files: Files) -> list[tuple[str, dict]]:
    return [(engine, result) for engine in engines if (result := theirs(engine, files))]


def fresh_seed(seed: int | None) -> int:
    """Tasks are drawn afresh in each run, so that nothing is tuned to them."""
    if seed is None:
        seed = random.randrange(10_000)
        print(f"drawing tasks as with --sample {seed}", file=sys.stderr)
    return seed


def corpus_tasks(family: str, size: str, seed: int) -> list[Files]:
    """One task from each domain, shuffled."""
    chosen = {Path(t["domain"]).parent: t for t in corpus_records() if (t["family"], t["size"]) == (family, size)}
    files = [(CORPUS / task["domain"], CORPUS / task["problem"]) for task in chosen.values()]
    random.Random(seed).shuffle(files)
    return files


def sample(tasks: list[Files], engines: tuple[str, ...], count: int | None) -> list[Files]:
    """The first tasks that a peer can run."""
    return list(islice((files for files in tasks if results(engines, files)), count))


def summarised(what: str, rows: list[Row], peer: str, target: float | None, each: bool) -> Iterator[Row]:
    """The geometric mean of rows that are named for their tasks, and the worst of them."""
    if each:
        yield from (row._replace(what=f"{what}: {row.what}") for row in rows)
    rate, other = geometric_mean(row.ours for row in rows), geometric_mean(row.theirs for row in rows)
    yield Row(f"{what}, mean of {len(rows)} tasks", rows[0].unit, rate, peer, other, rate / other, target)
    worst = min(rows, key=lambda row: row.ratio)
    yield worst._replace(what=f"{what}, worst task: {worst.what}")


def compare(
    what: str, rates: Iterable[tuple[Files, dict | None]], engines: tuple[str, ...], targets: tuple, each: bool
) -> Iterator[Row]:
    """Against the best peer for each task. `targets` are for the geometric mean and for the worst task."""
    rows = []
    for files, own in rates:
        if own and (found := results(engines, files)):
            engine, best = max(found, key=lambda pair: pair[1]["steps_per_s"])
            rate, peer = own["steps_per_s"], best["steps_per_s"]
            rows.append(Row(files[0].parent.name, "steps/s", rate, engine, peer, rate / peer, targets[1]))
    name = engines[0] if len(engines) == 1 else "best of " + ", ".join(engines)
    yield from summarised(what, rows, name, targets[0], each) if rows else ()


def grounding(tasks: list[Files], each: bool) -> Iterator[Row]:
    """From the files to the first listing, imports included, against 3 times the faster peer's time plus a second."""
    rows = []
    for files in tasks:
        engine, best = min(results(GROUND_PEERS, files), key=lambda found: found[1]["load_s"])
        seconds, allowed = ours(INTERFACES, files)["ground"]["load_s"], 3 * best["load_s"] + 1
        what = f"Load and ground{'' if each else ', worst task'}: {files[0].parent.name}"
        rows.append(Row(what, "s", seconds, f"3 x {engine} + 1 s", allowed, allowed / seconds, 1))
    yield from rows if each else [min(rows, key=lambda row: row.ratio)]


def fill_kernel_cache() -> None:
    blocks = CORPUS / "timed/blocks"
    run_json(
        sys.executable,
        "-m",
        "benchmarks.walker",
        INTERFACES,
        blocks / "domain.pddl",
        *blocks.glob("prob*"),
        0.01,
        timeout=600,
    )


def measure(
    each: bool = False, seed: int | None = None, count: int | None = SAMPLED, size: str = "medium"
) -> Iterator[Row]:
    pin()
    fill_kernel_cache()
    tasks = sample(corpus_tasks("classical", size, fresh_seed(seed)), GROUND_PEERS, count)
    for what, interface, peers, targets in (
        ("`Simulation`, ground", "ground", GROUND_PEERS, (4, 1)),
        ("`PddlVectorEnv`, 256 environments", "vector", GROUND_PEERS, (15, None)),
        ("Rollouts in the kernel", "rollouts", GROUND_PEERS, (40, None)),
        ("`PddlEnv`", "env", GROUND_PEERS, (2, 0.8)),
        ("`PddlWorld`", "world", GROUND_PEERS, (2, 0.8)),
        ("`Simulation`, lifted", "lifted", LIFTED_PEERS, (6, None)),
    ):
        yield from compare(what, [(f, ours(INTERFACES, f).get(interface)) for f in tasks], peers, targets, each)
    yield from grounding(tasks, each)


def main(measure: Callable[..., Iterator[Row]], description: str | None, has_sizes: bool = False) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--each", action="store_true", help="a row for each task")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--sample", type=int, metavar="SEED", help="draws the same corpus tasks as an earlier run")
    choice.add_argument("--all", action="store_true", help=f"a task from every domain, in place of {SAMPLED}")
    if has_sizes:
        parser.add_argument("--size", choices=("small", "medium", "large"), default="medium", help="of the problems")
    options = vars(parser.parse_args())
    show(measure(options.pop("each"), options.pop("sample"), None if options.pop("all") else SAMPLED, **options))


if __name__ == "__main__":
    main(measure, __doc__, has_sizes=True)
