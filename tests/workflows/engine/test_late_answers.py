"""A worker loses its lease, and then comes back with the partner's answer."""

import pytest

from orchestration.core.models import Effect
from tests.support.definitions import lookup, post, undo

RECEIPT = {
    "expect": "result.body.receipt is not empty",
    "fallback": [{"call": "http", "with": post("/pay-elsewhere")["with"]}],
}


def answered_late(engine, **more):
    engine.publish(pay=post("/pay", next="ship", **more), ship=post("/ship"))
    run = engine.start()
    engine.answer_late()
    engine.work()
    return run


def writes(partner):
    return [request.target for request in partner.requests if request.method == "POST"]


def test_a_success_is_never_resent_even_on_a_persons_word(engine, partner):
    partner.script("/pay", (200, {"receipt": 7}))
    run = answered_late(engine, **RECEIPT)
    assert "came late" in engine.incident(run).comments.get().text
    engine.resolve(run, "not_applied")
    assert (engine.status(run), writes(partner)) == ("succeeded", ["/pay", "/ship"])


@pytest.mark.parametrize("settled_by", ["a person", "a look-up"])
def test_a_success_must_still_hold_the_data_expected(engine, partner, settled_by):
    if settled_by == "a person":
        engine.resolve(run := answered_late(engine, **RECEIPT), "applied")
    else:
        run = answered_late(engine, verify=lookup(), **RECEIPT)
    engine.later("10m")
    assert (engine.kinds(run), Effect.objects.get().state) == (["needs_review"], "applied")
    assert "lacks the data expected" in engine.incident(run).cause
    assert writes(partner) == ["/pay"]


def test_a_write_whose_late_answer_came_before_its_resend_is_still_undone(engine, partner):
    engine.publish(pay=post("/pay", idempotent=True, undo=undo("/refund"), next="lost"))
    run = engine.start()
    engine.answer_late()
    engine.settle()
    assert engine.status(run) == "failed"
    assert [each.target for each in partner.requests] == ["/pay", "/refund"]
