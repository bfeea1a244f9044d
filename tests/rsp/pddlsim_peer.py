"""Runs under the peers' interpreter: the released PDDLSIM, as a client or as a server.

pddlsim_peer.py serve DOMAIN PROBLEM        prints its port
pddlsim_peer.py AGENT HOST PORT             prints how the session went, as JSON
"""

import asyncio
import json
import sys

from pddlsim.agents import random_walker
from pddlsim.agents.previous_state_avoider import PreviousStateAvoider
from pddlsim.remote.client import act_in_simulation
from pddlsim.remote.server import SimulationServer, SimulatorConfiguration


async def serve(domain, problem):
    configuration = SimulatorConfiguration.from_domain_and_problem_files(domain, problem)
    server = await SimulationServer.from_host_and_port(configuration, "127.0.0.1")
    print(server.port, flush=True)
    await server.serve()


async def play(agent, host, port):
    seen = {}

    async def reader(client):
        """PDDLSIM's avoider, which parses the problem's text and simulates on it, after a look at the goals."""
        seen["problem"] = str((await client.get_problem()).name)
        seen["unreached"] = list(await client.get_unreached_goal_indices())
        return await PreviousStateAvoider.configure(1)(client)

    agents = {"reader": reader, "avoider": PreviousStateAvoider.configure(1), "random": random_walker.configure(1)}
    try:
        summary = await act_in_simulation(host, int(port), agents[agent])
    except Exception as error:
        seen["raised"] = f"{type(error).__name__}: {error}"
    else:
        seen |= {"solved": summary.is_success(), "result": str(summary.result)}
        seen["failed_actions"] = summary.statistics.failed_actions
    print(json.dumps(seen))


if __name__ == "__main__":
    asyncio.run(serve(*sys.argv[2:]) if sys.argv[1] == "serve" else play(*sys.argv[1:]))
