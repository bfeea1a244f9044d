"""What each public call of `Simulation` and `State` costs, by geometric mean over corpus tasks, on both engines.

python -m benchmarks.calls [--each] [--sample SEED | --all]
"""

import copy
import pickle
import random
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from statistics import geometric_mean

import worldstep
from benchmarks.stepping import SAMPLED, corpus_tasks, fresh_seed, main
from benchmarks.table import Row, pin

SECONDS = 0.02
WALK = 10
MOST_ACTIONS = 30_000

# Each is run on a simulation `sim` that is in `state`, where `action` is listed. Those that leave it go back first.
CALLS = (
    "sim.applicable()",
    "list(sim.applicable())",
    "sim.facts()",
    "sim.true_facts()",
    "sim.solved",
    "sim.goals()",
    "sim.false_goal_conditions()",
    "sim.cost, sim.reward, sim.steps, sim.failed",
    "sim.metric",
    "sim.state()",
    "hash(sim.state())",
    "sim.snapshot()",
    "sim.successors(action)",
    "sim.expand()",
    "sim.fork(1)",
    "copy.copy(sim)",
    "sim.rollouts(1, 10)",
    "pickle.dumps(state)",
    "pickle.loads(pickled) in seen",
    "sim.restore(snapshot)",
    "sim.set_state(state); sim.step(action)",
    "sim.set_state(state); sim.step(text)",
    "sim.set_state(state); sim.step_report(action)",
    "sim.reset()",
    "task.simulation(0, engine)",
    "task.simulation(0, engine, facts=facts)",
)


def tasks(seed: int) -> Iterator[tuple[str, worldstep.Task]]:
    for files in corpus_tasks("classical", "medium", seed):
        task = worldstep.load(*files, limits=worldstep.Limits(ground_actions=MOST_ACTIONS))
        try:
            task.simulation(engine="ground")
        except worldstep.LimitError:
            continue
        yield files[0].parent.name, task


def setting(task: worldstep.Task, engine: str) -> dict:
    """The names that the calls use, a few steps into an episode."""
    sim, choose = task.simulation(0, engine), random.Random(0).choice
    for _ in range(WALK):
        state, action = sim.state(), choose(sim.applicable())
        sim.step(action)
        if not sim.applicable():
            break
    sim.set_state(state)
    names = {"task": task, "engine": engine, "sim": sim, "state": state, "action": action, "text": str(action)}
    saved = {"snapshot": sim.snapshot(), "facts": sim.facts(), "pickled": pickle.dumps(state), "seen": {state}}
    return {**names, **saved, "copy": copy, "pickle": pickle}


def microseconds(call: str, names: dict) -> float:
    exec(f"def repeat(count):\n    for _ in range(count): {call}", names)
    names["repeat"](1)
    began, done = time.process_time(), 0
    while time.process_time() - began < SECONDS:
        names["repeat"](done + 1)
        done += done + 1
    return (time.process_time() - began) / done * 1e6


def measure(each: bool = False, seed: int | None = None, count: int | None = SAMPLED) -> Iterator[Row]:
    pin()
    timings = defaultdict(list)
    for name, task in islice(tasks(fresh_seed(seed)), count):
        settings = setting(task, "ground"), setting(task, "lifted")
        for call in CALLS:
            timings[call].append(pair := [microseconds(call, names) for names in settings])
            if each:
                yield Row(f"`{call}`, ground: {name}", "µs", pair[0], "ours, lifted", pair[1])
    for call, pairs in timings.items():
        ground, lifted = map(geometric_mean, zip(*pairs, strict=True))
        yield Row(f"`{call}`, ground", "µs", ground, "ours, lifted", lifted)


if __name__ == "__main__":
    main(measure, __doc__)
