"""Adds, wakes and withdraws jobs, in the caller's transaction."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from django.utils import timezone

from orchestration.core.db import bulk, sql
from orchestration.core.models import Job, Subject
from orchestration.core.queue import wakeups
from orchestration.core.queue.handlers import HANDLERS

BUSY = "busy:"  # begins the `held_by` of a job that waits for a place among calls in flight

# One statement, so that no wake-up can slip between a look and a write.
_UPSERT = """
    INSERT INTO core_job
        (subject_type, subject_id, kind, strand, lane, share, due_at, held_by, wakes, crashes)
    {source}
    ON CONFLICT (subject_type, subject_id, kind, strand) DO UPDATE SET
        wakes = core_job.wakes + 1,
        due_at = CASE WHEN excluded.due_at < core_job.due_at
                      THEN excluded.due_at ELSE core_job.due_at END
"""
_UNTOUCHED = {"held_by": "", "wakes": 0, "crashes": 0}
_PARKED = "FROM core_job WHERE NOT (held_by = '') AND held_by IN %s AND lease_until IS NULL"
# A locked row is being claimed or woken already; waiting for it could deadlock.
_RELEASE = f"""
    WITH chosen AS (SELECT id {_PARKED} FOR UPDATE SKIP LOCKED)
    UPDATE core_job SET due_at = %s, held_by = '' WHERE id IN chosen RETURNING id
"""


class Wanted(NamedTuple):
    """A turn that a handler is to take by `at` (default: now). Its `share` defaults to its kind."""

    kind: str
    subject: Subject
    strand: str = ""
    at: datetime | None = None
    share: str = ""


def enqueue(
    kind: str, *, subject: Subject, strand: str = "", at: datetime | None = None, share: str = ""
) -> None:
    """Makes sure that the handler takes a turn by `at` (default: now)."""
    enqueue_all([Wanted(kind, subject, strand, at, share)])


def enqueue_all(wanted: Sequence[Wanted]) -> None:
    """As `enqueue`, for different jobs."""
    now, rows = timezone.now(), []
    for kind, subject, strand, at, share in wanted:
        if (handler := HANDLERS.get(kind)) is None:
            raise LookupError(f"No handler is registered for {kind!r} jobs.")
        row = {"kind": kind, "strand": strand, "lane": handler.lane, "share": share or kind}
        rows.append(subject.columns | row | {"due_at": at or now} | _UNTOUCHED)
    for source, values in bulk.sources(Job, rows) if rows else ():
        sql.run(_UPSERT.format(source=source), *values)
    if any(each.at is None for each in wanted):
        wakeups.announce()


def withdraw(
    kind: str | None,
    subjects: Iterable[Subject],
    *,
    strands: Collection[str] | None = None,
    sparing: Collection[Job] = (),
) -> None:
    """Deletes jobs for subjects of one type. A worker that holds one has its commit refused."""
    if not (named := list(subjects)):
        return
    tests = {
        "subject_type = %s": named[0].type,
        "subject_id IN %s": {subject.id for subject in named},
        "NOT (id IN %s)": [job.pk for job in sparing],
        "kind = %s": kind,
        "strand IN %s": None if strands is None else set(strands),
    }
    given = {test: value for test, value in tests.items() if value is not None}
    sql.run(f"DELETE FROM core_job WHERE {' AND '.join(given)}", *given.values())


def release(*held_by: str) -> None:
    """Wakes the jobs parked behind something that has now cleared."""
    # The look comes first, because on SQLite even a write of no rows takes the one lock.
    is_any = held_by and sql.run(f"SELECT 1 {_PARKED} LIMIT 1", held_by)
    if is_any and sql.run(_RELEASE, held_by, timezone.now()):
        wakeups.announce()
