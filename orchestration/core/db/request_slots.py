"""Lets web requests wait for a run without keeping other requests from being served.

A web process has many threads and a few slots, each of which is a database session. A request
works only while it has a slot, and one that waits gives its slot back between looks.
"""

import threading
import time
from collections.abc import Callable
from queue import LifoQueue
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections

_FIRST_PAUSE, _LONGEST_PAUSE = 0.01, 0.25
_free: LifoQueue[Any] = LifoQueue()
_own = threading.local()
_slots = 0  # none under a server that `configure` was not called for
_waiters = threading.BoundedSemaphore(4)


def configure(*, slots: int, waiters: int) -> None:
    """Once in each web process, which must have a thread for each slot and each waiter."""
    global _slots, _waiters
    _slots, _waiters = slots, threading.BoundedSemaphore(waiters)
    for _ in range(slots):
        _free.put(None)


def take() -> None:
    if _slots and not hasattr(_own, "session"):
        if (session := _free.get()) is None:
            session = connections.create_connection(DEFAULT_DB_ALIAS)
            session.inc_thread_sharing()
        _own.session = connections[DEFAULT_DB_ALIAS] = session


def give_back(**signal: Any) -> None:
    if session := vars(_own).pop("session", None):
        del connections[DEFAULT_DB_ALIAS]
        _free.put(session)


def wait_until(is_ready: Callable[[], bool], seconds: float) -> bool:
    """Call it in no transaction. False at once if as many are waiting as may."""
    if is_ready():
        return True
    if not _waiters.acquire(blocking=False):
        return False
    try:
        until, pause = time.monotonic() + seconds, _FIRST_PAUSE
        while (left := until - time.monotonic()) > 0:
            give_back()
            time.sleep(min(pause, left))
            take()
            if is_ready():
                return True
            pause = min(1.3 * pause, _LONGEST_PAUSE)
        return False
    finally:
        _waiters.release()
