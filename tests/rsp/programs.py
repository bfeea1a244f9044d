"""Servers as real processes."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import worldstep

EXAMPLES = Path(worldstep.__file__).parent / "examples"
PDDLSIM_PEER = Path(__file__).with_name("pddlsim_peer.py")
WORLDSTEP = (sys.executable, "-m", "worldstep")


def example(name):
    return EXAMPLES / name / "domain.pddl", EXAMPLES / name / "problem.pddl"


@contextmanager
def started(*command, lines=1, **options):
    """Gives a process once it has printed its first lines, which are in its `lines`. Stops it afterwards."""
    options.setdefault("stderr", subprocess.DEVNULL)
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            process.lines = [process.stdout.readline().rstrip("\n") for _ in range(lines)]
            assert all(process.lines), f"the server did not start: {process.lines}"
            yield process
        finally:
            process.terminate()
            try:
                process.wait(20)
            finally:
                process.kill()


@contextmanager
def worldstep_server(*arguments, lines=1, **options):
    with started(*WORLDSTEP, "serve", *arguments, lines=lines, **options) as process:
        process.urls = [line.split()[2] for line in process.lines]
        process.url = process.urls[0]
        yield process


@contextmanager
def pddlsim_server(domain, problem):
    with started(os.environ["WORLDSTEP_PEERS_PYTHON"], PDDLSIM_PEER, "serve", domain, problem) as process:
        process.url = f"tcp://127.0.0.1:{process.lines[0]}"
        yield process
