"""Builds the SQL of a worker's commonest reads once, since that costs more than running them."""

from collections.abc import Callable, Collection
from copy import copy
from dataclasses import dataclass
from functools import cache, wraps
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import QuerySet

Row = TypeVar("Row")


@dataclass(frozen=True)
class _Slot:
    """Stands for one argument in the SQL's parameters."""

    position: int


def prebuilt(build: Callable[..., QuerySet[Any, Row]]) -> Callable[..., list[Row]]:
    """For a query that depends on its arguments alone, and gives each to an `__anyof` lookup.

    On PostgreSQL each is then one parameter, so the SQL is the same whatever their lengths.
    """

    @cache
    def compiled(count: int) -> tuple[QuerySet[Any, Row], Any, str, Any]:
        queryset = build(*([_Slot(position)] for position in range(count)))
        compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        return queryset, compiler, *compiler.as_sql()

    @wraps(build)
    def fetch(*arguments: Collection[Any]) -> list[Row]:
        connection = connections[DEFAULT_DB_ALIAS]
        if connection.vendor != "postgresql" or not all(arguments):
            return list(build(*arguments))
        template, shared, sql, parameters = compiled(len(arguments))
        values = [_filled(each, arguments) for each in parameters]
        # Copies, because threads share the template and each has a connection of its own.
        queryset: Any = template.all()
        compiler = copy(shared)
        compiler.connection, compiler.as_sql = connection, lambda: (sql, values)
        queryset.query.get_compiler = lambda *_, **__: compiler
        return list(queryset)

    return fetch


def _filled(parameter: Any, arguments: tuple[Collection[Any], ...]) -> Any:
    match parameter:
        case [_Slot(position)]:
            return list(arguments[position])
    return parameter
