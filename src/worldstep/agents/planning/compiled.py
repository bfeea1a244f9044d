"""The search kernel under Numba. Importing this takes about half a second, so only long searches do."""

from inspect import isfunction
from typing import Any

import numpy as np
from numba.extending import register_jitable

from worldstep import jit
from worldstep.agents.planning import kernel
from worldstep.agents.planning.kernel import Graph, Query

for _function in vars(kernel).values():
    if isfunction(_function) and _function is not kernel.search:
        register_jitable(_function)
_search = jit.kernel(nogil=True)(kernel.search)


def pack(graph: Graph) -> Graph:
    fields: list[Any] = [part if isinstance(part, int) else np.array(part, np.int32) for part in graph]
    return Graph(*fields)


def search(packed: Graph, query: Query, budget: int) -> tuple[int, int, list[int]]:
    fields: list[Any] = [np.array(part, np.int64) for part in query]
    result: tuple[int, int, list[int]] = _search(packed, Query(*fields), budget)
    return result
