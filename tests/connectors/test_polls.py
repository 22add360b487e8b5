"""A trigger that polls."""

import pytest

from orchestration.core.inbox import incidents, services
from orchestration.core.outbound import connections, pauses
from orchestration.core.queue.handlers import Reply
from orchestration.core.subjects import Decision
from orchestration.core.worker import turns
from tests.support.definitions import output
from tests.support.partner import query_of
from workflows.models import Run, Trigger
from workflows.triggers import services as triggers

READ = {"connection": "partner", "path": "/feed"}
POLL = {"call": "http", "with": READ, "items": "result.body.data", "id": "item.id"}


@pytest.fixture
def feed(partner):
    items = [{"id": 1}]
    partner.script("/feed", lambda sent: (200, {"data": items}))
    return items


def publish(engine, poll=None, top=None, **beside):
    trigger = {"poll": POLL | (poll or {}), "cron": "*/5 * * * *"} | beside
    engine.publish(top={"triggers": [trigger]} | (top or {}), out=output("{{ input.id }}"))
    engine.work()


def started():
    return [run.input.get("id") for run in Run.objects.order_by("pk")]


def test_each_new_item_starts_one_run(engine, partner, feed):
    publish(engine)
    assert (len(partner.requests), started()) == (1, [])
    feed += [{"id": 2}, {"id": "2"}, {"id": 3.0}]
    engine.later("5m")
    feed[:] = [{"id": 4}]
    engine.later("5m")
    feed += [{"id": 1}, {"id": 3}]
    engine.later("5m")
    assert started() == [2, 3, 4] and Trigger.objects.get().poll_result == "It started 0 runs."


@pytest.mark.parametrize("where", [{"backfill": True}, {"poll": {"backfill": True}}])
def test_backfill_starts_what_is_there(engine, feed, where):
    publish(engine, **where)
    assert started() == [1]


def test_edits_neither_forget_nor_repeat_items(engine, feed):
    publish(engine, backfill=True)
    feed.append({"id": 2, "ref": "b"})
    publish(engine, {"with": READ | {"query": {"limit": 5}}}, cron="* * * * *", backfill=True)
    engine.later("1m")
    assert started() == [1, 2]
    feed[0]["ref"] = "a"
    publish(engine, {"id": "item.ref"}, backfill=True)
    engine.later("5m")
    feed.append({"id": 3, "ref": "c"})
    engine.later("5m")
    assert started() == [1, 2, 3]


def test_a_poll_that_is_taken_twice_starts_nothing_twice(engine, feed):
    publish(engine)
    feed.append({"id": 2})
    engine.clock.shift(300)
    job, call = engine.begin_call()
    reply = Reply(call.ticket, call.perform())
    engine.expire_leases()
    engine.work()
    turns.take_alone(turns.Turn(job, reply))
    assert started() == [2]


def test_every_page_is_polled(engine, partner):
    def page(sent):
        number = int(query_of(sent).get("page", 1))
        return 200, {
            "data": [{"id": number}],
            "next": f"?page={number + 1}" if number < 3 else None,
        }

    partner.script("/feed", page)
    pages = {"items": "result.body.data", "next": "result.body.next"}
    publish(engine, {"with": READ | {"pages": pages}, "items": "result.items"}, backfill=True)
    assert started() == [1, 2, 3]


def test_a_poll_that_keeps_failing_is_one_incident_until_it_works(engine, partner):
    connections.change_connection(name="partner", breaker_threshold=6, actor=engine.actor)
    partner.script("/feed", (503, {}))
    publish(engine, backfill=True)
    counts = []
    for _ in range(8):
        counts.append(incidents.all_open().count())
        engine.later("5m")
    assert counts == [0, 0, 1, 1, 1, 1, 1, 1]
    partner.script("/feed", (200, {"data": [{"id": 1}]}))
    engine.later("20m")
    assert (started(), incidents.all_open().count()) == ([1], 0)


def test_an_item_that_cannot_start_is_reported_and_not_lost(engine, feed):
    publish(engine, top={"input": {"type": "object", "required": ["email"]}})
    feed += [{"id": 2}, {"id": 3, "email": "a"}, {"email": "no id"}]
    engine.later("5m")
    (incident,) = incidents.all_open()
    assert started() == [3] and "2 items could not be used" in incident.cause
    feed.pop()
    publish(engine)
    services.resolve_incident(incident_id=incident.pk, decision=Decision("retry", engine.actor))
    engine.work()
    assert (started(), incidents.all_open().count()) == ([3, 2], 0)


def test_a_misspelt_list_is_no_empty_one(engine, feed):
    publish(engine, {"items": "result.body.dta"})
    assert "result.body.dta is missing" in incidents.all_open().get().cause


def test_a_pause_or_the_switch_holds_it_and_nothing_is_missed(engine, partner, feed):
    publish(engine)
    feed.append({"id": 2})
    pauses.pause(scope="workflow:flow", actor=engine.actor)
    engine.later("1h")
    triggers.switch(trigger_id=Trigger.objects.get().pk, on=False, actor=engine.actor)
    pauses.resume(scope="workflow:flow", actor=engine.actor)
    engine.later("1h")
    assert len(partner.requests) == 1
    triggers.switch(trigger_id=Trigger.objects.get().pk, on=True, actor=engine.actor)
    engine.later("5m")
    assert started() == [2]


@pytest.mark.parametrize(
    ("changed", "said"),
    [
        ({"with": READ | {"method": "POST"}}, "must only read"),
        ({"with": READ | {"query": {"a": "{{ input.a }}"}}}, "a poll has no run"),
        ({"with": {"connection": "prtner"}}, "Did you mean `partner`?"),
        ({"id": "result.id"}, "a poll has no run"),
        ({"id": "1"}, "is fixed"),
        ({"items": None}, "`items` is missing"),
    ],
)
def test_the_checker_knows_polls(engine, changed, said):
    top = {"triggers": [{"poll": POLL | changed, "cron": "@hourly"}]}
    assert said in " ".join(engine.findings(top=top, out=output(1)))


def test_naming_a_poll_keeps_its_ids(engine, feed):
    for name in ({}, {"name": "orders"}, {"name": "sales"}, {}):
        publish(engine, backfill=True, **name)
        engine.later("5m")
    assert started() == [1]
