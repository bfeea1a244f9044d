"""`worldstep serve` as a real process."""

import os
import re
import signal
import socket
import sqlite3
import subprocess
import time
from contextlib import ExitStack, closing

import psutil
import pytest

from tests.rsp.load import PLAN, crowd, procession
from tests.rsp.programs import WORLDSTEP, example, worldstep_server
from tests.rsp.tasks import DICE, dice
from tests.rsp.test_transports import episode
from tests.rsp.test_web import post
from tests.rsp.wire import PERCEIVE, PROBLEM, SETUP, Wire, framed, message, perform
from worldstep import Action, PddlWorld, RemoteWorld
from worldstep.rsp.client import Client
from worldstep.rsp.errors import SessionEndedError

ROOMS = example("rooms")


def listen(*schemes):
    return [word for scheme in schemes for word in ("--listen", f"{scheme}://127.0.0.1:0")]


def rows(results, columns):
    with closing(sqlite3.connect(results)) as database:
        return sorted(database.execute(f"select {columns} from episodes"))


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("hash_seed", ["1", "2"])
def test_a_seed_gives_the_local_episode_under_any_hash_seed(tmp_path, hash_seed):
    (both := tmp_path / "dice.pddl").write_text("".join(DICE))
    with worldstep_server(both, "--seed", -5, env={**os.environ, "PYTHONHASHSEED": hash_seed}) as server:
        assert re.fullmatch(r"listening on tcp://127\.0\.0\.1:\d+", server.lines[0])
        with RemoteWorld.new(server.url) as world:
            assert episode(world) == episode(PddlWorld.new(dice(), seed=-5, engine="lifted"))


def test_options_listeners_and_the_log():
    options = "--port", 0, "--listen", "tcp://localhost:0?dialect=pddlsim", "--max-steps", 1, "--idle-timeout", 1
    with worldstep_server(*example("vault"), *options, "--show-revealables", lines=2, stderr=subprocess.PIPE) as server:
        with Wire(server.urls[0]) as idle, Wire(server.urls[1]) as pddlsim:
            text = idle.ask(PROBLEM)["payload"]["problem"]
            assert ("(:reveals" in text, "(:fails" in text) == (True, False)
            assert pddlsim.ask(perform("walk", "porch", "hall"))["payload"] is True
            assert (pddlsim.receive()["type"], idle.receive()["type"]) == ("custom", "timeout")
        server.terminate()
        log = server.stderr.read()
        assert (server.wait(), server.stdout.read()) == (0, "")
    seed = re.search(r"serving with seed=(\d+)", log)[1]
    assert f"seed={seed} episode=1 outcome=step-limit steps=1" in log
    assert f"seed={seed} episode=0 outcome=time-limit steps=0" in log


@pytest.mark.parametrize(("workers", "stop"), [(1, signal.SIGINT), (2, signal.SIGINT), (2, signal.SIGTERM)])
def test_a_signal_tells_each_session_why_and_loses_no_result(tmp_path, certificates, workers, stop):
    results, traces = tmp_path / "results.db", tmp_path / "traces"
    options = "--workers", workers, "--results", results, "--trace", traces
    keys = "--cert", certificates.certificate, "--key", certificates.key
    with worldstep_server(
        *ROOMS, *options, *keys, *listen("tcp", "ws", "quic"), lines=3, stderr=subprocess.PIPE, start_new_session=True
    ) as server:
        clients = [
            Client.connect(url, ca_file=certificates.authority if "quic" in url else None) for url in server.urls * 3
        ]
        for client in clients:
            client.perform(Action("walk", ("hall", "study")))
        (os.killpg if stop == signal.SIGINT else os.kill)(server.pid, stop)  # Ctrl-C reaches the whole group
        until(lambda: len(list(traces.iterdir())) == len(clients))
        for client in clients:
            with pytest.raises(SessionEndedError, match="the server is shutting down"):
                client.facts()
        assert server.wait(20) == 0
        assert "Traceback" not in server.stderr.read()
    assert rows(results, "episode, outcome, steps") == [(number, "stopped", 1) for number in range(len(clients))]


def test_workers_share_the_load_the_limit_and_http_sessions():
    with worldstep_server(*ROOMS, "--workers", 2, "--limit", "sessions=8", *listen("http"), "--quiet") as server:
        ids = []
        while len({id[0] for id in ids}) < 2:  # an id begins with its worker's number
            if len(ids) == 8:
                post(server.url, message("give-up"), ids.pop())
            ids.append(post(server.url, SETUP)[2])
        ids += [post(server.url, SETUP)[2] for _ in range(8 - len(ids))]
        assert "the server is full" in post(server.url, SETUP)[1]["payload"]
        for step in PLAN:
            [reply] = {post(server.url, perform(*step), id)[1]["type"] for id in ids}
        assert reply == "goal-reached"
        assert {post(server.url, PERCEIVE, id)[0] for id in ids} == {404}


