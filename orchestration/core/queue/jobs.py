"""Adds, wakes and withdraws jobs, in the caller's transaction."""

from collections.abc import Collection, Iterable
from datetime import datetime

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from orchestration.core.models import Job, Subject
from orchestration.core.queue.handlers import HANDLERS

CHANNEL = "opsconsole_jobs"

# One statement, so that no wake-up can slip between a look and a write.
_UPSERT = """
    INSERT INTO core_job
        (subject_type, subject_id, kind, strand, lane, due_at, held_by, wakes, crashes)
    VALUES (%s, %s, %s, %s, %s, %s, '', 0, 0)
    ON CONFLICT (subject_type, subject_id, kind, strand) DO UPDATE SET
        wakes = core_job.wakes + 1,
        due_at = CASE WHEN excluded.due_at < core_job.due_at
                      THEN excluded.due_at ELSE core_job.due_at END
"""


def enqueue(kind: str, *, subject: Subject, strand: str = "", at: datetime | None = None) -> None:
    """Makes sure that the handler takes a turn by `at` (default: now)."""
    handler = HANDLERS.get(kind)
    if handler is None:
        raise LookupError(f"No handler is registered for {kind!r} jobs.")
    due_at = connection.ops.adapt_datetimefield_value(at or timezone.now())
    with connection.cursor() as cursor:
        cursor.execute(_UPSERT, [*subject, kind, strand, handler.lane, due_at])
    if at is None:
        _announce()


def withdraw(
    kind: str | None,
    subjects: Iterable[Subject],
    *,
    strands: Collection[str] | None = None,
    sparing: Collection[Job] = (),
) -> None:
    """Deletes jobs for subjects of one type. A worker that holds one has its commit refused."""
    if named := list(subjects):
        ids = {subject.id for subject in named}
        found = Job.objects.filter(subject_type=named[0].type, subject_id__anyof=ids)
        found = found.filter(kind=kind) if kind else found
        found = found if strands is None else found.filter(strand__in=strands)
        found.exclude(pk__anyof=[job.pk for job in sparing]).delete()


def release(*held_by: str) -> None:
    """Wakes the jobs parked behind something that has now cleared."""
    if not _parked(held_by).exists():
        return
    # A locked row is being claimed or woken already; waiting for it could deadlock.
    free = _parked(held_by).select_for_update(skip_locked=True).values("pk")
    if Job.objects.filter(pk__chosen_by=free).update(due_at=timezone.now(), held_by=""):
        _announce()


def _parked(held_by: Collection[str]) -> QuerySet[Job]:
    return Job.objects.exclude(held_by="").filter(held_by__anyof=held_by, lease_until=None)


def _announce() -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"NOTIFY {CHANNEL}")
