"""Recognises a database that takes no writes, as on a full disk, and says how much room is left."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from django.db import Error, connection

from orchestration.core.db import sql

NO_WRITES = "The database takes no writes. Its disk may be full."
_FAILING_STATES = {"53100", "58030", "25006"}  # disk full, I/O error, read-only
_FAILING_ON_SQLITE = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN")
_LOCAL_HOSTS = ("", "localhost", "127.0.0.1", "::1")


class Space(NamedTuple):
    folder: Path
    free: int  # bytes
    total: int


def is_write_failure(error: BaseException) -> bool:
    """Whether the database's storage is at fault, and not the statement."""
    cause = error.__cause__
    return isinstance(error, Error) and (
        getattr(cause, "sqlstate", None) in _FAILING_STATES
        or getattr(cause, "sqlite_errorname", "").startswith(_FAILING_ON_SQLITE)
    )


def describe(error: BaseException) -> str:
    said = next(iter(str(error).strip().splitlines()), type(error).__name__)
    return f"The database takes no writes: {said.rstrip('.')}."


def try_new_page() -> None:
    """In a transaction, a write that needs new room. On a full disk, a small row can still fit."""
    may_make = "SELECT has_database_privilege(current_database(), 'TEMP')"
    if connection.vendor == "postgresql" and sql.column(may_make)[0]:
        with connection.cursor() as cursor:
            cursor.execute("CREATE TEMP TABLE room_probe AS SELECT 1; DROP TABLE room_probe")


@contextmanager
def brief_wait() -> Iterator[None]:
    """Within it, SQLite's write lock is waited for three seconds at most."""
    if connection.vendor != "sqlite":
        yield
        return
    (usual,) = sql.column("PRAGMA busy_timeout")
    sql.run("PRAGMA busy_timeout = 3000")
    try:
        yield
    finally:
        sql.run(f"PRAGMA busy_timeout = {usual}")


def space() -> Space | None:
    """Of the disk that holds the database, if this machine can see it."""
    if connection.vendor == "sqlite":
        folder = Path(connection.settings_dict["NAME"]).parent
    else:
        host = connection.settings_dict["HOST"] or ""
        # Only a privileged role is shown it.
        named = sql.column("SELECT setting FROM pg_settings WHERE name = 'data_directory'")
        if not (named and (host in _LOCAL_HOSTS or host.startswith("/"))):
            return None
        folder = Path(named[0])
    with suppress(OSError):
        usage = shutil.disk_usage(folder)
        return Space(folder, usage.free, usage.total)
    return None
