"""Many sessions of the `rooms` example, for the tests and, on a larger scale, the benchmarks."""

import socket
import struct
from contextlib import ExitStack, contextmanager

from tests.rsp.wire import LIST, PERCEIVE, SETUP, Wire, message, perform

PLAN = [
    ("walk", "hall", "kitchen"),
    ("take", "mug", "kitchen"),
    ("walk", "kitchen", "hall"),
    ("walk", "hall", "study"),
    ("put", "mug", "study"),
]
ENDINGS = [message("give-up"), b"not CBOR", perform("fly"), None]


@contextmanager
def crowd(url, count):
    """All are one step from the goal during the block, and reach it afterwards."""
    with ExitStack() as stack:
        wires = [stack.enter_context(Wire(url, set_up=False)) for _ in range(count)]

        def replies(request):
            for wire in wires:
                wire.send(request)
            return {wire.receive()["type"] for wire in wires}

        assert replies(SETUP) == {"session-setup-response"}
        for step in PLAN[:-1]:
            assert replies(PERCEIVE) == {"perception-response"}
            assert replies(LIST) == {"get-grounded-actions-response"}
            assert replies(perform(*step)) == {"perform-grounded-action-response"}
        yield
        assert replies(perform(*PLAN[-1])) == {"goal-reached"}


def procession(url, count):
    """One after another, each taking a step and then ending in one of several ways."""
    for number in range(count):
        with Wire(url) as wire:
            assert wire.ask(perform(*PLAN[0]))["type"] == "perform-grounded-action-response"
            if ending := ENDINGS[number % len(ENDINGS)]:
                wire.ask(ending)
            else:
                wire.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))  # a reset
