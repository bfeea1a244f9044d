"""worldstep as Monty's simulator. Monty itself is imported only when one of these is used."""

from worldstep.monty.agents import DistantAgent, NoopAgent, SurfaceAgent, simulator_arguments
from worldstep.monty.simulator import Simulator

__all__ = ["DistantAgent", "NoopAgent", "Simulator", "SurfaceAgent", "simulator_arguments"]
