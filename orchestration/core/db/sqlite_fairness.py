"""Makes SQLite's writers take turns, so that a busy one cannot starve the others.

Left alone, a writer that finds the lock taken looks again less and less often, while a busy one
takes it back at once. A worker can then wait out its lease with a partner's answer in hand.

So those who wait share a lock on the database's folder, and a newcomer lets them go first. That
lock only orders the writers. It is SQLite's own that keeps them apart.
"""

import fcntl
import os
import re
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from django.db import OperationalError

# A waiter that is frozen costs each write this much, and no more.
GIVE_WAY_SECONDS = 0.1
_POLL_SECONDS = 0.002
_BUSY = ("SQLITE_BUSY", "SQLITE_BUSY_RECOVERY")
_TAKES_THE_LOCK = re.compile(r"\s*(BEGIN|INSERT|UPDATE|DELETE|WITH(?! RECURSIVE))\b")


def install(connection: Any, **signal: Any) -> None:
    is_shared = connection.vendor == "sqlite" and not connection.is_in_memory_db()
    if is_shared and _in_turn not in connection.execute_wrappers:
        # First, because Django removes a passing wrapper from the end.
        connection.execute_wrappers.insert(0, _in_turn)


def _in_turn(execute: Callable[..., Any], sql: str, params: Any, many: bool, context: Any) -> Any:
    connection = context["connection"]
    # Of many rows, some may be written already when one is refused, so they are not tried again.
    if many or connection.connection.in_transaction or not _TAKES_THE_LOCK.match(sql):
        return execute(sql, params, many, context)
    (patience_ms,) = connection.connection.execute("PRAGMA busy_timeout").fetchone()
    line = os.open(Path(connection.settings_dict["NAME"]).parent, os.O_RDONLY)
    try:
        connection.connection.execute("PRAGMA busy_timeout = 0")
        _give_way(line)
        return _wait_in(line, partial(execute, sql, params, many, context), patience_ms / 1000)
    finally:
        os.close(line)
        connection.connection.execute(f"PRAGMA busy_timeout = {patience_ms}")


def _give_way(line: int) -> None:
    until = time.monotonic() + GIVE_WAY_SECONDS
    while not _take(line, fcntl.LOCK_EX) and time.monotonic() < until:
        time.sleep(_POLL_SECONDS)


def _wait_in(line: int, write: Callable[[], Any], seconds: float) -> Any:
    until = time.monotonic() + seconds
    while True:
        _take(line, fcntl.LOCK_SH)
        try:
            return write()
        except OperationalError as error:
            is_busy = getattr(error.__cause__, "sqlite_errorname", "") in _BUSY
            if not is_busy or time.monotonic() >= until:
                raise
        time.sleep(_POLL_SECONDS)


def _take(line: int, how: int) -> bool:
    """False if others are in the way. On a file system without such locks, nobody ever is."""
    try:
        fcntl.flock(line, how | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, BlockingIOError)
    return True
