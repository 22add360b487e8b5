"""Rerunning a `parallel` or `for_each` step repeats no write, and is bounded."""

import pytest

from orchestration.core.inbox import incidents, services
from orchestration.core.queue.handlers import Reply
from orchestration.core.subjects import Decision
from orchestration.core.worker import turns
from tests.support.definitions import (
    body,
    child,
    for_each,
    get,
    parallel,
    post,
)
from tests.workflows.engine.test_fans import ITEMS, SEND, SLEEP, refuse, skus


def checked(**more):
    check = {"if": "item.sku != 'C'", "then": "done", "else": "lost", "unknown": "lost"}
    return for_each(
        body(log=post("/log", next="check"), check=check | {"then": "send"}, send=SEND),
        concurrency=1,
        **more,
    )


@pytest.mark.parametrize(
    ("patch", "sent", "logged"),
    [
        ({"input.items.2.sku": "C2"}, [*"AB", "C2", "D"], 4),
        ({"input.items": [{"sku": each} for each in "DBA"]}, [*"ABD"], 4),
        ({"input.items": [{"sku": each} for each in "ABEDF"]}, [*"ABEDF"], 5),
    ],
    ids=["mended", "removed and reordered", "replaced and added"],
)
def test_a_reviewed_loop_repeats_no_write(engine, partner, patch, sent, logged):
    run = engine.run(ITEMS, each=checked())
    assert (engine.incident(run).step, skus(partner)) == ("each", [*"AB"])
    assert "Item 3 (sku C)" in engine.incident(run).cause
    engine.resolve(run, "retry", patch=patch)
    assert (engine.status(run), skus(partner)) == ("succeeded", sent)
    assert len(partner.sent("/log")) == logged


@pytest.mark.parametrize("listed", ["B", "B2"])
def test_an_item_that_was_patched_and_succeeded_is_not_run_again(engine, partner, listed):
    refuse(partner, "B")
    run = engine.run(ITEMS, each=checked())
    engine.resolve(run, "retry", patch={"item.sku": "B2"})
    engine.resolve(run, "retry", patch={"input.items.1.sku": listed, "input.items.2.sku": "C2"})
    assert (engine.status(run), skus(partner)) == ("succeeded", [*"AB", "B2", "C2", "D"])


@pytest.mark.parametrize("within", ["branch", "child run", "child run in a branch"])
def test_a_loop_that_is_rerun_from_further_up_knows_its_items(engine, partner, within):
    step = checked(on_failure="lost")
    if "child run" in within:
        engine.publish("inner", each=step)
        step = child("inner", {"items": "{{ input.items }}"})
    if "branch" in within:
        step = parallel({"a": body(inner=step | {"on_failure": "lost"})})
    run = engine.run(ITEMS, outer=step)
    engine.resolve(run, "retry", patch={"input.items": [{"sku": each} for each in "DBA"]})
    assert (engine.status(run), skus(partner)) == ("succeeded", [*"ABD"])


def test_an_item_that_is_taken_out_and_put_back_is_not_run_again(engine, partner):
    lists = [(200, [{"sku": each} for each in listed]) for listed in ("ABC", "AC", "ADB")]
    partner.script("/due", *lists)
    run = engine.run(
        due=get("/due", next="each", limit={"visits": 3, "within": "1d", "then": "lost"}),
        each=checked(on_failure="due", items="steps.due.body"),
    )
    assert (engine.status(run), skus(partner)) == ("succeeded", [*"ABD"])


def test_a_loop_gets_one_review_and_then_escalates(engine):
    run = engine.run(ITEMS, each=checked())
    engine.resolve(run, "retry", "Nothing, really.")
    assert (engine.status(run), engine.kinds(run)) == ("failed", ["escalation"])


def test_a_way_back_to_a_loop_continues_it(engine, partner):
    again = {"wait": "1m", "next": "each", "limit": {"visits": 2, "within": "1d", "then": "lost"}}
    run = engine.run(ITEMS, each=checked(on_failure="again"), again=again)
    engine.settle()
    assert (engine.status(run), skus(partner), len(partner.sent("/log"))) == ("failed", [*"AB"], 3)


def test_a_rerun_waits_for_a_write_that_the_first_run_left_in_doubt(engine, partner):
    partner.script("/pay", (504, {}))
    gate = {"if": "input.ok", "then": "done", "else": "lost", "unknown": "lost"}
    branches = {"a": body(pay=post("/pay")), "b": body(nap=SLEEP | {"next": "gate"}, gate=gate)}
    run = engine.run(fan=parallel(branches))
    engine.later("1h")
    doubt, review = incidents.open_for(run.subject)

    def resolve(incident, *decision):
        services.resolve_incident(incident_id=incident.pk, decision=Decision(*decision))
        engine.later("1h")

    resolve(review, "retry", engine.actor, "", {"input.ok": True})
    engine.later("1h")
    assert engine.status(run) == "waiting"
    resolve(doubt, "applied", engine.actor)
    assert (engine.status(run), len(partner.sent("/pay"))) == ("succeeded", 1)


def test_a_rerun_that_fails_as_it_is_stopped_gets_no_second_review(engine, partner):
    partner.script("/a", (422, {}))
    run = engine.run(
        fan=parallel({"a": body(a=post("/a")), "b": body(nap=SLEEP | {"next": "lost"})})
    )
    decision = Decision("retry", engine.actor, "Mended.")
    services.resolve_incident(incident_id=engine.incident(run).pk, decision=decision)
    job, call = engine.begin_call()
    engine.later("1h")
    turns.take_alone(turns.Turn(job, Reply(call.ticket, call.perform())))
    engine.work()
    assert (engine.status(run), engine.kinds(run)) == ("failed", ["escalation"])
