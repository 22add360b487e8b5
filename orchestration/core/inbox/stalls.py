"""Opens incidents for work that the engine itself has failed to move.

It is opened, shown and resolved by core alone, so it works however broken that code is.
"""

import logging
from collections.abc import Iterable, Sequence

from django.db import transaction

from orchestration.core import subjects
from orchestration.core.db import lock_timeouts
from orchestration.core.errors import Refused
from orchestration.core.inbox import alerts, incidents
from orchestration.core.models import Incident, IncidentKind, Job, Subject
from orchestration.core.people import teams
from orchestration.core.queue import jobs
from orchestration.core.queue.handlers import HANDLERS
from orchestration.core.subjects import Decision, Disposition, Resolution, SubjectKind, Why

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
logger = logging.getLogger(__name__)
CODE = "stall_failed"
_JOBS = "Jobs to requeue"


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


def open_incident(
    subject: Subject, strand: str, cause: str, *, error: Exception, job_kind: str = ""
) -> None:
    """For a stall whose opening raised `error`. It remembers the job's kind, for a requeue."""
    if subject.type in subjects.KINDS:
        cause = f"{cause.rstrip('.')}. Telling its owner raised {type(error).__name__}."
    incident = incidents.open_incident(
        kind=IncidentKind.STALL,
        subject=subject,
        strand=strand,
        code=CODE,
        cause=cause,
        next_action="Mend the cause (the worker's log has the details) and requeue it.",
        team=teams.administrators(),
        group_title=f"Stalled {subject.type} work could not be handed to its owner",
    )
    if job_kind:
        incident = Incident.objects.select_for_update().get(pk=incident.pk)
        incident.evidence = {"facts": {_JOBS: ", ".join(sorted({*_jobs_of(incident), job_kind}))}}
        incident.save(update_fields=["evidence"])


def kind_of(incident: Incident) -> SubjectKind:
    """The code that explains and resolves an incident."""
    if incident.code == CODE:
        return _BrokenKind(incident)
    return subjects.kind_named(incident.subject_type)


def _jobs_of(incident: Incident) -> list[str]:
    listed = incident.evidence.get("facts", {}).get(_JOBS)
    return listed.split(", ") if listed else []


class _BrokenKind(SubjectKind):
    """Stands in for the kind of one incident's subject, and relies on none of its code."""

    view_permission = "core.view_incident"

    def __init__(self, incident: Incident) -> None:
        self.name, self._incident = incident.subject_type, incident

    def lock(self, subject_id: str) -> None:
        try:
            with transaction.atomic():
                subjects.kind_named(self.name).lock(subject_id)
        except Exception as error:
            if lock_timeouts.is_lock_failure(error):
                raise
            Incident.objects.select_for_update().get(pk=self._incident.pk)

    def url(self, subject_id: str) -> str:
        return self._incident.get_absolute_url()

    def whereabouts(self, subject_id: str, strand: str) -> None:
        return None

    def adrift(self, subject_id: str | None = None) -> Iterable[tuple[str, str]]:
        try:
            with transaction.atomic():
                return list(subjects.kind_named(self.name).adrift(subject_id))
        except Exception:
            return []  # the watchdog reports a kind that cannot be searched

    def why(self, subject_id: str) -> Why:
        return Why.of_incident(self._incident, Disposition.BLOCKED)

    def resolutions(self, incident: Incident) -> Sequence[Resolution]:
        return [subjects.REQUEUE, subjects.ABANDON]

    def resolve(self, incident: Incident, decision: Decision) -> None:
        if decision.action != subjects.REQUEUE.action:
            return
        for job_kind in (job_kinds := _jobs_of(incident)):
            if HANDLERS.get(job_kind) is None:
                raise Refused("no_handler", f"No installed app handles {job_kind!r} jobs.")
            jobs.enqueue(job_kind, subject=incident.subject, strand=incident.strand)
        if not job_kinds:
            self._requeue_lost_job(incident, decision)

    def _requeue_lost_job(self, incident: Incident, decision: Decision) -> None:
        """Only the subject's own code knows which job it lacks."""
        try:
            subjects.kind_named(self.name).resolve(incident, decision)
        except Refused:
            raise
        except Exception as error:
            logger.exception("%s could not be requeued", incident.subject)
            detail = f"Requeueing raised {type(error).__name__}. The console's log has the details."
            raise Refused("still_broken", detail) from error
