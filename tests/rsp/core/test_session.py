import cbor2
import pytest

from tests.rsp.tasks import Witness, bundled, floodgate, switch
from tests.rsp.wire import GOALS, LIST, PERCEIVE, PROBLEM, SETUP, message, perform
from worldstep import Action, Fact, Limits
from worldstep.errors import UsageError
from worldstep.rsp.core.dialects import PDDLSIM
from worldstep.rsp.core.problem import ServedProblem
from worldstep.rsp.core.session import Session

ALWAYS_FAILS = "(:fails (:action (press) :on 1 (and))) (:init) (:goal (on))"


def said(session, data, **options):
    """Everything that the simulator sends after a message, as (type, payload)."""
    sent = [session.receive(data, **options), session.farewell]
    return [tuple(cbor2.loads(each).values()) for each in sent if each]


def begun(task, *, max_steps=None, **options):
    session = Session(ServedProblem(task, max_steps=max_steps), **options)
    assert said(session, SETUP) == [("session-setup-response", None)]
    return session


def test_the_five_services_and_the_goal():
    session = begun(switch())
    text = session.problem.task.text()
    for _ in range(2):
        assert said(session, PROBLEM) == [("problem-setup-response", {"domain": text.domain, "problem": text.problem})]
    assert said(session, PERCEIVE) == [("perception-response", [])]
    assert said(session, perform("DUST")) == [("perform-grounded-action-response", None)]
    assert said(session, PERCEIVE) == [("perception-response", [{"name": "dusty", "assignment": []}])]
    assert said(session, GOALS) == [("goals-response", {"reached": [], "unreached": [0]})]
    listed = [{"name": "dust", "grounding": []}, {"name": "press", "grounding": []}]
    assert said(session, LIST) == [("get-grounded-actions-response", listed)]
    assert said(session, perform("press")) == [("goal-reached", None)]
    assert session.ending == ("solved", None)


def test_an_ending_is_final():
    session = begun(switch())
    session.receive(perform("press"))
    session.end("stopped", "later")
    session.hang_up()
    assert session.receive(PERCEIVE) is None
    assert (session.ending, session.farewell) == (("solved", None), message("goal-reached"))


@pytest.mark.parametrize("version", [0, 2, 2**64 - 1])
def test_any_other_version_is_unsupported_and_uses_no_episode(version):
    session = Session(ServedProblem(switch()), next_episode=pytest.fail)
    assert said(session, message("session-setup-request", version)) == [("session-unsupported", None)]


def test_a_problem_that_starts_solved_is_set_up_first():
    session = Session(ServedProblem(switch("(:init (on)) (:goal (on))")))
    assert said(session, SETUP) == [("session-setup-response", None), ("goal-reached", None)]


def test_the_last_action_allowed_is_answered_before_the_limit_is_told():
    session = begun(switch(), max_steps=2)
    limit = ("custom", "step limit reached: the limit is 2")
    assert said(session, perform("dust")) == [("perform-grounded-action-response", None)]
    assert said(session, perform("dust")) == [("perform-grounded-action-response", None), limit]
    assert said(begun(switch(), max_steps=1), perform("press")) == [("goal-reached", None)]
    assert [type for type, _ in said(Session(ServedProblem(switch(), max_steps=0)), SETUP)][1:] == ["custom"]
    with pytest.raises(UsageError):
        ServedProblem(switch(), max_steps=-1)


@pytest.mark.parametrize(
    ("data", "early", "outcome", "complaint"),
    [
        (b"\xff", False, "protocol-error", "not a CBOR message"),
        (message("x" * 1000), False, "protocol-error", "no message type"),
        (SETUP, False, "protocol-error", "already set up"),
        (PERCEIVE, True, "protocol-error", "without waiting"),
        (perform("walk", "study", "hall"), False, "invalid-action", "(robot-in study)"),
        (perform("wlak", "hall", "study"), False, "invalid-action", "walk"),
        (perform("walk", "hall"), False, "invalid-action", "2"),
    ],
    ids=range(7),
)
def test_the_agents_mistakes_are_external_errors(data, early, outcome, complaint):
    session = begun(bundled("rooms"))
    [(type, payload)] = said(session, data, early=early)
    assert (type, payload["source"], session.ending.outcome) == ("error", "external", outcome)
    assert complaint in payload["reason"]


def test_nothing_comes_before_set_up():
    [(type, payload)] = said(Session(ServedProblem(switch())), PERCEIVE)
    assert (type, payload["source"]) == ("error", "external")
    assert "must be `session-setup-request`" in payload["reason"]


