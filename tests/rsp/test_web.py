"""The HTTP and WebSocket mappings, as docs/protocol.md states them, from clients that are not ours."""

import asyncio
import http.client
import socket
import time
from contextlib import closing

import aiohttp
import cbor2
import pytest

from tests.rsp.tasks import bundled, floodgate, switch
from tests.rsp.wire import LIST, PERCEIVE, SETUP, message, perform, place
from worldstep.rsp.client import Client
from worldstep.rsp.core.problem import ServedProblem
from worldstep.rsp.errors import ConnectError
from worldstep.rsp.server.tokens import Tokens

on_both = pytest.mark.parametrize("scheme", ["http", "ws"])


def post(url, body, session=None, method="POST", **headers):
    """On a new connection each time. Gives the status, the message and the session's id."""
    headers = {"Content-Type": "application/cbor", **({"RSP-Session": session} if session else {}), **headers}
    with closing(http.client.HTTPConnection(*place(url), timeout=20)) as connection:
        connection.request(method, "/", body, headers)
        reply = connection.getresponse()
        data = reply.read()
        return reply.status, cbor2.loads(data) if data else None, reply.headers["RSP-Session"]


def request_bytes(body, session, length=None):
    head = f"POST / HTTP/1.1\r\nHost: x\r\nContent-Type: application/cbor\r\nRSP-Session: {session}\r\n"
    return f"{head}Content-Length: {length or len(body)}\r\n\r\n".encode() + body


def test_a_session_is_its_id_and_not_its_connection(serve):
    url = serve(switch(), "http").url
    (status, reply, first), (_, _, second) = post(url, SETUP), post(url, SETUP)
    assert (status, reply["type"]) == (200, "session-setup-response")
    assert first != second
    assert len(first) > 30
    assert post(url, perform("dust"), first)[1]["type"] == "perform-grounded-action-response"
    assert len(post(url, PERCEIVE, first)[1]["payload"]) == 1
    assert post(url, PERCEIVE, second)[1]["payload"] == []
    assert post(url, perform("press"), first)[:2] == (200, {"type": "goal-reached", "payload": None})
    assert post(url, message("give-up"), second)[:2] == (204, None)
    for gone in first, second, "0.guess":
        assert post(url, PERCEIVE, gone)[0] == 404


def test_an_uncollected_termination_expires(serve):
    server = serve(switch(), "http", idle_seconds=0.05, linger_seconds=0.05)
    session = post(server.url, SETUP)[2]
    server.sessions[0].ending()
    time.sleep(0.3)
    assert post(server.url, PERCEIVE, session)[0] == 404


@pytest.mark.parametrize(
    ("options", "status"), [({"method": "PUT"}, 405), ({"Content-Type": "text/plain"}, 415), ({"Origin": "null"}, 403)]
)
def test_a_refusal_is_a_status_and_an_error_message(serve, options, status):
    server = serve(switch(), "http")
    found, reply, session = post(server.url, SETUP, **options)
    assert (found, reply["type"], session, server.sessions) == (status, "error", None, [])


def test_a_chunked_body_has_the_same_limit(serve):
    url = serve(switch(), "http", request_bytes=1000).url
    session = post(url, iter([SETUP[:5], SETUP[5:]]))[2]
    status, reply, _ = post(url, iter([bytes(600)] * 2), session)
    assert status == 413
    assert "request_bytes" in reply["payload"]["reason"]


def test_a_body_that_never_arrives_ends_its_session(serve):
    server = serve(switch(), "http", setup_seconds=0.5)
    for hang_up, outcome in (True, "disconnected"), (False, "time-limit"):
        with socket.create_connection(place(server.url)) as connection:
            connection.sendall(request_bytes(b"x", post(server.url, SETUP)[2], length=50))
            if hang_up:
                time.sleep(0.1)
                connection.close()
            assert server.sessions[-1].ending()[0] in (outcome, "time-limit")


