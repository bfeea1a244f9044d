"""A whole university on loopback: 2,000 sessions at once, then 100,000 in a row."""

import resource
import time
from collections.abc import Iterator

import psutil

from benchmarks.table import Row, show
from tests.rsp.load import crowd, procession
from tests.rsp.programs import example, worldstep_server

AT_ONCE = 2_000
IN_A_ROW = 100_000
WARM_UP = 10_000


def measure() -> Iterator[Row]:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 10_000), most))
    # Lifted, so that the one-off cost of loading Numba cannot be mistaken for growth.
    with worldstep_server(*example("rooms"), "--engine", "lifted") as server:
        process = psutil.Process(server.pid)
        procession(server.url, 10)
        before = process.memory_info().rss
        with crowd(server.url, AT_ONCE):
            each = (process.memory_info().rss - before) / AT_ONCE / 1000
        yield Row(f"{AT_ONCE:,} sessions at once, all solved", "kB a session", each, "allowed", 200, 200 / each, 1)
        procession(server.url, WARM_UP)
        memory, descriptors = settled(process)
        began = time.monotonic()
        procession(server.url, IN_A_ROW)
        yield Row(f"{IN_A_ROW:,} sessions in a row", "sessions/s", IN_A_ROW / (time.monotonic() - began))
        memory_after, descriptors_after = settled(process)
        yield Row(f"Memory gained over {IN_A_ROW:,} sessions", "kB", max(memory_after - memory, 0) / 1000)
        yield Row(f"Descriptors gained over {IN_A_ROW:,} sessions", "descriptors", descriptors_after - descriptors)


def settled(process: psutil.Process) -> tuple[int, int]:
    time.sleep(0.5)
    return process.memory_info().rss, process.num_fds()


if __name__ == "__main__":
    show(measure())
