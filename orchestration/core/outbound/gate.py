"""Decides whether a call may leave now, by the pauses, the breaker and the limits."""

import re
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from operator import itemgetter
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from orchestration.core.db import bulk
from orchestration.core.errors import Invalid, Refused
from orchestration.core.models import Connection, Team
from orchestration.core.outbound import breaker, in_flight, pauses
from orchestration.core.outcomes import Blame, Outcome
from orchestration.core.people import teams
from orchestration.core.queue.jobs import BUSY
from orchestration.core.util.durations import parse_duration

# A call whose slot is this near waits for it in its thread; the queue is too coarse for that.
NEAR = timedelta(seconds=1)
# The line wraps round after this, so that places given up by cancelled runs are soon reused.
HORIZON = timedelta(minutes=15)
# Parked jobs are woken when the way clears. This is only the safety net.
RECHECK = timedelta(minutes=15)


def interval_of(rate: str) -> timedelta:
    """The gap between calls at a rate such as `10/s`, `500/15m` or `60 per minute`."""
    parts = re.fullmatch(r"\s*([0-9]{1,9})\s*(?:/|per\b)\s*(.+)", rate.lower())
    try:
        if parts and int(parts[1]):
            period = parse_duration(parts[2] if parts[2][0].isdigit() else f"1 {parts[2]}")
            if period:
                return period / int(parts[1])
    except Invalid:
        pass
    raise Invalid("bad_rate", f"{rate!r} is not a rate. Write it like 10/s, 60/m or 500/15m.")


@dataclass(frozen=True)
class Slot:
    at: datetime  # when to send if it is granted, or else when to ask again
    granted: bool
    next_call_at: datetime
    queue_ends_at: datetime


def take_slot(
    *,
    interval: timedelta,
    next_call_at: datetime | None,
    queue_ends_at: datetime | None,
    now: datetime,
) -> Slot:
    free_at = max(next_call_at or now, now)
    queue_ends_at = max(queue_ends_at or now, free_at)
    if queue_ends_at - free_at > HORIZON:
        queue_ends_at = free_at
    if free_at - now <= NEAR:
        return Slot(free_at, True, free_at + interval, queue_ends_at)
    # Those turned away are told to come back one by one, not all for the same slot.
    return Slot(queue_ends_at - NEAR / 2, False, free_at, queue_ends_at + interval)


@dataclass(frozen=True)
class Held:
    until: datetime
    reason: str
    by: str = ""  # the name under which `jobs.release` wakes it


@dataclass(frozen=True)
class Pass:
    delay: timedelta = timedelta(0)
    probe: bool = False


class Report(NamedTuple):
    """What came of a call that was let through."""

    outcome: Outcome
    connection: str
    probe: bool
    team: Team
    scope: str = ""  # names the pause of a partner that has no connection


class Counted(NamedTuple):
    is_down: bool  # an open breaker stands for this failure
    has_locked: bool  # a pause or a connection, after which no effect may be locked


