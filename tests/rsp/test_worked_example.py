"""The specification's own example, with its PDDL cut from the specification as it stands."""

import re

from tests.rsp.programs import worldstep_server
from tests.rsp.wire import LIST, PERCEIVE, PROBLEM, SETUP, Wire, perform
from tests.shared import SHARED, needs_shared
from worldstep.pddl.loading import parse_definition


def definitions(text):
    for start in re.finditer(r"\(define ", text):
        depth = 0
        for parenthesis in re.compile(r"[()]").finditer(text, start.start()):
            depth += 1 if parenthesis[0] == "(" else -1
            if not depth:
                yield text[start.start() : parenthesis.end()]
                break


@needs_shared
def test_the_worked_example_gives_the_specifications_messages(tmp_path):
    domain, problem, sent_domain, sent_problem = definitions((SHARED / "specs" / "rsp.txt").read_text())
    (tmp_path / "domain.pddl").write_text(domain)
    (tmp_path / "problem.pddl").write_text(problem)
    with (
        worldstep_server(tmp_path / "domain.pddl", tmp_path / "problem.pddl") as server,
        Wire(server.url, set_up=False) as wire,
    ):
        assert wire.ask(SETUP) == {"type": "session-setup-response", "payload": None}

        reply = wire.ask(PROBLEM)
        assert (reply["type"], list(reply["payload"])) == ("problem-setup-response", ["domain", "problem"])
        ours, theirs = parse_definition(*reply["payload"].values()), parse_definition(sent_domain, sent_problem)
        assert (ours.domain.predicates, ours.domain.actions) == (theirs.domain.predicates, theirs.domain.actions)
        assert (ours.domain.name, ours.problem) == (theirs.domain.name, theirs.problem)

        move = {"name": "move", "grounding": ["a", "b"]}
        assert wire.ask(LIST) == {"type": "get-grounded-actions-response", "payload": [move]}
        assert wire.ask(perform("move", "a", "b")) == {"type": "perform-grounded-action-response", "payload": None}
        assert wire.ask(PERCEIVE) == {
            "type": "perception-response",
            "payload": [
                {"name": "at", "assignment": ["b"]},
                {"name": "reachable", "assignment": ["a", "b"]},
                {"name": "reachable", "assignment": ["b", "c"]},
            ],
        }
        assert wire.ask(perform("move", "b", "c")) == {"type": "goal-reached", "payload": None}
        assert wire.receive() is None
