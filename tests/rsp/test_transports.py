"""What must hold on every transport."""

import asyncio
import random
import socket
import threading
import time
from contextlib import ExitStack

import pytest

from tests.rsp.certificates import make_certificates, x509
from tests.rsp.tasks import dice, floodgate, switch
from worldstep import Action, Limits, PddlWorld, RemoteWorld
from worldstep.rsp.address import SCHEMES
from worldstep.rsp.async_client import AsyncClient
from worldstep.rsp.background import serving_all
from worldstep.rsp.client import Client
from worldstep.rsp.core.problem import ServedProblem
from worldstep.rsp.errors import ActionRefusedError, ConnectError, SessionEndedError
from worldstep.rsp.server.settings import Settings

on_each = pytest.mark.parametrize("scheme", SCHEMES)
on_each_kind = pytest.mark.parametrize("scheme", ["tcp", "tls", "http", "ws", "quic"])
on_each_secure = pytest.mark.parametrize("scheme", ["tls", "https", "wss", "quic"])
STEPS = 40


def episode(world):
    """All that an agent sees on a seeded walk."""
    rng, seen = random.Random(0), [world.problem_text()]
    observations, proprioception, world = world.step([])
    while len(seen) <= STEPS and not proprioception.solved and proprioception.actions:
        seen.append((list(observations.facts), list(proprioception.actions), proprioception.reached))
        observations, proprioception, world = world.step([rng.choice(proprioception.actions)])
    return seen


async def episode_awaited(url, options):
    async with await AsyncClient.connect(url, **options) as client:
        rng, seen = random.Random(0), [await client.problem_text()]
        while len(seen) <= STEPS and not client.solved:
            facts, actions, goals = await asyncio.gather(client.facts(), client.actions(), client.goals())
            if not actions:
                break
            seen.append((facts, actions, goals.reached))
            await client.perform(rng.choice(actions))
        return seen


@on_each
def test_session_k_is_episode_k_of_the_seed(serve, scheme):
    task = dice()
    local = [episode(PddlWorld.new(task, seed=11, engine="lifted", episode=k).reset()) for k in range(3)]
    assert local[0] != local[1] != local[2]
    server = serve(task, scheme, seed=11)
    with RemoteWorld.new(server.url, **server.options) as world:
        assert episode(world.reset()) == local[0]
        assert episode(world.reset()) == local[1]
    assert asyncio.run(episode_awaited(server.url, server.options)) == local[2]


@on_each
def test_endings_reach_the_other_side(serve, scheme):
    server = serve(switch(), scheme, max_steps=1)

    def connect():
        return Client.connect(server.url, **server.options)

    assert connect().perform(Action("press")) is True
    with pytest.raises(ActionRefusedError, match="fly"):
        connect().perform(Action("fly"))
    with connect() as client, pytest.raises(SessionEndedError, match="step limit"):
        assert client.perform(Action("dust")) is False
        client.facts()
    for type in "give-up", "custom", "error", "timeout":
        connect().terminate(type, "é")
    outcomes = [watched.ending()[0] for watched in server.sessions]
    assert outcomes == ["solved", "invalid-action", "step-limit", "gave-up", "gave-up", "crashed", "time-limit"]
    assert server.sessions[3].ending() == ("gave-up", "é")


@on_each
def test_a_termination_waits_for_an_agent_that_was_thinking(serve, scheme):
    server = serve(switch(), scheme, idle_seconds=0.4, setup_seconds=30)

    async def think_without_yielding():
        client = await AsyncClient.connect(server.url, **server.options)
        server.sessions[1].ending()
        time.sleep(0.3 if scheme == "tls" else 0.05)  # until the server has closed
        await client.facts()

    blocking = Client.connect(server.url, **server.options)
    for late_request in lambda: asyncio.run(think_without_yielding()), blocking.facts:
        with pytest.raises(SessionEndedError) as raised:
            late_request()
        assert raised.value.type == "timeout"
    assert [watched.ending() for watched in server.sessions] == [("time-limit", "no message for 0.4 s")] * 2


@on_each_kind
@pytest.mark.parametrize("size", [2_000, 3_000_000])
def test_a_request_past_the_limit_ends_its_own_session(serve, scheme, size):
    server = serve(switch(), scheme, request_bytes=1000)
    with Client.connect(server.url, **server.options) as bystander:
        with pytest.raises(SessionEndedError, match="request_bytes"):
            Client.connect(server.url, **server.options).perform(Action("x" * size))
        assert bystander.facts() == []
    assert server.sessions[1].ending()[0] == "protocol-error"


@on_each_kind
def test_a_long_response_arrives_whole_unless_past_the_clients_limit(serve, scheme):
    task = floodgate(20)
    (simulation := task.simulation(engine="lifted")).step(Action("open"))
    server = serve(task, scheme)
    with Client.connect(server.url, **server.options) as client:
        client.perform(Action("open"))
        assert client.actions() == list(simulation.applicable())
        assert client.goals() == ((), (0,))
    with Client.connect(server.url, limits=Limits(response_bytes=10_000), **server.options) as client:
        client.perform(Action("open"))
        with pytest.raises(SessionEndedError, match="response_bytes"):
            client.actions()


