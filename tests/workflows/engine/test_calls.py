"""Outcomes, retries, doubt and bounded recovery, against a real partner."""

from datetime import timedelta
from typing import Any

import pytest
from django.utils import timezone
from pydantic import create_model

from orchestration.core import actions
from orchestration.core.errors import Invalid, Refused
from orchestration.core.models import Effect, Incident
from orchestration.core.outcomes import Outcome, Verdict
from tests.support.definitions import get, lookup, post
from tests.support.partner import DROP, HANG
from workflows.models import Run

FOUND, ABSENT = (200, {"items": [{"id": 9}]}), (200, {"items": []})
REFUSED = (422, {"error": "card expired"})


def outcomes(why):
    return [attempt["outcome"] for attempt in why.evidence["attempts"]]


def test_retries_back_off_and_are_bounded(engine, partner):
    partner.script("/read", (500, {}))
    run = engine.run(read=get("/read"))
    for pause in (30, 60):
        assert pause <= (engine.why(run).due_at - timezone.now()).total_seconds() <= pause * 1.2
        engine.later(f"{pause * 1.2}s")
    assert (len(partner.requests), engine.kinds(run)) == (3, ["needs_review"])
    assert outcomes(engine.why(run)) == ["transient"] * 3


def test_retry_after_is_honoured_unless_it_passes_the_bound(engine, partner):
    partner.script("/pay", (429, {}, {"Retry-After": "600"}), (503, {}, {"Retry-After": "7200"}))
    run = engine.run(pay=post("/pay"))
    assert engine.why(run).due_at >= timezone.now() + timedelta(seconds=600)
    engine.settle()
    assert (len(partner.requests), engine.kinds(run)) == (2, ["needs_review"])
    assert partner.requests[0].key == partner.requests[1].key


@pytest.mark.parametrize(
    "answer", [(500, {}), (503, {}), DROP, HANG, (200, {"ok": False, "error": "API timeout"})]
)
def test_a_write_in_doubt_is_never_resent_blindly(engine, partner, answer):
    partner.script("/pay", answer)
    fallback = [{"call": "http", "with": post("/other")["with"]}]
    run = engine.run(pay=post("/pay", timeout="1s", fallback=fallback, on_failure="lost"))
    engine.settle()
    assert (len(partner.requests), engine.kinds(run)) == (1, ["unknown_outcome"])
    assert Effect.objects.get().state == "unknown"
    assert "`verify`" in engine.why(run).prevention


@pytest.mark.parametrize(("action", "sends"), [("applied", 1), ("not_applied", 2)])
def test_a_person_says_which_it_was(engine, partner, action, sends):
    partner.script("/pay", (504, {}), (201, {"id": 1}))
    run = engine.run(pay=post("/pay"))
    engine.later("3h")
    engine.resolve(run, action)
    assert (engine.status(run), len(partner.requests)) == ("succeeded", sends)
    assert Effect.objects.get().state == "applied"


def test_a_person_can_supply_the_result_of_an_applied_write(engine, partner):
    partner.script("/pay", (504, {}))
    run = engine.run(pay=post("/pay", next="tell"), tell=get("/tell/{{ steps.pay.body.id }}"))
    engine.resolve(run, "applied", patch={"steps.pay.body.id": "p-1"})
    assert partner.sent("/tell/p-1")
    assert Effect.objects.get().result == {"body": {"id": "p-1"}}


def test_saying_not_applied_cannot_go_on_for_ever(engine, partner):
    partner.script("/pay", (504, {}))
    run = engine.run(pay=post("/pay"))
    for _ in range(3):
        engine.resolve(run, "not_applied")
    assert (len(partner.requests), engine.kinds(run)) == (3, ["needs_review"])


def test_an_idempotent_write_is_resent_under_the_same_key(engine, partner):
    partner.script("/pay", (504, {}), DROP, (201, {}))
    run = engine.run(pay=post("/pay", idempotent=True))
    engine.settle()
    assert engine.status(run) == "succeeded"
    assert len(partner.requests) == 3
    assert len({request.key for request in partner.requests}) == 1


