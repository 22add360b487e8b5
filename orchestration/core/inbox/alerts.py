"""Raises alerts for a team, and holds back those that repeat an earlier one."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Exists, Q
from django.utils import timezone

from orchestration.core.models import (
    Alert,
    Incident,
    IncidentKind,
    IncidentStatus,
    Rung,
    Subject,
    Team,
)
from orchestration.core.people import teams, visibility
from orchestration.core.queue import jobs
from orchestration.core.util.words import shorten

DELIVER = "alert.deliver"
# For this long, an alert also stands for later incidents with the same cause.
QUIET_FOR = timedelta(hours=1)


def link(path: str) -> str:
    return f"{settings.OPSCONSOLE_URL}{path}"


def record(
    *,
    topic: str,
    team: Team,
    title: str,
    body: str,
    incident: Incident | None = None,
    work: Subject | None = None,
) -> Alert | None:
    """A new alert, unless one is current on the topic. It is as private as its incident or work."""
    details: dict[str, Any] = {
        "team": team,
        "incident": incident,
        "title": shorten(title, 250),
        "body": body,
    }
    if incident:
        is_private = incident.team.is_private  # and it may have fallen to the administrators
        details["work_team_id"] = incident.team_id if is_private else incident.work_team_id
    elif work:
        details["work_team_id"] = visibility.team_of(work)
    alert, created = Alert.objects.get_or_create(topic=topic, current=True, defaults=details)
    return alert if created else None


def retire(topic: str, *conditions: Q) -> None:
    Alert.objects.filter(*conditions, topic=topic, current=True).update(current=False)


def raise_alert(
    *,
    topic: str,
    team: Team,
    title: str,
    body: str,
    incident: Incident | None = None,
    work: Subject | None = None,
) -> None:
    retire(topic, Q(raised_at__lte=timezone.now() - QUIET_FOR))
    if alert := record(
        topic=topic, team=team, title=title, body=body, incident=incident, work=work
    ):
        jobs.enqueue(DELIVER, subject=Subject("alert", str(alert.pk)))


def announce(incident: Incident) -> None:
    """Alerts whoever answers for the incident on its present rung."""
    topic = f"incident:{incident.group}:{incident.team_id}:{incident.rung}"
    peers = Incident.objects.filter(
        status=IncidentStatus.OPEN, group=incident.group, team=incident.team, rung=incident.rung
    ).exclude(pk=incident.pk)
    if incident.urgent:  # an ordinary alert does not stand for it, nor one whose urgency is over
        retire(topic, Q(incident__urgent=False))
        peers = peers.filter(urgent=True)
    # One statement, so that a peer and its alert are seen together or not at all.
    retire(topic, Q(~Exists(peers)) | Q(incident=incident))

    urgency = "Urgent. " if incident.urgent else ""
    overdue = "Overdue. " if incident.rung > Rung.ON_CALL else ""
    lines = [
        incident.cause,
        f"Owner: {incident.team}, {incident.assignee or 'nobody'} ({Rung(incident.rung).label}).",
        incident.routing_note,
        f"Next: {incident.next_action}",
        f"Due: {incident.due_at:%Y-%m-%d %H:%M %Z}",
        "Others with this cause will join it in the inbox." if incident.group_title else "",
        link(incident.get_absolute_url()),
    ]
    about = incident.group_title if incident.kind == IncidentKind.TASK else incident.subject
    with_administrators = incident.rung == Rung.ADMINISTRATORS or incident.routing_note
    raise_alert(
        topic=topic,
        team=teams.administrators() if with_administrators else incident.team,
        title=f"{urgency}{overdue}{incident.get_kind_display()}: {about}",
        body="\n".join(line for line in lines if line),
        incident=incident,
    )
