"""What we send, judged against docs/rsp.cddl by a validator that is not ours."""

import cbor2
import pycddl
import pytest

from tests.rsp.tasks import bundled, switch
from tests.rsp.wire import message
from tests.shared import ROOT
from worldstep import Action
from worldstep.rsp.core.agent_side import AgentSide
from worldstep.rsp.core.dialects import PDDLSIM, SPEC
from worldstep.rsp.core.messages import FROM_AGENT, FROM_SIMULATOR
from worldstep.rsp.core.problem import ServedProblem
from worldstep.rsp.core.session import Session

CDDL = (ROOT / "docs" / "rsp.cddl").read_text()


def schema(rule):
    return pycddl.Schema(f"root = {rule}\n{CDDL}")


def everything_sent(dialect):
    """By the agent, and by the simulator."""
    from_agent, from_simulator = [], []

    def play(task, *requests):
        session = Session(ServedProblem(task), dialect=dialect)
        for service, *action in [("session-setup",), *requests]:
            from_agent.append(AgentSide().ask(service, *action))
            from_simulator.extend([session.receive(from_agent[-1]), session.farewell])
        return session

    queries = [("problem-setup",), ("perception",), (dialect.goal_query,), ("get-grounded-actions",)]
    perform = "perform-grounded-action"
    play(bundled("vault"), *queries, (perform, Action("walk", ("porch", "hall"))), (perform, Action("fly")))
    play(bundled("river"), *queries)
    play(switch(), (perform, Action("press")))
    for outcome in "time-limit", "stopped", "simulator-error":
        (session := play(switch())).end(outcome, "why")
        from_simulator.append(session.farewell)
    (session := Session(ServedProblem(switch()))).receive(message("session-setup-request", 2))
    from_simulator.append(session.farewell)
    for type in "give-up", "custom", "timeout", "error":
        for reason in "why", None:
            (side := AgentSide()).terminate(type, reason)
            from_agent.append(side.farewell)
    return from_agent, list(filter(None, from_simulator))


def test_every_message_that_either_side_sends_is_valid():
    types = set()
    for dialect, extra in (SPEC, ""), (PDDLSIM, " / pddlsim-message"):
        for rule, sent in zip(("agent-message", "simulator-message"), everything_sent(dialect), strict=True):
            validator = schema(rule + extra)
            for data in sent:
                validator.validate_cbor(data)
                types.add(cbor2.loads(data)["type"])
    assert types == {*FROM_AGENT, *FROM_SIMULATOR}


@pytest.mark.parametrize(
    "data",
    [
        message("goals-reached"),
        message("perform-grounded-action-response", True),
        message("perception-response", [{"name": "at", "assignment": [1]}]),
        message("error", {"source": "nobody", "reason": None}),
        cbor2.dumps({"type": "timeout", "payload": None, "more": 1}),
    ],
)
def test_the_schema_refuses_what_the_specification_does(data):
    with pytest.raises(pycddl.ValidationError):
        schema("message").validate_cbor(data)
