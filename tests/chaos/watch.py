"""Sees from the database which process holds which job, and when a job moves again."""

import psycopg

# A job's row does not name its holder, so a trigger notes which session made each claim.
_NOTE_CLAIMS = """
    CREATE TABLE chaos_claim (fence uuid PRIMARY KEY, session text, at timestamptz);
    CREATE FUNCTION chaos_note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO chaos_claim
        VALUES (NEW.fence, current_setting('application_name'), clock_timestamp())
        ON CONFLICT DO NOTHING;
        RETURN NULL;
    END $$;
    CREATE TRIGGER chaos_note AFTER UPDATE OF fence ON core_job
    FOR EACH ROW WHEN (NEW.fence IS NOT NULL) EXECUTE FUNCTION chaos_note();
"""


def _pid(session):
    """A drain names its session after its process."""
    return int(session.rpartition(" ")[2])


class Watch:
    def __init__(self, url, lease):
        self._url, self._lease = url, lease
        self._connection = psycopg.connect(url, autocommit=True)
        self._connection.execute(_NOTE_CLAIMS)

    def reconnect(self):
        self.close()
        self._connection = psycopg.connect(self._url, autocommit=True)

    def close(self):
        self._connection.close()

    def _rows(self, query, *values):
        return self._connection.execute(query, values or None).fetchall()

    def holders(self):
        """The ids of leased jobs, by the process that claimed them."""
        held = {}
        query = "SELECT session, id FROM core_job JOIN chaos_claim USING (fence)"
        for session, job in self._rows(query):
            held.setdefault(_pid(session), []).append(job)
        return held

    def drains(self):
        """By process: `locking` if it is between statements with rows locked, or else its state."""
        query = """
            SELECT application_name,
                CASE WHEN state = 'idle in transaction' AND backend_xid IS NOT NULL THEN 'locking'
                     WHEN state = 'active' AND wait_event_type IN ('Lock', 'Client') THEN 'waiting'
                     ELSE state END
            FROM pg_stat_activity WHERE application_name LIKE 'opsconsole drain %'
        """
        return {_pid(session): state for session, state in self._rows(query)}

    def unmoved(self, jobs, since):
        """Being claimed is not enough: an orphan counts a crash until a turn of it commits."""
        query = """
            SELECT id FROM core_job WHERE id = ANY(%s) AND fence IS NOT NULL
            AND (crashes > 0 OR lease_until <= to_timestamp(%s))
        """
        return [job for (job,) in self._rows(query, jobs, since + self._lease)]

    def claimants(self, since):
        query = "SELECT DISTINCT session FROM chaos_claim WHERE at > to_timestamp(%s)"
        return {_pid(session) for (session,) in self._rows(query, since)}

    def live_clusters(self):
        query = "SELECT name FROM core_heartbeat WHERE seen_at > now() - interval '15 s'"
        return {int(name.rpartition(":")[2]) for (name,) in self._rows(query)}

    def runs_started(self):
        latest = self._rows("SELECT input -> 'number' FROM workflows_run ORDER BY id DESC LIMIT 1")
        return latest[0][0] + 1 if latest else 0
