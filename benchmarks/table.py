"""What the benchmarks share: a row of results, the peers' interpreter, and pinning."""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from itertools import tee
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
CORPUS = SHARED / "corpus"
CORES = sorted(os.sched_getaffinity(0))


class Row(NamedTuple):
    """`ratio` is how many times better we are than the peer. `target` is the least that it should be."""

    what: str
    unit: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    ratio: float | None = None
    target: float | None = None


def within(what: str, unit: str, ours: float, allowed: float) -> Row:
    """A figure whose target is a fixed bound."""
    return Row(what, unit, ours, "allowed", allowed, allowed / ours, 1)


def corpus_records() -> list[dict]:
    return [json.loads(line) for line in (CORPUS / "tasks.jsonl").read_text().splitlines()]


def peers_python() -> str:
    return os.environ.get("WORLDSTEP_PEERS_PYTHON") or sys.exit("set WORLDSTEP_PEERS_PYTHON, or use `make bench`")


def pin(cores: int = 1) -> None:
    """Keeps this process, and the children that it starts from now on, on the same cores."""
    os.sched_setaffinity(0, CORES[-cores:])


def run_json(*command: object, timeout: float = 120) -> dict | None:
    """The last line that a command prints, as JSON, or None if it fails or takes too long."""
    try:
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=timeout, cwd=ROOT)
    except subprocess.TimeoutExpired:
        return None
    return json.loads(done.stdout.splitlines()[-1]) if done.returncode == 0 else None


def figure(value: float | None) -> str:
    if value is None:
        return ""
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 100 else f"{value:.3g}"


def markdown(rows: Iterable[Row]) -> Iterator[str]:
    yield "| What | Unit | worldstep | Beside | Its figure | Times better | Target |"
    yield "|---|---|--:|---|--:|--:|--:|"
    for row in rows:
        missed = " (missed)" if row.target and row.ratio is not None and row.ratio < row.target else ""
        cells = (row.what, row.unit, figure(row.ours), row.peer, figure(row.theirs), figure(row.ratio))
        yield f"| {' | '.join(cells)} | {figure(row.target)}{missed} |"


def show(rows: Iterable[Row]) -> list[Row]:
    """Prints a table, a row at a time."""
    printed, kept = tee(rows)
    for line in markdown(printed):
        print(line, flush=True)
    return list(kept)
