"""Runs a job's handler in a transaction, and contains whatever goes wrong in it."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from django.db import Error, OperationalError, connection, transaction

from orchestration.core.db import storage
from orchestration.core.db.lock_timeouts import is_lock_failure
from orchestration.core.inbox import stalls
from orchestration.core.models import Job
from orchestration.core.queue import leases
from orchestration.core.queue.handlers import HANDLERS, Again, Done, Next, Reply
from orchestration.core.util.values import make_storable
from orchestration.core.util.words import shorten

logger = logging.getLogger(__name__)

MOST_CRASHES = 3
MOST_REPEATS = 1000
# An incident never begets an incident, and the others have no page for one.
_INBOX_SUBJECTS = ("incident", "alert", "user", "chat")


class DatabaseAway(Exception):
    """The turn can be taken again once the database answers, and takes writes."""


class Locked(Exception):
    """Someone else holds a row that the turn needs, or ended its session: not the job's fault."""


@dataclass(eq=False)
class Turn:
    job: Job
    reply: Reply | None = None
    alone: bool = False
    locked_out: int = 0
    sessions_lost: int = 0
    not_before: float = 0  # on time.monotonic()
    target: str = ""  # of the call that it follows
    in_thread: bool = False
    has_timed_out: bool = False  # the same turn, in a thread, ran past its action's timeout

    def __post_init__(self) -> None:
        self.is_suspect = self.job.crashes > 0

    def put_off(self) -> None:
        """For one that met a lock. Each wait is longer, up to five seconds."""
        self.alone, self.locked_out = True, self.locked_out + 1
        self.not_before = time.monotonic() + min(0.25 * self.locked_out, 5)

    @property
    def can_share(self) -> bool:
        handler = HANDLERS.get(self.job.kind)
        suspect = self.job.crashes > 0 or self.job.repeats >= MOST_REPEATS
        return bool(handler and handler.group_turn and not (self.alone or suspect))


def take_together(turns: Sequence[Turn]) -> Sequence[Next] | None:
    """What comes next for each job of one kind, or None if they must be redone singly."""
    jobs = [turn.job for turn in turns]
    handler = HANDLERS.get(jobs[0].kind)
    assert handler is not None
    assert handler.group_turn is not None
    try:
        with transaction.atomic():
            following = handler.group_turn([(turn.job, turn.reply) for turn in turns])
            leases.commit(list(zip(jobs, following, strict=True)))
    except Exception as error:
        if storage.is_write_failure(error):
            raise DatabaseAway from error
        logger.info("A group of %d %s jobs failed", len(jobs), handler.kind, exc_info=True)
        return None
    return following


def take_alone(turn: Turn) -> Next:
    connection.ensure_connection()
    session = connection.connection
    try:
        try:
            return _attempt(turn)
        except leases.LeaseLost:
            raise
        except Exception as error:
            if turn.job.crashes and storage.is_write_failure(error):
                with suppress(Error):
                    leases.acquit(turn.job)
            _require_database(error)
            # Django reconnects by itself, so a database that answers may still have been away.
            was_cut_off = connection.connection is not session
            turn.sessions_lost += was_cut_off
            if is_lock_failure(error) or (was_cut_off and turn.sessions_lost < MOST_CRASHES):
                if turn.job.crashes:
                    with suppress(OperationalError):
                        leases.acquit(turn.job)
                raise Locked from error
            logger.exception("%s failed", turn.job)
            keep_late_reply(turn)
            return _give_up(turn.job, f"It raised {type(error).__name__}: {error}")
    except leases.LeaseLost:
        keep_late_reply(turn)
        return Done()


def keep_late_reply(turn: Turn) -> None:
    """Raises Locked or DatabaseAway if the reply must be offered again."""
    handler = HANDLERS.get(turn.job.kind)
    if not (turn.reply and handler and handler.late_reply):
        return
    try:
        with transaction.atomic():
            handler.late_reply(turn.job, turn.reply)
    except Exception as error:
        _require_database(error)
        if is_lock_failure(error):
            raise Locked from error
        logger.exception("A late reply to %s could not be kept", turn.job)


def _attempt(turn: Turn) -> Next:
    job = turn.job
    handler = HANDLERS.get(job.kind)
    if handler is None:
        return _give_up(job, f"No installed app handles {job.kind!r} jobs.")
    if job.crashes >= MOST_CRASHES:
        return _give_up(job, f"Its worker died {job.crashes} times while running it.")
    if job.repeats >= MOST_REPEATS:
        return _give_up(job, f"It took {job.repeats:,} turns in a row, and got nowhere.")
    if job.crashes:
        leases.presume_crash(job)
    job.has_own_thread, job.has_timed_out = turn.in_thread, turn.has_timed_out
    with transaction.atomic():
        following = handler.turn(job, turn.reply)
        leases.commit([(job, following)])
    if not (isinstance(following, Again) and following.in_thread):
        job.crashes = 0
    return following


def _give_up(job: Job, problem: str) -> Done:
    handler = HANDLERS.get(job.kind)
    give_up = handler.give_up if handler and handler.give_up else stalls.open_for_broken_job
    problem = make_storable(shorten(problem, 500))[0]
    error = _end_job(job, partial(give_up, job, problem))
    if error and not is_lock_failure(error) and job.subject_type not in _INBOX_SUBJECTS:
        cause = stalls.cause_of(job, problem)
        report = partial(stalls.open_incident, error=error, job_kind=job.kind)
        _end_job(job, partial(report, job.subject, job.strand, cause))
    return Done()


def _end_job(job: Job, report: Callable[[], None]) -> Exception | None:
    """If it returns an error, the lease is left to run out, so that the job is tried again."""
    try:
        with transaction.atomic():
            report()
            leases.commit([(job, Done())])
    except leases.LeaseLost:
        raise
    except Exception as error:
        _require_database(error)
        logger.exception("No incident could be opened for %s", job)
        return error
    return None


def _require_database(met: Exception) -> None:
    if storage.is_write_failure(met):
        raise DatabaseAway from met
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except Error as error:
        raise DatabaseAway from error
