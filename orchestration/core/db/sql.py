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

from django.db import DEFAULT_DB_ALIAS, connections

_ROW_LOCK = re.compile(r"FOR (NO KEY )?UPDATE( OF \w+)?( SKIP LOCKED)?")
_COLLECTIONS = (list, set, tuple)


def run(statement: str, *values: Any) -> list[Any]:
    """Returns its rows, if it has any."""
    connection = connections[DEFAULT_DB_ALIAS]
    with connection.cursor() as cursor:
        given = [_parameter(value, connection) for value in values]
        cursor.execute(_translated(statement, connection.vendor), given)
        return cursor.fetchall() if cursor.description else []


def column(statement: str, *values: Any) -> list[Any]:
    """The first value of each row."""
    return [row[0] for row in run(statement, *values)]


@lru_cache(maxsize=512)
def _translated(statement: str, vendor: str) -> str:
    if vendor == "postgresql":
        # An array, for the reason that `ChosenBy` gives.
        chosen = statement.replace("IN chosen", "= ANY(ARRAY(SELECT id FROM chosen))")
        return chosen.replace("IN %s", "= ANY(%s)")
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
