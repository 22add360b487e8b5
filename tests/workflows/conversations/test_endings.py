"""However a run ends, the visitor who waits for it is told."""

import pytest

from orchestration.core.inbox import incidents
from orchestration.core.models import Job
from tests.workflows.conversations.test_sessions import AGENDA, BUY, to_consent
from workflows import runs
from workflows.conversations.models import FlowRun

FAILED = "Sorry, that did not go through."


def said_since(visitor):
    found = visitor.api.get(f"/api/v1/conversations/v1/messages/?after={visitor.last['last_id']}")
    return [each["text"] for each in found.json()["results"]]


def cancel(engine, flow="tickets"):
    runs.cancel_run(run_id=FlowRun.objects.get(flow=flow).run_id, actor=engine.actor)
    engine.work()


@pytest.mark.parametrize("ending", ["cancelled", "deadline"])
def test_a_promised_answer_comes_when_the_submission_is_given_up(visitor, engine, partner, ending):
    partner.script("/enquiries", (422, {"error": "closed"}))
    to_consent(visitor)
    assert "I will answer here" in visitor.says("yes")
    if ending == "cancelled":
        cancel(engine)
    else:
        engine.later("15d")
    assert said_since(visitor) == [FAILED]


def test_a_visitor_is_told_once_that_staff_cancelled_their_flow(visitor, engine):
    visitor.says(BUY)
    cancel(engine)
    engine.later("1h")
    assert said_since(visitor) == [FAILED] and not Job.objects.exists()


def test_a_parked_run_and_a_lapse_end_quietly(visitor, engine):
    visitor.says(BUY, AGENDA)
    cancel(engine)
    engine.later("1h")
    assert said_since(visitor) == []


def test_a_run_that_had_the_last_word_gets_no_other(visitor):
    to_consent(visitor)
    assert visitor.says("no") == "All right, nothing has been sent."
    assert said_since(visitor) == []


@pytest.mark.parametrize(
    ("status", "reply"), [("succeeded", "finished"), ("cancelled", FAILED), ("failed", FAILED)]
)
def test_a_run_that_ends_without_a_word_is_answered_for(visitor, engine, status, reply):
    engine.publish("event-tickets", out={"end": status})
    assert reply in visitor.says(BUY)
    assert len(visitor.last["replies"]) == 1 and said_since(visitor) == []


def test_a_write_that_may_have_gone_through_is_never_called_a_failure(visitor, engine):
    to_consent(visitor)
    visitor.last = visitor.post("yes").json()
    engine.begin_call()
    runs.cancel_run(run_id=FlowRun.objects.get().run_id, actor=engine.actor)
    engine.expire_leases()
    engine.work()
    (said,) = said_since(visitor)
    assert "colleague" in said and incidents.open_for(visitor.conversation.subject).exists()


def test_a_side_question_does_not_hide_that_an_answer_is_pending(visitor, partner):
    partner.script("/enquiries", (422, {"error": "closed"}))
    to_consent(visitor)
    for text in ("yes", "Where is the venue?", AGENDA, "Let's go back to booking my tickets"):
        visitor.says(text)
        assert visitor.last["pending"], text
