"""Decides whether a call may leave now: pauses, then the breaker, then the rate limit."""

from collections.abc import Iterable, Set
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone

from orchestration.core.models import Connection, Team
from orchestration.core.outbound import breaker, holds, rates
from orchestration.core.outbound.outcomes import Outcome

# Parked jobs are woken when the way clears. This is only the safety net.
RECHECK = timedelta(minutes=15)


@dataclass(frozen=True)
class Held:
    until: datetime
    reason: str
    by: str = ""  # the name under which `jobs.release` wakes it


@dataclass(frozen=True)
class Pass:
    delay: timedelta = timedelta(0)
    probe: bool = False


def is_wide_open(connection: Connection | None, scopes: Iterable[str], paused: Set[str]) -> bool:
    """Whether `admit` would pass the call at once, with nothing to lock or count."""
    is_paused = not paused.isdisjoint([holds.ALL, *_scopes(connection, scopes)])
    return not is_paused and not _is_guarded(connection)


def _scopes(connection: Connection | None, others: Iterable[str]) -> list[str]:
    return [*others, scope_of(str(connection))]


def _is_guarded(connection: Connection | None) -> bool:
    return bool(connection and (connection.opened_at or connection.rate_limit))


def admit(connection: Connection | None, scopes: Iterable[str], *, has_failed: bool) -> Pass | Held:
    now = timezone.now()
    if hold := holds.holding(_scopes(connection, scopes)):
        return Held(hold.until or now + RECHECK, holds.explain(hold), holds.queue_of(hold))
    if connection is None or not _is_guarded(connection):
        return Pass()

    connection = breaker.lock(connection.name)
    if connection.opened_at and (connection.probe_at is None or now < connection.probe_at):
        reason = f"The connection {connection} is failing, so its breaker is open."
        # Untried calls probe first, or a few bad items could hold the breaker open for all.
        until = (connection.probe_at or now + RECHECK) + timedelta(seconds=has_failed)
        return Held(until, reason, breaker.queue_of(connection))

    delay = timedelta(0)
    if connection.rate_limit:
        slot = rates.take_slot(
            interval=rates.interval_of(connection.rate_limit),
            next_call_at=connection.next_call_at,
            queue_ends_at=connection.queue_ends_at,
            now=now,
        )
        connection.next_call_at, connection.queue_ends_at = slot.next_call_at, slot.queue_ends_at
        connection.save(update_fields=["next_call_at", "queue_ends_at"])
        if not slot.granted:
            reason = f"The connection {connection} is limited to {connection.rate_limit}."
            return Held(slot.at, reason, rate_queue_of(connection))
        delay = slot.at - now

    if connection.opened_at:
        connection.probe_at = breaker.next_probe(connection.opened_at, now)
        connection.save(update_fields=["probe_at"])
    return Pass(delay, probe=connection.opened_at is not None)


def record(outcome: Outcome, *, connection: str, scope: str = "", probe: bool, team: Team) -> bool:
    """Takes what an answer means for later calls. True if an open breaker stands for it.

    `scope` names the pause of a partner that has no connection.
    """
    scope = scope_of(connection) if connection else scope
    if scope and outcome.retry_after:
        holds.pause_as_asked(scope, outcome.retry_after, team=team)
    return bool(connection) and breaker.record(connection, outcome, probe=probe, team=team)


def scope_of(connection_name: str) -> str:
    return f"connection:{connection_name}"


def rate_queue_of(connection: Connection) -> str:
    return f"rate:{connection.name}"
