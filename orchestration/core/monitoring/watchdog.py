"""Finds work that no job or person has in hand, and opens an incident for it."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial

from django.conf import settings
from django.db import transaction
from django.db.models import CharField, Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Cast

from orchestration.core import subjects
from orchestration.core.actors import ENGINE
from orchestration.core.db import lock_timeouts
from orchestration.core.db.lock_timeouts import short_lock_waits
from orchestration.core.inbox import alerts, handover, incidents, stalls
from orchestration.core.models import Incident, Job, Subject, User
from orchestration.core.monitoring import database_monitor
from orchestration.core.outbound import client
from orchestration.core.people import teams
from orchestration.core.queue import heartbeat, jobs, leases

logger = logging.getLogger(__name__)

OVERDUE_AFTER = timedelta(minutes=5)


@short_lock_waits()
def patrol() -> None:
    rounds: dict[str, Callable[[], None]] = {
        **{
            f"{name} work": partial(_open_stalls_for_the_adrift, kind)
            for name, kind in subjects.KINDS.items()
        },
        "overdue jobs": _open_stalls_for_overdue_jobs,
        "stalls that have cleared": _close_stalls_that_have_cleared,
        "incidents with no owner": _rehome_the_ownerless,
        "owners who lack the role": _relieve_those_without_the_role,
        "the escalation ladder": _put_back_on_the_ladder,
        "heartbeats": heartbeat.forget_the_dead,
    }
    completed = [_make_round(what, search) for what, search in rounds.items()]
    # Last, so that a patrol which fails is noticed outside.
    if not (all(completed) and settings.OPSCONSOLE_PING_URL) or database_monitor.write_problem():
        return
    if problem := client.ping(settings.OPSCONSOLE_PING_URL):
        logger.warning("OPSCONSOLE_PING_URL was not reached: %s", problem)


def _make_round(what: str, search: Callable[[], None]) -> bool:
    """False if it failed, which must not end the patrol."""
    try:
        search()
    except Exception as error:
        logger.exception("The watchdog could not look after %s", what)
        if not lock_timeouts.is_lock_failure(error):
            with _on_its_own():
                stalls.alert_unwatched(what, error)
        return False
    return True


def adrift() -> list[tuple[Subject, str]]:
    """Every subject and strand that has no disposition. It should always be empty."""
    return [
        (Subject(kind.name, subject_id), strand)
        for kind in subjects.KINDS.values()
        for subject_id, strand in kind.adrift()
    ]


@contextmanager
def _on_its_own() -> Iterator[None]:
    """One subject that is locked or damaged must not hide the rest."""
    try:
        with transaction.atomic():
            yield
    except Exception:
        logger.exception("The watchdog could not deal with one item")


@contextmanager
def _or_last_resort(
    subject: Subject, strand: str, cause: str, job_kind: str = ""
) -> Iterator[None]:
    """Surrounds the opening of one stall."""
    try:
        with transaction.atomic():
            yield
    except Exception as error:
        logger.exception("No stall could be opened for %s", subject)
        if not lock_timeouts.is_lock_failure(error):
            with _on_its_own():
                stalls.open_incident(subject, strand, cause, error=error, job_kind=job_kind)


def _open_stalls_for_the_adrift(kind: subjects.SubjectKind) -> None:
    cause = f"This {kind.name} is unfinished, but no job or person has it in hand."
    for subject_id, strand in list(kind.adrift()):
        subject = Subject(kind.name, subject_id)
        with _or_last_resort(subject, strand, cause):
            kind.lock(subject.id)
            if (subject.id, strand) in kind.adrift(subject.id):
                stalls.open_stall(subject, strand, stalls.ADRIFT, cause)


def _of_same_strand(rows: QuerySet[Job] | QuerySet[Incident]) -> Exists:
    columns = ("subject_type", "subject_id", "strand")
    return Exists(rows.filter(**{column: OuterRef(column) for column in columns}))


def _open_stalls_for_overdue_jobs() -> None:
    reported = _of_same_strand(incidents.all_open().filter(code__in=[stalls.OVERDUE, stalls.CODE]))
    overdue = leases.overdue(OVERDUE_AFTER).filter(~reported, subject_type__in=subjects.KINDS)
    for job in overdue:
        cause = (
            f"A job in the {job.lane} lane was due at {job.due_at:%Y-%m-%d %H:%M %Z}, "
            "and no worker has run it."
        )
        with _or_last_resort(job.subject, job.strand, cause, job.kind):
            subjects.kind_named(job.subject_type).lock(job.subject_id)
            if overdue.filter(pk=job.pk).exists():
                stalls.open_stall(job.subject, job.strand, stalls.OVERDUE, cause)


def _close_stalls_that_have_cleared() -> None:
    still_overdue = _of_same_strand(leases.overdue(OVERDUE_AFTER))
    cleared = incidents.all_open().filter(~still_overdue, code=stalls.OVERDUE)
    for incident in cleared:
        with _on_its_own():
            kind = subjects.kind_named(incident.subject_type)
            kind.lock(incident.subject_id)
            if cleared.filter(pk=incident.pk).exists():
                incidents.close(incident, "cleared", note="The job has run.")
                # If the job was lost rather than run, the stall is all that holds the subject.
                transaction.set_rollback(bool(list(kind.adrift(incident.subject_id))))


def _rehome_the_ownerless() -> None:
    ownerless = incidents.all_open().filter(Q(assignee=None) | Q(assignee__is_active=False))
    for pk in ownerless.values_list("pk", flat=True):
        with _on_its_own():
            incident = ownerless.select_for_update(of=["self"]).filter(pk=pk).first()
            if incident is None or (heir := teams.administrator_on_duty()) is None:
                continue
            gap = f"{incident.assignee} is deactivated" if incident.assignee else "It had no owner"
            note = f"{gap}, so this fell to the administrators."
            teams.assign(incident, teams.Responder(heir, note), actor=ENGINE)
            alerts.announce(incident)


def _relieve_those_without_the_role() -> None:
    """For a role that was taken away past the console, or an owner who never had it."""
    held = incidents.all_open().filter(assignee__is_active=True, assignee__is_superuser=False)
    for user_id, kind in held.order_by().values_list("assignee", "kind").distinct():
        if teams.can_resolve(person := User.objects.get(pk=user_id), kind):
            continue
        theirs = held.filter(assignee=person, kind=kind)
        for pk in theirs.values_list("pk", flat=True):
            with _on_its_own():
                incident = theirs.select_for_update(of=["self"]).filter(pk=pk).first()
                if incident is None or handover.is_own(person, incident):
                    continue
                if (heir := handover.find_heir(incident)).person not in (person, None):
                    reason = f"{person} lacks the role to resolve it."
                    handover.pass_on(incident, heir, actor=ENGINE, reason=reason)


def _put_back_on_the_ladder() -> None:
    climbing = Job.objects.filter(subject_type="incident", kind=incidents.CLIMB)
    every = incidents.all_open().order_by().values_list(Cast("pk", CharField()), flat=True)
    fallen = [int(each) for each in every.difference(climbing.values("subject_id"))]
    for incident in incidents.all_open().filter(pk__anyof=fallen):
        jobs.enqueue(incidents.CLIMB, subject=incidents.as_subject(incident), at=incident.due_at)
