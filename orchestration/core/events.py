"""Inbound events. One that comes early is kept, and each is consumed once."""

from datetime import datetime
from typing import Any

from django.db import transaction
from django.utils import timezone

from orchestration.core import audit
from orchestration.core.actors import Actor
from orchestration.core.errors import Invalid
from orchestration.core.models import Event, EventKey, Subject
from orchestration.core.queue import jobs
from orchestration.core.values import MAX_MESSAGE_BYTES, fit_key, require_storable, size_exceeds

LONGEST_NAME = 100


@transaction.atomic
def post_event(*, name: str, actor: Actor, key: str = "", data: Any = None) -> Event:
    actor.require("core.post_event")
    require_storable({"name": name, "key": key, "data": data})
    if not 0 < len(name.strip()) <= LONGEST_NAME:
        raise Invalid("bad_name", f"An event's name has 1 to {LONGEST_NAME} characters.")
    if size_exceeds(data, MAX_MESSAGE_BYTES):
        raise Invalid("too_large", "data is larger than the limit of 1 MB.")
    slot = lock(name, key)
    event = slot.events.create(data=data)
    audit.record("event.posted", subject=Subject("event", str(event.pk)), actor=actor, after=name)
    jobs.release(queue_of(slot))
    return event


def lock(name: str, key: str) -> EventKey:
    """Poster and waiter both take this, so one of them always sees the other."""
    which = {"name": name.strip(), "key": fit_key(key.strip())}
    EventKey.objects.bulk_create([EventKey(**which)], ignore_conflicts=True)
    return EventKey.objects.select_for_update().get(**which)


def consume(slot: EventKey, *, by: Subject, until: datetime) -> Event | None:
    """The oldest event that came in time, under a locked key."""
    event = slot.events.filter(consumed_at=None, received_at__lte=until).order_by("pk").first()
    if event:
        event.consumed_at, event.consumed_by = timezone.now(), str(by)
        event.save(update_fields=["consumed_at", "consumed_by"])
    return event


def is_waiting(name: str, key: str) -> bool:
    return Event.objects.filter(key__name=name, key__key=fit_key(key), consumed_at=None).exists()


def queue_of(slot: EventKey) -> str:
    """What a waiting job is parked behind."""
    return f"event:{slot.pk}"
