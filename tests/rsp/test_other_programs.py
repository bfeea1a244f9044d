"""The released PDDLSIM at either end of the wire, and the Node client."""

import json
import logging
import os
import random
import shutil
import subprocess

import pytest

from tests.rsp.programs import EXAMPLES, PDDLSIM_PEER, example, pddlsim_server, worldstep_server
from tests.rsp.tasks import bundled, floodgate, switch
from tests.rsp.test_conformance import verdicts
from tests.rsp.wire import place
from worldstep import RemoteWorld, parse
from worldstep.rsp.core.dialects import PDDLSIM
from worldstep.rsp.errors import SessionEndedError

PEERS = os.environ.get("WORLDSTEP_PEERS_PYTHON")
needs_pddlsim = pytest.mark.skipif(not PEERS, reason="WORLDSTEP_PEERS_PYTHON, which has pddlsim, is not set")
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not installed")


def pddlsim_plays(agent, url):
    return json.loads(subprocess.check_output([PEERS, PDDLSIM_PEER, agent, *map(str, place(url))], timeout=100))


@needs_pddlsim
@pytest.mark.parametrize(("name", "agent"), [("rooms", "avoider"), ("vault", "reader")])
def test_pddlsims_client_reads_and_solves_a_problem_on_our_server(name, agent):
    with worldstep_server(*example(name), "--dialect", "pddlsim", "--seed", 1, stderr=subprocess.PIPE) as server:
        played = pddlsim_plays(agent, server.url)
        server.terminate()
        assert "outcome=solved" in server.stderr.read()
    assert played["solved"], played
    if agent == "reader":
        assert ("the-crown" in played["problem"], played["unreached"]) == (True, [0, 1])


@needs_pddlsim
def test_pddlsims_client_is_told_of_failures_and_of_the_step_limit(serve):
    task = switch("(:fails ((and) (press dust) 1)) (:init) (:goal (on))")
    played = pddlsim_plays("random", serve(task, dialect="pddlsim", max_steps=3).url)
    assert played["failed_actions"] == 3
    assert "step limit reached" in played["result"]


@needs_pddlsim
@pytest.mark.parametrize(
    ("task", "agent"),
    [
        (lambda: bundled("rooms"), "random"),
        (lambda: switch("(:init (on)) (:goal (on))"), "random"),
        (lambda: switch(), "avoider"),
    ],
    ids=["at the perform response", "at the goal", "at the text"],
)
def test_when_pddlsims_client_fails_on_a_spec_listener_the_log_names_the_flag(serve, caplog, task, agent):
    caplog.set_level(logging.WARNING)
    server = serve(task())
    assert "raised" in pddlsim_plays(agent, server.url)
    server.stop()
    assert "--dialect pddlsim" in caplog.text


@pytest.fixture(scope="module")
def their_server():
    with pddlsim_server(*example("vault")) as server:
        yield server.url


@needs_pddlsim
def test_our_client_reads_and_solves_a_problem_on_pddlsims_server(their_server):
    rng, tried = random.Random(0), {}
    with RemoteWorld.new(their_server) as world:
        assert parse(*world.problem_text()).name == "the-crown"
        observations, proprioception, world = world.step([])
        while not proprioception.solved:
            counts = tried.setdefault(frozenset(observations.facts), dict.fromkeys(sorted(proprioception.actions), 0))
            action = min(counts, key=lambda action: (counts[action], rng.random()))
            counts[action] += 1
            observations, proprioception, world = world.step([action])
            assert len(proprioception.reached) + len(proprioception.unreached) == 2


@needs_pddlsim
def test_asking_pddlsim_for_goals_first_needs_the_dialect(their_server):
    with RemoteWorld.new(their_server, dialect="pddlsim") as world:
        assert world.step([])[1].unreached == (0, 1)
    with pytest.raises(SessionEndedError, match="--dialect pddlsim"):
        _ = RemoteWorld.new(their_server).step([])[1].unreached


@needs_pddlsim
def test_a_reset_keeps_the_dialect_that_pddlsim_has_shown(their_server):
    with RemoteWorld.new(their_server) as world:
        world.step([world.step([])[1].actions[0]])
        assert world.reset().step([])[1].unreached == (0, 1)


@needs_pddlsim
def test_conformance_finds_where_pddlsim_departs_from_the_specification(their_server):
    assert set(verdicts(their_server, ["1.1", "1.3", "3.1", "3.6", "4.1", "4.3"])["fail"]) == {
        "1.3",
        "3.6",
        "4.1",
        "4.3",
    }
    assert not verdicts(their_server, ["3.6", "4.1"], dialect=PDDLSIM)["fail"]


def node_plays(url):
    done = subprocess.run(["node", EXAMPLES / "client.mjs", *map(str, place(url))], capture_output=True, timeout=100)
    return done.returncode, json.loads(done.stdout)


@needs_node
def test_the_node_client_solves_a_problem(serve):
    server = serve(bundled("vault"))
    status, told = node_plays(server.url)
    assert (status, told["ending"], told["steps"]) == (0, "goal-reached", len(server.sessions[0].steps))


@needs_node
def test_the_node_client_reads_long_listings_and_other_endings(serve):
    status, told = node_plays(serve(floodgate(12), max_steps=4).url)
    assert (status, told) == (1, {"ending": "custom", "payload": "step limit reached: the limit is 4", "steps": 4})
