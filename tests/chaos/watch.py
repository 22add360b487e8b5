"""Sees from the database which process holds which job, and when a job moves again."""

import os
import sqlite3
import time
from contextlib import suppress

import psycopg

# A job's row does not name its holder, so a trigger notes which session made each claim.
_NOTE_CLAIMS = """
    CREATE TABLE chaos_claim (fence uuid PRIMARY KEY USING INDEX TABLESPACE pg_default,
        session text, at float8) TABLESPACE pg_default;
    CREATE FUNCTION chaos_note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO chaos_claim VALUES
        (NEW.fence, current_setting('application_name'), extract(epoch FROM clock_timestamp()))
        ON CONFLICT DO NOTHING;
        RETURN NULL;
    END $$;
    CREATE TRIGGER chaos_note AFTER UPDATE OF fence ON core_job
    FOR EACH ROW WHEN (NEW.fence IS NOT NULL) EXECUTE FUNCTION chaos_note();
"""
_SESSIONS = """
    SELECT application_name,
        CASE WHEN state = 'idle in transaction' AND backend_xid IS NOT NULL THEN 'locking'
             WHEN state = 'active' AND wait_event_type IN ('Lock', 'Client') THEN 'waiting'
             ELSE state END
    FROM pg_stat_activity WHERE application_name LIKE 'opsconsole drain %'
"""


def _pid(session):
    """A drain names its session after its process."""
    return int(session.rpartition(" ")[2])


class Watch:
    """For PostgreSQL, which it reaches directly."""

    _EPOCH = "extract(epoch FROM {})"

    def __init__(self, address, lease):
        self._address, self._lease = address, lease
        self._connection = self._connect()
        self._note_claims()

    def _connect(self):
        return psycopg.connect(self._address, autocommit=True, prepare_threshold=None)

    def _note_claims(self):
        self._connection.execute(_NOTE_CLAIMS)

    def reconnect(self):
        self.close()
        self._connection = self._connect()

    def close(self):
        self._connection.close()

    def _rows(self, query):
        return self._connection.execute(query).fetchall()

    def holders(self):
        """The ids of leased jobs, by the process that claimed them."""
        held = {}
        query = "SELECT session, id FROM core_job JOIN chaos_claim USING (fence)"
        for session, job in self._rows(query):
            held.setdefault(_pid(session), []).append(job)
        return held

    def drains(self):
        """By process: `locking` if it is between statements with rows locked, or else its state."""
        # Behind PgBouncer, a drain has a session only during a transaction.
        seen = {_pid(session): state for session, state in self._rows(_SESSIONS)}
        return dict.fromkeys(self.holders(), "idle") | seen

    def unmoved(self, jobs, since):
        """Being claimed is not enough: an orphan counts a crash until a turn of it commits."""
        query = f"""
            SELECT id FROM core_job WHERE id IN ({", ".join(map(str, [0, *jobs]))})
            AND fence IS NOT NULL
            AND (crashes > 0 OR {self._EPOCH.format("lease_until")} <= {since + self._lease})
        """
        return [job for (job,) in self._rows(query)]

    def claimants(self, since):
        query = f"SELECT DISTINCT session FROM chaos_claim WHERE at > {since}"
        return {_pid(session) for (session,) in self._rows(query)}

    def live_clusters(self):
        is_fresh = f"{self._EPOCH.format('seen_at')} > {time.time() - 15}"
        names = self._rows(f"SELECT name FROM core_heartbeat WHERE {is_fresh}")
        return {int(name.rpartition(":")[2]) for (name,) in names}

    def runs_started(self):
        number = "CAST(input ->> 'number' AS integer)"
        query = f"SELECT {number} FROM workflows_run WHERE {number} >= 0 ORDER BY id DESC LIMIT 1"
        return next((latest + 1 for (latest,) in self._rows(query)), 0)

    def count_runs(self, workflow, *statuses):
        query = f"""
            SELECT COUNT(*) FROM workflows_run WHERE status IN ('{"', '".join(statuses)}')
            AND version_id = (SELECT current_id FROM workflows_workflow WHERE name = '{workflow}')
        """
        return self._rows(query)[0][0]

    def takes_writes(self):
        """Whether a megabyte more would fit."""
        with suppress(psycopg.Error, sqlite3.Error):
            self._connection.execute(
                f"CREATE TABLE chaos_room AS SELECT '{os.urandom(2**19).hex()}'"
            )
            self._connection.execute("DROP TABLE chaos_room")
            return True
        return False


class SQLiteWatch(Watch):
    """tests/chaos/app notes the claims, since a trigger of SQLite's cannot name its process."""

    _EPOCH = "(julianday({}) - 2440587.5) * 86400"

    def _connect(self):
        return sqlite3.connect(self._address, isolation_level=None, timeout=1)

    def _note_claims(self):
        self._connection.execute("CREATE TABLE chaos_claim (fence text PRIMARY KEY, session, at)")

    def drains(self):
        """There is one lock, so all are `locking` while any is."""
        try:
            self._connection.executescript("BEGIN IMMEDIATE; ROLLBACK")
        except sqlite3.OperationalError:
            return dict.fromkeys(self.holders(), "locking")
        return dict.fromkeys(self.holders(), "idle")

    def takes_writes(self):
        free = os.statvfs(self._address)
        return free.f_bavail * free.f_frsize > 2**20