def test_a_killed_worker_is_replaced_and_none_outlives_the_server():
    with worldstep_server(*ROOMS, "--workers", 2) as server:
        supervisor = psutil.Process(server.pid)
        victim = supervisor.children()[0]
        victim.kill()
        procession(server.url, 4)
        until(lambda: victim not in supervisor.children() and len(supervisor.children()) == 2)
        workers = supervisor.children()
        with Wire(server.url) as wire:
            server.kill()
            assert wire.receive() == {"type": "custom", "payload": "the server is shutting down"}
        until(lambda: all(map(has_ended, workers)))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_suite_with_tokens_and_results(tmp_path):
    suite, tokens, results = tmp_path / "suite.toml", tmp_path / "tokens.csv", tmp_path / "results.db"
    problems = ", ".join(f'{{ problem = "{example(name)[1]}", name = "{name}" }}' for name in ("rooms", "vault"))
    suite.write_text(f"problems = [{problems}]\n[limits]\nsteps = 1\n")
    tokens.write_text("student,token\nada,one\nbo,two\n")
    options = "--suite", suite, "--tokens", tokens, "--results", results, *listen("http", "tcp"), "--allow-anonymous"
    with worldstep_server(*options, lines=4) as server:
        assert [line.partition(" for ")[2] for line in server.lines] == ["rooms", "vault"] * 2
        assert [url.rpartition("/")[2] for url in server.urls[:2]] == ["rooms", "vault"]
        Client.connect(server.urls[0], token="one").terminate()
        with Client.connect(server.urls[1], token="two") as client:
            client.perform(Action("walk", ("porch", "hall")))
        with Wire(server.urls[3]) as wire:
            wire.ask(message("give-up"))
    assert rows(results, "agent, problem, outcome") == [
        ("ada", "rooms", "gave-up"),
        ("anonymous", "vault", "gave-up"),
        ("bo", "vault", "step-limit"),
    ]


def test_run_connects_with_a_ca_file_and_a_token(tmp_path, certificates):
    (tokens := tmp_path / "tokens.csv").write_text("student,token\nada,one\n")
    options = "--tokens", tokens, "--cert", certificates.certificate, "--key", certificates.key, *listen("https")
    with worldstep_server(*ROOMS, *options, stderr=subprocess.PIPE) as server:
        run = [*WORLDSTEP, "run", "--connect", server.url, "--ca-file", certificates.authority, "--token", "one"]
        assert subprocess.check_output(run, timeout=60).startswith(b"solved")
        server.terminate()
        assert re.search("student='ada' .* outcome=solved", server.stderr.read())


def test_many_sessions_at_once_and_in_a_row():
    with worldstep_server(*ROOMS, "--engine", "lifted") as server:
        process = psutil.Process(server.pid)
        procession(server.url, 10)
        idle_descriptors, before = process.num_fds(), process.memory_info().rss
        with crowd(server.url, 300):
            assert (process.memory_info().rss - before) / 300 < 200_000
        procession(server.url, 1000)
        before = process.memory_info().rss
        procession(server.url, 3000)
        assert process.memory_info().rss - before < 1_000_000
        until(lambda: process.num_fds() <= idle_descriptors)


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_DATA"), reason="this system cannot cap another process's memory")
def test_hostile_frames_under_a_memory_cap():
    payloads = b"\x81" * 1_000_000, b"\x9f" + b"\xa0" * 1_000_000 + b"\xff", b"\x5b" + b"\x7f" * 8, b"\xd8\x23\x61("
    attacks = [b"\xff" * 4 + bytes(100_000), framed(PERCEIVE) * 1000, *(framed(PERCEIVE[:-1] + p) for p in payloads)]
    with worldstep_server(*ROOMS) as server, ExitStack() as stack:
        psutil.Process(server.pid).rlimit(psutil.RLIMIT_DATA, (300 << 20, 300 << 20))
        for attack in attacks * 5:
            (wire := stack.enter_context(Wire(server.url))).socket.sendall(attack)
            assert [*iter(wire.receive, None)][-1]["payload"]["source"] == "external"
        procession(server.url, 4)


def test_clients_that_never_read_do_not_each_cost_a_copy_of_the_text(tmp_path):
    objects = " ".join(f"object-{number:0200}" for number in range(30_000))
    (problem := tmp_path / "problem.pddl").write_text(
        f"(define (problem big) (:domain rooms) (:objects {objects}) (:init) (:goal (hand-free)))"
    )
    with worldstep_server(ROOMS[0], problem) as server, ExitStack() as stack:
        with Wire(server.url) as wire:
            assert len(wire.ask(PROBLEM)["payload"]["problem"]) > 6_000_000
        before = psutil.Process(server.pid).memory_info().rss
        for _ in range(30):
            deaf = stack.enter_context(Wire(server.url))
            deaf.send(PROBLEM)
            deaf.socket.recv(1, socket.MSG_PEEK)
        assert psutil.Process(server.pid).memory_info().rss - before < 30_000_000


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--port", "{busy}"], "cannot listen on tcp://127.0.0.1:"),
        (listen("tls"), "need a certificate"),
        ([*listen("https"), "--cert", __file__], "must be a PEM certificate"),
        (["--cert", __file__], "no listener is encrypted"),
        (["--tokens", __file__], "HTTP and WebSocket only"),
        (["--tokens", __file__, *listen("ws"), "--port", "0"], "tcp:// carries no tokens"),
        (["--suite", __file__], "not both"),
        (["--idle-timeout", "nan"], "positive number"),
    ],
    ids=range(8),
)
def test_bad_usage_is_one_clear_line(arguments, complaint):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        arguments = [word.replace("{busy}", str(busy.getsockname()[1])) for word in arguments]
        done = subprocess.run([*WORLDSTEP, "serve", *ROOMS, *arguments], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert complaint in done.stderr
