"""Reading and checking PDDL: beside the peers' parsers on real tasks, and by size up to a million initial facts."""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.table import CORPUS, Row, peers_python, pin, run_json, show

SCRIPT = Path(__file__).with_name("reading_once.py")
PEERS = ("plado", "tyr", "mimir")
TASKS = {
    "a small task": ("classical/blocks/domain.pddl", "classical/blocks/probBLOCKS-4-1.pddl"),
    "a 1.4 MB domain": ("classical/airport/p50-domain.pddl", "classical/airport/p50-airport5MUC-p15.pddl"),
    "6,700 actions": ("classical/trucks-strips/domain_p14.pddl", "classical/trucks-strips/p14.pddl"),
    "a 1.3 MB problem": ("htg/rovers-large-simple/domain.pddl", "htg/rovers-large-simple/p-r1-w2500-o1-1-g4.pddl"),
}
ROADS = """(define (domain roads) (:requirements :typing) (:types town)
  (:predicates (at ?t - town) (road ?a ?b - town))
  (:action drive :parameters (?a ?b - town)
    :precondition (and (at ?a) (road ?a ?b)) :effect (and (not (at ?a)) (at ?b))))
"""


def write_roads(folder: Path, facts: int) -> tuple[Path, Path]:
    """Ten roads leave each town."""
    towns = facts // 10
    domain, problem = folder / "domain.pddl", folder / "problem.pddl"
    domain.write_text(ROADS)
    with problem.open("w") as file:
        file.write("(define (problem tour) (:domain roads)\n(:objects ")
        file.writelines(f"town{town} " for town in range(towns))
        file.write("- town)\n(:init (at town0)\n")
        file.writelines(f"(road town{n // 10} town{(n // 10 + (n % 10 + 1) ** 2) % towns})\n" for n in range(facts))
        file.write(")\n(:goal (at town7)))\n")
    return domain, problem


def best_of(runs: int, python: str, reader: str, *paths: Path) -> dict | None:
    results = [run_json(python, SCRIPT, reader, *paths, timeout=60) for _ in range(runs)]
    return min(filter(None, results), key=lambda result: result["seconds"], default=None)


def beside_peers(what: str, *paths: Path) -> Row:
    ours = best_of(3, sys.executable, "worldstep", *paths)["seconds"] * 1000
    results = {peer: best_of(2, peers_python(), peer, *paths) for peer in PEERS}
    theirs, peer = min((result["seconds"] * 1000, peer) for peer, result in results.items() if result)
    return Row(f"Read {what}", "ms", ours, peer, theirs, theirs / ours)


def measure() -> Iterator[Row]:
    pin()
    for what, paths in TASKS.items():
        yield beside_peers(what, *(CORPUS / path for path in paths))
    with TemporaryDirectory() as folder:
        yield beside_peers("100,000 facts", *write_roads(Path(folder), 100_000))
        for facts in (10_000, 100_000, 1_000_000):
            paths = write_roads(Path(folder), facts)
            for reader, what in (("worldstep", "Read"), ("worldstep_to_first_listing", "Load and list")):
                result = best_of(1, sys.executable, reader, *paths)
                yield Row(f"{what}, {facts:,} facts: time", "µs a fact", result["seconds"] * 1e6 / facts)
                yield Row(f"{what}, {facts:,} facts: peak memory", "bytes a fact", result["megabytes"] * 2**20 / facts)


if __name__ == "__main__":
    show(measure())
