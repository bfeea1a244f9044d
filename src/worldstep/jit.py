"""Numba's compiler, with a cache wherever one can be kept."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit`, cached beside the package or, where that is read-only, in the user's cache folder.

    Numba checks a cached kernel against its own file only, so a kernel calls no kernel of another file.
    """

    def compiled(function: Function) -> Function:
        try:
            return cast(Function, njit(cache=True, **options)(function))
        except RuntimeError:  # Numba's answer where neither folder can be written.
            return cast(Function, njit(**options)(function))

    return compiled
