"""Gymnasium environments for PDDL tasks. Importing this registers `worldstep/Pddl-v0`."""

from worldstep.errors import needs_extra

with needs_extra("gym"):
    import gymnasium

from worldstep.gym.single import PddlEnv
from worldstep.gym.vector import PddlVectorEnv

__all__ = ["PddlEnv", "PddlVectorEnv"]

gymnasium.register(
    "worldstep/Pddl-v0", entry_point="worldstep.gym:PddlEnv", vector_entry_point="worldstep.gym:PddlVectorEnv"
)