class Gate:
    """Locks what could hold some calls, admits them one by one, and then must be saved."""

    def __init__(
        self,
        calls: Sequence[tuple[Connection | None, Iterable[str]]],
        places: Sequence[in_flight.Place] = (),
    ) -> None:
        scopes = {scope for each in calls for scope in _scopes(*each)}
        self._pauses = pauses.holding(scopes) if calls else []
        guarded = {
            each.name
            for each, _ in calls
            if each and (each.opened_at or each.rate_limit or each.max_in_flight)
        }
        self._guarded = breaker.lock_all(guarded) if guarded else {}
        self._places = in_flight.Places(places)

    def admit(
        self,
        connection: Connection | None,
        scopes: Iterable[str],
        *,
        has_failed: bool,
        place: in_flight.Place | None = None,
    ) -> Pass | Held:
        now, covering = timezone.now(), [pauses.ALL, *_scopes(connection, scopes)]
        if hold := next((each for each in self._pauses if each.scope in covering), None):
            return Held(
                hold.until or now + RECHECK,
                pauses.explain(hold),
                pauses.queue_of(hold),
            )
        if place and not self._places.has_room(place):
            return Held(now + RECHECK, place.reason, BUSY + place.target)
        guarded = self._guarded.get(connection.name) if connection else None
        way = self._admit_guarded(guarded, now, has_failed=has_failed) if guarded else Pass()
        if place and isinstance(way, Pass):
            self._places.take(place)
        return way

    def _admit_guarded(
        self, connection: Connection, now: datetime, *, has_failed: bool
    ) -> Pass | Held:
        if connection.opened_at and (connection.probe_at is None or now < connection.probe_at):
            reason = f"The connection {connection} is failing, so its breaker is open."
            # Untried calls probe first, or a few bad items could hold the breaker open for all.
            until = (connection.probe_at or now + RECHECK) + timedelta(seconds=has_failed)
            return Held(until, reason, breaker.queue_of(connection))

        delay = timedelta(0)
        if connection.rate_limit:
            slot = take_slot(
                interval=interval_of(connection.rate_limit),
                next_call_at=connection.next_call_at,
                queue_ends_at=connection.queue_ends_at,
                now=now,
            )
            connection.next_call_at = slot.next_call_at
            connection.queue_ends_at = slot.queue_ends_at
            if not slot.granted:
                reason = f"The connection {connection} is limited to {connection.rate_limit}."
                return Held(slot.at, reason, rate_queue_of(connection))
            delay = slot.at - now

        if connection.opened_at:
            connection.probe_at = breaker.next_probe(connection.opened_at, now)
        return Pass(delay, probe=connection.opened_at is not None)

    def save(self) -> None:
        changing = ["next_call_at", "queue_ends_at", "probe_at"]
        bulk.update_changed((each, changing) for each in self._guarded.values())


def _scopes(connection: Connection | None, others: Iterable[str]) -> list[str]:
    return [*others, scope_of(str(connection))]


def record(reports: Sequence[Report]) -> list[Counted]:
    """Takes what answers mean for later calls. Give them in the order that they came."""
    scopes = [scope_of(each.connection) if each.connection else each.scope for each in reports]
    asked = [
        (scope, each.outcome.retry_after, each.team)
        for scope, each in zip(scopes, reports, strict=True)
        if scope and each.outcome.retry_after
    ]
    if asked:
        pauses.holding(scope for scope, _, _ in asked)  # by id, as a gate locks them
    for scope, retry_after, team in sorted(asked, key=itemgetter(0)):
        pauses.pause_as_asked(scope, retry_after, team=team)

    answered = [each for each in reports if each.connection and each.outcome.blame != Blame.NOBODY]
    changing = {
        each.connection for each in answered if each.probe or breaker.is_failure(each.outcome)
    }
    # Answers from a healthy service lock nothing, so its calls do not queue for its row.
    locked = breaker.lock_all(changing, if_failing={each.connection for each in answered})
    counted = [
        Counted(
            is_down=name in locked and breaker.count(locked[name], outcome, probe=probe, team=team),
            has_locked=bool(asked or locked),
        )
        for outcome, name, probe, team, _ in reports
    ]
    bulk.update(list(locked.values()), breaker.COUNTED)
    return counted


def scope_of(connection_name: str) -> str:
    return f"connection:{connection_name}"


def rate_queue_of(connection: Connection) -> str:
    return f"rate:{connection.name}"


def read_now(connection: Connection, perform: Callable[[], Outcome]) -> Outcome:
    """What would hold a job's call is a refusal here. The outcome counts for the breaker."""
    with transaction.atomic():
        limits = Gate([(connection, ())])
        way = limits.admit(connection, (), has_failed=False)
        limits.save()
    if isinstance(way, Held):
        raise Refused("held", way.reason)
    time.sleep(way.delay.total_seconds())
    outcome = perform()
    with transaction.atomic():
        record([Report(outcome, connection.name, way.probe, teams.administrators())])
    return outcome
