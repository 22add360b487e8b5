"""Exports the audit log and incidents as CSV."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from django.db.models import Max, Model, QuerySet

from orchestration.core.actors import Actor
from orchestration.core.models import AuditEntry, Incident
from orchestration.core.people import visibility
from orchestration.core.util import formats

PAGE = 2000


@dataclass(frozen=True)
class Export:
    name: str
    model: type[Model]
    permission: str
    dated: str
    columns: Mapping[str, str]  # lookups, by heading

    def csv(self, rows: QuerySet[Any], actor: Actor) -> Iterator[bytes]:
        actor.require(self.permission)
        return formats.stream(
            list(self.columns), self._oldest_first(visibility.visible(rows, actor))
        )

    def _oldest_first(self, rows: QuerySet[Any]) -> Iterator[tuple[Any, ...]]:
        """A page at a time, so that a slow download holds no cursor open."""
        newest = self.model._base_manager.aggregate(id=Max("pk"))["id"] or 0
        wanted = rows.filter(pk__lte=newest).order_by("pk").values_list(*self.columns.values())
        last = 0
        while page := list(wanted.filter(pk__gt=last)[:PAGE]):
            yield from page
            last = page[-1][0]


def _columns(names: str, **lookups: str) -> dict[str, str]:
    return {name: lookups.get(name, name.removesuffix("_utc")) for name in names.split()}


AUDIT = Export(
    "audit",
    AuditEntry,
    "core.view_auditentry",
    "at",
    _columns(
        "id at_utc event subject_type subject_id user channel before after reason",
        user="user__username",
    ),
)
INCIDENTS = Export(
    "incidents",
    Incident,
    "core.view_incident",
    "opened_at",
    _columns(
        "id kind status urgent subject_type subject_id step code cause next_action owner assignee "
        "opened_at_utc due_at_utc resolved_at_utc resolved_by resolution note",
        owner="team__slug",
        assignee="assignee__username",
        resolved_by="resolved_by__username",
    ),
)
EVERY = {each.name: each for each in (AUDIT, INCIDENTS)}
