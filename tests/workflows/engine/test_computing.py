"""Expressions in running workflows: exact numbers, the visit's time, lists and waits."""

import json
from datetime import timedelta
from hashlib import sha256

import pytest
from django.utils import timezone

from orchestration.core.actors import Actor
from orchestration.core.errors import Forbidden
from orchestration.core.models import Effect
from orchestration.core.util import exact_json
from tests.support.definitions import approve, ask, body, for_each, post, wait_for
from tests.support.partner import DROP
from workflows.models import Run

LINES = [
    {"site": "south", "price": "4.35"},
    {"site": "north", "price": "19.90"},
    {"site": "south", "price": "1"},
]


def output_of(run):
    return Run.objects.get(pk=run.pk).output


@pytest.mark.field_fault(23)
def test_numbers_keep_their_digits_all_the_way_through(engine, api, console, partner):
    numbers = (
        '{"rate": 0.00003127, "price": 19.90, '
        '"long": 1.234567890123456789, "id": 9223372036854775807}'
    )
    send = post(
        "/pay/{{ input.rate }}", {"all": "{{ input }}", "text": "at {{ input.price }}"}, next="out"
    )
    send["with"] |= {
        "query": {"rate": "{{ input.rate }}"},
        "headers": {"X-Price": "{{ input.price }}"},
    }
    partner.script("/pay/0.00003127", (200, numbers.encode()))
    engine.publish(send=send, out={"end": "succeeded", "output": "{{ steps.send.body }}"})
    started = f'{{"workflow": "flow", "input": {numbers}}}'
    run_id = api.post("/api/v1/runs/", started, content_type="application/json").json()["id"]
    engine.work()

    (sent,) = partner.requests
    assert sent.body.decode() == f'{{"all": {numbers}, "text": "at 19.90"}}'
    assert (sent.target, sent.headers["x-price"]) == ("/pay/0.00003127?rate=0.00003127", "19.90")
    assert f'"output":{numbers.replace(" ", "")}' in api.get(f"/api/v1/runs/{run_id}/").text
    page = console.get(Run.objects.get().get_absolute_url()).text
    assert "0.00003127" in page and "19.90" in page and "e-05" not in page


@pytest.mark.field_fault(24)
def test_times_compare_as_instants(engine):
    given = {"placed": "2027-03-26T23:30:00-05:00", "cutoff": "2027-03-27T01:00:00Z"}
    late = {"if": "input.placed > input.cutoff", "then": "done", "else": "lost", "unknown": "lost"}
    assert engine.status(engine.run(given, late=late)) == "succeeded"


@pytest.mark.parametrize("spellings", [("19.90", "19.9", "1.99e1"), ("20.00", "20", "2e1")])
def test_a_number_spelt_another_way_is_the_same_write(engine, partner, spellings):
    engine.publish(pay=post("/pay", {"amount": "{{ input.amount }}"}, key="pay-{{ input.amount }}"))
    runs = [engine.start(amount=exact_json.loads(each)) for each in spellings]
    engine.settle()
    assert [engine.status(run) for run in runs] == ["succeeded"] * 3
    assert (len(partner.sent("/pay")), Effect.objects.get().key) == (1, f"pay-{spellings[1]}")


@pytest.mark.parametrize("amount", ["20.00", "0.00003127"])
def test_a_write_that_was_stored_with_floats_is_not_made_again(engine, partner, amount):
    pay = post("/pay", {"amount": "{{ input.amount }}"}, key="pay-{{ input.amount }}")
    engine.run({"amount": 1}, pay=pay)
    request = json.dumps(
        ["http", pay["with"] | {"body": {"amount": float(amount)}}], sort_keys=True
    )
    Effect.objects.update(
        key=f"pay-{float(amount)}", fingerprint=sha256(request.encode()).hexdigest()
    )
    run = engine.start(amount=exact_json.loads(amount))
    engine.work()
    assert (engine.status(run), len(partner.sent("/pay"))) == ("succeeded", 1)


def test_an_events_key_is_the_same_however_its_number_is_spelt(engine, api):
    run = engine.run({"n": exact_json.loads("20.0")}, hear=wait_for(key="{{ input.n }}"))
    api.post("/api/v1/events/", '{"name": "paid", "key": 20.00}', content_type="application/json")
    engine.work()
    assert engine.status(run) == "succeeded"


def test_a_bad_sum_blocks_and_goes_on_once_it_is_mended(engine):
    out = {"end": "succeeded", "output": "{{ sum([l.price * 2 for l in input.lines]) }}"}
    run = engine.run({"lines": [{"price": 1}, {"price": "5"}]}, out=out)
    incident = engine.incident(run)
    assert (incident.code, incident.evidence["values"][0]["path"]) == (
        "unknown_value",
        "input.lines[1].price",
    )
    assert 'is the text "5"' in incident.cause and "write number(l.price)" in incident.cause
    engine.resolve(run, "resume", patch={"input.lines[1].price": 5})
    assert output_of(run) == 12


