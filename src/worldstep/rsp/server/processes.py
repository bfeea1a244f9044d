"""Runs a server as a program: in one process or several, until a signal stops it."""

import asyncio
import gc
import os
import signal
import socket
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress

from worldstep.errors import UsageError
from worldstep.rsp.address import LOOPBACK, Address
from worldstep.rsp.server.listeners import Listener, bind
from worldstep.rsp.server.log import LOG
from worldstep.rsp.server.running import running
from worldstep.rsp.server.settings import Settings
from worldstep.rsp.server.tally import Tally

STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
SWITCH_SECONDS = 0.001  # how long a slow request's thread may keep the event loop waiting
RESTART_SECONDS = 1.0
INTERRUPTED = 130


def serve(
    listeners: Sequence[Listener],
    settings: Settings,
    workers: int,
    announce: Callable[[], None],
    finish: Callable[[], None] = lambda: None,
) -> None:
    """`announce` is called once signals are handled, and `finish` in each process that has served, as it ends."""
    _allow_descriptors()
    sys.setswitchinterval(SWITCH_SECONDS)
    gc.freeze()  # the tasks stay for good: collecting need not walk them, nor a worker copy their pages
    if workers == 1:
        stop = _StopRequest()
        announce()
        _work(listeners, settings, Tally(), 0, (), stop)
        finish()
    elif not hasattr(os, "fork"):
        raise UsageError("`--workers` needs a system that can fork, such as Linux or macOS")
    else:
        _supervise(listeners, settings, workers, announce, finish)


class _StopRequest:
    """Becomes readable at the first stop signal. A second Ctrl-C does not wait for slow requests."""

    def __init__(self) -> None:
        self.reader, self.writer = socket.socketpair()
        self._made = False
        # Python's own handler may wait until the process next wakes; this write wakes it.
        self.writer.setblocking(False)
        signal.set_wakeup_fd(self.writer.fileno())
        for number in STOP_SIGNALS:
            if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, self._handle)

    def _handle(self, number: int, _: object) -> None:
        if self._made and number == signal.SIGINT:
            os._exit(INTERRUPTED)
        self._made = True


def _work(
    listeners: Sequence[Listener],
    settings: Settings,
    tally: Tally,
    worker: int,
    relays: Sequence[Listener],
    *stops: _StopRequest,
) -> None:
    async def until_stopped() -> None:
        loop, stopped = asyncio.get_running_loop(), asyncio.Event()
        for stop in stops:
            loop.add_reader(stop.reader, stopped.set)
        async with running(listeners, settings, tally, worker, relays):
            await stopped.wait()
            for stop in stops:
                loop.remove_reader(stop.reader)

    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        runner.run(until_stopped())


def _supervise(
    listeners: Sequence[Listener],
    settings: Settings,
    workers: int,
    announce: Callable[[], None],
    finish: Callable[[], None],
) -> None:
    import multiprocessing
    from multiprocessing.connection import wait

    context = multiprocessing.get_context("fork")
    tally = Tally(workers, context.Lock())
    http = any(listener.address.scheme in ("http", "https") for listener in listeners)
    relays = bind([Address("http", LOOPBACK, 0)] * workers, []) if http else []
    stop = _StopRequest()

    def work(worker: int) -> None:
        own_stop = _StopRequest()
        stop.writer.close()  # the supervisor's is now the only one, so even its death stops the workers
        _work(listeners, settings, tally, worker, relays, stop, own_stop)
        finish()

    def start(worker: int) -> multiprocessing.process.BaseProcess:
        tally.open_sessions[worker] = 0
        process = context.Process(target=work, args=(worker,), name=f"worker {worker}")
        process.start()
        return process

    processes = [start(worker) for worker in range(workers)]
    try:
        announce()
        while True:
            wait([stop.reader, *(process.sentinel for process in processes)])
            if wait([stop.reader], RESTART_SECONDS):
                break
            for worker, process in enumerate(processes):
                if not process.is_alive():
                    LOG.error("worker %d ended with status %s; starting another", worker, process.exitcode)
                    processes[worker] = start(worker)
    finally:
        signal.set_wakeup_fd(-1)
        stop.writer.close()
        for process in processes:
            process.join()


def _allow_descriptors() -> None:
    """The usual soft limit, 1,024, is below the limit on sessions."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 10240) if hard == resource.RLIM_INFINITY else hard, hard))
