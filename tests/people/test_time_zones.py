from datetime import UTC, datetime

import pytest

from orchestration.core.actors import Actor
from orchestration.core.models import User
from tests.support.asking import Asker
from tests.support.definitions import approve, ask


def test_the_browsers_zone_is_taken_once_and_every_time_is_shown_in_it(engine, console, api):
    run = engine.run(decide=approve())
    for zone in ("../../etc/passwd", "Asia/Seoul", "Europe/Paris"):
        console.cookies["opsconsole_zone"] = zone
        console.get("/admin/")
    assert User.objects.get(username="admin").time_zone == "Asia/Seoul"
    for url in (run.get_absolute_url(), "/admin/", "/admin/core/auditentry/", "/admin/core/job/"):
        page = console.get(url).text
        assert "KST" in page and " UTC" not in page, url
    assert "2030-03-05 18:00 KST, and then" in console.get(run.get_absolute_url()).text
    assert api.get(f"/api/v1/runs/{run.pk}/").data["started_at"] == "2030-03-04T09:00:00Z"

    assert "valid choice" in console.post("/admin/you/zone/", {"time_zone": "Mars/Base"}).text
    console.post("/admin/you/zone/", {"time_zone": "America/New_York"})
    assert "04:00:00 EST" in console.get(run.get_absolute_url()).text


def test_a_workflows_own_text_is_not_rewritten(engine, console):
    User.objects.update(time_zone="Asia/Seoul")
    version = engine.publish(stop=ask("By 2030-03-04 09:00 UTC")).version
    assert "By 2030-03-04 09:00 UTC" in console.get(version.workflow.get_absolute_url()).text


@pytest.mark.django_db(transaction=True)  # a tool reads in a thread
def test_today_in_a_question_is_the_askers(engine, partner):
    engine.run(stop=ask())  # at 18:00 in Seoul
    engine.clock.move_to(datetime(2030, 3, 4, 16, tzinfo=UTC))
    asker, question = Asker(engine, partner), "How many runs were started today?"
    assert asker.ask(question).steps[0].result["value"] == 1
    User.objects.update(time_zone="Asia/Seoul")
    plan = asker.ask(question, Actor(User.objects.get(username="admin"), "api"))
    assert plan.steps[0].result["value"] == 0 and "2030-03-05 Asia/Seoul" in plan.answer
    assert "2030-03-04 18:00 KST" in asker.ask("List the runs started yesterday", plan.actor).answer
