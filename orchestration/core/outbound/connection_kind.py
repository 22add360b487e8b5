"""A connection as the subject of an incident: its breaker is open."""

from collections import Counter
from collections.abc import Iterable, Sequence

from django.urls import reverse

from orchestration.core.inbox import incidents
from orchestration.core.models import Incident, Job
from orchestration.core.outbound import breaker
from orchestration.core.outbound.connections import find_connection
from orchestration.core.subjects import Decision, Disposition, Resolution, SubjectKind, Why
from orchestration.core.words import counted

RESUME = Resolution(
    "resume",
    "Resume calls",
    "Closes the breaker and lets the waiting calls go. It opens again if they keep failing.",
    result="queued",
)


class ConnectionKind(SubjectKind):
    name = "connection"
    view_permission = "core.view_connection"

    def lock(self, subject_id: str) -> None:
        breaker.lock(subject_id)

    def url(self, subject_id: str) -> str:
        return reverse("admin:core_connection_changelist", fragment=subject_id)

    def whereabouts(self, subject_id: str, strand: str) -> None:
        return None

    def adrift(self, subject_id: str | None = None) -> Iterable[tuple[str, str]]:
        return []

    def why(self, subject_id: str) -> Why:
        connection = find_connection(subject_id)
        if incident := incidents.open_for(connection.subject).first():
            return Why.of_incident(incident, Disposition.BLOCKED)
        return Why(
            disposition=Disposition.LIVE,
            cause="Its breaker is closed.",
            next_action="Nothing is needed.",
            owner=connection.owner.slug if connection.owner else None,
        )

    def latest_news(self, incident: Incident) -> str:
        """Counts the work that is parked behind it, and that which it has sent to the inbox."""
        queue = breaker.queue_named(incident.subject_id)
        parked = Job.objects.exclude(held_by="").filter(held_by=queue)
        with_people = incidents.all_open().filter(group=incident.group).exclude(pk=incident.pk)
        subject = ("subject_type", "subject_id")
        waiting = parked.values_list(*subject).union(with_people.values_list(*subject))
        counts = Counter(kind for kind, _ in waiting)
        listed = ", ".join(counted(count, kind) for kind, count in counts.most_common())
        return f"Waiting for it so far: {listed or 'no runs'}."

    def resolutions(self, incident: Incident) -> Sequence[Resolution]:
        return [RESUME]

    def resolve(self, incident: Incident, decision: Decision) -> None:
        breaker.reset(incident.subject_id, decision.actor)
