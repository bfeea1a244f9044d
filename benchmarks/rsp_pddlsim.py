"""Perceive + list + perform over TCP: one raw-socket client against our server and PDDLSIM's, all on one core."""

from collections.abc import Iterator
from statistics import geometric_mean

from benchmarks.rsp_clients import rate, raw_walk
from benchmarks.table import CORPUS, Row, peers_python, pin, show
from tests.rsp.programs import pddlsim_server, worldstep_server

SECONDS = 2.0


def measure() -> Iterator[Row]:
    peers_python()
    pin()
    rows = []
    for folder in sorted((CORPUS / "timed").iterdir()):
        files = folder / "domain.pddl", next(path for path in folder.glob("*.pddl") if path.stem != "domain")
        with worldstep_server(*files) as server:
            ours = rate(raw_walk(server.url), server.pid, SECONDS)
        what = f"RSP over TCP, perceive + list + perform: {folder.name}"
        try:
            with pddlsim_server(*files) as server:
                theirs = rate(raw_walk(server.url), server.pid, SECONDS)
        except (AssertionError, RuntimeError, TimeoutError):
            yield Row(what, "steps/s", ours, "pddlsim cannot run it")
            continue
        rows.append(Row(what, "steps/s", ours, "pddlsim", theirs, ours / theirs, 25))
        yield rows[-1]
    ours, theirs = (geometric_mean(getattr(row, side) for row in rows) for side in ("ours", "theirs"))
    yield Row("RSP over TCP: geometric mean", "steps/s", ours, "pddlsim", theirs, ours / theirs, 50)


if __name__ == "__main__":
    show(measure())
