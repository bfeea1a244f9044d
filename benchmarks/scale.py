"""How time and memory grow: the slowest start, a million ground actions, long runs, and wide random effects."""

import multiprocessing
import resource
import time
from collections.abc import Callable, Iterator

import psutil

import worldstep
from benchmarks import walker
from benchmarks.table import CORPUS, Row, corpus_records, pin, show, within

MB = 1 << 20

TOWERS = """
(define (domain towers) (:predicates (on ?a ?b) (clear ?a) (down ?a) (held ?a) (free))
  (:action lift :parameters (?a) :precondition (and (clear ?a) (down ?a) (free))
    :effect (and (held ?a) (not (clear ?a)) (not (down ?a)) (not (free))))
  (:action stack :parameters (?a ?b) :precondition (and (held ?a) (clear ?b))
    :effect (and (on ?a ?b) (clear ?a) (free) (not (held ?a)) (not (clear ?b))))
  (:action unstack :parameters (?a ?b) :precondition (and (on ?a ?b) (clear ?a) (free))
    :effect (and (held ?a) (clear ?b) (not (on ?a ?b)) (not (clear ?a)) (not (free)))))
"""
LAMPS = """
(define (domain lamps) (:predicates (lit ?a))
  (:action wait :effect (forall (?a) (probabilistic 0.5 (lit ?a) 0.5 (not (lit ?a))))))
"""


def apart(function: Callable, *arguments: object) -> tuple:
    """Calls a function in a process of its own, so that its peak of memory is its own."""
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(function, arguments)


def used() -> tuple[float, float]:
    return time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def generated(domain: str, count: int, facts: str = "") -> worldstep.Task:
    names = [f"o{n}" for n in range(count)]
    init = " ".join(facts.format(name) for name in names)
    return worldstep.parse(domain, f"(define (problem p) (:domain d) (:objects {' '.join(names)}) (:init {init}))")


def first_listing(record: dict) -> tuple[float, float]:
    worldstep.load(
        CORPUS / record["domain"], CORPUS / record["problem"], name=record.get("name")
    ).simulation().applicable()
    return used()


def ground_towers(blocks: int) -> tuple[float, float]:
    try:
        generated(TOWERS, blocks, "(clear {0}) (down {0}) (free)").simulation(engine="ground").applicable()
    except worldstep.LimitError:
        assert 2 * blocks**2 > worldstep.Limits().ground_actions
    return used()


def growth(interface: str, steps: int) -> float:
    """Megabytes gained over a long run, after its first twentieth."""
    task = worldstep.load(CORPUS / "timed/rovers/domain.pddl", CORPUS / "timed/rovers/p20.pddl")
    walk, sizes = walker.INTERFACES[interface](task), []
    for share in (steps // 20, steps):
        while share > 0:
            share -= walk(256)
        sizes.append(psutil.Process().memory_info().rss / MB)
    return sizes[1] - sizes[0]


def effect_time(engine: str, count: int) -> float:
    simulation, wait = generated(LAMPS, count).simulation(engine=engine), worldstep.Action("wait")
    for _ in range(10):
        simulation.step(wait)
    began, steps = time.process_time(), 300_000 // count
    for _ in range(steps):
        simulation.step(wait)
    return (time.process_time() - began) / steps / count * 1e9


def measure() -> Iterator[Row]:
    pin()
    worldstep.parse(LAMPS, "(define (problem p) (:domain lamps))")  # imports, which each child then has
    starts = [apart(first_listing, record) for record in corpus_records()]
    yield within(f"To the first listing, slowest of {len(starts)} tasks", "s", max(starts)[0], 10)
    yield within(f"To the first listing, largest of {len(starts)} tasks", "MB", max(mb for _, mb in starts), 1024)
    apart(ground_towers, 2)  # fills Numba's cache
    seconds, megabytes = apart(ground_towers, 707)
    yield Row("Grounding a million actions", "s", seconds)
    yield within("Grounding a million actions, peak", "MB", megabytes, 1024)
    yield Row("Refusing to ground 200 million actions", "s", apart(ground_towers, 10_000)[0])
    yield Row("`Simulation`, memory gained over 20 million steps", "MB", apart(growth, "ground", 20_000_000))
    yield Row("`PddlVectorEnv`, memory gained over 100 million steps", "MB", apart(growth, "vector", 100_000_000))
    for engine in ("lifted", "ground"):
        for count in (100, 10_000):
            yield Row(
                f"A step of {count:,} independent draws, {engine}", "ns a draw", apart(effect_time, engine, count)
            )


if __name__ == "__main__":
    show(measure())
