"""A flood of one workflow, or a slow partner, holds up nothing else."""

import threading
from dataclasses import replace

import pytest
from django.core.management import CommandError

from orchestration.core import actions
from orchestration.core.models import Connection, Job
from orchestration.core.outbound import connections, in_flight
from orchestration.core.outcomes import Outcome, Verdict
from orchestration.core.queue import leases
from orchestration.core.queue.handlers import Call, Reply
from orchestration.core.worker import drain, turns
from tests.support.commands import answer, manage
from tests.support.definitions import get, post
from workflows import runs
from workflows.models import HistoryEntry, Run

SET = {"set": {"a": 1}, "next": "done"}


def finishing_order():
    ends = HistoryEntry.objects.filter(kind="succeeded")
    return list(ends.values_list("run__version__workflow__name", flat=True))


@pytest.fixture
def small_line(monkeypatch):
    monkeypatch.setattr(drain, "BATCH", 4)


def test_a_lone_run_does_not_wait_for_an_earlier_flood(engine, small_line):
    for name, count in (("flood", 40), ("lone", 1)):
        engine.publish(name, first=SET)
        for _ in range(count):
            engine.start(name)
    engine.work()
    assert finishing_order().index("lone") <= 8


def test_two_floods_share_equally(engine, small_line):
    for name in ("early", "late"):
        engine.publish(name, first=SET)
        for _ in range(30):
            engine.start(name)
    engine.work()
    assert 15 <= finishing_order()[:40].count("late") <= 20


def test_a_timer_and_a_deadline_do_not_queue_behind_their_own_workflow(engine, small_line):
    choose = {"if": "input.naps = true", "then": "nap", "else": "done", "unknown": "done"}
    engine.publish(choose=choose, nap={"wait": "1m", "next": "done"})
    engine.publish("short", top={"deadline": "2m"}, ask={"block": "Look", "next": "done"})
    sleeper, overdue = engine.start(naps=True), engine.start("short")
    engine.work()
    for _ in range(40):
        engine.start(naps=False)
    engine.later("3m")
    ends = HistoryEntry.objects.filter(kind__in=["succeeded", "failed"])
    order = list(ends.values_list("run", flat=True))
    assert max(order.index(sleeper.pk), order.index(overdue.pk)) <= 12


def test_a_lane_that_is_full_of_slow_calls_still_serves_another_workflow(
    engine, partner, small_line, monkeypatch
):
    def crawl(request):
        assert partner.release.wait(20)
        return 200, {"id": 1}

    def may_claim():
        if len(partner.sent("/crawl")) == 6 and not lone:
            lone.append(engine.start("lone"))
        return True

    monkeypatch.setattr(drain, "HELD_PER_LANE", 6)
    monkeypatch.setattr(drain, "FEW", 2)
    partner.script("/crawl", crawl)
    partner.script("/lone", lambda _: partner.release.set() or (200, {"id": 1}))
    engine.publish("flood", only=get("/crawl"))
    engine.publish("lone", only=get("/lone"))
    lone = []
    for _ in range(12):
        engine.start("flood")
    drain.Drain(["orchestration"], may_claim).run()
    assert [each.target for each in partner.requests].index("/lone") == 6


@pytest.mark.django_db(transaction=True)
def test_two_workflows_cannot_keep_every_thread_from_a_third(engine, monkeypatch):
    served = []

    def note(call):
        served.append(call.arguments.message)
        return Outcome(Verdict.OK)

    unwatched = replace(actions.named("notify"), perform=note, is_bounded=False)
    monkeypatch.setitem(actions._every, "notify", unwatched)
    for name, count in (("a", 20), ("b", 20), ("lone", 1)):
        engine.publish(name, only={"call": "notify", "with": {"message": name}, "next": "done"})
        for _ in range(count):
            engine.start(name)
    engine.work()
    assert len(served) == 41 and served.index("lone") < drain.THREAD_TURNS


def limit(engine, most):
    connections.change_connection(name="partner", max_in_flight=most, actor=engine.actor)


def begin_all():
    """Acts as a worker that takes each due job as far as its call. Returns those that began one."""
    begun = []
    for job in leases.claim("orchestration", 100):
        if isinstance(call := turns.take_alone(turns.Turn(job)), Call):
            begun.append((job, call))
    return begun


def finish(job, call):
    following = turns.take_alone(turns.Turn(job, Reply(call.ticket, call.perform())))
    in_flight.refill()
    return following


def test_no_more_calls_are_in_flight_than_the_limit_and_all_are_made(engine, partner):
    lock, now, most = threading.Lock(), [0], [0]
    together = threading.Barrier(3, timeout=20)

    def serve(request):
        with lock:
            now[0] += 1
            most[0] = max(most[0], now[0])
        together.wait()  # so the limit is also reached
        with lock:
            now[0] -= 1
        return 201, {}

    limit(engine, 3)
    partner.script("/pay", serve)
    engine.publish(pay=post("/pay"))
    for _ in range(12):
        engine.start()
    engine.work()
    assert (most[0], len(partner.requests)) == (3, 12)
    assert set(Run.objects.values_list("status", flat=True)) == {"succeeded"}


def test_the_backlog_holds_no_lease_and_says_why_it_waits(engine):
    limit(engine, 2)
    engine.publish(pay=post("/pay"))
    *_, last = [engine.start() for _ in range(5)]
    assert len(begin_all()) == Job.objects.exclude(fence=None).count() == 2
    why = engine.why(last)
    assert why.disposition == "waiting" and "limit of 2" in why.cause


def test_a_free_place_goes_to_the_workflow_that_has_none(engine):
    limit(engine, 2)
    engine.publish("flood", first=get("/a", next="second"), second=get("/b"))
    engine.publish("lone", only=get("/lone"))
    for _ in range(6):
        engine.start("flood")
    first, _ = begin_all()
    lone = engine.start("lone")
    assert begin_all() == []
    assert not isinstance(finish(*first), Call)  # its run does not keep the place for its next
    assert [job.subject for job, _ in begin_all()] == [lone.subject]


@pytest.mark.parametrize("freed_by", ["a cancel", "a higher limit"])
def test_a_place_is_not_lost(engine, freed_by):
    limit(engine, 1)
    engine.publish(pay=post("/pay"))
    _, second, third = [engine.start() for _ in range(3)]
    (first,) = begin_all()
    if freed_by == "a cancel":
        finish(*first)  # which gives the place to the second
        runs.cancel_run(run_id=second.pk, actor=engine.actor)
    else:
        limit(engine, 3)
    engine.work()
    assert engine.status(third) == "succeeded"


def test_the_limit_is_set_and_cleared_by_command(connection):
    def change(most):
        return answer("connection", "change", "partner", "--max-in-flight", most)["max_in_flight"]

    assert (change(5), change(0)) == (5, None)
    for wrong in (-1, 10_001):
        with pytest.raises(CommandError, match="max_in_flight"):
            manage("connection", "change", "partner", f"--max-in-flight={wrong}")
    assert Connection.objects.get().max_in_flight is None
