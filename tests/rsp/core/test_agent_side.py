import pickle

import cbor2
import pytest

from tests.rsp.wire import SETUP, message, perform
from worldstep import Action, Fact, InvalidActionError
from worldstep.errors import UsageError
from worldstep.rsp.core.agent_side import AgentSide
from worldstep.rsp.core.dialects import PDDLSIM, SPEC
from worldstep.rsp.errors import MessageError, SessionEndedError

PERFORM = "perform-grounded-action"
MOVE = Action("move", ("a", "b"))


def exchange(side, service, reply):
    side.ask(service, MOVE if service == PERFORM else None)
    return side.receive(reply)


def error(source, reason):
    return message("error", {"source": source, "reason": reason})


def test_requests_are_the_specifications():
    assert AgentSide().ask("session-setup") == SETUP
    assert AgentSide().ask(PERFORM, MOVE) == perform("move", "a", "b")


@pytest.mark.parametrize(
    ("service", "payload", "value"),
    [
        ("session-setup", None, None),
        ("perception", [{"name": "at", "assignment": ["a"]}], [Fact("at", ("a",))]),
        ("perception", [{"assignment": ["¢dname"], "name": "at", "more": 1}], [Fact("at", ("¢dname",))]),
        ("get-grounded-actions", [{"name": "move", "grounding": ["a", "b"]}], [MOVE]),
        ("goals", {"reached": [1], "unreached": [0]}, ((1,), (0,))),
        ("goal-tracking", {"reached": [], "unreached": [0]}, ((), (0,))),
    ],
)
def test_responses_become_values(service, payload, value):
    assert exchange(AgentSide(), service, message(f"{service}-response", payload)) == value


def test_a_perform_response_shows_the_servers_dialect():
    side = AgentSide()
    for payload, dialect in (True, PDDLSIM), (None, SPEC), (False, PDDLSIM):
        assert exchange(side, PERFORM, message(f"{PERFORM}-response", payload)) is False
        assert side.dialect is dialect
    exchange(side, PERFORM, cbor2.dumps({"payload": None, "type": f"{PERFORM}-response"}))
    assert side.dialect is SPEC


@pytest.mark.parametrize("success", ["goal-reached", "goals-reached"])
def test_success_in_either_dialect_ends_the_session(success):
    side = AgentSide()
    assert exchange(side, PERFORM, message(success)) is True
    assert side.solved
    with pytest.raises(SessionEndedError, match="the goal is reached"):
        side.ask("perception")


@pytest.mark.parametrize(
    ("service", "reply", "type", "reason", "outcome"),
    [
        ("perception", message("goal-reached"), "goal-reached", None, "solved"),
        ("perception", message("timeout"), "timeout", None, "time-limit"),
        ("session-setup", message("session-unsupported"), "session-unsupported", None, "protocol-error"),
        (PERFORM, message("custom", "step limit reached: 3"), "custom", "step limit reached: 3", "step-limit"),
        (PERFORM, message("custom", "lunch"), "custom", "lunch", "stopped"),
        (PERFORM, message("give-up"), "give-up", None, "stopped"),
        (PERFORM, error("external", "no door"), "error", "no door", "invalid-action"),
        (PERFORM, error("internal", None), "error", None, "simulator-error"),
        ("perception", error("external", "eh?"), "error", "eh?", "protocol-error"),
    ],
)
def test_each_termination_is_reported(service, reply, type, reason, outcome):
    side = AgentSide()
    with pytest.raises(SessionEndedError) as raised:
        exchange(side, service, reply)
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (copy.type, copy.reason, copy.outcome, str(copy)) == (type, reason, outcome, str(raised.value))
    assert isinstance(copy, InvalidActionError) == (outcome == "invalid-action")
    assert side.farewell is None


def test_an_error_at_the_goal_query_names_the_other_dialect():
    with pytest.raises(SessionEndedError, match="--dialect pddlsim"):
        exchange(AgentSide(), "goals", error("internal", "'goals-request'"))


@pytest.mark.parametrize("reply", [b"junk", message("goals-response", {"reached": [], "unreached": []}), SETUP])
def test_a_bad_reply_is_answered_with_an_external_error(reply):
    side = AgentSide()
    with pytest.raises(SessionEndedError, match="bad message"):
        exchange(side, "perception", reply)
    assert cbor2.loads(side.farewell)["payload"]["source"] == "external"


@pytest.mark.parametrize(
    ("type", "farewell"),
    [
        ("give-up", message("give-up", "why")),
        ("custom", message("custom", "why")),
        ("timeout", message("timeout")),
        ("error", error("internal", "why")),
    ],
)
def test_the_agent_ends_once(type, farewell):
    side = AgentSide()
    side.terminate(type, "why")
    side.terminate("give-up", "again")
    assert side.farewell == farewell


def test_leaving_a_block_reports_its_exception():
    calm, crashed = AgentSide(), AgentSide()
    calm.leave(None)
    crashed.leave(KeyError("x"))
    assert (calm.farewell, crashed.farewell) == (message("give-up"), error("internal", "KeyError: 'x'"))


@pytest.mark.parametrize(
    ("cause", "outcome", "farewell"),
    [
        (EOFError(), "disconnected", None),
        (TimeoutError(), "time-limit", message("timeout")),
        (MessageError("too long"), "protocol-error", error("external", "too long")),
    ],
)
def test_a_transports_failure_ends_the_session(cause, outcome, farewell):
    side = AgentSide()
    with pytest.raises(SessionEndedError) as raised:
        side.fail(cause)
    assert (raised.value.outcome, side.farewell) == (outcome, farewell)


def test_misuse_is_refused():
    side = AgentSide()
    side.ask("perception")
    with pytest.raises(UsageError, match="one request at a time"):
        side.ask("goals")
    with pytest.raises(UsageError, match="an agent ends with"):
        side.terminate("goal-reached")
