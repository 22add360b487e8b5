"""Crashes, stale workers, cancellation and lost jobs."""

import pytest

from orchestration.core.errors import Refused
from orchestration.core.models import Effect, Incident, Job
from orchestration.core.monitoring import watchdog
from orchestration.core.queue.handlers import Reply
from orchestration.core.worker import turns
from orchestration.core.worker.drain import Drain
from tests.support.definitions import ask, get, lookup, post
from workflows import runs
from workflows.engine.runtime import batch

NAP = {"wait": "1h", "next": "done"}


def deliver(job, call):
    return turns.take_alone(turns.Turn(job, Reply(call.ticket, call.perform())))


def test_the_intent_is_committed_before_anything_is_sent(engine, partner):
    engine.publish(pay=post("/pay"))
    engine.start()
    job, call = engine.begin_call()
    assert (Effect.objects.get().state, partner.requests) == ("sending", [])
    deliver(job, call)
    assert partner.requests[0].key == Effect.objects.get(state="applied").idempotency_key


@pytest.mark.parametrize("got_out", [True, False])
def test_a_crash_mid_write_is_verified(engine, partner, got_out):
    partner.script("/list", lambda _: (200, {"items": [1] * len(partner.sent("/pay"))}))
    engine.publish(pay=post("/pay", verify=lookup()))
    run = engine.start()
    _, call = engine.begin_call()
    if got_out:
        call.perform()
    engine.expire_leases()
    engine.settle()
    assert (engine.status(run), len(partner.sent("/pay"))) == ("succeeded", 1)


def test_a_crash_mid_read_is_retried(engine):
    engine.publish(read=get("/read"))
    run = engine.start()
    engine.begin_call()
    engine.expire_leases()
    engine.settle()
    assert engine.status(run) == "succeeded"
    assert "Attempt 1 of 3: transient. The worker stopped" in engine.story(run)


@pytest.mark.parametrize("step", [NAP, ask()])
def test_cancelling_leaves_no_job_or_incident(engine, step):
    run = engine.run(step=step)
    runs.cancel_run(run_id=run.pk, actor=engine.actor, reason="Duplicate")
    engine.work()
    assert (engine.status(run), engine.kinds(run), Job.objects.count()) == ("cancelled", [], 0)
    assert "Duplicate" in engine.why(run).cause
    with pytest.raises(Refused, match="already ended"):
        runs.cancel_run(run_id=run.pk, actor=engine.actor)


def test_cancelling_waits_for_the_call_in_flight_and_sends_nothing_new(engine, partner):
    engine.publish(pay=post("/pay", next="ship"), ship=post("/ship"))
    run = engine.start()
    job, call = engine.begin_call()
    assert runs.cancel_run(run_id=run.pk, actor=engine.actor).status == "running"
    deliver(job, call)
    engine.work()
    assert (engine.status(run), engine.why(run).step) == ("cancelled", "pay")
    assert ([each.target for each in partner.requests], Effect.objects.get().state) == (
        ["/pay"],
        "applied",
    )


def test_a_write_left_in_doubt_by_a_cancelled_run_still_gets_a_person(engine, partner):
    partner.script("/pay", (504, {}))
    first = engine.run(pay=post("/pay", key="one", verify=lookup()))
    second = engine.start()
    runs.cancel_run(run_id=first.pk, actor=engine.actor)
    engine.later("1h")
    assert (engine.kinds(first), engine.status(second)) == (["unknown_outcome"], "waiting")
    engine.resolve(first, "applied")
    assert (engine.status(first), engine.status(second)) == ("cancelled", "succeeded")
    assert len(partner.requests) == 1


def test_the_deadline_ends_a_blocked_run_with_one_escalation(engine):
    run = engine.run(ask=ask(), top={"deadline": "1h"})
    engine.later("1h")
    assert (engine.status(run), engine.kinds(run)) == ("failed", ["escalation"])


def test_nothing_is_sent_after_the_deadline_even_when_workers_were_down(engine, partner):
    run = engine.run(nap=NAP | {"next": "pay"}, pay=post("/pay"), top={"deadline": "2h"})
    engine.later("3h")
    assert (engine.kinds(run), partner.requests) == (["escalation"], [])


