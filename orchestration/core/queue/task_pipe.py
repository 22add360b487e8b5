"""Lets a cluster outlive an idle worker.

One idle worker waits for the next task with the lock of django-q2's queue in hand. That lock is a
semaphore, which stays taken if the worker is killed, and then no other is ever given a task.
"""

import fcntl
import tempfile

import django_q.cluster
from django_q.queues import Queue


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


def survive_idle_deaths() -> None:
    """Call it before the cluster makes its queues. django-q2 has no setting for them."""
    django_q.cluster.Queue = _queue
