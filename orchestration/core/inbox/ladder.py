"""Moves an overdue incident up: on call, team lead, administrators, then daily reminders."""

import logging

from django.utils import timezone

from orchestration.core.actors import ENGINE
from orchestration.core.inbox import alerts, incidents
from orchestration.core.models import EscalationPolicy, Job, Rung
from orchestration.core.people import audit, teams
from orchestration.core.queue.handlers import Done, Handler, Later, Next, Reply

logger = logging.getLogger(__name__)


def _turn(job: Job, reply: Reply | None) -> Next:
    incident = incidents.all_open().select_for_update().filter(pk=job.subject_id).first()
    if incident is None:
        return Done()
    now = timezone.now()
    if incident.due_at > now:
        return Later(incident.due_at)

    before = Rung(incident.rung)
    rung = incident.rung = Rung(min(before + 1, Rung.ADMINISTRATORS))
    incident.due_at = now + EscalationPolicy.current().time_on(rung, urgent=incident.urgent)
    incident.save(update_fields=["rung", "due_at"])
    audit.record(
        "incident.reminded" if rung == before else "incident.escalated",
        subject=job.subject,
        actor=ENGINE,
        before=before.label,
        after=rung.label,
    )
    if rung != before:
        teams.assign(
            incident,
            teams.responder(incident.team, rung, incident.kind),
            actor=ENGINE,
            reason="Overdue.",
        )
    alerts.announce(incident)
    return Later(incident.due_at)


def _give_up(job: Job, problem: str) -> None:
    # An incident never begets an incident. The watchdog puts it back on the ladder.
    logger.error("Incident %s could not climb: %s", job.subject_id, problem)


HANDLER = Handler(incidents.CLIMB, "escalation", _turn, give_up=_give_up)
