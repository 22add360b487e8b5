"""Limits how long a statement waits for a lock, and recognises the error when it gives up."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import OperationalError

from orchestration.core.db import sessions

_LOCK_STATES = {"55P03", "40P01", "40001"}  # lock timeout, deadlock, serialization


def is_lock_failure(error: Exception) -> bool:
    state = getattr(error.__cause__, "sqlstate", None)
    return isinstance(error, OperationalError) and (state in _LOCK_STATES or "locked" in str(error))


@contextmanager
def short_lock_waits(task: str = "worker") -> Iterator[None]:
    """On PostgreSQL, this thread waits a second at most for a lock, even after reconnecting.

    If its process freezes, its own locks go when its leases do. Its session is named, so that
    `pg_stat_activity` says which process holds a lock.
    """
    limits = {
        "lock_timeout": "1s",
        "idle_in_transaction_session_timeout": f"{settings.OPSCONSOLE_LEASE}s",
        "tcp_user_timeout": f"{settings.OPSCONSOLE_LEASE}s",  # frozen with a large result unread
        "application_name": f"opsconsole {task} {socket.gethostname()[:30]} {os.getpid()}",
    }
    with sessions.configured(limits):
        yield