def test_changing_what_a_checked_total_came_from_needs_an_approver(engine, staff):
    large = {"if": "vars.total > 1000", "then": "sign", "else": "fix", "unknown": "sign"}
    total = {"set": {"total": "{{ sum(input.prices) }}"}, "next": "large"}
    run = engine.run({"prices": [5]}, total=total, large=large, sign=approve(), fix=ask())
    operator = Actor(staff("operator", "second"), "api")
    with pytest.raises(Forbidden, match="approver role"):
        engine.resolve(run, "resume", patch={"input.prices[0]": 5000}, actor=operator)
    engine.resolve(run, "resume", patch={"input.note": "Checked."}, actor=operator)
    assert engine.status(run) == "succeeded"


def test_a_resend_has_the_same_time_and_the_next_visit_a_new_one(engine, partner):
    partner.script("/tick", DROP, (200, {"id": 1}))
    limit = {"visits": 2, "within": "1d", "then": "done"}
    engine.run(tick=post("/tick", {"at": "{{ now() }}"}, idempotent=True, limit=limit, next="tick"))
    engine.settle()
    first, resent, second = (each.json["at"] for each in partner.sent("/tick"))
    assert first == resent != second


def test_a_computed_list_keeps_its_order_and_is_rerun_without_repeats(engine, partner):
    partner.script("/ship/north", (422, {}), (200, {"id": 1}))
    ship = post("/ship/{{ item[0].site }}", {"lines": "{{ length(item) }}"})
    each = for_each(body(ship=ship), "values(group_by(input.lines, 'site'))", concurrency=1)
    run = engine.run({"lines": LINES}, each=each)
    engine.resolve(run, "retry", "North is open again.")
    assert engine.status(run) == "succeeded"
    assert [(each.target, each.json["lines"]) for each in partner.requests] == [
        ("/ship/south", 2),
        ("/ship/north", 1),
        ("/ship/north", 1),
    ]


@pytest.mark.parametrize(
    ("content_type", "written", "sent"),
    [
        ("text/html; charset=utf-8", "<p>{{ input.x }}</p>", b"<p>&lt;a&gt; &amp; b</p>"),
        ("application/soap+xml", "<p>{{ escape_html(input.x) }}</p>", b"<p>&lt;a&gt; &amp; b</p>"),
        ("application/x-www-form-urlencoded", "x={{ input.x }}", b"x=%3Ca%3E%20%26%20b"),
        ("application/x-ndjson", "{{ to_json([input.x]) }}", b'["<a> & b"]'),
        ("text/plain", "x={{ input.x }}", b"x=<a> & b"),
        ("application/xml", "{{ input.x }}", b"<a> & b"),
    ],
)
def test_data_is_escaped_for_the_bodys_type(engine, partner, content_type, written, sent):
    send = post("/send", written)
    send["with"]["headers"] = {"Content-Type": content_type}
    engine.run({"x": "<a> & b"}, send=send)
    assert partner.requests[0].body == sent


@pytest.mark.parametrize(
    ("step", "told"),
    [
        ({"wait": "{{ input.hours * 60 }}m", "next": "done"}, "Waiting 2h."),
        ({"wait_until": "{{ plus(now(), '2h') }}", "next": "done"}, "Waiting until 20"),
        (wait_for(timeout="{{ input.hours }}h", on_timeout="done"), "came within 2h."),
        (approve(timeout="{{ input.hours }}h", on_timeout="done"), "Nobody decided within 2h."),
    ],
)
def test_a_computed_wait_lasts_as_long_as_it_says(engine, step, told):
    run = engine.run({"hours": 2}, pause=step)
    engine.later("119m")
    assert engine.status(run) != "succeeded" and engine.why(run).cause
    engine.later("2m")
    assert engine.status(run) == "succeeded" and told in engine.story(run)


def test_a_time_that_has_passed_is_no_wait(engine):
    run = engine.run(
        {"at": "2001-01-01T09:00:00+09:00"}, pause={"wait_until": "{{ input.at }}", "next": "done"}
    )
    assert engine.status(run) == "succeeded"


@pytest.mark.parametrize(
    ("kind", "value", "code", "words"),
    [
        ("wait", "91d", "wait_too_long", "past the run's deadline"),
        ("wait_until", "9999-12-31T23:59:59Z", "wait_too_long", "past the run's deadline"),
        ("wait", 5, "unknown_value", "a number and a unit"),
        ("wait", "-5s", "unknown_value", "not a duration"),
        ("wait_until", "2031-03-01", "unknown_value", "at(input.x, '09:00', ZONE)"),
    ],
)
def test_a_wait_that_cannot_be_kept_blocks_at_once(engine, kind, value, code, words):
    run = engine.run({"x": value}, pause={kind: "{{ input.x }}", "next": "done"})
    assert engine.incident(run).code == code and words in engine.why(run).cause
    soon = "1h" if kind == "wait" else (timezone.now() + timedelta(hours=1)).isoformat()
    engine.resolve(run, "resume", patch={"input.x": soon})
    assert engine.status(run) == "waiting"
