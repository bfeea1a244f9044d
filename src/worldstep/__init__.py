"""An agent steps a world and does not know where the world is."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from worldstep.agents.view import GiveUp as GiveUp
    from worldstep.agents.view import View as View
    from worldstep.engine.items import Action as Action
    from worldstep.engine.items import Fact as Fact
    from worldstep.engine.pddl_world import PddlWorld as PddlWorld
    from worldstep.engine.simulation import Simulation as Simulation
    from worldstep.engine.state import State as State
    from worldstep.engine.task import Task as Task
    from worldstep.engine.task import load as load
    from worldstep.engine.task import parse as parse
    from worldstep.errors import InvalidActionError as InvalidActionError
    from worldstep.errors import LimitError as LimitError
    from worldstep.errors import WorldstepError as WorldstepError
    from worldstep.limits import Limits as Limits
    from worldstep.port.port_world import PortWorld as PortWorld
    from worldstep.rsp.remote_world import RemoteWorld as RemoteWorld
    from worldstep.scene.scene_world import SceneWorld as SceneWorld
    from worldstep.world import World as World
    from worldstep.world import positions_itself as positions_itself
    from worldstep.world import primary_target as primary_target
    from worldstep.world import semantic_id_to_label as semantic_id_to_label
    from worldstep.world import stop as stop

# Names load on first use, so that a PDDL run never pays for NumPy, nor a scene for the parser.
_EXPORTS = {
    "agents.view": ("GiveUp", "View"),
    "engine.items": ("Action", "Fact"),
    "engine.pddl_world": ("PddlWorld",),
    "engine.simulation": ("Simulation",),
    "engine.state": ("State",),
    "engine.task": ("Task", "load", "parse"),
    "errors": ("InvalidActionError", "LimitError", "WorldstepError"),
    "limits": ("Limits",),
    "port.port_world": ("PortWorld",),
    "rsp.remote_world": ("RemoteWorld",),
    "scene.scene_world": ("SceneWorld",),
    "world": ("World", "positions_itself", "primary_target", "semantic_id_to_label", "stop"),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
_SUBMODULES = ("gym", "monty", "testing")


def __getattr__(name: str) -> object:
    if name in _SUBMODULES:
        return import_module(f"worldstep.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'worldstep' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"worldstep.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted([*_HOMES, *_SUBMODULES])
