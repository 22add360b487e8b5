"""The database's disk fills, on a real file system, and then has room again."""

import os
from contextlib import ExitStack

import pytest

from tests.support.definitions import post, source
from tests.support.postgres import Postgres
from tests.support.site import Site, until
from tests.support.small_disk import SmallDisk

RUNS = 30


@pytest.fixture
def disk():
    with SmallDisk(200) as disk:
        yield disk


@pytest.fixture
def site(tmp_path, disk, migrated):
    with ExitStack() as running:
        if os.environ.get("TEST_DATABASE_URL"):
            postgres = running.enter_context(Postgres(tables_in=disk.folder))
            where = {"server": postgres.url, "tablespace": postgres.TABLESPACE}
        else:
            where = {"OPSCONSOLE_HOME": f"{disk.folder}/home", "like": migrated}
        yield running.enter_context(Site(tmp_path, OPSCONSOLE_LEASE="3", **where))


def test_it_is_told_and_no_answer_is_lost_and_work_resumes_unaided(site, disk, partner):
    def answer(request):
        partner.release.wait(60)
        return 201, {"receipt": os.urandom(10_000).hex()}

    def alerts():
        return [request.json["title"] for request in partner.sent("/alerts")]

    site.up()
    site.set_up(partner)
    site.manage("shell", "-c", ADD_ROUTE.replace("PORT", str(partner.port)))
    partner.script("/pay", answer)
    steps = {"pay": post("/pay", timeout="2m", next="ship"), "ship": post("/ship")}
    site.post("workflows/", source=source(**steps))
    runs = [site.start() for _ in range(RUNS)]
    until(lambda: len(partner.sent("/pay")) == RUNS)

    disk.fill()
    partner.release.set()
    until(lambda: site.http.get("/readyz").status_code == 503)
    assert site.http.get("/readyz").json()["code"] == "no_writes"
    assert "FIX  storage" in site.manage("doctor", check=False).stdout
    large = {"workflow": "flow", "input": {"text": os.urandom(400_000).hex()}}
    refused = site.http.post("/api/v1/runs/", json=large)
    assert (refused.status_code, refused.json()["code"]) == (503, "no_writes")
    assert until(alerts) == ["Urgent. opsconsole cannot write to its database"]  # leases later

    disk.make_room()
    for run in runs:
        assert len(site.reaches(run, "succeeded")["steps"]["pay"]["body"]["receipt"]) == 20_000
    assert (len(partner.sent("/pay")), len(partner.sent("/ship"))) == (RUNS, RUNS)
    assert site.get("incidents/")["results"] == []
    until(lambda: alerts()[1:] == ["The database takes writes again"])
    until(site.workers)


ADD_ROUTE = """
from orchestration.core.actors import ENGINE
from orchestration.core.inbox.delivery import add_route
from orchestration.core.people.teams import administrators
add_route(team=administrators(), url="json://127.0.0.1:PORT/alerts", actor=ENGINE)
"""
