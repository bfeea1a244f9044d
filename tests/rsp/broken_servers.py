"""Servers that are right but for one fault each, to prove that the conformance cases notice."""

import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

import cbor2

from tests.rsp.tasks import bundled
from tests.rsp.wire import GOALS, PERCEIVE, SETUP, framed, message
from worldstep.rsp.core.problem import ServedProblem
from worldstep.rsp.core.session import Session


class Sound(socketserver.StreamRequestHandler):
    """Each method is a place to put a fault."""

    disable_nagle_algorithm = True
    timeout = 20  # its idle limit

    def handle(self):
        self.session = Session(self.server.problem)
        with suppress(OSError):
            self.greet()
            while not self.session.ending:
                try:
                    self.serve(self.read())
                except TimeoutError:
                    self.time_out()
            if self.session.farewell:
                self.write(self.session.farewell)
            self.part()

    def greet(self):
        pass

    def read(self):
        prefix = self.rfile.read(4)
        if len(prefix) < 4:
            raise ConnectionError
        size = int.from_bytes(prefix)
        return b"too long" if size > 1 << 20 else self.rfile.read(size)

    def serve(self, data):
        if response := self.session.receive(data):
            self.write(response)

    def write(self, data):
        self.wfile.write(framed(data))

    def time_out(self):
        self.session.end("time-limit")

    def part(self):
        self.connection.shutdown(socket.SHUT_WR)


def replacing(type, change):
    """A server that passes each message of one type through `change(payload, server)`, which gives the new bytes."""

    class Broken(Sound):
        def write(self, data):
            sent = cbor2.loads(data)
            super().write(change(sent["payload"], self) if sent["type"] == type else data)

    return Broken


def altering(type, change):
    return replacing(type, lambda payload, server: message(type, change(payload, server)))


def mishearing(change):
    class Broken(Sound):
        def serve(self, data):
            super().serve(change(data, self))

    return Broken


def staying_open_after(outcome):
    class Broken(Sound):
        def part(self):
            if self.session.ending.outcome == outcome:
                self.connection.recv(1)

    return Broken


class Greets(Sound):
    def greet(self):
        self.write(message("session-setup-response"))


class LittleEndian(Sound):
    def write(self, data):
        self.wfile.write(len(data).to_bytes(4, "little") + data)


class TakesOneReadForAFrame(Sound):
    def read(self):
        if not (data := self.connection.recv(1 << 16)):
            raise ConnectionError
        return data[4:]


class TrustsAnyLength(Sound):
    def read(self):
        size = int.from_bytes(self.rfile.read(4))
        return self.rfile.read(min(size, 1 << 20))


class AnswersTwice(Sound):
    def serve(self, data):
        super().serve(data)
        if data == PERCEIVE:
            super().serve(data)


class AcknowledgesTheLastAction(Sound):
    def write(self, data):
        if data == message("goal-reached"):
            super().write(message("perform-grounded-action-response"))
        super().write(data)


class MissesTheGoal(Sound):
    def serve(self, data):
        super().serve(data)
        if self.session.ending == ("solved", None):
            self.session.ending = self.session.farewell = None
            self.write(message("perform-grounded-action-response"))


class AcceptsAnyAction(Sound):
    def serve(self, data):
        super().serve(data)
        if self.session.ending and self.session.ending.outcome == "invalid-action":
            self.session.ending = self.session.farewell = None
            self.write(message("perform-grounded-action-response"))


class IgnoresActions(Sound):
    def serve(self, data):
        if b"perform" in data:
            self.write(message("perform-grounded-action-response"))
        else:
            super().serve(data)


class SharesOneWorld(Sound):
    def serve(self, data):
        super().serve(data)
        self.session.simulation = vars(self.server).setdefault("world", self.session.simulation)


class DiesWithAConnection(Sound):
    def serve(self, data):
        if 0 < len(data) < 10:
            self.server.problem = None
        super().serve(data)


def wandering(data, server):
    if data == PERCEIVE:
        server.session.simulation.step(server.session.simulation.applicable()[-1])
    return data


def with_step_count(text, server):
    return {**text, "problem": f"{text['problem']} ; step {server.session.simulation.steps}"}