@pytest.mark.parametrize("early", [False, True])
@pytest.mark.parametrize(
    ("data", "ending"),
    [
        (message("give-up", "bored"), ("gave-up", "bored")),
        (message("custom", None), ("gave-up", None)),
        (message("timeout"), ("time-limit", None)),
        (message("error", {"source": "internal", "reason": "oops"}), ("crashed", "oops")),
    ],
)
def test_the_agent_may_end_at_any_time_and_gets_no_reply(data, ending, early):
    for session in Session(ServedProblem(switch())), begun(switch()):
        assert said(session, data, early=early) == []
        assert session.ending == ending


@pytest.mark.parametrize(
    ("outcome", "farewell"),
    [
        ("time-limit", message("timeout")),
        ("stopped", message("custom", "why")),
        ("memory-limit", message("custom", "why")),
    ],
)
def test_ending_from_outside(outcome, farewell):
    session = begun(switch())
    session.end(outcome, "why")
    assert (session.ending, session.farewell) == ((outcome, "why"), farewell)


def test_a_hang_up_is_an_error_only_inside_a_message():
    clean, cut = begun(switch()), begun(switch())
    clean.hang_up()
    cut.hang_up(mid_message=True)
    assert clean.ending.outcome == cut.ending.outcome == "disconnected"
    assert clean.farewell is None
    assert cbor2.loads(cut.farewell)["payload"]["source"] == "external"


def test_a_failure_is_invisible_in_the_specifications_dialect():
    assert said(begun(switch(ALWAYS_FAILS)), perform("press")) == [("perform-grounded-action-response", None)]


def test_the_pddlsim_dialect():
    session = begun(switch(ALWAYS_FAILS), dialect=PDDLSIM)
    assert said(session, perform("press")) == [("perform-grounded-action-response", False)]
    assert said(session, perform("dust")) == [("perform-grounded-action-response", True)]
    assert said(session, GOALS)[0][0] == "goals-response"
    assert said(session, PROBLEM)[0][1] == session.problem.task.text(style="pddlsim")._asdict()


def test_pddlsims_goal_query_switches_the_session():
    session = begun(switch())
    assert said(session, message("goal-tracking-request")) == [
        ("goal-tracking-response", {"reached": [], "unreached": [0]})
    ]
    assert said(session, perform("press")) == [("goals-reached", None)]


@pytest.mark.parametrize(("reveals", "failures"), [(False, False), (True, False), (False, True)])
def test_rules_are_shown_only_if_asked(reveals, failures):
    session = Session(ServedProblem(bundled("vault"), show_reveals=reveals, show_failures=failures))
    session.receive(SETUP)
    text = said(session, PROBLEM)[0][1]["problem"]
    assert ("(:reveal" in text, "(:fail" in text) == (reveals, failures)


@pytest.mark.parametrize("wants_reports", [False, True])
def test_the_observer_sees_each_step_and_one_ending(wants_reports):
    witness = Witness(wants_reports)
    session = begun(switch(), seed=7, next_episode=lambda: 3, observe=witness, student="ada")
    session.receive(perform("Press"))
    session.record()
    session.record()
    [watched] = witness.sessions
    [(action, report)] = watched.steps
    assert (watched.problem, watched.student, watched.simulation.seed, watched.simulation.episode) == ("p", "ada", 7, 3)
    assert action == Action("press")
    assert (report and report.added) == ((Fact("on"),) if wants_reports else None)
    assert watched.endings == [("solved", None)]


def test_a_fault_of_ours_is_internal_and_its_details_stay_here():
    def broken(*_):
        raise OSError("the secret path is full")

    witness = Witness()
    session = begun(switch(), observe=witness)
    witness.sessions[0].step = witness.sessions[0].end = broken
    [(type, payload)] = said(session, perform("dust"))
    assert (type, payload["source"]) == ("error", "internal")
    assert "secret" not in payload["reason"]
    session.record()
    assert [str(fault) for fault in session.faults] == ["the secret path is full"] * 2


def test_a_long_listing_can_be_put_off():
    session = begun(floodgate(10))
    session.receive(perform("open"))
    request = session.read(LIST)
    assert (session.answer(request, most_listed=100), session.ending) == (None, None)
    assert len(cbor2.loads(session.answer(request))["payload"]) == 1001


@pytest.mark.parametrize("limit", ["listed_actions", "response_bytes"])
def test_a_response_past_a_limit_is_refused_by_name(limit):
    limits = Limits(**{limit: 500})
    session = begun(floodgate(10, limits), limits=limits)
    session.receive(perform("open"))
    [(type, reason)] = said(session, LIST)
    assert type == "custom"
    assert f"--limit {limit}=" in reason
