import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.rsp.tasks import Witness, floodgate, switch
from tests.rsp.wire import LIST, PERCEIVE, SETUP, Wire, framed, perform, place
from worldstep import Action, RemoteWorld
from worldstep.errors import UsageError
from worldstep.rsp.core.problem import ServedProblem
from worldstep.rsp.single import SingleSession


def ask(single, wire, data):
    wire.send(data)
    single.serve(0.02)
    return wire.receive()


def test_an_episode_on_a_connected_socket():
    ours, theirs = socket.socketpair()
    witness = Witness()

    def agent():
        world = RemoteWorld.new(theirs).reset()
        _, proprioception, world = world.step([Action("dust"), Action("press")])
        with pytest.raises(UsageError, match="one episode"):
            world.reset()
        return proprioception.solved

    with (
        ThreadPoolExecutor() as threads,
        SingleSession(ServedProblem(switch()), seed=3, episode=5, observe=witness, connection=ours) as single,
    ):
        solved = threads.submit(agent)
        assert single.serve(20) == single.end("time-limit") == ("solved", None)
        assert solved.result()
    assert (single.simulation.seed, single.simulation.episode, single.simulation.steps) == (3, 5, 2)
    assert witness.sessions[0].endings == [("solved", None)]


def test_the_port_goes_to_the_first_connection_that_speaks():
    with SingleSession(ServedProblem(switch()), dialect="pddlsim") as single:
        socket.create_connection(place(single.url)).close()
        with Wire(single.url, set_up=False) as silent, Wire(single.url, set_up=False) as wire:
            wire.send(SETUP)
            while single.simulation is None:
                assert single.serve(0.01) is None
            assert wire.receive()["type"] == "session-setup-response"
            assert silent.receive() is None
            with pytest.raises(ConnectionRefusedError):
                socket.create_connection(place(single.url))
            assert ask(single, wire, perform("press"))["type"] == "goals-reached"
            assert wire.receive() is None


@pytest.fixture
def begun():
    ours, theirs = socket.socketpair()
    with SingleSession(ServedProblem(floodgate(25)), connection=ours) as single, Wire(theirs, set_up=False) as wire:
        ask(single, wire, SETUP)
        yield single, wire


@pytest.mark.parametrize(("outcome", "type"), [("time-limit", "timeout"), ("memory-limit", "custom")])
def test_ending_from_outside_tells_the_agent(begun, outcome, type):
    single, wire = begun
    assert single.end(outcome, "why") == (outcome, "why")
    assert wire.receive()["type"] == type
    assert wire.receive() is None


@pytest.mark.parametrize(
    ("data", "outcome"),
    [(b"\xff" * 4, "protocol-error"), (framed(PERCEIVE) * 2, "protocol-error"), (b"\0", "disconnected")],
)
def test_an_agent_that_breaks_the_protocol(begun, data, outcome):
    single, wire = begun
    wire.socket.sendall(data)
    wire.socket.shutdown(socket.SHUT_WR)
    assert single.serve(20).outcome == outcome
    assert [*iter(wire.receive, None)][-1]["type"] == "error"


def test_an_agent_that_does_not_read_holds_nobody_up(begun):
    single, wire = begun
    ask(single, wire, perform("open"))
    wire.send(LIST)
    assert single.serve(0.05) is None
    with ThreadPoolExecutor() as threads:
        reading = threads.submit(wire.receive)
        while not reading.done():
            single.serve(0.01)
    assert len(reading.result()["payload"]) == 25**3 + 1


def test_no_agent_at_all():
    with SingleSession(ServedProblem(switch())) as single:
        assert single.serve(0) is None
        assert (single.end("crashed", "exit 1"), single.simulation) == (("crashed", "exit 1"), None)
