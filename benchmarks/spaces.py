"""Searching with `successors`, `expand` and `state_space`, beside Mimir and plado, on one core.

python -m benchmarks.spaces [--each] [--sample SEED | --all]
"""

import resource
import sys
import time
from collections.abc import Callable, Iterator
from itertools import islice, pairwise

import worldstep
from benchmarks.stepping import PEER_SECONDS, SAMPLED, corpus_tasks, fresh_seed, main, summarised
from benchmarks.table import CORPUS, ROOT, SHARED, Row, peers_python, pin, run_json, within

SECONDS = 0.15
# Mimir's script expands all of a space, twice, and one that is too small only times the setting up.
FEWEST_STATES, MOST_STATES, MOST_ACTIONS = 100, 50_000, 20_000
MOST_RANDOM_STATES = 2_000
# No number of blocks has ten million states, so the memory of the nearest is scaled.
BLOCKS, BLOCK_STATES, TEN_MILLION = 9, 8_145_730, 10_000_000


def by_successors(simulation: worldstep.Simulation, most: int) -> int:
    """Gives the number of states expanded, stopping once over `most` are known."""
    simulation.reset(0)
    queue = [simulation.state()]
    seen = set(queue)
    for expanded, state in enumerate(queue, 1):
        simulation.set_state(state)
        simulation.solved  # noqa: B018
        for action in simulation.applicable():
            for outcome in simulation.successors(action):
                if (successor := outcome.state) not in seen:
                    seen.add(successor)
                    queue.append(successor)
        if len(queue) > most:
            return expanded
    return len(queue)


def by_expand(simulation: worldstep.Simulation, most: int) -> int:
    simulation.reset(0)
    queue = [simulation.state()]
    seen = set(queue)
    for expanded, state in enumerate(queue, 1):
        simulation.set_state(state)
        simulation.solved  # noqa: B018
        for _, outcome in simulation.expand():
            if (successor := outcome.state) not in seen:
                seen.add(successor)
                queue.append(successor)
        if len(queue) > most:
            return expanded
    return len(queue)


def whole_space(task: worldstep.Task) -> int:
    """With the distances, since Mimir's sampler works those out too."""
    return len(task.state_space().steps_to_goal)


def rate(search: Callable[..., int], *arguments: object) -> float:
    began, states = time.process_time(), 0
    while time.process_time() - began < SECONDS:
        states += search(*arguments)
    return states / (time.process_time() - began)


def beside_mimir(seed: int) -> Iterator[tuple[str, worldstep.Task, dict]]:
    for files in corpus_tasks("classical", "small", seed):
        task = worldstep.load(*files, limits=worldstep.Limits(states=MOST_STATES, ground_actions=MOST_ACTIONS))
        try:
            space = task.state_space()
        except worldstep.LimitError:
            continue
        if len(space) >= FEWEST_STATES and (
            peer := run_json(peers_python(), SHARED / "peers/space.py", *files, timeout=PEER_SECONDS)
        ):
            if (len(space), space.steps_to_goal[0]) != (peer["states"], peer["distance"]):
                sys.exit(f"{files[1]}: {len(space)} states and {space.steps_to_goal[0]} steps, but Mimir has {peer}")
            yield files[0].parent.name, task, peer


def beside_plado(seed: int) -> Iterator[tuple[str, worldstep.Task, dict]]:
    for files in corpus_tasks("ppddl", "small", seed):
        script = ROOT / "benchmarks/plado_searcher.py"
        if peer := run_json(peers_python(), script, *files, MOST_RANDOM_STATES, SECONDS, timeout=PEER_SECONDS):
            yield files[0].parent.name, worldstep.load(*files), peer


def row(name: str, ours: float, peer: str, theirs: float) -> Row:
    return Row(name, "states/s", ours, peer, theirs, ours / theirs)


def blocks_world() -> None:
    """Prints the peak of memory, in a process of its own."""
    names = [f"b{n}" for n in range(BLOCKS)]
    start = " ".join(f"(clear {name}) (ontable {name})" for name in names)
    tower = " ".join(f"(on {upper} {lower})" for upper, lower in pairwise(names))
    sections = f"(:objects {' '.join(names)}) (:init (handempty) {start}) (:goal (and {tower}))"
    problem = f"(define (problem p) (:domain blocks) {sections})"
    task = worldstep.parse((CORPUS / "timed/blocks/domain.pddl").read_text(), problem)
    task.grounding.require()
    began = time.process_time()
    space = task.state_space(progress=False)
    columns = space.steps_to_goal, space.sources, space.probabilities, space.costs
    assert (len(space), columns[0][0]) == (BLOCK_STATES, 2 * (BLOCKS - 1))
    print([time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024])


def measure(each: bool = False, seed: int | None = None, count: int | None = SAMPLED) -> Iterator[Row]:
    pin()
    seed = fresh_seed(seed)
    loops, expands, spaces = [], [], []
    for name, task, peer in islice(beside_mimir(seed), count):
        simulation = task.simulation(engine="ground")
        loops.append(row(name, rate(by_successors, simulation, MOST_STATES), "mimir-grounded", peer["loop_per_s"]))
        expands.append(row(name, rate(by_expand, simulation, MOST_STATES), "mimir-grounded", peer["loop_per_s"]))
        spaces.append(row(name, rate(whole_space, task), "Mimir's sampler", peer["sampler_per_s"]))
    yield from summarised("Breadth-first search by `successors`", loops, "mimir-grounded", 2, each)
    yield from summarised("Breadth-first search by `expand`", expands, "mimir-grounded", 2, each)
    yield from summarised("`state_space`", spaces, "Mimir's sampler", 8, each)
    loops, expands = [], []
    for name, task, peer in islice(beside_plado(seed), count):
        simulation = task.simulation(engine="ground")
        loops.append(row(name, rate(by_successors, simulation, MOST_RANDOM_STATES), "plado", peer["states_per_s"]))
        expands.append(row(name, rate(by_expand, simulation, MOST_RANDOM_STATES), "plado", peer["states_per_s"]))
    yield from summarised("Probabilistic search by `successors`", loops, "plado", 10, each)
    yield from summarised("Probabilistic search by `expand`", expands, "plado", 10, each)
    seconds, megabytes = run_json(sys.executable, "-c", "import benchmarks.spaces as s; s.blocks_world()", timeout=600)
    yield Row("`state_space` of nine blocks: 8.1 million states", "s", seconds)
    yield within("The same, peak, scaled to ten million states", "MB", megabytes * TEN_MILLION / BLOCK_STATES, 2048)


if __name__ == "__main__":
    main(measure, __doc__)
