"""Incidents for work that the engine itself has failed to move."""

from django.db import transaction

from orchestration.core import subjects, teams
from orchestration.core.inbox import alerts, incidents
from orchestration.core.models import Incident, IncidentKind, Job, Subject

ADRIFT, OVERDUE, BROKEN = "no_disposition", "job_overdue", "job_failed"

_WORDING = {
    ADRIFT: (
        "Work was left with nothing scheduled",
        "Requeue it to carry on from where it stopped, or cancel it.",
    ),
    OVERDUE: (
        "Jobs are overdue",
        "Check that enough workers are running. This closes by itself once the job runs.",
    ),
    BROKEN: (
        "Jobs could not be run",
        "Mend the cause (the worker's log has the details) and requeue it, or cancel it.",
    ),
}


def open_stall(subject: Subject, strand: str, code: str, cause: str) -> Incident | None:
    """The caller holds the subject's lock. Returns None if the subject is over."""
    kind = subjects.kind_named(subject.type)
    whereabouts = kind.whereabouts(subject.id, strand)
    if whereabouts is None:
        return None
    if code != OVERDUE:
        kind.mark_stalled(subject.id, strand)
    title, next_action = _WORDING[code]
    return incidents.open_incident(
        kind=IncidentKind.STALL,
        subject=subject,
        strand=strand,
        step=whereabouts.step,
        code=code,
        cause=cause,
        next_action=next_action,
        team=whereabouts.team,
        group_title=title,
    )


def open_for_broken_job(job: Job, problem: str) -> None:
    subjects.kind_named(job.subject_type).lock(job.subject_id)
    open_stall(job.subject, job.strand, BROKEN, cause_of(job, problem))


def cause_of(job: Job, problem: str) -> str:
    return f"The job {job.kind} could not be run. {problem}"


@transaction.atomic
def alert_locked_out(job: Job) -> None:
    """An incident would need the very lock that is held, so this is only an alert."""
    alerts.raise_alert(
        topic="locked-out",
        team=teams.administrators(),
        title=f"Urgent. A database lock is holding up {job.subject}",
        body="Another session has held its lock for minutes. End it; the job keeps trying.",
    )


@transaction.atomic
def alert_unwatched(what: str, error: Exception) -> None:
    alerts.raise_alert(
        topic=f"unwatched:{what}",
        team=teams.administrators(),
        title=f"Urgent. The watchdog cannot look after {what}",
        body=f"Its search raised {type(error).__name__}, so work could stall unnoticed. "
        "The worker's log has the details.",
    )
