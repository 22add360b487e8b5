import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import OperationalError, connections, transaction
from django.db.models.functions import Now
from django.utils import timezone
from django_q.signing import SignedPackage
from django_q.tasks import async_task

from orchestration.core.models import Job, Subject
from orchestration.core.outcomes import Outcome, Verdict
from orchestration.core.queue import handlers, jobs, leases
from orchestration.core.queue.handlers import Call, Done, Handler, Later, Reply
from orchestration.core.worker import drain, threads, turns
from orchestration.core.worker.django_q import cluster
from orchestration.core.worker.django_q.broker import JobBroker
from tests.support.site import until
from workflows.engine.runtime import batch

pytestmark = pytest.mark.django_db
THING = Subject("thing", "1")
LANES = ["orchestration", "ai"]


@pytest.fixture
def handle(monkeypatch):
    def register(turn=None, kind="test", lane="orchestration", **more):
        monkeypatch.setitem(handlers.HANDLERS, kind, Handler(kind, lane, turn, **more))

    register()
    return register


def test_a_job_commits_or_not_with_its_cause(handle):
    with transaction.atomic():
        jobs.enqueue("test", subject=THING)
        transaction.set_rollback(True)
    assert not Job.objects.exists()


def test_enqueueing_twice_keeps_one_job_and_the_earlier_time(handle, clock):
    for hours in (2, 1, 3):
        jobs.enqueue("test", subject=THING, at=timezone.now() + timedelta(hours=hours))
    assert Job.objects.get().due_at == timezone.now() + timedelta(hours=1)
    assert leases.claim("orchestration", 9) == []


@pytest.mark.parametrize("parks", [False, True])
def test_a_wake_up_during_a_lease_is_not_lost(handle, parks):
    jobs.enqueue("test", subject=THING)
    (job,) = leases.claim("orchestration", 9)
    jobs.enqueue("test", subject=THING)
    assert leases.claim("orchestration", 9) == []
    leases.commit([(job, Later(timezone.now() + timedelta(days=1)) if parks else Done())])
    (again,) = leases.claim("orchestration", 9)
    leases.commit([(again, Done())])
    assert not Job.objects.exists()


def test_expired_leases_come_first_and_fence_off_their_old_holder(handle, engine):
    jobs.enqueue("test", subject=THING)
    (stale,) = leases.claim("orchestration", 1)
    jobs.enqueue("test", subject=Subject("thing", "older"), at=timezone.now() - timedelta(days=1))
    engine.expire_leases()
    assert leases.claim("orchestration", 1) == [stale]
    with pytest.raises(leases.LeaseLost):
        leases.commit([(stale, Done())])


def test_a_dead_workers_jobs_are_shared_out(handle, engine):
    for number in range(leases.ORPHANS_AT_ONCE + 3):
        jobs.enqueue("test", subject=Subject("thing", str(number)))
    leases.claim("orchestration", 100)
    engine.expire_leases()
    assert [len(leases.claim("orchestration", 100)) for _ in "ab"] == [leases.ORPHANS_AT_ONCE, 3]


@pytest.mark.django_db(transaction=True)
def test_rival_workers_never_claim_the_same_job(handle):
    for number in range(120):
        jobs.enqueue("test", subject=Subject("thing", str(number)))

    def claim_all(_):
        mine = []
        while batch := leases.claim("orchestration", 7):
            mine += [job.pk for job in batch]
        connections.close_all()
        return mine

    with ThreadPoolExecutor(4) as pool:
        claimed = [pk for mine in pool.map(claim_all, range(4)) for pk in mine]
    assert len(claimed) == len(set(claimed)) == 120


def test_a_full_slow_lane_starves_no_other(handle, monkeypatch):
    monkeypatch.setattr(drain, "HELD_PER_LANE", 200)
    others_ran = threading.Event()
    heard = []

    def slow(job, reply):
        if reply:
            heard.append(reply.outcome.result)
            return Done()
        if job.subject_id == str(drain.HELD_PER_LANE - 1):
            jobs.enqueue("test", subject=THING)
        return Call(lambda: Outcome(Verdict.OK, result=others_ran.wait(20)), 30)

    handle(slow, "slow", "ai")
    handle(lambda job, reply: others_ran.set() or Done())
    for number in range(drain.HELD_PER_LANE + 20):
        jobs.enqueue("slow", subject=Subject("thing", str(number)))
    drain.Drain(LANES).run()
    assert heard == [True] * (drain.HELD_PER_LANE + 20)


