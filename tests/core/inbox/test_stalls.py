"""Work that cannot be moved gets an owner, however broken its own code is."""

from datetime import timedelta

import pytest
from django.db import OperationalError
from django.utils import timezone

from opsconsole.monitoring import diagnosis
from orchestration.core import subjects
from orchestration.core.errors import Refused
from orchestration.core.inbox import incidents, services, stalls
from orchestration.core.models import Alert, Incident, Job, Subject
from orchestration.core.monitoring import watchdog
from orchestration.core.queue import handlers, jobs, leases
from orchestration.core.queue.handlers import Again, Done, Handler, Later
from orchestration.core.subjects import Decision
from orchestration.core.worker import turns
from orchestration.core.worker.drain import Drain
from tests.orders.conftest import desk  # noqa: F401
from tests.support.definitions import ask, body, for_each
from workflows.engine.pure import machine
from workflows.engine.runtime import batch

SET = {"set": {"a": 1}, "next": "done"}
NAP = {"wait": "1h", "next": "done"}
HOOKS = ["lock", "url", "whereabouts", "adrift", "why", "resolutions", "resolve", "mark_stalled"]
HOOKS += ["barred", "panel", "editable"]


def fail(*args, **more):
    raise ZeroDivisionError("broken")


def replace_turn(patch, kind, turn, **more):
    patch.setitem(handlers.HANDLERS, kind, Handler(kind, "orchestration", turn, **more))


def break_kind(patch, name, hooks=HOOKS):
    for hook in hooks:
        patch.setattr(subjects.kind_named(name), hook, fail)


def resolve(engine, action):
    decision = Decision(action, engine.actor)
    services.resolve_incident(incident_id=incidents.all_open().get().pk, decision=decision)
    engine.work()


@pytest.mark.parametrize("hooks", [["lock"], ["whereabouts"], ["mark_stalled"], HOOKS])
def test_a_stall_that_cannot_be_opened_goes_to_the_administrators(
    engine, console, api, alerts_sent, monkeypatch, hooks
):
    engine.publish(first=SET)
    run = engine.start()
    with monkeypatch.context() as patch:
        replace_turn(patch, batch.ADVANCE, fail)
        break_kind(patch, "run", hooks)
        engine.work()
        incident = engine.incident(run)
        assert (incident.kind, incident.assignee.username) == ("stall", "admin")
        assert "ZeroDivisionError" in alerts_sent("administrators")[0]["message"]
        assert not Job.objects.filter(kind=batch.ADVANCE).exists()
        assert "Requeue" in console.get(incident.get_absolute_url()).text
        assert console.get("/admin/core/incident/").status_code == 200
        assert api.get("/api/v1/incidents/").json()["results"][0]["actions"][0] == "requeue"

        resolve(engine, "requeue")
        assert engine.incident(run) != incident
    assert engine.why(run).disposition == "blocked"
    assert "Requeue" in console.get(run.get_absolute_url()).text
    with pytest.raises(Refused, match="nothing to move it on"):
        resolve(engine, "abandon")
    resolve(engine, "requeue")
    assert engine.status(run) == "succeeded"


def test_requeueing_brings_back_every_job_that_broke(engine, desk, console, monkeypatch):  # noqa: F811
    order = desk.in_state("approved", "buy")
    its_jobs = Job.objects.filter(**order.subject.columns)
    with monkeypatch.context() as patch:
        for job in its_jobs:
            replace_turn(patch, job.kind, fail)
        break_kind(patch, "order")
        its_jobs.update(due_at=timezone.now())
        engine.work()
    assert not its_jobs.exists()
    assert "Requeue" in console.get(subjects.kind_named("order").url(str(order))).text
    resolve(engine, "requeue")
    assert its_jobs.count() == 2
    engine.later("60s")
    assert desk.fresh(order).status == "executed"


@pytest.mark.parametrize("lost", [True, False], ids=["adrift", "overdue"])
def test_the_watchdog_has_the_same_last_resort(engine, monkeypatch, lost):
    run = engine.run(nap=NAP)
    if lost:
        Job.objects.filter(kind=batch.ADVANCE).delete()
    engine.clock.shift(timedelta(hours=2))
    with monkeypatch.context() as patch:
        break_kind(patch, "run", ["whereabouts"])
        watchdog.patrol()
        watchdog.patrol()
    assert engine.incident(run).team.slug == "administrators"
    resolve(engine, "requeue")
    assert engine.status(run) == "succeeded"


@pytest.mark.parametrize("action", ["requeue", "abandon"])
def test_a_job_of_an_app_that_is_gone_waits_in_the_inbox(engine, console, monkeypatch, action):
    taken = []
    with monkeypatch.context() as patch:
        replace_turn(patch, "plugin", fail)
        jobs.enqueue("plugin", subject=Subject("thing", "1"))
    engine.work()
    assert "No installed app" in console.get(Incident.objects.get().get_absolute_url()).text
    with pytest.raises(Refused, match="No installed app"):
        resolve(engine, "requeue")
    replace_turn(monkeypatch, "plugin", lambda job, reply: taken.append(job) or Done())
    resolve(engine, action)
    assert (len(taken), Job.objects.count()) == (action == "requeue", 0)


