"""What the port costs: the same steps through `PortWorld` and on `SceneWorld`, both ends on one core."""

import json
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.scene_meshes import write_pebble
from benchmarks.table import Row, pin, show
from worldstep import PortWorld, SceneWorld

ROUNDS = 15
TRIANGLES = 16_384
SWEEP = [
    [{"action": name, "agent_id": "agent_id_0", "rotation_degrees": 2.0} for name in names]
    for names in [
        ("turn_left", "look_up"),
        ("turn_right", "look_up"),
        ("turn_right", "look_down"),
        ("turn_left", "look_down"),
    ]
]


def write_scene(folder: Path, name: str, scale: float, pixels: int) -> Path:
    zooms = {"patch": 10, "view_finder": 1}
    sensors = {key: {"resolution": [pixels, pixels], "zoom": zoom, "semantic": True} for key, zoom in zooms.items()}
    scene = {
        "data_path": ".",
        "agents": [{"id": "agent_id_0", "kind": "distant", "position": [0, 1.5, 0.2], "sensors": sensors}],
        "objects": [{"name": name, "position": [0, 1.5, 0], "scale": [scale] * 3}],
    }
    path = folder / "scene.json"
    path.write_text(json.dumps(scene))
    return path


def cpu_seconds(world) -> float:
    """Of this process and of the world's peer. With both on one core, that is the wall time of an idle machine."""
    peer = int(Path(f"/proc/{world.pid}/schedstat").read_text().split()[0]) if isinstance(world, PortWorld) else 0
    return time.process_time() + peer / 1e9


def steps_a_second(world, sweeps: int) -> float:
    world = world.reset().step([])[2]
    began = cpu_seconds(world)
    for actions in SWEEP * sweeps:
        world = world.step(actions)[2]
    return len(SWEEP) * sweeps / (cpu_seconds(world) - began)


def compare(what: str, scene: Path, sweeps: int, target: float | None = None, binary: bool = True) -> Row:
    local = SceneWorld.new(scene)
    with PortWorld.new(scene, binary=binary, timeout=300) as behind_port:
        rounds = [[steps_a_second(world, sweeps) for world in (behind_port, local)] for _ in range(ROUNDS)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    return Row(f"PortWorld, {what}", "steps/s", ours, "SceneWorld", theirs, ours / theirs, target)


def measure() -> Iterator[Row]:
    pin()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_pebble(folder / "pebble", TRIANGLES)
        usual = write_scene(folder, "pebble", 1, 64)
        yield compare("16k triangles, two 64x64 sensors", usual, 50, target=0.5)
        yield compare("the same in plain JSON", usual, 3, binary=False)
        yield compare("a box, two 64x64 sensors", write_scene(folder, "box", 0.04, 64), 50)
        yield compare("16k triangles, two 256x256 sensors", write_scene(folder, "pebble", 1, 256), 5)


if __name__ == "__main__":
    show(measure())
