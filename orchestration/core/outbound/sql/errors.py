"""Classifies what a database's driver raises."""

import re
import sqlite3
import time

import psycopg

from orchestration.core.outcomes import Blame, Outcome, Verdict
from orchestration.core.util.words import shorten

_SET_UP = re.compile(
    "authentication failed|does not exist|pg_hba|no password|certificate|permission denied"
)
# By SQLSTATE's class: connections, deadlocks, resources, locks, cancelling and the server's system.
_POSTGRESQL_PASSING = ("08", "40", "53", "55P03", "57", "58", "25P03")
_POSTGRESQL_CONFLICTS = ("40", "55P03")
_MYSQL_SET_UP = (1044, 1045, 1049, 1130, 1698)
_MYSQL_CONFLICTS = (1205, 1213)
_MYSQL_PASSING = (1021, 1040, 1053, 1203, 1226, 1317, 1927, 1969, 3024, 4031)
_SQLITE_PASSING = ("SQLITE_INTERRUPT", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_NOMEM")
_CONFLICT = (Verdict.TRANSIENT, Blame.ITEM)
_OUTAGE = (Verdict.TRANSIENT, Blame.SERVICE)
_UNUSABLE = (Verdict.PERSISTENT, Blame.SERVICE)
_REFUSAL = (Verdict.PERSISTENT, Blame.ITEM)


def classify(error: BaseException, deadline: float, *, may_have_committed: bool) -> Outcome:
    """Once a commit was asked for, only the database's own refusal shows that none happened."""
    cause = getattr(error, "orig", None) or error  # SQLAlchemy's own text would quote the values
    verdict, blame = _kind(cause)
    said = cause.args[-1] if cause.args else type(cause).__name__
    detail = f"The database said: {shorten(' '.join(str(said).split()), 400)}"
    if time.monotonic() >= deadline:
        (verdict, blame), detail = _OUTAGE, "Timed out waiting for the database"
    elif isinstance(cause, OSError):
        detail = f"Could not connect: {cause}"
    if may_have_committed and (verdict, blame) == _OUTAGE:
        return Outcome(Verdict.UNKNOWN, f"No answer came to the commit. {detail}", blame=blame)
    return Outcome(verdict, detail, blame=blame)


def _kind(error: BaseException) -> tuple[Verdict, Blame]:
    if isinstance(error, psycopg.Error):
        return _of_postgresql(error)
    if isinstance(error, sqlite3.Error):
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            return _CONFLICT
        if name.startswith(("SQLITE_CANTOPEN", "SQLITE_NOTADB", "SQLITE_CORRUPT")):
            return _UNUSABLE
        return _OUTAGE if name.startswith(_SQLITE_PASSING) else _REFUSAL
    if isinstance(error, OSError):
        return _OUTAGE
    code = error.args[0] if error.args else None
    if not isinstance(code, int):
        return _REFUSAL
    if code in _MYSQL_CONFLICTS:
        return _CONFLICT
    if code in _MYSQL_SET_UP:
        return _UNUSABLE
    # The 2000s and 0 are the client's own, such as for a lost connection.
    return _OUTAGE if code in _MYSQL_PASSING or 2000 <= code < 3000 or not code else _REFUSAL


def _of_postgresql(error: psycopg.Error) -> tuple[Verdict, Blame]:
    if error.sqlstate is None:
        if not isinstance(error, psycopg.OperationalError | psycopg.InterfaceError):
            return _REFUSAL
        return _UNUSABLE if _SET_UP.search(str(error)) else _OUTAGE  # signing in gives no code
    if error.sqlstate.startswith(_POSTGRESQL_CONFLICTS) and error.sqlstate != "40003":
        return _CONFLICT
    return _OUTAGE if error.sqlstate.startswith(_POSTGRESQL_PASSING) else _REFUSAL
