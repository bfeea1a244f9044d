"""What the protocol's benchmarks share: the raw client's random walk, and the clock."""

import itertools
import random
import time
from collections.abc import Callable, Iterator

import psutil

from tests.rsp.wire import LIST, PERCEIVE, Wire, message

HORIZON = 200


def raw_walk(url: str) -> Iterator[None]:
    """Yields after each perceive + list + perform, every reply decoded. It reconnects when an episode is over."""
    choose = random.Random(0).choice
    while True:
        with Wire(url, timeout=60) as wire:
            for _ in range(HORIZON):
                wire.ask(PERCEIVE)
                actions = wire.ask(LIST)["payload"]
                if not actions:
                    break
                reply = wire.ask(message("perform-grounded-action-request", choose(actions)))
                if reply["type"] == "error":
                    raise RuntimeError(reply["payload"]["reason"])
                yield
                if not reply["type"].endswith("-response"):
                    break


def cpu_clock(server_pid: int) -> Callable[[], float]:
    """The CPU seconds of both ends. On one core that is the time on the wall, less what other programs take."""
    server = psutil.Process(server_pid)
    return lambda: time.process_time() + sum(server.cpu_times()[:2])


def rate(steps: Iterator[None], server_pid: int, seconds: float = 1.0) -> float:
    """Steps a second, after the first."""
    clock = cpu_clock(server_pid)
    next(steps)
    began, count, batch = clock(), 0, 1
    while (spent := clock() - began) < seconds:
        count += sum(1 for _ in itertools.islice(steps, batch))
        batch = max(1, min(2 * batch, int(count / max(spent, 0.01) / 10)))
    return count / spent
