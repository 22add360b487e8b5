import os

import psycopg
import pytest

from tests.support.definitions import body, child, for_each, post, source
from tests.support.pgbouncer import PgBouncer

pytestmark = pytest.mark.postgresql


def test_it_all_works_in_transaction_mode_and_leaves_no_setting_behind(site, partner):
    with PgBouncer(os.environ["TEST_DATABASE_URL"]) as pooler:
        url = site.environment["DATABASE_URL"] = pooler.url_for(site.environment["DATABASE_URL"])
        site.up()
        site.set_up(partner)
        site.post("workflows/", source=source("item", pay=post("/pay", {"n": "{{ input.n }}"})))
        each = for_each(body(run=child("item", {"n": "{{ item }}"})), next="nap")
        site.post("workflows/", source=source(each=each, nap={"wait": "1s", "next": "done"}))
        for run in [site.start(items=list(range(n, n + 10))) for n in range(0, 50, 10)]:
            site.reaches(run, "succeeded")
        assert sorted(request.json["n"] for request in partner.requests) == list(range(50))
        assert "ok   storage" in site.manage("doctor", check=False).stdout
        site.manage("backup", "nightly.zip")

        # Open transactions hold a session each, so these see every one that the workers used.
        others = [psycopg.connect(url) for _ in range(12)]
        left = "SELECT name FROM pg_settings WHERE source = 'session' AND name LIKE '%timeout'"
        assert [row for other in others for row in other.execute(left)] == []
        for other in others:
            other.close()
        assert "Traceback" not in site.log
        site.kill()
        pooled = (
            "from django.db import connection; User.objects.count(); print(connection.is_pooled)"
        )
        assert site.manage("shell", "-v0", "-c", pooled).stdout.strip() == "True"