def leniently(data, _):
    with suppress(cbor2.CBORDecodeError):
        return cbor2.dumps(cbor2.loads(data))
    return data


SECRET = "(:fails (:action (walk hall study) :on 0.5 (hand-free))) (:init"
BLAMES_ITSELF = altering("error", lambda payload, _: {**payload, "source": "internal"})
IGNORES_VERSIONS = mishearing(lambda data, _: SETUP if b"session-setup" in data else data)

# What is wrong, the server, and the cases that must object.
FAULTS = [
    ("echoes the version", altering("session-setup-response", lambda *_: 1), "1.1"),
    ("little-endian lengths", LittleEndian, "1.1"),
    ("takes any version", IGNORES_VERSIONS, "1.2 1.4 5.4"),
    ("calls a version an error", replacing("session-unsupported", lambda *_: message("custom", "no")), "1.2 1.3"),
    ("blames itself", BLAMES_ITSELF, "1.4 1.5 1.6 2.5 2.6 2.7 2.8 2.9 4.3 4.4 4.5 4.6 5.12 6.4 6.5 6.6"),
    ("speaks first", Greets, "1.7"),
    ("adds a key", altering("perception-response", lambda facts, _: [{**f, "true": True} for f in facts]), "2.1"),
    ("takes one read for a frame", TakesOneReadForAFrame, "2.2 5.11"),
    ("wants one encoding", mishearing(lambda data, _: data if data.startswith(b"\xa2\x64type") else b""), "2.3"),
    ("answers twice", AnswersTwice, "2.4 6.3"),
    ("cuts the text short", altering("problem-setup-response", lambda text, _: {**text, "domain": "(define"}), "3.1"),
    (
        "shows failure rules",
        altering("problem-setup-response", lambda t, _: {**t, "problem": t["problem"].replace("(:init", SECRET)}),
        "3.2",
    ),
    ("rewrites the text", altering("problem-setup-response", with_step_count), "3.3"),
    ("repeats facts", altering("perception-response", lambda facts, _: facts * 2), "3.4"),
    ("drops objects", altering("perception-response", lambda facts, _: [{**facts[0], "assignment": []}]), "3.4"),
    ("moves when looked at", mishearing(wandering), "3.5"),
    ("counts goals from 1", altering("goals-response", lambda *_: {"reached": [], "unreached": [1]}), "3.6"),
    ("has no goal query", mishearing(lambda data, _: b"" if data == GOALS else data), "3.6"),
    (
        "lists too much",
        altering("get-grounded-actions-response", lambda some, _: [*some, {"name": "put", "grounding": ["mug"] * 2}]),
        "3.7",
    ),
    ("lists too little", altering("get-grounded-actions-response", lambda some, _: some[1:]), "3.8"),
    ("acknowledges with true", altering("perform-grounded-action-response", lambda *_: True), "4.1"),
    ("ignores actions", IgnoresActions, "4.2"),
    ("accepts any action", AcceptsAnyAction, "4.3 4.4 4.5 4.6"),
    ("misnames success", replacing("goal-reached", lambda *_: message("goals-reached")), "5.1"),
    ("acknowledges the last action", AcknowledgesTheLastAction, "5.1"),
    ("misses the goal", MissesTheGoal, "5.3"),
    ("stays after the goal", staying_open_after("solved"), "5.2"),
    ("stays after its errors", staying_open_after("protocol-error"), "5.4 5.5"),
    ("stays after give-up", staying_open_after("gave-up"), "5.6 5.9 5.10 5.11"),
    ("stays after an error", staying_open_after("crashed"), "5.7"),
    ("stays after timeout", staying_open_after("time-limit"), "5.8"),
    ("never times out", Sound, "5.13"),
    ("shares one world", SharesOneWorld, "6.1"),
    ("dies with a connection", DiesWithAConnection, "6.2"),
    ("trusts any length", TrustsAnyLength, "6.4"),
    ("resolves tags", mishearing(leniently), "6.6"),
]


@contextmanager
def running(handler):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.problem = ServedProblem(bundled("rooms"), engine="lifted")
        thread = threading.Thread(target=server.serve_forever, args=(0.005,))
        thread.start()
        try:
            yield f"tcp://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()
            thread.join()
