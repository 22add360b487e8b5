"""A keyed write happens once, across runs."""

import pytest

from orchestration.core.errors import Invalid
from orchestration.core.models import Effect
from orchestration.core.outbound import connections
from tests.support.definitions import get, lookup, post
from workflows import runs

SHIP = post("/ship", {"to": "{{ input.to }}"}, key="ship-{{ input.id }}")


def test_later_and_concurrent_runs_get_the_stored_result(engine, partner):
    partner.script("/ship", (201, {"parcel": 1}), (201, {"parcel": 2}))
    engine.publish(ship=SHIP)
    started = [engine.start(id=1, to="A") for _ in range(5)]
    engine.work()
    started.append(engine.start(id=1, to="A"))
    engine.work()
    assert len(partner.requests) == 1
    assert [runs.find_run(run.pk).trunk.results["ship"]["body"] for run in started] == [
        {"parcel": 1}
    ] * 6


def test_without_a_key_a_write_happens_once_per_visit(engine, partner):
    engine.run(ping=post("/ping", next="ping", limit={"visits": 3, "within": "1h", "then": "done"}))
    assert len({request.key for request in partner.requests}) == len(partner.requests) == 3


def test_the_same_key_with_another_request_blocks(engine, partner):
    engine.run({"id": 1, "to": "A"}, ship=SHIP)
    run = engine.start(id=1, to="B")
    engine.work()
    assert (engine.incident(run).code, len(partner.requests)) == ("key_conflict", 1)
    with pytest.raises(Invalid, match="Change the data"):
        engine.resolve(run, "resume")
    engine.resolve(run, "resume", patch={"input.id": 2})
    assert (engine.status(run), len(partner.requests)) == ("succeeded", 2)


def test_a_key_that_was_not_applied_accepts_a_corrected_request(engine, partner):
    partner.script("/ship", (422, {}), (201, {}))
    engine.run({"id": 1, "to": "nowhere"}, ship=SHIP)
    run = engine.start(id=1, to="B")
    engine.work()
    assert engine.status(run) == "succeeded"
    assert partner.requests[0].key != partner.requests[1].key


@pytest.mark.parametrize(("action", "sends"), [("applied", 1), ("not_applied", 2)])
def test_others_wait_while_the_outcome_is_unknown(engine, partner, action, sends):
    partner.script("/ship", (504, {}), (201, {}))
    first = engine.run({"id": 1, "to": "A"}, ship=SHIP)
    second = engine.start(id=1, to="A")
    engine.later("2h")
    assert f"run {first.pk}" in engine.why(second).cause
    assert len(partner.requests) == 1
    engine.resolve(first, action)
    assert (engine.status(first), engine.status(second)) == ("succeeded", "succeeded")
    assert len(partner.requests) == sends


def test_a_verified_result_is_not_held_to_the_calls_own_expectation(engine, partner):
    partner.script("/ship", (504, {}))
    partner.script("/list", (200, {"items": [1]}))
    step = SHIP | {"verify": lookup(), "expect": "result.body.parcel is not empty"}
    started = [engine.run({"id": 1, "to": "A"}, ship=step), engine.start(id=1, to="A")]
    engine.settle()
    assert [engine.status(run) for run in started] == ["succeeded"] * 2


def test_long_keys_stay_distinct(engine, partner):
    engine.publish(ship=SHIP)
    for ending in "aab":
        engine.start(id="x" * 1000 + ending, to="A")
    engine.work()
    assert len(partner.requests) == Effect.objects.count() == 2


def test_one_item_failing_across_runs_raises_one_alert(engine, partner, alerts_sent):
    def repeats():
        return [alert for alert in alerts_sent() if "keeps failing" in alert["title"]]

    partner.script("/ship", (422, {"error": "bad address"}))
    engine.publish(ship=SHIP | {"on_failure": "lost"})
    for pause, expected in [("0s", 0), ("61m", 0), ("1m", 0), ("1m", 1), ("1m", 1)]:
        engine.later(pause)
        engine.start(id=1, to="A")
        engine.work()
        assert len(repeats()) == expected
    assert "ship-1" in repeats()[0]["title"] and "bad address" in repeats()[0]["message"]


@pytest.mark.parametrize("elsewhere", ["partner", "spare"])
def test_a_key_covers_a_steps_fallbacks(engine, partner, elsewhere):
    connections.add_connection(
        name="spare", url=partner.url, allow_private=True, actor=engine.actor
    )
    partner.script("/ship", (422, {}), (201, {}))
    other = {"call": "http", "with": post("/other")["with"] | {"connection": elsewhere}}
    engine.run({"id": 1, "to": "A"}, ship=SHIP | {"fallback": [other]})
    second = engine.start(id=1, to="A")
    engine.work()
    assert [request.target for request in partner.requests] == ["/ship", "/other"]
    assert engine.status(second) == "succeeded"


def test_once_a_write_is_applied_only_reading_fallbacks_run(engine, partner):
    others = [{"call": "http", "with": step["with"]} for step in (post("/again"), get("/receipt"))]
    engine.run(pay=post("/pay", expect="result.body.receipt is not empty", fallback=others))
    assert [request.target for request in partner.requests] == ["/pay", "/receipt"]


def test_a_way_back_to_an_applied_write_does_not_send_it_again(engine, partner):
    limit = {"visits": 3, "within": "1d", "then": "lost"}
    step = post(
        "/pay", idempotent=True, expect="result.body.ok = true", on_failure="pay", limit=limit
    )
    assert (engine.status(engine.run(pay=step)), len(partner.requests)) == ("failed", 1)


def test_work_finished_by_hand_uses_up_its_key(engine, partner):
    partner.script("/ship", (422, {}), (201, {}))
    first = engine.run({"id": 1, "to": "A"}, ship=SHIP | {"on_failure": "escalate"})
    engine.resolve(first, "resolved_manually", "Sent by courier")
    second = engine.start(id=1, to="A")
    engine.work()
    assert (engine.incident(second).code, len(partner.requests)) == ("key_conflict", 1)
    assert "Sent by courier" in engine.why(first).evidence["facts"]["Escalation"]
