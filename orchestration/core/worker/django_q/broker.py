"""Connects the job table to django-q2: when jobs are due, the cluster is given a task.

One idle worker waits for the next task with the lock of django-q2's queue in hand. That lock is a
semaphore, which stays taken if the worker is killed, and then no other is ever given a task.
"""

import fcntl
import logging
import tempfile
import time
import uuid
from collections.abc import Callable
from typing import Any

import django_q.cluster
import psycopg
from django.db import Error, connection
from django.utils import timezone
from django_q.brokers.orm import ORM
from django_q.conf import Conf
from django_q.models import OrmQ
from django_q.queues import Queue
from django_q.signing import SignedPackage

from orchestration.core.crypto import keys
from orchestration.core.db import migration_status
from orchestration.core.queue import leases, wakeups
from orchestration.core.worker.django_q import cluster, signatures
from orchestration.core.worker.drain import POLL_SECONDS

logger = logging.getLogger(__name__)
PATROL_SECONDS = 30
_BUSY_SECONDS = 0.05  # a backlog gets its next drain this soon
_NO_TIMEOUT = -1  # a drain watches itself, since it may have to keep replies through a long outage
_RECHECK_SECONDS = 1.0  # between looks at a schema that does not match
_NO_ANSWER_YET = "The database has not answered yet."
_LOCKED_OUT = "It cannot read the job table. A migration may be holding it."
# In SQL and in one statement, because it is asked all day, and before every drain.
_GLANCE = (
    f"SELECT EXISTS (SELECT 1 FROM {OrmQ._meta.db_table}), COUNT(*), MAX(id) "
    f"FROM {migration_status.LEDGER}"
)
Task = tuple[int | None, str]


class _FileLock:
    """The kernel frees it when its holder dies."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it lasts as long as the cluster

    def __enter__(self) -> None:
        fcntl.lockf(self._file, fcntl.LOCK_EX)

    def __exit__(self, *exception: object) -> None:
        fcntl.lockf(self._file, fcntl.LOCK_UN)


def _queue(maxsize: int = 0) -> Queue:
    queue = Queue(maxsize)
    queue._rlock = _FileLock()
    return queue


# So that a cluster outlives an idle worker. It loads its broker before it makes its queues, and
# django-q2 has no setting for them.
django_q.cluster.Queue = _queue


class JobBroker(ORM):
    """Of the cluster's processes, all but one run drains, and that one runs everything else."""

    _next_patrol = 0.0
    _ordinary: tuple[int, float] | None = None  # the running task's row, and when it times out
    _away = False
    _wait = POLL_SECONDS
    _refusal = _NO_ANSWER_YET  # why no job may be taken
    _matched: list[int] | None = None  # the count and last id of the migrations that matched

    def __init__(self, list_key: str | None = None) -> None:
        super().__init__(list_key)
        self._listener = wakeups.Listener()
        migration_status.read_code()  # before the cluster forks

    def dequeue(self) -> list[Task]:
        cluster.note_broker_alive()
        lanes: list[str] = Conf.conf["lanes"]
        slot = cluster.free_slot(max(Conf.WORKERS - 1, 1))
        due: list[str] = []
        tasks: list[Task] = []
        try:
            if slot is None:
                time.sleep(_BUSY_SECONDS)  # the drains find new jobs for themselves
            self._listener.wait(self._wait)
            has_ordinary_tasks = self._glance()
            if not self._refusal:
                due = [] if slot is None else leases.lanes_with_work(lanes)
                tasks += self._patrol() + (self._ordinary_task() if has_ordinary_tasks else [])
            self._wait = _BUSY_SECONDS if due else POLL_SECONDS
            self._away = False
        except (Error, psycopg.Error) as error:
            if not self._away:
                logger.warning("The database is not answering: %s", error)
            self._away, self._matched = True, None
            connection.close()
            time.sleep(2 * POLL_SECONDS)
        # With nothing due, a drain still goes out now and then, to prove that workers answer.
        if slot is not None and (due or cluster.pulse_is_due()):
            cluster.note_broker_alive()
            cluster.occupy(slot)
            tasks.insert(0, self._drain(slot, lanes, due))
        return tasks

    def _drain(self, slot: int, lanes: list[str], due: list[str]) -> Task:
        name = "+".join(due) or "heartbeat"
        if refusal := self._refusal or (_LOCKED_OUT if self._away and not due else ""):
            return _task(name, cluster.stand_by, slot, lanes, refusal, timeout=Conf.TIMEOUT)
        return _task(name, cluster.drain, slot, lanes, due, timeout=_NO_TIMEOUT)

    def _glance(self) -> bool:
        """Whether `async_task` has queued anything. The same query notices a migration."""
        if self._matched is None and not self._schema_matches():
            time.sleep(_RECHECK_SECONDS)
            return False
        with connection.cursor() as cursor:
            cursor.execute(_GLANCE)
            has_ordinary_tasks, *migrations = cursor.fetchone()
        if migrations != self._matched:
            self._matched = migrations if self._schema_matches() else None
        return bool(has_ordinary_tasks)

    def _schema_matches(self) -> bool:
        refusal = migration_status.mismatch()
        if refusal != self._refusal:
            # Once for each spell, though its reason changes with each step of a `migrate`.
            if refusal and self._refusal in ("", _NO_ANSWER_YET):
                logger.warning("Taking no jobs. %s", refusal)
            elif not refusal and self._refusal != _NO_ANSWER_YET:
                logger.warning("The code and the database match again; taking jobs")
            self._refusal = refusal
            cluster.note_refusing(bool(refusal))
        return not refusal

    def _patrol(self) -> list[Task]:
        now = time.monotonic()
        # The first one waits, so that work which fell due during downtime can catch up.
        self._next_patrol = self._next_patrol or now + PATROL_SECONDS
        if now < self._next_patrol:
            return []
        self._next_patrol = now + PATROL_SECONDS
        return [
            _task("watchdog", "orchestration.core.monitoring.watchdog.patrol", timeout=Conf.TIMEOUT)
        ]

    def _ordinary_task(self) -> list[Task]:
        """One task from `async_task` at a time, so that they can never crowd out the drains."""
        rows = OrmQ.objects.filter(key=self.list_key)
        if self._ordinary:
            running, times_out = self._ordinary
            if time.monotonic() < times_out and rows.filter(pk=running).exists():
                return []
            self._ordinary = None
        task = rows.filter(lock__lte=timezone.now()).order_by("pk").first()
        if task and rows.filter(pk=task.pk, lock=task.lock).update(lock=self.timeout(task)):
            self._ordinary = task.pk, time.monotonic() + Conf.TIMEOUT
            return [(task.pk, signatures.renewed(task.payload, keys.in_effect()[keys.SECRET]))]
        return []


def _task(name: str, function: Callable[..., None] | str, *arguments: object, timeout: int) -> Task:
    package: dict[str, Any] = {
        "id": uuid.uuid4().hex,
        "name": name,
        "func": function,
        "args": arguments,
        "kwargs": {},
        "started": timezone.now(),
        "timeout": timeout,
        "save": False,
    }
    return None, SignedPackage.dumps(package)
