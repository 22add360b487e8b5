"""Claims jobs, keeps their leases, and fences off a worker that has lost one.

Leases use the database's clock, so machines whose clocks differ still agree on who holds a job.
"""

import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import nullcontext
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from orchestration.core.db import bulk, sql
from orchestration.core.models import Job
from orchestration.core.queue.handlers import Again, Call, Done, Later, Next
from orchestration.core.queue.jobs import BUSY

# Each takes a turn of its own, which is slow, so they are shared out among the living workers.
ORPHANS_AT_ONCE = 10

# Ends the share of a job that has waited, so that its timer does not queue behind new work.
RESUMED = ", resumed"

# Which job killed the last worker is not known yet, so all of its jobs become suspects.
_CLAIM = """
    WITH {picks}, chosen AS ({union} LIMIT %s)
    UPDATE core_job SET fence = %s, lease_until = {lease_end},
        crashes = CASE WHEN lease_until IS NOT NULL AND crashes = 0 THEN 1 ELSE crashes END
    WHERE id IN chosen
    RETURNING {{columns}}
"""
_DUE = "lease_until IS NULL AND due_at <= %s"
# It steps through the index from one share to the next, and so never reads a backlog.
_SHARES = """
    WITH RECURSIVE shares(name) AS (
        SELECT MIN(share) FROM core_job WHERE lane = %s AND lease_until IS NULL
        UNION ALL
        SELECT (
            SELECT MIN(share) FROM core_job WHERE lane = %s AND lease_until IS NULL AND share > name
        ) FROM shares WHERE name IS NOT NULL
    ), oldest AS (
        SELECT name, (
            SELECT MIN(due_at) FROM core_job
            WHERE lane = %s AND lease_until IS NULL AND share = name
        ) AS due_at FROM shares
    )
    SELECT name FROM oldest WHERE due_at <= %s ORDER BY due_at
"""


class LeaseLost(Exception):
    """Another worker has taken the job over, or it was withdrawn."""


def _database_time(seconds: float = 0) -> str:
    """SQL for the database's clock, that many seconds from now."""
    if connection.vendor == "postgresql":
        return f"STATEMENT_TIMESTAMP() + INTERVAL '{seconds} seconds'"
    return f"STRFTIME('%%Y-%%m-%%d %%H:%%M:%%f', 'NOW', '{seconds} seconds')"


def _still_held(jobs: Collection[Job]) -> QuerySet[Job]:
    ids, fences = [job.pk for job in jobs], {job.fence for job in jobs}
    return Job.objects.filter(pk__anyof=ids, fence__anyof=fences).order_by("pk")


def lanes_with_work(lanes: Sequence[str]) -> list[str]:
    """In SQL, because an idle cluster asks several times a second, and a busy one has a backlog."""
    if not lanes:
        return []
    statement = f"""
        SELECT column1 FROM (VALUES {", ".join(["(%s)"] * len(lanes))}) AS lanes
        WHERE (SELECT MIN(due_at) FROM core_job WHERE lane = column1 AND lease_until IS NULL) <= %s
        UNION SELECT lane FROM core_job WHERE lease_until < {_database_time()}
    """
    found = sql.column(statement, *lanes, timezone.now())
    return [lane for lane in lanes if lane in found]


def shares_with_work(lane: str) -> list[str]:
    """The one whose first job has waited longest comes first."""
    return sql.column(_SHARES, lane, lane, lane, timezone.now())


def overdue(by: timedelta) -> QuerySet[Job]:
    return Job.objects.filter(
        Q(lease_until__isnull=True, due_at__lt=timezone.now() - by) | Q(lease_until__lt=Now() - by)
    )


def claim(
    lane: str,
    most: int,
    *only: Q,
    shares: Mapping[str, int] | None = None,
    may_take_over: Callable[[], bool] = lambda: True,
) -> list[Job]:
    """Leases up to `most` jobs, those of dead workers first. One statement, and its own commit.

    The rest are those that fell due first, or else so many from each of the `shares`.
    """
    # SQLite's lock can take longer than a lease to get, so it is taken before asking.
    with transaction.atomic() if connection.vendor == "sqlite" else nullcontext():
        claimed = _claim(lane, most, only, shares, ORPHANS_AT_ONCE if may_take_over() else 0)
    return sorted(claimed, key=lambda job: (job.due_at, job.pk))


