"""The walks of `stepping` on probabilistic tasks, numeric ones, recursive derived predicates, and two cores.

python -m benchmarks.other_stepping [--each] [--sample SEED | --all]
"""

from collections.abc import Iterator
from statistics import geometric_mean

from benchmarks.stepping import (
    GROUND_PEERS,
    SAMPLED,
    Files,
    compare,
    corpus_tasks,
    fill_kernel_cache,
    fresh_seed,
    main,
    ours,
    sample,
)
from benchmarks.table import CORES, CORPUS, Row, pin


def two_cores() -> Iterator[Row]:
    folders = [CORPUS / "timed" / name for name in ("blocks", "depot", "gripper")]
    tasks: list[Files] = [(each / "domain.pddl", next(each.glob("p*.pddl"))) for each in folders]
    runs = {}
    for cores in (1, 2):
        pin(cores)
        runs[cores] = [ours.__wrapped__("rollouts,vector", files) for files in tasks]
    pin()
    for what, interface, target in (("Rollouts", "rollouts", 1.7), ("`PddlVectorEnv`", "vector", None)):
        one, two = (geometric_mean(run[interface]["steps_per_wall_s"] for run in runs[cores]) for cores in (1, 2))
        yield Row(f"{what} on two cores", "steps/s", two, "ours on one", one, two / one, target)


def measure(each: bool = False, seed: int | None = None, count: int | None = SAMPLED) -> Iterator[Row]:
    pin()
    fill_kernel_cache()
    seed = fresh_seed(seed)
    for family, label in (("ppddl", "Probabilistic"), ("numeric", "Numeric")):
        tasks = sample(corpus_tasks(family, "small", seed), ("plado",), count)
        for engine in ("lifted", "ground"):
            rates = [(files, ours("lifted,ground", files)[engine]) for files in tasks]
            yield from compare(f"{label}, {engine}", rates, ("plado",), (3, 3), each)
    tasks = [files for files in corpus_tasks("classical", "medium", seed) if files[0].parent.name.startswith("psr")]
    for what, interface in (("`Simulation`, ground", "ground"), ("rollouts", "rollouts")):
        rates = [(files, ours("ground,rollouts", files)[interface]) for files in tasks]
        yield from compare(f"Recursive rules, {what}", rates, GROUND_PEERS, (None, None), each)
    if len(CORES) > 1:
        yield from two_cores()


if __name__ == "__main__":
    main(measure, __doc__)
