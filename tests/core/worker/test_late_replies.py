"""An answer is recorded even when the drain that asked for it no longer waits."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import OperationalError

from orchestration.core.inbox import delivery
from orchestration.core.models import Alert, Effect
from orchestration.core.outbound import ledger
from orchestration.core.queue.handlers import Reply
from orchestration.core.worker import drain, threads, turns
from tests.support.definitions import ask, post
from tests.support.partner import HANG


@pytest.fixture
def calls_end(monkeypatch):
    """Returns a function that waits for every call's thread."""
    pools = []

    def pool(**settings):
        pools.append(ThreadPoolExecutor(**settings))
        return pools[-1]

    monkeypatch.setattr(threads, "ThreadPoolExecutor", pool)
    return lambda: [each.shutdown() for each in pools]


def locked_once(monkeypatch):
    record_late, is_first = ledger.record_late, iter([True])

    def record(*args, **more):
        if next(is_first, False):
            raise OperationalError("database is locked")
        record_late(*args, **more)

    monkeypatch.setattr(ledger, "record_late", record)


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("is_locked", [False, True])
def test_a_success_that_comes_once_the_drain_is_idle_is_recorded(
    engine, partner, monkeypatch, calls_end, is_locked
):
    partner.script("/pay", HANG)
    with monkeypatch.context() as patch:
        patch.setattr(threads, "GRACE_SECONDS", -3600)
        run = engine.run(pay=post("/pay"))
    assert engine.kinds(run) == ["unknown_outcome"]
    if is_locked:
        locked_once(monkeypatch)
    partner.release.set()
    calls_end()
    assert Effect.objects.get().state == "applied"
    engine.resolve(run, "not_applied")
    assert (engine.status(run), len(partner.sent("/pay"))) == ("succeeded", 1)


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("reply", ["in hand", "on its way"])
def test_a_drain_that_fails_drops_no_success(engine, partner, monkeypatch, calls_end, reply):
    arrived, take_alone = threading.Event(), turns.take_alone

    def answer(request):
        arrived.set()
        assert reply == "in hand" or partner.release.wait(20)
        return 201, {}

    def may_claim():
        if arrived.is_set() and reply == "on its way":
            raise MemoryError
        return True

    def take(turn):
        if turn.reply:
            raise MemoryError
        return take_alone(turn)

    partner.script("/pay", answer)
    engine.publish(pay=post("/pay"))
    engine.start()
    monkeypatch.setattr(turns, "take_alone", take)
    with pytest.raises(MemoryError):
        drain.Drain(["orchestration"], may_claim).run()
    partner.release.set()
    calls_end()
    assert Effect.objects.get().state == "applied"


def test_a_stale_worker_that_meets_a_lock_keeps_its_success_for_another_try(engine, monkeypatch):
    engine.publish(pay=post("/pay"))
    engine.start()
    job, call = engine.begin_call()
    turn = turns.Turn(job, Reply(call.ticket, call.perform()))
    engine.expire_leases()
    engine.work()
    locked_once(monkeypatch)
    with pytest.raises(turns.Locked):
        turns.keep_late_reply(turn)
    turns.take_alone(turn)
    assert Effect.objects.get().state == "applied"


def test_an_alert_that_a_stale_worker_delivered_is_not_sent_again(engine, ops, partner):
    delivery.add_route(team=ops, url=f"json://127.0.0.1:{partner.port}/alerts", actor=engine.actor)
    engine.publish(ask=ask())
    engine.start()
    drain.Drain(["orchestration"]).run()
    job, call = engine.begin_call("escalation")
    turns.keep_late_reply(turns.Turn(job, Reply(call.ticket, call.perform())))
    engine.expire_leases()
    engine.work()
    assert (len(partner.sent("/alerts")), Alert.objects.get().status) == (1, "sent")
