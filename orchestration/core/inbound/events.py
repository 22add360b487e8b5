"""Stores events from other systems, and gives each to the run that waits for it."""

from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from orchestration.core.actors import Actor
from orchestration.core.errors import Invalid
from orchestration.core.models import Event, EventKey, Subject
from orchestration.core.people import audit
from orchestration.core.queue import jobs
from orchestration.core.util.values import (
    MAX_MESSAGE_BYTES,
    fit_key,
    require_storable,
    size_exceeds,
)

LONGEST_NAME = 100


@transaction.atomic
def post_event(
    *, name: str, actor: Actor, key: str = "", data: Any = None, broadcast: bool = False
) -> Event:
    actor.require("core.post_event")
    require_storable({"name": name, "key": key, "data": data})
    if not 0 < len(name.strip()) <= LONGEST_NAME:
        raise Invalid("bad_name", f"An event's name has 1 to {LONGEST_NAME} characters.")
    if size_exceeds(data, MAX_MESSAGE_BYTES):
        raise Invalid("too_large", "data is larger than the limit of 1 MB.")
    slot = lock(name, key)
    event = slot.events.create(data=data, broadcast=broadcast)
    audit.record("event.posted", subject=Subject("event", str(event.pk)), actor=actor, after=name)
    jobs.release(queue_of(slot))
    return event


def lock(name: str, key: str) -> EventKey:
    """Poster and waiter both take this, so one of them always sees the other."""
    which = {"name": name.strip(), "key": fit_key(key.strip())}
    EventKey.objects.bulk_create([EventKey(**which)], ignore_conflicts=True)
    return EventKey.objects.select_for_update().get(**which)


def consume(
    slot: EventKey,
    *,
    by: Subject,
    until: datetime,
    broadcast_since: datetime | None = None,
    broadcast_after: int = 0,
) -> Event | None:
    """The oldest event that came in time, under a locked key.

    A broadcast is not used up. It counts if it came since the subject began, and its id is past
    that of the last one which the subject heard.
    """
    wanted = Q(broadcast=False)
    if broadcast_since:
        wanted |= Q(received_at__gte=broadcast_since, pk__gt=broadcast_after)
    unconsumed = slot.events.filter(wanted, consumed_at=None, received_at__lte=until)
    event = unconsumed.order_by("pk").first()
    if event and not event.broadcast:
        event.consumed_at, event.consumed_by = timezone.now(), str(by)
        event.save(update_fields=["consumed_at", "consumed_by"])
    return event


def pass_on(slot: EventKey, consumers: QuerySet[Any, Any], *, to: Subject) -> Event | None:
    """The oldest event that one of those had consumed, under a locked key."""
    event = slot.events.filter(consumed_by__in=consumers).order_by("pk").first()
    if event:
        event.consumed_at, event.consumed_by = timezone.now(), str(to)
        event.save(update_fields=["consumed_at", "consumed_by"])
    return event


def is_waiting(name: str, key: str) -> bool:
    return Event.objects.filter(
        key__name=name, key__key=fit_key(key), consumed_at=None, broadcast=False
    ).exists()


def queue_of(slot: EventKey) -> str:
    """What a waiting job is parked behind."""
    return f"event:{slot.pk}"
