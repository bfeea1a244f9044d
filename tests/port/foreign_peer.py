"""A peer that knows nothing of worldstep. An action `{"run": CODE}` makes it misbehave as the code says."""

import json
import os
import struct
import sys
import time  # noqa: F401  (for the actions' code)

POSE = {"position": [0, 1.5, 0.2], "rotation": [1, 0, 0, 0]}


def send(body):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    os.write(1, struct.pack(">I", len(body)) + body)


requests = []
while header := sys.stdin.buffer.read(4):
    request = json.loads(sys.stdin.buffer.read(struct.unpack(">I", header)[0]))
    requests.append(request)
    if request["command"] == "reset":
        reply = {"ok": True, "primary_target": {"object": "mug"}, "semantic_id_to_label": {"1": "mug"}}
    else:
        eye = {"depth": [[0.1, 0.25]], "rgba": [[[0, 1, 2, 255]] * 2], "semantic": [[0, 1]], "odour": [0.5, "x"]}
        reply = {
            "observations": {"fly": {"eye": eye}, "requests": requests},
            "proprioceptive_state": {"fly": {**POSE, "joints": [3], "sensors": {"eye": POSE}}},
            "primary_target": {"object": "not read from a step"},
        }
    reply["id"] = request["id"]
    for action in request.get("actions", ()):
        exec(action.get("run", ""))
    if reply is not None:
        send(reply)
