import pytest

from tests.support.postgres import Postgres
from tests.support.site import Site

# The rival would give up before the 60 s for which other sessions may idle in a transaction.
FREEZE = """
import os, psycopg
from django.db import connection
from orchestration.core.db.lock_timeouts import short_lock_waits

rival = psycopg.connect(os.environ["DATABASE_URL"], autocommit=True, options="-c lock_timeout=40s")
for key, unread in enumerate([b"", b"SELECT repeat('x', 30000000)"]):
    with short_lock_waits():
        connection.cursor().execute(f"BEGIN; SELECT pg_advisory_xact_lock({key})")
        if unread:
            connection.connection.pgconn.send_query(unread)
        rival.execute(f"SELECT pg_advisory_xact_lock({key})")
        print("freed")
        connection.close()
"""


@pytest.mark.postgresql
def test_a_frozen_workers_locks_go_with_its_lease(tmp_path):
    with Postgres() as postgres, Site(tmp_path, server=postgres.url, OPSCONSOLE_LEASE="2") as site:
        assert site.manage("shell", "-v0", "-c", FREEZE).stdout.split() == ["freed", "freed"]
