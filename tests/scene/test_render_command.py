import json
import shutil
import sys

import numpy as np
import pytest
from PIL import Image

from tests.scene.cases import EXAMPLE
from tests.scene.helpers import act, seen
from worldstep import SceneWorld
from worldstep.cli.main import main
from worldstep.scene.pictures import GAP, LINE
from worldstep.scene.positioning import position

SCENE = EXAMPLE / "scene.json"
TURN = act("turn_left", rotation_degrees=5)


@pytest.fixture
def render(monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, steps=None):
        if steps is not None:
            (tmp_path / "steps.json").write_text(json.dumps(steps), "utf-8-sig")
            arguments += ("--actions", "steps.json")
        monkeypatch.setattr(sys, "argv", ["worldstep", "render", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capsys.readouterr()

    return run


def first_tile(picture):
    return np.array(picture.convert("RGB"))[GAP + 2 * LINE :: 3, GAP::3][:64, :64].astype(int)


def test_a_png_holds_the_sensors_own_pixels(render):
    assert render(SCENE) == (0, "render.png\n", "")
    with Image.open("render.png") as picture:
        np.testing.assert_equal(first_tile(picture), seen(SceneWorld.new(SCENE))["rgba"][..., :3])


def test_a_png_shows_the_last_step_of_the_chosen_episode(render):
    assert render(SCENE, "-o", "la boîte.PNG", "--episode", 4, "--good-view", steps=[TURN, TURN])[0] == 0
    with Image.open("la boîte.PNG") as picture:
        expected = seen(position(SceneWorld.new(SCENE).in_episode(4)), TURN, TURN)
        np.testing.assert_equal(first_tile(picture), expected["rgba"][..., :3])


def test_a_gif_has_a_frame_for_the_start_and_each_step(render):
    assert render(SCENE, "--fps", 4, steps=[TURN, [TURN, TURN], {"actions": [TURN]}, []]) == (0, "render.gif\n", "")
    with Image.open("render.gif") as picture:
        assert (picture.n_frames, picture.info["duration"]) == (5, 250)
        picture.seek(3)
        assert np.abs(first_tile(picture) - seen(SceneWorld.new(SCENE), *[TURN] * 4)["rgba"][..., :3]).mean() < 1


def test_actions_may_come_one_to_a_line(render, tmp_path):
    (tmp_path / "steps.jsonl").write_text(f"{json.dumps(TURN)}\r\n\r\n{json.dumps(TURN)}\r\n", "utf-8-sig")
    assert render(SCENE, "--actions", "steps.jsonl")[0] == 0
    with Image.open("render.gif") as picture:
        assert picture.n_frames == 3
    (tmp_path / "steps.jsonl").write_text(f"{json.dumps(TURN)}\n\n{{")
    assert "steps.jsonl: line 3, column 2: not JSON" in render(SCENE, "--actions", "steps.jsonl")[2]


@pytest.mark.parametrize(
    ("arguments", "steps", "message"),
    [
        (["absent.json"], None, "absent.json: No such file"),
        ([SCENE, "-o", "a.jpg"], None, "must end in .png or .gif"),
        ([SCENE, "-o", "absent/a.png"], None, "No such file"),
        ([SCENE, "--fps", "nan"], [TURN], "takes a number"),
        ([SCENE], TURN, "expected a list of actions"),
        ([SCENE], [TURN, act("\x1b[2J")], "steps.json: step 2: unknown action `\\x1b[2J`"),
        ([SCENE], [TURN, TURN | {"agent_id": "b"}], "step 2: unknown agent `b`"),
        ([SCENE, "--limit", "picture_pixels=1000"], [TURN], "picture_pixels"),
    ],
)
def test_bad_input_is_refused_and_writes_nothing(render, tmp_path, arguments, steps, message):
    status, output, errors = render(*arguments, steps=steps)
    assert (status, output) == (2, "")
    assert message in errors
    assert not list(tmp_path.glob("render.*"))


@pytest.mark.parametrize("episode", [0, 1], ids=["shown", "not shown"])
def test_a_texture_is_never_overwritten(render, tmp_path, episode):
    shutil.copytree(EXAMPLE, tmp_path / "scene")
    texture = tmp_path / "scene/objects/mug/texture_map.png"
    before = texture.read_bytes()
    status, _, errors = render("scene/scene.json", "-o", texture, "--episode", episode)
    assert (status, "would overwrite" in errors, texture.read_bytes()) == (2, True, before)