@on_both
def test_a_client_that_never_reads_is_dropped(serve, scheme):
    server = serve(floodgate(42), scheme, setup_seconds=0.5)
    with socket.socket() as deaf:
        deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        if scheme == "http":
            session = post(server.url, SETUP)[2]
            post(server.url, perform("open"), session)
            deaf.connect(place(server.url))
            deaf.sendall(request_bytes(LIST, session))
        else:
            deaf.connect(place(server.url))
            upgrade(deaf)
            for request in SETUP, perform("open"):
                deaf.sendall(websocket_frame(request))
                assert b"-response" in deaf.recv(4096)
            deaf.sendall(websocket_frame(LIST))
        assert server.sessions[0].ending()[1] == "the agent stopped reading a response"


def upgrade(connection):
    connection.sendall(
        b"GET / HTTP/1.1\r\nHost: x\r\nUpgrade: websocket\r\nConnection: upgrade\r\nSec-WebSocket-Version: 13\r\n"
        b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
    )
    assert b" 101 " in connection.recv(4096)


def websocket_frame(data, opcode=2):
    return bytes([0x80 | opcode, 0x80 | len(data)]) + bytes(4) + data


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (websocket_frame(b"{}", opcode=1), b"binary"),
        (websocket_frame(b"", opcode=3), b"malformed"),
        (b"\x82\xff" + (1 << 32).to_bytes(8, "big") + bytes(4), b"request_bytes"),
        (websocket_frame(PERCEIVE) * 3, b"without waiting"),
    ],
    ids=["text", "reserved", "4 GiB", "without waiting"],
)
def test_a_bad_websocket_frame_gets_an_error(serve, data, complaint):
    server = serve(switch(), "ws")
    with socket.create_connection(place(server.url), 20) as connection:
        upgrade(connection)
        connection.sendall(websocket_frame(SETUP))
        heard = connection.recv(4096)
        connection.sendall(data)
        while complaint not in heard:
            heard += (chunk := connection.recv(4096))
            assert chunk
    assert server.sessions[0].ending()[0] == "protocol-error"


@on_both
@pytest.mark.parametrize(
    ("origin", "host", "allowed"),
    [
        ("https://elsewhere.invalid", "127.0.0.1:{port}", False),
        ("http://127.0.0.1:1", "127.0.0.1:{port}", False),
        ("http://rebound.invalid:{port}", "rebound.invalid:{port}", False),
        ("http://127.0.0.1:{port}", "127.0.0.1:{port}", True),
    ],
)
def test_a_page_from_another_origin_cannot_open_a_session(serve, scheme, origin, host, allowed):
    url = serve(switch(), scheme).url
    headers = {"Origin": origin.format(port=place(url)[1]), "Host": host.format(port=place(url)[1])}

    async def websocket_status():
        try:
            async with aiohttp.ClientSession() as client, client.ws_connect(url, headers=headers):
                return 200
        except aiohttp.WSServerHandshakeError as error:
            return error.status

    status = post(url, SETUP, **headers)[0] if scheme == "http" else asyncio.run(websocket_status())
    assert status == (200 if allowed else 403)


@on_both
def test_a_token_names_the_student(serve, scheme):
    server = serve(switch(), scheme, tokens=Tokens({"t0ken": "Zoë"}))
    for token, complaint in (None, "needs a token"), ("T0KEN", "not known"):
        with pytest.raises(ConnectError, match=complaint):
            Client.connect(server.url, token=token)
    Client.connect(server.url, token="t0ken\n").terminate()
    assert [watched.student for watched in server.sessions] == ["Zoë"]


@pytest.mark.parametrize("scheme", ["http", "ws", "tcp", "quic"])
def test_each_problem_has_a_path_or_a_port(serve, scheme):
    names = ["week 1/rooms", "coffre-fort é#?%20"]
    server = serve([ServedProblem(bundled("rooms"), name=names[0]), ServedProblem(switch(), name=names[1])], scheme)
    assert len({place(url) for url in server.urls}) == (1 if scheme in ("http", "ws") else 2)
    for url in server.urls:
        Client.connect(url, **server.options).terminate()
    assert [(each.problem, each.simulation.episode) for each in server.sessions] == [(names[0], 0), (names[1], 1)]
    if scheme in ("http", "ws"):
        with pytest.raises(ConnectError, match="did you mean `/week 1/rooms`"):
            Client.connect(server.url[:-1])
