"""Builds a network's program, with whichever matcher a short random walk shows to be the cheaper."""

import random

import numpy as np

from worldstep.engine.core.vocabulary import Vocabulary
from worldstep.engine.ground.build.network import Network
from worldstep.engine.ground.executor import GroundExecutor
from worldstep.engine.ground.kernels.arrays import Array
from worldstep.engine.ground.kernels.instructions import Instructions
from worldstep.engine.ground.kernels.matchers import SAMPLED_STATES, Needs, Planes, Tree
from worldstep.engine.ground.program import GroundProgram
from worldstep.limits import Limits

# Planes with fewer entries than this, or that cost less than this many nanoseconds a step, are not worth beating.
FEW_ENTRIES = 2_000
CHEAP_STEP = 100.0
# Planes need a gate for each action with too many needs, which is slow to build and to keep up.
MANY_LONG_ACTIONS = 200_000
STEPS_BETWEEN_PAIRS = 8


def assemble(vocabulary: Vocabulary, limits: Limits, network: Network) -> GroundProgram:
    """Empties the network's long columns on the way, to keep the peak of memory low."""
    instructions = Instructions(network)
    del network.owners[:], network.ops[:], network.firsts[:], network.seconds[:]
    needs = Needs.of(network)
    del network.needy[:], network.needed[:]
    matcher: Planes | Tree
    if np.count_nonzero(np.diff(needs.starts) > needs.plane_count) > MANY_LONG_ACTIONS:
        matcher = Tree(needs, None)
    else:
        matcher = Planes(needs, 1 + len(network.atoms) + len(network.nodes))
    program = GroundProgram(vocabulary, limits, network, instructions, matcher)
    if len(needs.needed) >= FEW_ENTRIES:
        truths = _sample(program)
        if (cost := matcher.cost(truths)) > CHEAP_STEP and (tree := Tree(needs, truths)).cost(truths) < cost:
            program = GroundProgram(vocabulary, limits, network, instructions, tree)
    program.list_actions()
    return program


def _sample(program: GroundProgram) -> Array:
    """For each node, a bit for each of some states along a walk."""
    executor, choose = GroundExecutor(program), random.Random(0).choice
    truth = program.machine.section(executor.memory, "truth")[: program.machine.node_count].view(np.uint8)
    truths = np.zeros(len(truth), np.uint64)
    executor.start(0)
    for step in range(SAMPLED_STATES // 2 * STEPS_BETWEEN_PAIRS):
        if step % STEPS_BETWEEN_PAIRS < 2:
            truths = truths << np.uint64(1) | truth
        if actions := executor.applicable(len(program.action_keys)):
            executor.step(choose(actions))
        else:
            executor.start(0)
    return truths
