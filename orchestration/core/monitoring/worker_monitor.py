"""Alerts when no worker is alive. It runs in the web process, which outlives the workers."""

import logging
import socket
import threading
import time
from contextlib import suppress

from django.db import Error, connection
from django.db.models import Q
from django.utils import timezone

from orchestration.core.inbox import alerts, delivery
from orchestration.core.models import Alert, AlertStatus
from orchestration.core.monitoring import database_monitor
from orchestration.core.people import teams
from orchestration.core.queue import heartbeat

logger = logging.getLogger(__name__)

TOPIC = "no-worker"
INTERVAL_SECONDS = 30


def look() -> None:
    """Sends one alert for each spell without workers, however many web processes look."""
    problem = heartbeat.workers().problem
    if problem and database_monitor.write_problem():
        return  # which is why no worker is heard, and has an alert of its own
    if not problem:
        if Alert.objects.filter(topic=TOPIC, current=True).exists():
            alerts.retire(TOPIC)
        return
    # One that reached nobody does not count, and is tried again after a while.
    alerts.retire(
        TOPIC, ~Q(status=AlertStatus.SENT), Q(raised_at__lte=timezone.now() - alerts.QUIET_FOR)
    )
    alert = alerts.record(
        topic=TOPIC,
        team=teams.administrators(),
        title="Urgent. opsconsole has no worker",
        body=f"{problem}\n{alerts.link('/')}",
    )
    if alert and (call := delivery.begin_attempt(alert)):
        delivery.record_outcome(alert, call.perform())


def start() -> None:
    threading.Thread(target=_keep_looking, name="worker monitor", daemon=True).start()


def _keep_looking() -> None:
    while True:
        with suppress(Error):  # so that a key rotation can tell which keys the console has
            heartbeat.beat(f"the console on {socket.gethostname()}", lanes=[])
        connection.close()
        time.sleep(INTERVAL_SECONDS)
        try:
            look()
        except Exception:
            logger.exception("Could not check on the workers")
