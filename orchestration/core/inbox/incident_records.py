"""Incidents, to count and list."""

from orchestration.core.models import Incident, IncidentKind, Team
from orchestration.core.records import Named, Records, exactly
from orchestration.core.words import shorten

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
