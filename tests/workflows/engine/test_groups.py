"""Calls that are begun and settled in groups keep the guarantees of those taken singly."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection as database
from django.db import connections, transaction
from django.test.utils import CaptureQueriesContext

from orchestration.core.models import Attempt, Connection, Effect, Subject
from orchestration.core.outbound import ledger, pauses
from orchestration.core.queue import leases
from orchestration.core.queue.handlers import Again, Call, Done, Reply
from orchestration.core.worker import turns
from orchestration.core.worker.drain import Drain
from tests.support.definitions import lookup, post
from tests.support.site import until
from workflows import runs


def together(jobs, replies=None):
    group = [
        turns.Turn(job, reply)
        for job, reply in zip(jobs, replies or [None] * len(jobs), strict=True)
    ]
    return turns.take_together(group)


def begin(engine, count, **more):
    engine.publish(send=post("/{{ input.path }}", **more))
    started = [engine.start(path=f"p{number}") for number in range(count)]
    jobs = sorted(leases.claim("orchestration", count), key=lambda job: job.pk)
    return started, jobs


def answered(calls):
    return [Reply(call.ticket, call.perform()) for call in calls]


def test_every_intent_is_recorded_before_anything_is_sent(engine, partner):
    started, jobs = begin(engine, 3)
    calls = together(jobs)
    assert [each.state for each in Effect.objects.all()] == [
        "sending"
    ] * 3 and partner.requests == []
    assert together(jobs, answered(calls)) == [Done()] * 3
    assert {engine.status(run) for run in started} == {"succeeded"}
    assert [each.event for each in Attempt.objects.all()] == ["intent"] * 3 + ["ok"] * 3
    sent = {request.key for request in partner.requests}
    assert sent == set(
        Effect.objects.filter(state="applied").values_list("idempotency_key", flat=True)
    )


def test_of_two_with_one_key_only_one_is_sent(engine, partner):
    engine.publish(send=post("/pay", key="once"))
    started = [engine.start() for _ in range(4)]
    engine.settle()
    assert len(partner.sent("/pay")) == 1 and {engine.status(run) for run in started} == {
        "succeeded"
    }


def test_a_failure_and_a_cancelled_run_are_heard_with_the_rest_and_then_taken_singly(
    engine, partner
):
    partner.script("/p0", (422, {}))
    started, jobs = begin(engine, 3)
    replies = answered(together(jobs))
    runs.cancel_run(run_id=started[1].pk, actor=engine.actor)
    assert together(jobs, replies) == [Again(alone=True)] * 2 + [Done()]
    for job in jobs[:2]:
        turns.take_alone(turns.Turn(job))
    assert [engine.status(run) for run in started] == ["blocked", "cancelled", "succeeded"]
    assert sorted(each.state for each in Effect.objects.all()) == [
        "applied",
        "applied",
        "not_applied",
    ]


def test_a_group_with_a_lost_lease_records_nothing(engine):
    _, jobs = begin(engine, 2)
    replies = answered(together(jobs))
    engine.expire_leases()
    leases.claim("orchestration", 1)
    assert together(jobs, replies) is None
    assert {each.state for each in Effect.objects.all()} == {"sending"}
    assert replies[0].ticket.intent.effect.state == "sending"


@pytest.mark.parametrize("guard", ["all", "connection:partner", "workflow:flow", "rate"])
def test_a_pause_or_a_rate_limit_is_never_passed_by(engine, guard):
    _, jobs = begin(engine, 2)
    if guard == "rate":
        Connection.objects.update(rate_limit="1/m")
    else:
        pauses.pause(scope=guard, actor=engine.actor)
    begun = [each for each in together(jobs) if isinstance(each, Call)]
    assert len(begun) == Attempt.objects.count() == (guard == "rate")


def test_a_group_takes_as_many_queries_whatever_its_size(engine):
    def queries(count):
        _, jobs = begin(engine, count)
        with CaptureQueriesContext(database) as seen:
            together(jobs, answered(together(jobs)))
        return len(seen)

    queries(1)  # it reads the definition
    assert queries(2) == queries(20) <= 45


def test_a_late_success_is_believed_over_a_look_up_that_shares_its_turn(engine, partner):
    partner.script("/list", (200, {"items": []}))
    started, stale = begin(engine, 2, verify=lookup(), retry={"attempts": 1})
    late = answered(together(stale))
    engine.expire_leases()
    engine.work()
    engine.clock.shift(600)
    jobs = sorted(leases.claim("orchestration", 2), key=lambda job: job.pk)
    looks = answered([turns.take_alone(turns.Turn(job)) for job in jobs])
    for job, reply in zip(stale, late, strict=True):
        turns.keep_late_reply(turns.Turn(job, reply))
    assert together(jobs, looks) == [Done()] * 2
    assert {engine.status(run) for run in started} == {"succeeded"}


def test_failures_take_as_many_queries_whatever_their_number(engine, partner):
    def queries(count):
        for number in range(count):
            partner.script(f"/p{number}", (429 if number % 2 else 200, {}))
        _, jobs = begin(engine, count, retry={"delay": "1h", "within": "1d"})
        replies = answered(together(jobs))
        with CaptureQueriesContext(database) as seen:
            together(jobs, replies)
        return len(seen)

    assert queries(4) == queries(20)


@pytest.mark.parametrize("count", [1, 3])
def test_a_worker_that_winds_down_records_its_replies_and_starts_no_call(engine, partner, count):
    engine.publish(first=post("/first", next="second"), second=post("/second"))
    for _ in range(count):
        engine.start()
    may_claim = iter([True])
    Drain(["orchestration"], lambda: next(may_claim, False)).run()
    assert [each.state for each in Effect.objects.all()] == ["applied"] * count
    engine.work()
    assert len(partner.sent("/first")) == len(partner.sent("/second")) == count


def test_no_call_follows_the_answers_that_open_a_breaker(engine, partner):
    Connection.objects.update(breaker_threshold=2)
    partner.script("/first", (200, {}), (503, {}))
    engine.publish(first=post("/first", next="second"), second=post("/second"))
    for _ in range(3):
        engine.start()
    jobs = leases.claim("orchestration", 3)
    assert together(jobs, answered(together(jobs)))[0] == Again(progressed=True)
    assert turns.take_alone(turns.Turn(jobs[0])).held_by == "breaker:partner"


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("row", ["stored", "new"])
def test_a_key_that_a_rival_has_locked_holds_up_only_its_own_call(engine, partner, row):
    engine.publish(send=post("/pay", key="{{ input.key }}"))
    contested, free = engine.start(key="a"), engine.start(key="b")
    rival, locked = Subject("run", "0"), threading.Event()
    if row == "stored":
        with transaction.atomic():
            ledger.lock("partner", "a", rival)

    def is_waited_for():
        with database.cursor() as cursor:
            cursor.execute("SELECT COUNT(*) FROM pg_locks WHERE NOT granted")
            return cursor.fetchone()[0]

    def hold():
        with transaction.atomic():
            ledger.lock("partner", "a", rival)
            locked.set()
            if database.vendor == "postgresql":  # SQLite has only one lock
                until(is_waited_for if row == "new" else lambda: partner.sent("/pay"), 20)
        connections.close_all()

    with ThreadPoolExecutor() as pool:
        holder = pool.submit(hold)
        locked.wait()
        engine.work()
        holder.result()
    assert engine.status(free) == "succeeded"
    engine.later("1s")
    assert (engine.status(contested), len(partner.sent("/pay"))) == ("succeeded", 2)
