"""What differs between two perceptions."""

from bisect import bisect_left
from collections.abc import Sequence, Set

from worldstep.engine.items import Fact

WORTH_HALVING = 64


def changes(old: Sequence[Fact], new: Sequence[Fact]) -> tuple[set[Fact], set[Fact]]:
    """The facts that went and those that came.

    Most facts stay, and comparing runs of them is far quicker than hashing each. Unsorted lists only take longer.
    """
    gone: set[Fact] = set()
    come: set[Fact] = set()
    waiting = [(old, new)]
    while waiting:
        old, new = waiting.pop()
        if old == new:
            continue
        if min(len(old), len(new)) < WORTH_HALVING:
            gone.update(old)
            come.update(new)
        else:
            middle = len(old) // 2
            split = bisect_left(new, old[middle])
            waiting += (old[:middle], new[:split]), (old[middle:], new[split:])
    return gone - come, come - gone


class ChangingFacts:
    """Follows the facts that are not static, in a time that hardly grows with those that are."""

    def __init__(self, facts: Sequence[Fact], static: Set[str]) -> None:
        self._all = list(facts)
        self._static = static
        self.facts = {fact for fact in facts if fact.name not in static}

    def follow(self, facts: Sequence[Fact]) -> bool:
        """False, and nothing is updated, if a static fact has changed after all, as a reveal can make it."""
        now = list(facts)
        gone, come = changes(self._all, now)
        if any(fact.name in self._static for fact in gone | come):
            return False
        self._all, self.facts = now, (self.facts - gone) | come
        return True
