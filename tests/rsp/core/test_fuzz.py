"""Whatever bytes arrive, only our own errors come out. WORLDSTEP_FUZZ_ROUNDS makes the run longer."""

import os
import random

import cbor2

from tests.rsp.tasks import Witness, bundled
from tests.rsp.wire import GOALS, LIST, PERCEIVE, PROBLEM, SETUP, framed, message, perform
from worldstep import Action, Limits
from worldstep.rsp.core.agent_side import AgentSide
from worldstep.rsp.core.codec import decode
from worldstep.rsp.core.frames import FrameReader
from worldstep.rsp.core.listings import FACTS
from worldstep.rsp.core.messages import FROM_AGENT, FROM_SIMULATOR
from worldstep.rsp.core.problem import ServedProblem
from worldstep.rsp.core.session import Session
from worldstep.rsp.errors import MessageError, SessionEndedError

ROUNDS = int(os.environ.get("WORLDSTEP_FUZZ_ROUNDS", "5000"))
REQUESTS = [SETUP, PROBLEM, PERCEIVE, LIST, GOALS, perform("walk", "porch", "hall"), perform("walk", "hall", "porch")]
ENDINGS = [message("give-up", "x"), message("timeout"), message("error", {"source": "internal", "reason": None})]
WORDS = ["", "walk", "hall", "name", "grounding", "assignment", "source", "reason", "\0", "É", "=", "?x", "(", "%s"]


def value(rng, depth=0):
    kind = rng.randrange(7 if depth < 3 else 4)
    if kind == 4:
        return [value(rng, depth + 1) for _ in range(rng.randrange(4))]
    if kind == 5:
        return {rng.choice([*WORDS, 1, None, b"x"]): value(rng, depth + 1) for _ in range(rng.randrange(4))}
    if kind == 6:
        return {"name": rng.choice(WORDS), "grounding": rng.choices(WORDS, k=rng.randrange(4))}
    oddities = [None, True, -1, 2**70, float("nan"), b"x", cbor2.undefined, cbor2.CBORSimpleValue(3)]
    return rng.choice(oddities if kind < 2 else WORDS)


def mutated(rng, data):
    if rng.random() < 0.3:
        return message(rng.choice([*FROM_AGENT, *FROM_SIMULATOR]), value(rng))
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data) + 1)
        data[at : at + rng.choice([0, 1, 1, 1, 4])] = rng.randbytes(rng.choice([0, 1, 1, 1, 8]))
    return bytes(data)


def test_the_simulators_side():
    rng, problem, outcomes = random.Random(1), ServedProblem(bundled("vault"), max_steps=3, engine="lifted"), set()
    for _ in range(ROUNDS):
        sent = [SETUP, *rng.choices(REQUESTS[1:], k=rng.randrange(6)), rng.choice(ENDINGS)]
        at = rng.randrange(len(sent))
        sent[at] = mutated(rng, sent[at])
        stream = b"".join(map(framed, sent))
        witness, reader = Witness(), FrameReader(Limits(request_bytes=200), "request_bytes")
        session = Session(problem, observe=witness)
        try:
            data = reader.feed(mutated(rng, stream) if rng.random() < 0.2 else stream)
            while data is not None:
                if response := session.receive(data):
                    decode(response, FROM_SIMULATOR)
                data = reader.feed()
        except MessageError as error:
            session.end("protocol-error", str(error))
        session.hang_up(bool(reader.buffer))
        session.record()
        assert not session.faults, sent
        assert session.farewell is None or decode(session.farewell, FROM_SIMULATOR)
        assert all(len(watched.endings) == 1 for watched in witness.sessions)
        outcomes.add(session.ending.outcome)
    assert outcomes >= {"protocol-error", "invalid-action", "gave-up", "crashed", "step-limit", "disconnected"}


def test_the_agents_side():
    rng, session, accepted = random.Random(2), Session(ServedProblem(bundled("vault"))), 0
    replies = [
        (cbor2.loads(request)["type"].removesuffix("-request"), session.receive(request)) for request in REQUESTS
    ]
    for _ in range(ROUNDS):
        side, (service, reply) = AgentSide(), rng.choice(replies)
        side.ask(service, Action("walk") if service.startswith("perform") else None)
        reply = mutated(rng, reply)
        try:
            side.receive(reply)
            accepted += 1
        except SessionEndedError:
            assert side.farewell is None or decode(side.farewell, FROM_AGENT)
        if (quickly := FACTS.read(reply)) is not None:
            assert quickly == [(item.name, item.assignment) for item in decode(reply, FROM_SIMULATOR).payload]
    assert 0 < accepted < ROUNDS
