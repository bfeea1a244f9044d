"""A numbered case: one rule, and the function that tests it."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from worldstep.rsp.conformance.subject import Subject

Check = Callable[[Subject], Awaitable[None]]


class Case(NamedTuple):
    number: str
    rule: str
    check: Check
    required: bool  # if not, it is good practice on which the specification is silent


def case(number: str, rule: str, *, required: bool = True) -> Callable[[Check], Case]:
    return lambda check: Case(number, rule, check, required)
