"""Reads and writes many rows in one statement.

On PostgreSQL they travel as one JSON value. Django prepares and binds each field of each row on
its own, which costs a worker more than everything else that it does for a step.
"""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models import Model
from django.db.models.lookups import In

from orchestration.core.util import exact_json


def insert(rows: Sequence[Model]) -> None:
    """Rows of one model. Each is given its id."""
    if not rows:
        return
    model = type(rows[0])
    names = [field.attname for field in model._meta.concrete_fields if not field.primary_key]
    for row, pk in zip(rows, insert_values(model, _values(rows, names)), strict=True):
        row.pk, row._state.adding, row._state.db = pk, False, DEFAULT_DB_ALIAS


def insert_values(model: type[Model], values: Sequence[dict[str, Any]]) -> list[int]:
    """Spares making an instance of each. Every column but the id must be given."""
    if connection.vendor != "postgresql" or not values:
        return [
            row.pk for row in model._default_manager.bulk_create([model(**each) for each in values])
        ]
    columns = ", ".join(f'"{name}"' for name in values[0])
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {model._meta.db_table} ({columns}) SELECT {columns} "
            f"FROM json_populate_recordset(NULL::{model._meta.db_table}, %s) RETURNING id",
            [_as_json(values)],
        )
        return [pk for (pk,) in cursor.fetchall()]


def update(rows: Sequence[Model], names: Sequence[str]) -> None:
    """Rows of one model, which the caller has locked."""
    if rows:
        update_values(type(rows[0]), _values(rows, ["id", *names]))


def update_values(model: type[Model], values: Sequence[dict[str, Any]]) -> None:
    """Each gives a row's id, and the same columns as the others."""
    if not values:
        return
    meta, names = model._meta, [name for name in values[0] if name != "id"]
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            changes = ", ".join(f'"{name}" = given."{name}"' for name in names)
            cursor.execute(
                f"UPDATE {meta.db_table} AS stored SET {changes} "
                f"FROM json_populate_recordset(NULL::{meta.db_table}, %s) AS given "
                # The list of ids keeps the planner on the index, whatever it guesses of the JSON.
                "WHERE stored.id = given.id AND stored.id = ANY(%s)",
                [_as_json(values), [row["id"] for row in values]],
            )
            return
        fields: list[Any] = [meta.get_field(name) for name in (*names, "id")]
        changes = ", ".join(f'"{name}" = %s' for name in names)
        cursor.executemany(
            f"UPDATE {meta.db_table} SET {changes} WHERE id = %s",
            [
                [each.get_db_prep_save(row[each.attname], cursor.db) for each in fields]
                for row in values
            ],
        )


def _values(rows: Sequence[Model], names: Sequence[str]) -> list[dict[str, Any]]:
    return [dict(zip(names, each, strict=True)) for each in map(attrgetter(*names), rows)]


def _as_json(values: Sequence[dict[str, Any]]) -> str:
    return exact_json.encode(values).decode()


class AnyOf(In):
    """`field__anyof=values` is `__in` for ids and texts, which PostgreSQL gets as one array."""

    lookup_name = "anyof"
    prepare_rhs = False

    def get_prep_lookup(self) -> Any:
        return list(self.rhs)

    def as_postgresql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        if not self.rhs:
            raise EmptyResultSet
        column, parameters = self.process_lhs(compiler, connection)
        return f"{column} = ANY(%s)", [*parameters, self.rhs]


class ChosenBy(In):
    """`field__chosen_by=query` is `__in` for a subquery, which PostgreSQL must run just once.

    Left to itself, it runs it for each row of a table that was empty when it last looked.
    """

    lookup_name = "chosen_by"

    def as_postgresql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        column, parameters = self.process_lhs(compiler, connection)
        subquery, its_own = self.process_rhs(compiler, connection)
        return f"{column} = ANY(ARRAY{subquery})", [*parameters, *its_own]
