import json
import re

import pytest

from tests.scene.cases import EXAMPLE
from worldstep import LimitError, Limits, SceneWorld
from worldstep.scene.errors import SceneError
from worldstep.scene.loading import load_scene

TEXT = """{
 "agents": [{"id": "œil", "kind": "surface", "position": [0, 0, 1],
  "sensors": {"patch": {"resolution": [8, 4], "zoom": 2}}}],
 "objects": [{"name": "box", "rotation": [1, 0, 0, 0], "semantic_id": 3}],
 "episodes": {"objects": ["sphere", {"name": "box", "scale": [1, 2, 3]}], "rotations": [[0, 0, 0]]},
 "data_path": "objects", "version": 1
}"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "mes scènes").mkdir()
    return tmp_path / "mes scènes/a scene.json"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(path, encoding, line_end):
    path.write_bytes(TEXT.replace("\n", line_end).encode(encoding))
    assert load_scene(path) == load_scene(json.loads(TEXT) | {"data_path": path.parent / "objects"})


@pytest.mark.parametrize("key", sorted(set(re.findall(r'"(\w+)":', TEXT)) - {"patch"}))
@pytest.mark.parametrize("misspell", [lambda key: key + key[-1], str.upper], ids=["doubled", "capitals"])
def test_a_misspelt_key_is_named_wherever_it_is(path, key, misspell):
    for found in re.finditer(f'"{key}":', TEXT):
        path.write_text(f'{TEXT[: found.start()]}"{misspell(key)}":{TEXT[found.end() :]}', "utf-8")
        with pytest.raises(SceneError, match=f"a scene.json: .*unknown key `{misspell(key)}`; did you mean `{key}`"):
            load_scene(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"zoom": 2', '"fov": 2', r"in `agents\[0\].sensors\[\*\]`: unknown key `fov`; the keys are resolution, zoom"),
        ('"zoom": 2', '"zoom": 2, "zoom": 3', "the key `zoom` is given twice"),
        ('"zoom": 2', '"zoom": 0', "zoom`: expected a positive number"),
        ('"zoom": 2', '"zoom": 2,', r"line 3, column \d+: not JSON"),
        ("[8, 4]", "[8, 0]", "expected `int` >= 1"),
        ("[0, 0, 1]", "[0, NaN, 1]", r"position\[1\]`: expected a finite number"),
        ("[0, 0, 1]", "[0, 1]", "length 3"),
        ("[1, 0, 0, 0]", "[0, 0, 0, 0]", "all zeros"),
        ("[[0, 0, 0]]", "[[0, 0, 0, 0]]", "quaternion of zeros"),
        ("[[0, 0, 0]]", "[]", "rotations"),
        ('"surface"', '"Surface"', "`kind` is `distant` or `surface`, found `Surface`"),
        ('"id": "œil", ', "", "missing key `id`"),
        ('"agents": [', '"agents": [{"id": "œil", "sensors": {}}, ', "2 agents have the id `œil`"),
        ('"version": 1', '"version": 2, "fog": 1', "version 2.*upgrade"),
        pytest.param(TEXT, "[" * 100_000, "nested too deeply", id="deep"),
        pytest.param(TEXT, "[]", "expected `object`, got `array`", id="list"),
        pytest.param(TEXT, "", "line 1, column 1: not JSON", id="empty"),
    ],
)
def test_a_fault_is_named(path, old, new, message):
    path.write_text(TEXT.replace(old, new), "utf-8")
    with pytest.raises(SceneError, match=message):
        load_scene(path)


def test_a_whole_number_may_have_a_point():
    assert load_scene(json.loads(TEXT.replace("[8, 4]", "[8.0, 4.0]"))) == load_scene(json.loads(TEXT))


def test_unreadable_files(path):
    with pytest.raises(SceneError, match="No such file"):
        load_scene(path)
    path.write_bytes(TEXT.encode("cp1252"))
    with pytest.raises(SceneError, match="save it as UTF-8"):
        load_scene(path)


def test_meshes_are_found_from_the_scene_file_even_after_a_change_of_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(EXAMPLE.parent)
    world = SceneWorld.new("scene/scene.json")
    monkeypatch.chdir(tmp_path)
    assert world.in_episode(3).objects[0].name == "mug"


@pytest.mark.parametrize(
    ("limit", "value"),
    [("file_bytes", 100), ("file_bytes", 5000), ("sensor_pixels", 8191), ("triangles", 1000), ("texture_pixels", 1000)],
)
def test_limits(limit, value):
    with pytest.raises(LimitError, match=f"--limit {limit}=N"):
        SceneWorld.new(EXAMPLE / "scene.json", limits=Limits(**{limit: value}))


def test_the_triangle_limit_counts_the_whole_scene():
    world = SceneWorld.new({"agents": [], "objects": [{"name": "box"}]}, limits=Limits(triangles=300))
    with pytest.raises(LimitError, match="384 triangles"):
        world.with_object({"name": "box"})
