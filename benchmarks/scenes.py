"""A scene's step beside Monty's MuJoCo simulator, with and without its shadows, and how alike their images are."""

import json
import os
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.scene_meshes import write_pebble
from benchmarks.table import SHARED, Row, pin, run_json, show
from tests.scene import parity
from tests.scene.cases import random_actions, rig, thing
from worldstep import SceneWorld

PEER = SHARED / "peers/monty_mujoco.py"
STOCK, NO_SHADOWS = "MuJoCo", "MuJoCo without shadows"


def mujoco_ms(path: Path, peer: str) -> float | None:
    python = os.environ.get("WORLDSTEP_MONTY_PYTHON") or sys.exit("set WORLDSTEP_MONTY_PYTHON, or use `make bench`")
    result = run_json(python, PEER, "time", path, *["no-shadows"] * (peer == NO_SHADOWS))
    return result and result["step_ms"]


def our_ms(path: Path) -> float:
    """The peer's loop: the median CPU time of a step along the scene's list of actions."""
    steps, world, times = json.loads(path.with_suffix(".steps.json").read_text()), SceneWorld.new(path), []
    for _ in range(20):
        world = world.reset()
        for step in steps:
            began = time.process_time()
            _, _, world = world.step(step["actions"])
            times.append(time.process_time() - began)
    return statistics.median(times) * 1e3


def step_rows(what: str, path: Path, targets: dict[str, float]) -> Iterator[Row]:
    for peer, target in targets.items():
        ours, theirs = our_ms(path), mujoco_ms(path, peer)
        yield Row(f"Scene step: {what}", "CPU ms", ours, peer, theirs, theirs and theirs / ours, target)


def write_scene(folder: Path, agent: dict, objects: list[dict]) -> Path:
    path, rng = folder / "scene.json", random.Random(1)
    path.write_text(json.dumps({"data_path": ".", "agents": [agent], "objects": objects}))
    steps = [{"actions": random_actions(rng, agent, 2)} for _ in range(12)]
    path.with_suffix(".steps.json").write_text(json.dumps(steps))
    return path


def made_scenes() -> Iterator[tuple[str, dict, dict, dict[str, float]]]:
    """None has semantic images, which cost MuJoCo a third pass. The object fills each patch."""
    usual = rig(size=(64, 64), semantic=False)
    patch = usual["sensors"]["patch"]
    offsets = [(0, 0, 0), (0, 0.01, 0), (0, -0.01, 0), (0.01, 0, 0), (-0.01, 0, 0)]
    patches = {f"patch_{number}": patch | {"position": offset} for number, offset in enumerate(offsets)}
    five = usual | {"sensors": patches | {"view_finder": usual["sensors"]["view_finder"]}}
    large = usual | {"sensors": {"patch": patch | {"resolution": [256, 256]}}}
    pebble, box, not_slower = thing("pebble"), thing("box", (0.04, 0.04, 0.04)), {NO_SHADOWS: 1}
    yield "16k triangles, no semantic images", usual, pebble, {STOCK: 50, NO_SHADOWS: 8}
    yield "a box", usual, box, not_slower
    yield "a sphere", usual, thing("sphere", (0.04, 0.04, 0.04)), not_slower
    yield "250k triangles", usual, thing("fine pebble"), not_slower
    yield "five patches and a view finder", five, pebble, not_slower
    yield "one 256x256 sensor", large, pebble, not_slower
    yield "one 256x256 sensor, a box", large, box, not_slower


def swap_row(folder: Path, name: str, what: str) -> Row:
    episodes = {"objects": [name], "rotations": [[10 * turn, 35 * turn, 0] for turn in range(9)]}
    world, times = SceneWorld.new({"data_path": folder, "agents": [rig(size=(64, 64))], "episodes": episodes}), []
    for _ in range(9):
        began = time.process_time()
        _, _, world = world.reset().step([])
        times.append(time.process_time() - began)
    return Row(f"Scene reset to a new pose, and first step: {what}", "CPU ms", statistics.median(times) * 1e3)


def likeness_rows() -> Iterator[Row]:
    found = [
        difference
        for recording in sorted((SHARED / "scenes").glob("*.npz"))
        for difference in parity.differences(*parity.replay(recording))
    ]
    worst = min(same for _, same, _ in found)
    yield Row("Scene pixels with MuJoCo's id and its depth within 0.1 mm, worst recording", "%", 100 * worst)
    for sensor in parity.COLOUR_LEVELS:
        error = max(error for name, _, error in found if name.endswith(sensor))
        yield Row(f"Scene colour error against MuJoCo in the {sensor}, worst recording", "levels of 255", error)


def measure() -> Iterator[Row]:
    pin()
    os.environ.setdefault("MUJOCO_GL", "egl")
    os.environ.setdefault("LP_NUM_THREADS", "0")
    yield from step_rows(
        "16k triangles, two 64x64 sensors", SHARED / "scenes/blob-distant.json", {STOCK: 50, NO_SHADOWS: 8}
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_pebble(folder / "pebble", 16_384)
        write_pebble(folder / "fine pebble", 250_000)
        for what, agent, shown, targets in made_scenes():
            yield from step_rows(what, write_scene(folder, agent, [shown]), targets)
        yield swap_row(folder, "pebble", "16k triangles")
        yield swap_row(folder, "fine pebble", "250k triangles")
    yield from likeness_rows()


if __name__ == "__main__":
    show(measure())
