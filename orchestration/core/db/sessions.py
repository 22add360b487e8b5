"""Configures PostgreSQL sessions, also behind a pooler, and ends the session of a hung thread.

PgBouncer refuses start-up options, and lends each transaction whichever session is free. So behind
it, settings are made for one transaction at a time, and never reach another client.
"""

import math
import os
import socket
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

import psycopg
from django.db import DEFAULT_DB_ALIAS, Error, InterfaceError, connections
from psycopg import sql
from psycopg.pq import TransactionStatus

# The locks of a process that froze, or whose machine died, must not last for ever.
# Compiling a query takes longer than any of ours does, and planning one about as long.
_USUAL = {
    "idle_in_transaction_session_timeout": "60s",
    "jit": "off",
    "plan_cache_mode": "force_generic_plan",
}
_PLAN_SECONDS = 5
_lent = threading.BoundedSemaphore(4)


def set_up(connection: Any, **signal: Any) -> None:
    """For each new session."""
    if connection.vendor != "postgresql":
        return
    with connection.wrap_database_errors:
        (server_pid,) = connection.connection.execute("SELECT pg_backend_pid()").fetchone()
    # A pooler greets its clients with a process id that it has made up.
    connection.is_pooled = server_pid != connection.connection.info.backend_pid
    if connection.is_pooled:
        connection.settings_dict["DISABLE_SERVER_SIDE_CURSORS"] = True
        if _for_each_transaction not in connection.execute_wrappers:
            # First, because Django removes a passing wrapper from the end.
            connection.execute_wrappers.insert(0, _for_each_transaction)
    else:
        connection.connection.prepare_threshold = 2  # only `sql.run` can make use of it
        connection.plans_made_at = time.monotonic()
    _apply(connection, _wanted(connection))


def renew_plans(connection: Any) -> None:
    """A plan made for an empty table would read all of a backlog, until the next ANALYZE."""
    if time.monotonic() - getattr(connection, "plans_made_at", math.inf) > _PLAN_SECONDS:
        connection.plans_made_at = time.monotonic()
        connection.connection.execute("DISCARD PLANS")


def is_pooled(connection: Any) -> bool:
    """Of an open connection."""
    return getattr(connection, "is_pooled", False)


@contextmanager
def configured(settings: Mapping[str, str]) -> Iterator[None]:
    """Gives this thread's session these settings, even after reconnecting."""
    ours: Any = connections[DEFAULT_DB_ALIAS]
    ours.session_settings = settings
    try:
        _apply(ours, settings)
        yield
    finally:
        ours.session_settings = {}
        with suppress(Error):
            _apply(ours, dict.fromkeys(settings) | _wanted(ours))


@contextmanager
def borrowed() -> Iterator[None]:
    """For a moment's use in a call's thread. A thousand of those must not each hold a session."""
    ours = connections[DEFAULT_DB_ALIAS]
    if ours.connection is not None:
        yield
        return
    with _lent:
        try:
            yield
        finally:
            ours.close()


def _wanted(connection: Any) -> dict[str, str]:
    """Options in DATABASE_URL take the place of the usual ones."""
    usual = {} if "options" in connection.settings_dict["OPTIONS"] else _USUAL
    return usual | dict(getattr(connection, "session_settings", {}))


def _apply(connection: Any, settings: Mapping[str, str | None]) -> None:
    if connection.vendor == "postgresql" and connection.connection and not is_pooled(connection):
        _set(connection, "SESSION", settings)


def _set(connection: Any, scope: str, settings: Mapping[str, str | None]) -> None:
    """None stands for the server's own value. SET takes no snapshot, as `set_config` would."""
    statements = (
        f"SET {scope} {name} = {'DEFAULT' if value is None else sql.quote(value)}"
        for name, value in settings.items()
    )
    with connection.wrap_database_errors:
        connection.connection.execute("; ".join(statements))


def _for_each_transaction(
    execute: Callable[..., Any], statement: str, values: Any, many: bool, context: Any
) -> Any:
    connection = context["connection"]
    has_begun = connection.connection.info.transaction_status != TransactionStatus.IDLE
    if connection.in_atomic_block and not has_begun:
        _set(connection, "LOCAL", _wanted(connection))
    return execute(statement, values, many, context)


def cut_off(connection: Any) -> None:
    """Rolls back and ends another thread's session, and keeps that thread from opening another."""
    connection.execute_wrappers.insert(0, _refuse)
    connection.connect = _refuse
    if (session := connection.connection) is None:
        return
    if connection.vendor == "sqlite":
        with suppress(sqlite3.Error):
            session.interrupt()
        with suppress(sqlite3.Error):
            session.rollback()
        return
    with suppress(psycopg.Error):
        session.cancel_safe(timeout=2)
    # Closing it would free memory that the other thread may be using.
    with suppress(psycopg.Error, OSError), socket.socket(fileno=os.dup(session.fileno())) as link:
        link.shutdown(socket.SHUT_RDWR)


def is_cut_off(connection: Any) -> bool:
    return getattr(connection, "connect", None) is _refuse


def _refuse(*arguments: Any) -> NoReturn:
    raise InterfaceError("The action ran past its timeout, so its database session was ended.")
