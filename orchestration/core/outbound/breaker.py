"""The circuit breaker: stops calling a service that keeps failing, under one incident."""

from collections.abc import Collection
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from orchestration.core.actors import ENGINE, Actor
from orchestration.core.db import bulk
from orchestration.core.inbox import incidents
from orchestration.core.models import Connection, IncidentKind, Team
from orchestration.core.outcomes import Blame, Outcome, Verdict, outage_title
from orchestration.core.people import audit
from orchestration.core.queue import jobs

SHORTEST_REST = timedelta(seconds=30)
LONGEST_REST = timedelta(minutes=15)
CODE = "breaker_open"
COUNTED = ["failures", "opened_at", "probe_at"]


def queue_of(connection: Connection) -> str:
    return queue_named(connection.name)


def queue_named(connection_name: str) -> str:
    return f"breaker:{connection_name}"


def next_probe(opened_at: datetime, now: datetime) -> datetime:
    """Resting for as long as it has been open doubles the gap each time."""
    return now + min(max(now - opened_at, SHORTEST_REST), LONGEST_REST)


def lock(name: str) -> Connection:
    return Connection.objects.select_for_update().get(name=name)


def lock_all(names: Collection[str], *, if_failing: Collection[str] = ()) -> dict[str, Connection]:
    """Of `if_failing`, it locks only those that have failures to forget."""
    if not (names or if_failing):
        return {}
    statement = (
        "SELECT {columns} FROM core_connection WHERE name IN %s "
        "OR (name IN %s AND failures > 0 AND opened_at IS NULL) ORDER BY id FOR UPDATE"
    )
    found = bulk.select(Connection, statement, set(names), set(if_failing))
    return {each.name: each for each in found}


def is_failure(outcome: Outcome) -> bool:
    """Whether it is a failure of the service itself."""
    return not outcome.ok and outcome.blame in (Blame.SERVICE, Blame.CREDIT)


def count(connection: Connection, outcome: Outcome, *, probe: bool, team: Team) -> bool:
    """Counts an outcome on a locked connection, for the caller to save as `COUNTED`.

    True if an open breaker now stands for this failure.
    """
    if outcome.blame is Blame.NOBODY:
        return False
    if not is_failure(outcome):
        # An answer to a call that left before the breaker opened proves nothing.
        if probe:
            _close(connection, ENGINE, "A trial call was answered.")
        elif not connection.opened_at:
            connection.failures = 0
        return False

    connection.failures += 1
    trips = outcome.blame is Blame.CREDIT or connection.failures >= connection.breaker_threshold
    if trips and not connection.opened_at:
        _open(connection, outcome, connection.owner or team)
    if connection.probe_at and outcome.verdict is Verdict.PERSISTENT:
        connection.probe_at = None  # trying again cannot mend credit or credentials
        for promised_probes in incidents.open_for(connection.subject):
            incidents.close(promised_probes, "superseded", note=outcome.detail)
        _report(connection, outcome, connection.owner or team)
    elif connection.probe_at and outcome.retry_after:
        asked = timezone.now() + min(outcome.retry_after, timedelta(days=1))
        connection.probe_at = max(connection.probe_at, asked)
    return connection.opened_at is not None and outcome.verdict is not Verdict.UNKNOWN


@transaction.atomic
def reset(name: str, actor: Actor) -> None:
    _close(lock(name), actor, "Closed by hand.")


def _open(connection: Connection, outcome: Outcome, team: Team) -> None:
    now = connection.opened_at = timezone.now()
    if outcome.verdict is not Verdict.PERSISTENT:
        connection.probe_at = next_probe(now, now)
    audit.record("breaker.opened", subject=connection.subject, actor=ENGINE, after="open")
    _report(connection, outcome, team)


def _report(connection: Connection, outcome: Outcome, team: Team) -> None:
    if outcome.blame is Blame.CREDIT:
        cause, remedy = "is out of credit", "Add credit with the provider, then resume its calls."
    else:
        cause = f"failed {connection.failures} times in a row"
        remedy = (
            "Mend its credentials, then resume its calls."
            if outcome.verdict is Verdict.PERSISTENT
            else "Check the service. Calls resume by themselves once a trial call is answered."
        )
    incidents.open_incident(
        kind=IncidentKind.BLOCKED,
        subject=connection.subject,
        code=CODE,
        cause=f"The connection {connection} {cause} ({outcome.detail}). Calls to it are waiting.",
        next_action=remedy,
        team=team,
        evidence={"facts": {"Last answer": outcome.detail, "Classed as": outcome.verdict.value}},
        group_title=outage_title(connection.name),
        urgent=True,
    )


def _close(connection: Connection, actor: Actor, reason: str) -> None:
    if connection.opened_at is None:
        return
    connection.failures, connection.opened_at, connection.probe_at = 0, None, None
    connection.save(update_fields=COUNTED)
    audit.record(
        "breaker.closed", subject=connection.subject, actor=actor, before="open", reason=reason
    )
    for incident in incidents.open_for(connection.subject):
        incidents.close(incident, "recovered", actor=actor, note=reason)
    jobs.release(queue_of(connection))
