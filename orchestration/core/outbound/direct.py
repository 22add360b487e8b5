"""Makes a read at once, for a caller that cannot wait in the queue."""

import time
from collections.abc import Callable

from django.db import transaction

from orchestration.core import teams
from orchestration.core.errors import Refused
from orchestration.core.models import Connection
from orchestration.core.outbound import gate
from orchestration.core.outbound.outcomes import Outcome


def read_now(connection: Connection, perform: Callable[[], Outcome]) -> Outcome:
    """What would hold a job's call is a refusal here. The outcome counts for the breaker."""
    with transaction.atomic():
        limits = gate.Gate([(connection, ())])
        way = limits.admit(connection, (), has_failed=False)
        limits.save()
    if isinstance(way, gate.Held):
        raise Refused("held", way.reason)
    time.sleep(way.delay.total_seconds())
    outcome = perform()
    with transaction.atomic():
        gate.record([gate.Report(outcome, connection.name, way.probe, teams.administrators())])
    return outcome
