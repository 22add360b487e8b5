"""Prunes old data in short batches, by the rules that each app registers."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from orchestration.core.actors import Actor
from orchestration.core.models import Subject
from orchestration.core.people import audit
from orchestration.core.util.registry import Registry

BATCH = 100
LONGEST_DAYS = 365_000  # any more would fall outside the calendar


@dataclass(frozen=True, kw_only=True)
class Rule:
    name: str
    # Given the cut-off: the rows that are older, and are not pruned yet.
    old: Callable[[datetime], QuerySet[Any]]
    # Those of them that must stay. It is asked a batch at a time, or whole tables would be read.
    needed: Callable[[datetime], Q] = lambda before: Q()
    order: str  # the indexed column by which they are taken
    prune: Callable[[Sequence[Any]], None] | None = None  # given ids; by default they are deleted
    # Given ids, the rows whose locks cover them, if those are not their own.
    locks: Callable[[Sequence[Any]], QuerySet[Any]] | None = None

    def due(self, before: datetime) -> QuerySet[Any]:
        return self.old(before).exclude(self.needed(before))


RULES = Registry[Rule]("retention rule")


def cutoff() -> datetime | None:
    """None if everything is kept."""
    days = min(settings.OPSCONSOLE_RETENTION_DAYS, LONGEST_DAYS)
    return timezone.now() - timedelta(days=days) if days else None


def preview(*, actor: Actor) -> dict[str, int]:
    actor.require("core.prune_data")
    before = cutoff()
    return {rule.name: rule.due(before).count() if before else 0 for rule in RULES.values()}


def prune(*, actor: Actor, seconds: float | None = None) -> tuple[dict[str, int], bool]:
    """How many of each kind went, and whether time ran out before the end."""
    actor.require("core.prune_data")
    before, began = cutoff(), time.monotonic()
    pruned = Counter({rule.name: 0 for rule in RULES.values()})
    if before is None:
        return pruned, False
    try:
        for rule in RULES.values():
            for ids in _batches(rule, before):
                pruned[rule.name] += _prune_batch(rule, before, ids)
                # A turn that pruned nothing would be repeated for ever.
                if seconds is not None and pruned.total() and time.monotonic() - began >= seconds:
                    return pruned, True
        return pruned, False
    finally:
        if pruned.total():
            said = ", ".join(f"{name}: {count:,}" for name, count in (+pruned).items())
            subject = Subject("retention", f"{settings.OPSCONSOLE_RETENTION_DAYS}d")
            audit.record("data.pruned", subject=subject, actor=actor, reason=said)


def _batches(rule: Rule, before: datetime) -> Iterator[list[Any]]:
    """Each begins where the last one ended, so rows that must stay are passed over only once."""
    old, onward = rule.old(before).order_by(rule.order, "pk"), Q()
    while rows := list(old.filter(onward).values_list(rule.order, "pk")[:BATCH]):
        yield [pk for _, pk in rows]
        at, pk = rows[-1]
        onward = Q((f"{rule.order}__gte", at)) & ~Q((rule.order, at), pk__lte=pk)


@transaction.atomic
def _prune_batch(rule: Rule, before: datetime, ids: Sequence[Any]) -> int:
    due = rule.due(before)
    own = due.model._base_manager
    guards = rule.locks(ids) if rule.locks else own.filter(pk__in=ids)
    list(guards.select_for_update(no_key=True).order_by("pk").values_list("pk"))
    # Judged under the locks, since work may have come back to life.
    still_due = list(due.filter(pk__in=ids).values_list("pk", flat=True))
    if rule.prune is None:
        own.filter(pk__in=still_due).delete()
    elif still_due:
        rule.prune(still_due)
    return len(still_due)
