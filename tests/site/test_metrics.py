import re
from datetime import timedelta

import pytest
from django.db import connection as database
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from opsconsole.monitoring import health
from orchestration.core.models import Alert, Connection, Effect, Job
from orchestration.core.outbound import pauses
from orchestration.core.queue import heartbeat
from tests.support.definitions import ask
from tests.support.site import ROOT
from workflows.conversations.models import Conversation, Router
from workflows.planner.models import Plan

SCRAPER = {"Accept": "text/plain;version=0.0.4"}


def scrape(client):
    response = client.get("/metrics", headers=SCRAPER)
    assert response["Content-Type"].startswith("text/plain; version=0.0.4")
    return {
        " ".join([sample.name.removeprefix("opsconsole_"), *sample.labels.values()]): sample.value
        for family in text_string_to_metric_families(response.text)
        for sample in family.samples
    }


def raised(client):
    return {name: value for name, value in scrape(client).items() if value}


def test_staff_may_scrape_with_a_token_or_a_session(client, api_as, staff):
    refused = client.get("/metrics", headers=SCRAPER)
    assert (refused.status_code, refused["WWW-Authenticate"]) == (401, "Bearer")
    assert "viewer" in api_as(staff("integration")).get("/metrics").json()["detail"]
    client.force_login(staff("viewer"))
    assert scrape(client) == scrape(api_as(staff("viewer")))


def test_an_idle_site_reports_zeros_and_the_manual_names_every_gauge(api):
    gauges = scrape(api)
    assert set(gauges.values()) == {0}
    assert {"jobs_due ai", "paused all", "unfinished order failed"} <= set(gauges)
    manual = (ROOT / "docs/monitoring.md").read_text()
    named = set(re.findall(r"\bopsconsole_(\w+)", manual))
    assert named == {name.split()[0] for name in gauges}


def test_workers_and_backlog(db, clock, api_as, staff):
    heartbeat.beat("one", ["orders", "ai"])
    heartbeat.beat("two", ["ai"])
    heartbeat.beat("old", ["ai"], "The database is newer.")
    for number, seconds in enumerate([-90, -5, 60]):
        due_at = timezone.now() + timedelta(seconds=seconds)
        Job.objects.create(subject_id=number, lane="orders", due_at=due_at)
    assert raised(api_as(staff("viewer"))) == {
        "workers": 2,
        "workers_refusing": 1,
        "lane_workers orders": 1,
        "lane_workers ai": 2,
        "jobs_due orders": 2,
        "oldest_due_job_seconds orders": 90,
    }


def test_an_incident_stays_overdue_after_it_has_climbed(engine, api):
    engine.run(set={"set": {"x": 1}, "next": "done"})
    engine.run(wait={"wait": "1d", "next": "done"})
    engine.run(ask=ask())
    before = raised(api)
    assert before == {
        "unfinished run waiting": 1,
        "unfinished run blocked": 1,
        "incidents_open blocked": 1,
    }
    engine.later("5h")
    assert raised(api) == before | {"incidents_overdue blocked": 1}


def test_conversations_and_plans(api_as, admin, ops):
    router = Router.objects.create(name="help", owner=ops)
    for key, lapses_at in [("open", timezone.now()), ("held", timezone.now()), ("over", None)]:
        Conversation.objects.create(
            key=key, router=router, lapses_at=lapses_at, taken_over=key != "open"
        )
    Plan.objects.create(team=ops)
    Plan.objects.create(team=ops, stage="asking")
    Plan.objects.create(team=ops, stage="over", outcome="failed", finished_at=timezone.now())
    assert raised(api_as(admin.user)) == {
        "unfinished conversation open": 1,
        "unfinished conversation taken_over": 1,
        "unfinished plan running": 1,
        "unfinished plan blocked": 1,
    }


def test_outbound_trouble(engine, api, ops):
    for state in ("unknown", "applied", "sending"):
        Effect.objects.create(connection="partner", key=state, state=state)
    Connection.objects.update(opened_at=timezone.now())
    pauses.pause(scope="connection:partner", reason="", actor=engine.actor)
    Alert.objects.create(topic="any", team=ops, status="failed")
    assert raised(api) == {
        "writes_in_doubt": 1,
        "breaker_open partner": 1,
        "paused connection:partner": 1,
        "alerts_failed": 1,
    }


@pytest.mark.parametrize("runs", [0, 5])
def test_a_scrape_makes_a_fixed_number_of_queries(engine, django_assert_num_queries, runs):
    for number in range(runs):
        engine.run(**{f"ask{number}": ask(f"Cause {number}")})
    with django_assert_num_queries(13):
        list(health.Gauges().collect())


def test_no_table_that_grows_is_read_whole(db):
    with CaptureQueriesContext(database) as seen:
        list(health.Gauges().collect())
    with database.cursor() as cursor:
        if database.vendor == "postgresql":
            cursor.execute("SET LOCAL enable_seqscan = off")
        plans = []
        for query in seen:
            cursor.execute(f"{database.ops.explain_query_prefix()} {query['sql']}")
            plans += [row[-1] for row in cursor.fetchall()]
    whole = re.findall(r"(?:Seq Scan on (\w+)|^SCAN (\w+)$)", "\n".join(plans), re.MULTILINE)
    small = {"core_heartbeat", "core_connection", "core_hold", "core_job"}
    assert {"".join(names) for names in whole} <= small
