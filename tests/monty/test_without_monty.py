"""The parts of the adapter that work, or must explain themselves, where Monty is not installed."""

import subprocess
import sys
from functools import partial
from importlib.util import find_spec
from types import SimpleNamespace

import pytest

from worldstep.errors import MissingExtraError
from worldstep.monty import DistantAgent, NoopAgent, Simulator, SurfaceAgent
from worldstep.monty.agents import read_agents
from worldstep.monty.errors import MontyConfigError
from worldstep.scene.description import Agent, Sensor

PATCH = {"resolution": {"width": 32, "height": 16}, "zoom": 10.0}

without_monty = pytest.mark.skipif(find_spec("tbp") is not None, reason="Monty is installed")


def agent(kind=DistantAgent, sensor=PATCH, **others):
    return partial(kind, agent_id="a", sensor_configs={"patch": sensor}, **others)


@pytest.mark.parametrize("sensor", [PATCH, SimpleNamespace(resolution=SimpleNamespace(width=32, height=16), zoom=10.0)])
def test_a_sensor_is_a_mapping_or_an_object(sensor):
    [described] = read_agents([agent(SurfaceAgent, sensor, position=(0, 1.5, 0.1))])
    sensors = {"patch": Sensor(resolution=(32, 16), zoom=10.0)}
    assert described.scene_agent() == Agent(id="a", kind="surface", position=(0, 1.5, 0.1), sensors=sensors)


def test_each_kind_of_agent_knows_its_own_actions():
    distant, surface, still = read_agents([agent(kind) for kind in (DistantAgent, SurfaceAgent, NoopAgent)])
    assert "look_up" in distant.actions - surface.actions
    assert "move_tangentially" in surface.actions - distant.actions
    assert not still.actions


@pytest.mark.parametrize(
    ("agents", "message"),
    [
        ({"agent_args": {}}, "ends in `_mujoco`"),
        ([agent(type("WheeledAgent", (DistantAgent,), {}))], "found `WheeledAgent`"),
        (["a"], "is a partial"),
        ([agent(positon=(0, 0, 0))], "positon"),
        ([agent(sensor={**PATCH, "zom": 2})], "`patch`.*zom"),
        ([agent(sensor={"resolution": (64, 64)})], "`width` and `height`"),
    ],
)
def test_a_bad_agent_is_named(agents, message):
    with pytest.raises(MontyConfigError, match=message):
        read_agents(agents)[0].scene_agent()


@without_monty
def test_the_simulator_says_that_it_needs_monty():
    with pytest.raises(MissingExtraError, match="needs Monty"):
        Simulator()


@without_monty
@pytest.mark.parametrize("arguments", [["worldstep.monty", "experiment=x"], ["worldstep", "peer", "--experiment", "x"]])
def test_the_commands_say_that_they_need_monty(arguments):
    done = subprocess.run([sys.executable, "-m", *arguments], input="", capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("error: this needs Monty")