def test_a_held_lock_is_no_reason_for_the_last_resort(engine, monkeypatch):
    def locked(*args):
        raise OperationalError("database is locked")

    engine.publish(first=SET)
    run = engine.start()
    with monkeypatch.context() as patch:
        replace_turn(patch, batch.ADVANCE, fail)
        patch.setattr(subjects.kind_named("run"), "lock", locked)
        engine.work()
    engine.expire_leases()
    engine.work()
    assert (engine.status(run), Incident.objects.count()) == ("succeeded", 0)


def test_an_incident_never_begets_an_incident(engine, monkeypatch):
    engine.run(ask=ask())
    replace_turn(monkeypatch, incidents.CLIMB, fail, give_up=fail)
    engine.later("4h")
    assert Incident.objects.count() == 1


@pytest.mark.parametrize(
    "answer", [Again, lambda: Later(timezone.now())], ids=["again", "a time that has come"]
)
def test_a_job_that_goes_round_for_ever_stalls_even_across_workers(engine, monkeypatch, answer):
    taken = []

    def turn(job, reply):
        taken.append(job)
        assert len(taken) < 100
        return answer()

    engine.publish(first=SET)
    run = engine.start()
    with monkeypatch.context() as patch:
        patch.setattr(turns, "MOST_REPEATS", 20, raising=False)
        replace_turn(patch, batch.ADVANCE, turn)
        for _ in range(10):
            Drain(["orchestration"], iter([True] * 3 + [False] * 3).__next__).run()
    assert len(taken) == 20 and "20 turns in a row" in engine.incident(run).cause
    engine.resolve(run, "requeue")
    assert engine.status(run) == "succeeded"


def test_runs_that_go_round_together_stall_too(engine, monkeypatch):
    engine.publish(first=SET)
    started = [engine.start(), engine.start()]
    monkeypatch.setattr(turns, "MOST_REPEATS", 5, raising=False)
    monkeypatch.setattr(machine, "MOVES_PER_TURN", 0)
    Drain(["orchestration"], iter([True] * 20 + [False] * 3).__next__).run()
    assert [engine.kinds(run) for run in started] == [["stall"]] * 2


@pytest.mark.parametrize("count", [1, 2])
def test_long_work_that_gets_somewhere_is_not_stalled(engine, monkeypatch, count):
    monkeypatch.setattr(turns, "MOST_REPEATS", 3, raising=False)
    monkeypatch.setattr(machine, "MOVES_PER_TURN", 4)
    limit = {"visits": 12, "within": "1d", "then": "each"}
    engine.publish(
        loop={"set": {"a": 1}, "next": "loop", "limit": limit},
        each=for_each(body(mark=SET), concurrency=2, next="tell"),
        tell={
            "call": "notify",
            "with": {"team": "ops", "message": "Hello"},
            "next": "tell",
            "limit": limit | {"then": "done"},
        },
    )
    started = [engine.start(items=list(range(12))) for _ in range(count)]
    engine.work()
    assert {engine.status(run) for run in started} == {"succeeded"}


def test_a_wait_starts_the_count_of_turns_anew(engine, monkeypatch):
    answers = iter([Again(), Again(), Later(timezone.now() + timedelta(hours=1))] * 2 + [Done()])
    monkeypatch.setattr(turns, "MOST_REPEATS", 4, raising=False)
    replace_turn(monkeypatch, "test", lambda job, reply: next(answers))
    jobs.enqueue("test", subject=Subject("thing", "1"))
    engine.work()
    engine.later("1h")
    assert (list(answers), Incident.objects.count()) == ([], 0)


def test_one_part_of_the_patrol_that_fails_hides_no_other(engine, partner, settings, monkeypatch):
    settings.OPSCONSOLE_PING_URL = f"{partner.url}/ping"
    engine.run(ask=ask())
    Job.objects.filter(kind=incidents.CLIMB).delete()
    monkeypatch.setattr(leases, "overdue", fail)
    watchdog.patrol()
    assert Job.objects.filter(kind=incidents.CLIMB).exists() and not partner.sent("/ping")
    assert Alert.objects.filter(title__contains="overdue jobs").exists()


def test_an_overdue_stall_of_an_app_that_is_gone_does_not_end_the_patrol(engine):
    engine.run(ask=ask())
    stall = Incident.objects.values().get() | {"id": None, "code": stalls.OVERDUE}
    Incident.objects.create(**stall | {"subject_type": "thing"})
    Job.objects.filter(kind=incidents.CLIMB).delete()
    watchdog.patrol()
    assert Job.objects.filter(kind=incidents.CLIMB).count() == 2


def test_doctor_names_a_kind_that_cannot_be_searched(engine, monkeypatch):
    with monkeypatch.context() as patch:
        break_kind(patch, "order", ["adrift"])
        (promise,) = [each for each in diagnosis.examine() if each.check == "promise"]
    assert "order work" in promise.problems[0]
