"""Claims jobs, keeps their leases, and fences off a worker that has lost one.

Leases use the database's clock, so machines whose clocks differ still agree on who holds a job.
"""

import uuid
from collections.abc import Collection, Sequence
from datetime import timedelta
from functools import cache
from itertools import compress

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Expression, Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from orchestration.core.models import Job
from orchestration.core.queue.handlers import Done, Later, Next


class LeaseLost(Exception):
    """Another worker has taken the job over, or it was withdrawn."""


def _lease_end() -> Expression:
    return Now() + timedelta(seconds=settings.OPSCONSOLE_LEASE)


def _expired() -> QuerySet[Job]:
    return Job.objects.filter(lease_until__isnull=False, lease_until__lt=Now())


def _due() -> QuerySet[Job]:
    return Job.objects.filter(lease_until__isnull=True, due_at__lte=timezone.now())


def _still_held(jobs: Collection[Job]) -> QuerySet[Job]:
    fences = {job.fence for job in jobs}
    return Job.objects.filter(pk__anyof=[job.pk for job in jobs], fence__in=fences).order_by("pk")


def lanes_with_work(lanes: Sequence[str]) -> list[str]:
    """In SQL, because an idle cluster asks several times a second, and a busy one has a backlog."""
    if not lanes:
        return []
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    with connection.cursor() as cursor:
        cursor.execute(
            _lanes_query(len(lanes)), [value for lane in lanes for value in (lane, now, lane)]
        )
        return list(compress(lanes, cursor.fetchone()))


@cache
def _lanes_query(count: int) -> str:
    database_now, _ = Job.objects.all().query.get_compiler(connection=connection).compile(Now())
    has_work = (
        "((SELECT MIN(due_at) FROM core_job WHERE lane = %s AND lease_until IS NULL) <= %s OR "
        f"EXISTS (SELECT 1 FROM core_job WHERE lease_until < {database_now} AND lane = %s))"
    )
    return f"SELECT {', '.join([has_work] * count)}"


def overdue(by: timedelta) -> QuerySet[Job]:
    return Job.objects.filter(
        Q(lease_until__isnull=True, due_at__lt=timezone.now() - by) | Q(lease_until__lt=Now() - by)
    )


@transaction.atomic
def claim(lane: str, most: int, *only: Q) -> list[Job]:
    """Leases up to `most` jobs, those of dead workers first."""

    def take(jobs: QuerySet[Job], count: int) -> list[Job]:
        return list(jobs.filter(*only, lane=lane).select_for_update(skip_locked=True)[:count])

    orphans = take(_expired().order_by("pk"), most)
    # Which job killed the last worker is not known yet, so all of them become suspects.
    if suspects := [job for job in orphans if not job.crashes]:
        Job.objects.filter(pk__in=[job.pk for job in suspects]).update(crashes=1)
        for job in suspects:
            job.crashes = 1
    jobs = orphans + take(_due().order_by("due_at"), most - len(orphans))
    fence = uuid.uuid4()
    Job.objects.filter(pk__anyof=[job.pk for job in jobs]).update(
        fence=fence, lease_until=_lease_end(), held_by=""
    )
    for job in jobs:
        job.fence = fence
    return jobs


@transaction.atomic
def renew(jobs: Collection[Job]) -> None:
    # A row that someone has locked cannot be claimed either, and is renewed next time.
    free = _still_held(jobs).select_for_update(skip_locked=True).values("pk")
    Job.objects.filter(pk__in=free).update(lease_until=_lease_end())


def give_back(job: Job) -> None:
    _still_held([job]).update(lease_until=None, fence=None)


def presume_crash(job: Job) -> None:
    """Counts a crash against a suspect before it runs. Its next commit clears the count."""
    _still_held([job]).update(crashes=job.crashes + 1)


def commit(turns: Sequence[tuple[Job, Next]]) -> None:
    """Records what comes next for each job. Call it last in the turn's transaction."""
    locked = _still_held([job for job, _ in turns]).select_for_update()
    stored = {pk: (fence, wakes) for pk, fence, wakes in locked.values_list("pk", "fence", "wakes")}
    finished, kept, parked = [], [], []
    for job, following in turns:
        fence, wakes = stored.get(job.pk, (None, None))
        if fence != job.fence:
            raise LeaseLost(job)
        if not isinstance(following, Done | Later):
            kept.append(job.pk)
        elif wakes != job.wakes:
            parked.append((job, Later(timezone.now())))
        elif isinstance(following, Later):
            parked.append((job, following))
        else:
            finished.append(job.pk)
    if finished:
        Job.objects.filter(pk__anyof=finished).delete()
    if kept:
        Job.objects.filter(pk__anyof=kept).update(lease_until=_lease_end(), crashes=0)
    for job, later in parked:
        Job.objects.filter(pk=job.pk).update(
            due_at=later.at, held_by=later.held_by, lease_until=None, fence=None, crashes=0
        )