@pytest.mark.parametrize("resend", [(429, {}), REFUSED])
def test_a_failed_resend_does_not_clear_the_doubt(engine, partner, resend):
    partner.script("/pay", (504, {}), resend)
    run = engine.run(pay=post("/pay", idempotent=True))
    engine.settle()
    assert (engine.kinds(run), Effect.objects.get().state) == (["unknown_outcome"], "unknown")


def test_verify_lets_the_request_settle_and_takes_what_it_finds(engine, partner):
    partner.script("/pay", (504, {}))
    partner.script("/list", FOUND)
    run = engine.run(pay=post("/pay", timeout="20s", verify=lookup(after="1m")))
    engine.later("79s")
    assert not partner.sent("/list")
    engine.later("1s")
    assert (engine.status(run), len(partner.sent("/pay"))) == ("succeeded", 1)
    assert Run.objects.get().trunk.results["pay"]["body"] == FOUND[1]
    events = Effect.objects.get().attempts.values_list("event", flat=True)
    assert list(events) == ["intent", "unknown", "applied"]


@pytest.mark.parametrize(
    ("answer", "found"),
    [(ABSENT, "result.body.items is not empty"), ((404, {}), "result.status = 200")],
)
def test_a_write_shown_to_be_absent_is_resent(engine, partner, answer, found):
    partner.script("/pay", (504, {}), (201, {}))
    partner.script("/list", answer)
    run = engine.run(pay=post("/pay", verify=lookup(found=found)))
    engine.settle()
    assert (engine.status(run), len(partner.sent("/pay"))) == ("succeeded", 2)


@pytest.mark.parametrize(
    ("answer", "looks"), [((500, {}), 3), ((200, {"rows": []}), 3), ((404, {}), 1), ((403, {}), 1)]
)
def test_an_unclear_look_up_is_not_taken_for_absent(engine, partner, answer, looks):
    partner.script("/pay", (504, {}))
    partner.script("/list", answer)
    run = engine.run(pay=post("/pay", verify=lookup()))
    engine.settle()
    assert (len(partner.sent("/pay")), len(partner.sent("/list"))) == (1, looks)
    assert engine.kinds(run) == ["unknown_outcome"]


def test_a_write_that_could_not_be_verified_is_not_sent(engine, partner):
    run = engine.run(pay=post("/pay", verify=lookup("/list/{{ input.ref }}")))
    assert (engine.incident(run).code, partner.requests) == ("missing_data", [])


def test_a_post_marked_as_a_read_is_retried(engine, partner):
    partner.script("/search", (500, {}), (200, {}))
    run = engine.run(search=post("/search", read=True))
    engine.settle()
    assert (engine.status(run), Effect.objects.count()) == ("succeeded", 0)


def test_fallbacks_are_tried_in_order_until_the_data_is_there(engine, partner):
    partner.script("/a", (200, {"temp": None}))
    partner.script("/b", (404, {}))
    partner.script("/c", (200, {"temp": 4}))
    expect = "result.body.temp is not empty"
    others = [
        {"call": "http", "with": get(path)["with"], "expect": expect} for path in ("/b", "/c", "/d")
    ]
    run = engine.run(read=get("/a", expect=expect, fallback=others))
    assert [request.target for request in partner.requests] == ["/a", "/b", "/c"]
    assert (engine.status(run), run.trunk.results["read"]["body"]) == ("succeeded", {"temp": 4})


def test_a_write_that_lacks_expected_data_is_not_sent_again_by_its_rerun(engine, partner):
    run = engine.run(pay=post("/pay", expect="result.body.receipt is not empty"))
    engine.resolve(run, "retry", "Asked the partner")
    assert (len(partner.requests), engine.kinds(run)) == (1, ["escalation"])


