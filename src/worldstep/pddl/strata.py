"""The order in which derived predicates can be evaluated."""

from collections.abc import Collection, Iterator, Mapping

from worldstep.pddl.syntax import And, Atom, Condition, Domain, Imply, Not, Or, Quantified


def stratify(domain: Domain) -> list[list[str]]:
    """The derived predicates, in groups that depend on each other. No group reads a later one."""
    reads: dict[str, list[str]] = {}
    for rule in domain.derived:
        reads.setdefault(rule.predicate, []).extend(atom.predicate for atom, _ in literals(rule.body))
    return components(reads)


def negative_cycles(domain: Domain) -> Iterator[tuple[str, Atom]]:
    """Each derived predicate that rests on the negation of an atom that rests on it in turn, with that atom."""
    group_of = {name: number for number, group in enumerate(stratify(domain)) for name in group}
    for rule in domain.derived:
        for atom, positive in literals(rule.body):
            if not positive and group_of.get(atom.predicate) == group_of[rule.predicate]:
                yield rule.predicate, atom


def literals(condition: Condition) -> Iterator[tuple[Atom, bool]]:
    """Each atom in written order, and whether it is under an even number of negations."""
    waiting = [(condition, True)]
    while waiting:
        part, positive = waiting.pop()
        match part:
            case Atom():
                yield part, positive
            case Not():
                waiting.append((part.part, not positive))
            case And() | Or():
                waiting += [(each, positive) for each in reversed(part.parts)]
            case Imply():
                waiting += [(part.conclusion, positive), (part.premise, not positive)]
            case Quantified():
                waiting.append((part.body, positive))


def components(edges: Mapping[str, Collection[str]]) -> list[list[str]]:
    """The strongly connected components among the keys, each after those that it points to.

    This is the path-based method, with a stack of its own: a chain of rules may be longer than Python's.
    """
    found: list[list[str]] = []
    done: set[str] = set()
    path: list[str] = []
    place: dict[str, int] = {}
    boundaries: list[int] = []
    visits: list[tuple[str | None, Iterator[str]]] = [(None, iter(edges))]
    while visits:
        node, targets = visits[-1]
        target = next(targets, None)
        if target is None:
            visits.pop()
            if node is not None and boundaries[-1] == place[node]:
                found.append(sorted(path[boundaries.pop() :]))
                done.update(found[-1])
                del path[place[node] :]
        elif target in edges and target not in place:
            place[target] = len(path)
            boundaries.append(len(path))
            path.append(target)
            visits.append((target, iter(edges[target])))
        elif target in edges and target not in done:
            while boundaries[-1] > place[target]:
                boundaries.pop()
    return found
