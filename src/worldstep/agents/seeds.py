"""An agent's seed."""

import random
import sys
from collections.abc import Sequence
from hashlib import blake2b
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType


def agent_seed(seed: int) -> int:
    """A one-way function of a run's seed: an agent's draws neither follow the world's nor give its seed back."""
    return int.from_bytes(blake2b(hex(seed).encode(), digest_size=8, person=b"worldstep agent").digest())


def seed_shared_generators(seed: int) -> None:
    """Seeds `random` now, and `numpy.random` before its first draw, without the cost of importing it."""
    random.seed(seed)
    sys.meta_path[:] = [finder for finder in sys.meta_path if not isinstance(finder, _SeedOnImport)]
    if module := sys.modules.get("numpy.random"):
        module.seed(seed % 2**32)
    else:
        sys.meta_path.insert(0, _SeedOnImport(seed % 2**32))


class _SeedOnImport:
    def __init__(self, seed: int) -> None:
        self._seed = seed

    def find_spec(self, name: str, path: Sequence[str] | None, _target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "numpy.random" else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_seed(module: ModuleType) -> None:
                execute(module)
                module.seed(self._seed)

            spec.loader.exec_module = execute_and_seed  # type: ignore[method-assign]
        return spec
