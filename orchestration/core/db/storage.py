"""Recognises a database that takes no writes, as on a full disk, and says how much room is left."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from django.db import Error, connection, transaction

from orchestration.core.db import sql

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
    """Commits a write that needs new room. On a full disk, a change to an old row can still fit."""
    if connection.vendor == "postgresql":
        with transaction.atomic():
            if sql.column("SELECT has_database_privilege(current_database(), 'TEMP')")[0]:
                sql.run("CREATE TEMP TABLE room_probe ON COMMIT DROP AS SELECT 1")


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
