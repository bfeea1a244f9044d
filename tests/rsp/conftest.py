from contextlib import ExitStack
from typing import NamedTuple

import pytest

from tests.rsp.certificates import make_certificates
from tests.rsp.tasks import Witness
from worldstep import Limits
from worldstep.rsp.address import parse_address
from worldstep.rsp.background import serving_all
from worldstep.rsp.core.problem import ServedProblem
from worldstep.rsp.server import host
from worldstep.rsp.server.settings import Settings


class Served(NamedTuple):
    url: str
    urls: list
    options: dict  # what a client needs besides the URL
    sessions: list
    stop: object


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return make_certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture
def serve(certificates, monkeypatch):
    """Starts a server on a thread, on loopback, until the test ends. Further options are `Limits`."""
    with ExitStack() as stack:

        def start(task, scheme="tcp", *, seed=0, max_steps=None, dialect="spec", tokens=None, **limits):
            problems = task if isinstance(task, list) else [ServedProblem(task, max_steps=max_steps, engine="lifted")]
            witness, listen = Witness(), f"{scheme}://127.0.0.1:0"
            settings = Settings(
                seed=seed,
                limits=Limits(**limits),
                observe=witness,
                tokens=tokens,
                certificate=certificates.certificate,
                key=certificates.key,
            )
            own = stack.enter_context(ExitStack())
            urls = own.enter_context(serving_all(problems, [listen], settings, dialect))
            options = {"ca_file": certificates.authority} if parse_address(listen).secure else {}
            return Served(urls[0], urls, options, witness.sessions, own.close)

        yield start
        monkeypatch.setattr(host, "SHUTDOWN_GRACE_SECONDS", 0.05)  # for sessions that the test left open
