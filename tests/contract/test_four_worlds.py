"""One contract, whatever stands behind the world."""

import json
from pathlib import Path

import pytest

import worldstep
from tests.port.peers import EPISODES, PATIENCE
from worldstep.rsp.background import serving
from worldstep.testing import WorldContract

EXAMPLES = Path(worldstep.__file__).parent / "examples"


def example(name):
    return worldstep.load(EXAMPLES / name / "domain.pddl", EXAMPLES / name / "problem.pddl")


class TestPddlWorld(WorldContract):
    @pytest.fixture(autouse=True, params=["courier", "minefield", "river", "rooms", "vault"])
    def task(self, request):
        self.task = example(request.param)

    def make_world(self):
        return worldstep.PddlWorld.new(self.task, seed=1)


class TestRemoteWorld(WorldContract):
    @pytest.fixture(autouse=True, params=["spec", "pddlsim"])
    def server(self, request):
        self.dialect = request.param
        with serving(example("courier"), dialect=self.dialect) as self.url:
            yield

    def make_world(self):
        return worldstep.RemoteWorld.new(self.url, dialect=self.dialect)


class TestSceneWorld(WorldContract):
    def make_world(self):
        return worldstep.SceneWorld.new(EPISODES)


class TestPortWorld(WorldContract):
    @pytest.fixture(autouse=True)
    def scene_file(self, tmp_path):
        self.path = tmp_path / "scene.json"
        self.path.write_text(json.dumps(EPISODES))

    def make_world(self):
        return worldstep.PortWorld.new(self.path, timeout=PATIENCE)
