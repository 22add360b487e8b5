"""Calls that are begun and settled in groups keep the guarantees of those taken singly."""

import pytest
from django.db import connection as database
from django.test.utils import CaptureQueriesContext

from orchestration.core.models import Attempt, Connection, Effect
from orchestration.core.outbound import holds
from orchestration.core.queue import leases, turns
from orchestration.core.queue.handlers import Again, Call, Done, Reply
from tests.support.definitions import lookup, post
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


def test_a_failure_and_a_cancelled_run_keep_their_replies_for_single_turns(engine, partner):
    partner.script("/p0", (422, {}))
    started, jobs = begin(engine, 3)
    replies = answered(together(jobs))
    runs.cancel_run(run_id=started[1].pk, actor=engine.actor)
    assert together(jobs, replies) == [Again(alone=True, unheard=True)] * 2 + [Done()]
    for job, reply in zip(jobs[:2], replies, strict=False):
        turns.take_alone(turns.Turn(job, reply))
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
        holds.pause(scope=guard, actor=engine.actor)
    assert not any(isinstance(each, Call) for each in together(jobs))
    assert not Effect.objects.exists()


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
    assert together(jobs, looks) == [Again(alone=True, unheard=True)] * 2
    for job, reply in zip(jobs, looks, strict=True):
        turns.take_alone(turns.Turn(job, reply))
    assert {engine.status(run) for run in started} == {"succeeded"}