def test_a_call_that_ignores_its_deadline_is_given_up_on(handle, monkeypatch):
    monkeypatch.setattr(threads, "GRACE_SECONDS", 0)
    never, replies = threading.Event(), []

    def turn(job, reply):
        replies.append(reply)
        return Call(never.wait, 0) if len(replies) == 1 else Done()

    handle(turn)
    jobs.enqueue("test", subject=THING)
    drain.Drain(LANES).run()
    never.set()
    assert (replies, Job.objects.count()) == ([None, None], 0)


def test_a_held_lock_is_retried_and_is_not_the_jobs_fault(handle):
    tries = []

    def turn(job, reply):
        tries.append(job)
        if len(tries) < 3:
            raise OperationalError("database is locked")
        return Done()

    handle(turn)
    jobs.enqueue("test", subject=THING)
    drain.Drain(LANES).run()
    assert (len(tries), Job.objects.count()) == (3, 0)


@pytest.mark.django_db(transaction=True)
def test_the_broker_hands_out_named_drains_only_to_free_workers(handle, monkeypatch):
    monkeypatch.setattr(cluster, "_stamps", [0.0] * 16)
    monkeypatch.setattr(cluster, "SILENCE_SECONDS", 600)
    broker = JobBroker("opsconsole")

    def names():
        return [SignedPackage.loads(payload)["name"] for _, payload in broker.dequeue()]

    assert names() == ["heartbeat"]
    jobs.enqueue("test", subject=THING)
    assert names() == ["orchestration"]
    for name in ("first", "second"):
        async_task("math.floor", 1.5, task_name=name, broker=broker)
    assert (names(), names()) == (["first"], [])


@pytest.mark.django_db(transaction=True)
def test_a_row_lock_held_elsewhere_is_waited_out_and_blames_nobody(engine):
    engine.publish(first={"set": {"a": 1}, "next": "done"})
    held, free = engine.start(), engine.start()
    locked = threading.Event()

    def hold_until_the_other_is_done():
        with transaction.atomic():
            batch.Batch().lock_runs([held.pk])
            locked.set()
            if connections["default"].vendor == "postgresql":  # SQLite has only one lock
                until(lambda: engine.status(free) == "succeeded", 20)
        connections.close_all()

    with ThreadPoolExecutor() as pool:
        holder = pool.submit(hold_until_the_other_is_done)
        locked.wait()
        engine.work()
        holder.result()
    assert (engine.status(held), engine.status(free)) == ("succeeded", "succeeded")


def test_a_dead_workers_job_does_not_wait_behind_a_long_line(handle, engine, monkeypatch):
    monkeypatch.setattr(drain, "POLL_SECONDS", 0)
    jobs.enqueue("test", subject=THING)
    leases.claim("orchestration", 1)
    taken = []

    def turn(job, reply):
        Job.objects.filter(**THING.columns).update(lease_until=Now() - timedelta(seconds=1))
        taken.append(job.subject)
        return Done()

    handle(turn)
    for number in range(5):
        jobs.enqueue("test", subject=Subject("other", str(number)))
    drain.Drain(LANES).run()
    assert taken.index(THING) == 1


def test_no_reply_overtakes_another_whether_it_is_taken_in_a_group_or_singly(handle, monkeypatch):
    heard = []

    def take(group):
        heard.append([int(job.subject_id) for job, _ in group])
        return [Done()] * len(group)

    handle(lambda *turn: take([turn])[0], "shared", group_turn=take)
    handle(lambda *turn: take([turn])[0], "single")
    for number, kind in enumerate(["shared", "shared", "single", "shared", "shared", "shared"]):
        jobs.enqueue(kind, subject=Subject("thing", str(number)))
    came = [turns.Turn(job, Reply(None, Outcome(Verdict.OK))) for job in leases.claim(LANES[0], 9)]
    monkeypatch.setattr(threads.Threads, "jobs", property(lambda _: [t.job for t in came]))
    monkeypatch.setattr(
        threads.Threads, "collect", lambda *_: [(turn.job, came.pop(0)) for turn in came[:]]
    )
    drain.Drain(LANES).run()
    assert heard == [[0, 1], [2], [3, 4, 5]]
