import json
from datetime import UTC, datetime
from itertools import islice

import pytest

from orchestration.core.actors import Actor
from orchestration.core.inbox import incidents, services
from orchestration.core.models import Job, User
from orchestration.core.monitoring import watchdog
from orchestration.core.queue import leases
from orchestration.core.subjects import Decision
from orchestration.core.worker import turns
from tests.support.commands import answer, manage
from tests.support.definitions import source
from tests.support.talks import signed
from workflows import services as workflow_services
from workflows.checker import check
from workflows.language.schedules import Schedule
from workflows.models import Firing, Run, Trigger
from workflows.triggers import services as trigger_services

OUT = {"end": "succeeded", "output": "{{ run.scheduled_for }}"}


def publish(engine, *triggers, actor=None, **top):
    text = source(top={"triggers": list(triggers), **top}, out=OUT)
    workflow_services.publish(source=text, actor=actor or engine.actor)
    return trigger_services.current().last()


def firings():
    return list(Firing.objects.order_by("due_at").values_list("status", flat=True))


def test_a_schedule_fires_once_for_each_due_instant(engine):
    publish(engine, {"cron": "0 11 * * *", "timezone": "europe/paris", "input": {"n": 1}})
    engine.later("59m")
    assert not Run.objects.exists()
    for pause in ("1m", "1m", "1d"):
        engine.later(pause)
    assert [(run.output, run.input) for run in Run.objects.order_by("pk")] == [
        ("2030-03-04T10:00:00+00:00", {"n": 1}),
        ("2030-03-05T10:00:00+00:00", {"n": 1}),
    ]


@pytest.mark.field_fault(13)
def test_an_instant_that_has_fired_never_fires_again(engine):
    trigger = publish(engine, {"cron": "@hourly"})
    engine.later("1h")
    Trigger.objects.update(next_due=trigger.next_due)
    Job.objects.update(due_at=trigger.next_due)
    engine.work()
    assert Run.objects.count() == 1


@pytest.mark.field_fault(14)
def test_a_trigger_switched_off_under_a_worker_does_not_fire(engine, clock):
    trigger = publish(engine, {"cron": "@hourly"})
    clock.shift(3600)
    (job,) = leases.claim("orchestration", 1)
    trigger_services.switch(trigger_id=trigger.pk, on=False, actor=engine.actor)
    turns.take_alone(turns.Turn(job))
    publish(engine, {"cron": "@hourly"}, description="Publishing does not switch it on.")
    engine.later("90m")
    trigger_services.switch(trigger_id=trigger.pk, on=True, actor=engine.actor)
    engine.later("29m")
    assert not Run.objects.exists()
    engine.later("1m")
    assert firings() == ["fired"]


@pytest.mark.parametrize(("missed", "last"), [("once", "fired"), ("skip", "missed")])
@pytest.mark.field_fault(15)
def test_after_four_days_down_a_daily_job_runs_once_or_not_at_all(engine, missed, last):
    publish(engine, {"cron": "0 12 * * *", "missed": missed})
    engine.later("4d")
    assert firings() == [*["missed"] * 3, last] and Run.objects.count() == (last == "fired")
    engine.later("3h 1m")
    assert firings()[4:] == ["fired"]


def test_a_long_outage_of_a_frequent_schedule_is_still_one_run(engine):
    publish(engine, {"cron": "* * * * *"})
    engine.later("3d")
    assert (Firing.objects.count(), Run.objects.count()) == (3 * 24 * 60, 1)


@pytest.mark.parametrize(
    ("cron", "zone", "start", "expected"),
    [
        ("30 2 * * *", "Europe/Paris", "2030-03-29T12:00", ["30 01:30", "31 01:00", "01 00:30"]),
        ("30 2 * * *", "Europe/Paris", "2030-10-25T12:00", ["26 00:30", "27 00:30", "28 01:30"]),
        ("30 1 * * *", "America/New_York", "2030-11-02T12:00", ["03 05:30", "04 06:30"]),
        ("30 1 * * *", "America/New_York", "2030-11-03T06:10", ["04 06:30"]),
        ("0 7-21 * * *", "Europe/Paris", "2030-10-26T18:30", ["26 19:00", "27 06:00", "27 07:00"]),
        ("0 * * * *", "Europe/Paris", "2030-10-26T23:30", ["27 00:00", "27 01:00", "27 02:00"]),
    ],
)
@pytest.mark.field_fault(16)
def test_clock_changes_lose_and_double_nothing(cron, zone, start, expected):
    schedule, moment, due = (
        Schedule.of(cron, zone),
        datetime.fromisoformat(start).replace(tzinfo=UTC),
        [],
    )
    at_once = list(islice(schedule.after(moment), len(expected)))
    for _ in expected:  # as the scheduler asks: anew from each instant
        due.append(moment := next(schedule.after(moment)))
    assert [f"{each:%d %H:%M}" for each in due] == expected and at_once == due


def test_a_trigger_that_is_no_longer_published_stops(engine):
    publish(engine, {"cron": "@hourly"})
    publish(engine, {"cron": "@daily"})
    engine.later("3h")
    assert not Run.objects.exists() and Job.objects.count() == 1