def _claim(
    lane: str, most: int, only: Sequence[Q], shares: Mapping[str, int] | None, orphans: int
) -> list[Job]:
    among, its_values, now = "", (), timezone.now()
    if only:
        chosen, its_values = Job.objects.filter(*only).values("pk").query.sql_with_params()
        among = f"AND id IN ({chosen})"
    picks: list[tuple[str, list[Any], str, int]] = [
        (f"lease_until < {_database_time()}", [], "lease_until", orphans)
    ]
    if shares is None:
        picks.append((_DUE, [now], "due_at", most))
    else:
        picks += [
            (f"{_DUE} AND share = %s", [now, name], "due_at", n) for name, n in shares.items()
        ]
    statement = _CLAIM.format(
        picks=", ".join(
            f"pick{number} AS (SELECT id FROM core_job WHERE lane = %s AND {test} {among} "
            f"ORDER BY {order} LIMIT %s FOR UPDATE SKIP LOCKED)"
            for number, (test, _, order, _) in enumerate(picks)
        ),
        union=" UNION ALL ".join(f"SELECT id FROM pick{number}" for number in range(len(picks))),
        lease_end=_database_time(settings.OPSCONSOLE_LEASE),
    )
    values = [each for _, own, _, limit in picks for each in (lane, *own, *its_values, limit)]
    return bulk.select(Job, statement, *values, most, uuid.uuid4())


@transaction.atomic
def renew(jobs: Collection[Job]) -> None:
    # A row that someone has locked cannot be claimed either, and is renewed next time.
    free = _still_held(jobs).select_for_update(skip_locked=True).values("pk")
    lease_end = Now() + timedelta(seconds=settings.OPSCONSOLE_LEASE)
    Job.objects.filter(pk__chosen_by=free).update(lease_until=lease_end)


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
    lease = settings.OPSCONSOLE_LEASE
    locked = sql.run(
        f"SELECT id, CAST(fence AS text), wakes, lease_until > {_database_time(lease * 0.75)}, "
        "crashes, repeats, calling, held_by FROM core_job WHERE id IN %s AND fence IS NOT NULL "
        "ORDER BY id FOR UPDATE",
        [job.pk for job, _ in turns],
    )
    stored: dict[tuple[int, Any], list[Any]] = {
        (pk, uuid.UUID(fence)): rest for pk, fence, *rest in locked
    }
    finished, parked = [], []
    kept: dict[tuple[Any, ...], list[int]] = {}
    repeats = {job.pk: job.repeats + 1 if _is_repeat(each) else 0 for job, each in turns}
    for job, following in turns:
        if (job.pk, job.fence) not in stored:
            raise LeaseLost(job)
        wakes, is_fresh, *before = stored[job.pk, job.fence]
        if not isinstance(following, Done | Later):
            # The turn in a thread is the one that may have crashed a worker.
            is_suspect = isinstance(following, Again) and following.in_thread
            crashes = job.crashes if is_suspect else 0
            after = (crashes, repeats[job.pk], *_place(following, *before[2:]))
            if not is_fresh or after != tuple(before):
                kept.setdefault(after, []).append(job.pk)
        elif wakes != job.wakes:
            parked.append(_parked(job, Later(timezone.now()), repeats[job.pk]))
        elif isinstance(following, Later):
            parked.append(_parked(job, following, repeats[job.pk]))
        else:
            finished.append(job.pk)
    if finished:
        sql.run("DELETE FROM core_job WHERE id IN %s", finished)
    for after, ids in kept.items():
        sql.run(
            "UPDATE core_job SET crashes = %s, repeats = %s, calling = %s, held_by = %s, "
            f"lease_until = {_database_time(lease)} WHERE id IN %s",
            *after,
            ids,
        )
    bulk.update_values(Job, parked)
    for job, _ in turns:
        job.repeats = repeats[job.pk]


def _place(following: Again | Call, calling: str, held_by: str) -> tuple[str, str]:
    """The `calling` and `held_by` of a job that keeps its lease."""
    was_given_a_place = held_by.startswith(BUSY)
    if isinstance(following, Call):
        return following.target, "" if was_given_a_place else held_by
    return calling if was_given_a_place else "", held_by


def _parked(job: Job, later: Later, repeats: int) -> dict[str, Any]:
    return {
        "id": job.pk,
        "due_at": later.at,
        "held_by": later.held_by,
        "share": job.share.removesuffix(RESUMED)
        + ("" if later.held_by.startswith(BUSY) else RESUMED),
        "calling": "",
        "lease_until": None,
        "fence": None,
        "crashes": 0,
        "repeats": repeats,
    }


def _is_repeat(following: Next) -> bool:
    if isinstance(following, Later):
        return following.at <= timezone.now()
    return isinstance(following, Again) and not following.progressed
