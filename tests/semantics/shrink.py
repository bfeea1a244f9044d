"""Cuts a generated task that fails a check down to a few lines.

python -m tests.semantics.shrink SEED [ENGINE]
"""

import sys

import worldstep
from tests.reference.generator import generate, texts
from tests.semantics.judge import Judge


def smaller(form):
    """Each form that one cut makes: a part dropped, or replaced by one of its own parts."""
    for index, part in enumerate(form):
        if isinstance(part, list):
            yield form[:index] + form[index + 1 :]
    for index, part in enumerate(form):
        if isinstance(part, list):
            for replacement in (*(inner for inner in part if isinstance(inner, list)), *smaller(part)):
                yield [*form[:index], replacement, *form[index + 1 :]]


def symptom(forms, check):
    try:
        task = worldstep.parse(*texts(forms))
        check(task)
    except BaseException as error:
        return type(error).__name__, str(error)[:8]
    return None


def shrink(forms, check):
    wanted, tried = symptom(forms, check), set()
    while wanted:
        for candidate in smaller(list(forms)):
            # A cut that has failed once seldom works later, and trying it again is most of the cost.
            cut = frozenset(_lines(forms) ^ _lines(candidate))
            if len(candidate) == 2 and cut not in tried and symptom(candidate, check) == wanted:
                forms = candidate
                break
            tried.add(cut)
        else:
            break
    return forms


def _lines(forms):
    return set("".join(texts(forms)).splitlines())


def main(seed, engine="lifted"):
    def check(task):
        for episode in range(3):
            Judge(task, task.simulation(int(seed), engine, episode=episode)).walk(12, int(seed) + episode)

    domain, problem = texts(shrink(generate(int(seed)), check))
    print(domain, problem, sep="")
    check(worldstep.parse(domain, problem))


if __name__ == "__main__":
    main(*sys.argv[1:])
