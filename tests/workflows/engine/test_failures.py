"""Failures as data, and the ends that tell of them."""

from tests.support.definitions import body, for_each, get, parallel, post
from tests.support.partner import DROP
from workflows.models import Run

REPORT = {"end": "succeeded", "output": "{{ failures }}"}


def output_of(run):
    return Run.objects.get(pk=run.pk).output


def test_a_failure_has_its_status_and_body(engine, partner, api, console):
    partner.script("/charge", (402, {"code": "declined"}))
    run = engine.run(charge=post("/charge", on_failure="report"), report=REPORT)
    failure = output_of(run)["charge"]
    assert api.get(f"/api/v1/runs/{run.pk}/").json()["failures"] == {"charge": failure}
    assert "failures.charge.body.code" in console.get(run.get_absolute_url()).text
    assert "402" in failure.pop("message")
    assert failure == {
        "kind": "persistent",
        "attempts": 1,
        "status": 402,
        "body": {"code": "declined"},
    }


def test_attempts_count_the_fallbacks_too_and_no_answer_has_no_status(engine, partner):
    partner.script("/first", (503, {}))
    partner.script("/second", DROP)
    fallback = [{"call": "http", "with": get("/second")["with"]}]
    run = engine.run(
        read=get("/first", retry={"attempts": 2}, fallback=fallback, on_failure="report"),
        report=REPORT,
    )
    engine.settle()
    failure = output_of(run)["read"]
    assert [failure[name] for name in ("kind", "attempts", "status")] == ["transient", 4, None]


def test_a_later_success_clears_the_failure(engine, partner):
    partner.script("/charge", (404, {}), (200, {"id": 1}))
    limit = {"visits": 2, "within": "1d", "then": "lost"}
    run = engine.run(
        charge=get("/charge", on_failure="charge", limit=limit, next="report"), report=REPORT
    )
    assert output_of(run) == {}


def test_a_branch_hands_its_failures_back_and_an_item_keeps_its_own(engine, partner):
    partner.script("/bad", (404, {}))
    both = parallel({"left": body(left=get("/bad", on_failure="done"))}, next="each")
    sees = {"end": "succeeded", "output": "{{ keys(failures) }}"}
    each = for_each(body(own=get("/bad", on_failure="sees"), sees=sees), "[1]", next="out")
    out = {"end": "succeeded", "output": "{{ [keys(failures), steps.each] }}"}
    assert output_of(engine.run(both=both, each=each, out=out)) == [["left"], [["left", "own"]]]


def test_a_failed_end_says_why_and_a_burst_is_one_alert(engine, alerts_sent):
    engine.publish(stop={"end": "failed", "reason": "Card {{ input.card }} is {{ input.state }}."})
    runs = [engine.start(card=number) for number in range(3)]
    engine.work()
    assert engine.why(runs[2]).cause.endswith("Card 2 is (input.state is missing).")
    (alert,) = alerts_sent()
    assert "Card 0" in alert["message"] and engine.kinds(runs[0]) == []
    engine.later("61m")
    engine.start(card=9)
    engine.work()
    assert len(alerts_sent()) == 2


def test_a_quiet_end_and_a_handled_branch_tell_nobody(engine, alerts_sent):
    both = parallel({"left": body(stop={"end": "failed"})}, on_failure="hush")
    run = engine.run(
        both=both, hush={"end": "failed", "quiet": True, "reason": "{{ failures.both.message }}"}
    )
    assert (engine.status(run), alerts_sent()) == ("failed", [])
    assert "The branch “left”" in engine.why(run).cause


def test_an_escalated_end_opens_an_escalation_in_place_of_the_alert(engine, alerts_sent):
    run = engine.run(stop={"end": "failed", "reason": "No stock.", "escalate": True, "output": 7})
    assert (engine.kinds(run), output_of(run)) == (["escalation"], 7)
    assert [each["title"] for each in alerts_sent()] == [f"Escalation: run {run.pk}"]
    engine.resolve(run, "abandon", "Told the customer.")
