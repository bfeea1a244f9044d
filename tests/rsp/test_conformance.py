import asyncio
import json
import subprocess

import pytest

from tests.rsp import broken_servers
from tests.rsp.load import PLAN
from tests.rsp.programs import WORLDSTEP
from tests.rsp.tasks import bundled, dice, switch
from tests.shared import ROOT
from worldstep.limits import DEFAULT_LIMITS
from worldstep.rsp.address import SCHEMES
from worldstep.rsp.conformance import probe
from worldstep.rsp.conformance.running import CASES, run_cases, select
from worldstep.rsp.conformance.subject import Subject
from worldstep.rsp.core.dialects import PDDLSIM, SPEC
from worldstep.rsp.transports.channels import destination

NEED_FRAMES = {"2.2", "6.2", "6.4"}
NEED_A_CONNECTION = {"1.7", "2.4", "5.11", "6.3"}


def verdicts(url, numbers=(), *, ca_file=None, timeout=20, dialect=SPEC, **options):
    """Case numbers by result."""

    async def run():
        subject = Subject(destination(url, ca_file, None, timeout, DEFAULT_LIMITS), dialect, **options)
        return [verdict async for verdict in run_cases(subject, select(numbers))]

    results = {"pass": {}, "fail": {}, "warn": {}, "skip": {}}
    for verdict in asyncio.run(run()):
        results[verdict.result][verdict.number] = verdict.detail
    return results


@pytest.fixture
def brisk(monkeypatch):
    monkeypatch.setattr(probe, "QUIET_SECONDS", 0.02)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_our_server_passes_on_every_transport(serve, scheme, brisk):
    server = serve(bundled("rooms"), scheme)
    results = verdicts(server.url, **server.options)
    inapplicable = {"ht": NEED_FRAMES | NEED_A_CONNECTION, "ws": NEED_FRAMES}.get(scheme[:2], set())
    assert (results["fail"], results["warn"], set(results["skip"])) == ({}, {}, {"5.13"} | inapplicable)


@pytest.mark.parametrize("scheme", ["tcp", "http"])
def test_the_idle_limit_is_tested_when_given(serve, scheme):
    assert verdicts(serve(switch(), scheme, idle_seconds=0.4).url, ["5.13"], idle_seconds=0.4)["pass"]


@pytest.mark.parametrize(
    ("task", "options"),
    [
        (lambda: bundled("vault"), {"dialect": "pddlsim"}),
        (lambda: bundled("minefield"), {}),
        (lambda: bundled("river"), {}),
        (lambda: bundled("courier"), {"max_steps": 3}),
        (dice, {}),
        (lambda: switch("(:init (on)) (:goal (on))"), {}),
    ],
    ids=["pddlsim dialect", "hidden facts", "dead ends", "step limit", "no way to the goal", "starts solved"],
)
def test_no_kind_of_problem_is_taken_for_a_fault(serve, task, options, brisk):
    results = verdicts(serve(task(), **options).url, dialect=PDDLSIM if "dialect" in options else SPEC, steps=100)
    assert (results["fail"], results["warn"]) == ({}, {})


def test_the_server_that_the_broken_ones_derive_from_passes(brisk):
    with broken_servers.running(broken_servers.Sound) as url:
        assert len(verdicts(url)["pass"]) == len(CASES) - 1


@pytest.mark.parametrize(
    ("server", "numbers"), [pytest.param(server, numbers, id=fault) for fault, server, numbers in broken_servers.FAULTS]
)
def test_a_server_broken_on_purpose_is_caught(server, numbers, monkeypatch):
    monkeypatch.setattr(probe, "QUIET_SECONDS", 10)  # it ends as soon as the unasked message comes
    waits_in_vain = server in (broken_servers.Sound, broken_servers.TrustsAnyLength) or "part" in vars(server)
    with broken_servers.running(server) as url:
        results = verdicts(url, numbers.split(), timeout=0.2 if waits_in_vain else 10, idle_seconds=0.01)
    assert {*results["fail"], *results["warn"]} == set(numbers.split())


def test_every_case_catches_some_broken_server_and_is_documented():
    numbers = {number for _, _, numbers in broken_servers.FAULTS for number in numbers.split()}
    assert numbers == {case.number for case in CASES}
    assert f"{len(CASES)} numbered cases" in (ROOT / "docs" / "protocol.md").read_text()


def conformance(*arguments):
    return subprocess.run([*WORLDSTEP, "conformance", *map(str, arguments)], capture_output=True, text=True)


def test_the_command(serve, tmp_path):
    plan = tmp_path / "plan"
    plan.write_text("".join(f"({' '.join(step)})\n" for step in PLAN))
    url = serve(bundled("rooms"), dialect="pddlsim").url
    passed = conformance(url, "--case", "5.1", "--dialect", "pddlsim", "--plan", plan, "--steps", 1, "--json")
    assert (passed.returncode, json.loads(passed.stdout)["result"]) == (0, "pass")
    failed = conformance(url, "--case", "1.1", "--case", "4.1")
    assert failed.returncode == 1
    assert "the perform response's payload is true" in failed.stdout
    assert failed.stdout.endswith("1 passed, 1 failed, 0 warned, 0 skipped\n")
    unreached = conformance(url.replace("tcp", "http"))
    assert (unreached.returncode, unreached.stdout) == (2, "")
    senseless = conformance(url, "--case", "5.13", "--idle-timeout", "nan")
    assert (senseless.returncode, "positive number" in senseless.stderr) == (2, True)
