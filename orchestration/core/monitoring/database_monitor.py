"""Checks that the database takes writes, and alerts when it does not, without its help."""

import fcntl
import logging
import threading
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import IO

from django.conf import settings
from django.db import Error, connection, transaction
from django.utils import timezone

from orchestration.core.db import storage
from orchestration.core.db.lock_timeouts import short_lock_waits
from orchestration.core.inbox import alerts, delivery
from orchestration.core.models import ADMINISTRATORS, AlertRoute, Heartbeat, Team
from orchestration.core.queue import heartbeat
from orchestration.core.util.values import MEGABYTE

logger = logging.getLogger(__name__)

INTERVAL_SECONDS = 5
# Shorter spells, such as a restart, are ridden out.
ALERT_AFTER_SECONDS = 10


def write_problem() -> str:
    """Empty if a write has just committed, and no worker says that its own are failing."""
    try:
        with storage.brief_wait(), transaction.atomic():
            probe = Heartbeat(name=f"probe {uuid.uuid4()}", lanes=[], seen_at=timezone.now())
            probe.save(force_insert=True)
            probe.delete()
            storage.try_new_page()
        refusals = [each.refusal for each in heartbeat.workers().refusing]
        # SQLite can go on writing over its log for a while, with no room left for the rows.
        space = storage.space() if connection.vendor == "sqlite" else None
    except Error as error:
        return storage.describe(error)
    is_full = space and space.free < MEGABYTE
    return storage.NO_WRITES if is_full or storage.NO_WRITES in refusals else ""


class Monitor:
    """Keeps the administrators' alert routes in memory, for when they cannot be read."""

    def __init__(self) -> None:
        self._routes: Sequence[AlertRoute] = ()
        self._failing_since: float | None = None
        self._told_at: float | None = None

    def look(self, now: float) -> None:
        """`now` is in seconds."""
        with suppress(Error, Team.DoesNotExist):
            self._routes = delivery.routes_for(Team.objects.get(slug=ADMINISTRATORS))
        if problem := write_problem():
            self._report(problem, now)
            return
        if self._told_at is not None:
            self._send("The database takes writes again", "Work goes on by itself.")
        self._failing_since = self._told_at = None

    def _report(self, problem: str, now: float) -> None:
        if self._failing_since is None:
            self._failing_since = now
            logger.error(problem)
        is_quiet = self._told_at is not None and now < self._told_at + alerts.QUIET_FOR.seconds
        if now < self._failing_since + ALERT_AFTER_SECONDS or is_quiet:
            return
        advice = (
            "No work is moving. Leave the workers running: they hold the answers that have come."
        )
        if self._send("Urgent. opsconsole cannot write to its database", f"{problem}\n{advice}"):
            self._told_at = now

    def _send(self, title: str, text: str) -> bool:
        """True if a route took it."""
        return bool(delivery.send(self._routes, title, f"{text}\n{alerts.link('/')}").result)


def start() -> None:
    threading.Thread(target=_keep_looking, name="database monitor", daemon=True).start()


def _keep_looking() -> None:
    monitor = Monitor()
    # One process on each machine looks, and the lock passes on when it dies.
    with suppress(OSError):
        lock: IO[str] = (settings.OPSCONSOLE_HOME / "monitor.lock").open("a")
        fcntl.flock(lock, fcntl.LOCK_EX)
    with short_lock_waits("monitor"):
        while True:
            try:
                connection.close_if_unusable_or_obsolete()
                monitor.look(time.monotonic())
            except Exception:
                logger.exception("Could not check on the database")
            time.sleep(INTERVAL_SECONDS)
