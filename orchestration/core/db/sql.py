"""Runs plain SQL on either database, for the statements that every run and step needs.

Building a query with the ORM costs several times what running it does. Statements are written for
PostgreSQL, except that `IN %s` takes a list. SQLite has no row locks, so `FOR UPDATE` is dropped.
"""

import json
import re
from datetime import datetime
from functools import lru_cache
from typing import Any
from uuid import UUID

import psycopg
from django.db import DEFAULT_DB_ALIAS, connections

from orchestration.core.db import sessions

_ROW_LOCK = re.compile(r"FOR (NO KEY )?UPDATE( OF \w+)?( SKIP LOCKED)?")
_COLLECTIONS = (list, set, tuple)


def run(statement: str, *values: Any) -> list[Any]:
    """Returns its rows, if it has any."""
    connection = connections[DEFAULT_DB_ALIAS]
    given = [_parameter(value, connection) for value in values]
    if connection.vendor != "postgresql":
        with connection.cursor() as cursor:
            return list(cursor.execute(_for_sqlite(statement), given).fetchall())
    with _binding_cursor(connection) as cursor:
        cursor.execute(_for_postgresql(statement), given)
        return [] if cursor.rownumber is None else cursor.fetchall()


def _binding_cursor(connection: Any) -> Any:
    """Django's own writes the values into the statement, which then cannot be prepared."""
    if connection.queries_logged:
        return connection.cursor()  # a prepared statement would be logged without its text
    connection.close_if_health_check_failed()
    if connection.connection is None:
        connection.ensure_connection()
    with connection.wrap_database_errors:
        sessions.renew_plans(connection)
        return connection.make_cursor(psycopg.Cursor(connection.connection))


def column(statement: str, *values: Any) -> list[Any]:
    """The first value of each row."""
    return [row[0] for row in run(statement, *values)]


@lru_cache(maxsize=512)
def _for_postgresql(statement: str) -> str:
    # An array, for the reason that `ChosenBy` gives.
    chosen = statement.replace("IN chosen", "= ANY(ARRAY(SELECT id FROM chosen))")
    return chosen.replace("IN %s", "= ANY(%s)")


@lru_cache(maxsize=512)
def _for_sqlite(statement: str) -> str:
    return _ROW_LOCK.sub("", statement).replace("IN %s", "IN (SELECT value FROM json_each(%s))")


def _parameter(value: Any, connection: Any) -> Any:
    if isinstance(value, datetime):
        return connection.ops.adapt_datetimefield_value(value)
    if isinstance(value, UUID):
        return value.hex
    if not isinstance(value, _COLLECTIONS):
        return value
    if connection.vendor == "postgresql":
        return "{" + ",".join(map(_array_item, value)) + "}"
    return json.dumps(list(value))


def _array_item(item: int | str) -> str:
    if isinstance(item, int):
        return str(item)
    return '"' + item.replace("\\", "\\\\").replace('"', '\\"') + '"'