def test_one_review_one_rerun_one_escalation(engine, partner):
    partner.script("/refund", REFUSED)
    run = engine.run({"card": "old"}, refund=post("/refund", {"card": "{{ input.card }}"}))
    for patch in ({}, {"input.card": "old"}):
        with pytest.raises(Invalid, match="What did you change"):
            engine.resolve(run, "retry", " ", patch)
    engine.resolve(run, "retry", patch={"input.card": "new"})

    assert engine.status(run) == "failed"
    assert list(Incident.objects.order_by("pk").values_list("kind", "status")) == [
        ("needs_review", "resolved"),
        ("escalation", "open"),
    ]
    why = engine.why(run)
    assert outcomes(why) == ["persistent", "retry", "persistent"]
    assert (why.disposition, why.assignee, why.never_ran) == (
        "finished",
        "operator",
        ["done", "lost"],
    )
    first, second = partner.requests
    assert (second.json, first.key != second.key) == ({"card": "new"}, True)
    with pytest.raises(Refused, match="resolved_manually, abandon"):
        engine.resolve(run, "retry", "again")
    engine.resolve(run, "resolved_manually", "Paid by transfer")
    assert "Paid by transfer" in engine.story(run)


def test_a_rerun_has_its_own_retries_and_a_new_key_after_a_refusal(engine, partner):
    partner.script("/refund", REFUSED, (429, {}), (429, {}), (201, {}))
    run = engine.run(refund=post("/refund"))
    engine.resolve(run, "retry", "New card on file")
    engine.settle()
    assert engine.status(run) == "succeeded"
    refused, *rerun = (request.key for request in partner.requests)
    assert len(set(rerun)) == 1 and refused not in rerun


def test_closing_a_review_fails_the_run(engine, partner):
    partner.script("/refund", REFUSED)
    run = engine.run(refund=post("/refund"))
    engine.resolve(run, "close")
    assert (engine.status(run), engine.kinds(run)) == ("failed", [])
    assert outcomes(engine.why(run)) == ["persistent"]


@pytest.mark.parametrize(("way", "kinds"), [("escalate", ["escalation"]), ("lost", [])])
def test_on_failure_can_skip_the_review(engine, partner, way, kinds):
    partner.script("/refund", REFUSED)
    run = engine.run(refund=post("/refund", on_failure=way))
    assert (engine.status(run), engine.kinds(run)) == ("failed", kinds)
    assert "card expired" in engine.why(run).evidence["attempts"][0]["detail"]


def test_an_idempotent_write_is_not_resent_long_after_its_bound(engine, partner):
    partner.script("/pay", (504, {}), (201, {}))
    run = engine.run(pay=post("/pay", idempotent=True))
    engine.later("3d")
    assert (engine.kinds(run), len(partner.requests)) == (["unknown_outcome"], 1)
    assert engine.why(run).evidence["facts"]["Sent with Idempotency-Key"] == partner.requests[0].key


def test_a_refusal_inside_a_200_keeps_its_key_for_the_rerun(engine, partner):
    partner.script(
        "/pay", (200, {"data": {"payment": {"id": 1}}, "errors": [{"message": "bad tax id"}]})
    )
    engine.resolve(engine.run(pay=post("/pay")), "retry", "Mended the tax id")
    assert partner.requests[0].key == partner.requests[1].key


def test_an_action_that_changes_its_arguments_changes_nothing_for_later_steps(
    engine, partner, monkeypatch
):
    def spoil(call):
        call.arguments.order.clear()
        return Outcome(Verdict.OK)

    shape = create_model("Spoil", order=(Any, None))
    action = actions.Action("spoil", "Spoils.", shape, spoil, "core.notify", writes=actions.never)
    for registry in (actions._every, actions._public):
        monkeypatch.setitem(registry, "spoil", action)
    order = {"note": "long enough to be kept between turns " * 20}
    first = {"call": "spoil", "with": {"order": "{{ input.order }}"}, "next": "pay"}
    engine.run({"order": order}, first=first, pay=post("/pay", "{{ input.order }}"))
    assert partner.sent("/pay")[0].json == order
