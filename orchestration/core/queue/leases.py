"""Claims jobs, keeps their leases, and fences off a worker that has lost one.

Leases use the database's clock, so machines whose clocks differ still agree on who holds a job.
"""

import uuid
from collections.abc import Collection, Sequence
from datetime import timedelta
from functools import cache
from itertools import compress
from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Expression, Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from orchestration.core.models import Job
from orchestration.core.queue.handlers import Again, Done, Later, Next

# Each takes a turn of its own, which is slow, so they are shared out among the living workers.
ORPHANS_AT_ONCE = 10

# Which job killed the last worker is not known yet, so all of its jobs become suspects.
_CLAIM = """
    WITH orphans AS (
        SELECT id FROM core_job WHERE lane = %s AND lease_until < {now} {among}
        ORDER BY lease_until LIMIT {most_orphans} {lock}
    ), due AS (
        SELECT id FROM core_job WHERE lane = %s AND lease_until IS NULL AND due_at <= %s {among}
        ORDER BY due_at LIMIT {most} {lock}
    ), chosen AS (SELECT id FROM orphans UNION ALL SELECT id FROM due LIMIT {most})
    UPDATE core_job SET fence = %s, lease_until = {lease_end},
        crashes = CASE WHEN lease_until IS NOT NULL AND crashes = 0 THEN 1 ELSE crashes END
    WHERE id {is_chosen}
    RETURNING *
"""
# An array, for the reason that `ChosenBy` gives.
_IS_CHOSEN = {"postgresql": "= ANY(ARRAY(SELECT id FROM chosen))", "sqlite": "IN chosen"}


class LeaseLost(Exception):
    """Another worker has taken the job over, or it was withdrawn."""


def _lease_end(seconds: int) -> Expression:
    return Now() + timedelta(seconds=seconds)


@cache
def _lease_end_in_sql(seconds: int) -> tuple[str, Sequence[Any]]:
    return _compiled(_lease_end(seconds))


@cache
def _database_now() -> str:
    return _compiled(Now())[0]


def _our_now() -> Any:
    return connection.ops.adapt_datetimefield_value(timezone.now())


def _compiled(expression: Expression) -> tuple[str, Sequence[Any]]:
    query = Job.objects.all().query
    compiler = query.get_compiler(connection=connection)
    sql, values = compiler.compile(expression.resolve_expression(query))
    return sql, values


def _still_held(jobs: Collection[Job]) -> QuerySet[Job]:
    return _fenced([job.pk for job in jobs], {job.fence for job in jobs})


def _fenced(ids: Collection[int], fences: Collection[Any]) -> QuerySet[Job]:
    return Job.objects.filter(pk__anyof=ids, fence__anyof=fences).order_by("pk")


def lanes_with_work(lanes: Sequence[str]) -> list[str]:
    """In SQL, because an idle cluster asks several times a second, and a busy one has a backlog."""
    if not lanes:
        return []
    now = _our_now()
    with connection.cursor() as cursor:
        cursor.execute(
            _lanes_query(len(lanes)), [value for lane in lanes for value in (lane, now, lane)]
        )
        return list(compress(lanes, cursor.fetchone()))


@cache
def _lanes_query(count: int) -> str:
    has_work = (
        "((SELECT MIN(due_at) FROM core_job WHERE lane = %s AND lease_until IS NULL) <= %s OR "
        f"EXISTS (SELECT 1 FROM core_job WHERE lease_until < {_database_now()} AND lane = %s))"
    )
    return f"SELECT {', '.join([has_work] * count)}"


def overdue(by: timedelta) -> QuerySet[Job]:
    return Job.objects.filter(
        Q(lease_until__isnull=True, due_at__lt=timezone.now() - by) | Q(lease_until__lt=Now() - by)
    )


def claim(lane: str, most: int, *only: Q) -> list[Job]:
    """Leases up to `most` jobs, those of dead workers first. One statement, and its own commit."""
    among, its_values = "", ()
    if only:
        chosen, its_values = Job.objects.filter(*only).values("pk").query.sql_with_params()
        among = f"AND id IN ({chosen})"
    lease_end, lease = _lease_end_in_sql(settings.OPSCONSOLE_LEASE)
    statement = _CLAIM.format(
        among=among,
        most=int(most),
        most_orphans=ORPHANS_AT_ONCE,
        now=_database_now(),
        lease_end=lease_end,
        is_chosen=_IS_CHOSEN[connection.vendor],
        lock="FOR UPDATE SKIP LOCKED" if connection.features.has_select_for_update else "",
    )
    fence = Job._meta.get_field("fence").get_db_prep_value(uuid.uuid4(), connection)
    values = [lane, *its_values, lane, _our_now(), *its_values, fence, *lease]
    return sorted(Job.objects.raw(statement, values), key=lambda job: (job.due_at, job.pk))


@transaction.atomic
def renew(jobs: Collection[Job]) -> None:
    # A row that someone has locked cannot be claimed either, and is renewed next time.
    free = _still_held(jobs).select_for_update(skip_locked=True).values("pk")
    Job.objects.filter(pk__chosen_by=free).update(lease_until=_lease_end(settings.OPSCONSOLE_LEASE))


def give_back(job: Job) -> None:
    _still_held([job]).update(lease_until=None, fence=None)


def presume_crash(job: Job) -> None:
    """Counts a crash against a suspect before it runs. Its next commit clears the count."""
    _still_held([job]).update(crashes=job.crashes + 1)


def acquit(job: Job) -> None:
    """Takes back the crash presumed of a suspect that had to wait, and did not crash."""
    _still_held([job]).update(crashes=job.crashes)


def commit(turns: Sequence[tuple[Job, Next]]) -> None:
    """Records what comes next for each job. Call it last in the turn's transaction."""
    ours = _fenced([job.pk for job, _ in turns], {job.fence for job, _ in turns})
    locked = ours.select_for_update().values_list("pk", "fence", "wakes")
    stored = {pk: (fence, wakes) for pk, fence, wakes in locked}
    finished, parked = [], []
    kept: dict[int, list[int]] = {}
    repeats = {job.pk: job.repeats + 1 if _is_repeat(each) else 0 for job, each in turns}
    for job, following in turns:
        fence, wakes = stored.get(job.pk, (None, None))
        if fence != job.fence:
            raise LeaseLost(job)
        if not isinstance(following, Done | Later):
            kept.setdefault(repeats[job.pk], []).append(job.pk)
        elif wakes != job.wakes:
            parked.append((job, Later(timezone.now())))
        elif isinstance(following, Later):
            parked.append((job, following))
        else:
            finished.append(job.pk)
    if finished:
        Job.objects.filter(pk__anyof=finished).delete()
    for count, ids in kept.items():
        Job.objects.filter(pk__anyof=ids).update(
            lease_until=_lease_end(settings.OPSCONSOLE_LEASE), crashes=0, repeats=count
        )
    for job, later in parked:
        Job.objects.filter(pk=job.pk).update(
            due_at=later.at,
            held_by=later.held_by,
            lease_until=None,
            fence=None,
            crashes=0,
            repeats=repeats[job.pk],
        )
    for job, _ in turns:
        job.repeats = repeats[job.pk]


def _is_repeat(following: Next) -> bool:
    if isinstance(following, Later):
        return following.at <= timezone.now()
    return isinstance(following, Again) and not following.progressed
