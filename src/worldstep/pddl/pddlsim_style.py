"""Rewrites a task, with no change to what its actions do, into the narrow PDDL that PDDLSIM's parser takes."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from worldstep.pddl import syntax as s
from worldstep.pddl.requirements import FAILURES_FLAG, GOALS_FLAG, REVEALS_FLAG

_DOMAIN_FLAGS = (":strips", ":typing", ":negative-preconditions", ":disjunctive-preconditions", ":equality")


def restyle(domain: s.Domain, problem: s.Problem) -> tuple[s.Domain, s.Problem]:
    return replace(domain, requirements=_DOMAIN_FLAGS), replace(problem, domain_name=domain.name)