@on_each_kind
def test_a_full_server_says_so_and_has_room_again_later(serve, scheme):
    server = serve(switch(), scheme, sessions=2)
    with ExitStack() as stack:
        first, _ = (stack.enter_context(Client.connect(server.url, **server.options)) for _ in range(2))
        with pytest.raises(ConnectError, match="the server is full"):
            Client.connect(server.url, **server.options)
        first.perform(Action("press"))
        assert stack.enter_context(Client.connect(server.url, **server.options)).facts() == []


@on_each
def test_a_shutdown_tells_each_agent_why(serve, scheme):
    server = serve(switch(), scheme)
    client = Client.connect(server.url, **server.options)
    stopping = threading.Thread(target=server.stop)
    stopping.start()
    assert server.sessions[0].ending() == ("stopped", "the server is shutting down")
    with pytest.raises(SessionEndedError, match="shutting down"):
        client.facts()
    stopping.join()


@pytest.mark.parametrize("scheme", ["ws", "quic"])
def test_a_client_that_is_dropped_takes_its_thread_and_session_with_it(serve, scheme):
    server = serve(switch(), scheme)
    thread = Client.connect(server.url, **server.options)._channel._thread
    assert server.sessions[0].ending()[0] == "disconnected"
    thread.join(20)
    assert not thread.is_alive()


def connect_both_ways(url, **options):
    yield lambda: Client.connect(url, **options)
    yield lambda: asyncio.run(AsyncClient.connect(url, **options))


@on_each_secure
@pytest.mark.filterwarnings("ignore:Parsed a serial number")
def test_an_unknown_authority_is_not_trusted(serve, scheme, tmp_path):
    server = serve(switch(), scheme)
    strangers = make_certificates(tmp_path).authority
    for connect in *connect_both_ways(server.url), *connect_both_ways(server.url, ca_file=strangers):
        with pytest.raises(ConnectError, match=r"\d: certificate verify failed(?!.*_ssl)"):
            connect()
    assert not server.sessions


@on_each_secure
def test_a_certificate_for_another_name_is_not_trusted(scheme, tmp_path):
    files = make_certificates(tmp_path, [x509.DNSName("elsewhere.invalid")])
    settings = Settings(certificate=files.certificate, key=files.key)
    with serving_all([ServedProblem(switch())], [f"{scheme}://127.0.0.1:0"], settings) as [url]:
        for connect in connect_both_ways(url, ca_file=files.authority):
            with pytest.raises(ConnectError, match=r"mismatch|match"):
                connect()


@on_each
def test_a_closed_port_is_a_clear_error(scheme):
    with socket.socket(type=socket.SOCK_DGRAM if scheme == "quic" else socket.SOCK_STREAM) as ours:
        ours.bind(("127.0.0.1", 0))
        url = f"{scheme}://127.0.0.1:{ours.getsockname()[1]}"
        if scheme == "quic":
            ours.connect(ours.getsockname())  # now it takes datagrams from no one else
        for connect in connect_both_ways(url):
            with pytest.raises(ConnectError, match="is the server running"):
                connect()


@pytest.mark.parametrize("scheme", ["tcp", "http", "ws"])
def test_a_server_that_never_answers_is_given_up_on(scheme):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for connect in connect_both_ways(f"{scheme}://127.0.0.1:{silent.getsockname()[1]}", timeout=0.05):
            with pytest.raises(ConnectError, match="in time"):
                connect()


@pytest.mark.parametrize("mix_up", ["tcp http", "tcp ws", "tcp tls", "ws http", "http ws", "http tcp", "tls tcp"])
def test_the_wrong_scheme_is_a_clear_error(serve, mix_up):
    served, asked = mix_up.split()
    url = serve(switch(), served).url.replace(served, asked, 1)
    for connect in connect_both_ways(url, timeout=20):
        with pytest.raises(ConnectError, match=r"^cannot set a session up(?!.*in time)"):
            connect()


def test_cancelling_a_request_gives_the_session_up(serve):
    server = serve(switch())

    async def cancel():
        client = await AsyncClient.connect(server.url)
        request = asyncio.create_task(client.facts())
        await asyncio.sleep(0)
        request.cancel()
        await asyncio.wait([request])
        return client.ended.reason

    assert asyncio.run(cancel()) == "a request was cancelled"


@pytest.mark.parametrize(("served", "asked"), [("tls", "tcp"), ("https", "http"), ("wss", "ws")])
def test_a_plain_client_of_an_encrypted_port_is_told_the_scheme(serve, served, asked):
    for connect in connect_both_ways(serve(switch(), served).url.replace(served, asked, 1)):
        with pytest.raises(ConnectError, match=f"if it is encrypted, use {served}://$"):
            connect()
