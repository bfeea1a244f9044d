"""Runs under the peers' interpreter: says what the released PDDLSIM parser makes of each pair of texts on stdin."""

import json
import sys

from pddlsim.parser import parse_domain_problem_pair


def verdict(domain_text, problem_text):
    try:
        domain, problem = parse_domain_problem_pair(domain_text, problem_text)
    except Exception as error:
        return repr(error)[:300]
    return {"actions": len(list(domain.actions_section)), "facts": len(list(problem.initialization_section))}


print(json.dumps([verdict(*pair) for pair in json.load(sys.stdin)]))
