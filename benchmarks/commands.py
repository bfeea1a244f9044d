"""Each command as a whole process, on a tiny input, a usual one and one ten times larger."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from benchmarks.table import Row, pin, show, within

PROGRAM = Path(sys.executable).with_name("worldstep")
RUNS = 5
SIDES = {"tiny": 2, "usual": 20, "large": 64}


def timed(folder: Path, *arguments: object, typed: str = os.devnull) -> tuple[float, float]:
    """The median wall time, and the peak of memory in megabytes."""
    times = []
    for _ in range(RUNS):
        with (folder / typed).open() as keys:
            began = time.perf_counter()
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            process = subprocess.Popen([PROGRAM, *map(str, arguments)], cwd=folder, stdin=keys, **quiet)
            _, status, usage = os.wait4(process.pid, 0)
        times.append(time.perf_counter() - began)
        process.returncode = os.waitstatus_to_exitcode(status)
        assert process.returncode in (0, 1), arguments
    return statistics.median(times), usage.ru_maxrss / 1024


def write_grid(folder: Path, side: int) -> None:
    """A square of rooms, and a plan that snakes through all of them with the mug."""
    path = [f"r{y}-{side - 1 - x if y % 2 else x}" for y in range(side) for x in range(side)]
    rooms = set(path)
    steps = [(f"r{y}-{x}", f"r{y + dy}-{x + 1 - dy}") for y in range(side) for x in range(side) for dy in (0, 1)]
    doors = " ".join(f"(door {a} {b}) (door {b} {a})" for a, b in steps if b in rooms)
    (folder / "grid.pddl").write_text(
        f"(define (problem grid) (:domain rooms) (:objects mug {' '.join(path)})\n"
        f"(:init (robot-in {path[0]}) (holding mug) {doors}) (:goal (lies-in mug {path[-1]})))"
    )
    walks = [f"(walk {a} {b})\n" for a, b in pairwise(path)]
    (folder / "plan.txt").write_text("".join([*walks, f"(put mug {path[-1]})\n"]))


def measure() -> Iterator[Row]:
    pin()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        subprocess.run([PROGRAM, "examples"], cwd=folder, check=True, capture_output=True)
        yield within("`worldstep --help`", "s", timed(folder, "--help")[0], 0.15)
        seconds, megabytes = timed(folder, "run", "examples/rooms/domain.pddl", "examples/rooms/problem.pddl")
        yield within("`run`, small task", "s", seconds, 0.3)
        yield within("`run`, small task, peak", "MB", megabytes, 50)
        task = "examples/rooms/domain.pddl", "grid.pddl"
        for side in SIDES.values():
            write_grid(folder, side)
            for what, arguments in {
                "check": task,
                "validate": (*task, "plan.txt"),
                "run --agent planner --trace": (f"{side}.jsonl", *task),
                "replay": (f"{side}.jsonl",),
                "play": task,
            }.items():
                seconds, _ = timed(folder, *what.split(), *arguments, typed="plan.txt")
                yield Row(f"`{what}`, {side * side:,} rooms", "s", seconds)
        yield Row("`render`, the example scene", "s", timed(folder, "render", "examples/scene/scene.json")[0])


if __name__ == "__main__":
    show(measure())
