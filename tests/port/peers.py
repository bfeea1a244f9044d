"""What the port's tests share."""

import json
import struct
import subprocess
import sys
import time
from pathlib import Path

FOREIGN_PEER = [sys.executable, "-S", str(Path(__file__).with_name("foreign_peer.py"))]

# Long enough for Numba to compile the renderer on a busy machine.
PATIENCE = 200

SCENE = {
    "agents": [
        {
            "id": "agent_id_0",
            "kind": "distant",
            "position": [0, 1.5, 0.2],
            "sensors": {
                "patch": {"resolution": [7, 5], "zoom": 10, "semantic": True},
                "view_finder": {"resolution": [16, 16]},
            },
        }
    ],
    "objects": [{"name": "sphere", "position": [0, 1.5, 0], "scale": [0.05, 0.05, 0.05], "semantic_id": 9}],
}
EPISODES = {
    "agents": SCENE["agents"],
    "episodes": {"objects": ["box", "sphere"], "rotations": [[10, 20, 30], [0, 45, 0]], "scale": [0.04, 0.03, 0.05]},
}


def frames(*messages):
    bodies = [message if isinstance(message, bytes) else json.dumps(message).encode() for message in messages]
    return b"".join(struct.pack(">I", len(body)) + body for body in bodies)


def strict_replies(stream):
    """Reads as the Elixir client does: nothing but frames, each all JSON, with no NaN."""

    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    replies = []
    while stream:
        (length,) = struct.unpack(">I", stream[:4])
        replies.append(json.loads(stream[4 : 4 + length].decode(), parse_constant=refuse))
        stream = stream[4 + length :]
    return replies


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def ends(pid):
    deadline = time.monotonic() + 30
    while is_running(pid) and time.monotonic() < deadline:
        time.sleep(0.1)
    return not is_running(pid)