def test_a_schedule_that_cannot_start_its_run_has_an_owner(engine, staff):
    trigger = publish(engine, {"cron": "@hourly"}, actor=Actor(staff("author"), "api"))
    User.objects.filter(username="author").update(is_active=False)
    for _ in range(2):
        engine.later("1h")
    incident = incidents.open_for(trigger.subject).get()
    assert firings() == ["refused"] * 2 and "deactivated" in incident.cause
    publish(engine, {"cron": "@hourly"})
    services.resolve_incident(incident_id=incident.pk, decision=Decision("retry", engine.actor))
    assert firings() == ["refused", "fired"]


def test_a_lost_timer_is_a_stall(engine):
    trigger = publish(engine, {"cron": "@hourly"})
    Job.objects.all().delete()
    watchdog.patrol()
    stall = incidents.open_for(trigger.subject).get()
    services.resolve_incident(incident_id=stall.pk, decision=Decision("requeue", engine.actor))
    engine.later("1h")
    assert firings() == ["fired"]
    assert answer("why", "trigger", trigger.pk)["disposition"] == "waiting"


@pytest.fixture
def deliver(engine, client):
    publish(engine, {"webhook": "paid"}, input={"required": ["id"]})
    ours = manage("trigger", "secret", "paid")[1].strip()

    def deliver(data, event_id=None, secret=ours):
        text = json.dumps(data)
        headers = signed(secret, text, event_id)
        return client.post("/api/v1/hooks/paid/", text, "application/json", headers=headers)

    return deliver


@pytest.mark.field_fault(17)
def test_one_webhook_delivered_three_times_is_one_run(deliver):
    answers = [deliver({"id": 7}, "same") for _ in range(2)]
    manage("trigger", "off", "paid")
    answers.append(deliver({"id": 7}, "same"))
    run = Run.objects.get()
    assert [(each.status_code, each.json()) for each in answers] == [(201, {"id": run.pk})] * 3
    assert (run.input, deliver({"id": 8}).json()["code"]) == ({"id": 7}, "switched_off")


def test_a_refused_delivery_starts_nothing_and_can_be_sent_again(deliver):
    assert deliver({"id": 7}, secret="whsec_d3Jvbmc=").status_code == 401
    assert [deliver(data, "a").status_code for data in ({}, [1], {"id": 1})] == [422, 422, 201]
    assert Run.objects.count() == 1


def test_a_webhook_whose_publisher_has_left_tells_its_owner(deliver):
    User.objects.filter(username="admin").update(is_active=False)
    assert deliver({"id": 7}).json()["code"] == "cannot_start"
    assert incidents.all_open().get().team.slug == "ops"


def test_two_workflows_cannot_share_a_webhook(engine, deliver):
    with pytest.raises(workflow_services.Unsound, match="1 error"):
        engine.publish("other", top={"triggers": {"webhook": "paid"}}, out=OUT)


def test_triggers_over_rest_and_in_the_console(engine, api, api_as, staff, console):
    hook = publish(engine, {"cron": "@hourly"}, {"webhook": "paid"})
    engine.later("1h")
    cron, listed = reversed(api.get("/api/v1/triggers/?workflow=flow").json()["results"])
    assert listed["url"].endswith("/api/v1/hooks/paid/")
    assert api.get(f"/api/v1/triggers/{cron['id']}/firings/").json()["results"][0]["run"]
    assert api_as(staff("operator")).post(f"/api/v1/triggers/{hook.pk}/secret/").status_code == 403
    assert [api.post(f"/api/v1/triggers/{hook.pk}/off/").status_code for _ in "ab"] == [200, 409]
    assert "no secret yet" in console.get(hook.workflow.get_absolute_url()).text
    assert "whsec_" in console.post(f"/admin/workflows/workflow/triggers/{hook.pk}/secret/").text


def test_an_edited_schedule_keeps_its_switch_and_history(engine):
    hourly = publish(engine, {"cron": "0 9 * * *"}, {"cron": "30 * * * *"})
    engine.later("1h")
    manage("trigger", "off", hourly.pk)
    for zone in ("Asia/Seoul", "UTC"):
        publish(engine, {"cron": "30 * * * *", "timezone": zone}, {"cron": "0 10 * * *"})
        hourly.refresh_from_db()
        assert (hourly.name, hourly.enabled) == (f"30 * * * * ({zone})", False)
    assert (hourly.firings.count(), Trigger.objects.filter(enabled=True).count()) == (1, 1)


def test_an_edit_can_take_the_time_of_a_schedule_that_was_retired(engine):
    publish(engine, {"cron": "0 9 * * *"}, {"cron": "0 10 * * *"})
    later = publish(engine, {"cron": "0 10 * * *"})
    assert publish(engine, {"cron": "0 9 * * *"}) == later


@pytest.mark.parametrize(
    ("cron", "count"), [("0 9 1-7 * 1", 1), ("0 9 * * 1#1", 0), ("0 0 9 1 * *", 0)]
)
def test_a_schedule_that_names_both_kinds_of_day_gets_a_warning(cron, count):
    report = check(source(top={"triggers": [{"cron": cron}]}, out=OUT))
    assert [each.code for each in report.findings].count("either-day") == count
