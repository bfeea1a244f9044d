"""Reads one task once, and prints the CPU seconds and the memory that it took, imports apart.

python benchmarks/reading_once.py READER DOMAIN PROBLEM
"""

import json
import resource
import sys
import time


def worldstep():
    from worldstep.pddl.loading import load_definition

    return load_definition


def worldstep_to_first_listing():
    from worldstep import load

    return lambda domain, problem: len(load(domain, problem).simulation(engine="lifted").applicable())


def plado():
    from plado.parser import parse_and_normalize

    return parse_and_normalize


def tyr():
    from pypddl.formalism import ParserOptions
    from pytyr.formalism.planning import Parser

    return lambda domain, problem: Parser(domain, ParserOptions()).parse_task(problem, ParserOptions())


def mimir():
    from pymimir.advanced.formalism import Parser, ParserOptions

    return lambda domain, problem: Parser(domain, ParserOptions()).parse_problem(problem, ParserOptions())


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


if __name__ == "__main__":
    name, *paths = sys.argv[1:]
    read = {each.__name__: each for each in (worldstep, worldstep_to_first_listing, plado, tyr, mimir)}[name]()
    megabytes, began = peak_megabytes(), time.process_time()
    kept = read(*paths)
    print(json.dumps({"seconds": time.process_time() - began, "megabytes": peak_megabytes() - megabytes}), flush=True)