@pytest.mark.parametrize(("action", "status"), [("requeue", "succeeded"), ("cancel", "cancelled")])
def test_the_watchdog_opens_a_stall_for_a_run_whose_job_is_lost(engine, action, status):
    engine.publish(first={"set": {"a": 1}, "next": "done"})
    run = engine.start()
    Job.objects.filter(kind=batch.ADVANCE).delete()
    assert Job.objects.filter(kind=batch.DEADLINE).exists()
    assert engine.why(run).disposition == "none"

    watchdog.patrol()
    watchdog.patrol()
    stall = Incident.objects.get()
    assert (stall.kind, stall.team.slug, stall.assignee.username) == ("stall", "ops", "operator")
    assert engine.status(run) == engine.why(run).disposition == "blocked"
    engine.resolve(run, action)
    assert engine.status(run) == status


def test_an_overdue_job_is_a_stall_that_clears_once_it_runs(engine, clock):
    engine.publish(nap=NAP)
    run = engine.start()
    clock.shift(299)
    watchdog.patrol()
    assert engine.kinds(run) == []
    clock.shift(2)
    watchdog.patrol()
    assert engine.incident(run).code == "job_overdue"
    engine.work()
    watchdog.patrol()
    assert (engine.kinds(run), engine.status(run)) == ([], "waiting")


def test_an_overdue_stall_stays_if_its_job_vanishes(engine, clock):
    engine.publish(nap=NAP)
    run = engine.start()
    clock.shift(301)
    watchdog.patrol()
    Job.objects.filter(kind=batch.ADVANCE).delete()
    watchdog.patrol()
    assert engine.kinds(run) == ["stall"]


def test_nobody_can_say_not_applied_while_the_request_may_still_leave(engine):
    engine.publish(pay=post("/pay", timeout="10m"))
    run = engine.start()
    engine.begin_call()
    engine.expire_leases()
    engine.later("31s")
    with pytest.raises(Refused, match="may be on its way"):
        engine.resolve(run, "not_applied")
    engine.later("10m")
    engine.resolve(run, "not_applied")
    assert engine.status(run) == "succeeded"


def test_a_late_success_after_a_wrong_judgement_raises_an_alert(engine, alerts_sent):
    engine.publish(pay=post("/pay"))
    run = engine.start()
    job, call = engine.begin_call()
    reply = Reply(call.ticket, call.perform())
    engine.expire_leases()
    engine.later("1m")
    engine.resolve(run, "not_applied")
    turns.take_alone(turns.Turn(job, reply))
    engine.work()
    assert "may have happened twice" in alerts_sent()[-1]["title"]


@pytest.mark.parametrize("count", [1, 3])
def test_the_deadline_holds_when_a_timer_falls_due_with_it(engine, count):
    engine.publish(nap=NAP, top={"deadline": "10m"})
    started = [engine.start() for _ in range(count)]
    engine.work()
    Job.objects.filter(kind=batch.DEADLINE).delete()
    engine.later("2h")
    assert [engine.kinds(run) for run in started] == [["escalation"]] * count


def test_a_deadline_escalation_names_the_write_that_went_through_meanwhile(engine):
    engine.publish(pay=post("/pay", key="pay-1"), top={"deadline": "10s"})
    run = engine.start()
    job, call = engine.begin_call()
    engine.later("10s")
    runs.cancel_run(run_id=run.pk, actor=engine.actor)
    deliver(job, call)
    assert engine.incident(run).evidence["facts"]["Writes that went through"] == "pay-1 on partner"


def test_a_drain_that_is_stopping_starts_no_new_write(engine, partner, settings):
    engine.publish(a=post("/a", next="b"), b=post("/b"))
    run = engine.start()
    Drain(settings.OPSCONSOLE_LANES, may_claim=lambda: not Effect.objects.exists()).run()
    assert ([each.target for each in partner.requests], Effect.objects.get().state) == (
        ["/a"],
        "applied",
    )
    engine.work()
    assert engine.status(run) == "succeeded"
