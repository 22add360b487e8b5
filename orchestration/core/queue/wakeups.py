"""Tells a waiting cluster that a job is due: by NOTIFY on PostgreSQL, and a named pipe on SQLite.

A wake-up that is lost costs only the wait for the cluster's next look.
"""

import os
import select
import time
from contextlib import suppress
from typing import Any

from django.db import connection, transaction

from orchestration.core.db import sessions, sql

CHANNEL = "opsconsole_jobs"
# Behind a pooler no session is ours to listen on, so the cluster looks this often.
POOLED_POLL_SECONDS = 0.1


def announce() -> None:
    """It is heard once the caller's transaction commits."""
    if connection.vendor == "postgresql":
        sql.run(f"NOTIFY {CHANNEL}")
    else:
        transaction.on_commit(_write_to_pipe)


def _pipe_path() -> str:
    return f"{connection.settings_dict['NAME']}-wake"


def _write_to_pipe() -> None:
    with suppress(OSError):  # no cluster is reading, or the pipe is full of wake-ups
        pipe = os.open(_pipe_path(), os.O_WRONLY | os.O_NONBLOCK)
        try:
            os.write(pipe, b".")
        finally:
            os.close(pipe)


class Listener:
    _session: Any = None
    _pipe: int | None = None

    def wait(self, seconds: float) -> None:
        """Returns after that long, or sooner if a job has been announced since the last call."""
        if connection.vendor != "postgresql":
            self._wait_on_pipe(seconds)
            return
        connection.ensure_connection()
        if sessions.is_pooled(connection):
            time.sleep(min(seconds, POOLED_POLL_SECONDS))
            return
        if self._session is not connection.connection:
            # Waiting longer, behind a migration, its process would be taken for hung.
            connection.connection.execute(f"SET lock_timeout = '3s'; LISTEN {CHANNEL}")
            self._session = connection.connection
        for _ in self._session.notifies(timeout=seconds, stop_after=1):
            pass

    def _wait_on_pipe(self, seconds: float) -> None:
        if self._pipe is None:
            with suppress(OSError):  # it is there already, or this file system has none
                os.mkfifo(_pipe_path(), 0o600)
            with suppress(OSError):  # as a writer too, or it would read as ended between writers
                self._pipe = os.open(_pipe_path(), os.O_RDWR | os.O_NONBLOCK)
        for pipe in select.select([] if self._pipe is None else [self._pipe], [], [], seconds)[0]:
            with suppress(BlockingIOError):  # another cluster was quicker
                os.read(pipe, 65536)
