"""Monty's agent configurations, read as the agents of a scene."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from worldstep.monty.errors import MontyConfigError, needs_monty
from worldstep.scene.actions import MUJOCO_ACTIONS
from worldstep.scene.description import Agent, Sensor


@dataclass(frozen=True)
class NoopAgent:
    """Stands in for the MuJoCo agent of the same name, with its arguments, where MuJoCo is not installed."""

    agent_id: str
    sensor_configs: Mapping[str, Any]
    position: Any = (0.0, 0.0, 0.0)
    rotation: Any = (1.0, 0.0, 0.0, 0.0)

    kind: ClassVar[Literal["distant", "surface"]] = "distant"
    actions: ClassVar[frozenset[str]] = frozenset()

    def scene_agent(self) -> Agent:
        sensors = {name: _sensor(name, config) for name, config in self.sensor_configs.items()}
        return Agent(id=self.agent_id, kind=self.kind, position=self.position, rotation=self.rotation, sensors=sensors)


class DistantAgent(NoopAgent):
    """Swivels like an eye."""

    actions = MUJOCO_ACTIONS["distant"]


class SurfaceAgent(NoopAgent):
    """Glides over a surface like a finger."""

    kind = "surface"
    actions = MUJOCO_ACTIONS["surface"]


_AGENTS = {agent.__name__: agent for agent in (DistantAgent, SurfaceAgent, NoopAgent)}


def read_agents(partials: Sequence[Any]) -> list[NoopAgent]:
    """The partials are read and never called, since MuJoCo's would build MuJoCo bodies."""
    _refuse_habitat(partials)
    agents = []
    for partial in partials:
        name = getattr(getattr(partial, "func", None), "__name__", repr(partial))
        try:
            agents.append(_agent_class(name)(**partial.keywords))
        except TypeError as error:
            raise MontyConfigError(f"in the arguments of a {name}: {error}") from error
    return agents


def simulator_arguments(agents: Any = (), **others: Any) -> dict[str, Any]:
    """An experiment's `env_init_args`, with our agent classes put in before Hydra can import MuJoCo's."""
    with needs_monty():
        from hydra.utils import instantiate

    _refuse_habitat(agents)
    partials = [instantiate(agent, _target_=_agent_class(agent["_target_"].rpartition(".")[2])) for agent in agents]
    return {"agents": partials, **others}


def _agent_class(name: str) -> type[NoopAgent]:
    if name not in _AGENTS:
        raise MontyConfigError(f"an agent is a partial of {', '.join(_AGENTS)}; found `{name}`")
    return _AGENTS[name]


def _refuse_habitat(agents: object) -> None:
    if isinstance(agents, Mapping):
        raise MontyConfigError("these agents are in Habitat's form: use the experiment whose name ends in `_mujoco`")


def _sensor(name: str, config: Any) -> Sensor:
    """Hydra hands over a `SensorConfig` or a mapping, depending on the kind of experiment."""
    try:
        fields = _fields(config)
        resolution = _fields(fields["resolution"])
        return Sensor(**{**fields, "resolution": (resolution["width"], resolution["height"])})
    except (KeyError, TypeError) as error:
        raise MontyConfigError(
            f"the sensor `{name}` takes a `resolution` with `width` and `height`, "
            f"and may have `position`, `rotation`, `zoom` and `semantic`: {error}"
        ) from error


def _fields(config: Any) -> Mapping[str, Any]:
    return config if isinstance(config, Mapping) else vars(config)
