"""Reads incidents: grouped by cause for the inbox, and as records to count and list."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Count, Max, Min, Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from orchestration.core.inbox.incidents import all_open
from orchestration.core.models import Incident, IncidentKind, Team
from orchestration.core.record_actions import Named, Records, exactly
from orchestration.core.util.words import shorten


@dataclass(frozen=True)
class Row:
    first: Incident
    count: int
    due_at: datetime
    urgent: bool
    kinds: int

    @property
    def title(self) -> str:
        return self.first.group_title if self.count > 1 else self.first.cause

    @property
    def url(self) -> str:
        if self.count == 1:
            return self.first.get_absolute_url()
        return reverse("admin:core_incident_group", args=[self.first.team_id, self.first.group])


def awake(among: QuerySet[Incident] | None = None) -> QuerySet[Incident]:
    found = all_open() if among is None else among.filter(status="open")
    return found.exclude(snoozed_until__gt=timezone.now())


def causes(incidents: QuerySet[Incident]) -> QuerySet[Incident, Any]:
    """Urgent first, then those that have climbed highest, then by deadline."""
    return (
        incidents.values("group", "team")
        .annotate(
            count=Count("pk"),
            kinds=Count("kind", distinct=True),
            first_id=Min("pk"),
            earliest=Min("due_at"),
            highest=Max("rung"),
            any_urgent=Count("group", filter=Q(urgent=True), distinct=True),
        )
        .order_by("-any_urgent", "-highest", "earliest", "first_id")
    )


def rows(page: Iterable[Mapping[str, Any]]) -> list[Row]:
    found = list(page)
    firsts = Incident.objects.select_related("team", "assignee").defer("evidence")
    by_id = firsts.in_bulk([cause["first_id"] for cause in found])
    return [
        Row(
            by_id[cause["first_id"]],
            cause["count"],
            cause["earliest"],
            bool(cause["any_urgent"]),
            cause["kinds"],
        )
        for cause in found
    ]


INCIDENTS = Records(
    name="incidents",
    permission="core.view_incident",
    rows=lambda: Incident.objects.defer("evidence"),
    status_field="status",
    dates={"opened": "opened_at", "resolved": "resolved_at"},
    choices={
        "status": exactly("status", ["open"]) | exactly("status", ["resolved"], "resolved"),
        "kind": exactly("kind", IncidentKind.values),
    },
    names={"team": Named("team__slug", lambda: Team.objects.values_list("slug", flat=True))},
    about=lambda incident: shorten(incident.cause, 120),
)
