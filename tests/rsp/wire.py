"""A client that shares no code with the product: a socket and cbor2."""

import socket

import cbor2


def message(type, payload=None):
    return cbor2.dumps({"type": type, "payload": payload})


def framed(data):
    return len(data).to_bytes(4, "big") + data


def perform(name, *grounding):
    return message("perform-grounded-action-request", {"name": name, "grounding": grounding})


SETUP = message("session-setup-request", 1)
PROBLEM = message("problem-setup-request")
PERCEIVE = message("perception-request")
LIST = message("get-grounded-actions-request")
GOALS = message("goals-request")


def place(url):
    host, _, port = url.partition("://")[2].partition("/")[0].rpartition(":")
    return host, int(port)


class Wire:
    def __init__(self, url, *, set_up=True, timeout=30, tls=None):
        self.socket = url if isinstance(url, socket.socket) else socket.create_connection(place(url))
        self.socket.settimeout(timeout)
        if self.socket.family != socket.AF_UNIX:
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_hostname=place(url)[0])
        self._file = self.socket.makefile("rb")
        if set_up:
            assert self.ask(SETUP) == {"type": "session-setup-response", "payload": None}

    def send(self, data):
        self.socket.sendall(framed(data))

    def receive_bytes(self):
        """Empty once the server has closed."""
        return self._file.read(int.from_bytes(self._file.read(4), "big"))

    def receive(self):
        data = self.receive_bytes()
        return cbor2.loads(data) if data else None

    def ask(self, data):
        self.send(data)
        return self.receive()

    def close(self):
        self._file.close()
        self.socket.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
